/* Which bytes of its stack frame a function may have written when it gets to an instruction.
 *
 * DWARF gives a variable its slot from where its scope begins, or for all of the function, whether
 * or not the value has been stored there yet, or ever is. */
#pragma once

#include "symdb/sites/code.h"

/* Bytes of the frame, at an offset from the stack or frame pointer as it is at some instruction. */
struct frame_slot {
    unsigned base;
    int64_t offset;
    uint64_t size;
};

/* Sets `written` for each byte of the slot that some path to `insn` may have stored to, or handed
 * out the address of. All are set where the code can't be followed, and in the caller's frame. */
void frame_written_bytes(struct subprogram *subprogram, const struct insn *insn,
                         struct frame_slot slot, bool *written);
