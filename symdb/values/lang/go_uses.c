#include "symdb/values/lang/go_uses.h"

#include "symdb/values/lang/go_code.h"
#include "symdb/values/lang/go_signature.h"

enum {
    MOST_COPIES = 32,
    LONGEST_LOOP_HEAD = 32 /* instructions from the step of a loop to its condition */
};

struct step {
    uint32_t insn, copy;
    /* Lines from this one on are still to run. It is the site's, until a loop goes round. */
    uint32_t first_line;
};

/* A search forwards from the site, for the uses of a value and of its copies. */
struct future {
    const struct go_claim *claim;
    const struct code *code;
    struct go_storage copies[MOST_COPIES];
    size_t copy_count;
    uint64_t *seen; /* for each instruction, a bit for each copy in this round and in later ones */
    VEC(struct step) pending;
    bool is_used, is_overdue;
    bool is_used_as_it_is; /* and not only in arithmetic */
    bool is_used_without_constant;
    bool is_like_result; /* it is returned, selected, or counts a loop that is not its own */
};

static void queue_step(struct future *future, const struct insn *insn, struct go_storage storage,
                       uint32_t first_line)
{
    size_t copy = 0;
    while (copy < future->copy_count && !go_storage_overlaps(future->copies[copy], storage))
        copy++;
    if (!insn || copy == MOST_COPIES)
        return;
    if (copy == future->copy_count)
        future->copies[future->copy_count++] = storage;

    uint32_t index = (uint32_t)(insn - future->code->insns);
    bool has_looped = first_line < future->claim->site->line;
    uint64_t bit = UINT64_C(1) << (has_looped ? MOST_COPIES + copy : copy);
    if (!(future->seen[index] & bit))
        vec_push(&future->pending, (struct step){index, (uint32_t)copy, first_line});
    future->seen[index] |= bit;
}

/* Whether a call or return hands the register on. */
static bool passes_on(struct subprogram *subprogram, const struct insn *insn, unsigned number)
{
    struct subprogram *callee = insn->flow == FLOW_CALL && insn->target
                                    ? subprogram_at(subprogram->module, insn->target)
                                    : NULL;
    size_t count = callee ? go_signature_of(callee)->argument_registers : 0;
    if (insn->flow == FLOW_RETURN)
        count = go_signature_of(subprogram)->result_registers;
    return memchr(subprogram->module->arch->go_arguments.at, (int)number, count);
}

static bool declares_variable(const struct scope *instance, uint32_t line)
{
    for (const struct scope *scope = instance; scope < instance->end; scope++)
        die_each_child (child, scope->instance == instance ? scope->die : (struct die){0})
            if (die_tag(child) == DW_TAG_variable &&
                die_inherited(child, DW_AT_decl_line).value == line)
                return true;
    return false;
}

/* Only arithmetic is put off. A call, store or comparison on an earlier line is part of a loop. */
static bool stays_in_order(const struct insn *insn, const struct accesses *accesses)
{
    return insn->flow != FLOW_NEXT || accesses->compares || (accesses->stores && !accesses->copies);
}

/* Like the "i++" of a for statement: the next thing that the code does is to test on that line. */
static bool steps_loop(const struct site *site, const struct insn *insn, uint32_t line)
{
    const struct code *code = subprogram_code(site->subprogram);
    for (int i = 0; insn && i < LONGEST_LOOP_HEAD; i++) {
        if (subprogram_accesses(site->subprogram)[insn - code->insns].compares)
            return go_own_line(site, insn) == line;
        if (insn->flow == FLOW_JUMP)
            insn = code_find(code, insn->target);
        else
            insn = insn->flow == FLOW_NEXT ? code_next(code, insn) : NULL;
    }
    return false;
}

/* "if c { a = b }" becomes a conditional move on the line that next needs a. The comparison has the
 * line of the if, unless it was made for the move. */
static bool may_select_late(const struct site *site, const struct insn *move, uint32_t first_line)
{
    const struct code *code = subprogram_code(site->subprogram);
    for (size_t i = (size_t)(move - code->insns); i-- > code->blocks[move->block].first;) {
        if (!subprogram_accesses(site->subprogram)[i].compares)
            continue;
        uint32_t line = go_own_line(site, &code->insns[i]);
        return line < first_line || line == go_own_line(site, move);
    }
    return true;
}

/* The compiler moves a constant to the end of a sum, so the result is followed
 * through its block. */
