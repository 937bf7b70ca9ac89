#include "cli/listing.h"

#include <unistd.h>

#include "attach/values.h"

/* A longer cell pushes its own row out, not its whole column. */
enum {
    WIDEST_CELL = 56
};

struct listing listing_for(const struct invocation *in)
{
    const char *target = word_at(in, 0);
    return (struct listing){in->json, wants_color(in, STDOUT_FILENO),
                            .has_several_files = target && starts_with(target, "pid:")};
}

static void print_table(struct listing *listing)
{
    AUTO_TEXT struct text out = {0};
    size_t column = 0, owed = 0;
    for (size_t at = 0; at < listing->cells.length;) {
        const char *cell = listing->cells.at + at;
        size_t length = *cell == '\n' ? 0 : strlen(cell);
        at += length + 1;
        if (*cell == '\n') {
            text_add_char(&out, '\n');
            column = owed = 0;
            continue;
        }
        size_t width = listing->widths[column++], padding = width - MIN(length, width);
        bool is_number = length && strspn(cell, " 0123456789") == length;
        if (length)
            text_repeat(&out, ' ', owed + (is_number ? padding : 0));
        text_add_bytes(&out, cell, length);
        owed = (length ? 0 : owed) + (is_number ? 0 : padding) + (width ? 2 : 0);
    }
    fwrite(text_string(&out), 1, out.length, stdout);
    listing->cells.length = 0;
    memset(listing->widths, 0, sizeof(listing->widths));
}

void listing_end(struct listing *listing)
{
    print_table(listing);
    free(listing->cells.at);
    free(listing->line.at);
}

void table_cell(struct listing *listing, const char *text)
{
    size_t start = listing->cells.length, *width = &listing->widths[listing->column++];
    text_add_printable(&listing->cells, text ?: "");
    *width = MAX(*width, MIN(listing->cells.length - start, WIDEST_CELL));
    text_add_char(&listing->cells, 0);
}

void table_format(struct listing *listing, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = must_vformat(format, args);
    va_end(args);
    table_cell(listing, text);
}

void table_source(struct listing *listing, const char *file, unsigned line)
{
    listing->line.length = 0;
    if (file) {
        text_add(&listing->line, file);
        text_add_char(&listing->line, ':');
        text_add_unsigned(&listing->line, line, 0);
    }
    table_cell(listing, text_string(&listing->line));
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
    AUTO_TEXT struct text out = {0};
    print_table(listing);
    add_colored(&out, listing->color ? COLOR_BOLD : NULL, heading);
    printf("%s%s\n", listing->rows ? "\n" : "", text_string(&out));
    listing->rows = 0;
}

void table_file(struct listing *listing, const char *path)
{
    if (listing->has_several_files && listing->last_path != path)
        table_heading(listing, "%s:", path);
    listing->last_path = path;
}

static void add_key(struct listing *listing, const char *key)
{
    struct text *line = &listing->line;
    if (line->length && !strchr("[{", line->at[line->length - 1]))
        text_add_char(line, ',');
    if (key) {
        text_add_json(line, key);
        text_add_char(line, ':');
    }
}

void json_open(struct listing *listing, const char *key, char bracket)
{
    add_key(listing, key);
    text_add_char(&listing->line, bracket);
    listing->column++;
}

void json_close(struct listing *listing, char bracket)
{
    text_add_char(&listing->line, bracket);
    if (--listing->column)
        return;
    puts(text_string(&listing->line));
    listing->line.length = 0;
}

void json_string(struct listing *listing, const char *key, const char *value)
{
    add_key(listing, key);
    text_add_json(&listing->line, value);
}

void json_number(struct listing *listing, const char *key, uint64_t value)
{
    add_key(listing, key);
    text_add_unsigned(&listing->line, value, 0);
}

void json_raw(struct listing *listing, const char *key, const char *value)
{
    add_key(listing, key);
    text_add(&listing->line, value);
}

void json_optional(struct listing *listing, const char *key, uint64_t value, bool known)
{
    if (known)
        json_number(listing, key, value);
    else
        json_raw(listing, key, "null");
}

void json_bool(struct listing *listing, const char *key, bool value)
{
    json_raw(listing, key, value ? "true" : "false");
}

void json_frame(struct listing *listing, struct symdb_frame frame)
{
    json_string(listing, "function", frame.function);
    json_string(listing, "file", frame.file);
    json_optional(listing, "line", frame.line, frame.line);
}
