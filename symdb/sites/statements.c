/* A line has many rows: for each statement on it, for each path that the compiler copied, and,
 * where is_stmt is not exact, wherever its instructions resume after another line's. A row is kept
 * if some path reaches it without having just come through the same run of the line. */
#include "symdb/sites/statements.h"

#include "symdb/sites/entry.h"
#include "symdb/sites/labels.h"
#include "symdb/sites/owner.h"

struct statement {
    const struct row *row;
    const struct insn *insn;
    struct scope *instance; /* use instance_of */
    uint32_t order;         /* of its block */
    bool in_group, kept;
};

struct statements {
    struct statement *at; /* by address */
    size_t count;
    uint32_t *block_starts; /* one more than there are blocks */
    uint32_t *visits;       /* for each block and each `passed` */
    uint32_t walk;
    struct owners owners;
};

typedef VEC(struct statement *) statement_group;

/* What a walk has gone by. */
enum {
    PASSED_LINE = 1,
    PASSED_EARLIER_LINE = 2,
    PASSED_STATES = 4
};
enum verdict {
    GO_ON,
    SAME_RUN,
    NEW_RUN
};

struct step {
    uint32_t block, position, passed;
};

struct walk {
    struct routine *routine;
    struct statements *all;
    struct statement *from;
    VEC(struct step) pending;
};

/* NULL where decoding has left a gap. */
static const struct insn *instruction_around(const struct code *code, link_addr address)
{
    const struct insn *insn = code_find_before(code, address);
    return insn && address < insn->address + insn->length ? insn : NULL;
}

static struct statements *statements_of(struct routine *routine)
{
    if (routine->statements)
        return routine->statements;
    struct arena *arena = &routine->module->arena;
    struct code *code = routine_code(routine);
    struct statements *all = routine->statements = arena_new(arena, struct statements);
    all->at = arena_alloc(arena, routine->rows.count, sizeof(*all->at));
    all->block_starts = arena_alloc(arena, code->block_count + 1, sizeof(uint32_t));
    all->visits = arena_alloc(arena, code->block_count * PASSED_STATES, sizeof(uint32_t));
    vec_each (row, &routine->rows) {
        const struct insn *insn = row->is_stmt ? instruction_around(code, row->address) : NULL;
        if (!insn)
            continue;
        all->at[all->count++] =
            (struct statement){row, insn, .order = code->blocks[insn->block].order};
        all->block_starts[insn->block + 1]++;
    }
    for (size_t i = 0; i < code->block_count; i++)
        all->block_starts[i + 1] += all->block_starts[i];
    return all;
}

static struct scope *instance_of(struct routine *routine, struct statement *statement)
{
    if (!statement->instance && routine->scopes)
        statement->instance = row_owner(routine, &routine->statements->owners, statement->row);
    return statement->instance;
}

static void visit(struct walk *walk, uint32_t block, uint32_t position, uint32_t passed)
{
    uint32_t *mark = &walk->all->visits[block * PASSED_STATES + passed];
    if (*mark != walk->all->walk)
        vec_push(&walk->pending, (struct step){block, position, passed});
    *mark = walk->all->walk;
}

/* Lines of a function that the statement calls, inlined, are part of the statement. */
static uint32_t passing(struct walk *walk, struct statement *other)
{
    const struct scope *own = walk->from->instance, *its = instance_of(walk->routine, other);
    if (other->in_group || (own && its != own && scope_encloses(own, its)))
        return 0;
    bool earlier = its != own || other->row->line < walk->from->row->line;
    return PASSED_LINE | (earlier ? PASSED_EARLIER_LINE : 0);
}

/* Whether the row's own instructions include a call. */
static bool makes_call(const struct routine *routine, const struct statement *statement)
{
    const struct insn *insn = statement->insn;
    while (insn && insn->flow == FLOW_NEXT)
        insn = code_next(routine->code, insn);
    const struct row *row =
        insn && insn->flow == FLOW_CALL ? routine_row_at(routine, insn->address) : NULL;
    return row && row->line == statement->row->line && row->column == statement->row->column &&
           (statement + 1 == routine->statements->at + routine->statements->count ||
            statement[1].insn > insn);
}

/* An unrolled loop repeats a column: as a call, or after going through its own, earlier line. */
static bool is_copy(const struct walk *walk, const struct statement *before, uint32_t passed)
{
    const struct statement *from = walk->from;
    if (!walk->routine->is_optimized || !from->row->column ||
        before->row->column != from->row->column)
        return false;
    if (makes_call(walk->routine, before) && makes_call(walk->routine, from))
        return true;
    if (!(passed & PASSED_EARLIER_LINE))
        return false;
    for (const struct insn *insn = before->insn;
         insn->block == from->insn->block && insn->flow != FLOW_CALL; insn++)
        if (insn >= from->insn)
            return false;
    return true;
}

