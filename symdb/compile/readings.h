/* Writes the operations for the expressions of the probe in hand, at one site. An expression that
 * fails there gets a reason in place of its value, and its error goes to diagnostics.h. */
#pragma once

#include "symdb/compile/program.h"

/* Captures the probe's value at `position`, or each of them if it is a group such as $vars. */
void read_value(struct program *program, size_t position);

/* Makes it a site that reports, and writes its condition, its measure and its values. `at_start`
 * may be NULL. It says for each value whether the start of a pair has captured it already. */
void program_report(struct program *program, const bool *at_start);
