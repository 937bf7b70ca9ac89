#include <inttypes.h>

#include "cli/listing.h"
#include "symdb/query/query.h"

enum {
    MOST_OFFSETS = 3,
    LONGEST_GAP = 12
};

struct lines {
    struct listing listing;
    const char *file, *function; /* of the last row; the module owns them */
    unsigned line;
    const char *source_at; /* the start of line `source_line` */
    unsigned source_line;
};

/* For the caller to free. Lines are asked for in rising order. */
static char *source_text(struct lines *lines, unsigned number)
{
    struct text text = {0};
    for (; lines->source_at && lines->source_line < number; lines->source_line++)
        lines->source_at =
            strchr(lines->source_at, '\n') ? strchr(lines->source_at, '\n') + 1 : NULL;
    for (const char *at = lines->source_at; at && *at && !strchr("\r\n", *at); at++)
        text_repeat(&text, (char)(*at == '\t' ? ' ' : *at), *at == '\t' ? 4 - text.length % 4 : 1);
    return lines->source_at ? text_release(&text) : NULL;
}

static void json_line(struct listing *listing, const struct source_line *line, const char *source)
{
    json_open(listing, NULL, '{');
    json_frame(listing, line->at);
    json_open(listing, "sites", '[');
    for (size_t i = 0; i < line->site_count; i++) {
        json_open(listing, NULL, '{');
        json_number(listing, "offset", line->sites[i].offset);
        json_number(listing, "address", line->sites[i].address);
        json_close(listing, '}');
    }
    json_close(listing, ']');
    if (line->approximate)
        json_string(listing, "approximate", line->approximate);
    if (source)
        json_string(listing, "source", source);
    json_string(listing, "path", line->path);
    json_close(listing, '}');
}

static void list_unnumbered(struct listing *listing, const char *text)
{
    table_cell(listing, "");
    table_cell(listing, "");
    table_cell(listing, text);
    table_end_row(listing);
}

/* The lines between two probeable ones are shown without a number, so that the code reads whole.
 * If they are many, one row says that they are left out. */
static void list_gap(struct lines *lines, unsigned until)
{
    if (!lines->source_at || until <= lines->line)
        return;
    if (until - lines->line > LONGEST_GAP) {
        AUTO_FREE char *mark =
            must_format("... lines %u to %u are left out ...", lines->line + 1, until - 1);
        list_unnumbered(&lines->listing, mark);
        return;
    }

    for (unsigned number = lines->line + 1; lines->source_at && number < until; number++) {
        AUTO_FREE char *source = source_text(lines, number);
        list_unnumbered(&lines->listing, source);
    }
}

static void list_line(void *context, const struct source_line *line)
{
    struct lines *lines = context;
    struct listing *listing = &lines->listing;
    bool is_new_file = line->at.file != lines->file;
    if (is_new_file) {
        lines->source_at = line->source;
        lines->source_line = 1;
    }
    if (!listing->json && (is_new_file || !equal(line->at.function, lines->function))) {
        table_file(listing, line->path);
        table_heading(listing, "%s in %s", line->at.function, line->at.file ?: "an unknown file");
    } else if (!listing->json) {
        list_gap(lines, line->at.line);
    }
    lines->file = line->at.file;
    lines->function = line->at.function;
    lines->line = line->at.line;
    AUTO_FREE char *source = source_text(lines, line->at.line);
    if (listing->json) {
        json_line(listing, line, source);
        return;
    }
    AUTO_TEXT struct text offsets = {0};
    for (size_t i = 0; i < line->site_count && i < (source ? 1 : MOST_OFFSETS); i++)
        text_format(&offsets, "%s0x%" PRIx64, i ? " " : "", line->sites[i].offset);
    if (line->site_count > (source ? 1 : MOST_OFFSETS))
        text_format(&offsets, " +%zu", line->site_count - (source ? 1 : MOST_OFFSETS));
    table_format(listing, " %c%u", line->approximate ? '~' : ' ', line->at.line);
    table_cell(listing, text_string(&offsets));
    table_cell(listing, source);
    table_end_row(listing);
}

static struct symdb_error *run(struct invocation *in)
{
    struct lines lines = {listing_for(in)};
    struct symdb_error *error = query_lines(in->db, word_at(in, 1), list_line, &lines);
    listing_end(&lines.listing);
    return error;
}

const struct command LINES_COMMAND = {
    "lines",
    "TARGET FUNC|FILE[:A-B]",
    "list the lines that can be probed",
    "Lists the lines where a statement starts, with their file offsets, and beside them the "
    "source\n"
    "if it is found: where it was compiled, under --source-dir, or through debuginfod.\n\n"
    "examples:\n"
    "  symtap lines ./server handle\n"
    "  symtap lines libc malloc.c:3280-3340",
    2,
    2,
    OPTIONS_POINT,
    true,
    run,
};
