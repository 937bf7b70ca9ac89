/* Which vector registers an instruction reads and writes. Capstone 4's own lists have gaps, so this
 * goes by the operands: the first is the destination, with few exceptions. */
#include <ctype.h>

#include "symdb/arch/x86_64.h"

enum {
    FIRST_FMA_OPCODE = 0x96,
    LAST_FMA_OPCODE = 0xbf,
};

unsigned x86_vector_number(const char *name)
{
    if (!name || !*name || !strchr("xyz", *name) || !starts_with(name + 1, "mm") ||
        !isdigit((uint8_t)name[3]))
        return 0;

    char *end;
    unsigned long position = strtoul(name + 3, &end, 10);
    return !*end && position < FETCH_VECTORS ? FETCH_FIRST_VECTOR + (unsigned)position : 0;
}

/* 0 unless the operand is one of xmm0 to xmm15, or a wider register that contains it. */
static uint64_t vector_bit(struct decoder *decoder, const cs_x86_op *operand)
{
    if (operand->type != X86_OP_REG)
        return 0;

    unsigned number = x86_vector_number(cs_reg_name(decoder->capstone, operand->reg));
    return number ? CELL_BIT(number) : 0;
}

/* The mnemonic without AVX's "v", since both forms mostly follow one rule. */
static const char *base_name(const cs_insn *decoded)
{
    return decoded->mnemonic + (decoded->mnemonic[0] == 'v');
}

static bool name_starts_with_any(const cs_insn *decoded, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (starts_with(base_name(decoded), *prefixes))
            return true;
    return false;
}

static bool writes_unnamed_registers(const cs_insn *decoded)
{
    static const char *const names[] = {"zeroall",   "fxrstor", "xrstor",  "pcmpestrm",
                                        "pcmpistrm", "gather",  "pgather", NULL};
    return name_starts_with_any(decoded, names);
}

static bool only_compares(const cs_insn *decoded)
{
    static const char *const names[] = {"ucomis",    "comis",     "ptest", "testp",
                                        "pcmpestri", "pcmpistri", NULL};
    return name_starts_with_any(decoded, names);
}

/* Some of these keep the upper part of another operand. Compilers name any register for that, so
 * only the last one counts as read. */
static bool has_one_source(const cs_insn *decoded)
{
    static const char *const names[] = {"mov",    "cvt",    "sqrt",   "rsqrt", "rcp",   "round",
                                        "pshufd", "pshufl", "pshufh", "pmov",  "pinsr", NULL};
    return name_starts_with_any(decoded, names);
}

/* "xorps xmm0, xmm0" and "pcmpeqd xmm0, xmm0" only set a register. */
static bool ignores_sources(const cs_insn *decoded)
{
    static const char *const names[] = {"xorp", "pxor", "pcmpeq", "psub", NULL};
    const cs_x86 *x86 = &decoded->detail->x86;
    if (x86->op_count < 2 || !name_starts_with_any(decoded, names))
        return false;

    const cs_x86_op *last = &x86->operands[x86->op_count - 1];
    return last->type == X86_OP_REG && last[-1].type == X86_OP_REG && last->reg == last[-1].reg;
}

static bool reads_operand(const cs_insn *decoded, unsigned position)
{
    const cs_x86 *x86 = &decoded->detail->x86;
    if (ignores_sources(decoded))
        return false;

    if (has_one_source(decoded)) {
        bool ends_in_immediate = x86->operands[x86->op_count - 1].type == X86_OP_IMM;
        return position == x86->op_count - (ends_in_immediate ? 2U : 1U);
    }

    /* AVX has a destination of its own, except in fused multiplications. */
    bool has_own_destination = decoded->mnemonic[0] == 'v' && decoded->mnemonic[1] != 'f';
    return position > 0 || !has_own_destination || only_compares(decoded);
}

static bool is_plain_move(const cs_insn *decoded)
{
    static const char *const names[] = {"movss",  "movsd",  "movaps", "movapd", "movups",
                                        "movupd", "movdqa", "movdqu", NULL};
    return is_among(base_name(decoded), names);
}

bool x86_vector_access(struct decoder *decoder, const struct insn *insn,
                       struct vector_access *access)
{
    *access = (struct vector_access){0};
    if (insn->is_padding)
        return true;

    const cs_insn *decoded = decoder_ask_for_details(decoder, insn);
    if (!decoded || decoded->size != insn->length)
        return false;

    const cs_x86 *x86 = &decoded->detail->x86;
    for (unsigned i = 0; i < x86->op_count; i++)
        if (reads_operand(decoded, i))
            access->reads |= vector_bit(decoder, &x86->operands[i]);

    if (writes_unnamed_registers(decoded))
        access->writes = XMM_REGISTERS;
    else if (x86->op_count && !only_compares(decoded))
        access->writes = vector_bit(decoder, &x86->operands[0]);

    access->copies = (access->reads || access->writes) && is_plain_move(decoded);
    return true;
}

/* A ModRM field has three bits. Both of the registers that it may stand for are counted. */
static uint64_t either_register(unsigned field)
{
    return (CELL_BIT(field) | CELL_BIT(field + 8)) << FETCH_FIRST_VECTOR;
}

/* This is for moving sites, which needs no capstone. Any instruction that is not listed may write
 * every register. That goes for vzeroupper too, whose opcode is vzeroall's. */
uint64_t x86_vex_writes(struct x86 x)
{
    static const char comparing[] = "\x2e\x2f";
    static const char storing[] = "\x11\x13\x17\x29\x2b\x7f\xd6\xe7";
    static const char writing_reg[] = "\x10\x12\x14\x15\x16\x28\x6e\x6f" /* moves */
                                      "\x2a\x5a\x5b\xe6"                 /* conversions */
                                      "\x51\x58\x59\x5c\x5d\x5e\x5f"     /* arithmetic */
                                      "\x54\x55\x56\x57\xdb\xeb\xef"     /* logic */
                                      "\xc2\xc6";                        /* vcmp, vshuf */

    bool is_fma = x.map == MAP_0F38 && opcode_within(x.opcode, FIRST_FMA_OPCODE, LAST_FMA_OPCODE);
    if (is_fma || (x.map == MAP_0F && x86_is_one_of(x.opcode, writing_reg)))
        return either_register(x86_group(x));

    bool is_store =
        x.map == MAP_0F && x86_is_one_of(x.opcode, storing) && x86_operand(&x).in_memory;
    if (is_store || (x.map == MAP_0F && x86_is_one_of(x.opcode, comparing)))
        return 0;
    return XMM_REGISTERS;
}
