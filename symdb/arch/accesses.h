/* Which general registers and which part of the stack an instruction reads and writes. */
#pragma once

#include "symdb/arch/arch.h"

struct accesses {
    uint64_t reads, writes; /* a bit for each register */
    bool stores;            /* to any memory */
    bool loads;             /* from memory other than the stack */
    bool compares;          /* it changes only the flags */
    bool selects;           /* one of two values, by the flags */
    bool copies;            /* one register or stack slot to another, unchanged */
    bool has_constant; /* in its arithmetic: an immediate, offset or factor, also an implied one */

    /* Of an operand that counts from the stack pointer: */
    bool reads_stack, writes_stack;
    bool names_stack; /* it takes the address, or adds an index to it */
    int64_t offset;
    uint32_t size;
};

/* An instruction that Capstone does not know writes every register. */
struct accesses decoder_accesses(struct decoder *decoder, const struct insn *insn);

/* For each processor's add_accesses. The list ends with NULL. */
bool mnemonic_starts_with_any(const cs_insn *decoded, const char *const *prefixes);
