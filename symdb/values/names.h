/* The locals and parameters that are visible at a site. The innermost declaration of a name wins,
 * even if it has no location. Names belong to the module. */
#pragma once

#include "symdb/values/place.h"

enum variable_kind {
    VARIABLE_PARAMETER,
    VARIABLE_LOCAL,
    VARIABLE_STATIC,
    VARIABLE_RESULT /* Go's named results */
};

struct variable {
    const char *name; /* NULL for a parameter without one */
    struct die die;
    enum variable_kind kind;
    bool is_escaped;  /* Go moved it to the heap: the entry is that of a pointer to it */
    bool is_concrete; /* this copy of the function has an entry of its own for it */
    const struct scope *scope;
    bool is_enclosing;              /* of a function in which the site's is nested */
    const struct member *in_future; /* a parameter of an async fn, at its first poll */
};
typedef VEC(struct variable) variable_list;

const char *variable_kind_name(enum variable_kind kind);
/* Appends what one scope declares: parameters in their order, then the rest. */
void scope_variables(const struct scope *scope, variable_list *variables);
/* Whether it is a parameter of the subprogram itself, and not of a function inlined in it. */
bool is_own_parameter(const struct subprogram *function, struct die die);
/* All with a name that are visible at the site, outermost first, without the shadowed. */
void site_variables(const struct site *site, variable_list *variables);
struct place local_place(struct context *cx, const struct variable *variable);
/* Why the site has no variables at all, or NULL. */
const char *site_lacks_variables(const struct site *site);
