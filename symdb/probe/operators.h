/* In the name of a C++ operator, brackets need not pair up. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether `at`, which is in `name`, is just past the word "operator". */
bool follows_operator(const char *name, const char *at);
/* The length of the operator's signs at such a place. 0 at any other. */
size_t operator_sign_length(const char *name, const char *at);
