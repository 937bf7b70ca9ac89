#include "cli/commands/commands.h"
#include "cli/listing.h"
#include "symdb/query/query.h"

enum {
    MOST_OFFSETS = 3,
    LONGEST_GAP = 12,
    TAB_WIDTH = 4,
};

struct lines {
    struct listing listing;
    const char *file, *function; /* of the last row; the module owns them */
    unsigned line;
    const char *source_at; /* the start of line `source_line` */
    unsigned source_line;
};

static void move_to_line(struct lines *lines, unsigned number)
{
    for (; lines->source_at && lines->source_line < number; lines->source_line++) {
        const char *end = strchr(lines->source_at, '\n');
        lines->source_at = end ? end + 1 : NULL;
    }
}

/* For the caller to free; NULL if there is no source. Lines are asked for in rising order. */
static char *source_text(struct lines *lines, unsigned number)
{
    move_to_line(lines, number);
    if (!lines->source_at)
        return NULL;

    struct text text = {0};
    for (const char *at = lines->source_at; *at && *at != '\r' && *at != '\n'; at++)
        if (*at == '\t')
            text_repeat(&text, ' ', TAB_WIDTH - text.length % TAB_WIDTH);
        else
            text_add_char(&text, *at);
    return text_release(&text);
}

static void json_line(struct listing *listing, const struct source_line *line, const char *source)
{
    struct json *json = listing_begin_object(listing);
    json_frame(json, line->at);

    json_begin_array(json, "sites");
    for (size_t i = 0; i < line->site_count; i++) {
        json_begin_object(json, NULL);
        json_number(json, "offset", line->sites[i].offset);
        json_number(json, "address", line->sites[i].address);
        json_end_object(json);
    }
    json_end_array(json);

    if (line->approximate)
        json_string(json, "approximate", line->approximate);
    if (source)
        json_string(json, "source", source);
    json_string(json, "path", line->path);
    listing_end_object(listing);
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

static void list_row(struct listing *listing, const struct source_line *line, const char *source)
{
    /* Beside the source there is room for only one offset. */
    size_t shown = MIN(line->site_count, source ? 1U : MOST_OFFSETS);
    AUTO_TEXT struct text offsets = {0};
    for (size_t i = 0; i < shown; i++) {
        text_separate(&offsets, " ");
        text_add_hex(&offsets, line->sites[i].offset);
    }
    if (line->site_count > shown)
        text_format(&offsets, " +%zu", line->site_count - shown);

    table_format(listing, " %c%u", line->approximate ? '~' : ' ', line->at.line);
    table_cell(listing, text_string(&offsets));
    table_cell(listing, source);
    table_end_row(listing);
}

/* A heading if the line starts another function, and else the source since the last line. */
static void lead_up_to(struct lines *lines, const struct source_line *line)
{
    if (line->at.file == lines->file && equal(line->at.function, lines->function)) {
        list_gap(lines, line->at.line);
        return;
    }

    table_file(&lines->listing, line->path);
    table_heading(&lines->listing, "%s in %s", line->at.function,
                  line->at.file ?: "an unknown file");
}

static void list_line(void *context, const struct source_line *line)
{
    struct lines *lines = context;
    struct listing *listing = &lines->listing;
    if (line->at.file != lines->file) {
        lines->source_at = line->source;
        lines->source_line = 1;
    }

    if (!listing->is_json)
        lead_up_to(lines, line);
    lines->file = line->at.file;
    lines->function = line->at.function;
    lines->line = line->at.line;

    AUTO_FREE char *source = source_text(lines, line->at.line);
    if (listing->is_json)
        json_line(listing, line, source);
    else
        list_row(listing, line, source);
}

static struct symdb_error *run(struct invocation *in)
{
    struct lines lines = {.listing = listing_for(in)};
    struct symdb_error *error = query_lines(in->db, word_at(in, 1), list_line, &lines);
    listing_end(&lines.listing);
    return error;
}

static const char HELP[] =
    "Lists the lines where a statement starts, with their file offsets, "
    "and beside them the source\n"
    "if it is found: where it was compiled, under --source-dir, or through debuginfod.\n"
    "\n"
    "examples:\n"
    "  symtap lines ./server handle\n"
    "  symtap lines libc malloc.c:3280-3340";

const struct command LINES_COMMAND = {
    .name = "lines",
    .arguments = "TARGET FUNC|FILE[:A-B]",
    .summary = "list the lines that can be probed",
    .help = HELP,
    .least_words = 2,
    .most_words = 2,
    .options = OPTIONS_POINT,
    .has_target = true,
    .run = run,
};
