/* Files that are written over in place, as `cp new old` does.
 *
 * A uprobe belongs to an inode and an offset, whatever is written there later: the next process
 * would get a breakpoint inside some other instruction. A read lease makes the writer wait in its
 * open() until the probes are off. Where no lease is to be had, as on NFS, they come off as soon as
 * the change is seen. */
#pragma once

#include "attach/links.h"

/* False if someone has the file open for writing. */
bool rewrites_guard(int fd);
void rewrites_let_go(int fd);
/* Retires each file that is about to be rewritten, or has been. */
void rewrites_attend(const struct links *links);
