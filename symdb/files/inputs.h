/* What an answer was read from: telling one content from another, and noticing a change. */
#pragma once

#include "symdb/files/elf_file.h"
#include "symdb/files/env.h"

/* A hash of all of the file, for naming cache entries; 0 for NULL, or if the cache is off. A
 * build-id would not do: stripping and patching keep it, and a build may be given any. A large
 * file is read once, and then known by its inode and times. */
uint64_t input_fingerprint(struct env *env, const struct elf_file *file);
/* Records the state of a file for inputs_check. It may be NULL, and else must stay open. */
void input_watch(struct env *env, const struct elf_file *file);
/* The files that are watched, by position. NULL after the last. */
const struct elf_file *input_file(const struct env *env, size_t position);
/* An error if a watched file has been written to, or a cache entry in use has been cut. A mapping
 * shows such a change at once, so what was read from it may be a mix. */
struct symdb_error *inputs_check(struct env *env);
/* The same after a long use, in which a file may well be touched: new times are no error if the
 * content has the fingerprint that it had. */
struct symdb_error *inputs_check_content(struct env *env);
