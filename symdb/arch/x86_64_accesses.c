/* Fills in a struct accesses from capstone's details. Capstone 4 calls many stores reads, so what
 * is done to memory follows from the mnemonic. */
#include "symdb/arch/accesses.h"
#include "symdb/arch/x86_64.h"

/* Capstone 5 leaves out that a cmov may keep its destination, and that a test of memory reads its
 * register. */
bool x86_complete_registers(struct decoder *decoder, const cs_insn *decoded,
                            struct register_access *access)
{
    const cs_x86_op *second = &decoded->detail->x86.operands[1];

    if (starts_with(decoded->mnemonic, "cmov"))
        access->reads |= access->writes;
    if (decoded->id == X86_INS_TEST && second->type == X86_OP_REG)
        access->reads |= decoder_register_bit(decoder, second->reg);
    return true;
}

static void add_memory_operand(const cs_insn *decoded, const cs_x86_op *operand,
                               struct accesses *accesses)
{
    static const char *const only_reading[] = {"div",  "idiv", "mul",     "imul",
                                               "call", "jmp",  "notrack", NULL};
    static const char *const overwriting[] = {"mov", "vmov", "set", NULL};

    bool is_lea = decoded->id == X86_INS_LEA;
    bool is_first = operand == decoded->detail->x86.operands;
    bool is_written =
        is_first && !accesses->compares && !mnemonic_starts_with_any(decoded, only_reading);
    accesses->stores |= is_written;

    if (operand->mem.base != X86_REG_RSP) {
        accesses->loads = !is_written && !is_lea;
        accesses->copies = false;
        return;
    }

    accesses->offset = operand->mem.disp;
    accesses->size = operand->size;
    accesses->names_stack = is_lea || operand->mem.index != X86_REG_INVALID;
    if (accesses->names_stack) {
        accesses->copies = false;
        return;
    }

    accesses->writes_stack = is_written;
    accesses->reads_stack = !is_written || !mnemonic_starts_with_any(decoded, overwriting);
}

/* The place of a global or of a stack slot does not count. */
static bool address_has_constant(const cs_insn *decoded, const x86_op_mem *memory)
{
    bool is_stack_slot = memory->base == X86_REG_RSP && memory->index == X86_REG_INVALID;
    bool is_variable = is_stack_slot || memory->base == X86_REG_RIP;
    if (memory->disp && !is_variable)
        return true;

    bool multiplies = memory->scale > 1 || memory->base == memory->index;
    return decoded->id == X86_INS_LEA && multiplies;
}

static bool has_two_registers(const cs_x86 *x86)
{
    return x86->op_count == 2 && x86->operands[0].type == X86_OP_REG &&
           x86->operands[1].type == X86_OP_REG;
}

static bool has_constant(const cs_insn *decoded)
{
    static const char *const implying_one[] = {"inc", "dec", "not", "neg", NULL};
    const cs_x86 *x86 = &decoded->detail->x86;

    for (unsigned i = 0; i < x86->op_count; i++) {
        const cs_x86_op *operand = &x86->operands[i];
        if (operand->type == X86_OP_IMM)
            return true;
        if (operand->type == X86_OP_MEM && address_has_constant(decoded, &operand->mem))
            return true;
    }

    bool doubles = decoded->id == X86_INS_ADD && has_two_registers(x86) &&
                   x86->operands[0].reg == x86->operands[1].reg;
    return doubles || is_among(decoded->mnemonic, implying_one);
}

void x86_add_accesses(struct decoder *decoder, const cs_insn *decoded, struct accesses *accesses)
{
    (void)decoder;
    const cs_x86 *x86 = &decoded->detail->x86;
    unsigned id = decoded->id;

    accesses->compares = id == X86_INS_CMP || id == X86_INS_TEST || id == X86_INS_BT ||
                         starts_with(decoded->mnemonic, "ucomis");
    accesses->selects = starts_with(decoded->mnemonic, "cmov");
    accesses->copies = id == X86_INS_MOV || id == X86_INS_MOVZX || id == X86_INS_MOVSX;
    accesses->has_constant = has_constant(decoded);

    if (accesses->compares)
        accesses->writes = 0;
    if (id == X86_INS_CMPXCHG)
        accesses->writes |= CELL_BIT(RAX);

    for (unsigned i = 0; i < x86->op_count; i++)
        if (x86->operands[i].type == X86_OP_MEM)
            add_memory_operand(decoded, &x86->operands[i], accesses);

    if (id == X86_INS_MOV && has_two_registers(x86) && x86->operands[1].reg == X86_REG_RSP)
        accesses->names_stack = true;
}
