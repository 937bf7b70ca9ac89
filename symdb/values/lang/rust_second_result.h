/* Whether a function's own code returns something in the second result register, which is rdx on
 * x86-64. That tells a result in two registers from one that is packed into one, or in memory. */
#pragma once

#include "symdb/sites/code.h"

enum second_result {
    SECOND_SET,       /* on some path it is written for no other use than to be returned */
    SECOND_FORWARDED, /* else: on some path one call, or a tail call, gives both registers */
    SECOND_CLOBBERED, /* on every path, some other call was the last to change it */
    SECOND_UNCLEAR,
};

enum second_result rust_second_result(struct subprogram *function);
