#include "symdb/sites/code.h"

#include "symdb/index/mapping.h"

enum {
    LARGEST_RANGE = 64 << 20,
    WIDEST_PADDING = 64
};

/* That an instruction starts at an address. */
enum evidence {
    HAS_ROW = 1,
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

static bool falls_through(const struct insn *insn)
{
    return insn->flow < FLOW_JUMP || insn->flow == FLOW_BRANCH;
}

struct insn *code_next(const struct code *code, const struct insn *insn)
{
    struct insn *next = code->insns + (insn - code->insns) + 1;
    return falls_through(insn) && next < code->insns + code->count &&
                   next->address == insn->address + insn->length
               ? next
               : NULL;
}

/* What the unwind table, or else a symbol, says begins at or before the address. Past its end,
 * only padding is known to follow. */
static struct range enclosing_code(const struct index *index, link_addr address)
{
    size_t after =
        count_below(index->extents.at, index->extents.count, sizeof(struct range), address + 1);
    if (after && address < index->extents.at[after - 1].high + WIDEST_PADDING)
        return index->extents.at[after - 1];
    ix_symbols symbols = index_symbols_before(index, address);
    vec_each (symbol, &symbols)
        if (address - symbol->address < symbol->size)
            return (struct range){symbol->address, symbol->address + symbol->size};
    return (struct range){address, address};
}

/* One wrong bit in DWARF or a symbol would start the decoding, and so a probe, inside an
 * instruction. Where the two agree, what seems to run over their address may be data. */
static bool is_inside_instruction(struct routine *routine, link_addr address)
{
    struct module *module = routine->module;
    struct range around = enclosing_code(&module->index, address);
    link_addr at = address < around.high ? around.low : around.high;
    bool reached = true;
    for (struct insn insn; at < address; at += insn.length) {
        if (module_data_at(module, at) || address - at > LARGEST_RANGE ||
            !decoder_decode(&module->decoder, elf_bytes_at(module->elf, at), at, &insn) ||
            (at >= around.high && !insn.is_padding))
            return false;
        reached &= falls_through(&insn);
    }
    return at > address &&
           (reached || !routine->scopes || !index_symbols_at(&module->index, address).count);
}

static const uint8_t *next_start(const uint8_t *known, size_t size, enum evidence least)
{
    for (size_t i = 0; i < size; i++)
        if (known[i] >= least)
            return known + i;
    return NULL;
}

/* Where bytes don't decode, or run over a known start, it goes on from the next known start.
 * Returns whether that never happened. A compiler puts no data among code, so there a line row
 * alone does not outweigh the decoding: it may be damaged. */
static bool sweep(struct routine *routine, struct range range, insn_list *insns)
{
    if (is_inside_instruction(routine, range.low))
        return false;
    size_t size = MIN(range.high - range.low, LARGEST_RANGE);
    struct bytes bytes = elf_bytes_at(routine->module->elf, range.low);
    AUTO_FREE uint8_t *known = must_calloc(size + LONGEST_INSTRUCTION, 1);
    bool whole = size == range.high - range.low, reached = true;
    bool is_compiled = routine->scopes && routine->language != LANGUAGE_ASSEMBLY;
    vec_each (row, &routine->rows)
        if (row->address - range.low < size)
            known[row->address - range.low] = HAS_ROW;
    for (size_t at = 0; at < size;) {
        struct insn insn;
        uint64_t data = module_data_at(routine->module, range.low + at);
        if (data) {
            at += MIN(data, size - at);
            continue;
        }
        reached |= known[at];
        bool decodes = decoder_decode(&routine->module->decoder, bytes_part(bytes, at, size - at),
                                      range.low + at, &insn);
        enum evidence enough = decodes && is_compiled ? IS_JUMPED_TO : HAS_ROW;
        whole &= decodes && (reached || !next_start(known + at + 1, insn.length - 1U, HAS_ROW));
        if (!decodes || (!reached && next_start(known + at + 1, insn.length - 1U, enough))) {
            const uint8_t *next = next_start(known + at + 1, size - at - 1, enough);
            at = next ? (size_t)(next - known) : size;
            continue;
        }
        if (reached && insn.target - range.low < size)
            known[insn.target - range.low] = IS_JUMPED_TO;
        reached &= falls_through(&insn);
        vec_push(insns, insn);
        at += insn.length;
    }
    return whole;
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
static bool may_hold_data(const struct routine *routine, const struct code *code)
{
    const struct arch *arch = routine->module->arch;
    const struct insn *last = NULL;
    for (const struct insn *insn = code->insns; insn < code->insns + code->count; insn++) {
        link_addr named = arch->named_address(insn, insn > code->insns ? insn - 1 : NULL);
        const struct insn *there =
            named && routine_holds(routine, named) ? code_find_before(code, named) : NULL;
        if ((there && !there->is_proven) ||
            (routine_holds(routine, insn->target) && !code_find(code, insn->target)))
            return true;
        last = insn->is_padding ? last : insn;
    }
    return !code->is_whole || (last && !last->is_proven && last->flow == FLOW_NEXT);
}

static void prove(struct routine *routine, struct code *code)
{
    AUTO_VEC number_list pending = {0};
    bool complete = true;
    for (size_t i = 0; i < routine->range_count; i++)
        prove_from(code, routine->ranges[i].low, &pending);
    vec_each (row, &routine->rows)
        prove_from(code, row->address, &pending);
    for (size_t i = 0; i < code->count; i++)
        complete &= code->insns[i].is_proven;
    if (!complete && !may_hold_data(routine, code))
        for (size_t i = 0; i < code->count; i++)
            code->insns[i].is_proven = true;
}

static void mark_targets(struct routine *routine, struct code *code)
{
    code->has_unknown_targets = !code->is_whole || routine->language == LANGUAGE_ASSEMBLY;
    for (struct insn *insn = code->insns; insn < code->insns + code->count; insn++) {
        struct insn *target =
            insn->target && insn->flow != FLOW_CALL ? code_find(code, insn->target) : NULL;
        if (target)
            target->is_target = true;
        code->has_indirect_jump |= insn->flow == FLOW_INDIRECT_JUMP;
        /* Without DWARF a jump out may go to a cold part, which jumps back in. */
        code->has_unknown_targets |=
            insn->flow == FLOW_INDIRECT_JUMP ||
            (insn->flow == FLOW_BRANCH && !target && !routine->scopes) ||
            (insn->flow == FLOW_JUMP && !target && !routine->scopes &&
             !index_symbols_at(&routine->module->index, insn->target).count &&
             !elf_is_plt(routine->module->elf, insn->target));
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

static void order_from(struct code *code, uint32_t root, uint8_t *visits, uint32_t *next_order)
{
    AUTO_VEC number_list path = {0};
    if (!visits[root]++)
        vec_push(&path, root);
    while (path.count) {
        uint32_t top = path.at[path.count - 1];
        struct block *block = &code->blocks[top];
        if (visits[top] > block->successor_count) {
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

static void order_blocks(const struct routine *routine, struct code *code)
{
    AUTO_FREE uint8_t *visits = must_calloc(code->block_count, 1);
    const struct insn *entry = code_find(code, routine->entry);
    uint32_t next_order = (uint32_t)code->block_count;
    if (entry)
        order_from(code, entry->block, visits, &next_order);
    for (uint32_t i = 0; i < code->block_count; i++)
        if (!visits[i])
            order_from(code, i, visits, &next_order);
}

struct code *routine_code(struct routine *routine)
{
    if (routine->code)
        return routine->code;
    struct arena *arena = &routine->module->arena;
    struct code *code = routine->code = arena_new(arena, struct code);
    AUTO_VEC insn_list insns = {0};
    code->is_whole = true;
    for (size_t i = 0; i < routine->range_count; i++)
        code->is_whole &= sweep(routine, routine->ranges[i], &insns);
    code->insns = vec_keep(arena, &insns);
    code->count = insns.count;
    if (routine->module->arch->review && code->count)
        routine->module->arch->review(code->insns, code->count);
    prove(routine, code);
    mark_targets(routine, code);
    cut_blocks(arena, code);
    link_blocks(arena, code);
    order_blocks(routine, code);
    return code;
}
