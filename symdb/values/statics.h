/* The run-time addresses of globals and thread-locals. */
#pragma once

#include "symdb/values/place.h"

/* Where the data that was linked at `address` is, even if the loader gave it another home. */
const struct ir *static_address(struct context *cx, link_addr address);
/* `offset` is a constant: the variable's place in the module's thread-local block. */
const struct ir *thread_local_address(struct context *cx, const struct ir *offset);
/* The one data symbol of that name, or NULL. */
const struct ix_symbol *find_data_symbol(const struct module *module, const char *name);
/* By a symbol or a GOT slot; NULL if there is neither. */
const struct ir *named_address(struct context *cx, const char *name);
/* Whether a library exports the variable, and its own code never reaches it. The program may then
 * use a copy of its own, and nothing in the library would show it. */
bool is_unused_export(struct module *module, const char *name);
/* From the thread pointer, for a thread-local of the executable. */
int64_t executable_thread_offset(const struct module *module, uint64_t offset);
