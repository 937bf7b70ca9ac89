/* Decodes instructions by the processor's table, and asks capstone what that can't tell. */
#include "symdb/arch/arch.h"

bool decoder_decode(struct decoder *decoder, struct bytes code, link_addr address,
                    struct insn *insn)
{
    *insn = (struct insn){.address = address, .bytes = code.data};
    return code.size && decoder->arch->decode(decoder, MIN(code.size, LONGEST_INSTRUCTION), insn);
}

static bool open_capstone(struct decoder *decoder)
{
    if (decoder->scratch)
        return true;
    if (cs_open(decoder->arch->capstone_arch, decoder->arch->capstone_mode, &decoder->capstone))
        return false;

    /* Only an instruction that is allocated with details on has room for them. */
    cs_option(decoder->capstone, CS_OPT_DETAIL, CS_OPT_ON);
    decoder->scratch = cs_malloc(decoder->capstone);
    cs_option(decoder->capstone, CS_OPT_DETAIL, CS_OPT_OFF);
    return decoder->scratch != NULL;
}

const cs_insn *decoder_ask_capstone(struct decoder *decoder, const struct insn *insn,
                                    size_t available)
{
    if (!open_capstone(decoder))
        return NULL;

    const uint8_t *bytes = insn->bytes;
    uint64_t address = insn->address;
    if (!cs_disasm_iter(decoder->capstone, &bytes, &available, &address, decoder->scratch))
        return NULL;
    return decoder->scratch;
}

const cs_insn *decoder_ask_for_details(struct decoder *decoder, const struct insn *insn)
{
    if (!open_capstone(decoder))
        return NULL;

    cs_option(decoder->capstone, CS_OPT_DETAIL, CS_OPT_ON);
    const cs_insn *decoded = decoder_ask_capstone(decoder, insn, insn->length);
    cs_option(decoder->capstone, CS_OPT_DETAIL, CS_OPT_OFF);
    return decoded;
}

void decoder_describe(struct decoder *decoder, const struct insn *insn, struct text *out)
{
    const cs_insn *decoded = decoder_ask_capstone(decoder, insn, insn->length);
    if (!decoded || decoded->size != insn->length) {
        for (unsigned i = 0; i < insn->length; i++)
            text_format(out, "%s0x%02x", i ? ", " : ".byte ", insn->bytes[i]);
        return;
    }

    text_add(out, decoded->mnemonic);
    if (*decoded->op_str)
        text_format(out, " %s", decoded->op_str);
}

uint64_t decoder_register_bit(struct decoder *decoder, unsigned capstone_register)
{
    const char *name = cs_reg_name(decoder->capstone, capstone_register);
    unsigned number, bits, shift;
    if (!name || !decoder->arch->find_register(name, &number, &bits, &shift))
        return 0;
    return CELL_BIT(number);
}

static uint64_t register_bits(struct decoder *decoder, const cs_regs list, unsigned count)
{
    uint64_t bits = 0;
    for (unsigned i = 0; i < count; i++)
        bits |= decoder_register_bit(decoder, list[i]);
    return bits;
}

/* "xor eax, eax" and "or eax, -1" only set a register, and "push rax" only aligns the stack. */
static bool ignores_operand(const cs_insn *decoded)
{
    static const char *const cancelling[] = {"xor", "sub", "sbb", NULL};
    static const char *const all_ones[] = {"-1", "0xffffffff", "0xffffffffffffffff", NULL};
    const char *operands = decoded->op_str;

    const char *comma = strchr(operands, ',');
    if (!comma || strchr(operands, '['))
        return equal(decoded->mnemonic, "push") && equal(operands, "rax");

    const char *source = comma + strlen(", ");
    if (is_among(decoded->mnemonic, cancelling))
        return strlen(source) == (size_t)(comma - operands) && starts_with(operands, source);
    if (equal(decoded->mnemonic, "or"))
        return is_among(source, all_ones);
    return equal(decoded->mnemonic, "and") && equal(source, "0");
}

/* Capstone answers only while details are on. */
static bool ask_for_registers(struct decoder *decoder, const cs_insn *decoded,
                              struct register_access *access)
{
    cs_regs reads, writes;
    uint8_t read_count, write_count;

    cs_option(decoder->capstone, CS_OPT_DETAIL, CS_OPT_ON);
    cs_err error =
        cs_regs_access(decoder->capstone, decoded, reads, &read_count, writes, &write_count);
    cs_option(decoder->capstone, CS_OPT_DETAIL, CS_OPT_OFF);
    if (error)
        return false;

    access->reads = register_bits(decoder, reads, read_count);
    access->writes = register_bits(decoder, writes, write_count);
    return true;
}

bool decoder_register_access(struct decoder *decoder, const struct insn *insn,
                             struct register_access *access)
{
    static const char *const comparisons[] = {"test", "cmp", "cmn", "tst", NULL};

    *access = (struct register_access){0};
    if (insn->is_padding)
        return true;

    const cs_insn *decoded = decoder_ask_for_details(decoder, insn);
    if (!decoded || !ask_for_registers(decoder, decoded, access))
        return false;
    if (!decoder->arch->complete_registers(decoder, decoded, access)) {
        *access = (struct register_access){0};
        return false;
    }

    if (ignores_operand(decoded))
        access->reads = 0;

    /* Capstone 4 says that some comparisons write their first operand. */
    if (is_among(decoded->mnemonic, comparisons)) {
        access->reads |= access->writes;
        access->writes = 0;
    }
    return true;
}

bool decoder_full_access(struct decoder *decoder, const struct insn *insn,
                         struct register_access *access)
{
    if (!decoder_register_access(decoder, insn, access))
        return false;

    struct vector_access vectors = {0};
    if (decoder->arch->vector_access && !decoder->arch->vector_access(decoder, insn, &vectors))
        return false;

    access->reads |= vectors.reads;
    access->writes |= vectors.writes;
    return true;
}

void decoder_deinit(struct decoder *decoder)
{
    if (!decoder->scratch)
        return;

    cs_free(decoder->scratch, 1);
    cs_close(&decoder->capstone);
}
