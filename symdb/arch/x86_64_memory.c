/* What an instruction does with its memory operand. */
#include "symdb/arch/x86_64.h"

enum {
    WIDEST_STORE = 64
};

static bool is_push(const struct x86 *x)
{
    return !x->map && ((x->opcode & 0xf8) == 0x50 || x->opcode == 0x68 || x->opcode == 0x6a ||
                       (x->opcode == 0xff && x86_group(*x) == 6));
}

/* Capstone 4's access flags have gaps, so whatever comes first counts as written. The few
 * instructions that only read their first operand are then taken for stores, which is safe. */
static unsigned stored_size(struct decoder *decoder, const struct insn *insn)
{
    if (!decoder_ask_capstone(decoder, insn, insn->length))
        return WIDEST_STORE;
    cs_option(decoder->capstone, CS_OPT_DETAIL, CS_OPT_ON);
    const cs_insn *read = decoder_ask_capstone(decoder, insn, insn->length);
    const cs_x86_op *first =
        read && read->detail && read->detail->x86.op_count ? read->detail->x86.operands : NULL;
    unsigned size = !first                      ? WIDEST_STORE
                    : first->type == X86_OP_MEM ? first->size ?: WIDEST_STORE
                                                : 0;
    cs_option(decoder->capstone, CS_OPT_DETAIL, CS_OPT_OFF);
    return size;
}

static bool is_frame_register(unsigned number)
{
    return number == RSP || number == RBP;
}

struct frame_access x86_frame_access(struct decoder *decoder, const struct insn *insn)
{
    struct x86 x = x86_parse(insn->bytes, insn->length);
    if (is_push(&x))
        return (struct frame_access){FRAME_STORE, RSP, -8, 8};
    if (insn->is_padding || !x86_has_modrm(&x))
        return (struct frame_access){0};

    struct x86 rest = x;
    struct x86_operand operand = x86_operand(&rest);
    /* EVEX scales a short displacement by a size that depends on the instruction. */
    if (operand.in_memory && is_frame_register(operand.base) && *insn->bytes == 0x62)
        return (struct frame_access){FRAME_UNKNOWN};
    if (!operand.in_memory) {
        bool copies =
            !x.map && !x.is_vector && x.rex & REX_W &&
            (x.opcode == 0x89 || x.opcode == 0x8b || x.opcode == 0x01 || x.opcode == 0x03);
        unsigned from = x.opcode & 2 ? operand.base : operand.reg,
                 to = x.opcode & 2 ? operand.reg : operand.base;
        bool takes_address = copies && is_frame_register(from) && !is_frame_register(to);
        return (struct frame_access){takes_address ? FRAME_ADDRESS : FRAME_NONE, from};
    }

    if (!is_frame_register(operand.base))
        return (struct frame_access){0};
    if ((!x.map && x.opcode == 0x8d) || operand.index != NO_REGISTER)
        return (struct frame_access){FRAME_ADDRESS, operand.base, operand.displacement};
    if (!x.map && x.opcode == 0x8b)
        return (struct frame_access){0};
    unsigned size = !x.map && x.opcode == 0x89 && !x.operand_size ? (x.rex & REX_W ? 8 : 4)
                                                                  : stored_size(decoder, insn);
    return (struct frame_access){size ? FRAME_STORE : FRAME_NONE, operand.base,
                                 operand.displacement, size};
}

/* Code for single floats also moves, clears and masks whole registers. */
bool x86_is_packed(struct decoder *decoder, const struct insn *insn)
{
    struct x86 x = x86_parse(insn->bytes, insn->length);
    const cs_insn *read =
        x.map || x.is_vector ? decoder_ask_capstone(decoder, insn, insn->length) : NULL;
    if (!read || !strstr(read->op_str, "mm"))
        return x.is_vector && !read;

    const char *name = read->mnemonic + (*read->mnemonic == 'v');
    if (starts_with(name, "mov"))
        return strstr(read->op_str, "mmword") != NULL;
    if (strstr(name, "xor") || starts_with(name, "and") || starts_with(name, "or"))
        return false;
    return *name == 'p' || strstr(name, "ps") || strstr(name, "pd");
}
