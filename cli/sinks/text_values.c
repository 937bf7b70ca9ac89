#include "cli/sinks/text_values.h"

#include "cli/print/colors.h"
#include "cli/print/numbers.h"

static void add_missing(struct text *out, const struct value *value, bool uses_color)
{
    AUTO_TEXT struct text reason = {0};
    text_add_char(&reason, '<');
    explain_missing(&reason, &value->missing, value->name);
    text_add_char(&reason, '>');

    add_colored(out, uses_color, COLOR_TROUBLE, text_string(&reason));
}

/* 65 'A' */
static void add_character(struct text *out, const struct value *value)
{
    uint8_t character = (uint8_t)value->integer.bits;
    add_integer(out, value->integer.bits, value->integer.is_signed);
    text_add_char(out, ' ');
    text_add_quoted(out, &character, 1, '\'');
}

/* "key": value */
static void add_entry(struct text *out, const struct value *entry, bool uses_color)
{
    value_each (part, entry->parts) {
        if (part != entry->parts)
            text_add(out, ": ");
        add_value_text(out, part, uses_color);
    }
}

static void add_parts(struct text *out, const struct value *whole, char opening, char closing,
                      bool uses_color)
{
    text_add_char(out, opening);
    value_each (part, whole->parts) {
        if (part != whole->parts)
            text_add(out, ", ");
        if (part->name) {
            text_add_printable(out, part->name);
            text_add_char(out, '=');
        }
        if (whole->kind == VALUE_MAP)
            add_entry(out, part, uses_color);
        else
            add_value_text(out, part, uses_color);
    }

    if (whole->is_cut)
        text_add(out, whole->parts ? ", ..." : "...");
    if (whole->flaw) {
        AUTO_FREE char *flaw = must_format(" <%s>", whole->flaw);
        add_colored(out, uses_color, COLOR_TROUBLE, flaw);
    }
    text_add_char(out, closing);
}

/* (*fs.PathError){Op="open", ...}. An error's message stands for its value. */
static void add_typed(struct text *out, const struct value *typed, bool uses_color)
{
    const struct value *type = typed->parts, *last = type;
    if (!type)
        return;
    while (last->next)
        last = last->next;

    text_add_char(out, '(');
    if (type->kind == VALUE_STRING) {
        AUTO_FREE char *name = must_strndup((const char *)type->string.data, type->string.size);
        text_add_printable(out, name);
    } else {
        add_value_text(out, type, uses_color);
    }
    text_add_char(out, ')');
    add_value_text(out, last, uses_color);
}

void add_value_text(struct text *out, const struct value *value, bool uses_color)
{
    switch (value->kind) {
    case VALUE_MISSING:
        add_missing(out, value, uses_color);
        break;
    case VALUE_ELIDED:
        text_add(out, "...");
        break;
    case VALUE_INTEGER:
        add_integer(out, value->integer.bits, value->integer.is_signed);
        break;
    case VALUE_CHARACTER:
        add_character(out, value);
        break;
    case VALUE_HEX:
        add_wide_hex(out, value->integer.bits);
        break;
    case VALUE_BOOL:
        text_add(out, value->integer.bits ? "true" : "false");
        break;
    case VALUE_FLOAT:
        add_float(out, value->real.number, value->real.bits);
        break;
    case VALUE_LABEL:
        text_add_printable(out, value->label);
        break;
    case VALUE_STRING:
        text_add_quoted(out, value->string.data, value->string.size, '"');
        if (value->is_cut)
            text_add(out, "...");
        break;
    case VALUE_ARRAY:
        add_parts(out, value, '[', ']', uses_color);
        break;
    case VALUE_TUPLE:
        add_parts(out, value, '(', ')', uses_color);
        break;
    case VALUE_STRUCT:
    case VALUE_MAP:
        add_parts(out, value, '{', '}', uses_color);
        break;
    case VALUE_TYPED:
        add_typed(out, value, uses_color);
        break;
    case VALUE_VARIANT:
        text_add_printable(out, value->parts->name);
        add_value_text(out, value->parts, uses_color);
        break;
    }
}

void add_values_text(struct text *out, const struct value *first, bool uses_color)
{
    value_each (value, first) {
        if (value != first)
            text_add_char(out, ' ');
        add_colored(out, uses_color, COLOR_NAME, value->name);
        text_add_char(out, '=');
        add_value_text(out, value, uses_color);
    }
}
