/* Whether a C++ class may travel in registers. One that can't be copied bit by bit is passed by
 * address: the Itanium ABI calls it non-trivial for the purposes of calls. clang says which those
 * are. For g++ it is worked out from the special members. */
#pragma once

#include "symdb/values/type.h"

enum copying {
    COPIED_BY_BITS,
    COPYING_UNSURE, /* it depends on default arguments, which DWARF does not have */
    PASSED_BY_ADDRESS,
};

/* Anything but a class, or an array of them, is copied by bits. */
enum copying cxx_copying(struct type *type);
