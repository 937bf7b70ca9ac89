/* Files by build-id: from earlier downloads, even offline, or else from the debuginfod servers.
 * No failure is remembered beyond the run. */
#pragma once

#include "symdb/files/downloads.h"
#include "symdb/files/env.h"

/* A debug file or an executable, which the caller closes. Its build-id is checked. The error is one
 * line that says what each server answered, or why none was asked. */
struct symdb_error *debuginfod_fetch(struct env *env, enum download_kind kind, const char *build_id,
                                     struct elf_file **file);
/* An open source file, or -1. Warns if a server that may have it failed to send it. */
int debuginfod_fetch_source(struct env *env, const char *build_id, const char *path);
/* Frees what the two above keep in `env`. */
void debuginfod_release(struct env *env);
