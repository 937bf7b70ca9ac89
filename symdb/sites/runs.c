#include "symdb/sites/runs.h"

enum {
    FARTHEST_CONTINUATION = 16 /* steps of other lines, within one statement */
};

const char FIRES_TWICE[] = "it fires twice on some paths";
const char FEW_INSTRUCTIONS[] =
    "it is inlined, and its few instructions may have been moved or shared";

/* How control arrives at a step. */
enum {
    STARTS_RUN = 1,
    CONTINUES_RUN = 2,
    BOTH = STARTS_RUN | CONTINUES_RUN,
};

struct member {
    const struct step *step;
    unsigned arrivals;
    bool is_sole_test; /* of a loop whose body has no step */
    bool is_dropped;   /* the next step stands in for it */
};

/* The steps of one line or call. */
struct group {
    struct step_filter filter;
    bool is_call;
    VEC(struct member) members;
    neighbor_list neighbors;
    struct run_starts result;
};

static struct member *find_member(const struct group *group, const struct step *step)
{
    const struct step *any = group->members.at->step;
    if (!step || (!group->is_call && (step->line != any->line || step->file != any->file)))
        return NULL;
    vec_each (member, &group->members)
        if (member->step == step)
            return member;
    return NULL;
}

/* An unrolled loop repeats a call. So does a macro, which has one column for all its parts. */
static bool is_copy(const struct group *group, const struct step *before, const struct step *step)
{
    const struct insn *first = before->anchor, *second = step->anchor;
    return !group->is_call && first->block == second->block && step->kind == STEP_CALL &&
           before->kind == STEP_CALL && step->column && step->column == before->column &&
           first->target == second->target && !step->is_in_callee && !before->is_in_callee;
}

static bool closes_loop(const struct code *code, const struct step *step)
{
    const struct block *block = &code->blocks[step->anchor->block];
    for (uint32_t i = 0; step->kind == STEP_BRANCH && i < block->successor_count; i++)
        if (code->blocks[block->successors[i]].order <= block->order)
            return true;
    return false;
}

static bool is_only_one_at_column(const struct group *group, const struct step *step)
{
    vec_each (member, &group->members)
        if (member->step != step && member->step->column == step->column && step->column &&
            member->step->kind == step->kind)
            return false;
    return true;
}

/* Whether all ways back from a later line lead to this one, as within `f(g(),\n h())`. */
static bool is_within_statement(const struct group *group, const struct step *later, int *budget)
{
    const struct step *any = group->members.at->step;
    if (find_member(group, later))
        return true;
    if (!later || later->file != any->file || later->line < any->line || --*budget < 0)
        return false;

    AUTO_VEC neighbor_list before = {0};
    steps_before(&group->filter, later, &before);
    vec_each (neighbor, &before)
        if (neighbor->is_round_loop || !is_within_statement(group, neighbor->step, budget))
            return false;
    return before.count > 0;
}

/* Whether a loop from one step to the other is the inlined function's own, and not one that calls
 * it. */
static bool stays_in_callee(const struct group *group, const struct step *from,
                            const struct step *to)
{
    struct subprogram *subprogram = group->filter.subprogram;
    const struct scope *outer = group->filter.instance;
    if (!from->is_in_callee || !to->is_in_callee)
        return false;

    struct scope *callee = inlined_callee(
        outer, scope_descend(subprogram->scopes, to->anchor->address, true)->instance);
    return callee && scope_holds(callee, from->anchor->address);
}

/* No edge shows how control gets to the case of a jump table, or to a handler of exceptions. */
static bool may_come_from_within(const struct group *group, const struct step *step)
{
    const struct code *code = group->filter.subprogram->code;
    vec_each (member, &group->members) {
        const struct step *other = member->step;
        bool is_inlined_code = group->is_call || (step->is_in_callee && other->is_in_callee);
        bool is_earlier =
            code->blocks[other->insn->block].order < code->blocks[step->insn->block].order ||
            other->line < step->line;
        if (other != step && (other->anchor->flow == FLOW_INDIRECT_JUMP ||
                              (is_inlined_code && is_earlier && other->line <= step->line)))
            return true;
    }
    return false;
}

/* Whether a statement goes on at the step, after parts of it that are on later lines. */
static bool resumes_statement(const struct group *group, struct neighbor from,
                              const struct step *step)
{
    const struct subprogram *subprogram = group->filter.subprogram;
    if (subprogram->marks_statements || group->is_call || from.is_round_loop ||
        group->members.count == 1)
        return false;
    /* An optimizer's copy of a loop's test looks the same. */
    if (closes_loop(subprogram->code, step) || !is_only_one_at_column(group, step))
        return false;

    int budget = FARTHEST_CONTINUATION;
    return is_within_statement(group, from.step, &budget);
}

