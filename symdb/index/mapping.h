/* Data among the code, as an arm64 assembler marks it: `$d` starts data and `$x` starts code. */
#pragma once

#include "symdb/index/module.h"

/* How many bytes of data lie at the address. 0 if it is code, or if the file does not say. */
uint64_t module_data_at(struct module *module, link_addr address);
