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

const char *brackets_of(const struct value *whole)
{
    if (whole->kind == VALUE_ARRAY)
        return "[]";
    return whole->kind == VALUE_TUPLE ? "()" : "{}";
}

const struct value *add_start_of_part(struct text *out, const struct value *whole,
                                      const struct value *part, bool uses_color)
{
    if (whole->kind == VALUE_MAP && part->parts) {
        add_value_text(out, part->parts, uses_color);
        text_add(out, ": ");
        return part->parts->next;
    }

    if (part->name) {
        text_add_printable(out, part->name);
        text_add_char(out, '=');
    }
    return part;
}

void add_cut_mark(struct text *out, const struct value *whole, bool uses_color)
{
    text_add(out, "...");
    if (whole->flaw) {
        AUTO_FREE char *flaw = must_format(" <%s>", whole->flaw);
        add_colored(out, uses_color, COLOR_TROUBLE, flaw);
    }
}

static void add_parts(struct text *out, const struct value *whole, bool uses_color)
{
    text_add_char(out, brackets_of(whole)[0]);
    value_each (part, whole->parts) {
        const struct value *shown = add_start_of_part(out, whole, part, uses_color);
        if (shown)
            add_value_text(out, shown, uses_color);
        if (part->next || whole->is_cut)
            text_add(out, ", ");
    }

    if (whole->is_cut)
        add_cut_mark(out, whole, uses_color);
    text_add_char(out, brackets_of(whole)[1]);
}

static void add_dynamic_type(struct text *out, const struct value *type, bool uses_color)
{
    text_add_char(out, '(');
    if (type->kind == VALUE_STRING) {
        AUTO_FREE char *name = must_strndup((const char *)type->string.data, type->string.size);
        text_add_printable(out, name);
    } else {
        add_value_text(out, type, uses_color);
    }
    text_add_char(out, ')');
}

static bool is_wrapper(const struct value *value)
{
    return (value->kind == VALUE_VARIANT || value->kind == VALUE_TYPED) && value->parts;
}

const struct value *add_wrappers(struct text *out, const struct value *value, bool uses_color)
{
    while (is_wrapper(value)) {
        if (value->kind == VALUE_VARIANT)
            text_add_printable(out, value->parts->name);
        else
            add_dynamic_type(out, value->parts, uses_color);

        /* An error's message comes last, and stands for its value. */
        for (value = value->parts; value->next;)
            value = value->next;
    }
    return value;
}

void add_value_text(struct text *out, const struct value *value, bool uses_color)
{
    value = add_wrappers(out, value, uses_color);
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
    case VALUE_TUPLE:
    case VALUE_STRUCT:
    case VALUE_MAP:
    case VALUE_VARIANT:
    case VALUE_TYPED:
        add_parts(out, value, uses_color);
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