/* Also notes the group's doubt, if the arrival gives cause for one. */
static unsigned arrival_from(struct group *group, struct neighbor from, const struct step *step)
{
    const struct member *before = find_member(group, from.step);
    if (from.kind == NEIGHBOR_UNKNOWN && !group->filter.subprogram->marks_statements)
        return may_come_from_within(group, step) ? CONTINUES_RUN : STARTS_RUN;
    if (before && before->is_dropped)
        return STARTS_RUN;

    if (!group->is_call && find_member(group, step)->is_sole_test) {
        if (!before)
            group->result.doubt = "the loop's first test may be left out";
        return STARTS_RUN;
    }
    if (!before)
        return resumes_statement(group, from, step) ? CONTINUES_RUN : STARTS_RUN;
    if (!from.is_round_loop || group->is_call)
        return is_copy(group, from.step, step) ? STARTS_RUN : CONTINUES_RUN;

    if (stays_in_callee(group, from.step, step))
        return CONTINUES_RUN;
    group->result.doubt = "a loop within the line, whose tests the compiler may have moved";
    return STARTS_RUN;
}

static unsigned arrivals_from_neighbors(struct group *group, const struct step *step)
{
    unsigned arrivals = 0;
    vec_each (neighbor, &group->neighbors)
        arrivals |= arrival_from(group, *neighbor, step);
    return arrivals;
}

static void find_arrivals(struct group *group)
{
    vec_each (member, &group->members) {
        steps_before(&group->filter, member->step, &group->neighbors);
        vec_each (neighbor, &group->neighbors)
            member->is_sole_test |= neighbor->step == member->step &&
                                    member->step->kind == STEP_BRANCH &&
                                    !member->step->is_in_callee;
        member->arrivals = arrivals_from_neighbors(group, member->step) ?: STARTS_RUN;
    }
}

/* The step that jumps to a loop's test can be dropped, since the test has to count anyway. So can
 * any before it. */
static bool only_leads_in(struct group *group, const struct member *member, int depth)
{
    AUTO_VEC neighbor_list after = {0};
    steps_after(&group->filter, member->step, &after);
    vec_each (neighbor, &after) {
        const struct member *next = find_member(group, neighbor->step);
        if (!next || neighbor->is_round_loop || depth > FARTHEST_CONTINUATION)
            return false;
        if (next->arrivals != BOTH && !only_leads_in(group, next, depth + 1))
            return false;
    }
    return after.count > 0 && member->arrivals != BOTH;
}

static void drop_lead_ins(struct group *group)
{
    bool is_any_mixed = false;
    vec_each (member, &group->members)
        is_any_mixed |= member->arrivals == BOTH;
    if (!is_any_mixed || group->is_call)
        return;

    vec_each (member, &group->members)
        member->is_dropped = only_leads_in(group, member, 0);
    find_arrivals(group);
}

bool can_mark_edge(const struct subprogram *subprogram, const struct insn *last)
{
    const struct arch *arch = subprogram->module->arch;
    struct register_access access;
    if (last->flow != FLOW_NEXT)
        return !last->hazard && last->flow != FLOW_CALL;
    return !last->hazard && decoder_register_access(&subprogram->module->decoder, last, &access) &&
           !(access.writes >> arch->stack_pointer & 1);
}

/* False if the block's predecessors don't tell the runs that start from those that go on. */
static bool find_quiet_edges(struct group *group, const struct member *member,
                             struct run_start *start)
{
    struct subprogram *subprogram = group->filter.subprogram;
    const struct step *step = member->step;
    const struct block *block = &subprogram->code->blocks[step->insn->block];
    AUTO_VEC VEC(const struct insn *) edges = {0};
    for (uint32_t i = 0; i < block->predecessor_count; i++) {
        const struct insn *last =
            &subprogram->code->insns[subprogram->code->blocks[block->predecessors[i]].end - 1];
        unsigned arrivals =
            i < PREDECESSOR_BITS && step->bypassed_by >> i & 1 ? CONTINUES_RUN : STARTS_RUN;
        if (arrivals == STARTS_RUN && member->arrivals == BOTH) {
            steps_before_edge(&group->filter, step->insn->block, i, &group->neighbors);
            arrivals = arrivals_from_neighbors(group, step);
        }
        if (arrivals == BOTH || (arrivals == CONTINUES_RUN && !can_mark_edge(subprogram, last)))
            return false;
        if (arrivals == CONTINUES_RUN)
            vec_push(&edges, last);
    }

    start->quiet_edges = vec_keep(&subprogram->module->arena, &edges);
    start->quiet_edge_count = edges.count;
    return edges.count > 0;
}

/* An edge is told from another by a note, which must not be left lying if a call throws. */
static bool is_near_block_start(const struct subprogram *subprogram, const struct insn *insn)
{
    const struct insn *first =
        &subprogram->code->insns[subprogram->code->blocks[insn->block].first];
    for (const struct insn *before = first; before < insn; before++)
        if (before->flow != FLOW_NEXT || !can_mark_edge(subprogram, before))
            return false;
    return true;
}

