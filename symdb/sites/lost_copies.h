/* A function may be inlined in many places, and have lost a line in some of them. */
#pragma once

#include "symdb/sites/functions.h"

/* Marks as approximate the sites of each line that some instances of its function lack. */
void doubt_lost_copies(const instance_list *instances, struct site *sites, size_t count);
