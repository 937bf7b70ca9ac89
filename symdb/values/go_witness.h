/* What a Go function's instructions say of a register or stack slot at a site.
 *
 * Go's location lists name a slot before it is filled, and go on naming it after the variable has
 * got a new value elsewhere. The compiler also puts off arithmetic until its result is needed, so
 * an assignment may not have happened yet on the lines after it. */
#pragma once

#include "symdb/arch/accesses.h"
#include "symdb/sites/register_flow.h"
#include "symdb/values/names.h"

struct go_storage {
    bool is_register;
    unsigned number;
    int64_t offset; /* from the CFA */
    uint64_t size;
};

/* A claim that some storage holds a part of a variable at the site. */
struct go_claim {
    const struct site *site;
    struct go_storage storage;
    struct go_storage whole; /* of a variable that lives in memory; else its size is 0 */
    bool is_passed;          /* the caller filled it */
    bool is_integer;
    uint32_t declared_at; /* a line */
    link_addr since;      /* from here to the site the claim is that it is not written */
};

bool go_storage_overlaps(struct go_storage a, struct go_storage b);
/* Of an instruction that copies. False if it is neither a general register nor in the stack. */
bool go_copy_source(const struct routine *routine, const struct accesses *accesses,
                    struct go_storage *source);
/* The instruction's line in the site's own function, which for inlined code is that of the call.
 * 0 if it is not part of that function. */
uint32_t go_own_line(const struct site *site, const struct insn *insn);

/* Appends the instructions that may be the last to write the storage. False if a path has none. */
bool go_find_writers(const struct go_claim *claim, const struct insn *before, insn_refs *writers);
/* Whether every path to the site fills the storage, and none then spoils it. */
bool go_is_filled(const struct go_claim *claim);
/* Whether the body may read it. If not, assignments to it may have been dropped. */
bool go_is_ever_read(const struct go_claim *claim);
/* Whether an earlier line has still to store there. */
bool go_awaits_store(const struct go_claim *claim);
/* Whether the site's line or a later one uses the value, and no earlier line seems to have made a
 * newer one from it, or has still to. */
bool go_is_current(const struct go_claim *claim);
