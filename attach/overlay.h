/* A file of an overlay is copied to the upper layer when it is first changed, if only by chmod or
 * touch. Every path then leads to the copy, /proc/PID/exe too, while a process that mapped it
 * before goes on with the original, and a probe on the copy never reaches it. */
#pragma once

#include "symdb/files/process.h"

bool is_on_overlay(int fd);
/* The original of a mapped file that has been copied up. -1 if it has not been, or if the layers
 * can't be reached from here, as from inside a container. */
int overlay_open_original(pid_t pid, const struct mapping *mapping);
