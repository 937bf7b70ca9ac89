/* Each instruction's length and control flow. */
#include "symdb/arch/x86_64.h"
#include "symdb/base/long_nop.h"

/* Capstone 4 fails on many of these, and gives wrong lengths for EVEX with embedded rounding and
 * for ud0 and ud1. They all follow one rule: a ModRM operand, and for some an immediate byte. */
static bool follows_length_rule(const struct x86 *x)
{
    if (x->is_vector)
        return x->map >= 1 && x->map <= 6;
    return x->map > 1 ||
           (x->map == 1 &&
            x86_is_one_of(x->opcode, "\x01\x0d\x18\x19\x1a\x1b\x1c\x1d\x1e\x1f\xae\xb9\xc7\xff"));
}

static size_t length_by_rule(struct x86 x, const uint8_t *start)
{
    if (x86_has_modrm(&x))
        x86_operand(&x);
    if (x.map == 3 || (x.map == 1 && x86_is_one_of(x.opcode, "\x70\x71\x72\x73\xc2\xc4\xc5\xc6")))
        cursor_u8(&x.rest);
    return x.rest.failed ? 0 : (size_t)(x.rest.at - start);
}

/* Nine in ten instructions are of these few forms, and capstone, which also spells each one out,
 * takes ten times as long over them. 0 for any other. */
static size_t common_length(struct x86 x, const uint8_t *start)
{
    if (x.map || x.is_vector || x.lock || x.repeat || x.operand_size || x.address_size)
        return 0;
    switch (x.opcode) {
    case 0x50 ... 0x5f:
    case 0xc3:
        break; /* push, pop, ret */
    case 0x70 ... 0x7f:
    case 0xeb:
        cursor_take(&x.rest, 1);
        break; /* short jumps */
    case 0xe8:
    case 0xe9:
        cursor_take(&x.rest, 4);
        break;
    case 0xb8 ... 0xbf:
        cursor_take(&x.rest, x.rex & REX_W ? 8 : 4);
        break;
    case 0x01:
    case 0x03:
    case 0x29:
    case 0x31:
    case 0x39:
    case 0x3b:
    case 0x85:
    case 0x89:
    case 0x8b:
    case 0x81:
    case 0x83:
        x86_operand(&x);
        cursor_take(&x.rest, x.opcode == 0x81 ? 4 : x.opcode == 0x83);
        break;
    default:
        return 0;
    }
    return x.rest.failed ? 0 : (size_t)(x.rest.at - start);
}

/* The size of the immediate after the ModRM operand, or -1 if there is no such instruction. */
static int apx_immediate_size(const struct x86 *x)
{
    static const char without[] =
        "\x60\x61\x65\x66\x84\x85\x88\x8a\x8b\x8f\xa5\xad\xaf\xd0\xd1\xd2\xd3"
        "\xf0\xf1\xf2\xf4\xf5\xf8\xf9\xfc\xfe\xff";
    int full = x->operand_size && !(x->rex & REX_W) ? 2 : 4;
    bool is_test = x86_group(*x) < 2;

    switch (x->opcode) {
    case 0x24:
    case 0x2c:
    case 0x6b:
    case 0x80:
    case 0x83:
    case 0xc0:
    case 0xc1:
        return 1;
    case 0x69:
    case 0x81:
        return full;
    case 0xf6:
        return is_test ? 1 : 0;
    case 0xf7:
        return is_test ? full : 0;
    case 0x40 ... 0x4f: /* cmov and set */
        return 0;
    default:
        return (x->opcode < 0x40 && (x->opcode & 7) < 4) || x86_is_one_of(x->opcode, without) ? 0
                                                                                              : -1;
    }
}

static size_t length_with_immediate(struct x86 x, const uint8_t *start, int size)
{
    if (size < 0)
        return 0;
    x86_operand(&x);
    cursor_take(&x.rest, (uint64_t)size);
    return x.rest.failed ? 0 : (size_t)(x.rest.at - start);
}

static bool is_jmpabs(const struct x86 *x)
{
    return x->has_rex2 && x->map == 0 && x->opcode == 0xa1 && !(x->rex & REX_W);
}

/* Whole rows of opcodes are reserved after REX2, and no prefix or escape may follow it. */
static bool may_follow_rex2(const struct x86 *x)
{
    unsigned row = x->opcode >> 4;
    if (x->map == 1)
        return row != 0x3 && row != 0x8;
    return is_jmpabs(x) ||
           (row != 0x4 && row != 0x7 && row != 0xa && row != 0xe &&
            !x86_is_one_of(x->opcode,
                           "\x0f\x26\x2e\x36\x3e\x62\x64\x65\x66\x67\xc4\xc5\xd5\xf0\xf2\xf3"));
}

static size_t capstone_length(struct decoder *decoder, const struct insn *insn, size_t available)
{
    const cs_insn *read = decoder_ask_capstone(decoder, insn, available);
    return read ? read->size : 0;
}

