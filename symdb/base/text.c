#include "symdb/base/text.h"

#include <ctype.h>
#include <errno.h>

static const char HEX_DIGITS[] = "0123456789abcdef";

void text_repeat(struct text *text, char c, size_t times)
{
    while (times--)
        text_add_char(text, c);
}

void text_format(struct text *text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *piece = must_vformat(format, args);
    va_end(args);
    text_add(text, piece);
}

void text_add_unsigned(struct text *text, uint64_t value, unsigned digits)
{
    char buffer[20];
    size_t length = 0;
    do {
        buffer[sizeof(buffer) - ++length] = (char)('0' + value % 10);
        value /= 10;
    } while (value || length < MIN(digits, sizeof(buffer)));
    text_add_bytes(text, buffer + sizeof(buffer) - length, length);
}

void text_add_signed(struct text *text, int64_t value)
{
    if (value < 0)
        text_add_char(text, '-');
    text_add_unsigned(text, value < 0 ? -(uint64_t)value : (uint64_t)value, 0);
}

void text_add_hex(struct text *text, uint64_t value)
{
    char buffer[16];
    size_t length = 0;
    do {
        buffer[sizeof(buffer) - ++length] = HEX_DIGITS[value & 15];
        value >>= 4;
    } while (value);
    text_add(text, "0x");
    text_add_bytes(text, buffer + sizeof(buffer) - length, length);
}

void text_separate(struct text *text, const char *separator)
{
    if (text->length)
        text_add(text, separator);
}

/* The length of the multi-byte UTF-8 character at `at`, or 0 if there is none. */
static size_t decode_utf8(const uint8_t *at, size_t left, uint32_t *point)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = *at >= 0xf8 ? 0 : *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : *at >= 0xc0 ? 2 : 0;
    if (!length || length > left)
        return 0;
    *point = *at & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        *point = *point << 6 | (at[i] & 0x3f);
    }
    bool surrogate = *point >= 0xd800 && *point <= 0xdfff;
    return *point >= smallest[length] && *point <= 0x10ffff && !surrogate ? length : 0;
}

/* C0 and C1 controls, line separators, and the marks that reorder a line. */
static bool is_control(uint32_t point)
{
    return point < 0x20 || (point >= 0x7f && point < 0xa0) || point == 0x61c || point == 0x200e ||
           point == 0x200f || (point >= 0x2028 && point <= 0x202e) ||
           (point >= 0x2066 && point <= 0x2069);
}

bool starts_with_control(const char *string, size_t *length)
{
    uint32_t point;
    *length = decode_utf8((const uint8_t *)string, strnlen(string, 4), &point);
    if (*length)
        return is_control(point);
    *length = 1;
    return is_control((uint8_t)*string);
}

static void add_escape(struct text *text, uint32_t point, bool json)
{
    if (point == '\n' || point == '\t' || point == '\r')
        text_add(text, point == '\n' ? "\\n" : point == '\t' ? "\\t" : "\\r");
    else
        text_format(text, json || point >= 0x80 ? "\\u%04x" : "\\x%02x", point);
}

static void add_escaped(struct text *text, const uint8_t *at, size_t left, char quote, bool json)
{
    while (left) {
        size_t length = 0;
        while (length < left && at[length] >= 0x20 && at[length] < 0x7f &&
               !(quote && (at[length] == (uint8_t)quote || at[length] == '\\')))
            length++;
        uint32_t point = *at;
        if (length) {
            text_add_bytes(text, at, length);
        } else if (!(length = *at < 0x80 ? 1 : decode_utf8(at, left, &point))) {
            text_format(text, json ? "\\\\x%02x" : "\\x%02x", *at);
            length = 1;
        } else if (is_control(point)) {
            add_escape(text, point, json);
        } else {
            text_repeat(text, '\\', length == 1);
            text_add_bytes(text, at, length);
        }
        at += length;
        left -= length;
    }
}

void text_add_printable(struct text *text, const char *string)
{
    add_escaped(text, (const uint8_t *)string, strlen(string), 0, false);
}

void text_add_quoted(struct text *text, const void *bytes, size_t length, char quote)
{
    text_add_char(text, quote);
    add_escaped(text, bytes, length, quote, false);
    text_add_char(text, quote);
}

void text_add_json_bytes(struct text *text, const void *bytes, size_t length)
{
    text_add_char(text, '"');
    add_escaped(text, bytes, length, '"', true);
    text_add_char(text, '"');
}

void text_add_json(struct text *text, const char *string)
{
    if (string)
        text_add_json_bytes(text, string, strlen(string));
    else
        text_add(text, "null");
}

const char *text_string(struct text *text)
{
    text_add_bytes(text, "", 0);
    text->at[text->length] = 0;
    return text->at;
}

char *text_release(struct text *text)
{
    text_string(text);
    char *string = text->at;
    *text = (struct text){0};
    return string;
}

bool ends_with(const char *string, const char *suffix)
{
    size_t whole = strlen(string), part = strlen(suffix);
    return whole >= part && strcmp(string + whole - part, suffix) == 0;
}

bool is_among(const char *string, const char *const *list)
{
    while (*list && !equal(string, *list))
        list++;
    return *list != NULL;
}

bool parse_number(const char *string, uint64_t *value)
{
    bool hex = string[0] == '0' && (string[1] | 0x20) == 'x';
    char *end;
    if (!isdigit((uint8_t)string[0]))
        return false;
    errno = 0;
    *value = strtoull(string, &end, hex ? 16 : 10);
    return !*end && !errno;
}
