#include "symdb/values/frame_accesses.h"

#include "symdb/index/frames.h"

static struct accesses accesses_from_cfa(struct module *module, const struct insn *insn)
{
    struct accesses accesses = decoder_accesses(&module->decoder, insn);
    if (!accesses.reads_stack && !accesses.writes_stack && !accesses.names_stack)
        return accesses;

    unsigned base;
    int64_t depth;
    if (module_frame_rule(module, insn->address, &base, &depth) &&
        base == module->arch->stack_pointer)
        accesses.offset -= depth;
    else
        accesses.reads_stack = accesses.writes_stack = accesses.names_stack = false;
    return accesses;
}

const struct accesses *subprogram_accesses(struct subprogram *subprogram)
{
    struct module *module = subprogram->module;
    const struct code *code = subprogram_code(subprogram);
    struct accesses *all = table_get(&module->derived, (uintptr_t)code).pointer;
    if (all)
        return all;

    all = arena_alloc(&module->arena, code->count + 1, sizeof(*all));
    for (size_t i = 0; i < code->count; i++)
        all[i] = accesses_from_cfa(module, &code->insns[i]);

    table_slot(&module->derived, (uintptr_t)code)->pointer = all;
    return all;
}

static void add_vectors(struct decoder *decoder, const struct insn *insn, struct accesses *accesses)
{
    struct vector_access vectors;
    if (!decoder->arch->vector_access(decoder, insn, &vectors)) {
        accesses->writes |= decoder->arch->vector_registers;
        return;
    }

    accesses->reads |= vectors.reads;
    accesses->writes |= vectors.writes;

    bool is_between_registers = vectors.reads && vectors.writes;
    if (vectors.copies)
        accesses->copies = is_between_registers || accesses->reads_stack || accesses->writes_stack;
}

const struct accesses *subprogram_accesses_with_vectors(struct subprogram *subprogram)
{
    struct module *module = subprogram->module;
    const struct accesses *general = subprogram_accesses(subprogram);
    struct accesses *all = table_get(&module->derived, (uintptr_t)general).pointer;
    if (all)
        return all;

    const struct code *code = subprogram_code(subprogram);
    all = arena_copy(&module->arena, general, code->count + 1, sizeof(*all));
    for (size_t i = 0; module->arch->vector_access && i < code->count; i++)
        add_vectors(&module->decoder, &code->insns[i], &all[i]);

    table_slot(&module->derived, (uintptr_t)general)->pointer = all;
    return all;
}
