#include "cli/listing.h"

static struct symdb_error *run(struct invocation *in)
{
    struct listing listing = listing_for(in);
    struct symdb_error *error = symdb_variables(in->db, word_at(in, 1), list_site, &listing);
    listing_end(&listing);
    return error;
}

const struct command VARS_COMMAND = {
    "vars",
    "TARGET POINT",
    "list the variables at a point",
    "For each site of the point, lists the variables in scope: their type and where they live, or\n"
    "why they can't be read and the nearest line where they can.\n\n"
    "examples:\n"
    "  symtap vars ./server server.c:42\n"
    "  symtap vars libc malloc",
    2,
    2,
    OPTIONS_POINT,
    true,
    run,
};
