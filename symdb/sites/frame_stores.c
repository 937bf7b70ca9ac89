#include "symdb/sites/frame_stores.h"

#include "symdb/index/frames.h"

enum {
    /* A loop may start from an address just outside its array. */
    ARRAY_SLACK = 32
};

/* In a frame that is realigned, what is addressed by the stack pointer has no fixed distance from
 * the CFA, so its offsets are kept apart. */
struct frame_position {
    bool is_from_cfa;
    int64_t offset;
};

struct frame_event {
    const struct insn *insn;
    struct frame_position at;
    unsigned size; /* 0 if only its address is taken */
};

struct frame_stores {
    const struct frame_event *events;
    size_t count;
    bool is_opaque;
    /* The blocks from which control may get to `reached_block`. */
    bool *precedes;
    uint32_t reached_block;
};

enum base_role {
    BASE_IS_IN_FRAME,
    BASE_IS_ORDINARY, /* the frame pointer's register, in a function that has none */
    BASE_IS_UNKNOWN,
};

static enum base_role locate(struct subprogram *subprogram, link_addr address, unsigned base,
                             int64_t offset, struct frame_position *position)
{
    const struct arch *arch = subprogram->module->arch;
    unsigned cfa_base;
    int64_t cfa_offset;
    if (!module_frame_rule(subprogram->module, address, &cfa_base, &cfa_offset) ||
        (cfa_base != arch->stack_pointer && cfa_base != arch->frame_pointer))
        return BASE_IS_UNKNOWN;

    *position = (struct frame_position){.is_from_cfa = base == cfa_base,
                                        .offset = offset - (base == cfa_base ? cfa_offset : 0)};
    return base == cfa_base || base == arch->stack_pointer ? BASE_IS_IN_FRAME : BASE_IS_ORDINARY;
}

static struct frame_stores *find_stores(struct subprogram *subprogram)
{
    struct module *module = subprogram->module;
    const struct code *code = subprogram_code(subprogram);
    struct frame_stores *stores = arena_new(&module->arena, struct frame_stores);
    AUTO_VEC VEC(struct frame_event) events = {0};
    stores->is_opaque = !module->arch->frame_access || !code->is_whole || subprogram->is_fragment;

    for (const struct insn *insn = code->insns;
         !stores->is_opaque && insn < code->insns + code->count; insn++) {
        struct frame_access access = module->arch->frame_access(&module->decoder, insn);
        struct frame_event event = {.insn = insn,
                                    .size = access.kind == FRAME_STORE ? access.size : 0};
        if (access.kind == FRAME_NONE)
            continue;
        enum base_role role =
            access.kind == FRAME_UNKNOWN
                ? BASE_IS_UNKNOWN
                : locate(subprogram, insn->address, access.base, access.offset, &event.at);
        stores->is_opaque = role == BASE_IS_UNKNOWN;
        if (role == BASE_IS_IN_FRAME)
            vec_push(&events, event);
    }

    stores->events = vec_keep(&module->arena, &events);
    stores->count = events.count;
    stores->precedes = arena_alloc(&module->arena, code->block_count, sizeof(bool));
    stores->reached_block = UINT32_MAX;
    return stores;
}

/* A block that nothing is seen to jump to, such as a switch's case or an exception's handler, may
 * come after any other. */
static void find_preceding_blocks(const struct subprogram *subprogram, struct frame_stores *stores,
                                  uint32_t reached)
{
    const struct code *code = subprogram->code;
    AUTO_VEC VEC(uint32_t) pending = {0};
    stores->reached_block = reached;
    memset(stores->precedes, false, code->block_count);
    vec_push(&pending, reached);
    while (pending.count) {
        const struct block *block = &code->blocks[pending.at[--pending.count]];
        bool is_entry = code->insns[block->first].address == subprogram->entry;
        if (!is_entry && (!block->predecessor_count || code->has_indirect_jump)) {
            memset(stores->precedes, true, code->block_count);
            return;
        }
        for (uint32_t i = 0; i < block->predecessor_count; i++) {
            if (!stores->precedes[block->predecessors[i]])
                vec_push(&pending, block->predecessors[i]);
            stores->precedes[block->predecessors[i]] = true;
        }
    }
}

static void apply_event(const struct frame_event *event, int64_t start, uint64_t size,
                        bool *written)
{
    int64_t first = event->at.offset - start, slack = size > sizeof(uint64_t) ? ARRAY_SLACK : 0;
    if (!event->size && first >= -slack && first < (int64_t)size + slack)
        memset(written, true, size);
    for (int64_t i = MAX(first, 0); i < MIN(first + event->size, (int64_t)size); i++)
        written[i] = true;
}

void frame_written_bytes(struct subprogram *subprogram, const struct insn *insn,
                         struct frame_slot slot, bool *written)
{
    struct frame_stores *stores = subprogram->frame_stores =
        subprogram->frame_stores ?: find_stores(subprogram);
    struct frame_position start;
    bool is_followed =
        !stores->is_opaque &&
        locate(subprogram, insn->address, slot.base, slot.offset, &start) == BASE_IS_IN_FRAME &&
        !(start.is_from_cfa &&
          start.offset + (int64_t)subprogram->module->arch->entry_frame_size >= 0);
    memset(written, !is_followed, slot.size);
    if (!is_followed)
        return;

    if (stores->reached_block != insn->block)
        find_preceding_blocks(subprogram, stores, insn->block);
    for (const struct frame_event *event = stores->events; event < stores->events + stores->count;
         event++) {
        bool is_earlier = stores->precedes[event->insn->block] ||
                          (event->insn->block == insn->block && event->insn < insn);
        if (is_earlier && event->at.is_from_cfa == start.is_from_cfa)
            apply_event(event, start.offset, slot.size, written);
    }
}
