/* Chooses the instruction that each site is attached to.
 *
 * A site may stand on another instruction of its basic block if those in between change nothing
 * that its program reads: the same program then gives the same values as often. This gets a site
 * off an instruction that the kernel won't take, and on to one that it emulates, which costs a
 * seventh of one that it single-steps. All sites of an instruction move together, and never past
 * other sites, so their order holds. */
#include <inttypes.h>

#include "symdb/plan/planning.h"

enum {
    FARTHEST_MOVE = 8
};

/* The sites of one instruction. */
struct group {
    struct draft *first, *end;
    const struct insn *insn;
    const struct code *code;
    const struct arch *arch;
    uint64_t cells; /* that their programs read */
    bool reads_memory, is_pinned;
    link_addr lowest, highest;
};

static int compare_drafts(const void *a, const void *b)
{
    const struct draft *x = a, *y = b;
    return ORDER(x->planned.file, y->planned.file) ?: ORDER(x->site.address, y->site.address) ?: ORDER(x->phase, y->phase) ?:
           ORDER(x->site.view, y->site.view) ?: ORDER(x->planned.probe, y->planned.probe) ?: ORDER(x->rank, y->rank) ?: ORDER(x->sequence, y->sequence);
}

static void note_reads(struct group *group, const struct plan *plan, const struct draft *draft)
{
    const struct fetch_op *op = plan->ops.at + draft->planned.first_op;
    for (uint32_t i = 0; i < draft->planned.op_count; i++, op++) {
        group->cells |= (op->a <= FETCH_FLAGS ? UINT64_C(1) << op->a : 0) |
                        (op->b <= FETCH_FLAGS ? UINT64_C(1) << op->b : 0);
        group->reads_memory |=
            op->code == FETCH_LOAD || op->code == FETCH_PUT_MEMORY || op->code == FETCH_PUT_STRING;
    }
    group->is_pinned |= draft->site.role == SITE_INSTRUCTION || draft->site.marker;
}

static bool can_cross(const struct group *group, const struct insn *insn, bool must_not_fault)
{
    struct effects effects = group->arch->effects(insn);
    return effects.known && !(effects.writes & group->cells) &&
           !(effects.stores && (group->reads_memory || must_not_fault)) &&
           !(effects.may_fault && must_not_fault);
}

/* A case of a jump table shows only as the start of a line row. None is right at the entry. */
static bool may_be_jumped_to(const struct group *group, const struct insn *insn)
{
    const struct routine *routine = group->first->site.routine;
    if (insn->is_target || !group->code->has_indirect_jump ||
        group->insn->address == routine->entry)
        return insn->is_target;
    const struct row *row = routine_row_at(routine, insn->address);
    return !row || row->address == insn->address;
}

/* The kernel keeps one semaphore for an instruction, so a probe there that has none would shut out
 * every tracer of the marker, or be shut out by one. */
static bool has_semaphore(struct module *module, link_addr address)
{
    vec_each (marker, module_markers(module))
        if (marker->address == address && marker->semaphore)
            return true;
    return false;
}

static const struct insn *search_forward(const struct group *group, bool for_speed)
{
    struct module *module = group->first->site.routine->module;
    const struct insn *insn = group->insn;
    for (int i = 0; i < FARTHEST_MOVE && can_cross(group, insn, for_speed); i++) {
        insn = code_next(group->code, insn);
        if (!insn || may_be_jumped_to(group, insn) || !insn->is_proven ||
            insn->address > group->highest || index_symbols_at(&module->index, insn->address).count)
            break;
        if (for_speed ? insn->is_emulated && !has_semaphore(module, insn->address) : !insn->hazard)
            return insn;
    }
    return NULL;
}

static const struct insn *search_backward(const struct group *group)
{
    const struct insn *insn = group->insn;
    for (int i = 0;
         i < FARTHEST_MOVE && insn > group->code->insns && !may_be_jumped_to(group, insn) &&
         insn->address != group->first->site.routine->entry;
         i++) {
        if (code_next(group->code, insn - 1) != insn || !(--insn)->is_proven ||
            insn->address < group->lowest || !can_cross(group, insn, false))
            break;
        if (!insn->hazard)
            return insn;
    }
    return NULL;
}

