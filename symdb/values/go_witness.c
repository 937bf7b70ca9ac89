#include "symdb/values/go_witness.h"

#include "symdb/values/go_code.h"
#include "symdb/values/go_signature.h"

enum {
    MOST_COPIES = 32
};

bool go_storage_overlaps(struct go_storage a, struct go_storage b)
{
    if (a.is_register || b.is_register)
        return a.is_register && b.is_register && a.number == b.number;
    return a.offset < b.offset + (int64_t)b.size && b.offset < a.offset + (int64_t)a.size;
}

static struct go_storage stack_operand(const struct accesses *accesses)
{
    return (struct go_storage){.offset = accesses->offset,
                               .size = accesses->names_stack ? 1 : accesses->size};
}

bool go_copy_source(const struct routine *routine, const struct accesses *accesses,
                    struct go_storage *source)
{
    uint64_t registers = accesses->reads & ~(UINT64_C(1) << routine->module->arch->stack_pointer);
    if (accesses->reads_stack)
        *source = stack_operand(accesses);
    else if (registers)
        *source = (struct go_storage){.is_register = true,
                                      .number = (unsigned)__builtin_ctzll(registers)};
    return accesses->reads_stack || registers;
}

static bool writes(const struct accesses *accesses, struct go_storage storage)
{
    if (storage.is_register)
        return accesses->writes >> storage.number & 1;
    return accesses->writes_stack && go_storage_overlaps(stack_operand(accesses), storage);
}

static bool reads(const struct accesses *accesses, struct go_storage storage)
{
    if (storage.is_register)
        return accesses->reads >> storage.number & 1;
    return accesses->reads_stack && go_storage_overlaps(stack_operand(accesses), storage);
}

static bool takes_address(const struct accesses *accesses, const struct go_claim *claim)
{
    return claim->whole.size && accesses->names_stack &&
           go_storage_overlaps(stack_operand(accesses), claim->whole);
}

uint32_t go_own_line(const struct site *site, const struct insn *insn)
{
    const struct row *row = routine_row_at(site->routine, insn->address);
    uint32_t line = row ? row->line : 0;
    const struct scope *instance =
        scope_descend(site->routine->scopes, insn->address, true)->instance;
    while (instance != site_instance(site)) {
        if (!instance->parent)
            return 0;
        line = (uint32_t)die_attr(instance->die, DW_AT_call_line).value;
        instance = instance->parent->instance;
    }
    return line;
}

/* A search backwards, for the instructions that last wrote the storage. */
struct history {
    const struct go_claim *claim;
    const struct code *code;
    bool *is_seen;         /* for each block */
    VEC(uint32_t) pending; /* blocks */
    insn_refs *writers;
};

static bool may_fill(const struct go_claim *claim, const struct insn *insn)
{
    const struct site *site = claim->site;
    if (claim->whole.size)
        return true;
    if (claim->is_passed && claim->storage.is_register)
        return false;

    /* An assignment may be computed ahead of its line, even before a call. */
    link_addr end = insn->address + insn->length;
    bool is_early = insn < site->insn && site->role == SITE_STATEMENT &&
                    go_compiler_of(site->routine).optimizes && go_own_line(site, insn) > site->line;
    return !is_early && !(end > claim->since && end <= site->address);
}

static void queue_block(struct history *history, uint32_t block)
{
    if (!history->is_seen[block])
        vec_push(&history->pending, block);
    history->is_seen[block] = true;
}

/* A block that nothing leads to is a case of a jump table, or where a recovered panic goes on. */
static bool queue_predecessors(struct history *history, const struct block *block)
{
    const struct code *code = history->code;
    for (uint32_t i = 0; i < block->predecessor_count; i++)
        queue_block(history, block->predecessors[i]);
    if (block->predecessor_count)
        return true;

    for (uint32_t i = 0; code->has_indirect_jump && i < code->block_count; i++)
        if (code->insns[code->blocks[i].end - 1].flow == FLOW_INDIRECT_JUMP)
            queue_block(history, i);
    return code->has_indirect_jump;
}