static bool meets_constant(const struct future *future, const struct insn *use)
{
    const struct accesses *all = subprogram_accesses(future->claim->site->subprogram);
    const struct accesses *at = all + (use - future->code->insns);
    if (at->has_constant)
        return true;

    uint64_t results = at->writes;
    for (at++; results && at < all + future->code->blocks[use->block].end; at++) {
        if (!(at->reads & results))
            results &= ~at->writes;
        else if (at->has_constant)
            return true;
        else
            results |= at->writes;
    }
    return false;
}

static void judge_use(struct future *future, struct step step, const struct accesses *accesses)
{
    const struct site *site = future->claim->site;
    const struct insn *insn = &future->code->insns[step.insn];
    uint32_t line = go_own_line(site, insn);
    if (accesses->selects && may_select_late(site, insn, step.first_line))
        future->is_overdue = true;

    /* A value that is only fetched shows nothing until its copy is used. */
    if (!line || (accesses->copies && !accesses->stores))
        return;

    bool is_earlier = line < step.first_line;
    bool is_in_order = stays_in_order(insn, accesses);
    bool is_counter = !is_in_order && steps_loop(site, insn, line);
    if (insn->flow == FLOW_RETURN || accesses->selects ||
        (is_counter && line != future->claim->declared_at))
        future->is_like_result = true;

    if (is_in_order || (is_earlier && is_counter)) {
        future->is_used = future->is_used_as_it_is = true;
    } else if (!is_earlier) {
        future->is_used = true;
        future->is_used_without_constant |= !meets_constant(future, insn);
    } else if (!accesses->copies && !declares_variable(site_instance(site), line)) {
        future->is_overdue = true;
    }
}

/* Of an instruction that copies. False if it is neither a general register nor in the stack. */
static bool copy_target(const struct accesses *accesses, struct go_storage *target)
{
    if (accesses->writes_stack)
        *target = go_stack_operand(accesses);
    else if (accesses->writes)
        *target = (struct go_storage){.is_register = true,
                                      .number = (unsigned)__builtin_ctzll(accesses->writes)};
    return accesses->writes_stack || accesses->writes;
}

/* What follows such a call is some other part of the function. */
static bool calls_panic(struct subprogram *subprogram, const struct insn *insn)
{
    struct subprogram *callee = insn->flow == FLOW_CALL && insn->target
                                    ? subprogram_at(subprogram->module, insn->target)
                                    : NULL;
    return callee && (starts_with(callee->name, "runtime.panic") ||
                      starts_with(callee->name, "runtime.gopanic"));
}

static void take_step(struct future *future, struct step step)
{
    struct subprogram *subprogram = future->claim->site->subprogram;
    const struct insn *insn = &future->code->insns[step.insn];
    const struct accesses *accesses = &subprogram_accesses(subprogram)[step.insn];
    struct go_storage storage = future->copies[step.copy];

    bool is_read = go_reads(accesses, storage);
    if (is_read || (!step.copy && go_takes_address(accesses, future->claim)) ||
        (storage.is_register && passes_on(subprogram, insn, storage.number)))
        judge_use(future, step, accesses);

    const struct insn *next = code_next(future->code, insn);
    struct go_storage copy;
    if (is_read && accesses->copies && copy_target(accesses, &copy))
        queue_step(future, next, copy, step.first_line);
    if (go_changes(insn, accesses, storage) || calls_panic(subprogram, insn))
        return;

    uint32_t tested_line = accesses->compares && next && next->flow == FLOW_BRANCH
                               ? go_own_line(future->claim->site, insn)
                               : 0;
    uint32_t first_line = tested_line ? MIN(tested_line, step.first_line) : step.first_line;
    queue_step(future, next, storage, first_line);
    if (insn->flow != FLOW_CALL && insn->target && insn->target != subprogram->entry)
        queue_step(future, code_find(future->code, insn->target), storage, first_line);
}

/* DWARF names a register for as long as it holds the value, also where the code will go on from
 * the slot that it was spilled to. */
static void queue_spill_slots(struct future *future)
{
    const struct go_claim *claim = future->claim;
    const struct accesses *all = subprogram_accesses(claim->site->subprogram);
    for (const struct accesses *at = all; at < all + future->code->count; at++) {
        bool spills = at->writes_stack && go_reads(at, claim->storage);
        bool restores = at->reads_stack && go_writes(at, claim->storage);
        if (at->copies && (spills || restores) && go_holds_same(claim, go_stack_operand(at)))
            queue_step(future, claim->site->insn, go_stack_operand(at), claim->site->line);
    }
}

