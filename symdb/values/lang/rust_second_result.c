#include "symdb/values/lang/rust_second_result.h"

#include "symdb/sites/register_flow.h"

/* A search over the paths that leave a function. */
struct search {
    struct subprogram *function;
    unsigned first, second; /* the result registers */

    /* What it has found on some path: */
    bool is_set, is_forwarded, is_unclear;
};

static bool is_only_returned(const struct search *search, const struct insn *writer)
{
    struct subprogram *function = search->function;

    /* mul and div write rdx in passing. */
    struct register_access access;
    if (!decoder_register_access(&function->module->decoder, writer, &access) ||
        access.writes != UINT64_C(1) << search->second)
        return false;

    AUTO_VEC insn_refs consumers = {0};
    register_consumers(function, code_next(function->code, writer), search->second, &consumers);
    vec_each (consumer, &consumers)
        if ((*consumer)->flow != FLOW_RETURN)
            return false;
    return true;
}

static bool gives_first_register(const struct search *search, const struct insn *call,
                                 const struct insn *exit)
{
    AUTO_VEC insn_refs producers = {0};
    register_producers(search->function, exit, search->first, &producers);

    vec_each (producer, &producers)
        if (*producer == call)
            return true;
    return false;
}

static void add_return(struct search *search, const struct insn *exit)
{
    AUTO_VEC insn_refs producers = {0};
    if (!register_producers(search->function, exit, search->second, &producers))
        search->is_unclear = true;

    vec_each (producer, &producers) {
        const struct insn *insn = *producer; /* NULL for the entry */
        if (insn && insn->flow == FLOW_CALL)
            search->is_forwarded |= gives_first_register(search, insn, exit);
        else if (insn && is_only_returned(search, insn))
            search->is_set = true;
        else
            search->is_unclear = true;
    }
}

enum second_result rust_second_result(struct subprogram *function)
{
    const uint8_t *registers = function->module->arch->rust_abi.results.at;
    struct search search = {.function = function, .first = registers[0], .second = registers[1]};

    const struct code *code = subprogram_code(function);
    for (const struct insn *insn = code->insns; insn < code->insns + code->count; insn++) {
        if (insn->flow == FLOW_RETURN)
            add_return(&search, insn);
        else if (insn->flow == FLOW_JUMP && !subprogram_holds(function, insn->target))
            search.is_forwarded = true;
    }

    if (search.is_set)
        return SECOND_SET;
    if (search.is_forwarded)
        return SECOND_FORWARDED;
    return search.is_unclear ? SECOND_UNCLEAR : SECOND_CLOBBERED;
}