static enum verdict judge(struct walk *walk, struct statement *before, uint32_t *passed)
{
    *passed |= passing(walk, before);
    if (walk->routine->marks_statements)
        return before->in_group ? SAME_RUN : *passed ? NEW_RUN : GO_ON;
    if (before == walk->from)
        return *passed ? NEW_RUN : SAME_RUN;
    return !before->in_group || !before->kept ? GO_ON
           : is_copy(walk, before, *passed)   ? NEW_RUN
                                              : SAME_RUN;
}

static bool starts_a_run(struct walk *walk)
{
    struct statements *all = walk->all;
    const struct code *code = walk->routine->code;
    all->walk++;
    walk->pending.count = 0;
    vec_push(&walk->pending,
             (struct step){walk->from->insn->block, (uint32_t)(walk->from - all->at), 0});
    while (walk->pending.count) {
        struct step step = walk->pending.at[--walk->pending.count];
        const struct block *block = &code->blocks[step.block];
        enum verdict verdict = GO_ON;
        while (verdict == GO_ON && step.position > all->block_starts[step.block])
            verdict = judge(walk, &all->at[--step.position], &step.passed);
        bool from_outside =
            !block->predecessor_count || code->insns[block->first].address == walk->routine->entry;
        if (verdict == NEW_RUN || (verdict == GO_ON && from_outside))
            return true;
        for (uint32_t i = 0; verdict == GO_ON && i < block->predecessor_count; i++)
            visit(walk, block->predecessors[i], all->block_starts[block->predecessors[i] + 1],
                  step.passed);
    }
    return false;
}

/* Whether every path from the row goes on to another kept one as part of the same run: the jump to
 * a loop's test, or an instruction that was hoisted out of a loop's body. */
static bool only_leads_in(struct walk *walk)
{
    struct statements *all = walk->all;
    const struct statement *from = walk->from;
    bool arrived = false;
    all->walk++;
    walk->pending.count = 0;
    vec_push(&walk->pending, (struct step){from->insn->block, (uint32_t)(from - all->at) + 1, 0});
    while (walk->pending.count) {
        struct step step = walk->pending.at[--walk->pending.count];
        const struct block *block = &walk->routine->code->blocks[step.block];
        struct statement *next = all->at + step.position,
                         *end = all->at + all->block_starts[step.block + 1];
        for (; next < end && !(next->in_group && next->kept); next++)
            step.passed |= passing(walk, next);
        if (next < end) {
            bool hoisted = walk->routine->is_optimized && step.passed & PASSED_EARLIER_LINE &&
                           next->row->column != from->row->column;
            if (next == from || (step.passed && !hoisted))
                return false;
            arrived = true;
        } else if (!block->successor_count) {
            return false;
        }
        for (uint32_t i = 0; next >= end && i < block->successor_count; i++)
            visit(walk, block->successors[i], all->block_starts[block->successors[i]], step.passed);
    }
    return arrived;
}

/* The group is in the order in which control first reaches its rows. */
static void choose(struct routine *routine, struct statement **group, size_t count)
{
    struct walk walk = {routine, routine->statements};
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        group[i]->in_group = true;
        group[i]->kept = false;
    }
    for (size_t i = 0; count > 1 && i < count; i++) {
        walk.from = group[i];
        any |= group[i]->kept = starts_a_run(&walk);
    }
    group[0]->kept |= !any;
    for (size_t i = 0; any && !routine->marks_statements && i < count; i++) {
        walk.from = group[i];
        group[i]->kept = group[i]->kept && !only_leads_in(&walk);
    }
    for (size_t i = 0; i < count; i++)
        group[i]->in_group = false;
    free(walk.pending.at);
}

static struct site site_of(struct routine *routine, const struct row *row, struct scope *instance)
{
    struct site site = site_at(routine, row->address, SITE_STATEMENT);
    site.view = routine->marks_statements ? row->view : LAST_VIEW;
    site.file = row->file;
    site.line = row->line;
    if (instance) {
        site.scope = scope_descend(instance, row->address, false);
        site.function = scope_name(instance);
        exclude_jumps_past(&site);
    }
    return site;
}

static int compare_groups(const struct statement *x, const struct statement *y)
{
    return ORDER(x->row->line, y->row->line) ?: ORDER(x->row->file, y->row->file) ?: ORDER(x->instance, y->instance);
}

