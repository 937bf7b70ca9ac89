#include "cli/commands/commands.h"
#include "cli/probe_files.h"
#include "cli/site_listing.h"

static struct symdb_error *run(struct invocation *in)
{
    AUTO_VEC word_list probes = {0};
    TRY(gather_probes(in, 1, &probes));

    struct listing listing = listing_for(in);
    struct symdb_error *error = symdb_resolve(in->db, probes.at, probes.count, list_site, &listing);
    listing_end(&listing);
    return error;
}

static const char HELP[] =
    "Does all that trace does before attaching, and needs no privileges. Shows each site's file\n"
    "offset, where it is attached if it moves to a cheaper instruction, "
    "and how each value is read.\n"
    "\n"
    "examples:\n"
    "  symtap resolve ./server 'server.c:42 n, req->path'\n"
    "  symtap resolve --json libc strlen";

const struct command RESOLVE_COMMAND = {
    .name = "resolve",
    .arguments = "TARGET PROBE...",
    .summary = "show where probes would attach and what they would read",
    .help = HELP,
    .least_words = 1,
    .most_words = SIZE_MAX,
    .options = OPTIONS_POINT | OPTIONS_PROBE,
    .has_target = true,
    .run = run,
};
