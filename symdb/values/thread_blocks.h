/* Where the loader has put a library's thread-locals, for the thread that hits a probe. */
#pragma once

#include "symdb/files/symbols.h"
#include "symdb/values/place.h"

/* Whether the library's code finds a thread-local, or the block of them, through this GOT slot. */
bool is_thread_relocation(const struct module *module, const struct elf_relocation *relocation);
/* The address of such a relocation's symbol, or of the library's own block if it has none. */
const struct ir *thread_relocation_target(struct context *cx,
                                          const struct elf_relocation *relocation);
