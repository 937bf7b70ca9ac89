#include "symdb/values/lang/go_dataflow.h"

#include "symdb/values/lang/go_code.h"

bool go_storage_overlaps(struct go_storage a, struct go_storage b)
{
    if (a.is_register || b.is_register)
        return a.is_register && b.is_register && a.number == b.number;
    return a.offset < b.offset + (int64_t)b.size && b.offset < a.offset + (int64_t)a.size;
}

struct go_storage go_stack_operand(const struct accesses *accesses)
{
    return (struct go_storage){.offset = accesses->offset,
                               .size = accesses->names_stack ? 1 : accesses->size};
}

static struct go_storage lowest_register(uint64_t registers)
{
    return (struct go_storage){.is_register = true, .number = (unsigned)__builtin_ctzll(registers)};
}

bool go_copy_source(const struct subprogram *subprogram, const struct accesses *accesses,
                    struct go_storage *source)
{
    uint64_t registers =
        accesses->reads & ~(UINT64_C(1) << subprogram->module->arch->stack_pointer);

    if (accesses->reads_stack)
        *source = go_stack_operand(accesses);
    else if (registers)
        *source = lowest_register(registers);
    return accesses->reads_stack || registers;
}

bool go_copy_target(const struct accesses *accesses, struct go_storage *target)
{
    if (accesses->writes_stack)
        *target = go_stack_operand(accesses);
    else if (accesses->writes)
        *target = lowest_register(accesses->writes);
    return accesses->writes_stack || accesses->writes;
}

bool go_writes(const struct accesses *accesses, struct go_storage storage)
{
    if (storage.is_register)
        return accesses->writes >> storage.number & 1;
    return accesses->writes_stack && go_storage_overlaps(go_stack_operand(accesses), storage);
}

bool go_reads(const struct accesses *accesses, struct go_storage storage)
{
    if (storage.is_register)
        return accesses->reads >> storage.number & 1;
    return accesses->reads_stack && go_storage_overlaps(go_stack_operand(accesses), storage);
}

bool go_takes_address(const struct accesses *accesses, const struct go_claim *claim)
{
    return claim->whole.size && accesses->names_stack &&
           go_storage_overlaps(go_stack_operand(accesses), claim->whole);
}

/* A search backwards, for the instructions that last wrote the storage. */
struct history {
    const struct go_claim *claim;
    const struct code *code;
    bool *is_seen;         /* for each block */
    VEC(uint32_t) pending; /* blocks */
    insn_refs *writers;
    const struct go_storage *twin; /* if there is one, what writes it ends a path too */
};

static bool is_ahead_of_its_line(const struct site *site, const struct insn *insn)
{
    return insn < site->insn && site->role == SITE_STATEMENT &&
           go_compiler_of(site->subprogram).optimizes && site_own_line(site, insn) > site->line;
}

/* An assignment may be computed ahead of its line, even before a call. A spill can have the line of
 * any use of its value, so what counts is how the register was filled. */
static bool is_early(const struct go_claim *claim, const struct insn *insn)
{
    const struct site *site = claim->site;
    if (!is_ahead_of_its_line(site, insn))
        return false;

    const struct accesses *accesses = go_accesses_for(claim, insn);
    struct go_claim source = {.site = site, .follows_vectors = claim->follows_vectors};
    bool is_spill = accesses->copies && accesses->writes_stack &&
                    go_copy_source(site->subprogram, accesses, &source.storage);
    if (!is_spill)
        return true;

    AUTO_VEC insn_refs writers = {0};
    if (!go_find_writers(&source, insn, &writers))
        return true;
    vec_each (writer, &writers)
        if (is_ahead_of_its_line(site, *writer))
            return true;
    return false;
}

