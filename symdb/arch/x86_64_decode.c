/* Decodes an instruction: where control goes after it, and whether it is padding. */
#include "symdb/arch/x86_64.h"
#include "symdb/base/long_nop.h"

static enum flow flow_in_group5(const struct x86 *x)
{
    switch (x86_group(*x)) {
    case GROUP5_CALL:
    case GROUP5_CALL_FAR:
        return FLOW_CALL;
    case GROUP5_JMP:
    case GROUP5_JMP_FAR:
        return FLOW_INDIRECT_JUMP;
    default:
        return FLOW_NEXT;
    }
}

static enum flow flow_in_one_byte_map(const struct x86 *x)
{
    switch (x->opcode) {
    case OP_JCC_FIRST ... OP_JCC_LAST:
    case OP_LOOP_FIRST ... OP_LOOP_LAST:
        return FLOW_BRANCH;
    case OP_CALL:
        return FLOW_CALL;
    case OP_JMP:
    case OP_JMP_SHORT:
        return FLOW_JUMP;
    case OP_RET_IMM:
    case OP_RET:
        return FLOW_RETURN;
    case OP_RET_FAR_IMM:
    case OP_RET_FAR:
    case OP_INT3:
    case OP_IRET:
    case OP_HLT:
        return FLOW_STOP;
    case OP_MOV_IMM_TO_RM:
        return x86_is_xbegin(x) ? FLOW_BRANCH : FLOW_NEXT;
    case OP_JMPABS:
        return x86_is_jmpabs(x) ? FLOW_JUMP : FLOW_NEXT;
    case OP_GROUP5:
        return flow_in_group5(x);
    default:
        return FLOW_NEXT;
    }
}

static enum flow flow_in_0f_map(const struct x86 *x)
{
    switch (x->opcode) {
    case OP_0F_JCC_FIRST ... OP_0F_JCC_LAST:
        return FLOW_BRANCH;
    case OP_0F_UD0:
    case OP_0F_UD1:
    case OP_0F_UD2:
        return FLOW_STOP;
    default:
        return FLOW_NEXT;
    }
}

static enum flow flow_of(const struct x86 *x)
{
    if (x->is_vector || x86_is_in_later_map(x))
        return FLOW_NEXT;
    return x->map == MAP_0F ? flow_in_0f_map(x) : flow_in_one_byte_map(x);
}

/* 0 unless the instruction itself says where it goes. */
static link_addr target_of(const struct x86 *x, const struct insn *insn)
{
    bool has_target =
        insn->flow == FLOW_CALL || insn->flow == FLOW_JUMP || insn->flow == FLOW_BRANCH;
    if (!has_target || x86_is(x, OP_GROUP5))
        return 0;

    /* The operand is all that follows the opcode, and in xbegin a ModRM byte. */
    size_t operand_at = (size_t)(x->rest.at - insn->bytes);
    if (x86_is_xbegin(x))
        operand_at++;
    struct cursor c = cursor_at(insn_bytes(insn), operand_at);
    uint64_t operand = (uint64_t)cursor_int(&c, (unsigned)MIN(cursor_left(&c), sizeof(operand)));

    return x86_is_jmpabs(x) ? operand : insn->address + insn->length + operand;
}

static bool is_padding(const struct x86 *x)
{
    if (x->is_vector)
        return false;
    if (x86_is(x, OP_NOP))
        return !x->rex && !x->repeat; /* else it may be xchg, or pause */
    return x86_is(x, OP_INT3) || (x->map == MAP_0F && x->opcode == OP_0F_NOP);
}

/* The runner keeps the kernel from doing this to its own probes: see attach/long_nops.h. */
static const char *caution_of(const struct insn *insn)
{
    if (is_long_nop(insn_bytes(insn)))
        return "Linux 6.18 to 7.1 turn a probe on a 5-byte nop into a call, which overwrites the "
               "red zone";
    return NULL;
}

bool x86_decode(struct decoder *decoder, size_t available, struct insn *insn)
{
    struct x86 x = x86_parse(insn->bytes, available);
    insn->length = (uint8_t)x86_length(decoder, &x, insn, available);
    if (!insn->length || insn->length < x.rest.at - insn->bytes)
        return false;

    insn->flow = flow_of(&x);
    insn->target = target_of(&x, insn);
    insn->is_table_jump = insn->flow == FLOW_INDIRECT_JUMP && x.flat_segment;
    insn->is_padding = is_padding(&x);

    insn->hazard = x86_hazard(&x, insn);
    insn->caution = caution_of(insn);
    insn->is_emulated = x86_is_emulated(&x, insn);
    return true;
}
