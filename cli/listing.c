#include "cli/listing.h"

#include <unistd.h>

#include "cli/console.h"
#include "cli/print/colors.h"
#include "symdb/base/target_names.h"

/* A longer cell pushes its own row out, not its whole column. */
enum {
    WIDEST_CELL = 56
};

enum {
    COLUMN_GAP = 2
};

struct listing listing_for(const struct invocation *in)
{
    const char *target = word_at(in, 0);
    return (struct listing){.is_json = in->json,
                            .uses_color = wants_color(in, STDOUT_FILENO),
                            .has_several_files = target && starts_with(target, PROCESS_PREFIX)};
}

/* Padding is put off until more text follows, so that no line ends in spaces. */
static void add_cell(struct text *out, const char *cell, size_t width, size_t *owed_spaces)
{
    size_t length = strlen(cell);
    size_t padding = width - MIN(length, width);
    bool is_number = length && strspn(cell, " 0123456789") == length;

    if (is_number)
        *owed_spaces += padding;
    if (length) {
        text_repeat(out, ' ', *owed_spaces);
        text_add_bytes(out, cell, length);
        *owed_spaces = 0;
    }

    if (!is_number)
        *owed_spaces += padding;
    if (width)
        *owed_spaces += COLUMN_GAP;
}

/* Returns the start of the next row. */
static const char *add_row(struct text *out, const char *cell, const size_t *widths)
{
    size_t owed_spaces = 0;
    for (size_t column = 0; *cell != '\n'; column++) {
        add_cell(out, cell, widths[column], &owed_spaces);
        cell += strlen(cell) + 1;
    }

    text_add_char(out, '\n');
    return cell + 1;
}

static void print_table(struct listing *listing)
{
    AUTO_TEXT struct text out = {0};
    const char *row = text_string(&listing->cells);
    while (row < listing->cells.at + listing->cells.length)
        row = add_row(&out, row, listing->widths);
    fwrite(text_string(&out), 1, out.length, stdout);

    listing->cells.length = 0;
    memset(listing->widths, 0, sizeof(listing->widths));
}

void listing_end(struct listing *listing)
{
    print_table(listing);
    free(listing->cells.at);
    free(listing->scratch.at);
}

void table_cell(struct listing *listing, const char *text)
{
    size_t start = listing->cells.length;
    text_add_printable(&listing->cells, text ?: "");
    size_t length = listing->cells.length - start;
    text_add_char(&listing->cells, 0);

    size_t *width = &listing->widths[listing->column++];
    *width = MAX(*width, MIN(length, WIDEST_CELL));
}

void table_format(struct listing *listing, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = must_vformat(format, args);
    va_end(args);
    table_cell(listing, text);
}

void table_hex(struct listing *listing, uint64_t number)
{
    listing->scratch.length = 0;
    text_add_hex(&listing->scratch, number);
    table_cell(listing, text_string(&listing->scratch));
}

void table_source(struct listing *listing, const char *file, unsigned line)
{
    listing->scratch.length = 0;
    if (file) {
        text_add(&listing->scratch, file);
        text_add_char(&listing->scratch, ':');
        text_add_unsigned(&listing->scratch, line, 0);
    }
    table_cell(listing, text_string(&listing->scratch));
}

void table_end_row(struct listing *listing)
{
    text_add_char(&listing->cells, '\n');
    listing->column = 0;
    listing->rows++;
}

void table_heading(struct listing *listing, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *heading = must_vformat(format, args);
    va_end(args);

    print_table(listing);
    AUTO_TEXT struct text out = {0};
    add_colored(&out, listing->uses_color, COLOR_BOLD, heading);
    printf("%s%s\n", listing->rows ? "\n" : "", text_string(&out));
    listing->rows = 0;
}

void table_file(struct listing *listing, const char *path)
{
    if (listing->has_several_files && listing->last_path != path)
        table_heading(listing, "%s:", path);
    listing->last_path = path;
}

struct json *listing_begin_object(struct listing *listing)
{
    listing->scratch.length = 0;
    listing->json = (struct json){.out = &listing->scratch};
    json_begin_object(&listing->json, NULL);
    return &listing->json;
}

void listing_end_object(struct listing *listing)
{
    json_end_line(&listing->json);
    fwrite(listing->scratch.at, 1, listing->scratch.length, stdout);
}

void json_frame(struct json *json, struct symdb_frame frame)
{
    json_string(json, "function", frame.function);
    json_string(json, "file", frame.file);
    json_optional(json, "line", frame.line, frame.line != 0);
}
