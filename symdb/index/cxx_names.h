/* C++ has many ways to write one type, and people, DWARF and the demangler each have their own.
 * Results are the caller's to free. */
#pragma once

#include "symdb/dwarf/dwarf.h"

/* One spelling for all ways to write a function's name or its parameter list. It has no spaces,
 * parameter names, default template arguments or standard typedefs, and `const` follows its type:
 * "(const std::string &s, unsigned)" becomes "(std::basic_string<char>const&,unsignedint)". */
char *cxx_canonical(const char *text);
/* Whether the parameter list `typed` means `actual`. Qualifiers after the list count only if
 * `typed` has some. */
bool cxx_parameters_match(const char *typed, const char *actual, bool omits_scopes);
/* "(Id, char const*) const", by DWARF. NULL if a type is too involved, as a function pointer is. */
char *cxx_declared_parameters(struct die function, bool keeps_typedefs);
