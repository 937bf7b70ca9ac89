/* Follows one register, which goes by its DWARF number, through a subprogram's instructions. */
#pragma once

#include "symdb/sites/code.h"

/* Appends, for each path from `start` on, the first instruction that reads the register, or that
 * hands it over: a call, a return or a jump out. A path on which it is overwritten adds nothing. */
void register_consumers(struct subprogram *subprogram, const struct insn *start, unsigned number,
                        insn_refs *consumers);
/* Appends, for each path to `insn`, the last instruction that may have set the register: a call, or
 * one that writes it. NULL stands for the entry. False if some path can't be followed. */
bool register_producers(struct subprogram *subprogram, const struct insn *insn, unsigned number,
                        insn_refs *producers);
/* The last instruction of the block before `insn`, other than a call, that writes the register;
 * or NULL. */
const struct insn *register_last_writer(struct subprogram *subprogram, const struct insn *insn,
                                        unsigned number);

/* The registers that the instruction uses, among which `number` is sure to show. False if unknown.
 */
bool insn_access(struct module *module, const struct insn *insn, unsigned number,
                 struct register_access *access);
/* Whether the code that is called is seen never to write the register. */
bool call_leaves_alone(struct module *module, const struct insn *call, unsigned number);
/* False if that is not known. */
bool insn_reads(struct subprogram *subprogram, const struct insn *insn, unsigned number);
/* Whether the subprogram, or one that it passes the register to, reads what it held at the entry.
 */
bool subprogram_reads_argument(struct subprogram *subprogram, unsigned number);
/* The subprogram that a direct call or jump enters, or NULL. */
struct subprogram *subprogram_called_by(struct module *module, const struct insn *insn);
