/* People leave out much of a C++ or Rust name: template arguments, and often scopes. */
#pragma once

#include <stdbool.h>

struct shorthand {
    bool omits_scopes; /* Cart for shop::Cart, in arguments too */
    bool is_rust;
};

/* Whether `typed` is `full`, or short for it. Both must space and order their words alike. */
bool is_short_for(const char *typed, const char *full, struct shorthand rules);
/* The first of the characters in `stops` that is outside all brackets; or else the bracket that
 * closes one opened before `at`, or the end. */
const char *find_unbracketed(const char *at, const char *stops);
bool is_word_char(char c);
