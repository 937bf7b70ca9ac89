#include "symdb/sites/blocks.h"

/* Without DWARF, a jump out of the subprogram may go to its cold part, which jumps back in. */
static bool may_go_to_cold_part(const struct subprogram *subprogram, const struct insn *jump_out)
{
    const struct module *module = subprogram->module;
    if (subprogram->scopes)
        return false;
    if (jump_out->flow == FLOW_BRANCH)
        return true;

    bool is_tail_call = index_symbols_at(&module->index, jump_out->target).count ||
                        elf_is_plt(module->elf, jump_out->target);
    return !is_tail_call;
}

static void mark_targets(const struct subprogram *subprogram, struct code *code)
{
    code->has_unknown_targets = !code->is_whole || subprogram->language->is_handwritten;

    code_each (insn, code) {
        struct insn *target = code_jump_target(code, insn);
        if (target)
            target->is_target = true;
        else if (insn_is_direct_jump(insn) && may_go_to_cold_part(subprogram, insn))
            code->has_unknown_targets = true;

        if (insn->flow == FLOW_INDIRECT_JUMP) {
            code->has_indirect_jump = true;
            code->has_unknown_targets = true;
        }
    }
}

static bool starts_block(const struct code *code, const struct insn *insn)
{
    return insn->is_target || !code_falls_into(code, insn) || insn[-1].flow == FLOW_BRANCH;
}

static void cut_blocks(struct arena *arena, struct code *code)
{
    AUTO_VEC VEC(struct block) blocks = {0};
    for (uint32_t i = 0; i < code->count; i++) {
        struct insn *insn = &code->insns[i];
        if (starts_block(code, insn))
            vec_push(&blocks, (struct block){.first = i});

        insn->block = (uint32_t)blocks.count - 1;
        blocks.at[insn->block].end = i + 1;
    }

    code->blocks = vec_keep(arena, &blocks);
    code->block_count = blocks.count;
}

/* The nops between a jump and the aligned target after it never run. */
static bool is_dead_padding(const struct code *code, const struct block *block)
{
    const struct insn *first = block_first_insn(code, block);
    if (first == code->insns || first->is_target || code_falls_into(code, first))
        return false;

    for (uint32_t i = block->first; i < block->end; i++)
        if (!code->insns[i].is_padding)
            return false;
    return true;
}

/* Does nothing if `to` is NULL. */
static void add_successor(struct code *code, struct block *from, const struct insn *to)
{
    if (!to)
        return;
    from->successors[from->successor_count++] = to->block;
    code->blocks[to->block].predecessor_count++;
}

/* Also counts each block's predecessors. */
static void find_successors(struct code *code)
{
    for (size_t i = 0; i < code->block_count; i++) {
        struct block *block = &code->blocks[i];
        if (is_dead_padding(code, block))
            continue;

        const struct insn *last = block_last_insn(code, block);
        add_successor(code, block, code_next(code, last));
        add_successor(code, block, code_jump_target(code, last));
    }
}

static void find_predecessors(struct arena *arena, struct code *code)
{
    for (size_t i = 0; i < code->block_count; i++) {
        struct block *block = &code->blocks[i];
        block->predecessors = arena_alloc(arena, block->predecessor_count, sizeof(uint32_t));
        block->predecessor_count = 0;
    }

    for (uint32_t number = 0; number < code->block_count; number++) {
        const struct block *from = &code->blocks[number];
        for (uint32_t i = 0; i < from->successor_count; i++) {
            struct block *to = &code->blocks[from->successors[i]];
            to->predecessors[to->predecessor_count++] = number;
        }
    }
}

void find_blocks(const struct subprogram *subprogram, struct code *code)
{
    struct arena *arena = &subprogram->module->arena;
    mark_targets(subprogram, code);
    cut_blocks(arena, code);
    find_successors(code);
    find_predecessors(arena, code);
}

/* A block on the path of a depth-first search. */
struct visit {
    uint32_t block;
    uint32_t successors_done;
};

struct ordering {
    struct code *code;
    const bool *is_dead_end;
    bool *is_seen;
    VEC(struct visit) path;
    uint32_t unordered; /* blocks; the next one to be finished comes last among them */
};

static void enter_block(struct ordering *ordering, uint32_t number)
{
    if (ordering->is_seen[number])
        return;
    ordering->is_seen[number] = true;
    vec_push(&ordering->path, (struct visit){.block = number});
}

static void order_from(struct ordering *ordering, uint32_t root)
{
    enter_block(ordering, root);
    while (ordering->path.count) {
        struct visit *top = &ordering->path.at[ordering->path.count - 1];
        struct block *block = &ordering->code->blocks[top->block];

        if (top->successors_done < block->successor_count && !ordering->is_dead_end[top->block]) {
            enter_block(ordering, block->successors[top->successors_done++]);
        } else {
            block->order = --ordering->unordered;
            ordering->path.count--;
        }
    }
}

void order_blocks(const struct subprogram *subprogram, const bool *is_dead_end)
{
    struct code *code = subprogram->code;
    struct ordering ordering = {
        .code = code,
        .is_dead_end = is_dead_end,
        .is_seen = must_calloc(code->block_count, sizeof(bool)),
        .unordered = (uint32_t)code->block_count,
    };

    const struct insn *entry = code_find(code, subprogram->entry);
    if (entry)
        order_from(&ordering, entry->block);
    for (uint32_t i = 0; i < code->block_count; i++)
        order_from(&ordering, i);
    free(ordering.is_seen);
    free(ordering.path.at);

    code->in_order = arena_alloc(&subprogram->module->arena, code->block_count, sizeof(uint32_t));
    for (uint32_t i = 0; i < code->block_count; i++)
        code->in_order[code->blocks[i].order] = i;
}

const struct block *loop_closed_by(const struct code *code, const struct block *block)
{
    for (uint32_t i = 0; i < block->successor_count; i++) {
        const struct block *next = &code->blocks[block->successors[i]];
        if (next->order <= block->order)
            return next;
    }
    return NULL;
}
