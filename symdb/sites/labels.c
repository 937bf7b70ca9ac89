#include "symdb/sites/labels.h"

#include "symdb/dwarf/lists.h"

typedef VEC(const struct insn *) jump_list;

/* Empty where the variable has no location. */
static struct bytes location_at(struct die variable, struct attr list, link_addr address)
{
    struct list_reader reader = locations_open(variable, list);
    for (struct location_entry entry; list_next(&reader, &entry);)
        if (entry.range.low <= address && address < entry.range.high)
            return entry.expression;
    return (struct bytes){0};
}

static bool same_location(struct bytes a, struct bytes b)
{
    return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}

/* A location that runs into the address and past the site's view is the proof, if some jump does
 * not have it and it then gives way to none, to an entry value or to that jump's: paths merge
 * there. */
static bool shows_label(const struct site *site, struct die variable, const jump_list *jumps)
{
    struct attr list = die_attr(variable, DW_AT_location);
    struct bytes before = {0};
    if (!list.form || attr_is_block(list))
        return false;
    struct list_reader reader = locations_open(variable, list);
    for (struct location_entry entry; list_next(&reader, &entry);)
        if (entry.range.low < site->address && entry.range.high == site->address &&
            entry.high_view > site->view)
            before = entry.expression;
    if (!before.size)
        return false;
    struct bytes after = location_at(variable, list, site->address);
    bool is_lost =
        !after.size || after.data[0] == DW_OP_entry_value || after.data[0] == DW_OP_GNU_entry_value;
    vec_each (jump, jumps) {
        struct bytes there = location_at(variable, list, (*jump)->address);
        /* A jump may know as a constant what a register holds as well. */
        bool is_value = there.size && there.data[there.size - 1] == DW_OP_stack_value &&
                        there.data[0] != DW_OP_entry_value &&
                        there.data[0] != DW_OP_GNU_entry_value;
        if (!same_location(there, before) &&
            (same_location(there, after) || (is_lost && !is_value)))
            return true;
    }
    return false;
}

void exclude_jumps_past(struct site *site)
{
    const struct code *code = site->routine->code;
    const struct insn *insn = site->insn;
    AUTO_VEC jump_list jumps = {0};
    if (!insn || !insn->is_target || site->view == LAST_VIEW || insn == code->insns ||
        !code_next(code, insn - 1))
        return;
    const struct block *block = &code->blocks[insn->block];
    bool falls_in = false;
    for (uint32_t i = 0; i < block->predecessor_count; i++) {
        const struct insn *last = &code->insns[code->blocks[block->predecessors[i]].end - 1];
        falls_in |= last == insn - 1;
        if (last->target == site->address && last->flow != FLOW_CALL)
            vec_push(&jumps, last);
    }
    for (const struct scope *scope = site->scope; scope && falls_in; scope = scope->parent) {
        die_each_child (child, scope->die) {
            if (!child.abbrev->has_location || !shows_label(site, child, &jumps))
                continue;
            site->back_edges = vec_keep(&site->routine->module->arena, &jumps);
            site->back_edge_count = jumps.count;
            return;
        }
    }
}
