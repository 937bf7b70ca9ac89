/* Which of a Go function's instructions read and write a register or stack slot.
 *
 * Go's location lists name a slot before it is filled, and a register after it is overwritten. So
 * each location is only a claim, which is checked here against the code that leads to the site. */
#pragma once

#include "symdb/arch/accesses.h"
#include "symdb/sites/register_flow.h"
#include "symdb/values/frame_accesses.h"
#include "symdb/values/names.h"
#include "symdb/values/own_lines.h"

/* A register or a stack slot. */
struct go_storage {
    bool is_register;
    unsigned number; /* of a register */
    /* Of a stack slot: */
    int64_t offset; /* from the CFA */
    uint64_t size;
};

/* A claim that some storage holds a part of a variable at the site. */
struct go_claim {
    const struct site *site;
    struct go_storage storage;
    struct go_storage whole; /* of a variable that lives in memory; else its size is 0 */
    bool is_passed;          /* the caller filled it */
    bool starts_as_passed;   /* the caller filled it, and the function may have since */
    bool is_integer;
    bool follows_vectors; /* it began as a claim on a vector register */
    bool may_be_result;   /* the function has a named result that could be taken for it */
    uint32_t declared_at; /* a line */
    link_addr since;      /* from here to the site the claim is that it is not written */
};

static inline const struct accesses *go_accesses_of(struct subprogram *subprogram,
                                                    const struct insn *insn)
{
    return subprogram_accesses(subprogram) + (insn - subprogram->code->insns);
}

/* For each instruction, with the registers that concern the claim. */
static inline const struct accesses *go_claim_accesses(const struct go_claim *claim)
{
    struct subprogram *subprogram = claim->site->subprogram;
    return claim->follows_vectors ? subprogram_accesses_with_vectors(subprogram)
                                  : subprogram_accesses(subprogram);
}

static inline const struct accesses *go_accesses_for(const struct go_claim *claim,
                                                     const struct insn *insn)
{
    return go_claim_accesses(claim) + (insn - claim->site->subprogram->code->insns);
}

bool go_storage_overlaps(struct go_storage a, struct go_storage b);
/* Where the instruction only takes an address, this is the first byte there. */
struct go_storage go_stack_operand(const struct accesses *accesses);
bool go_reads(const struct accesses *accesses, struct go_storage storage);
bool go_writes(const struct accesses *accesses, struct go_storage storage);
/* Whether it writes the storage, or is a call that may. */
bool go_changes(const struct insn *insn, const struct accesses *accesses,
                struct go_storage storage);
bool go_takes_address(const struct accesses *accesses, const struct go_claim *claim);
/* Of an instruction that copies. False if it is neither a register nor in the stack. */
bool go_copy_source(const struct subprogram *subprogram, const struct accesses *accesses,
                    struct go_storage *source);
bool go_copy_target(const struct accesses *accesses, struct go_storage *target);

/* Appends the instructions that may be the last to write the storage. False if a path has none. */
bool go_find_writers(const struct go_claim *claim, const struct insn *before, insn_refs *writers);
/* Whether on every path to the site, the last change to either was a copy from the other. */
bool go_holds_same(const struct go_claim *claim, struct go_storage twin);
/* Whether every path to the site fills the storage, and none then spoils it. */
bool go_is_filled(const struct go_claim *claim);
/* Whether the body may read it. If not, assignments to it may have been dropped. */
bool go_is_ever_read(const struct go_claim *claim);
/* Whether an earlier line has still to store there. */
bool go_awaits_store(const struct go_claim *claim);