static void place_group(struct group *group, bool exact)
{
    const struct insn *insn = group->insn, *attach = insn;
    if (insn && insn->hazard)
        insn = attach = group->is_pinned ? NULL : search_forward(group, false) ?: search_backward(group);
    else if (insn && !insn->is_emulated && !exact && !group->is_pinned &&
             !group->code->has_unknown_targets)
        attach = search_forward(group, true) ?: insn;
    for (struct draft *draft = group->first; insn && draft < group->end; draft++) {
        const struct elf_file *elf = draft->site.routine->module->elf;
        draft->attach = attach;
        draft->planned.address = insn->address;
        draft->planned.offset = elf_offset_of(elf, insn->address);
        draft->planned.attach_address = attach->address;
        draft->planned.attach_offset = elf_offset_of(elf, attach->address);
        draft->planned.length = attach->length;
        memcpy(draft->planned.bytes, attach->bytes, attach->length);
    }
}

static void place_groups(struct planner *planner)
{
    struct draft *end = planner->drafts.at + planner->drafts.count;
    struct group group = {.end = planner->drafts.at};
    while (group.end < end) {
        struct draft *first = group.end;
        bool follows =
            group.first && group.first->planned.file == first->planned.file && group.first->attach;
        link_addr lowest = follows ? group.first->attach->address : 0;
        group = (struct group){first,
                               first,
                               first->site.insn,
                               first->site.routine->code,
                               first->site.routine->module->arch,
                               .lowest = lowest};
        for (; group.end < end && group.end->planned.file == first->planned.file &&
               group.end->site.address == first->site.address;
             group.end++)
            note_reads(&group, planner->plan, group.end);
        group.highest = group.end < end && group.end->planned.file == first->planned.file
                            ? group.end->site.address
                            : UINT64_MAX;
        /* Without unwind information, a stripped copy can prove no more than a function's start. */
        bool may_be_stripped =
            planner->request->is_portable &&
            !index_extent_at(&first->site.routine->module->index, first->site.address);
        place_group(&group, planner->db->env.options.exact || may_be_stripped);
    }
}

static struct symdb_error *refusal(const struct draft *draft)
{
    const struct site *site = &draft->site;
    struct symdb_error *error = error_new(
        SYMDB_FAILED, "%s (0x%" PRIx64 ") can't be probed: %s", site_describe(site), site->address,
        site->insn ? site->insn->hazard : "nothing proves that an instruction starts there");
    if (!(draft->planned.flags & SITE_REPORTS))
        return error_hint(error, "another site depends on it, so some of its values or hits will "
                                 "be reported as not seen");
    if (site->insn && site->role != SITE_INSTRUCTION)
        error_hint(error,
                   "no instruction beside it has the same values; fewer expressions may help");
    return error_hint(error, "symtap disasm %s '%s' marks such instructions",
                      site->routine->module->elf->path, site->routine->name);
}

/* One bad site costs that site alone, unless its probe has no other. */
static struct symdb_error *judge_refusals(struct planner *planner)
{
    AUTO_FREE size_t *survivors = must_calloc(planner->plan->probes.count, sizeof(*survivors));
    vec_each (draft, &planner->drafts)
        survivors[draft->planned.probe] += draft->attach && draft->planned.flags & SITE_REPORTS;
    vec_each (draft, &planner->drafts)
        if (!draft->attach && draft->planned.flags & SITE_REPORTS &&
            !survivors[draft->planned.probe])
            return refusal(draft);
    vec_each (draft, &planner->drafts)
        if (!draft->attach)
            env_warn_of(&planner->db->env, refusal(draft));
    return NULL;
}

struct symdb_error *place_drafts(struct planner *planner)
{
    vec_sort(&planner->drafts, compare_drafts);
    place_groups(planner);
    return judge_refusals(planner);
}
