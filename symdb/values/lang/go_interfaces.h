/* The two words of a Go interface. Trees belong to the context's arena. */
#pragma once

#include "symdb/values/place.h"

struct go_interface {
    const struct ir *head;       /* a descriptor, or a table of methods; 0 if it is nil */
    const struct ir *descriptor; /* where that of the value's type is; see go_descriptors.h */
    const struct ir *data;       /* the value if it is one pointer, and else its address */
    bool has_methods;
};

/* False if the place is no interface, or its layout is not known. */
bool go_interface_at(struct context *cx, struct place place, struct go_interface *interface);
/* Whether the value in it has a pointer type. It must not be nil. */
const struct ir *go_holds_pointer(struct arena *arena, const struct go_interface *interface);
/* The text of a descriptor's name, which is read at the hit. `range` has all descriptors. */
struct place go_type_name(struct context *cx, struct range range, const struct ir *descriptor);
/* False unless `value` is the struct of an error whose Error method only returns a member. */
bool go_stored_message(struct context *cx, struct place value, struct place *message);
/* err.type and err.message, as `member` in convention.h. */
bool go_interface_member(struct context *cx, struct place place, const char *name,
                         struct place *member);
