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
    NO_REGISTER,
    APX_REGISTER /* any of r16 to r31, which a probe can't read */
};
enum {
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
    REX = 0x40
};
enum {
    MAP_APX = 4, /* integer instructions in EVEX form */
    MAP_MSR = 7
};

#define IN_APX_REGISTER "in one of APX's registers r16 to r31, which a uprobe can't read"

struct x86 {
    bool lock, repeat, operand_size, address_size;
    bool flat_segment, thread_segment; /* CS, DS, ES or SS; FS or GS */
    bool is_vector;                    /* VEX or EVEX */
    bool has_rex2;
    bool has_stray_rex; /* one that another prefix follows, which the processor ignores */
    uint8_t distinct_prefixes;
    uint8_t rex;              /* or what REX2 or EVEX has in its place */
    uint8_t rex_high;         /* REX_R, REX_X and REX_B, where that register is r16 or above */
    bool has_new_destination; /* the ND bit, in MAP_APX */
    uint8_t new_destination;
    uint8_t map; /* 0: one byte; 1: 0f; 2: 0f 38; 3: 0f 3a; others only in VEX and EVEX */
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
/* The same, for a field that `rex_bit` of the instruction's prefix extends. */
uint8_t x86_register_in(const struct x86 *x, unsigned encoded, unsigned rex_bit);
bool x86_has_modrm(const struct x86 *x);
/* The reg field of ModRM, which for some opcodes selects the operation. */
uint8_t x86_group(struct x86 x);
bool x86_is_one_of(uint8_t opcode, const char *list);
bool x86_is_xbegin(const struct x86 *x);

bool x86_decode(struct decoder *decoder, size_t available, struct insn *insn);
const char *x86_hazard(const struct x86 *x, const struct insn *insn);
bool x86_is_emulated(const struct x86 *x, const struct insn *insn);
struct effects x86_effects(const struct insn *insn);
bool x86_is_packed(struct decoder *decoder, const struct insn *insn);
struct frame_access x86_frame_access(struct decoder *decoder, const struct insn *insn);
bool x86_copy(struct arena *arena, const struct insn *insn, struct copy *copy);
const struct ir *x86_operand_address(struct arena *arena, const struct insn *insn);
bool x86_find_register(const char *name, unsigned *number, unsigned *bits, unsigned *shift);
const struct ir *x86_parse_operand(struct arena *arena, const char *text,
                                   const struct operand_symbols *symbols, bool *in_memory);