/* Capstone knows no REX2. The same instruction on other registers has REX in its place, followed in
 * map 1 by the escape 0f; in map 0 it is a byte shorter. */
static size_t rex2_length(struct decoder *decoder, const struct x86 *x, const struct insn *insn,
                          size_t available)
{
    uint8_t bytes[LONGEST_INSTRUCTION];
    size_t opcode_at = (size_t)(x->rest.at - insn->bytes) - 1, prefix_at = opcode_at - 2;
    size_t shortened = x->map == 0;

    memcpy(bytes, insn->bytes, prefix_at);
    bytes[prefix_at] = x->rex;
    bytes[prefix_at + 1] = 0x0f;
    memcpy(bytes + opcode_at - shortened, insn->bytes + opcode_at, available - opcode_at);

    size_t length = capstone_length(decoder, &(struct insn){.bytes = bytes}, available - shortened);
    return length ? length + shortened : 0;
}

/* Capstone 4 gets the size of these immediates wrong. No compiler writes such prefixes. */
static bool misleads_capstone(const struct x86 *x)
{
    if (x->map != 0 || !x->operand_size)
        return false;
    return x->opcode == 0xc2 || (x->repeat && x86_is_one_of(x->opcode, "\x68\xe8\xe9"));
}

/* 0 if the bytes are no instruction that is known. */
static size_t length_of(struct decoder *decoder, const struct x86 *x, const struct insn *insn,
                        size_t available)
{
    if (x->rest.failed || (x->has_rex2 && !may_follow_rex2(x)) || misleads_capstone(x))
        return 0;
    if (x->map == MAP_APX)
        return length_with_immediate(*x, insn->bytes, apx_immediate_size(x));
    if (x->map == MAP_MSR)
        return length_with_immediate(*x, insn->bytes,
                                     x86_is_one_of(x->opcode, "\xf6\xf8") ? 4 : -1);
    if (follows_length_rule(x))
        return length_by_rule(*x, insn->bytes);

    size_t length = common_length(*x, insn->bytes);
    if (length)
        return length;
    return x->has_rex2 ? rex2_length(decoder, x, insn, available)
                       : capstone_length(decoder, insn, available);
}

static enum flow flow_of(const struct x86 *x)
{
    uint8_t opcode = x->opcode;
    if (x->is_vector || x->map > 1)
        return FLOW_NEXT;
    if (x->map == 1)
        return (opcode & 0xf0) == 0x80                 ? FLOW_BRANCH
               : x86_is_one_of(opcode, "\x0b\xb9\xff") ? FLOW_STOP
                                                       : FLOW_NEXT;
    if ((opcode & 0xf0) == 0x70 || (opcode & 0xfc) == 0xe0 || x86_is_xbegin(x))
        return FLOW_BRANCH;
    if (is_jmpabs(x))
        return FLOW_JUMP;

    switch (opcode) {
    case 0xe8:
        return FLOW_CALL;
    case 0xe9:
    case 0xeb:
        return FLOW_JUMP;
    case 0xc2:
    case 0xc3:
        return FLOW_RETURN;
    case 0xca:
    case 0xcb:
    case 0xcc:
    case 0xcf:
    case 0xf4:
        return FLOW_STOP;
    case 0xff:
        return x86_group(*x) / 2 == 1   ? FLOW_CALL
               : x86_group(*x) / 2 == 2 ? FLOW_INDIRECT_JUMP
                                        : FLOW_NEXT;
    default:
        return FLOW_NEXT;
    }
}

/* 0 unless the instruction itself says where it goes. */
static link_addr target_of(const struct x86 *x, const struct insn *insn)
{
    bool is_indirect = x->map == 0 && x->opcode == 0xff;
    if (insn->flow < FLOW_CALL || insn->flow > FLOW_BRANCH || is_indirect)
        return 0;

    size_t head = (size_t)(x->rest.at - insn->bytes) + x86_is_xbegin(x);
    struct cursor c = cursor_at((struct bytes){insn->bytes, insn->length}, head);
    uint64_t operand = (uint64_t)cursor_int(&c, (unsigned)MIN(cursor_left(&c), 8));
    return is_jmpabs(x) ? operand : insn->address + insn->length + operand;
}

static bool is_padding(const struct x86 *x)
{
    if (x->is_vector)
        return false;
    if (x->map == 0)
        return (x->opcode == 0x90 && !x->rex && !x->repeat) || x->opcode == 0xcc;
    return x->map == 1 && x->opcode == 0x1f;
}

/* The runner keeps the kernel from doing this to its own probes: see attach/long_nops.h. */
static const char *caution_of(const struct insn *insn)
{
    if (is_long_nop((struct bytes){insn->bytes, insn->length}))
        return "Linux 6.18 to 7.1 turn a probe on a 5-byte nop into a call, which overwrites the "
               "red zone";
    return NULL;
}

bool x86_decode(struct decoder *decoder, size_t available, struct insn *insn)
{
    struct x86 x = x86_parse(insn->bytes, available);
    insn->length = (uint8_t)length_of(decoder, &x, insn, available);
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
