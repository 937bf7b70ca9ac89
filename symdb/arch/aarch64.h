/* What the aarch64*.c files share. */
#pragma once

#include "symdb/arch/aarch64_encodings.h"

/* Registers. x0 to x30 have their own numbers. */
enum {
    A64_RESULT_ADDRESS = 8,
    A64_GOROUTINE = 28,
    A64_FP = 29,
    A64_LR = 30,
    A64_SP = 31,
    A64_PC = 32,

    A64_ZERO = 31 /* what most fields of an instruction mean by that number */
};

enum {
    A64_LENGTH = 4
};

static inline uint32_t a64_word(const uint8_t *bytes)
{
    struct cursor c = cursor_at((struct bytes){.data = bytes, .size = A64_LENGTH}, 0);
    return (uint32_t)cursor_uint(&c, A64_LENGTH);
}

/* Where a branch at `address` goes, or where a literal is. 0 for any other instruction. */
link_addr a64_relative_address(uint32_t word, link_addr address);

/* For ARCH_AARCH64; struct arch says what each does. */
bool a64_decode(struct decoder *decoder, size_t available, struct insn *insn);
void a64_review(struct insn *insns, size_t count);
struct effects a64_effects(const struct insn *insn);
bool a64_complete_registers(struct decoder *decoder, const cs_insn *decoded,
                            struct register_access *access);
void a64_add_accesses(struct decoder *decoder, const cs_insn *decoded, struct accesses *accesses);
link_addr a64_named_address(const struct insn *insn, const struct insn *before);
bool a64_find_register(const char *name, unsigned *number, unsigned *bits, unsigned *shift);
const struct ir *a64_parse_operand(struct arena *arena, const char *text,
                                   const struct operand_symbols *symbols, bool *in_memory);
