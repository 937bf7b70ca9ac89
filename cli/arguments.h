/* Reads the command line. Options may stand anywhere before "--". */
#pragma once

#include "cli/cli.h"

/* Fills in a zeroed invocation, which the caller deinitializes also after a failure. */
struct symdb_error *parse_arguments(int argc, char **argv, struct invocation *in);
void invocation_deinit(struct invocation *in);