static struct run_starts choose_starts(struct group *group)
{
    find_arrivals(group);
    drop_lead_ins(group);
    vec_each (member, &group->members) {
        if (member->is_dropped || !(member->arrivals & STARTS_RUN))
            continue;

        struct run_start start = {.step = member->step, .insn = member->step->insn};
        bool needs_edges = member->arrivals == BOTH || member->step->bypassed_by;
        if (needs_edges && !(is_near_block_start(group->filter.subprogram, start.insn) &&
                             find_quiet_edges(group, member, &start)))
            group->result.doubt = FIRES_TWICE;
        vec_push(&group->result.starts, start);
    }

    if (!group->result.starts.count)
        vec_push(&group->result.starts,
                 (struct run_start){group->members.at->step, group->members.at->step->insn});
    free(group->members.at);
    free(group->neighbors.at);
    return group->result;
}

struct run_starts line_starts(struct subprogram *subprogram, const struct outline *outline,
                              const struct outline_line *line, uint32_t column)
{
    struct group group = {.filter = {.subprogram = subprogram,
                                     .instance = outline->instance,
                                     .loose = line->is_loose ? line : NULL}};
    for (size_t i = 0; i < line->step_count; i++)
        if (!column || line->steps[i]->column == column)
            vec_push(&group.members, (struct member){.step = line->steps[i]});
    return group.members.count ? choose_starts(&group) : group.result;
}

/* Each of gcc's marks of an entry is a call. */
static struct run_starts marked_call_starts(struct group *group, const struct outline *outline)
{
    const struct outline_line *opening =
        outline_find(outline, outline->instance->file, outline->instance->line);
    for (size_t i = 0; opening && i < opening->step_count; i++) {
        struct member member = {opening->steps[i], STARTS_RUN};
        struct run_start start = {.step = member.step, .insn = member.step->insn};
        if (member.step->kind != STEP_ENTRY)
            continue;
        if (member.step->bypassed_by && !find_quiet_edges(group, &member, &start))
            group->result.doubt = FIRES_TWICE;
        vec_push(&group->result.starts, start);
    }
    return group->result;
}

/* The first instruction of the instance in the block, from its last call before `end` on. Else
 * NULL. */
static const struct insn *first_in_block(const struct code *code, const struct scope *instance,
                                         const struct insn *end, uint32_t block, bool *is_at_start)
{
    const struct insn *first = NULL, *insn = end;
    for (; insn > &code->insns[code->blocks[block].first] && insn[-1].flow != FLOW_CALL; insn--)
        if (scope_holds(instance, insn[-1].address) && !insn[-1].is_padding)
            first = insn - 1;
    *is_at_start = insn == &code->insns[code->blocks[block].first];
    return first;
}

static bool is_quiet(const struct run_start *start, const struct insn *last)
{
    for (size_t i = 0; i < start->quiet_edge_count; i++)
        if (start->quiet_edges[i] == last)
            return true;
    return false;
}

/* The block that all calls come from, if it leads nowhere else. Else NULL. */
static const struct block *sole_way_in(const struct code *code, const struct run_start *start)
{
    const struct block *block = &code->blocks[start->insn->block], *way = NULL;
    for (uint32_t i = 0; i < block->predecessor_count; i++) {
        const struct block *before = &code->blocks[block->predecessors[i]];
        if (is_quiet(start, &code->insns[before->end - 1]))
            continue;
        if (way || before->successor_count != 1)
            return NULL;
        way = before;
    }
    return way;
}

/* Parameters are to be read before the function has changed them, so a call starts at the first of
 * its instructions that runs as often as its first step. That may be before the head of a loop. */
static void move_to_first_instruction(const struct code *code, const struct scope *instance,
                                      struct run_start *start)
{
    bool is_at_start;
    start->insn = first_in_block(code, instance, start->insn, start->insn->block, &is_at_start)
                      ?: start->insn;

    const struct block *way = is_at_start ? sole_way_in(code, start) : NULL;
    const struct insn *earlier = way ? first_in_block(code, instance, &code->insns[way->end],
                                                      (uint32_t)(way - code->blocks), &is_at_start)
                                     : NULL;
    if (earlier)
        *start = (struct run_start){.step = start->step, .insn = earlier};
}

/* With no call or branch to go by, the line that is found in most places has to do. */
static struct run_starts loose_call_starts(struct subprogram *subprogram,
                                           const struct outline *outline)
{
    const struct outline_line *most = outline->at;
    vec_each (line, outline)
        most = line->step_count > most->step_count ? line : most;

    struct run_starts found = line_starts(subprogram, outline, most, 0);
    found.doubt = FEW_INSTRUCTIONS;
    return found;
}

struct run_starts call_starts(struct subprogram *subprogram, const struct outline *outline)
{
    struct group group = {.filter = {.subprogram = subprogram, .instance = outline->instance},
                          .is_call = true};
    if (subprogram->marks_statements)
        return marked_call_starts(&group, outline);

    vec_each (line, outline)
        for (size_t i = 0; !line->is_loose && i < line->step_count; i++)
            vec_push(&group.members, (struct member){.step = line->steps[i]});
    struct run_starts found =
        group.members.count ? choose_starts(&group) : loose_call_starts(subprogram, outline);
    vec_each (start, &found.starts)
        move_to_first_instruction(subprogram->code, outline->instance, start);
    return found;
}
