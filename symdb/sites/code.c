#include "symdb/sites/code.h"

#include <inttypes.h>

#include "symdb/index/mapping.h"
#include "symdb/sites/starts.h"

enum {
    LARGEST_RANGE = 64 << 20
};

/* What is known of a byte. From HAS_ROW on, it is that an instruction starts there. */
enum evidence {
    IS_ACCESSED = 1, /* as data, by an earlier instruction */
    HAS_ROW,
    IS_JUMPED_TO
};

typedef VEC(struct insn) insn_list;
typedef VEC(uint32_t) number_list;

struct insn *code_find_before(const struct code *code, link_addr address)
{
    size_t end = count_below(code->insns, code->count, sizeof(struct insn), address + 1);
    return end ? &code->insns[end - 1] : NULL;
}

struct insn *code_find(const struct code *code, link_addr address)
{
    struct insn *insn = code_find_before(code, address);
    return insn && insn->address == address ? insn : NULL;
}

bool insn_falls_through(const struct insn *insn)
{
    return insn->flow < FLOW_JUMP || insn->flow == FLOW_BRANCH;
}

struct insn *code_next(const struct code *code, const struct insn *insn)
{
    struct insn *next = code->insns + (insn - code->insns) + 1;
    return insn_falls_through(insn) && next < code->insns + code->count &&
                   next->address == insn->address + insn->length
               ? next
               : NULL;
}

/* One pass over a range, from its first byte to its last. */
struct sweep {
    struct subprogram *subprogram;
    link_addr low;
    size_t size;
    uint8_t *evidence; /* for each byte */
    bool is_compiled;
    bool is_reached; /* control is known to get to the present instruction */
};

static size_t next_start(const struct sweep *sweep, size_t from, size_t end, enum evidence least)
{
    while (from < end && sweep->evidence[from] < least)
        from++;
    return from;
}

/* What control does not reach may be data, which gives way to a start that it runs over. A compiler
 * puts no data among code, so there a line row alone does not count: it may be damaged. */
static bool runs_over_start(const struct sweep *sweep, size_t at, const struct insn *insn,
                            enum evidence least)
{
    size_t end = at + insn->length;
    return !sweep->is_reached && next_start(sweep, at + 1, end, least) < end;
}

static link_addr accessed_address(const struct subprogram *subprogram, const struct insn *insn)
{
    const struct arch *arch = subprogram->module->arch;
    return arch->accessed_address ? arch->accessed_address(insn) : 0;
}

static void take_instruction(struct sweep *sweep, const struct insn *insn, insn_list *insns)
{
    if (sweep->is_reached && insn->target - sweep->low < sweep->size)
        sweep->evidence[insn->target - sweep->low] = IS_JUMPED_TO;

    if (sweep->is_reached && !sweep->is_compiled) {
        uint64_t at = accessed_address(sweep->subprogram, insn) - sweep->low;
        if (at < sweep->size && !sweep->evidence[at])
            sweep->evidence[at] = IS_ACCESSED;
    }

    sweep->is_reached &= insn_falls_through(insn);
    vec_push(insns, *insn);
}

static void record_gap(struct code *code, link_addr address)
{
    if (code->is_whole)
        code->first_gap = address;
    code->is_whole = false;
}

/* Where bytes are data, don't decode or run over a known start, it goes on from the next. */
static void decode_all(struct sweep *sweep, struct code *code, insn_list *insns)
{
    struct module *module = sweep->subprogram->module;
    struct bytes bytes = elf_bytes_at(module->elf, sweep->low);

    for (size_t at = 0; at < sweep->size;) {
        link_addr address = sweep->low + at;
        uint64_t data = module_data_at(module, address);
        if (data) {
            at += MIN(data, sweep->size - at);
            continue;
        }

        struct insn insn;
        sweep->is_reached |= sweep->evidence[at] >= HAS_ROW;
        bool decodes = sweep->evidence[at] != IS_ACCESSED &&
                       decoder_decode(&module->decoder, bytes_part(bytes, at, sweep->size - at),
                                      address, &insn);
        if (!decodes || runs_over_start(sweep, at, &insn, HAS_ROW))
            record_gap(code, address);

        enum evidence enough = decodes && sweep->is_compiled ? IS_JUMPED_TO : HAS_ROW;
        if (!decodes || runs_over_start(sweep, at, &insn, enough)) {
            at = next_start(sweep, at + 1, sweep->size, enough);
        } else {
            take_instruction(sweep, &insn, insns);
            at += insn.length;
        }
    }
}

