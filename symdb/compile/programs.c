/* Opening and closing a site's program, and the notes that carry entry values. */
#include <fcntl.h>

#include "symdb/base/path.h"
#include "symdb/compile/planning.h"
#include "symdb/sites/entry.h"
#include "symdb/sites/exits.h"
#include "symdb/values/abi.h"
#include "symdb/values/names.h"

static uint64_t ir_hash(const struct ir *node)
{
    return node ? hash_mix(hash_mix(node->value, node->kind * 256U + node->code),
                           ir_hash(node->a) + 3 * ir_hash(node->b) + 5 * ir_hash(node->c))
                : 0;
}

struct note_key program_call_key(struct program *program)
{
    struct note_key key;
    abi_call_key(&program->ev.cx, &key.owner, &key.frame);
    return key;
}

void program_stop_unless(struct program *program, const struct ir *condition)
{
    emit_with(&program->emitter, (struct fetch_op){FETCH_STOP_UNLESS}, condition);
}

void program_put_note(struct program *program, uint32_t tag, const struct ir *value)
{
    emit_with(&program->emitter, (struct fetch_op){FETCH_SAVE, .tag = tag}, value);
}

const struct ir *program_take_note(struct program *program, uint32_t tag)
{
    const struct ir *note = emit_note_get(&program->emitter, tag);
    emit_with(&program->emitter, (struct fetch_op){FETCH_FORGET, .tag = tag}, NULL);
    return note;
}

static uint32_t note_at_entry(void *context, const struct ir *value, struct note_key *key)
{
    struct program *program = context;
    struct planner *planner = program->planner;
    struct subprogram *subprogram = site_frame_owner(&program->draft.site);
    enum frame_guard guard = open_calls_guard(planner, &program->draft.site);
    *key = program_call_key(program);

    for (uint64_t hash = hash_mix(ir_hash(value), (uintptr_t)subprogram);; hash++) {
        union table_value *slot = table_slot(&planner->entry_tags, hash);
        if (!slot->number) {
            vec_push(&planner->entry_notes, (struct entry_note){subprogram, value, ++planner->tags,
                                                                planner->position, guard});
            slot->number = planner->entry_notes.count;
        }
        const struct entry_note *note = &planner->entry_notes.at[slot->number - 1];
        if (note->subprogram == subprogram && note->guard == guard &&
            (note->value == value || ir_same(note->value, value)))
            return note->tag;
    }
}

/* A saved plan is the same wherever its binary lay. A download has no name of its own. */
static const char *portable_name(const struct elf_file *elf)
{
    return equal(path_base(elf->path), "executable") ? "the program" : path_base(elf->path);
}

static uint32_t file_position(struct planner *planner, struct module *module)
{
    struct plan *plan = planner->plan;
    const struct elf_file *elf = module->elf;
    vec_each (known, &planner->modules)
        if (*known == module)
            return (uint32_t)(known - planner->modules.at);
    struct plan_file file = {
        plan_add_string(plan, planner->request->is_portable ? portable_name(elf) : elf->path),
        .machine = elf->header.e_machine};
    file.build_id = plan_add_string(plan, elf->build_id);
    file.code_hash = elf->build_id ? 0 : elf_code_hash(elf);
    vec_push(&planner->modules, module);
    vec_push(&plan->files, file);
    vec_push(&plan->descriptors, fcntl(elf->fd, F_DUPFD_CLOEXEC, 0));
    return (uint32_t)plan->files.count - 1;
}

static void gather_local_names(struct planner *planner, const site_list *sites)
{
    vec_each (site, sites) {
        AUTO_VEC variable_list variables = {0};
        site_variables(site, &variables);
        vec_each (variable, &variables)
            string_set_add(&planner->local_names, variable->name);
    }
}

static bool is_local_somewhere(void *context, const char *name)
{
    struct planner *planner = context;
    if (!planner->has_local_names) {
        gather_local_names(planner, &planner->sites);
        gather_local_names(planner, &planner->ends);
        planner->has_local_names = true;
    }
    vec_each (known, &planner->local_names.strings)
        if (equal(*known, name))
            return true;
    return false;
}

struct evaluator planner_evaluator(struct planner *planner, const struct site *site)
{
    return (struct evaluator){.cx = context_at(site, &planner->arena),
                              .text = planner->probe.text,
                              .is_local_somewhere = is_local_somewhere,
                              .context = planner};
}

