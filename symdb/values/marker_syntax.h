/* A marker's operands are in the assembler syntax that its file was compiled with. */
#pragma once

#include "symdb/index/module.h"

/* An x86-64 operand in AT&T's syntax, whichever it is written in. NULL if the two syntaxes would
 * read it differently. */
const char *operand_in_att_syntax(struct arena *arena, const struct module *module,
                                  const char *operand);