static void decode_range(struct subprogram *subprogram, struct range range, insn_list *insns)
{
    if (start_is_refuted(subprogram, range.low)) {
        record_gap(subprogram->code, range.low);
        return;
    }

    size_t size = MIN(range.high - range.low, LARGEST_RANGE);
    AUTO_FREE uint8_t *evidence = must_calloc(size + LONGEST_INSTRUCTION, 1);
    vec_each (row, &subprogram->rows)
        if (row->address - range.low < size)
            evidence[row->address - range.low] = HAS_ROW;

    struct sweep sweep = {
        .subprogram = subprogram,
        .low = range.low,
        .size = size,
        .evidence = evidence,
        .is_compiled = subprogram->scopes && !subprogram->language->is_handwritten,
        .is_reached = true,
    };
    decode_all(&sweep, subprogram->code, insns);
    if (size < range.high - range.low)
        record_gap(subprogram->code, range.low + size);
}

static void prove_from(struct code *code, link_addr address, number_list *pending)
{
    struct insn *start = code_find(code, address);
    if (start && !start->is_proven)
        vec_push(pending, (uint32_t)(start - code->insns));
    while (pending->count) {
        struct insn *insn = &code->insns[pending->at[--pending->count]];
        for (; insn && !insn->is_proven; insn = code_next(code, insn)) {
            struct insn *target = insn->target ? code_find(code, insn->target) : NULL;
            insn->is_proven = true;
            if (target)
                vec_push(pending, (uint32_t)(target - code->insns));
        }
    }
}

/* Data gives itself away by being read, by being jumped into, or by running off the end. */
static bool may_hold_data(const struct subprogram *subprogram, const struct code *code)
{
    const struct arch *arch = subprogram->module->arch;
    const struct insn *last = NULL;
    for (const struct insn *insn = code->insns; insn < code->insns + code->count; insn++) {
        const struct insn *before = insn > code->insns ? insn - 1 : NULL;
        link_addr named = accessed_address(subprogram, insn) ?: arch->named_address(insn, before);
        const struct insn *there =
            named && subprogram_holds(subprogram, named) ? code_find_before(code, named) : NULL;
        if ((there && !there->is_proven) ||
            (subprogram_holds(subprogram, insn->target) && !code_find(code, insn->target)))
            return true;
        last = insn->is_padding ? last : insn;
    }
    return !code->is_whole || (last && !last->is_proven && last->flow == FLOW_NEXT);
}

static void prove_the_rest(const struct subprogram *subprogram, struct code *code)
{
    bool complete = true;
    for (size_t i = 0; i < code->count; i++)
        complete &= code->insns[i].is_proven;
    if (!complete && !subprogram->is_end_guessed && !may_hold_data(subprogram, code))
        for (size_t i = 0; i < code->count; i++)
            code->insns[i].is_proven = true;
}

static void prove(struct subprogram *subprogram, struct code *code)
{
    AUTO_VEC number_list pending = {0};
    for (size_t i = 0; i < subprogram->range_count; i++)
        prove_from(code, subprogram->ranges[i].low, &pending);
    prove_the_rest(subprogram, code);
    for (size_t i = 0; i < code->count; i++)
        code->insns[i].needs_dwarf = !code->insns[i].is_proven;

    vec_each (row, &subprogram->rows)
        prove_from(code, row->address, &pending);
    prove_the_rest(subprogram, code);
}

static void mark_targets(struct subprogram *subprogram, struct code *code)
{
    code->has_unknown_targets = !code->is_whole || subprogram->language->is_handwritten;
    for (struct insn *insn = code->insns; insn < code->insns + code->count; insn++) {
        struct insn *target =
            insn->target && insn->flow != FLOW_CALL ? code_find(code, insn->target) : NULL;
        if (target)
            target->is_target = true;
        code->has_indirect_jump |= insn->flow == FLOW_INDIRECT_JUMP;
        /* Without DWARF a jump out may go to a cold part, which jumps back in. */
        code->has_unknown_targets |=
            insn->flow == FLOW_INDIRECT_JUMP ||
            (insn->flow == FLOW_BRANCH && !target && !subprogram->scopes) ||
            (insn->flow == FLOW_JUMP && !target && !subprogram->scopes &&
             !index_symbols_at(&subprogram->module->index, insn->target).count &&
             !elf_is_plt(subprogram->module->elf, insn->target));
    }
}

