/* Groups first move forward, the last one first, so that each makes room for the one before it.
 * Those that are left then move backward, the first one first, for the same reason. */
#include "symdb/compile/cheap_places.h"

#include "symdb/compile/stand_in_programs.h"
#include "symdb/sites/no_return.h"

enum {
    LONGEST_LOOK = 64 /* instructions that are searched for a trap beside a branch */
};

struct mover {
    struct planner *planner;
    struct arena trees;       /* for the group in hand */
    unsigned lowest_cell;     /* that a stand-in's program may use */
    struct table trap_counts; /* of the groups that trap at an instruction, by trap_key */
};

/* No address reaches the top 16 bits, so those have the file. */
static uint64_t trap_key(const struct group *group, const struct insn *insn)
{
    return insn->address + ((uint64_t)group->first->planned.file << 48);
}

/* The instruction is in the group's file. */
static uint64_t traps_at(const struct mover *mover, const struct group *group,
                         const struct insn *insn)
{
    return table_get(&mover->trap_counts, trap_key(group, insn)).number;
}

static void count_traps(struct mover *mover, const struct group *group, const struct insn *insn,
                        int change)
{
    table_slot(&mover->trap_counts, trap_key(group, insn))->number += (uint64_t)change;
}

/* A saved plan may meet a stripped copy. Without unwind information, that can prove no more than a
 * function's start. */
static bool can_be_proven_later(const struct mover *mover, const struct group *group,
                                const struct insn *insn)
{
    const struct module *module = group->first->site.subprogram->module;
    if (!mover->planner->request->is_portable)
        return true;
    return !insn->needs_dwarf && index_extent_at(&module->index, insn->address);
}

static bool is_worth_moving(const struct group *group)
{
    return group->trap && group->trap == group->first->site.insn && !group->trap->is_emulated;
}

/* A call tree subtracts the cost of its traps, and so must know which of them a call has passed. */
static bool allows_stand_ins(const struct mover *mover)
{
    return !mover->planner->request->call_depth;
}

/* Forward */

/* avoid_calls.c takes sites off calls again, and can't undo a stand-in's program. */
static bool may_leave_calls_later(const struct plan_request *request)
{
    return request->avoids_calls || request->is_portable;
}

static void move_forward(struct mover *mover, struct group *group, link_addr highest)
{
    struct leeway leeway = group_leeway(mover->planner->plan, group);
    leeway.highest = highest;

    const struct insn *same_values = leeway_cheaper(&leeway);
    if (same_values && can_be_proven_later(mover, group, same_values)) {
        group_each (draft, group) {
            draft->attach = same_values;
            attach_site_to(&draft->planned, draft->site.subprogram->module, same_values);
        }
        group->trap = same_values;
        return;
    }

    struct stand_ins found;
    if (!allows_stand_ins(mover) || !find_stand_in_after(&leeway, &mover->trees, &found))
        return;

    const struct insn *insn = found.at[0].insn;
    if (insn->flow == FLOW_CALL && may_leave_calls_later(mover->planner->request))
        return;
    if (can_be_proven_later(mover, group, insn) &&
        write_stand_in_programs(mover->planner, group, &found, mover->lowest_cell))
        group->trap = insn;
}

static void move_all_forward(struct mover *mover, group_list *groups)
{
    const struct group *next = NULL; /* that has a place */
    for (size_t i = groups->count; i-- > 0;) {
        struct group *group = &groups->at[i];
        bool is_bounded = next && groups_share_file(group, next);
        if (is_worth_moving(group))
            move_forward(mover, group, is_bounded ? next->trap->address : UINT64_MAX);

        arena_deinit(&mover->trees);
        if (group->trap)
            next = group;
    }
}

/* Backward
 *
 * A branch also traps when it goes the other way, which may be far more often than the site is hit.
 * So it stands in only where those traps add little to what the target pays anyway. */

enum outlook {
    ENDS_PROCESS,
    IS_SINGLE_STEPPED,
    MAY_RUN_FREE,
};

