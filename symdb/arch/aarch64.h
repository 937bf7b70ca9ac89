/* What the files for arm64 share. Every instruction is one little-endian word. */
#pragma once

#include "symdb/arch/arch.h"

enum {
    A64_GOROUTINE = 28,
    A64_FP = 29,
    A64_LR = 30,
    A64_SP = 31, /* in most fields of an instruction, 31 is the zero register instead */
    A64_PC = 32,
    A64_LENGTH = 4
};

static inline uint32_t a64_word(const uint8_t *bytes)
{
    struct cursor c = cursor_at((struct bytes){bytes, A64_LENGTH}, 0);
    return (uint32_t)cursor_uint(&c, A64_LENGTH);
}

static inline unsigned a64_field(uint32_t word, unsigned low, unsigned bits)
{
    return word >> low & ((1U << bits) - 1);
}

/* Sign-extended. */
static inline uint64_t a64_offset(uint32_t word, unsigned low, unsigned bits)
{
    uint64_t sign = UINT64_C(1) << (bits - 1);
    return (a64_field(word, low, bits) ^ sign) - sign;
}

bool a64_decode(struct decoder *decoder, size_t available, struct insn *insn);
void a64_review(struct insn *insns, size_t count);
struct effects a64_effects(const struct insn *insn);
link_addr a64_named_address(const struct insn *insn, const struct insn *before);
bool a64_find_register(const char *name, unsigned *number, unsigned *bits, unsigned *shift);
const struct ir *a64_parse_operand(struct arena *arena, const char *text,
                                   const struct operand_symbols *symbols, bool *in_memory);
