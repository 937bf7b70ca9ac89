/* What an instruction does with its memory operand. */
#include "symdb/arch/x86_64.h"

enum {
    PUSH_SIZE = 8,
    WIDEST_STORE = 64
};

static const struct frame_access NO_ACCESS = {.kind = FRAME_NONE};

static bool is_push(const struct x86 *x)
{
    if (x->map != MAP_ONE_BYTE)
        return false;

    switch (x->opcode) {
    case OP_PUSH_FIRST ... OP_PUSH_LAST:
    case OP_PUSH_IMM:
    case OP_PUSH_IMM8:
        return true;
    case OP_GROUP5:
        return x86_group(*x) == GROUP5_PUSH;
    default:
        return false;
    }
}

static bool is_frame_register(unsigned number)
{
    return number == RSP || number == RBP;
}

/* How many bytes it stores at its memory operand, or 0.
 *
 * Capstone 4's access flags have gaps, so whatever comes first counts as written. The few
 * instructions that only read their first operand are then taken for stores, which is safe. */
static unsigned stored_size(struct decoder *decoder, const struct x86 *x, const struct insn *insn)
{
    /* The commonest need no capstone. */
    if (x86_is(x, OP_MOV_TO_RM) && !x->operand_size)
        return x->rex & REX_W ? 8 : 4;

    const cs_insn *decoded = decoder_ask_for_details(decoder, insn);
    if (!decoded || !decoded->detail || !decoded->detail->x86.op_count)
        return WIDEST_STORE;

    const cs_x86_op *first = &decoded->detail->x86.operands[0];
    if (first->type != X86_OP_MEM)
        return 0;
    return first->size ?: WIDEST_STORE;
}

/* A mov or add from the stack or frame pointer to another register takes an address. */
static struct frame_access access_by_registers(const struct x86 *x, struct x86_operand operand)
{
    bool is_mov = x86_is(x, OP_MOV_TO_RM) || x86_is(x, OP_MOV_TO_REG);
    bool is_add = x86_is(x, OP_ADD_TO_RM) || x86_is(x, OP_ADD_TO_REG);
    bool carries_pointer = (is_mov || is_add) && !x->is_vector && x->rex & REX_W;

    bool goes_to_reg = x->opcode & OPCODE_TO_REG;
    unsigned from = goes_to_reg ? operand.base : operand.reg;
    unsigned to = goes_to_reg ? operand.reg : operand.base;

    bool takes_address = carries_pointer && is_frame_register(from) && !is_frame_register(to);
    return (struct frame_access){.kind = takes_address ? FRAME_ADDRESS : FRAME_NONE, .base = from};
}

struct frame_access x86_frame_access(struct decoder *decoder, const struct insn *insn)
{
    struct x86 x = x86_parse(insn->bytes, insn->length);
    if (is_push(&x))
        return (struct frame_access){
            .kind = FRAME_STORE, .base = RSP, .offset = -PUSH_SIZE, .size = PUSH_SIZE};
    if (insn->is_padding || !x86_has_modrm(&x))
        return NO_ACCESS;

    struct x86_operand operand = x86_operand(&x);
    if (!operand.in_memory)
        return access_by_registers(&x, operand);
    if (!is_frame_register(operand.base))
        return NO_ACCESS;

    /* EVEX scales a short displacement by a size that depends on the instruction. */
    if (insn->bytes[0] == PREFIX_EVEX)
        return (struct frame_access){.kind = FRAME_UNKNOWN};

    struct frame_access access = {.base = operand.base, .offset = operand.displacement};
    if (x86_is(&x, OP_LEA) || operand.index != NO_REGISTER) {
        access.kind = FRAME_ADDRESS;
        return access;
    }
    if (x86_is(&x, OP_MOV_TO_REG))
        return NO_ACCESS;

    access.size = stored_size(decoder, &x, insn);
    access.kind = access.size ? FRAME_STORE : FRAME_NONE;
    return access;
}

bool x86_is_packed(struct decoder *decoder, const struct insn *insn)
{
    struct x86 x = x86_parse(insn->bytes, insn->length);
    if (x.map == MAP_ONE_BYTE && !x.is_vector)
        return false;

    const cs_insn *decoded = decoder_ask_capstone(decoder, insn, insn->length);
    if (!decoded)
        return x.is_vector;
    bool has_vector_operand = strstr(decoded->op_str, "mm");
    if (!has_vector_operand)
        return false;

    const char *name = decoded->mnemonic;
    if (*name == 'v')
        name++;

    /* Code for single floats also moves, clears and masks whole registers. */
    if (starts_with(name, "mov"))
        return strstr(decoded->op_str, "mmword") != NULL;
    if (strstr(name, "xor") || starts_with(name, "and") || starts_with(name, "or"))
        return false;
    return *name == 'p' || strstr(name, "ps") || strstr(name, "pd");
}
