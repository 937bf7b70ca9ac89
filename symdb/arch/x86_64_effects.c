/* The short list of instructions that a site may move across, and what each changes. Anything
 * that is not listed is unknown. Capstone 4's own lists of registers have gaps. */
#include "symdb/arch/x86_64.h"

#define BIT(cell) (UINT64_C(1) << (cell))
static const uint64_t FLAGS = BIT(FETCH_FLAGS);

static const struct effects PUSH = {
    .known = true, .stores = true, .may_fault = true, .writes = BIT(RSP)};

enum written {
    WRITES_NEITHER,
    WRITES_REG,
    WRITES_OPERAND,
    WRITES_BOTH
};

static struct effects only(uint64_t writes)
{
    return (struct effects){.known = true, .writes = writes};
}

/* Without a REX prefix, byte registers 4 to 7 are the second bytes of registers 0 to 3. */
static uint64_t register_bits(const struct x86 *x, unsigned number, bool bytes)
{
    return BIT(number) | (bytes && !x->rex ? BIT(RAX) | BIT(RBX) | BIT(RCX) | BIT(RDX) : 0);
}

static struct effects with_operand(struct x86 x, enum written written, bool bytes, uint64_t others)
{
    struct x86_operand operand = x86_operand(&x);
    struct effects effects = only(others);
    if (written & WRITES_REG)
        effects.writes |= register_bits(&x, operand.reg, bytes);
    if (written & WRITES_OPERAND && !operand.in_memory)
        effects.writes |= register_bits(&x, operand.base, bytes);
    effects.stores = written & WRITES_OPERAND && operand.in_memory;
    bool always_mapped = (operand.base == RIP || operand.base == RSP) &&
                         operand.index == NO_REGISTER && !x.thread_segment && !x.address_size;
    effects.may_fault = operand.in_memory && (effects.stores || !always_mapped);
    return effects;
}

static struct effects grouped(struct x86 x)
{
    struct x86 peek = x;
    uint8_t group = x86_operand(&peek).group;
    bool bytes = !(x.opcode & 1);
    switch (x.opcode) {
    case 0x80:
    case 0x81:
    case 0x83: /* arithmetic with an immediate; 7 is cmp */
        return with_operand(x, group == 7 ? WRITES_NEITHER : WRITES_OPERAND, bytes, FLAGS);
    case 0xc0:
    case 0xc1:
    case 0xd0:
    case 0xd1:
    case 0xd2:
    case 0xd3: /* shifts */
        return with_operand(x, WRITES_OPERAND, bytes, FLAGS);
    case 0xc6:
    case 0xc7: /* mov */
        return group ? (struct effects){0} : with_operand(x, WRITES_OPERAND, bytes, 0);
    case 0xf6:
    case 0xf7: /* test, not, neg */
        return group > 3
                   ? (struct effects){0}
                   : with_operand(x, group < 2 ? WRITES_NEITHER : WRITES_OPERAND, bytes, FLAGS);
    case 0xfe:
    case 0xff: /* inc, dec */
        return group > 1 ? (struct effects){0} : with_operand(x, WRITES_OPERAND, bytes, FLAGS);
    default:
        return (struct effects){0};
    }
}

static struct effects one_byte(struct x86 x)
{
    uint8_t opcode = x.opcode;
    bool bytes = !(opcode & 1);
    if (opcode < 0x40 && (opcode & 7) < 6) { /* add, or, adc, sbb, and, sub, xor, cmp */
        bool compares = opcode >= 0x38;
        if ((opcode & 7) >= 4)
            return only(FLAGS | (compares ? 0 : BIT(RAX)));
        return with_operand(x,
                            compares     ? WRITES_NEITHER
                            : opcode & 2 ? WRITES_REG
                                         : WRITES_OPERAND,
                            bytes, FLAGS);
    }
    if ((opcode & 0xf8) == 0xb8) /* mov */
        return only(BIT(x86_register_in(&x, opcode, REX_B)));
    if ((opcode & 0xf8) == 0x50 && x.has_rex2) /* push; any other can take the site itself */
        return PUSH;
    if ((opcode & 0xf8) == 0x58) /* pop */
        return only(BIT(x86_register_in(&x, opcode, REX_B)) | BIT(RSP));
    switch (opcode) {
    case 0x63:
    case 0x8b:
        return with_operand(x, WRITES_REG, false, 0);
    case 0x69:
    case 0x6b:
        return with_operand(x, WRITES_REG, false, FLAGS);
    case 0x84:
    case 0x85:
        return with_operand(x, WRITES_NEITHER, bytes, FLAGS);
    case 0x86:
    case 0x87:
        return with_operand(x, WRITES_BOTH, bytes, 0);
    case 0x88:
    case 0x89:
        return with_operand(x, WRITES_OPERAND, bytes, 0);
    case 0x8d:
        return only(BIT(x86_operand(&x).reg));
    case 0x90:
        return x.rex ? (struct effects){0} : only(0);
    case 0x98:
        return only(BIT(RAX));
    case 0xa8:
    case 0xa9:
        return only(FLAGS);
    case 0xa4:
    case 0xa5:
    case 0xaa:
    case 0xab: /* movs, stos */
        return (struct effects){true, true, true, BIT(RCX) | BIT(RSI) | BIT(RDI)};
    default:
        return grouped(x);
    }
}

