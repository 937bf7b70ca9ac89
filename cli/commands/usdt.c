#include <inttypes.h>

#include "cli/listing.h"
#include "symdb/query/query.h"

static void json_marker(struct listing *listing, const struct marker_site *marker)
{
    json_open(listing, NULL, '{');
    json_string(listing, "provider", marker->provider);
    json_string(listing, "name", marker->name);
    json_site(listing, &marker->site);
    json_open(listing, "args", '[');
    for (size_t i = 0; i < marker->argument_count; i++) {
        const struct marker_argument *argument = &marker->arguments[i];
        json_open(listing, NULL, '{');
        json_string(listing, "operand", argument->operand);
        json_number(listing, "size", argument->size);
        json_bool(listing, "signed", argument->is_signed);
        json_bool(listing, "float", argument->is_float);
        json_bool(listing, "readable", argument->readable);
        json_string(listing, argument->readable ? "location" : "reason", argument->location);
        json_string(listing, "variable", argument->variable);
        json_string(listing, "type", argument->type);
        json_close(listing, '}');
    }
    json_close(listing, ']');
    json_close(listing, '}');
}

static void list_marker(void *context, const struct marker_site *marker)
{
    struct listing *listing = context;
    const struct symdb_site *site = &marker->site;
    AUTO_TEXT struct text heading = {0};
    if (listing->json) {
        json_marker(listing, marker);
        return;
    }
    table_file(listing, site->path);
    text_format(&heading, "%s:%s  in %s", marker->provider, marker->name, site->at.function);
    if (site->at.file)
        text_format(&heading, " at %s:%u", site->at.file, site->at.line);
    text_format(&heading, "  offset 0x%" PRIx64, site->offset);
    if (site->semaphore_offset)
        text_format(&heading, ", semaphore 0x%" PRIx64, site->semaphore_offset);
    table_heading(listing, "%s", text_string(&heading));
    for (size_t i = 0; i < marker->argument_count; i++) {
        const struct marker_argument *argument = &marker->arguments[i];
        table_format(listing, "  $arg%zu", i + 1);
        table_format(listing, "%c%u",
                     argument->is_float    ? 'f'
                     : argument->is_signed ? 's'
                                           : 'u',
                     argument->size * 8);
        table_format(listing, argument->readable ? "%s" : "<%s>", argument->location);
        table_cell(listing, argument->variable);
        table_cell(listing, argument->type);
        table_end_row(listing);
    }
}

static struct symdb_error *run(struct invocation *in)
{
    struct listing listing = listing_for(in);
    struct symdb_error *error = query_markers(in->db, word_at(in, 1), list_marker, &listing);
    listing_end(&listing);
    return error;
}

const struct command USDT_COMMAND = {
    "usdt",
    "TARGET [GLOB]",
    "list the USDT markers",
    "Lists each marker's site, semaphore and arguments, and the variable behind an argument where\n"
    "DWARF has one in the same place. GLOB is NAME or PROVIDER:NAME.\n\n"
    "examples:\n"
    "  symtap usdt python3\n"
    "  symtap usdt python3 'python:gc*'",
    1,
    2,
    .has_target = true,
    .run = run,
};