static int compare_statements(const void *a, const void *b)
{
    const struct statement *x = *(struct statement *const *)a, *y = *(struct statement *const *)b;
    return compare_groups(x, y) ?: ORDER(x->order, y->order) ?: ORDER(x, y);
}

static bool is_wanted(struct routine *routine, const struct line_query *query,
                      struct statement *statement)
{
    const struct row *row = statement->row;
    if (row->line < query->first || row->line > query->last ||
        (query->file && row->file != query->file) ||
        (query->column && row->column != query->column))
        return false;
    return instance_of(routine, statement) == query->instance || !query->instance;
}

/* A function's opening line stands for its entry. */
static struct site kept_site(struct routine *routine, const struct statement *statement)
{
    const struct row *row = statement->row;
    bool opens = row->address >= routine->entry && (row->address < routine_body(routine) ||
                                                    (row->address == routine->entry && !row->view));
    if (!opens || routine->is_fragment || statement->instance != routine->scopes ||
        row->line != routine_first_line(routine))
        return site_of(routine, row, statement->instance);
    struct site site = entry_site(routine);
    site.role = SITE_STATEMENT;
    site.file = row->file;
    site.line = row->line;
    return site;
}

/* Where is_stmt marks only a change of line, a column is its first row in each block. */
static void column_sites(struct routine *routine, const struct line_query *query, site_list *sites)
{
    const struct insn *last = NULL;
    vec_each (row, &routine->rows) {
        struct statement statement = {row, code_find(routine->code, row->address)};
        if (!statement.insn || !is_wanted(routine, query, &statement) ||
            (last && last->block == statement.insn->block))
            continue;
        last = statement.insn;
        vec_push(sites, site_of(routine, row, statement.instance));
    }
}

/* A row in a gap has no place among the blocks. It becomes a site without an instruction, which is
 * refused by name, rather than a line that seems to have no code. */
static void undecoded_sites(struct routine *routine, const struct line_query *query,
                            site_list *sites)
{
    vec_each (row, &routine->rows) {
        struct statement statement = {row};
        if (row->is_stmt && !instruction_around(routine->code, row->address) &&
            is_wanted(routine, query, &statement))
            vec_push(sites, site_of(routine, row, statement.instance));
    }
}

void statement_sites(struct routine *routine, const struct line_query *query, site_list *sites)
{
    struct statements *all = statements_of(routine);
    if (!routine->code->is_whole)
        undecoded_sites(routine, query, sites);
    if (query->column && !routine->marks_statements) {
        column_sites(routine, query, sites);
        return;
    }
    AUTO_VEC statement_group wanted = {0};
    vec_each (statement, all)
        if (is_wanted(routine, query, statement))
            vec_push(&wanted, statement);
    vec_sort(&wanted, compare_statements);
    for (size_t first = 0, end = 0; first < wanted.count; first = end) {
        while (end < wanted.count && !compare_groups(wanted.at[first], wanted.at[end]))
            end++;
        choose(routine, wanted.at + first, end - first);
        for (size_t i = first; i < end; i++)
            if (wanted.at[i]->kept)
                vec_push(sites, kept_site(routine, wanted.at[i]));
    }
}

static const struct row *entry_row(const struct routine *routine, const struct site *entry)
{
    const struct row *end = routine->rows.at + routine->rows.count;
    const struct row *row = routine->rows.at + count_below(routine->rows.at, routine->rows.count,
                                                           sizeof(*row), entry->address);
    for (; row < end && row->address == entry->address; row++)
        if (row->is_stmt &&
            (routine->marks_statements ? row->view == entry->view && row->line == entry->scope->line
                                       : row->column))
            return row;
    return NULL;
}

void statement_copies(struct routine *routine, const struct site *entry, site_list *sites)
{
    const struct row *row = entry_row(routine, entry);
    struct statements *all = statements_of(routine);
    AUTO_VEC statement_group copies = {0};
    if (!row)
        return;
    warn_of_undecoded(routine);
    struct line_query query = {row->file, row->line, row->line, row->column, entry->scope};
    vec_each (statement, all)
        if (is_wanted(routine, &query, statement))
            vec_push(&copies, statement);
    vec_sort(&copies, compare_statements);
    if (copies.count > 1)
        choose(routine, copies.at, copies.count);
    for (size_t i = 0; copies.count > 1 && i < copies.count; i++) {
        if (!copies.at[i]->kept || copies.at[i]->row == row)
            continue;
        struct site site = site_of(routine, copies.at[i]->row, entry->scope);
        site.role = SITE_ENTRY;
        site.scope = entry->scope;
        site.file = entry->file;
        site.line = entry->line;
        vec_push(sites, site);
    }
}