/* Goes back from the instruction before `end`. False if a path has no writer. */
static bool search_back(struct history *history, const struct block *block, uint32_t end)
{
    const struct go_claim *claim = history->claim;
    struct routine *routine = claim->site->routine;
    const struct accesses *accesses = routine_accesses(routine);

    for (uint32_t i = end; i-- > block->first;) {
        const struct insn *insn = &history->code->insns[i];
        bool is_clobbered = claim->storage.is_register && insn->flow == FLOW_CALL;
        if (is_clobbered || writes(&accesses[i], claim->storage) ||
            takes_address(&accesses[i], claim)) {
            vec_push(history->writers, insn);
            return true;
        }
    }
    if (history->code->insns[block->first].address == routine->entry)
        return claim->is_passed;
    return queue_predecessors(history, block);
}

bool go_find_writers(const struct go_claim *claim, const struct insn *before, insn_refs *writers)
{
    const struct code *code = routine_code(claim->site->routine);
    AUTO_FREE bool *is_seen = must_calloc(code->block_count, sizeof(bool));
    struct history history = {claim, code, is_seen, .writers = writers};

    bool is_written =
        search_back(&history, &code->blocks[before->block], (uint32_t)(before - code->insns));
    while (history.pending.count) {
        const struct block *block = &code->blocks[history.pending.at[--history.pending.count]];
        is_written &= search_back(&history, block, block->end);
    }
    free(history.pending.at);
    return is_written;
}

bool go_is_filled(const struct go_claim *claim)
{
    AUTO_VEC insn_refs writers = {0};
    if (!go_find_writers(claim, claim->site->insn, &writers))
        return false;
    vec_each (writer, &writers)
        if (!may_fill(claim, *writer))
            return false;
    return true;
}

/* A parameter that escapes is copied to the heap on the line that declares it. Where Go 1.26 makes
 * one allocation for several variables, DWARF has no pointer to the copy. */
bool go_is_ever_read(const struct go_claim *claim)
{
    const struct code *code = routine_code(claim->site->routine);
    const struct accesses *accesses = routine_accesses(claim->site->routine);
    for (size_t i = 0; i < code->count; i++)
        if ((reads(&accesses[i], claim->whole) || takes_address(&accesses[i], claim)) &&
            go_own_line(claim->site, &code->insns[i]) != claim->declared_at)
            return true;
    return false;
}

bool go_awaits_store(const struct go_claim *claim)
{
    const struct site *site = claim->site;
    const struct code *code = routine_code(site->routine);
    const struct accesses *accesses = routine_accesses(site->routine);

    for (size_t i = (size_t)(site->insn - code->insns); i < code->blocks[site->insn->block].end;
         i++)
        if ((writes(&accesses[i], claim->storage) || takes_address(&accesses[i], claim)) &&
            go_own_line(site, &code->insns[i]) < site->line)
            return true;
    return false;
}

struct step {
    uint32_t insn, copy;
};

/* A search forwards from the site, for the uses of a value and of its copies. */
struct future {
    const struct go_claim *claim;
    const struct code *code;
    struct go_storage copies[MOST_COPIES];
    size_t copy_count;
    uint32_t *seen; /* for each instruction, a bit for each copy */
    VEC(struct step) pending;
    bool is_used, is_overdue;
    bool is_used_as_it_is; /* and not only in arithmetic */
};

static void queue_step(struct future *future, const struct insn *insn, struct go_storage storage)
{
    size_t copy = 0;
    while (copy < future->copy_count && !go_storage_overlaps(future->copies[copy], storage))
        copy++;
    if (!insn || copy == MOST_COPIES)
        return;
    if (copy == future->copy_count)
        future->copies[future->copy_count++] = storage;

    uint32_t index = (uint32_t)(insn - future->code->insns);
    if (!(future->seen[index] >> copy & 1))
        vec_push(&future->pending, (struct step){index, (uint32_t)copy});
    future->seen[index] |= UINT32_C(1) << copy;
}

