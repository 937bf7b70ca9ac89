#include "cli/listing.h"

static struct symdb_error *run(struct invocation *in)
{
    AUTO_VEC word_list probes = {0};
    for (size_t i = 1; i < in->words.count; i++)
        vec_push(&probes, word_at(in, i));
    TRY(read_probe_files(in, &probes));

    struct listing listing = listing_for(in);
    struct symdb_error *error = symdb_resolve(in->db, probes.at, probes.count, list_site, &listing);
    listing_end(&listing);
    return error;
}

const struct command RESOLVE_COMMAND = {
    "resolve",
    "TARGET PROBE...",
    "show where probes would attach and what they would read",
    "Does all that trace does before attaching, and needs no privileges. Shows each site's file\n"
    "offset, where it is attached if it moves to a cheaper instruction, and how each value is "
    "read.\n\n"
    "examples:\n"
    "  symtap resolve ./server 'server.c:42 n, req->path'\n"
    "  symtap resolve --json libc strlen",
    1,
    SIZE_MAX,
    OPTIONS_POINT | OPTIONS_PROBE,
    true,
    run,
};
