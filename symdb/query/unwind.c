#include "symdb/query/unwind.h"

#include <fcntl.h>

#include "bpf/arithmetic.h"
#include "symdb/index/frames.h"
#include "symdb/index/gotable.h"
#include "symdb/sites/targets.h"
#include "symdb/values/expression.h"

enum {
    MOST_FRAMES = 512,
    CFA_CELL = FETCH_FLAGS
};

static const char BEYOND_COPY[] = "it is deeper than the copy; raise --max-stack";

/* All that is needed of one address, worked out once. */
struct step {
    const struct ir *cfa;                    /* NULL if there are no rules */
    const struct ir *registers[FETCH_FLAGS]; /* the caller's; NULL where they are lost */
    const struct ir *return_address;         /* NULL in the outermost frame */
    bool is_signal;
    const char *ends_because;
    struct stack_frame *frames;
    size_t frame_count;
};

struct state {
    const struct stack_sample *sample;
    uint64_t stack_start, cells[CFA_CELL + 1], known;
};

static bool compute(const struct state *state, const struct ir *node, uint64_t *value)
{
    uint64_t a = 0, b = 0;
    if (!node || (node->a && !compute(state, node->a, &a)))
        return false;
    struct cursor c = cursor_at(state->sample->stack, a - state->stack_start);
    switch (node->kind) {
    case IR_CONSTANT:
        *value = node->value;
        return true;
    case IR_CELL:
        *value = state->cells[MIN(node->value, CFA_CELL)];
        return node->value <= CFA_CELL && state->known >> node->value & 1;
    case IR_ARITHMETIC:
        if (!compute(state, node->b, &b))
            return false;
        *value = fetch_arithmetic(node->code, a, b);
        return true;
    case IR_LOAD:
        *value = cursor_uint(&c, (unsigned)node->value);
        return !c.failed;
    default:
        return node->kind == IR_SELECT && compute(state, a ? node->b : node->c, value);
    }
}

static const struct ir *register_rule(struct context *cx, Dwarf_Frame *frame, unsigned number)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    if (dwarf_frame_register(frame, (int)number, room, &ops, &count))
        return NULL;
    if (!count)
        return !ops || cx->module->arch->callee_saved >> number & 1 ? ir_cell(cx->arena, number)
                                                                    : NULL;
    struct place place = frame_rule_place(cx, ops, count);
    return place.kind == PLACE_MEMORY ? ir_load(cx->arena, place.ir, 8, NULL) : place.ir;
}

static void read_rules(struct module *module, link_addr address, struct step *step)
{
    AUTO_FREE Dwarf_Frame *frame = module_frame(module, address);
    struct subprogram nowhere = {.module = module, .language = &UNSTATED_LANGUAGE};
    struct context cx = context_at(&(struct site){&nowhere}, &module->arena);
    Dwarf_Op *ops;
    size_t count;
    if (!frame || dwarf_frame_cfa(frame, &ops, &count) || !count)
        return;
    cx.cfa = ir_cell(cx.arena, CFA_CELL);
    step->cfa = frame_rule_place(&cx, ops, count).ir;
    for (unsigned i = 0; i < module->arch->register_count; i++)
        step->registers[i] = register_rule(&cx, frame, i);
    int column = dwarf_frame_info(frame, NULL, NULL, &step->is_signal);
    step->return_address = column >= 0 && column < FETCH_FLAGS ? step->registers[column] : NULL;
}

/* A stripped Go binary has no CFI, but its own table has each function's stack depth. */
static void read_go_rules(struct module *module, link_addr address, struct step *step)
{
    const struct index *index = &module->index;
    size_t end = count_below(index->sequences.at, index->sequences.count,
                             sizeof(struct ix_sequence), address + 1);
    struct go_table table;
    struct go_function function;
    uint32_t depth;
    if (!end || index->sequences.at[end - 1].unit != SEQUENCE_OF_GO ||
        !go_table_init(&table, module->elf, index->header->go) ||
        !go_table_function(&table, index->sequences.at[end - 1].position, &function) ||
        !go_table_depth(&table, &function, address, &depth))
        return;
    struct arena *arena = &module->arena;
    step->cfa = ir_with(arena, FETCH_ADD, ir_cell(arena, module->arch->stack_pointer),
                        depth + module->arch->entry_frame_size);
    step->return_address =
        ir_load(arena, ir_with(arena, FETCH_SUB, ir_cell(arena, CFA_CELL), 8), 8, NULL);
}

/* Go's CFI does not say where a goroutine's stack starts, or where the runtime changes stacks. */
static void note_go_ends(const char *function, struct step *step)
{
    static const char *const first[] = {"runtime.goexit", "runtime.mstart", "runtime.rt0_go", NULL};
    static const char *const switching[] = {"runtime.systemstack",
                                            "runtime.mcall",
                                            "runtime.morestack",
                                            "runtime.asmcgocall",
                                            "runtime.sigtramp",
                                            "runtime.clone",
                                            NULL};
    if (is_among(function, first))
        step->return_address = NULL;
    if (is_among(function, switching))
        step->ends_because = "Go changed stacks here";
}

