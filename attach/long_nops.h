/* Keeps the kernel from turning a probe on a 5-byte nop into a call.
 *
 * Linux 6.18 to 7.1 do that at the first hit, to save the trap. The call pushes its return address
 * into the red zone, where a leaf function keeps its variables. But if the kernel once finds no
 * room for the call's trampoline, it never tries that uprobe again, in any process. So a child of
 * symtap takes the first hit, with every address in a call's reach taken. It then takes a second
 * one with room to spare, which proves the result on any kernel, whatever its version. */
#pragma once

#include "attach/uprobe.h"

bool is_on_long_nop(const struct uprobe *uprobe);

/* Makes that trial for uprobes on long nops of one file, and sets the flag in `stays_trap` of each
 * that has passed. The result holds as long as the returned link is open. -1 if no link could be
 * made: then no flag is set. */
int long_nops_keep_as_traps(int file, const uprobe_list *nops, bool *stays_trap);