static struct effects two_bytes(struct x86 x)
{
    if ((x.opcode & 0xf0) == 0x40) /* cmov */
        return with_operand(x, WRITES_REG, false, 0);
    switch (x.opcode) {
    case 0x1e:
        return x.repeat && cursor_u8(&x.rest) == 0xfa ? only(0) : (struct effects){0}; /* endbr64 */
    case 0x1f:
        return only(0);
    case 0xaf:
        return with_operand(x, WRITES_REG, false, FLAGS);
    case 0xb6:
    case 0xb7:
    case 0xbe:
    case 0xbf:
        return with_operand(x, WRITES_REG, false, 0);
    case 0xab:
    case 0xb3:
    case 0xba:
    case 0xbb:
        return with_operand(x, WRITES_OPERAND, false, FLAGS); /* bit tests */
    case 0xb0:
    case 0xb1:
        return with_operand(x, WRITES_OPERAND, x.opcode == 0xb0, FLAGS | BIT(RAX)); /* cmpxchg */
    case 0xc0:
    case 0xc1:
        return with_operand(x, WRITES_BOTH, x.opcode == 0xc0, FLAGS); /* xadd */
    default:
        return (struct effects){0};
    }
}

/* Vector instructions, but for those that write a general register. */
static struct effects vector(struct x86 x)
{
    static const char *const to_general[] = {"", "\x2c\x2d\x50\x78\x79\x7e\x93\xae\xc5\xd7\xf7", "",
                                             "\x14\x15\x16\x17\x60\x61\x62\x63"};
    if (x.map > 3 || (x.opcode && strchr(to_general[x.map], x.opcode)) ||
        (x.map > 1 && x.opcode >= 0xe0))
        return (struct effects){0};
    bool in_memory = x86_has_modrm(&x) && x86_operand(&x).in_memory;
    bool only_loads =
        x.map == 1 && x.opcode &&
        strchr("\x10\x28\x51\x54\x57\x58\x59\x5a\x5c\x5e\x6e\x6f\x74\x75\x76\xef", x.opcode);
    return (struct effects){true, in_memory && !only_loads, in_memory, FLAGS};
}

/* What the instruction does without a new destination. Most keep their one-byte opcode, and ccmp
 * and ctest those of cmp and test. */
static struct effects apx_in_place(struct x86 x)
{
    static const char same_opcode[] =
        "\x69\x6b\x80\x81\x83\x84\x85\xc0\xc1\xd0\xd1\xd2\xd3\xf6\xf7\xfe\xff";
    if ((x.opcode < 0x40 && (x.opcode & 7) < 4) || x86_is_one_of(x.opcode, same_opcode))
        return one_byte(x);
    if (x.opcode == 0xaf) /* imul */
        return two_bytes(x);
    if ((x.opcode & 0xf0) == 0x40) /* set; or cmov, and cfcmov in either direction */
        return with_operand(x, x.repeat ? WRITES_OPERAND : WRITES_BOTH, false, 0);
    return (struct effects){0};
}

static struct effects apx(struct x86 x)
{
    if (x.opcode == 0xff && x86_group(x) == 6) /* push2 */
        return PUSH;
    if (x.opcode == 0x8f) /* pop2 */
        return with_operand(x, WRITES_OPERAND, false, BIT(x.new_destination) | BIT(RSP));

    /* For set, and imul by a constant, ND only clears the register's upper bits. */
    bool zeroes_upper =
        x.opcode == 0x69 || x.opcode == 0x6b || ((x.opcode & 0xf0) == 0x40 && x.repeat);
    struct effects effects = apx_in_place(x);
    if (effects.known && x.has_new_destination && !zeroes_upper) {
        effects.writes = FLAGS | BIT(x.new_destination);
        effects.stores = false;
    }
    return effects;
}

static struct effects effects_by_map(struct x86 x)
{
    if (x.map == MAP_APX)
        return apx(x);
    if (x.is_vector)
        return vector(x);
    if (x.map > 1)
        return (struct effects){0};
    return x.map ? two_bytes(x) : one_byte(x);
}

struct effects x86_effects(const struct insn *insn)
{
    if (insn->flow != FLOW_NEXT)
        return (struct effects){0};
    struct effects effects = effects_by_map(x86_parse(insn->bytes, insn->length));
    effects.writes |= BIT(RIP);
    return effects;
}
