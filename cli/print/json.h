/* The JSON writer, for listings and traces alike. It puts in the commas, and escapes all text.
 *
 * Each function adds one value. In an object it takes the member's `key`; elsewhere that is NULL.
 */
#pragma once

#include "symdb/base/text.h"

/* Set `out`, and leave the rest zero. */
struct json {
    struct text *out;
    bool needs_comma;
};

void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);
/* Ends the outermost object, and with it a line of JSON Lines. */
void json_end_line(struct json *json);
/* Starts a new line before the next value. */
void json_break_line(struct json *json);

/* null for NULL. */
void json_string(struct json *json, const char *key, const char *value);
void json_bytes(struct json *json, const char *key, const void *bytes, size_t size);
void json_null(struct json *json, const char *key);
void json_bool(struct json *json, const char *key, bool value);
void json_number(struct json *json, const char *key, uint64_t value);
/* null unless `is_known`. */
void json_optional(struct json *json, const char *key, uint64_t value, bool is_known);
void json_integer(struct json *json, const char *key, unsigned __int128 value, bool is_signed);
/* A string such as "0x1f". */
void json_hex(struct json *json, const char *key, unsigned __int128 value);
/* JSON has no NaN or infinity, so those are strings. */
void json_float(struct json *json, const char *key, long double value, unsigned bits);

/* For a number with digits of the caller's choice: returns the text to add them to. */
struct text *json_begin_number(struct json *json, const char *key);
/* Adds members that another writer has made: "a":1,"b":2 */
void json_members(struct json *json, const char *members);
