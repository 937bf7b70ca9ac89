/* A growing string, and the escapes that keep foreign bytes from being anything but text. */
#pragma once

#include "symdb/base/mem.h"

/* A zeroed text is empty. */
struct text {
    char *at;
    size_t length, room;
};
#define AUTO_TEXT AUTO_FREE

static inline void text_add_bytes(struct text *text, const void *bytes, size_t length)
{
    text->at = vec_grow(text->at, text->length + length + 1, &text->room, 1);
    if (length)
        memcpy(text->at + text->length, bytes, length);

    text->length += length;
}

static inline void text_add(struct text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

static inline void text_add_char(struct text *text, char c)
{
    text_add_bytes(text, &c, 1);
}

void text_repeat(struct text *text, char c, size_t times);
void text_format(struct text *text, const char *format, ...) PRINTF(2, 3);
/* In decimal, padded with zeros to `digits`. */
void text_add_unsigned(struct text *text, uint64_t value, unsigned digits);
void text_add_signed(struct text *text, int64_t value);
/* With "0x". */
void text_add_hex(struct text *text, uint64_t value);
/* Adds `separator` unless the text is empty. */
void text_separate(struct text *text, const char *separator);

/* With control characters and invalid UTF-8 as C escapes. */
void text_add_printable(struct text *text, const char *string);
/* The same between `quote`s, which are escaped too. */
void text_add_quoted(struct text *text, const void *bytes, size_t length, char quote);
/* A JSON string. A byte that is not UTF-8 becomes the four characters \xNN. */
void text_add_json_bytes(struct text *text, const void *bytes, size_t length);
/* A JSON string, or null for NULL. */
void text_add_json(struct text *text, const char *string);

/* Valid until the text changes. */
NEVER_NULL const char *text_string(struct text *text);
/* The caller frees the result; the text is empty again. */
NEVER_NULL char *text_release(struct text *text);

static inline bool starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

/* NULL equals nothing, not even NULL. */
static inline bool equal(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* Whether a terminal might act on the first character, which is `length` bytes long. A byte that
 * is not UTF-8 counts as Latin-1. */
bool starts_with_control(const char *string, size_t *length);
bool ends_with(const char *string, const char *suffix);
/* Whether the string is in a list that ends with NULL. */
bool is_among(const char *string, const char *const *list);
/* The whole string as a decimal or 0x number. */
bool parse_number(const char *string, uint64_t *value);
