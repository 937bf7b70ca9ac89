/* C++ objects by their dynamic type. */
#pragma once

#include "symdb/values/place.h"

/* The function that every `throw EXPR` calls, with the object and its type_info. */
#define CXX_THROW_FUNCTION "__cxa_throw"

/* $exception. False unless the site is the entry of that function. */
bool find_thrown_exception(struct context *cx, struct place *place);
