/* Which type is behind a trait object. rustc describes each vtable as a global variable, called
 * `<Type as Trait>::{vtable}`. */
#pragma once

#include "symdb/values/place.h"

struct rust_vtable {
    link_addr address;
    const char *name; /* of the variable */
    struct type *type;
    const char *type_name;
    const char *doubt; /* why the address does not prove the type, or NULL */
};

struct rust_vtables {
    const struct rust_vtable *at;
    size_t count;
};

/* Those that a `dyn Trait` may have. The module owns them. */
const struct rust_vtables *rust_vtables_of(struct context *cx, const struct type *object);
