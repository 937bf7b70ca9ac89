/* What symtap says about itself. */
#pragma once

#include "cli/cli.h"

/* For a bare `symtap`: the commands and one example. */
void print_introduction(void);
/* `command` may be NULL. */
void print_help(const struct command *command);
