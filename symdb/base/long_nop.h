/* The x86-64 instructions that Linux 6.18 to 7.1 take for a 5-byte nop. A probe on one is turned
 * into a call, which overwrites the red zone. symdb and the runner both have to know them. */
#pragma once

#include "symdb/base/cursor.h"

enum {
    LONG_NOP_LENGTH = 5
};

/* `instruction` is a whole one. A long nop changes nothing, so it is always safe to run. */
bool is_long_nop(struct bytes instruction);
