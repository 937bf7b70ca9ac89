/* Files of probes, as editors on any system save them. */
#pragma once

#include "cli/cli.h"

/* Appends the probes in the -f files, which then belong to the invocation. Fails if the list is
 * still empty. */
struct symdb_error *read_probe_files(struct invocation *in, word_list *probes);
/* Appends the words from a position on, and then does the same. */
struct symdb_error *gather_probes(struct invocation *in, size_t first_word, word_list *probes);
/* If the error is about a probe from a file, makes it start with the file and line. */
void add_probe_line(const struct invocation *in, struct symdb_error *error);
