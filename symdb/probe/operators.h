/* In the name of a C++ operator, brackets need not pair up. */
#pragma once

#include <stddef.h>

/* If `at`, which is in `name`, follows the word "operator": the length of the signs
 * there. Else 0. */
size_t operator_sign_length(const char *name, const char *at);
