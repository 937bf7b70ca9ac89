/* How far the tokens of an expression reach. Each function looks at the start of `text`, and a
 * length of 0 means that no such token is there. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Letters, digits, '_' and all that is not ASCII. */
size_t word_length(const char *text);
/* A word with any scopes before it: "n", "ns::n" or "::n". */
size_t name_length(const char *text);
/* The "util.c" in "util.c::level". */
size_t file_scope_length(const char *text);
/* "(TYPE)", as opposed to parentheses that hold an expression. */
size_t cast_length(const char *text);
bool is_keyword_if(const char *text);