/* Whether a call or return hands the register on. */
static bool passes_on(struct routine *routine, const struct insn *insn, unsigned number)
{
    struct routine *callee =
        insn->flow == FLOW_CALL && insn->target ? routine_at(routine->module, insn->target) : NULL;
    size_t count = callee ? go_signature_of(callee)->argument_registers : 0;
    if (insn->flow == FLOW_RETURN)
        count = go_signature_of(routine)->result_registers;
    return memchr(routine->module->arch->go_arguments.at, (int)number, count);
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

static void judge_use(struct future *future, const struct insn *insn,
                      const struct accesses *accesses)
{
    const struct site *site = future->claim->site;
    uint32_t line = go_own_line(site, insn);
    /* "if c { a = b }" becomes a conditional move on the line that next needs a. */
    future->is_overdue |= accesses->selects;

    /* A value that is only fetched shows nothing until its copy is used. */
    if (!line || (accesses->copies && !accesses->stores))
        return;

    bool is_in_order = stays_in_order(insn, accesses);
    future->is_used_as_it_is |= is_in_order;
    if (line >= site->line || is_in_order)
        future->is_used = true;
    else if (!accesses->copies && !declares_variable(site_instance(site), line))
        future->is_overdue = true;
}

static void follow_copy(struct future *future, const struct insn *insn,
                        const struct accesses *accesses)
{
    const struct insn *next = code_next(future->code, insn);
    if (accesses->writes_stack)
        queue_step(future, next, stack_operand(accesses));
    else if (accesses->writes)
        queue_step(future, next,
                   (struct go_storage){.is_register = true,
                                       .number = (unsigned)__builtin_ctzll(accesses->writes)});
}

/* What follows such a call is some other part of the function. */
static bool calls_panic(struct routine *routine, const struct insn *insn)
{
    struct routine *callee =
        insn->flow == FLOW_CALL && insn->target ? routine_at(routine->module, insn->target) : NULL;
    return callee && (starts_with(callee->name, "runtime.panic") ||
                      starts_with(callee->name, "runtime.gopanic"));
}

static void take_step(struct future *future, struct step step)
{
    struct routine *routine = future->claim->site->routine;
    const struct insn *insn = &future->code->insns[step.insn];
    const struct accesses *accesses = &routine_accesses(routine)[step.insn];
    struct go_storage storage = future->copies[step.copy];

    bool is_read = reads(accesses, storage);
    if (is_read || (!step.copy && takes_address(accesses, future->claim)) ||
        (storage.is_register && passes_on(routine, insn, storage.number)))
        judge_use(future, insn, accesses);
    if (is_read && accesses->copies)
        follow_copy(future, insn, accesses);

    if (writes(accesses, storage) || (storage.is_register && insn->flow == FLOW_CALL) ||
        calls_panic(routine, insn))
        return;
    queue_step(future, code_next(future->code, insn), storage);
    if (insn->flow != FLOW_CALL && insn->target && insn->target != routine->entry)
        queue_step(future, code_find(future->code, insn->target), storage);
}

static bool line_has_effect(const struct site *site, uint32_t line)
{
    struct routine *routine = site->routine;
    const struct code *code = routine_code(routine);
    const struct accesses *accesses = routine_accesses(routine);
    for (size_t i = 0; i < code->count; i++) {
        const struct row *row = stays_in_order(&code->insns[i], &accesses[i])
                                    ? routine_row_at(routine, code->insns[i].address)
                                    : NULL;
        if (row && row->line == line && row->file == site->file)
            return true;
    }
    return false;
}

/* Later arithmetic may start from an integer's old value, having an assignment merged into it. All
 * that then shows of the assignment is a line that neither declares nor does anything. */
static bool may_follow_assignment(const struct go_claim *claim)
{
    const struct site *site = claim->site;
    for (uint32_t line = claim->declared_at + 1; claim->is_integer && line < site->line; line++)
        if (!line_has_effect(site, line) && !declares_variable(site_instance(site), line))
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
    const struct code *code = routine_code(site->routine);
    const struct accesses *all = routine_accesses(site->routine);

    for (size_t i = (size_t)(site->insn - code->insns); i-- && code_next(code, &code->insns[i]);) {
        const struct insn *insn = &code->insns[i];
        if (writes(&all[i], claim->storage))
            return false;
        if (!reads(&all[i], claim->storage) || !starts_arithmetic(&all[i], &all[i + 1]))
            continue;

        uint32_t line = go_own_line(site, insn);
        if (line > claim->declared_at && line < site->line &&
            !declares_variable(site_instance(site), line) && !line_has_effect(site, line))
            return true;
    }
    return false;
}

bool go_is_current(const struct go_claim *claim)
{
    const struct code *code = routine_code(claim->site->routine);
    AUTO_FREE uint32_t *seen = must_calloc(code->count, sizeof(uint32_t));
    struct future future = {claim, code, .seen = seen};

    queue_step(&future, claim->site->insn, claim->storage);
    while (future.pending.count && !future.is_overdue)
        take_step(&future, future.pending.at[--future.pending.count]);
    free(future.pending.at);
    return future.is_used && !future.is_overdue && !follows_own_arithmetic(claim) &&
           (future.is_used_as_it_is || !may_follow_assignment(claim));
}
