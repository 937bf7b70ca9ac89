/* Downloads through libdebuginfod, which is loaded only when a server must be asked: linking it
 * would add 8 ms to every start. */
#pragma once

#include "symdb/files/elf_file.h"
#include "symdb/files/env.h"

/* `kind` is "debuginfo" or "executable". Earlier downloads are found even offline. The file's
 * build-id is checked. The error is one line that says what became of the request. */
struct symdb_error *debuginfod_fetch(struct env *env, const char *kind, const char *build_id,
                                     struct elf_file **file);
/* An open source file, or -1. */
int debuginfod_fetch_source(struct env *env, const char *build_id, const char *path);
void debuginfod_release(struct env *env);
