#include "symdb/base/long_nop.h"

#include <string.h>

enum {
    REX_W = 8,
    REX_R = 4,
    REX_X = 2,
    REX_B = 1,
    MODE_DISPLACED = 1, /* by one byte */
    MODE_REGISTER = 3,
    BASE_IN_SIB = 4,
    SIB_WITHOUT_INDEX = 0x20,
};

static bool is_legacy_prefix(uint8_t byte)
{
    return byte && strchr("\x26\x2e\x36\x3e\x64\x65\x66\xf2", byte);
}

static bool is_all_zeros(struct cursor *rest)
{
    return cursor_uint(rest, (unsigned)cursor_left(rest)) == 0;
}

/* Whether the operands are a 64-bit register and, in `mode`, that same register. */
static bool names_one_register(struct cursor *rest, uint8_t rex, uint8_t mode)
{
    uint8_t modrm = cursor_u8(rest), base = modrm & 7;
    if (modrm >> 6 != mode || !(rex & REX_W) || !(rex & REX_R) != !(rex & REX_B))
        return false;

    if (mode != MODE_REGISTER && base == BASE_IN_SIB) {
        uint8_t sib = cursor_u8(rest);
        if ((sib & ~7) != SIB_WITHOUT_INDEX || rex & REX_X)
            return false;
        base = sib & 7;
    }
    return (modrm >> 3 & 7) == base;
}

bool is_long_nop(struct bytes instruction)
{
    if (instruction.size != LONG_NOP_LENGTH)
        return false;

    struct cursor rest = cursor_at(instruction, 0);
    uint8_t rex = 0, opcode = cursor_u8(&rest);
    for (; is_legacy_prefix(opcode) || (opcode & 0xf0) == 0x40; opcode = cursor_u8(&rest))
        rex = is_legacy_prefix(opcode) ? 0 : opcode;

    switch (opcode) {
    case 0x90: /* nop, with prefixes */
        return !(rex & REX_B);
    case 0x0f: /* nopl 0(%rax,%rax) */
        return cursor_u8(&rest) == 0x1f;
    case 0x89: /* mov %rsi,%rsi */
        return names_one_register(&rest, rex, MODE_REGISTER);
    case 0x8d: /* lea 0(%rsi),%rsi, which assemblers pad with for older processors */
        return names_one_register(&rest, rex, MODE_DISPLACED) && is_all_zeros(&rest);
    case 0xe9:
    case 0xeb: /* a jump to the next instruction, as clang writes at -O0 */
        return is_all_zeros(&rest);
    default:
        return false;
    }
}
