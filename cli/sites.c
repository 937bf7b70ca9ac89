/* A site with its variables, as vars and resolve show it. */
#include <inttypes.h>

#include "cli/listing.h"

void json_site(struct listing *listing, const struct symdb_site *site)
{
    json_string(listing, "path", site->path);
    json_number(listing, "offset", site->offset);
    json_number(listing, "address", site->address);
    json_frame(listing, site->at);
    json_open(listing, "inlined_in", '[');
    for (size_t i = 0; i < site->inlined_count; i++) {
        json_open(listing, NULL, '{');
        json_frame(listing, site->inlined_in[i]);
        json_close(listing, '}');
    }
    json_close(listing, ']');
    json_number(listing, "attach_offset", site->attach_offset);
    json_optional(listing, "semaphore_offset", site->semaphore_offset, site->semaphore_offset);
    if (site->approximate)
        json_string(listing, "approximate", site->approximate);
}

static void json_variables(struct listing *listing, const struct symdb_site *site)
{
    json_open(listing, NULL, '{');
    json_site(listing, site);
    json_number(listing, "probe", site->probe);
    json_open(listing, "variables", '[');
    for (const struct symdb_variable *variable = site->variables;
         variable && variable < site->variables + site->variable_count; variable++) {
        json_open(listing, NULL, '{');
        json_string(listing, "name", variable->name);
        json_string(listing, "type", variable->type);
        json_string(listing, "kind", variable->kind);
        json_bool(listing, "readable", variable->readable);
        json_string(listing, variable->readable ? "location" : "reason",
                    variable->readable ? variable->location : variable->reason);
        if (!variable->readable)
            json_optional(listing, "nearest_line", variable->nearest_line, variable->nearest_line);
        json_close(listing, '}');
    }
    json_close(listing, ']');
    json_close(listing, '}');
}

static void add_frame(struct text *out, const char *before, struct symdb_frame frame)
{
    text_format(out, "%s%s", before, frame.function);
    if (frame.file)
        text_format(out, " at %s:%u", frame.file, frame.line);
}

void list_site(void *context, const struct symdb_site *site)
{
    struct listing *listing = context;
    AUTO_TEXT struct text heading = {0};
    if (listing->json) {
        json_variables(listing, site);
        return;
    }
    table_file(listing, site->path);
    add_frame(&heading, site->approximate ? "~" : "", site->at);
    for (size_t i = 0; i < site->inlined_count; i++)
        add_frame(&heading, ", inlined in ", site->inlined_in[i]);
    text_format(&heading, "  offset 0x%" PRIx64, site->offset);
    if (site->attach_offset != site->offset)
        text_format(&heading, ", attached at 0x%" PRIx64, site->attach_offset);
    if (site->approximate)
        text_format(&heading, "  (approximate: %s)", site->approximate);
    table_heading(listing, "%s", text_string(&heading));
    for (const struct symdb_variable *variable = site->variables;
         variable && variable < site->variables + site->variable_count; variable++) {
        table_format(listing, "  %s", variable->name);
        table_cell(listing, variable->type);
        table_cell(listing, equal(variable->kind, "expression") ? "" : variable->kind);
        if (variable->readable)
            table_cell(listing, variable->location);
        else if (variable->nearest_line)
            table_format(listing, "<%s>; readable at line %u", variable->reason,
                         variable->nearest_line);
        else
            table_format(listing, "<%s>", variable->reason);
        table_end_row(listing);
    }
}
