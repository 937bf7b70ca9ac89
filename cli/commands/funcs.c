#include "cli/listing.h"

static void json_function(struct listing *listing, const struct symdb_function *function)
{
    json_open(listing, NULL, '{');
    json_string(listing, "name", function->name);
    json_optional(listing, "offset", function->offset, function->has_code);
    json_optional(listing, "address", function->address, function->has_code);
    json_string(listing, "file", function->file);
    json_optional(listing, "line", function->line, function->line);
    json_number(listing, "inlined", function->inlined);
    if (function->signature)
        json_string(listing, "signature", function->signature);
    if (function->is_indirect)
        json_bool(listing, "ifunc", true);
    json_string(listing, "path", function->path);
    json_close(listing, '}');
}

static void list_function(void *context, const struct symdb_function *function)
{
    struct listing *listing = context;
    if (listing->json) {
        json_function(listing, function);
        return;
    }
    table_file(listing, function->path);
    table_cell(listing, function->signature ?: function->name);
    listing->line.length = 0;
    if (function->has_code)
        text_add_hex(&listing->line, function->offset);
    table_cell(listing, function->has_code ? text_string(&listing->line) : "-");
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

const struct command FUNCS_COMMAND = {
    "funcs",
    "TARGET [GLOB]",
    "list the functions that can be probed",
    "Lists functions with their file offset and source line. One that is only ever inlined has no\n"
    "offset, but can be probed all the same.\n\n"
    "examples:\n"
    "  symtap funcs ./server\n"
    "  symtap funcs libc 'mem*'",
    1,
    2,
    .has_target = true,
    .run = run,
};