static void read_frames(struct module *module, link_addr address, struct step *step)
{
    struct subprogram *subprogram = subprogram_at(module, address);
    AUTO_VEC frame_list chain = {0};
    struct site site = {subprogram, .scope = subprogram && subprogram->scopes
                                                 ? scope_descend(subprogram->scopes, address, true)
                                                 : NULL};
    const struct row *row = subprogram ? subprogram_row_at(subprogram, address) : NULL;
    const char *name = site.scope ? scope_name(site.scope->instance)
                       : subprogram && !starts_with(subprogram->name, "0x") ? subprogram->name
                                                                            : NULL;
    vec_push(&chain, (struct symdb_frame){name, row ? row->file : NULL, row ? row->line : 0});
    site_callers(&site, &chain);
    step->frames = arena_alloc(&module->arena, chain.count, sizeof(*step->frames));
    vec_each (frame, &chain) {
        bool is_inlined = step->frame_count + 1 < chain.count;
        step->frames[step->frame_count++] = (struct stack_frame){
            frame->function, frame->file, module->elf->path, frame->line, .is_inlined = is_inlined};
    }
    if (subprogram)
        note_go_ends(subprogram->name, step);
}

static const struct step *step_at(struct module *module, link_addr address)
{
    struct step *step = table_get(&module->unwind_steps, address).pointer;
    if (!step) {
        step = table_slot(&module->unwind_steps, address)->pointer =
            arena_new(&module->arena, struct step);
        read_rules(module, address, step);
        if (!step->cfa)
            read_go_rules(module, address, step);
        read_frames(module, address, step);
        if (step->is_signal)
            step->frames->function = "<signal handler called>";
    }
    return step;
}

static struct module *module_of(struct symdb *db, struct stack_file *file)
{
    struct elf_file *elf;
    if (!file->symbols) {
        struct module *module = NULL;
        if (file->fd >= 0 &&
            !error_discard(elf_file_adopt(fcntl(file->fd, F_DUPFD_CLOEXEC, 0), file->path, &elf)))
            error_discard(targets_adopt(db, elf, file->root, &module));
        if (module)
            module_load(module);
        file->symbols = module ? (void *)module : file;
    }
    return file->symbols == file ? NULL : file->symbols;
}

/* Moves to the caller. Sets `*pc` to 0 after the outermost frame. */
static const char *apply(const struct arch *arch, const struct step *step, struct state *state,
                         uint64_t *pc)
{
    if (!step->cfa || step->ends_because)
        return step->ends_because ?: "there is no call frame information";
    if (!step->return_address) {
        *pc = 0;
        return NULL;
    }
    if (!compute(state, step->cfa, &state->cells[CFA_CELL]))
        return step->cfa->kind == IR_LOAD ? BEYOND_COPY : "a register that it needs was not saved";
    state->known |= UINT64_C(1) << CFA_CELL;
    if (!compute(state, step->return_address, pc))
        return step->is_signal || state->cells[CFA_CELL] - state->stack_start > UINT32_MAX
                   ? "it goes on in another stack"
                   : BEYOND_COPY;
    struct state caller = {state->sample, state->stack_start};
    for (unsigned i = 0; i < arch->register_count; i++)
        caller.known |= (uint64_t)compute(state, step->registers[i], &caller.cells[i]) << i;
    caller.cells[arch->stack_pointer] = state->cells[CFA_CELL];
    caller.cells[arch->program_counter] = *pc;
    caller.known |= UINT64_C(1) << arch->stack_pointer | UINT64_C(1) << arch->program_counter;
    *state = caller;
    return NULL;
}

const char *unwind_stack(void *context, const struct stack_sample *sample, stack_frames *frames)
{
    const struct arch *arch = arch_of_host();
    struct state state = {sample, sample->registers[arch->stack_pointer],
                          .known = low_mask(arch->register_count)};
    memcpy(state.cells, sample->registers, sizeof(sample->registers));
    uint64_t pc = sample->registers[arch->program_counter];
    /* A return address may be past the end of its function, so the byte before it is looked up. */
    for (unsigned depth = 0, back = 0; pc; depth++) {
        struct file_offset offset;
        link_addr address;
        struct stack_file *file =
            sample->locate(sample->context, (struct run_addr){pc - back}, &offset);
        struct module *module = file ? module_of(context, file) : NULL;
        if (depth == MOST_FRAMES)
            return "it has too many frames";
        if (!module || !elf_code_address_of(module->elf, offset, &address)) {
            if (depth)
                vec_push(frames, (struct stack_frame){.address = pc});
            return file ? "a file on it can't be read"
                        : "it runs through code that is in no known file";
        }
        const struct step *step = step_at(module, address);
        for (size_t i = 0; depth && i < step->frame_count; i++) {
            vec_push(frames, step->frames[i]);
            frames->at[frames->count - 1].address = address + back;
        }
        const char *cut = apply(arch, step, &state, &pc);
        if (cut)
            return cut;
        back = !step->is_signal;
    }
    return NULL;
}
