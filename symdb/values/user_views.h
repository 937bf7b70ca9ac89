/* The user's own views: --view 'ngx_str_t=data[0..len]' shows a type by expressions over its
 * members. `this` is the whole value, and several expressions make a struct. */
#pragma once

#include "symdb/values/lang/type_view.h"

/* Takes a copy of `text`, which is TYPE=EXPR[, EXPR...]. A later view of a type replaces an earlier
 * one. */
struct symdb_error *user_view_add(struct env *env, const char *text);
/* VIEW_PLAIN if there is none for the place's type, or if it can't be evaluated. */
struct type_view user_view_of(struct context *cx, struct place place);
/* The error of the first view that could not be evaluated, or NULL. The caller then owns it. */
struct symdb_error *user_views_take_error(struct env *env);
/* Warns of each view whose type is in none of the modules. */
void user_views_check_types(struct env *env, struct module *const *modules, size_t count);
