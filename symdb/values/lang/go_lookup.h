/* What is known while one Go variable is looked for at one site. go_variables.c does the lookup. */
#pragma once

#include "symdb/dwarf/lists.h"
#include "symdb/values/lang/go_code.h"
#include "symdb/values/lang/go_dataflow.h"
#include "symdb/values/lang/go_signature.h"

struct go_lookup {
    struct context *cx;
    struct die die;
    struct type *type;
    const struct go_value *parameter; /* NULL unless it is one of the subprogram's own */
    struct go_compiler compiler;
    go_parts parts;
    variable_list visible; /* all variables at the site */
    bool is_assigned;      /* a parameter that no longer has the value that was passed */
};

/* The general register or stack slot that a place is. False if it is neither. */
bool go_storage_of(struct context *cx, struct place place, uint64_t size,
                   struct go_storage *storage);
/* False if the variable has no location list, or none of its entries holds at the address. */
bool go_location_at(link_addr address, struct die die, struct location_entry *entry);
