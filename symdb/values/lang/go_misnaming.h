/* Go's location lists follow values, not variables, so they may give one variable's value the name
 * of another. These are the signs of that. */
#pragma once

#include "symdb/values/lang/go_lookup.h"

enum {
    GO_MOST_COPIES_FOLLOWED = 2
};

/* Whether DWARF has another visible variable in that storage at the address. */
bool go_is_given_to_another(const struct go_lookup *lookup, link_addr address,
                            struct go_storage storage);
/* Whether the value in the claim's storage was made for another variable, or for a later line. */
bool go_may_be_misnamed(const struct go_lookup *lookup, const struct go_claim *claim);
/* Whether a named result of the same type has no location at the site. */
bool go_may_be_result(const struct go_lookup *lookup);
