/* Opening files whose names come from somewhere that is not trusted. */
#pragma once

#include "symdb/base/cursor.h"

enum {
    HOST_ROOT = -1
};

/* Opens a regular file for reading, and never a FIFO or device. With a directory as `root`, no
 * link or ".." leads out of it. Returns -1 with errno set; EINVAL means "not a regular file". */
int open_regular(int root, const char *path);
/* The whole file, read-only. Empty if it is empty or can't be mapped. */
struct bytes map_file(int fd);
void unmap(struct bytes *mapping);
/* Lets go of the pages of a file mapping. They come back when they are read again. */
void release_pages(struct bytes part);
/* All that the descriptor gives, up to 256 MiB, with a NUL after it; NULL on failure. The caller
 * frees it. */
char *read_all(int fd);
/* The same, and how many bytes. */
char *read_counted(int fd, size_t *size);
bool write_all(int fd, const void *data, size_t size);
