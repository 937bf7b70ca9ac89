/* Which languages, tags and attributes symtap can read values by. Any other may change what the
 * bytes of a value mean, so the value is withheld.
 *
 * Each function returns a reason that names what is not understood, or NULL. The arena owns it. */
#pragma once

#include "symdb/dwarf/dwarf.h"

/* For a type, a dimension of an array, a member or a variable: its language and own attributes. */
const char *entry_not_understood(struct arena *arena, struct die die);
const char *language_not_understood(struct arena *arena, const struct dw_unit *unit);
/* For a type that no code reads: its tag, or a base type's encoding or size. */
const char *type_not_understood(struct arena *arena, struct die die);
