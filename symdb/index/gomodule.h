/* Finds Go's function table, and the address that its offsets count from.
 *
 * The table does not say: since Go 1.26 its field for that is 0, and before, a linker could leave
 * it to a relocation. Nor is it the start of .text, where cgo puts C code first. The runtime takes
 * it from `moduledata`, a variable that no symbol names in a stripped file. */
#pragma once

#include "symdb/index/gotable.h"

enum go_verdict {
    GO_ABSENT, /* the file is no Go program */
    GO_PROVEN,
    GO_UNKNOWN_LAYOUT,
    GO_CONTRADICTED, /* by the code */
};

/* Sets `place` only if the result is GO_PROVEN. */
enum go_verdict go_module_find(const struct elf_file *file, struct go_place *place);
/* Why the table is not used, or NULL if there is nothing to say. */
const char *go_verdict_reason(enum go_verdict verdict);
