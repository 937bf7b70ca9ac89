#include "cli/commands/commands.h"
#include "cli/site_listing.h"

static struct symdb_error *run(struct invocation *in)
{
    struct listing listing = listing_for(in);
    struct symdb_error *error = symdb_variables(in->db, word_at(in, 1), list_site, &listing);
    listing_end(&listing);
    return error;
}

static const char HELP[] = "For each site of the point, lists the variables in scope: their type "
                           "and where they live, or\n"
                           "why they can't be read and the nearest line where they can.\n"
                           "\n"
                           "examples:\n"
                           "  symtap vars ./server server.c:42\n"
                           "  symtap vars libc malloc";

const struct command VARS_COMMAND = {
    .name = "vars",
    .arguments = "TARGET POINT",
    .summary = "list the variables at a point",
    .help = HELP,
    .least_words = 2,
    .most_words = 2,
    .options = OPTIONS_POINT,
    .has_target = true,
    .run = run,
};
