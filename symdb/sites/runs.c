#include "symdb/sites/runs.h"

#include "symdb/sites/blocks.h"

enum {
    FARTHEST_CONTINUATION = 16 /* steps of other lines, within one statement */
};

const char FIRES_TWICE[] = "it fires twice on some paths";

/* How control arrives at a step, as bits: it may do so in both ways. */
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

/* NULL if the step is NULL, or not of the group. */
static struct member *find_member(const struct group *group, const struct step *step)
{
    if (!step)
        return NULL;

    /* Most steps that are asked about are of other lines, and need no search. */
    const struct step *any = group->members.at->step;
    if (!group->is_call && (step->line != any->line || step->file != any->file))
        return NULL;

    vec_each (member, &group->members)
        if (member->step == step)
            return member;
    return NULL;
}

static bool is_own_call(const struct step *step)
{
    return step->kind == STEP_CALL && !step->is_in_callee;
}

/* An unrolled loop repeats a call. So does a macro, which has one column for all its parts. */
static bool repeats_call(const struct group *group, const struct step *before,
                         const struct step *step)
{
    if (group->is_call || !is_own_call(before) || !is_own_call(step))
        return false;

    const struct insn *first = before->anchor;
    const struct insn *second = step->anchor;
    bool has_same_column = step->column && step->column == before->column;
    return has_same_column && first->block == second->block && first->target == second->target;
}

static bool closes_loop(const struct code *code, const struct step *step)
{
    return step->kind == STEP_BRANCH && loop_closed_by(code, code_block_of(code, step->anchor));
}

static bool is_only_one_at_column(const struct group *group, const struct step *step)
{
    if (!step->column)
        return true;

    vec_each (member, &group->members) {
        const struct step *other = member->step;
        if (other != step && other->column == step->column && other->kind == step->kind)
            return false;
    }
    return true;
}

/* Whether all ways back from a later line lead to this one, as within `f(g(),\n h())`. */
static bool is_within_statement(const struct group *group, const struct step *later, int *budget)
{
    const struct step *any = group->members.at->step;
    if (find_member(group, later))
        return true;
    if (!later || later->file != any->file || later->line < any->line)
        return false;
    if (--*budget < 0)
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
    if (!from->is_in_callee || !to->is_in_callee)
        return false;

    struct scope *innermost = subprogram_instance_at(group->filter.subprogram, to->anchor->address);
    const struct scope *callee = inlined_callee(group->filter.instance, innermost);
    return callee && scope_holds(callee, from->anchor->address);
}

static bool is_earlier(const struct code *code, const struct step *a, const struct step *b)
{
    if (a->line != b->line)
        return a->line < b->line;
    return code_block_of(code, a->insn)->order < code_block_of(code, b->insn)->order;
}

/* No edge shows how control gets to the case of a jump table, or to a handler of exceptions. This
 * says whether it may come from another step of the group. */