static void cut_blocks(struct arena *arena, struct code *code)
{
    AUTO_VEC VEC(struct block) blocks = {0};
    for (uint32_t i = 0; i < code->count; i++) {
        struct insn *insn = &code->insns[i];
        if (!i || insn->is_target || insn[-1].flow == FLOW_BRANCH || !code_next(code, insn - 1))
            vec_push(&blocks, (struct block){.first = i});
        blocks.at[blocks.count - 1].end = i + 1;
        insn->block = (uint32_t)blocks.count - 1;
    }
    code->blocks = vec_keep(arena, &blocks);
    code->block_count = blocks.count;
}

/* The nops between a jump and the aligned target after it never run. */
static bool is_dead_padding(const struct code *code, const struct block *block)
{
    const struct insn *first = &code->insns[block->first];
    bool dead = block->first && !first->is_target && !code_next(code, first - 1);
    for (uint32_t i = block->first; dead && i < block->end; i++)
        dead = code->insns[i].is_padding;
    return dead;
}

static void link_blocks(struct arena *arena, struct code *code)
{
    struct block *end = code->blocks + code->block_count;
    for (struct block *block = code->blocks; block < end; block++) {
        const struct insn *last = &code->insns[block->end - 1];
        const struct insn *to[] = {code_next(code, last), last->target && last->flow != FLOW_CALL
                                                              ? code_find(code, last->target)
                                                              : NULL};
        for (size_t i = 0; i < COUNT_OF(to); i++) {
            if (!to[i] || is_dead_padding(code, block))
                continue;
            block->successors[block->successor_count++] = to[i]->block;
            code->blocks[to[i]->block].predecessor_count++;
        }
    }
    for (struct block *block = code->blocks; block < end; block++) {
        block->predecessors = arena_alloc(arena, block->predecessor_count, sizeof(uint32_t));
        block->predecessor_count = 0;
    }
    for (uint32_t from = 0; from < code->block_count; from++) {
        for (uint32_t i = 0; i < code->blocks[from].successor_count; i++) {
            struct block *to = &code->blocks[code->blocks[from].successors[i]];
            to->predecessors[to->predecessor_count++] = from;
        }
    }
}

static void order_from(struct code *code, const bool *is_dead_end, uint32_t root, uint8_t *visits,
                       uint32_t *next_order)
{
    AUTO_VEC number_list path = {0};
    if (!visits[root]++)
        vec_push(&path, root);
    while (path.count) {
        uint32_t top = path.at[path.count - 1];
        struct block *block = &code->blocks[top];
        if (visits[top] > block->successor_count || is_dead_end[top]) {
            block->order = --*next_order;
            path.count--;
            continue;
        }
        uint32_t successor = block->successors[visits[top]++ - 1];
        if (!visits[successor]) {
            visits[successor] = 1;
            vec_push(&path, successor);
        }
    }
}

void order_blocks(const struct subprogram *subprogram, const bool *is_dead_end)
{
    struct code *code = subprogram->code;
    AUTO_FREE uint8_t *visits = must_calloc(code->block_count, 1);
    const struct insn *entry = code_find(code, subprogram->entry);
    uint32_t next_order = (uint32_t)code->block_count;
    if (entry)
        order_from(code, is_dead_end, entry->block, visits, &next_order);
    for (uint32_t i = 0; i < code->block_count; i++)
        if (!visits[i])
            order_from(code, is_dead_end, i, visits, &next_order);

    code->in_order = arena_alloc(&subprogram->module->arena, code->block_count, sizeof(uint32_t));
    for (uint32_t i = 0; i < code->block_count; i++)
        code->in_order[code->blocks[i].order] = i;
}

struct code *subprogram_code(struct subprogram *subprogram)
{
    if (subprogram->code)
        return subprogram->code;
    struct arena *arena = &subprogram->module->arena;
    struct code *code = subprogram->code = arena_new(arena, struct code);
    AUTO_VEC insn_list insns = {0};
    code->is_whole = true;
    for (size_t i = 0; i < subprogram->range_count; i++)
        decode_range(subprogram, subprogram->ranges[i], &insns);
    code->insns = vec_keep(arena, &insns);
    code->count = insns.count;
    if (subprogram->module->arch->review && code->count)
        subprogram->module->arch->review(code->insns, code->count);
    prove(subprogram, code);
    mark_targets(subprogram, code);
    cut_blocks(arena, code);
    link_blocks(arena, code);
    return code;
}

void warn_of_undecoded(struct subprogram *subprogram)
{
    const struct code *code = subprogram_code(subprogram);
    if (!code->is_whole)
        env_warn(subprogram->module->env,
                 "part of %s does not decode as instructions, first at 0x%" PRIx64
                 ", and is left out",
                 subprogram->name, code->first_gap);
}
