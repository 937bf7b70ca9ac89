/* The parts of an x86-64 instruction, shared by the x86_64*.c files. */
#pragma once

#include "symdb/arch/arch.h"

enum {
    RAX,
    RDX,
    RCX,
    RBX,
    RSI,
    RDI,
    RBP,
    RSP,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    RIP,
    NO_REGISTER
};
enum {
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8
};

struct x86 {
    bool lock, repeat, operand_size, address_size;
    bool flat_segment, thread_segment; /* CS, DS, ES or SS; FS or GS */
    bool is_vector;                    /* VEX or EVEX */
    uint8_t rex;
    uint8_t map; /* 0: one byte; 1: 0f; 2: 0f 38; 3: 0f 3a */
    uint8_t opcode;
    struct cursor rest; /* after the opcode */
};

/* A ModRM byte and what follows from it. */
struct x86_operand {
    uint8_t group; /* the reg field as it stands */
    uint8_t reg;   /* the same as a register */
    bool in_memory;
    uint8_t base; /* or the register operand itself */
    uint8_t index, scale;
    int64_t displacement;
};

struct x86 x86_parse(const uint8_t *bytes, size_t size);
/* Reads from x->rest. */
struct x86_operand x86_operand(struct x86 *x);
/* From its number in an instruction to its number in DWARF. */
unsigned x86_register(unsigned encoded, bool extended);

bool x86_decode(struct decoder *decoder, size_t available, struct insn *insn);
struct effects x86_effects(const struct insn *insn);
bool x86_find_register(const char *name, unsigned *number, unsigned *bits, unsigned *shift);
const struct ir *x86_parse_operand(struct arena *arena, const char *text,
                                   const struct operand_symbols *symbols, bool *in_memory);
