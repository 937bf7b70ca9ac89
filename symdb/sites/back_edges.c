#include "symdb/sites/back_edges.h"

static bool scope_holds_block(const struct scope *scope, const struct code *code,
                              const struct block *block)
{
    for (uint32_t i = block->first; i < block->end; i++) {
        const struct insn *insn = &code->insns[i];
        if (!insn->is_padding && !scope_holds(scope, insn->address))
            return false;
    }
    return true;
}

/* Whether control gets from the entry to `jump` with no instruction of another function between.
 * Then the loop is the instance's own, and not one in which the caller calls it again. */
static bool loops_within(const struct site *entry, const struct insn *jump)
{
    const struct code *code = entry->subprogram->code;
    AUTO_FREE bool *is_seen = must_calloc(code->block_count, sizeof(bool));
    AUTO_VEC VEC(uint32_t) pending = {0};
    vec_push(&pending, jump->block);

    while (pending.count) {
        const struct block *block = &code->blocks[pending.at[--pending.count]];
        if (!scope_holds_block(entry->scope, code, block))
            return false;
        if (block == code_block_of(code, entry->insn))
            continue;

        bool starts_subprogram = block_first_insn(code, block)->address == entry->subprogram->entry;
        if (starts_subprogram || !block->predecessor_count)
            return false;

        for (uint32_t i = 0; i < block->predecessor_count; i++) {
            uint32_t before = block->predecessors[i];
            if (!is_seen[before])
                vec_push(&pending, before);
            is_seen[before] = true;
        }
    }
    return true;
}

/* `from` is the last instruction of a block that leads to the entry. */
static bool is_back_edge(const struct site *entry, const struct insn *from)
{
    if (from->target != entry->address || from->flow == FLOW_CALL)
        return false;
    if (site_is_inlined(entry))
        return loops_within(entry, from);

    bool is_in_prologue =
        from->address >= entry->subprogram->entry && from->address < entry->address;
    return !is_in_prologue;
}

void find_back_edges(struct site *entry)
{
    if (!entry->insn || !entry->insn->is_target)
        return;

    const struct code *code = entry->subprogram->code;
    const struct block *block = code_block_of(code, entry->insn);
    AUTO_VEC insn_refs edges = {0};
    for (uint32_t i = 0; i < block->predecessor_count; i++) {
        const struct insn *from = block_way_in(code, block, i);
        if (is_back_edge(entry, from))
            vec_push(&edges, from);
    }

    entry->back_edges = vec_keep(&entry->subprogram->module->arena, &edges);
    entry->back_edge_count = edges.count;
}
