#include "symdb/base/text.h"

#include <ctype.h>
#include <errno.h>

static const char HEX_DIGITS[] = "0123456789abcdef";

enum {
    MOST_DECIMAL_DIGITS = 20, /* of 64 bits */
    MOST_HEX_DIGITS = 16,
    LONGEST_UTF8 = 4,
    ASCII_END = 0x80,
    LAST_CODE_POINT = 0x10ffff,
};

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
    char buffer[MOST_DECIMAL_DIGITS];
    char *end = buffer + sizeof(buffer), *start = end;
    do {
        *--start = (char)('0' + value % 10);
        value /= 10;
    } while (value);

    while ((size_t)(end - start) < MIN(digits, sizeof(buffer)))
        *--start = '0';
    text_add_bytes(text, start, (size_t)(end - start));
}

void text_add_signed(struct text *text, int64_t value)
{
    if (value < 0)
        text_add_char(text, '-');
    text_add_unsigned(text, value < 0 ? -(uint64_t)value : (uint64_t)value, 0);
}

void text_add_hex(struct text *text, uint64_t value)
{
    char buffer[MOST_HEX_DIGITS];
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

/* The length of the multi-byte character that starts with `lead`, or 0 if none does. */
static size_t utf8_length(uint8_t lead)
{
    if ((lead & 0xe0) == 0xc0)
        return 2;
    if ((lead & 0xf0) == 0xe0)
        return 3;
    if ((lead & 0xf8) == 0xf0)
        return 4;
    return 0;
}

/* The length of the multi-byte UTF-8 character at `at`, or 0 if there is none. */
static size_t decode_utf8(const uint8_t *at, size_t left, uint32_t *point)
{
    static const uint32_t smallest_of_length[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    size_t length = utf8_length(*at);
    if (!length || length > left)
        return 0;

    *point = *at & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        *point = *point << 6 | (at[i] & 0x3f);
    }

    bool is_overlong = *point < smallest_of_length[length];
    bool is_surrogate = *point >= 0xd800 && *point <= 0xdfff;
    if (is_overlong || is_surrogate || *point > LAST_CODE_POINT)
        return 0;
    return length;
}

static bool is_control(uint32_t point)
{
    switch (point) {
    case 0x00 ... 0x1f:     /* C0 controls */
    case 0x7f ... 0x9f:     /* delete, and C1 controls */
    case 0x2028 ... 0x2029: /* line and paragraph separators */
    case 0x061c:            /* from here on, the marks that reorder a line */
    case 0x200e ... 0x200f:
    case 0x202a ... 0x202e:
    case 0x2066 ... 0x2069:
        return true;
    default:
        return false;
    }
}

bool starts_with_control(const char *string, size_t *length)
{
    uint32_t point;
    *length = decode_utf8((const uint8_t *)string, strnlen(string, LONGEST_UTF8), &point);
    if (*length)
        return is_control(point);

    *length = 1;
    return is_control((uint8_t)*string);
}

static void add_escape(struct text *text, uint32_t point, bool json)
{
    if (point == '\n')
        text_add(text, "\\n");
    else if (point == '\t')
        text_add(text, "\\t");
    else if (point == '\r')
        text_add(text, "\\r");
    else if (json || point >= ASCII_END)
        text_format(text, "\\u%04x", point);
    else
        text_format(text, "\\x%02x", point);
}

/* Whether the byte is ASCII that needs no escape between `quote`s; 0 stands for no quotes. */
static bool is_plain(uint8_t byte, char quote)
{
    /* Most text is lower-case letters, which come after both the quotes and the backslash. */
    if (byte > '\\' && byte <= '~')
        return true;
    if (byte < ' ' || byte > '~')
        return false;
    return !quote || (byte != (uint8_t)quote && byte != '\\');
}

/* Adds the character at `at`, which is not plain, and returns its length. */
static size_t add_special(struct text *text, const uint8_t *at, size_t left, bool json)
{
    uint32_t point = *at;
    size_t length = *at < ASCII_END ? 1 : decode_utf8(at, left, &point);
    if (!length) {
        text_format(text, json ? "\\\\x%02x" : "\\x%02x", *at);
        return 1;
    }

    if (is_control(point)) {
        add_escape(text, point, json);
        return length;
    }

    bool is_quote_or_backslash = point < ASCII_END;
    if (is_quote_or_backslash)
        text_add_char(text, '\\');
    text_add_bytes(text, at, length);
    return length;
}

static void add_escaped(struct text *text, const uint8_t *at, size_t left, char quote, bool json)
{
    while (left) {
        size_t length = 0;
        while (length < left && is_plain(at[length], quote))
            length++;

        if (length)
            text_add_bytes(text, at, length);
        else
            length = add_special(text, at, left, json);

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
    if (!isdigit((uint8_t)string[0]))
        return false;

    bool hex = starts_with(string, "0x") || starts_with(string, "0X");
    char *end;
    errno = 0;
    *value = strtoull(string, &end, hex ? 16 : 10);
    return !*end && !errno;
}