void program_open_bare(struct program *program, struct planner *planner, const struct site *site,
                       enum phase phase)
{
    struct plan *plan = planner->plan;
    *program = (struct program){
        planner, {*site, .phase = phase, .sequence = (uint32_t)planner->drafts.count}};
    program->draft.counts_calls = planner->is_counting_calls;
    program->emitter = (struct emitter){plan, &planner->arena, FETCH_FIRST_FREE,
                                        .note_at_entry = note_at_entry, .context = program};
    program->ev = planner_evaluator(planner, &program->draft.site);
    struct plan_site *planned = &program->draft.planned;
    planned->file = file_position(planner, site->subprogram->module);
    planned->probe = planner->position;
    planned->function = plan_add_string(plan, site->function);
    planned->source = plan_add_string(plan, site->file);
    planned->line = site->line;
    planned->approximate = plan_add_string(plan, site->approximate);
    planned->first_op = (uint32_t)plan->ops.count;
    if (site->marker)
        planned->marker =
            plan_add_string(plan, arena_format(&planner->arena, "%s:%s", site->marker->provider,
                                               site->marker->name));
    if (site->marker && site->marker->semaphore)
        planned->semaphore = elf_offset_of(site->subprogram->module->elf, site->marker->semaphore);
}

void program_open(struct program *program, struct planner *planner, const struct site *site,
                  enum phase phase)
{
    gate_prepare(planner, site);
    program_open_bare(program, planner, site, phase);
    gate_open(program);
}

/* Unwinding starts above the subprogram that was hit, which here is the caller of the site's call.
 */
static void add_frames_of_call(const struct site *return_address, frame_list *callers)
{
    struct site call =
        site_at(return_address->subprogram, return_address->insn[-1].address, SITE_INSTRUCTION);
    vec_push(callers, (struct symdb_frame){call.function, call.file, call.line});
    site_callers(&call, callers);
}

static void add_callers(struct plan *plan, struct draft *draft)
{
    AUTO_VEC frame_list callers = {0};
    if (draft->site.exit && draft->site.exit->kind == EXIT_IN_CALLER) {
        draft->planned.flags |= SITE_IN_CALLER;
        add_frames_of_call(&draft->site, &callers);
    } else {
        site_callers(&draft->site, &callers);
    }

    draft->planned.first_caller = (uint32_t)plan->callers.count;
    draft->planned.caller_count = (uint32_t)callers.count;
    vec_each (frame, &callers) {
        struct plan_caller caller = {plan_add_string(plan, frame->function), .line = frame->line};
        caller.source = plan_add_string(plan, frame->file);
        vec_push(&plan->callers, caller);
    }
}

void program_close(struct program *program)
{
    struct planner *planner = program->planner;
    struct plan_site *planned = &program->draft.planned;
    planned->op_count = (uint32_t)planner->plan->ops.count - planned->first_op;
    planned->first_value = store_fields(&planner->store, &program->values);
    planned->value_count = (uint32_t)program->values.count;
    planned->payload = program->emitter.payload;
    planned->slots = program->emitter.slots;
    program->draft.variables =
        program->variables.count ? vec_keep(&planner->arena, &program->variables) : NULL;
    program->draft.variable_count = program->variables.count;
    if (planned->flags & SITE_REPORTS)
        add_callers(planner->plan, &program->draft);
    vec_push(&planner->drafts, program->draft);
    free(program->values.at);
    free(program->variables.at);
}

static int compare_notes(const void *a, const void *b)
{
    const struct entry_note *x = a, *y = b;
    return ORDER(x->subprogram->entry, y->subprogram->entry) ?: ORDER(x->tag, y->tag);
}

static void put_entry_note(struct program *program, struct entry_note note,
                           const struct ir *is_shared)
{
    struct arena *arena = &program->planner->arena;
    if (note.guard == GUARD_OWN_STACK)
        note.value = unless_on_coroutine_stack(program, note.value);
    else if (note.guard == GUARD_COUNT)
        note.value =
            ir_select(arena, is_shared, ir_unavailable(arena, FRAME_IS_SHARED), note.value);
    emit_with(&program->emitter, (struct fetch_op){FETCH_SAVE, .tag = note.tag}, note.value);
}

void plan_entry_notes(struct planner *planner)
{
    /* A malformed file can nest entry values. Those that turn up now are never written. */
    size_t count = planner->entry_notes.count;
    vec_sort(&planner->entry_notes, compare_notes);
    for (size_t i = 0; i < count;) {
        struct site site = call_site(planner->entry_notes.at[i].subprogram);
        struct program program;
        planner->position = planner->entry_notes.at[i].probe;
        program_open(&program, planner, &site, PHASE_ARRIVE);
        const struct ir *is_shared = open_calls_share_frame(&program, site.subprogram);
        emit_key(&program.emitter, program_call_key(&program));
        for (; i < count && planner->entry_notes.at[i].subprogram == site.subprogram; i++)
            put_entry_note(&program, planner->entry_notes.at[i], is_shared);
        program_close(&program);
    }
}
