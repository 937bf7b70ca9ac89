/* Go's ABIInternal, and ABI0, which has everything on the stack. */
#include "symdb/sites/entry.h"
#include "symdb/values/lang/convention.h"
#include "symdb/values/lang/go_code.h"
#include "symdb/values/lang/go_constants.h"
#include "symdb/values/lang/go_equality.h"
#include "symdb/values/lang/go_goroutines.h"
#include "symdb/values/lang/go_interfaces.h"
#include "symdb/values/lang/go_variables.h"
#include "symdb/values/location.h"
#include "symdb/values/names.h"
#include "symdb/values/stale_vectors.h"

enum {
    STACK_TOP_IN_G = 8 /* the offset of stack.hi in the runtime's struct g */
};

/* Several results are shown as one tuple. */
static struct type *tuple_type(struct context *cx, struct go_values results)
{
    struct member *members = arena_alloc(cx->arena, results.count, sizeof(*members));
    uint64_t size = 0;
    for (size_t i = 0; i < results.count; i++) {
        members[i] = (struct member){.name = arena_format(cx->arena, "__%zu", i),
                                     .type = results.at[i].type,
                                     .bit_offset = size * 8};
        size += members[i].type->size;
    }

    struct record record = {.members = {.at = members, .count = results.count}};
    struct type tuple = {.kind = TYPE_RECORD,
                         .module = cx->module,
                         .size = size,
                         .name = "(results)",
                         .record = arena_copy(cx->arena, &record, 1, sizeof(record))};
    return arena_copy(cx->arena, &tuple, 1, sizeof(tuple));
}

static struct place result_tuple(struct context *cx, struct go_values results)
{
    struct piece *pieces = arena_alloc(cx->arena, results.count, sizeof(*pieces));
    for (size_t i = 0; i < results.count; i++) {
        const struct go_value *result = &results.at[i];
        pieces[i] =
            (struct piece){.place = go_passed_place(cx, result), .bits = result->type->size * 8};
    }

    return (struct place){.kind = PLACE_PIECES,
                          .type = tuple_type(cx, results),
                          .pieces = pieces,
                          .piece_count = results.count};
}

static struct place result(struct context *cx, struct subprogram *function)
{
    const struct go_signature *signature = go_signature_of(function);
    struct go_values results = signature->results;
    if (results.count > 1)
        return result_tuple(cx, results);
    if (results.count)
        return place_part(cx, go_passed_place(cx, results.at), 0, 0, results.at->type);

    if (go_passes_on_stack(function) && !signature->is_complete && !signature->parameters.count)
        return place_missing(cx, type_unknown(cx->module),
                             "unsupported: DWARF has no signature for a function in assembly");
    return place_missing(cx, type_builtin(cx->module, "void"), NO_RESULT);
}

static const struct go_value *find_value(struct go_values values, struct die die)
{
    vec_each (value, &values)
        if (value->die.abbrev && die_same(die_declaration(value->die), die_declaration(die)))
            return value;
    return NULL;
}

/* DWARF may list a result twice, and an escaped one has a pointer besides. */
static const struct go_value *find_result(struct go_values results, struct die die)
{
    vec_each (value, &results)
        if (die_tag(die) == DW_TAG_formal_parameter && equal(die_name(value->die), die_name(die)))
            return value;
    return NULL;
}

/* The first statement may have this address too, after others that needed no code. */
static bool is_at_entry(const struct site *site)
{
    return !site_is_inlined(site) && site->address <= subprogram_body(site->subprogram) &&
           (site->role == SITE_ENTRY || site->line <= subprogram_first_line(site->subprogram));
}

static bool is_in_frame(struct die die)
{
    struct bytes location = die_attr(die, DW_AT_location).block;
    bool is_static =
        location.size && (*location.data == DW_OP_addr || *location.data == DW_OP_addrx);
    return !is_static && die_tag(die) != DW_TAG_constant;
}

static struct place variable(struct context *cx, struct die die, struct place by_dwarf)
{
    const struct site *site = cx->site;
    if (!site->scope || !is_in_frame(die))
        return by_dwarf;
    if (!by_dwarf.type->size && by_dwarf.type->kind != TYPE_UNKNOWN)
        return (struct place){.kind = PLACE_BYTES, .type = by_dwarf.type};

    const struct go_signature *signature = go_signature_of(site->subprogram);
    /* A name with & before it is that of a pointer to a copy on the heap. */
    bool is_own = !site_is_inlined(site) && !starts_with(die_name(die) ?: "", "&");
    const struct go_value *parameter = is_own ? find_value(signature->parameters, die) : NULL;
    const struct go_value *returned = is_own ? find_result(signature->results, die) : NULL;
    if (parameter && is_at_entry(site))
        return go_passed_place(cx, parameter);
    if (returned && site->insn && site->insn->flow == FLOW_RETURN)
        return go_passed_place(cx, returned);

    if (die_tag(die) == DW_TAG_variable && site->role == SITE_STATEMENT &&
        die_inherited(die, DW_AT_decl_line).value >= site->line)
        return place_missing(cx, by_dwarf.type,
                             "not initialized here: it is declared on this line or further down");
    return go_variable_place(cx, die, parameter, without_stale_vectors(cx, die, by_dwarf));
}

static const struct ir *argument(struct context *cx, uint64_t index)
{
    const struct arch *arch = cx->module->arch;
    size_t registers = go_passes_on_stack(cx->site->subprogram) ? 0 : arch->go_arguments.count;
    if (index < registers)
        return ir_cell(cx->arena, arch->go_arguments.at[index]);

    /* The first word has the return address, or on arm64 room for it. */
    uint64_t offset = GO_WORD * (1 + index - registers);
    const struct ir *stack_pointer = ir_cell(cx->arena, arch->stack_pointer);
    return ir_load_at(cx->arena, stack_pointer, offset, GO_WORD);
}

/* Before the register ABI, x86-64 had the goroutine in the last thread-local word. */
static const struct ir *goroutine(struct context *cx)
{
    const struct arch *arch = cx->module->arch;
    if (!arch->go_abi.had_goroutine_in_tls || go_compiler_of(cx->site->subprogram).has_register_abi)
        return ir_cell(cx->arena, arch->goroutine);

    const struct ir *thread = ir_leaf(cx->arena, IR_CONTEXT, FETCH_THREAD_POINTER);
    return ir_load(cx->arena, ir_with(cx->arena, FETCH_SUB, thread, GO_WORD), GO_WORD, NULL);
}

static const struct ir *goroutine_id(struct context *cx)
{
    const struct ir *id = go_goroutine_id(cx, goroutine(cx));
    if (!id)
        env_warn(cx->module->env,
                 "%s does not say where a goroutine's id is, so a span may start in a goroutine "
                 "that has ended",
                 cx->module->elf->path);
    return id;
}

/* Go moves stacks, but a frame keeps its distance from the top. */
static const struct ir *frame_key(struct context *cx)
{
    const struct ir *field = ir_with(cx->arena, FETCH_ADD, goroutine(cx), STACK_TOP_IN_G);
    const struct ir *stack_top = ir_load(cx->arena, field, GO_WORD, NULL);
    return ir_binary(cx->arena, FETCH_SUB, stack_top, context_cfa(cx));
}

const struct convention GO_CONVENTION = {
    .result = result,
    .variable = variable,
    .argument = argument,
    .task = goroutine,
    .task_id = goroutine_id,
    .frame_key = frame_key,
    .member = go_interface_member,
    .equality = go_equality,
    .constants_of = go_constants_of,
    .result_vectors = 15,
    .has_untyped_results = true,
};
