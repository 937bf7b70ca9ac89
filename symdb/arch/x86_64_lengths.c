/* How long an instruction is. Capstone is asked only where no simple rule gives the answer. */
#include "symdb/arch/x86_64.h"

enum {
    NO_SUCH_INSTRUCTION = -1, /* in place of an immediate's size */
    REX2_LENGTH = 2
};

/* Of what has been read, or 0 if that went past the available bytes. */
static size_t length_so_far(const struct x86 *x, const uint8_t *start)
{
    return x->rest.failed ? 0 : (size_t)(x->rest.at - start);
}

/* Capstone 4 fails on many of these, and gives wrong lengths for EVEX with embedded rounding and
 * for ud0 and ud1. They all follow one rule: a ModRM operand, and for some an immediate byte. */
static bool follows_length_rule(const struct x86 *x)
{
    static const char in_0f_map[] =
        "\x01\xae\xc7" /* groups 7, 15 and 9, to which new processors keep adding */
        "\x0d\x18\x19\x1a\x1b\x1c\x1d\x1e\x1f" /* prefetches, hints and nops */
        "\xb9\xff";                            /* ud1, ud0 */

    switch (x->map) {
    case MAP_0F:
        return x->is_vector || x86_is_one_of(x->opcode, in_0f_map);
    case MAP_0F38:
    case MAP_0F3A:
    case MAP_FP16_FIRST:
    case MAP_FP16_SECOND:
        return true;
    default:
        return false;
    }
}

static size_t length_by_rule(struct x86 x, const uint8_t *start)
{
    static const char with_immediate[] = "\x70\x71\x72\x73"  /* pshufd and shifts */
                                         "\xc2\xc4\xc5\xc6"; /* cmpps, pinsrw, pextrw, shufps */

    if (x86_has_modrm(&x))
        x86_operand(&x);
    if (x.map == MAP_0F3A || (x.map == MAP_0F && x86_is_one_of(x.opcode, with_immediate)))
        cursor_u8(&x.rest);
    return length_so_far(&x, start);
}

/* Nine in ten instructions are of these few forms, and capstone, which also spells each one out,
 * takes ten times as long over them. 0 for any other. */
static size_t common_length(struct x86 x, const uint8_t *start)
{
    bool has_prefix = x.lock || x.repeat || x.operand_size || x.address_size;
    if (x.map != MAP_ONE_BYTE || x.is_vector || has_prefix)
        return 0;

    switch (x.opcode) {
    case OP_PUSH_FIRST ... OP_PUSH_LAST:
    case OP_POP_FIRST ... OP_POP_LAST:
    case OP_RET:
        break;
    case OP_JCC_FIRST ... OP_JCC_LAST:
    case OP_JMP_SHORT:
        cursor_take(&x.rest, 1);
        break;
    case OP_CALL:
    case OP_JMP:
        cursor_take(&x.rest, 4);
        break;
    case OP_MOV_IMM_FIRST ... OP_MOV_IMM_LAST:
        cursor_take(&x.rest, x.rex & REX_W ? 8 : 4);
        break;
    case OP_ADD_TO_RM:
    case OP_ADD_TO_REG:
    case OP_SUB_TO_RM:
    case OP_XOR_TO_RM:
    case OP_CMP_RM:
    case OP_CMP_REG:
    case OP_TEST:
    case OP_MOV_TO_RM:
    case OP_MOV_TO_REG:
        x86_operand(&x);
        break;
    case OP_ALU_IMM:
        x86_operand(&x);
        cursor_take(&x.rest, 4);
        break;
    case OP_ALU_IMM8:
        x86_operand(&x);
        cursor_take(&x.rest, 1);
        break;
    default:
        return 0;
    }
    return length_so_far(&x, start);
}

