#include "symdb/sites/results.h"

#include "symdb/index/spelling.h"

enum {
    USE_WITHIN = 64
};

static bool result_is_read(struct routine *caller, const struct insn *insn, int *budget)
{
    struct module *module = caller->module;
    for (; insn && insn->flow != FLOW_CALL && --*budget > 0; insn = code_next(caller->code, insn)) {
        bool reads = false, writes = false;
        if (insn->flow == FLOW_RETURN)
            return !caller->scopes || die_inherited(caller->scopes->die, DW_AT_type).form;
        if (!insn->is_padding &&
            !decoder_register_use(&module->decoder, insn, module->arch->results.at[0], &reads,
                                  &writes))
            return false;
        if (reads || writes)
            return reads;
        if (insn->target && result_is_read(caller, code_find(caller->code, insn->target), budget))
            return true;
    }
    return false;
}

/* 1 if this call's result is used, 0 if it is not, -1 if these bytes are no call. */
static int use_at(struct module *module, link_addr address, link_addr callee)
{
    struct routine *caller = routine_at(module, address);
    const struct insn *call = caller ? code_find(routine_code(caller), address) : NULL;
    int budget = USE_WITHIN;
    if (!call || call->target != callee || (caller->entry == callee && call->flow != FLOW_CALL))
        return -1;
    if (call->flow != FLOW_CALL)
        return !caller->scopes || die_inherited(caller->scopes->die, DW_AT_type).form;
    return result_is_read(caller, code_next(caller->code, call), &budget);
}

bool routine_result_is_used(struct routine *routine)
{
    struct module *module = routine->module;
    bool is_local = true, is_called = false;
    ix_symbols symbols = index_symbols_at(&module->index, routine->entry);
    vec_each (symbol, &symbols)
        is_local &= !(symbol->flags & SYMBOL_GLOBAL);
    /* gcc renames a function whose result it drops. LLVM does not. */
    bool may_be_dropped = symbol_is_clone(routine->symbol) ||
                          (is_local && routine->is_optimized && !routine->marks_statements &&
                           routine->language != LANGUAGE_GO);
    if (!may_be_dropped)
        return true;
    const Elf64_Phdr *segment = elf_segment_at(module->elf, routine->entry);
    struct bytes code = segment ? elf_bytes_at(module->elf, segment->p_vaddr) : (struct bytes){0};
    for (size_t at = 0;
         segment && module->arch->find_call(code, segment->p_vaddr, routine->entry, &at); at++) {
        int use = use_at(module, segment->p_vaddr + at, routine->entry);
        if (use > 0)
            return true;
        is_called |= use == 0;
    }
    return !is_called;
}
