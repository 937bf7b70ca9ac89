#include "symdb/arch/arch.h"

#include <elf.h>

const struct arch *arch_for(uint16_t machine)
{
    return machine == ARCH_X86_64.machine    ? &ARCH_X86_64
           : machine == ARCH_AARCH64.machine ? &ARCH_AARCH64
                                             : NULL;
}

const struct arch *arch_of_host(void)
{
    return &ARCH_X86_64;
}

const char *machine_name(uint16_t machine)
{
    switch (machine) {
    case EM_AARCH64:
        return "arm64";
    case EM_RISCV:
        return "RISC-V";
    case EM_PPC64:
        return "PowerPC";
    case EM_S390:
        return "IBM Z";
    case EM_MIPS:
        return "MIPS";
    case EM_LOONGARCH:
        return "LoongArch";
    case EM_SPARCV9:
        return "SPARC";
    case EM_BPF:
        return "BPF";
    default:
        return "an unknown processor";
    }
}

bool decoder_decode(struct decoder *decoder, struct bytes code, link_addr address,
                    struct insn *insn)
{
    *insn = (struct insn){.address = address, .bytes = code.data};
    return code.size && decoder->arch->decode(decoder, MIN(code.size, LONGEST_INSTRUCTION), insn);
}

const cs_insn *decoder_ask_capstone(struct decoder *decoder, const struct insn *insn,
                                    size_t available)
{
    if (!decoder->scratch) {
        if (cs_open(decoder->arch->capstone_arch, decoder->arch->capstone_mode, &decoder->capstone))
            return NULL;
        /* Only an instruction that is allocated with details on has room for them. */
        cs_option(decoder->capstone, CS_OPT_DETAIL, CS_OPT_ON);
        decoder->scratch = cs_malloc(decoder->capstone);
        cs_option(decoder->capstone, CS_OPT_DETAIL, CS_OPT_OFF);
    }
    const uint8_t *bytes = insn->bytes;
    uint64_t address = insn->address;
    bool decoded = decoder->scratch && cs_disasm_iter(decoder->capstone, &bytes, &available,
                                                      &address, decoder->scratch);
    return decoded ? decoder->scratch : NULL;
}

void decoder_describe(struct decoder *decoder, const struct insn *insn, struct text *out)
{
    const cs_insn *read = decoder_ask_capstone(decoder, insn, insn->length);
    if (read && read->size == insn->length) {
        text_format(out, "%s%s%s", read->mnemonic, *read->op_str ? " " : "", read->op_str);
        return;
    }
    for (unsigned i = 0; i < insn->length; i++)
        text_format(out, "%s0x%02x", i ? ", " : ".byte ", insn->bytes[i]);
}

static uint64_t register_set(struct decoder *decoder, const cs_regs list, unsigned count)
{
    uint64_t set = 0;
    unsigned number, bits, shift;
    for (unsigned i = 0; i < count; i++)
        if (decoder->arch->find_register(cs_reg_name(decoder->capstone, list[i]) ?: "", &number,
                                         &bits, &shift))
            set |= UINT64_C(1) << number;
    return set;
}

/* "xor eax, eax" and "or eax, -1" only set a register, and "push rax" only aligns the stack. */
static bool ignores_operand(const cs_insn *insn)
{
    const char *comma = strchr(insn->op_str, ',');
    if (!comma || strchr(insn->op_str, '['))
        return equal(insn->mnemonic, "push") && equal(insn->op_str, "rax");

    const char *source = comma + 2;
    if (is_among(insn->mnemonic, (const char *[]){"xor", "sub", "sbb", NULL}))
        return strlen(source) == (size_t)(comma - insn->op_str) &&
               starts_with(insn->op_str, source);
    if (equal(insn->mnemonic, "or"))
        return is_among(source, (const char *[]){"-1", "0xffffffff", "0xffffffffffffffff", NULL});
    return equal(insn->mnemonic, "and") && equal(source, "0");
}

bool decoder_register_access(struct decoder *decoder, const struct insn *insn,
                             struct register_access *access)
{
    cs_regs read_list, write_list;
    uint8_t read_count, write_count;
    *access = (struct register_access){0};
    if (insn->is_padding)
        return true;
    if (!decoder->scratch && !decoder_ask_capstone(decoder, insn, insn->length))
        return false;

    cs_option(decoder->capstone, CS_OPT_DETAIL, CS_OPT_ON);
    const cs_insn *read = decoder_ask_capstone(decoder, insn, insn->length);
    bool known = read && !cs_regs_access(decoder->capstone, read, read_list, &read_count,
                                         write_list, &write_count);
    cs_option(decoder->capstone, CS_OPT_DETAIL, CS_OPT_OFF);
    if (!known)
        return false;

    /* Capstone 4 says that some comparisons write their first operand. */
    if (!is_among(read->mnemonic, (const char *[]){"test", "cmp", "cmn", "tst", NULL}))
        access->writes = register_set(decoder, write_list, write_count);
    else
        access->reads = register_set(decoder, write_list, write_count);
    if (!ignores_operand(read))
        access->reads |= register_set(decoder, read_list, read_count);
    return true;
}

void decoder_deinit(struct decoder *decoder)
{
    if (!decoder->scratch)
        return;
    cs_free(decoder->scratch, 1);
    cs_close(&decoder->capstone);
}
