/* The instructions with which a compiler moves an argument: mov, movzx, lea, and, shr. */
#include "symdb/arch/x86_64.h"

enum {
    GROUP_SHR = 5
};

/* Without a REX prefix, byte registers 4 to 7 are the second bytes of registers 0 to 3. */
static const struct ir *register_value(struct arena *arena, const struct x86 *x, unsigned number,
                                       unsigned size)
{
    if (number >= RIP || (size == 1 && !x->rex && number >= RSI))
        return NULL;
    return ir_narrow(arena, ir_cell(arena, number), 8 * size, false);
}

static const struct ir *address_of(struct arena *arena, struct x86_operand operand)
{
    if (!operand.in_memory || operand.base >= RIP || operand.index != NO_REGISTER)
        return NULL;
    return ir_with(arena, FETCH_ADD, ir_cell(arena, operand.base), (uint64_t)operand.displacement);
}

static const struct ir *operand_value(struct arena *arena, const struct x86 *x,
                                      struct x86_operand operand, unsigned size)
{
    if (!operand.in_memory)
        return register_value(arena, x, operand.base, size);
    const struct ir *address = address_of(arena, operand);
    return address ? ir_load(arena, address, size, NULL) : NULL;
}

const struct ir *x86_operand_address(struct arena *arena, const struct insn *insn)
{
    struct x86 x = x86_parse(insn->bytes, insn->length);
    if (!x86_has_modrm(&x) || insn->is_padding)
        return NULL;
    struct x86_operand operand = x86_operand(&x);
    operand.index = NO_REGISTER;
    return address_of(arena, operand);
}

static unsigned size_of_source(const struct x86 *x)
{
    if (x->map == 1)
        return x->opcode == 0xb6 || x->opcode == 0xbe ? 1 : 2;
    if (x->opcode == 0x88 || x->opcode == 0x8a)
        return 1;
    if (x->opcode == 0x63)
        return 4;
    return x->rex & REX_W ? 8 : x->operand_size ? 2 : 4;
}

/* The rest of a register that is written in part is taken for zero: no variable is there. */
bool x86_copy(struct arena *arena, const struct insn *insn, struct copy *copy)
{
    struct x86 x = x86_parse(insn->bytes, insn->length);
    if (!x.is_vector && !x.map && (x.opcode & 0xf8) == 0xb8 && x.rex & REX_W) { /* movabs */
        *copy = (struct copy){.value = ir_constant(arena, cursor_uint(&x.rest, 8)), .size = 8};
        return true;
    }
    if (x.is_vector || x.map > 1 || x.address_size || x.thread_segment ||
        !x86_is_one_of(x.opcode, x.map ? "\xb6\xb7\xbe\xbf" : "\x21\x63\x88\x89\x8a\x8b\x8d\xc1"))
        return false;

    struct x86_operand operand = x86_operand(&x);
    *copy = (struct copy){.size = size_of_source(&x)};
    switch (x.opcode) {
    case 0x88:
    case 0x89:
        copy->value = register_value(arena, &x, operand.reg, copy->size);
        copy->address = address_of(arena, operand);
        if (operand.in_memory)
            return copy->value && copy->address;
        return copy->value && register_value(arena, &x, operand.base, copy->size);
    case 0x21:
        if (operand.in_memory || operand.base >= RIP || operand.reg >= RIP || copy->size != 8)
            return false;
        copy->value =
            ir_binary(arena, FETCH_AND, ir_cell(arena, operand.reg), ir_cell(arena, operand.base));
        return true;
    case 0x8d:
        copy->value = address_of(arena, operand);
        return copy->value && copy->size == 8;
    case 0xc1:
        copy->value = operand_value(arena, &x, operand, copy->size);
        if (!copy->value || operand.in_memory || operand.group != GROUP_SHR)
            return false;
        copy->value =
            ir_with(arena, FETCH_SHR, copy->value, cursor_u8(&x.rest) % (x.rex & REX_W ? 64 : 32));
        return true;
    case 0x63:
    case 0xbe:
    case 0xbf:
        copy->value = operand_value(arena, &x, operand, copy->size);
        if (!copy->value)
            return false;
        copy->value = ir_narrow(arena, copy->value, 8 * copy->size, true);
        return true;
    default:
        copy->value = operand_value(arena, &x, operand, copy->size);
        return copy->value && (x.map || register_value(arena, &x, operand.reg, copy->size));
    }
}
