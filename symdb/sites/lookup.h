/* From a name, as typed, to the functions of the index. */
#pragma once

#include "symdb/index/module.h"

typedef VEC(const struct ix_function *) function_list;

/* The functions that a name or glob stands for, parameters aside. If `omits_scopes`, it may be only
 * the end of a Rust path. That reading comes last, so that `write` is libc's and no method. */
void functions_matching(struct module *module, const char *pattern, bool omits_scopes,
                        function_list *functions);
/* None if it is known only by its symbol. */
struct die function_die(struct module *module, const struct ix_function *function);
/* What the function is called in listings and hits. Owned by the module. */
const char *function_name(struct module *module, const struct ix_function *function);
/* The same for a function of DWARF that has this qualified name. */
const char *described_name(struct die function, const char *qualified);
/* rustc makes two functions of an async fn, and its name matches both: `f` only returns a future,
 * and `f::{async_fn#0}` is the body, which runs when that is polled. Where the list has both, this
 * keeps the body, or `f` if `wants_call`. An inlined `f` may leave no instruction to count by. */
void choose_async_halves(struct module *module, bool wants_call, function_list *functions);
/* Warns if a short name stands for several functions of the source. */
void warn_if_ambiguous(struct module *module, const char *typed, const function_list *functions);
