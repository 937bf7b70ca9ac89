/* A switcher is a thread that waits on one processor, at real-time priority, and does nothing else.
 * A hit wakes it in order to be switched out, which makes the kernel save the vector registers.
 * bpf/vectors.h is the other side. */
#pragma once

#include "attach/loader.h"

struct switchers;

/* Starts one on each processor that this process may use. NULL if the loaded program reads no
 * vector register. What is lacking only makes values unavailable, and is told in a note. */
struct switchers *switchers_start(const struct loader *loader);
/* Takes NULL too. */
void switchers_stop(struct switchers *switchers);
