/* A function's instructions. */
#include "symdb/query/query.h"
#include "symdb/sites/targets.h"

struct disassembly {
    struct table shown; /* the subprograms so far */
    instruction_fn *visit;
    void *context;
};

/* A jump or call out of the subprogram is followed by the name of its target. */
static void describe(struct subprogram *subprogram, const struct insn *insn, struct text *text)
{
    struct module *module = subprogram->module;
    decoder_describe(&module->decoder, insn, text);
    if (!insn->target || subprogram_holds(subprogram, insn->target))
        return;

    ix_symbols symbols = index_symbols_at(&module->index, insn->target);
    if (symbols.count)
        text_format(text, " <%s>", index_string(&module->index, symbols.at[0].name));
}

/* Does nothing if it has been shown before. */
static void visit_subprogram(struct disassembly *disassembly, struct subprogram *subprogram)
{
    union table_value *is_shown = table_slot(&disassembly->shown, (uintptr_t)subprogram);
    if (is_shown->number)
        return;
    is_shown->number = true;

    const struct elf_file *elf = subprogram->module->elf;
    const struct code *code = subprogram_code(subprogram);
    AUTO_TEXT struct text text = {0};
    for (const struct insn *insn = code->insns; insn < code->insns + code->count; insn++) {
        struct site site = site_at(subprogram, insn->address, SITE_INSTRUCTION);
        text.length = 0;
        describe(subprogram, insn, &text);

        struct instruction instruction = {
            .path = elf->path,
            .subprogram = subprogram->name,
            .at = {.function = site.function, .file = site.file, .line = site.line},
            .address = insn->address,
            .offset = elf_offset_of(elf, insn->address).bytes,
            .entry = subprogram->entry,
            .bytes = insn->bytes,
            .length = insn->length,
            .text = text_string(&text),
            .refusal = insn->is_proven ? insn->hazard : "nothing proves that this is code",
            .is_emulated = insn->is_emulated,
        };
        disassembly->visit(disassembly->context, &instruction);
    }

    warn_of_undecoded(subprogram);
}

/* A function that is only ever inlined is shown in its callers. */
static void visit_sites(struct disassembly *disassembly, const site_list *sites)
{
    bool has_own_code = false;
    vec_each (site, sites)
        has_own_code |= !site_is_inlined(site);

    vec_each (site, sites)
        if (!has_own_code || !site_is_inlined(site))
            visit_subprogram(disassembly, site->subprogram);
}

/* The functions that only .eh_frame knows, which a stripped file is full of. */
static void visit_nameless(struct disassembly *disassembly, struct module *module)
{
    vec_each (extent, &module->index.extents) {
        if (elf_is_plt(module->elf, extent->low))
            continue;

        struct subprogram *subprogram = subprogram_at(module, extent->low);
        if (subprogram)
            visit_subprogram(disassembly, subprogram);
    }
}

struct symdb_error *query_instructions(struct symdb *db, const char *function,
                                       instruction_fn *visit, void *context)
{
    struct arena arena = {0};
    struct point point;
    AUTO_VEC site_list sites = {0};
    struct symdb_error *error = point_parse(&arena, function, &point);
    if (!error)
        error = targets_sites(db, &point, &sites);

    struct disassembly disassembly = {.visit = visit, .context = context};
    visit_sites(&disassembly, &sites);
    if (!error && equal(function, "*"))
        vec_each (module, &db->targets)
            visit_nameless(&disassembly, *module);

    table_deinit(&disassembly.shown);
    arena_deinit(&arena);
    return error;
}
