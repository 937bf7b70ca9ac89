/* Mapped files, and surviving their being cut short.
 *
 * Reading a page that a file has lost raises SIGBUS. While a guard is up (bus_guard.h), a handler
 * puts zeros in place of the lost pages and marks the mapping. The reader, be it ours, libelf or
 * libdw, goes on as it would in a damaged file. So before a result is used or kept, ask
 * mapped_find_cut. */
#pragma once

#include "symdb/base/cursor.h"

/* The whole file, read-only. Empty if it is empty or can't be mapped. */
struct bytes map_file(int fd);
/* The first `size` bytes of a file, to be written. A page that the file system has no room for
 * counts as lost, and so does all that is written to it or after it. Empty on failure. */
struct bytes map_file_for_writing(int fd, size_t size);
/* Also takes a mapping that is not from map_file. */
void unmap(struct bytes *mapping);
/* Lets go of the pages of a file mapping. They come back when they are read again. */
void release_pages(struct bytes part);
/* The same if the part is in one of these mappings. Any other memory is left alone. */
void release_pages_if_mapped(struct bytes part);

/* Makes a mapping from map_file one of `owner`'s, until it is unmapped. `path` is copied. */
void mapped_watch(struct bytes mapping, const void *owner, const char *path);
/* The path of one of `owner`'s mappings that has lost bytes, or NULL. It lasts as long as the
 * mapping. This reads from each, and so without a guard it may raise SIGBUS. */
const char *mapped_find_cut(const void *owner);
/* Whether a guard has put zeros into one of them. This reads from none. */
bool mapped_has_faulted(const void *owner);

/* For the handler of SIGBUS. Maps zeros from the address to the end of its mapping, and marks the
 * mapping as cut. False if the address is in none of these mappings. */
bool mapped_put_zeros_at(uintptr_t address);
