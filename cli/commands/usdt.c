#include <inttypes.h>

#include "cli/commands/commands.h"
#include "cli/site_listing.h"
#include "symdb/query/query.h"

static void json_argument(struct json *json, const struct marker_argument *argument)
{
    json_begin_object(json, NULL);
    json_string(json, "operand", argument->operand);
    json_number(json, "size", argument->size);
    json_bool(json, "signed", argument->is_signed);
    json_bool(json, "float", argument->is_float);

    json_bool(json, "readable", argument->readable);
    json_string(json, argument->readable ? "location" : "reason", argument->location);
    json_string(json, "variable", argument->variable);
    json_string(json, "type", argument->type);
    json_end_object(json);
}

static void json_marker(struct listing *listing, const struct marker_site *marker)
{
    struct json *json = listing_begin_object(listing);
    json_string(json, "provider", marker->provider);
    json_string(json, "name", marker->name);
    json_site(json, &marker->site);

    json_begin_array(json, "args");
    for (size_t i = 0; i < marker->argument_count; i++)
        json_argument(json, &marker->arguments[i]);
    json_end_array(json);
    listing_end_object(listing);
}

static void list_heading(struct listing *listing, const struct marker_site *marker)
{
    const struct symdb_site *site = &marker->site;
    AUTO_TEXT struct text heading = {0};
    text_format(&heading, "%s:%s  in %s", marker->provider, marker->name, site->at.function);
    if (site->at.file)
        text_format(&heading, " at %s:%u", site->at.file, site->at.line);

    text_format(&heading, "  offset 0x%" PRIx64, site->offset);
    if (site->semaphore_offset)
        text_format(&heading, ", semaphore 0x%" PRIx64, site->semaphore_offset);
    table_heading(listing, "%s", text_string(&heading));
}

static char type_letter(const struct marker_argument *argument)
{
    if (argument->is_float)
        return 'f';
    return argument->is_signed ? 's' : 'u';
}

static void list_marker(void *context, const struct marker_site *marker)
{
    struct listing *listing = context;
    if (listing->is_json) {
        json_marker(listing, marker);
        return;
    }

    table_file(listing, marker->site.path);
    list_heading(listing, marker);
    for (size_t i = 0; i < marker->argument_count; i++) {
        const struct marker_argument *argument = &marker->arguments[i];
        table_format(listing, "  $arg%zu", i + 1);
        table_format(listing, "%c%u", type_letter(argument), argument->size * 8);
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

static const char HELP[] = "Lists each marker's site, semaphore and arguments, and the variable "
                           "behind an argument where\n"
                           "DWARF has one in the same place. GLOB is NAME or PROVIDER:NAME.\n"
                           "\n"
                           "examples:\n"
                           "  symtap usdt python3\n"
                           "  symtap usdt python3 'python:gc*'";

const struct command USDT_COMMAND = {
    .name = "usdt",
    .arguments = "TARGET [GLOB]",
    .summary = "list the USDT markers",
    .help = HELP,
    .least_words = 1,
    .most_words = 2,
    .has_target = true,
    .run = run,
};