/* The size of the immediate after the ModRM operand. */
static int apx_immediate_size(const struct x86 *x)
{
    static const char without[] = "\x60\x61\x65\x66" /* movbe, wruss, adcx and adox */
                                  "\x84\x85\x88"     /* ctest, popcnt */
                                  "\x8a\x8b\x8f"     /* movrs, pop2 */
                                  "\xa5\xad\xaf"     /* shld and shrd by cl, imul */
                                  "\xd0\xd1\xd2\xd3" /* shifts by 1 and by cl */
                                  "\xf0\xf1\xf2"     /* crc32, and invept to invpcid */
                                  "\xf4\xf5\xf8\xf9" /* tzcnt, lzcnt, movdir64b, movdiri */
                                  "\xfc\xfe\xff";    /* RAO-INT, inc, dec, push2 */
    int full_size = x->operand_size && !(x->rex & REX_W) ? 2 : 4;
    uint8_t group = x86_group(*x);
    bool is_test = group == GROUP3_TEST || group == GROUP3_TEST_ALIAS;

    switch (x->opcode) {
    case OP_APX_SHLD_IMM:
    case OP_APX_SHRD_IMM:
    case OP_IMUL_IMM8:
    case OP_ALU_IMM_8:
    case OP_ALU_IMM8:
    case OP_SHIFT_IMM_8:
    case OP_SHIFT_IMM:
        return 1;
    case OP_IMUL_IMM:
    case OP_ALU_IMM:
        return full_size;
    case OP_GROUP3_8:
        return is_test ? 1 : 0;
    case OP_GROUP3:
        return is_test ? full_size : 0;
    case OP_APX_CONDITIONAL_FIRST ... OP_APX_CONDITIONAL_LAST:
        return 0;
    default:
        if (opcode_is_alu_with_rm(x->opcode) || x86_is_one_of(x->opcode, without))
            return 0;
        return NO_SUCH_INSTRUCTION;
    }
}

/* The immediate is the number of a model-specific register. */
static int msr_immediate_size(const struct x86 *x)
{
    return x->opcode == OP_MSR_KERNEL || x->opcode == OP_MSR_USER ? 4 : NO_SUCH_INSTRUCTION;
}

static size_t length_with_immediate(struct x86 x, const uint8_t *start, int size)
{
    if (size == NO_SUCH_INSTRUCTION)
        return 0;

    x86_operand(&x);
    cursor_take(&x.rest, (uint64_t)size);
    return length_so_far(&x, start);
}

/* Whole rows of opcodes are reserved after REX2, and no prefix or escape may follow it. */
static bool may_follow_rex2(const struct x86 *x)
{
    static const char prefixes_and_escapes[] =
        "\x0f\x26\x2e\x36\x3e\x62\x64\x65\x66\x67\xc4\xc5\xd5\xf0\xf2\xf3";
    unsigned row = x->opcode >> 4;

    if (x->map == MAP_0F)
        return row != 0x3 && row != 0x8;
    if (x86_is_jmpabs(x))
        return true;
    if (row == 0x4 || row == 0x7 || row == 0xa || row == 0xe)
        return false;
    return !x86_is_one_of(x->opcode, prefixes_and_escapes);
}

static size_t capstone_length(struct decoder *decoder, const struct insn *insn, size_t available)
{
    const cs_insn *decoded = decoder_ask_capstone(decoder, insn, available);
    return decoded ? decoded->size : 0;
}

/* Capstone knows no REX2, so it is given the same instruction on other registers. That has REX in
 * place of REX2, and in MAP_0F the escape byte. So in MAP_ONE_BYTE it is a byte shorter. */
static size_t rex2_length(struct decoder *decoder, const struct x86 *x, const struct insn *insn,
                          size_t available)
{
    size_t opcode_at = (size_t)(x->rest.at - insn->bytes) - 1;
    size_t size = opcode_at - REX2_LENGTH;
    uint8_t bytes[LONGEST_INSTRUCTION];

    memcpy(bytes, insn->bytes, size);
    bytes[size++] = x->rex;
    if (x->map == MAP_0F)
        bytes[size++] = ESCAPE_0F;
    size_t shortened = opcode_at - size;
    memcpy(bytes + size, insn->bytes + opcode_at, available - opcode_at);

    size_t length = capstone_length(decoder, &(struct insn){.bytes = bytes}, available - shortened);
    return length ? length + shortened : 0;
}

/* Capstone 4 gets the size of these immediates wrong. No compiler writes such prefixes. */
static bool misleads_capstone(const struct x86 *x)
{
    if (x->map != MAP_ONE_BYTE || !x->operand_size)
        return false;

    switch (x->opcode) {
    case OP_RET_IMM:
        return true;
    case OP_PUSH_IMM:
    case OP_CALL:
    case OP_JMP:
        return x->repeat;
    default:
        return false;
    }
}

size_t x86_length(struct decoder *decoder, const struct x86 *x, const struct insn *insn,
                  size_t available)
{
    if (x->rest.failed || (x->has_rex2 && !may_follow_rex2(x)) || misleads_capstone(x))
        return 0;

    if (x->map == MAP_APX)
        return length_with_immediate(*x, insn->bytes, apx_immediate_size(x));
    if (x->map == MAP_MSR)
        return length_with_immediate(*x, insn->bytes, msr_immediate_size(x));
    if (follows_length_rule(x))
        return length_by_rule(*x, insn->bytes);

    size_t length = common_length(*x, insn->bytes);
    if (length)
        return length;
    if (x->has_rex2)
        return rex2_length(decoder, x, insn, available);
    return capstone_length(decoder, insn, available);
}
