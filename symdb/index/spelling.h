/* How compilers spell names, and the forms that users type. Results are the caller's to free. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Without template arguments, ABI tags or anonymous namespaces: what functions are sorted by. */
char *name_key(const char *name);
/* Without a version, or what gcc and LLVM add to the copies that they make. */
char *symbol_without_suffix(const char *symbol);
/* A symbol as its programmer knows it: demangled, and without a clone's suffix, a version, Rust's
 * hash or C++'s parameters. */
char *symbol_plain_name(const char *symbol);
/* Demangled with its parameters, or NULL if it is not a C++ name. */
char *symbol_signature(const char *symbol);
/* Where the parameter list of "ns::f(int) const" starts, or NULL. */
const char *find_parameters(const char *name);
/* If the symbol is spelled as a part of a split function, as f.cold is, the length of "f".
 * Otherwise 0. */
size_t symbol_owner_length(const char *symbol);
/* gcc may split f into f.part.0 or f.cold. Such code continues a call of f, and starts none. */
bool symbol_continues_call(const char *symbol);
/* Clones may have lost parameters and their result. */
bool symbol_is_clone(const char *symbol);
