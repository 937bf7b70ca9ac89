/* Which of a location list's expressions holds at a site. */
#pragma once

#include "symdb/dwarf/lists.h"
#include "symdb/values/place.h"

/* `attr` is a list. False if none of its entries holds at the site. */
bool location_entry_at(const struct site *site, struct die die, struct attr attr,
                       struct location_entry *chosen);
/* False if the attribute is absent, or is a list of which no entry holds here. */
bool attribute_expression(struct context *cx, struct die die, struct attr attr,
                          struct bytes *expression);
/* LLVM 14 may follow one half of a 128-bit integer as if it were the whole. In a register that
 * shows, and once it is spilled it no longer does. */
bool is_ever_in_one_register(struct die variable);
