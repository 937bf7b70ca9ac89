#include "symdb/sites/code.h"

#include <inttypes.h>

#include "symdb/sites/blocks.h"
#include "symdb/sites/decoding.h"

struct code *subprogram_code(struct subprogram *subprogram)
{
    if (subprogram->code)
        return subprogram->code;

    struct code *code = arena_new(&subprogram->module->arena, struct code);
    subprogram->code = code;
    decode_subprogram(subprogram, code);
    prove_instructions(subprogram, code);
    find_blocks(subprogram, code);
    return code;
}

void warn_of_undecoded(struct subprogram *subprogram)
{
    const struct code *code = subprogram_code(subprogram);
    if (!code->is_whole)
        env_warn(subprogram->module->env,
                 "part of %s does not decode as instructions, first at 0x%" PRIx64
                 ", and is left out",
                 subprogram->name, code->first_gap);
}
