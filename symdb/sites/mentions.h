/* The instructions of a file that call an address, jump to it or take it. Each search reads all of
 * the file's code, so it is for a few addresses only. */
#pragma once

#include "symdb/sites/code.h"

struct mention {
    struct subprogram *in;
    const struct insn *insn;
    size_t next_offset;
};

/* Searches the segment that `subprogram` is in. Start with a zeroed `mention`. */
bool next_mention_of(const struct subprogram *subprogram, link_addr address,
                     struct mention *mention);
/* The same for the subprogram's entry, leaving out its own loops. */
bool next_mention(const struct subprogram *subprogram, struct mention *mention);
