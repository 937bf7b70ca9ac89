/* How a name that is typed at a site relates to the qualified names in DWARF. */
#pragma once

#include "symdb/sites/site.h"

/* The qualified names that a name may stand for, from the site's innermost namespace or package
 * outwards. In a::b::f, x may be a::b::x, a::x or x, and ::x is only x. */
struct spellings {
    const char *name;
    const char *function;  /* whose qualifiers are tried */
    const char *separator; /* between qualifiers, in its language */
    size_t longest;        /* how much of `function` the next spelling may take */
    bool is_done;
};

/* `site` may be NULL. */
struct spellings spellings_at(const struct site *site, const char *name);
/* NULL after the last. The arena owns it. */
const char *spellings_next(struct spellings *spellings, struct arena *arena);

/* The c of a::b::c. */
const char *unqualified(const char *name);
/* The unit that declares the site's function. NULL if there is no site, or it has no DWARF. */
struct dw_unit *home_unit(const struct site *site);
/* "" if DWARF does not say. */
const char *declared_file(struct die die);
