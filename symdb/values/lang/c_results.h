/* $return of a C or C++ function. convention.h declares c_result, which other languages share. */
#pragma once

#include "symdb/values/place.h"

/* Of a function that DWARF describes, by its type and by what c_signature finds. */
struct place c_declared_result(struct context *cx, struct subprogram *function);
/* The same, but only for one integer or pointer, which all conventions return alike. */
struct place c_one_word_result(struct context *cx, struct subprogram *function);
