#include "cli/commands/commands.h"
#include "cli/listing.h"

static void json_function(struct listing *listing, const struct symdb_function *function)
{
    struct json *json = listing_begin_object(listing);
    json_string(json, "name", function->name);
    json_optional(json, "offset", function->offset, function->has_code);
    json_optional(json, "address", function->address, function->has_code);
    json_string(json, "file", function->file);
    json_optional(json, "line", function->line, function->line != 0);
    json_number(json, "inlined", function->inlined);

    if (function->signature)
        json_string(json, "signature", function->signature);
    if (function->is_indirect)
        json_bool(json, "ifunc", true);
    json_string(json, "path", function->path);
    listing_end_object(listing);
}

static void list_function(void *context, const struct symdb_function *function)
{
    struct listing *listing = context;
    if (listing->is_json) {
        json_function(listing, function);
        return;
    }

    table_file(listing, function->path);
    table_cell(listing, function->signature ?: function->name);
    if (function->has_code)
        table_hex(listing, function->offset);
    else
        table_cell(listing, "-");
    table_source(listing, function->file, function->line);

    if (function->inlined)
        table_format(listing, "inlined %u time%s", function->inlined, plural(function->inlined));
    else if (function->is_indirect)
        table_cell(listing, "IFUNC");
    table_end_row(listing);
}

static struct symdb_error *run(struct invocation *in)
{
    struct listing listing = listing_for(in);
    struct symdb_error *error = symdb_functions(in->db, word_at(in, 1), list_function, &listing);
    listing_end(&listing);
    return error;
}

static const char HELP[] = "Lists functions with their file offset and source line. One that is "
                           "only ever inlined has no\n"
                           "offset, but can be probed all the same.\n"
                           "\n"
                           "examples:\n"
                           "  symtap funcs ./server\n"
                           "  symtap funcs libc 'mem*'";

const struct command FUNCS_COMMAND = {
    .name = "funcs",
    .arguments = "TARGET [GLOB]",
    .summary = "list the functions that can be probed",
    .help = HELP,
    .least_words = 1,
    .most_words = 2,
    .has_target = true,
    .run = run,
};