/* What becomes of control from `insn` on, as far as the next branch or call. A callee may throw. */
static enum outlook outlook_from(const struct mover *mover, const struct group *group,
                                 const struct insn *insn)
{
    struct subprogram *subprogram = group->first->site.subprogram;
    for (int i = 0; i < LONGEST_LOOK && insn && insn->flow != FLOW_BRANCH; i++) {
        if (!insn->is_emulated && traps_at(mover, group, insn))
            return IS_SINGLE_STEPPED;
        if (insn->flow == FLOW_CALL)
            return call_ends_process(subprogram->module, insn) ? ENDS_PROCESS : MAY_RUN_FREE;

        insn = insn->flow == FLOW_JUMP ? code_jump_target(subprogram->code, insn)
                                       : code_next(subprogram->code, insn);
    }
    return MAY_RUN_FREE;
}

static bool follows_single_step(const struct mover *mover, const struct group *group,
                                const struct insn *branch)
{
    const struct code *code = group->first->site.subprogram->code;
    const struct insn *first = block_first_insn(code, code_block_of(code, branch));
    for (const struct insn *insn = branch; insn > first && branch - insn < LONGEST_LOOK; insn--)
        if (!insn[-1].is_emulated && traps_at(mover, group, insn - 1))
            return true;
    return false;
}

/* Under a limit on overhead, a cold site must not share the pauses of a hot instruction. A saved
 * plan may be run with one. */
static bool needs_own_traps(const struct plan_request *request)
{
    return request->pauses_hot_sites || request->is_portable;
}

static bool is_branch_affordable(const struct mover *mover, const struct group *group,
                                 const struct stand_in *stand_in)
{
    enum outlook outlook = outlook_from(mover, group, stand_in->other_way);
    if (outlook == ENDS_PROCESS)
        return true;
    if (needs_own_traps(mover->planner->request))
        return false;

    return traps_at(mover, group, stand_in->insn) || outlook == IS_SINGLE_STEPPED ||
           follows_single_step(mover, group, stand_in->insn);
}

static bool passes_other_group(const struct mover *mover, const struct group *group,
                               const struct stand_ins *found)
{
    for (const struct insn *insn = found->first_crossed; insn < group->trap; insn++)
        if (traps_at(mover, group, insn))
            return true;
    return traps_at(mover, group, group->trap) > 1;
}

static bool are_acceptable(const struct mover *mover, const struct group *group,
                           const struct stand_ins *found)
{
    if (passes_other_group(mover, group, found))
        return false;
    if (found->count > 1 && needs_own_traps(mover->planner->request))
        return false;

    for (const struct stand_in *stand_in = found->at; stand_in < found->at + found->count;
         stand_in++) {
        if (!can_be_proven_later(mover, group, stand_in->insn))
            return false;
        if (stand_in->insn->flow == FLOW_BRANCH && !is_branch_affordable(mover, group, stand_in))
            return false;
    }
    return true;
}

static void move_backward(struct mover *mover, struct group *group)
{
    const struct plan *plan = mover->planner->plan;
    struct leeway leeway = group_leeway(plan, group);

    /* A watchpoint's hit would change places with the site's, if the site passed the store. */
    leeway.reads_memory |= plan->watches.count > 0;

    struct stand_ins found;
    if (!find_stand_ins_before(&leeway, &mover->trees, &found) ||
        !are_acceptable(mover, group, &found) ||
        !write_stand_in_programs(mover->planner, group, &found, mover->lowest_cell))
        return;

    count_traps(mover, group, group->trap, -1);
    group->trap = NULL;
    for (size_t i = 0; i < found.count; i++)
        count_traps(mover, group, found.at[i].insn, 1);
}

static void move_all_backward(struct mover *mover, group_list *groups)
{
    vec_each (group, groups)
        if (group->trap)
            count_traps(mover, group, group->trap, 1);

    vec_each (group, groups) {
        if (is_worth_moving(group))
            move_backward(mover, group);
        arena_deinit(&mover->trees);
    }
}

void move_to_cheap_places(struct planner *planner, group_list *groups)
{
    struct mover mover = {
        .planner = planner,
        .lowest_cell = first_cell_above_routines(planner->plan),
    };

    move_all_forward(&mover, groups);
    if (allows_stand_ins(&mover))
        move_all_backward(&mover, groups);
    table_deinit(&mover.trap_counts);
}
