/* Data among the code, as symbols mark it: those of objects, and on arm64 the mapping symbols
 * `$d`, which starts data, and `$x`, which starts code. */
#pragma once

#include "symdb/index/module.h"

/* How many bytes of data lie at the address. 0 if it is code, or if the file does not say. */
uint64_t module_data_at(struct module *module, link_addr address);
