/* Capstone 4 calls many stores reads, so what is done to memory follows from the mnemonic. */
#include "symdb/arch/accesses.h"

static uint64_t register_bit(struct decoder *decoder, unsigned capstone_register)
{
    const char *name = cs_reg_name(decoder->capstone, capstone_register) ?: "";
    unsigned number, bits, shift;
    return decoder->arch->find_register(name, &number, &bits, &shift) ? UINT64_C(1) << number : 0;
}

static bool starts_with_any(const char *mnemonic, const char *const *prefixes)
{
    while (*prefixes && !starts_with(mnemonic, *prefixes))
        prefixes++;
    return *prefixes;
}

static void add_x86_memory(const cs_insn *read, const cs_x86_op *operand, struct accesses *accesses)
{
    static const char *const overwriting[] = {"mov", "vmov", "set", NULL};
    bool is_written =
        operand == read->detail->x86.operands && !accesses->compares &&
        !starts_with_any(read->mnemonic,
                         (const char *[]){"div", "idiv", "mul", "imul", "call", "jmp", NULL});
    accesses->stores |= is_written;
    if (operand->mem.base != X86_REG_RSP) {
        accesses->loads = !is_written && read->id != X86_INS_LEA;
        accesses->copies = false;
        return;
    }

    accesses->offset = operand->mem.disp;
    accesses->size = operand->size;
    accesses->names_stack = read->id == X86_INS_LEA || operand->mem.index != X86_REG_INVALID;
    if (accesses->names_stack) {
        accesses->copies = false;
        return;
    }
    accesses->writes_stack = is_written;
    accesses->reads_stack = !is_written || !starts_with_any(read->mnemonic, overwriting);
}

static bool x86_has_constant(const cs_insn *read)
{
    const cs_x86 *x86 = &read->detail->x86;
    const cs_x86_op *operands = x86->operands;
    for (const cs_x86_op *operand = operands; operand < operands + x86->op_count; operand++) {
        if (operand->type == X86_OP_IMM)
            return true;
        if (operand->type != X86_OP_MEM)
            continue;

        const x86_op_mem *memory = &operand->mem;
        bool is_variable = memory->base == X86_REG_RIP ||
                           (memory->base == X86_REG_RSP && memory->index == X86_REG_INVALID);
        bool multiplies =
            read->id == X86_INS_LEA && (memory->scale > 1 || memory->base == memory->index);
        if (multiplies || (memory->disp && !is_variable))
            return true;
    }

    bool doubles = read->id == X86_INS_ADD && operands[0].type == X86_OP_REG &&
                   operands[1].type == X86_OP_REG && operands[0].reg == operands[1].reg;
    return doubles ||
           starts_with_any(read->mnemonic, (const char *[]){"inc", "dec", "not", "neg", NULL});
}

static void add_x86(struct decoder *decoder, const cs_insn *read, struct accesses *accesses)
{
    const cs_x86 *x86 = &read->detail->x86;
    const cs_x86_op *first = &x86->operands[0], *second = &x86->operands[1];
    accesses->compares = read->id == X86_INS_CMP || read->id == X86_INS_TEST ||
                         read->id == X86_INS_BT || starts_with(read->mnemonic, "ucomis");
    accesses->selects = starts_with(read->mnemonic, "cmov");
    accesses->has_constant = x86_has_constant(read);
    accesses->copies =
        read->id == X86_INS_MOV || read->id == X86_INS_MOVZX || read->id == X86_INS_MOVSX;
    if (accesses->compares)
        accesses->writes = 0;
    if (read->id == X86_INS_CMPXCHG)
        accesses->writes |= register_bit(decoder, X86_REG_RAX);

    for (unsigned i = 0; i < x86->op_count; i++)
        if (x86->operands[i].type == X86_OP_MEM)
            add_x86_memory(read, &x86->operands[i], accesses);

    if (x86->op_count != 2 || first->type != X86_OP_REG || second->type != X86_OP_REG)
        return;
    if (read->id == X86_INS_MOV && second->reg == X86_REG_RSP)
        accesses->names_stack = true;
}

static uint32_t arm64_transfer_size(const cs_insn *read)
{
    switch (read->mnemonic[strlen(read->mnemonic) - 1]) {
    case 'b':
        return 1;
    case 'h':
        return 2;
    case 'w':
        return 4;
    default:
        break;
    }
    uint32_t one = read->op_str[0] == 'q' ? 16 : strchr("ws", read->op_str[0]) ? 4 : 8;
    return read->id == ARM64_INS_LDP || read->id == ARM64_INS_STP ? 2 * one : one;
}

static bool arm64_has_constant(const cs_insn *read)
{
    const cs_arm64 *arm64 = &read->detail->arm64;
    for (const cs_arm64_op *at = arm64->operands; at < arm64->operands + arm64->op_count; at++)
        if (at->type == ARM64_OP_IMM ||
            (at->type == ARM64_OP_MEM ? at->mem.disp != 0 : at->shift.value != 0))
            return true;

    /* A factor has to be in a register. */
    return starts_with_any(read->mnemonic,
                           (const char *[]){"mvn", "neg", "mul", "madd", "msub", NULL});
}

static void add_arm64(struct decoder *decoder, const cs_insn *read, struct accesses *accesses)
{
    static const char *const comparing[] = {"cmp", "cmn", "tst", "fcmp", "ccm", "cb", "tb", NULL};
    const cs_arm64 *arm64 = &read->detail->arm64;
    const cs_arm64_op *operands = arm64->operands;
    accesses->stores = starts_with(read->mnemonic, "st");
    accesses->loads = starts_with(read->mnemonic, "ld");
    accesses->compares = starts_with_any(read->mnemonic, comparing);
    accesses->selects = starts_with(read->mnemonic, "cs");
    accesses->has_constant = arm64_has_constant(read);
    accesses->copies = equal(read->mnemonic, "mov");
    if (accesses->compares) {
        accesses->reads |= accesses->writes;
        accesses->writes = 0;
    }
    if (accesses->copies && operands[0].type == ARM64_OP_REG)
        accesses->writes |= register_bit(decoder, operands[0].reg);

    if (read->id == ARM64_INS_ADD && operands[1].reg == ARM64_REG_SP &&
        operands[2].type == ARM64_OP_IMM && !operands[2].shift.value) {
        accesses->names_stack = true;
        accesses->offset = operands[2].imm;
    }
    for (unsigned i = 0; i < arm64->op_count; i++) {
        if (operands[i].type != ARM64_OP_MEM || operands[i].mem.base != ARM64_REG_SP)
            continue;
        accesses->offset = operands[i].mem.disp;
        accesses->size = arm64_transfer_size(read);
        accesses->writes_stack = accesses->stores;
        accesses->reads_stack = !accesses->stores;
        accesses->loads = false;
        accesses->copies = i == 1;
    }
}

struct accesses decoder_accesses(struct decoder *decoder, const struct insn *insn)
{
    struct register_access registers;
    if (insn->is_padding)
        return (struct accesses){0};
    if (!decoder_register_access(decoder, insn, &registers))
        return (struct accesses){.writes = UINT64_MAX};

    /* The decoder still has the instruction, with its details. */
    struct accesses accesses = {.reads = registers.reads, .writes = registers.writes};
    if (decoder->arch == &ARCH_X86_64)
        add_x86(decoder, decoder->scratch, &accesses);
    else
        add_arm64(decoder, decoder->scratch, &accesses);
    return accesses;
}