static bool may_come_from_within(const struct group *group, const struct step *step)
{
    const struct code *code = group->filter.subprogram->code;
    vec_each (member, &group->members) {
        const struct step *other = member->step;
        if (other == step)
            continue;
        if (other->anchor->flow == FLOW_INDIRECT_JUMP)
            return true;

        bool is_inlined_code = group->is_call || (step->is_in_callee && other->is_in_callee);
        if (is_inlined_code && is_earlier(code, other, step))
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

/* STARTS_RUN or CONTINUES_RUN. Also sets the group's doubt, if the arrival gives cause for one. */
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
        return repeats_call(group, from.step, step) ? STARTS_RUN : CONTINUES_RUN;

    /* Control comes round a loop, from the same line. */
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
        const struct step *step = member->step;
        steps_before(&group->filter, step, &group->neighbors);

        bool is_own_branch = step->kind == STEP_BRANCH && !step->is_in_callee;
        vec_each (neighbor, &group->neighbors)
            if (is_own_branch && neighbor->step == step)
                member->is_sole_test = true;

        member->arrivals = arrivals_from_neighbors(group, step) ?: STARTS_RUN;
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
    struct module *module = subprogram->module;
    if (last->hazard || last->flow == FLOW_CALL)
        return false;
    if (last->flow != FLOW_NEXT)
        return true;

    struct register_access access;
    return decoder_register_access(&module->decoder, last, &access) &&
           !registers_include(access.writes, module->arch->stack_pointer);
}

/* How control arrives from the block's predecessor at that position. */
static unsigned arrivals_by_edge(struct group *group, const struct member *member,
                                 uint32_t position)
{
    const struct step *step = member->step;
    bool is_bypassed = position < PREDECESSOR_BITS && (step->bypassed_by >> position) & 1;
    if (is_bypassed)
        return CONTINUES_RUN;
    if (member->arrivals != BOTH)
        return STARTS_RUN;

    steps_before_edge(&group->filter, step->insn->block, position, &group->neighbors);
    return arrivals_from_neighbors(group, step);
}

/* False if the block's predecessors don't tell the runs that start from those that go on. */
static bool find_quiet_edges(struct group *group, const struct member *member,
                             struct run_start *start)
{
    struct subprogram *subprogram = group->filter.subprogram;
    const struct block *block = code_block_of(subprogram->code, member->step->insn);
    AUTO_VEC insn_refs edges = {0};

    for (uint32_t i = 0; i < block->predecessor_count; i++) {
        unsigned arrivals = arrivals_by_edge(group, member, i);
        if (arrivals == BOTH)
            return false;
        if (arrivals != CONTINUES_RUN)
            continue;

        const struct insn *last = block_way_in(subprogram->code, block, i);
        if (!can_mark_edge(subprogram, last))
            return false;
        vec_push(&edges, last);
    }

    start->quiet_edges = vec_keep(&subprogram->module->arena, &edges);
    start->quiet_edge_count = edges.count;
    return edges.count > 0;
}

/* A quiet edge saves a flag under the stack pointer's value, for the step's probe to find. So
 * nothing between them may change the stack pointer, or make a call, which might throw. */
static bool is_near_block_start(const struct subprogram *subprogram, const struct insn *insn)
{
    const struct code *code = subprogram->code;
    const struct insn *before = block_first_insn(code, code_block_of(code, insn));
    for (; before < insn; before++)
        if (before->flow != FLOW_NEXT || !can_mark_edge(subprogram, before))
            return false;
    return true;
}

static struct run_start start_at(const struct step *step)
{
    return (struct run_start){.step = step, .insn = step->insn};
}

static void add_start(struct group *group, const struct member *member)
{
    struct run_start start = start_at(member->step);
    if (member->arrivals == BOTH || member->step->bypassed_by) {
        bool is_exact = is_near_block_start(group->filter.subprogram, start.insn) &&
                        find_quiet_edges(group, member, &start);
        if (!is_exact)
            group->result.doubt = FIRES_TWICE;
    }
    vec_push(&group->result.starts, start);
}

/* Chooses at least one, if the group has any member. Frees the group. */
static struct run_starts choose_starts(struct group *group)
{
    find_arrivals(group);
    drop_lead_ins(group);

    vec_each (member, &group->members)
        if (!member->is_dropped && member->arrivals & STARTS_RUN)
            add_start(group, member);
    if (group->members.count && !group->result.starts.count)
        vec_push(&group->result.starts, start_at(group->members.at[0].step));

    free(group->members.at);
    free(group->neighbors.at);
    return group->result;
}

struct run_starts line_starts(struct subprogram *subprogram, const struct outline *outline,
                              const struct outline_line *line, uint32_t column)
{
    struct group group = {.filter = step_filter_for(subprogram, outline, line)};
    for (size_t i = 0; i < line->step_count; i++)
        if (!column || line->steps[i]->column == column)
            vec_push(&group.members, (struct member){.step = line->steps[i]});
    return choose_starts(&group);
}

static struct group group_for_call(struct subprogram *subprogram, const struct outline *outline)
{
    return (struct group){.filter = step_filter_for(subprogram, outline, NULL), .is_call = true};
}

struct run_starts starts_of_instance(struct subprogram *subprogram, const struct outline *outline)
{
    struct group group = group_for_call(subprogram, outline);
    vec_each (line, outline) {
        if (line->is_loose)
            continue;
        for (size_t i = 0; i < line->step_count; i++)
            vec_push(&group.members, (struct member){.step = line->steps[i]});
    }
    return choose_starts(&group);
}

struct run_starts starts_at_entry_marks(struct subprogram *subprogram,
                                        const struct outline *outline)
{
    struct group group = group_for_call(subprogram, outline);
    const struct outline_line *opening =
        outline_find(outline, outline->instance->file, outline->instance->line);

    for (size_t i = 0; opening && i < opening->step_count; i++) {
        const struct step *mark = opening->steps[i];
        if (mark->kind != STEP_ENTRY)
            continue;

        struct member member = {.step = mark, .arrivals = STARTS_RUN};
        struct run_start start = start_at(mark);
        if (mark->bypassed_by && !find_quiet_edges(&group, &member, &start))
            group.result.doubt = FIRES_TWICE;
        vec_push(&group.result.starts, start);
    }
    return group.result;
}

struct site run_start_site(struct subprogram *subprogram, const struct run_start *start)
{
    const struct step *step = start->step;
    link_addr address = start->insn == step->insn ? step->address : start->insn->address;

    struct site site = site_at(subprogram, address, SITE_STATEMENT);
    site.view = step->view;
    site.file = step->file;
    site.line = step->line;
    site.back_edges = start->quiet_edges;
    site.back_edge_count = start->quiet_edge_count;
    if (step->instance) {
        site.scope = scope_descend(step->instance, address, false);
        site.function = scope_name(step->instance);
    }
    return site;
}
