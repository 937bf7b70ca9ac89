/* Chooses the instruction that each site is attached to. All sites of an instruction move
 * together, and never past other sites, so their order holds. */
#include <inttypes.h>

#include "symdb/compile/planning.h"
#include "symdb/sites/moves.h"

/* The sites of one instruction. */
struct group {
    struct draft *first, *end;
    struct leeway leeway;
};

static int compare_drafts(const void *a, const void *b)
{
    const struct draft *x = a, *y = b;
    return ORDER(x->planned.file, y->planned.file) ?: ORDER(x->site.address, y->site.address) ?: ORDER(x->phase, y->phase) ?:
           ORDER(x->site.view, y->site.view) ?: ORDER(x->planned.probe, y->planned.probe) ?: ORDER(x->rank, y->rank) ?: ORDER(x->sequence, y->sequence);
}

static void place_group(struct group *group, bool exact, bool is_portable)
{
    const struct insn *insn = leeway_probeable(&group->leeway), *attach = insn;
    if (insn && insn == group->first->site.insn && !exact)
        attach = leeway_cheaper(&group->leeway) ?: insn;
    if (insn && is_portable && attach->needs_dwarf) {
        for (struct draft *draft = group->first; draft < group->end; draft++)
            draft->needs_dwarf = true;
        return;
    }

    for (struct draft *draft = group->first; insn && draft < group->end; draft++) {
        const struct elf_file *elf = draft->site.subprogram->module->elf;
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
        group = (struct group){first, first, {&first->site, lowest, UINT64_MAX}};
        for (; group.end < end && group.end->planned.file == first->planned.file &&
               group.end->site.address == first->site.address;
             group.end++)
            leeway_narrow(&group.leeway, &group.end->site,
                          planner->plan->ops.at + group.end->planned.first_op,
                          group.end->planned.op_count);
        if (group.end < end && group.end->planned.file == first->planned.file)
            group.leeway.highest = group.end->site.address;
        /* Without unwind information, a stripped copy can prove no more than a function's start. */
        bool may_be_stripped =
            planner->request->is_portable &&
            !index_extent_at(&first->site.subprogram->module->index, first->site.address);
        place_group(&group, planner->db->env.options.exact || may_be_stripped,
                    planner->request->is_portable);
    }
}

static struct symdb_error *refusal(const struct draft *draft)
{
    if (draft->needs_dwarf)
        return error_hint(error_new(SYMDB_FAILED,
                                    "%s (0x%" PRIx64
                                    ") can't go in a plan: only DWARF proves that an instruction "
                                    "starts there, as after a computed goto",
                                    site_describe(&draft->site), draft->site.address),
                          "trace it without a plan");
    if (draft->planned.flags & SITE_REPORTS)
        return site_refusal(&draft->site);
    return error_hint(site_unprobeable(&draft->site),
                      "another site depends on it, so some of its values or hits will "
                      "be reported as not seen");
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
            return error_in_probe(refusal(draft), planner->request->probes[draft->planned.probe]);
    vec_each (draft, &planner->drafts)
        if (!draft->attach && !draft->counts_calls)
            env_warn_of(&planner->db->env, refusal(draft));
    return NULL;
}

struct symdb_error *place_drafts(struct planner *planner)
{
    vec_sort(&planner->drafts, compare_drafts);
    place_groups(planner);
    return judge_refusals(planner);
}
