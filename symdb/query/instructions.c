/* A function's instructions. */
#include "symdb/query/query.h"
#include "symdb/sites/targets.h"

static void visit_subprogram(struct subprogram *subprogram,
                             void (*visit)(void *, const struct instruction *), void *context)
{
    struct module *module = subprogram->module;
    const struct code *code = subprogram_code(subprogram);
    AUTO_TEXT struct text text = {0};
    for (const struct insn *insn = code->insns; insn < code->insns + code->count; insn++) {
        struct site site = site_at(subprogram, insn->address, SITE_INSTRUCTION);
        text.length = 0;
        decoder_describe(&module->decoder, insn, &text);
        ix_symbols symbols = insn->target && !subprogram_holds(subprogram, insn->target)
                                 ? index_symbols_at(&module->index, insn->target)
                                 : (ix_symbols){0};
        if (symbols.count)
            text_format(&text, " <%s>", index_string(&module->index, symbols.at->name));
        visit(context, &(struct instruction){module->elf->path,
                                             subprogram->name,
                                             {site.function, site.file, site.line},
                                             insn->address,
                                             elf_offset_of(module->elf, insn->address).bytes,
                                             subprogram->entry,
                                             insn->bytes,
                                             insn->length,
                                             text_string(&text),
                                             insn->is_proven ? insn->hazard
                                                             : "nothing proves that this is code",
                                             insn->is_emulated});
    }
    warn_of_undecoded(subprogram);
}

/* The functions that only .eh_frame knows, which a stripped file is full of. */
static void visit_nameless(struct module *module, struct table *seen,
                           void (*visit)(void *, const struct instruction *), void *context)
{
    vec_each (extent, &module->index.extents) {
        struct subprogram *subprogram =
            elf_is_plt(module->elf, extent->low) ? NULL : subprogram_at(module, extent->low);
        if (subprogram && !table_slot(seen, (uintptr_t)subprogram)->number++)
            visit_subprogram(subprogram, visit, context);
    }
}

struct symdb_error *query_instructions(struct symdb *db, const char *function,
                                       void (*visit)(void *, const struct instruction *),
                                       void *context)
{
    struct arena arena = {0};
    struct table seen = {0};
    struct point point;
    AUTO_VEC site_list sites = {0};
    struct symdb_error *error =
        point_parse(&arena, function, &point) ?: targets_sites(db, &point, &sites);
    bool has_copy = false;
    vec_each (site, &sites)
        has_copy |= !site_is_inlined(site);
    /* A function that is only ever inlined is shown in its callers. */
    vec_each (site, &sites)
        if ((!has_copy || !site_is_inlined(site)) &&
            !table_slot(&seen, (uintptr_t)site->subprogram)->number++)
            visit_subprogram(site->subprogram, visit, context);
    for (size_t i = 0; !error && equal(function, "*") && i < db->targets.count; i++)
        visit_nameless(db->targets.at[i], &seen, visit, context);
    table_deinit(&seen);
    arena_deinit(&arena);
    return error;
}
