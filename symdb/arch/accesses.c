#include "symdb/arch/accesses.h"

struct accesses decoder_accesses(struct decoder *decoder, const struct insn *insn)
{
    if (insn->is_padding)
        return (struct accesses){0};

    struct register_access registers;
    if (!decoder_register_access(decoder, insn, &registers))
        return (struct accesses){.writes = UINT64_MAX};

    /* The decoder still has the instruction, with its details. */
    struct accesses accesses = {.reads = registers.reads, .writes = registers.writes};
    decoder->arch->add_accesses(decoder, decoder->scratch, &accesses);
    return accesses;
}

bool mnemonic_starts_with_any(const cs_insn *decoded, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (starts_with(decoded->mnemonic, *prefixes))
            return true;
    return false;
}
