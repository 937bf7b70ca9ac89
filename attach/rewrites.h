/* Files that are written over in place, as `cp new old` does.
 *
 * A uprobe belongs to an inode and an offset, whatever is written there later: the next process
 * would get a breakpoint inside some other instruction. A read lease makes the writer wait in its
 * open() until the probes are off. Where no lease is to be had, as on NFS, they come off as soon as
 * the change is seen. */
#pragma once

#include "attach/links.h"

enum lease {
    LEASE_TAKEN,
    LEASE_BUSY,       /* someone has the file open for writing, or is waiting to */
    LEASE_UNSUPPORTED /* by the file system, or for this user */
};

/* With LEASE_UNSUPPORTED, errno says why. */
enum lease take_lease(int fd);
void drop_lease(int fd);

/* Takes the lease of a file that is about to be probed. Warns if that matters and can't be done. */
void rewrites_guard(const struct links *links, struct probed_file *file);
/* Takes the probes off each file that a writer wants. When it is done, they come back if the code
 * is the same, and else the file is retired. */
struct symdb_error *rewrites_poll(struct links *links);
