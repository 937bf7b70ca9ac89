/* What the views of C++'s two standard libraries share: libstdc++, which is gcc's, and libc++,
 * which is LLVM's. The names of libc++ are in the namespace std::__1. */
#pragma once

#include "symdb/values/lang/type_view.h"

#define LIBCXX "std::__1::"

/* A rich viewer of the classes whose names start so. */
#define CXX_VIEWER(identifier, start, function)                                                    \
    TYPE_VIEWER(identifier, .language = &CXX_LANGUAGE, .kind = TYPE_RECORD, .prefix = (start),     \
                .view = (function), .is_rich = true)

/* The same in both libraries. `start` has no namespace. */
#define STD_VIEWER(identifier, start, function)                                                    \
    CXX_VIEWER(identifier##_OF_LIBSTDCXX, "std::" start, function);                                \
    CXX_VIEWER(identifier##_OF_LIBCXX, LIBCXX start, function)

/* Follows members whose names have dots between them, such as "_M_impl._M_start". libc++ keeps many
 * members in a __compressed_pair with an allocator or the like, and those stand for their first. */
bool find_path(struct context *cx, struct place record, const char *path, struct place *place);
/* The same for a plain pointer, which an allocator's own kind of pointer is not. */
bool find_pointer_at(struct context *cx, struct place record, const char *path,
                     struct place *pointer);
/* The same for an integer. NULL if there is none. */
const struct ir *number_at(struct context *cx, struct place record, const char *path);

/* The argument of a template at a position, from 0. NULL or false if it is not of that kind. */
struct type *template_type(struct type *instance, unsigned position);
bool template_number(struct type *instance, unsigned position, uint64_t *number);

/* Whether it is either library's std::string, with the usual allocator. */
bool is_std_string(const struct type *type);
/* The type itself, unless it is a std::string that DWARF only declares. Then a copy with a size. */
struct type *with_size(struct type *type);

/* An object at address 0, for asking where its members are. */
struct place sample_of(struct context *cx, struct type *type);
/* Of a member of such an object. False if it has no fixed one. */
bool offset_in_sample(struct place member, uint64_t *offset);
