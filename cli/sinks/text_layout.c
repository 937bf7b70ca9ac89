#include "cli/sinks/text_layout.h"

#include "cli/print/colors.h"
#include "cli/sinks/text_values.h"

enum {
    INDENT = 4
};

struct layout {
    struct text *out;
    bool uses_color;
    size_t width;
};

/* The columns that text takes, without the escapes for colours. */
static size_t shown_width(const char *text, size_t length)
{
    size_t width = 0;
    for (const char *end = text + length; text < end; text++) {
        bool continues_character = ((uint8_t)*text & 0xc0) == 0x80;
        if (*text == '\033')
            text = memchr(text, 'm', (size_t)(end - text));
        else if (!continues_character)
            width++;
    }
    return width;
}

static size_t column(const struct layout *layout)
{
    const struct text *out = layout->out;
    const char *newline = out->length ? memrchr(out->at, '\n', out->length) : NULL;
    size_t start = newline ? (size_t)(newline + 1 - out->at) : 0;
    return shown_width(out->at + start, out->length - start);
}

static void start_line(const struct layout *layout, size_t indent)
{
    struct text *out = layout->out;
    while (out->length && out->at[out->length - 1] == ' ')
        out->length--;
    text_add_char(out, '\n');
    text_repeat(out, ' ', indent);
}

/* Adds the value in one piece, and takes it back unless it fits with a comma behind it. */
static bool try_on_this_line(const struct layout *layout, const struct value *value)
{
    size_t length_before = layout->out->length;
    add_value_text(layout->out, value, layout->uses_color);
    if (column(layout) < layout->width)
        return true;

    layout->out->length = length_before;
    return false;
}

static void lay_out(const struct layout *layout, const struct value *value, size_t indent);

/* Elements that have no parts share lines. Any other part gets its own. */
static void lay_out_part(const struct layout *layout, const struct value *whole,
                         const struct value *part, size_t indent)
{
    bool may_share_line = !part->name && !value_has_parts(part) && part != whole->parts;
    if (may_share_line) {
        text_add_char(layout->out, ' ');
        if (try_on_this_line(layout, part))
            return;
    }

    start_line(layout, indent);
    const struct value *shown = add_start_of_part(layout->out, whole, part, layout->uses_color);
    if (shown)
        lay_out(layout, shown, indent);
}

static void lay_out(const struct layout *layout, const struct value *value, size_t indent)
{
    struct text *out = layout->out;
    if (try_on_this_line(layout, value))
        return;

    value = add_wrappers(out, value, layout->uses_color);
    if (!value_has_parts(value) || !value->parts) {
        add_value_text(out, value, layout->uses_color);
        return;
    }

    text_add_char(out, brackets_of(value)[0]);
    value_each (part, value->parts) {
        lay_out_part(layout, value, part, indent + INDENT);
        if (part->next || value->is_cut)
            text_add_char(out, ',');
    }

    if (value->is_cut) {
        start_line(layout, indent + INDENT);
        add_cut_mark(out, value, layout->uses_color);
    }
    start_line(layout, indent);
    text_add_char(out, brackets_of(value)[1]);
}

static void add_name(const struct layout *layout, const struct value *value)
{
    add_colored(layout->out, layout->uses_color, COLOR_NAME, value->name);
    text_add_char(layout->out, '=');
}

void add_values_laid_out(struct text *out, const struct value *first, bool uses_color, size_t width)
{
    const struct layout layout = {.out = out, .uses_color = uses_color, .width = width};
    bool follows_block = false;
    value_each (value, first) {
        size_t length_before = out->length;
        if (value != first)
            text_add_char(out, ' ');
        add_name(&layout, value);
        if (!follows_block && try_on_this_line(&layout, value))
            continue;

        out->length = length_before;
        start_line(&layout, INDENT);
        add_name(&layout, value);
        size_t start = out->length;
        lay_out(&layout, value, INDENT);
        follows_block = memchr(out->at + start, '\n', out->length - start) != NULL;
    }
}