static bool line_has_effect(const struct site *site, uint32_t line)
{
    struct subprogram *subprogram = site->subprogram;
    const struct code *code = subprogram_code(subprogram);
    const struct accesses *accesses = subprogram_accesses(subprogram);
    for (size_t i = 0; i < code->count; i++) {
        const struct row *row = stays_in_order(&code->insns[i], &accesses[i])
                                    ? subprogram_row_at(subprogram, code->insns[i].address)
                                    : NULL;
        if (row && row->line == line && row->file == site->file)
            return true;
    }
    return false;
}

static bool line_computes(const struct site *site, uint32_t line)
{
    struct subprogram *subprogram = site->subprogram;
    const struct code *code = subprogram_code(subprogram);
    const struct accesses *accesses = subprogram_accesses(subprogram);
    for (size_t i = 0; i < code->count; i++)
        if (accesses[i].writes && !accesses[i].copies && go_own_line(site, &code->insns[i]) == line)
            return true;
    return false;
}

/* Later arithmetic may start from an integer's old value, having an assignment merged into it. All
 * that then shows of the assignment is a line that neither declares nor does anything. Of "n += m"
 * some arithmetic is left there. "n += 7" may leave no more than a blank line does, but its
 * constant must then turn up in every use. */
static bool may_follow_assignment(const struct future *future)
{
    const struct go_claim *claim = future->claim;
    const struct site *site = claim->site;
    for (uint32_t line = claim->declared_at + 1; claim->is_integer && line < site->line; line++)
        if (!line_has_effect(site, line) && !declares_variable(site_instance(site), line) &&
            (!future->is_used_without_constant || line_computes(site, line)))
            return true;
    return false;
}

/* x86-64 computes in place, so arithmetic may begin with a copy. */
static bool starts_arithmetic(const struct accesses *first, const struct accesses *next)
{
    if (!first->copies)
        return !first->loads;
    return !next->copies && !next->loads && first->writes & next->reads & next->writes;
}

/* After "i *= 2" or "s = s[1:]", later lines may still work from the old value. What shows of the
 * assignment is arithmetic on that value, in a line that neither declares nor does anything. */
static bool follows_own_arithmetic(const struct go_claim *claim)
{
    const struct site *site = claim->site;
    const struct code *code = subprogram_code(site->subprogram);
    const struct accesses *all = subprogram_accesses(site->subprogram);

    for (size_t i = (size_t)(site->insn - code->insns); i-- && code_next(code, &code->insns[i]);) {
        const struct insn *insn = &code->insns[i];
        if (go_writes(&all[i], claim->storage))
            return false;
        if (!go_reads(&all[i], claim->storage) || !starts_arithmetic(&all[i], &all[i + 1]))
            continue;

        uint32_t line = go_own_line(site, insn);
        if (line > claim->declared_at && line < site->line &&
            !declares_variable(site_instance(site), line) && !line_has_effect(site, line))
            return true;
    }
    return false;
}

/* A value that nothing will use is still current if the line just above has tested it or declared
 * it: there is no room between the two for an assignment that was dropped. */
static bool is_fresh(const struct go_claim *claim)
{
    const struct site *site = claim->site;
    const struct code *code = subprogram_code(site->subprogram);
    const struct block *block = &code->blocks[site->insn->block];

    for (uint32_t i = (uint32_t)(site->insn - code->insns), steps = 0; steps < code->count;
         steps++) {
        if (i == block->first) {
            if (block->predecessor_count != 1)
                return false;
            block = &code->blocks[block->predecessors[0]];
            i = block->end;
        }
        const struct insn *insn = &code->insns[--i];
        const struct accesses *accesses = &subprogram_accesses(site->subprogram)[i];
        bool is_changed = go_changes(insn, accesses, claim->storage);
        if (!is_changed && !(accesses->compares && go_reads(accesses, claim->storage)))
            continue;

        uint32_t line = go_own_line(site, insn);
        return line + 1 == site->line && (!is_changed || line == claim->declared_at);
    }
    return false;
}

bool go_is_current(const struct go_claim *claim)
{
    const struct code *code = subprogram_code(claim->site->subprogram);
    AUTO_FREE uint64_t *seen = must_calloc(code->count, sizeof(uint64_t));
    struct future future = {claim, code, .seen = seen};

    queue_step(&future, claim->site->insn, claim->storage, claim->site->line);
    if (claim->storage.is_register)
        queue_spill_slots(&future);
    while (future.pending.count && !future.is_overdue)
        take_step(&future, future.pending.at[--future.pending.count]);
    free(future.pending.at);

    if (future.is_overdue || follows_own_arithmetic(claim) ||
        (future.is_like_result && claim->may_be_result))
        return false;
    if (future.is_used_as_it_is || (future.is_used && !may_follow_assignment(&future)))
        return true;
    return !claim->whole.size && is_fresh(claim);
}
