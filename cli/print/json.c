#include "cli/print/json.h"

#include <math.h>

#include "cli/print/numbers.h"

static bool is_plain(char c)
{
    return c >= ' ' && c <= '~' && c != '"' && c != '\\';
}

/* Half of a hit's JSON is keys, and nearly all of them are short and need no escapes. */
static void add_key(struct text *out, const char *key)
{
    enum {
        LONGEST_PLAIN_KEY = 60
    };
    out->at = vec_grow(out->at, out->length + LONGEST_PLAIN_KEY + sizeof("\"\":"), &out->room, 1);
    char *quoted = out->at + out->length;

    size_t length = 0;
    for (; length < LONGEST_PLAIN_KEY && is_plain(key[length]); length++)
        quoted[1 + length] = key[length];

    if (key[length]) {
        text_add_json(out, key);
        text_add_char(out, ':');
        return;
    }
    quoted[0] = '"';
    quoted[length + 1] = '"';
    quoted[length + 2] = ':';
    out->length += length + strlen("\"\":");
}

/* Adds all that comes before a value, and returns the text to add that to. */
static struct text *begin_value(struct json *json, const char *key)
{
    if (json->needs_comma)
        text_add_char(json->out, ',');
    json->needs_comma = true;

    if (key)
        add_key(json->out, key);
    return json->out;
}

void json_begin_object(struct json *json, const char *key)
{
    text_add_char(begin_value(json, key), '{');
    json->needs_comma = false;
}

void json_end_object(struct json *json)
{
    text_add_char(json->out, '}');
    json->needs_comma = true;
}

void json_begin_array(struct json *json, const char *key)
{
    text_add_char(begin_value(json, key), '[');
    json->needs_comma = false;
}

void json_end_array(struct json *json)
{
    text_add_char(json->out, ']');
    json->needs_comma = true;
}

void json_end_line(struct json *json)
{
    text_add(json->out, "}\n");
    json->needs_comma = false;
}

void json_break_line(struct json *json)
{
    text_add_char(begin_value(json, NULL), '\n');
    json->needs_comma = false;
}

void json_string(struct json *json, const char *key, const char *value)
{
    text_add_json(begin_value(json, key), value);
}

void json_bytes(struct json *json, const char *key, const void *bytes, size_t size)
{
    text_add_json_bytes(begin_value(json, key), bytes, size);
}

void json_null(struct json *json, const char *key)
{
    text_add(begin_value(json, key), "null");
}

void json_bool(struct json *json, const char *key, bool value)
{
    text_add(begin_value(json, key), value ? "true" : "false");
}

void json_number(struct json *json, const char *key, uint64_t value)
{
    text_add_unsigned(begin_value(json, key), value, 0);
}

void json_optional(struct json *json, const char *key, uint64_t value, bool is_known)
{
    if (is_known)
        json_number(json, key, value);
    else
        json_null(json, key);
}

void json_integer(struct json *json, const char *key, unsigned __int128 value, bool is_signed)
{
    add_integer(begin_value(json, key), value, is_signed);
}

void json_hex(struct json *json, const char *key, unsigned __int128 value)
{
    struct text *out = begin_value(json, key);
    text_add_char(out, '"');
    add_wide_hex(out, value);
    text_add_char(out, '"');
}

void json_float(struct json *json, const char *key, long double value, unsigned bits)
{
    struct text *out = begin_value(json, key);
    const char *quote = isfinite(value) ? "" : "\"";

    text_add(out, quote);
    add_float(out, value, bits);
    text_add(out, quote);
}

struct text *json_begin_number(struct json *json, const char *key)
{
    return begin_value(json, key);
}

void json_members(struct json *json, const char *members)
{
    text_add(begin_value(json, NULL), members);
}