/* Whether what the instruction writes to the storage can be the variable's value at the site. */
static bool may_fill(const struct go_claim *claim, const struct insn *insn)
{
    const struct site *site = claim->site;
    if (claim->whole.size)
        return true;
    if (claim->is_passed && claim->storage.is_register)
        return false;

    link_addr end = insn->address + insn->length;
    bool overwrites = end > claim->since && end <= site->address;
    return !is_early(claim, insn) && !overwrites;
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

bool go_changes(const struct insn *insn, const struct accesses *accesses, struct go_storage storage)
{
    return go_writes(accesses, storage) || (storage.is_register && insn->flow == FLOW_CALL);
}

static bool ends_search(const struct history *history, const struct insn *insn,
                        const struct accesses *accesses)
{
    if (go_changes(insn, accesses, history->claim->storage) ||
        go_takes_address(accesses, history->claim))
        return true;
    return history->twin && go_changes(insn, accesses, *history->twin);
}

/* Goes back from the instruction before `end`. False if a path has no writer. */
static bool search_back(struct history *history, const struct block *block, uint32_t end)
{
    const struct go_claim *claim = history->claim;
    struct subprogram *subprogram = claim->site->subprogram;
    const struct accesses *accesses = go_claim_accesses(claim);

    for (uint32_t i = end; i-- > block->first;) {
        const struct insn *insn = &history->code->insns[i];
        if (ends_search(history, insn, &accesses[i])) {
            vec_push(history->writers, insn);
            return true;
        }
    }

    if (history->code->insns[block->first].address == subprogram->entry)
        return (claim->is_passed || claim->starts_as_passed) && !history->twin;
    return queue_predecessors(history, block);
}

static bool find_writers(const struct go_claim *claim, const struct go_storage *twin,
                         const struct insn *before, insn_refs *writers)
{
    const struct code *code = subprogram_code(claim->site->subprogram);
    AUTO_FREE bool *is_seen = must_calloc(code->block_count, sizeof(bool));
    struct history history = {
        .claim = claim, .code = code, .is_seen = is_seen, .writers = writers, .twin = twin};

    bool is_written =
        search_back(&history, &code->blocks[before->block], (uint32_t)(before - code->insns));
    while (history.pending.count) {
        const struct block *block = &code->blocks[history.pending.at[--history.pending.count]];
        is_written &= search_back(&history, block, block->end);
    }

    free(history.pending.at);
    return is_written;
}

bool go_find_writers(const struct go_claim *claim, const struct insn *before, insn_refs *writers)
{
    return find_writers(claim, NULL, before, writers);
}

bool go_holds_same(const struct go_claim *claim, struct go_storage twin)
{
    AUTO_VEC insn_refs writers = {0};
    if (!find_writers(claim, &twin, claim->site->insn, &writers))
        return false;

    vec_each (writer, &writers) {
        const struct accesses *last = go_accesses_for(claim, *writer);
        bool copies_there = go_reads(last, claim->storage) && go_writes(last, twin);
        bool copies_back = go_reads(last, twin) && go_writes(last, claim->storage);
        if (!last->copies || !(copies_there || copies_back))
            return false;
    }
    return true;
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
    const struct code *code = subprogram_code(claim->site->subprogram);
    const struct accesses *accesses = subprogram_accesses(claim->site->subprogram);

    for (size_t i = 0; i < code->count; i++) {
        bool may_read =
            go_reads(&accesses[i], claim->whole) || go_takes_address(&accesses[i], claim);
        if (may_read && site_own_line(claim->site, &code->insns[i]) != claim->declared_at)
            return true;
    }
    return false;
}

bool go_awaits_store(const struct go_claim *claim)
{
    const struct site *site = claim->site;
    const struct code *code = subprogram_code(site->subprogram);
    const struct accesses *accesses = subprogram_accesses(site->subprogram);
    size_t block_end = code->blocks[site->insn->block].end;

    for (size_t i = (size_t)(site->insn - code->insns); i < block_end; i++) {
        bool may_store =
            go_writes(&accesses[i], claim->storage) || go_takes_address(&accesses[i], claim);
        if (may_store && site_own_line(site, &code->insns[i]) < site->line)
            return true;
    }
    return false;
}
