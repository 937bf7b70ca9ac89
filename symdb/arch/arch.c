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

static bool is_listed(struct decoder *decoder, const cs_regs list, unsigned count, unsigned wanted)
{
    unsigned number, bits, shift;
    for (unsigned i = 0; i < count; i++)
        if (decoder->arch->find_register(cs_reg_name(decoder->capstone, list[i]) ?: "", &number,
                                         &bits, &shift) &&
            number == wanted)
            return true;
    return false;
}

bool decoder_register_use(struct decoder *decoder, const struct insn *insn, unsigned number,
                          bool *reads, bool *writes)
{
    cs_regs read_list, write_list;
    uint8_t read_count, write_count;
    if (!decoder_ask_capstone(decoder, insn, insn->length))
        return false;
    cs_option(decoder->capstone, CS_OPT_DETAIL, CS_OPT_ON);
    const cs_insn *read = decoder_ask_capstone(decoder, insn, insn->length);
    bool known = read && !cs_regs_access(decoder->capstone, read, read_list, &read_count,
                                         write_list, &write_count);
    cs_option(decoder->capstone, CS_OPT_DETAIL, CS_OPT_OFF);
    if (!known)
        return false;
    *writes = is_listed(decoder, write_list, write_count, number);
    /* "xor eax, eax" only clears it. */
    bool clears = *writes && equal(read->mnemonic, "xor") && read_count == 1 &&
                  strchr(read->op_str, ',') &&
                  starts_with(read->op_str, strchr(read->op_str, ',') + 2);
    *reads = !clears && is_listed(decoder, read_list, read_count, number);
    return true;
}

void decoder_deinit(struct decoder *decoder)
{
    if (!decoder->scratch)
        return;
    cs_free(decoder->scratch, 1);
    cs_close(&decoder->capstone);
}
