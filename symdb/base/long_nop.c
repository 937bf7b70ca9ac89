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
    REGISTER_BITS = 7, /* a register's field in a ModRM or SIB byte */
};

static bool is_legacy_prefix(uint8_t byte)
{
    return byte && strchr("\x26\x2e\x36\x3e\x64\x65\x66\xf2", byte);
}

static bool is_rex_prefix(uint8_t byte)
{
    return (byte & 0xf0) == 0x40;
}

static bool is_all_zeros(struct cursor *rest)
{
    return cursor_uint(rest, (unsigned)cursor_left(rest)) == 0;
}

/* Whether the operands are a 64-bit register and, in `mode`, that same register. */
static bool names_one_register(struct cursor *rest, uint8_t rex, uint8_t mode)
{
    uint8_t modrm = cursor_u8(rest);
    uint8_t target = modrm >> 3 & REGISTER_BITS;
    uint8_t base = modrm & REGISTER_BITS;
    bool target_is_extended = rex & REX_R;
    bool base_is_extended = rex & REX_B;
    if (modrm >> 6 != mode || !(rex & REX_W) || target_is_extended != base_is_extended)
        return false;

    if (mode != MODE_REGISTER && base == BASE_IN_SIB) {
        uint8_t sib = cursor_u8(rest);
        if ((sib & ~REGISTER_BITS) != SIB_WITHOUT_INDEX || rex & REX_X)
            return false;
        base = sib & REGISTER_BITS;
    }
    return target == base;
}

bool is_long_nop(struct bytes instruction)
{
    if (instruction.size != LONG_NOP_LENGTH)
        return false;

    struct cursor rest = cursor_at(instruction, 0);
    uint8_t rex = 0;
    uint8_t opcode = cursor_u8(&rest);
    while (is_legacy_prefix(opcode) || is_rex_prefix(opcode)) {
        /* A REX prefix counts only just before the opcode. */
        rex = is_rex_prefix(opcode) ? opcode : 0;
        opcode = cursor_u8(&rest);
    }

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
