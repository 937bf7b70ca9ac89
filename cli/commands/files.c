#include "cli/commands/commands.h"
#include "cli/listing.h"
#include "symdb/query/query.h"

static void list_file(void *context, const struct source_file *file)
{
    struct listing *listing = context;
    if (listing->is_json) {
        struct json *json = listing_begin_object(listing);
        json_string(json, "file", file->file);
        json_string(json, "path", file->path);
        listing_end_object(listing);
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

static const char HELP[] =
    "Lists source files as the debug information names them. A probe may use any tail of a path.\n"
    "\n"
    "examples:\n"
    "  symtap files ./server\n"
    "  symtap files libc 'malloc/*'";

const struct command FILES_COMMAND = {
    .name = "files",
    .arguments = "TARGET [GLOB]",
    .summary = "list the source files that have code",
    .help = HELP,
    .least_words = 1,
    .most_words = 2,
    .has_target = true,
    .run = run,
};
