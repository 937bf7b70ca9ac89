#include "cli/listing.h"
#include "symdb/query/query.h"

static void list_file(void *context, const struct source_file *file)
{
    struct listing *listing = context;
    if (listing->json) {
        json_open(listing, NULL, '{');
        json_string(listing, "file", file->file);
        json_string(listing, "path", file->path);
        json_close(listing, '}');
        return;
    }
    table_file(listing, file->path);
    table_cell(listing, file->file);
    table_end_row(listing);
}

static struct symdb_error *run(struct invocation *in)
{
    struct listing listing = listing_for(in);
    struct symdb_error *error = query_files(in->db, word_at(in, 1), list_file, &listing);
    listing_end(&listing);
    return error;
}

const struct command FILES_COMMAND = {
    "files",
    "TARGET [GLOB]",
    "list the source files that have code",
    "Lists source files as the debug information names them. A probe may use any tail of a "
    "path.\n\n"
    "examples:\n"
    "  symtap files ./server\n"
    "  symtap files libc 'malloc/*'",
    1,
    2,
    .has_target = true,
    .run = run,
};
