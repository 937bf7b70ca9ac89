#include "symdb/values/abi.h"

#include "symdb/index/spelling.h"
#include "symdb/sites/exits.h"
#include "symdb/values/location.h"
#include "symdb/values/names.h"
#include "symdb/values/statics.h"

enum {
    MOST_PARTS = 256,
    VECTOR_ARGUMENTS = 8
};

/* How the C convention passes a type. */
struct passing {
    bool in_memory, by_address, is_unknown;
    bool integer[2], vector[2]; /* for each 8 bytes */
    /* For arm64: */
    uint64_t float_size; /* of its first floating-point part */
    bool is_mixed, is_realigned, starts_even;
    int budget;
};

static bool is_copy_constructor(struct type *type, struct die method)
{
    const char *name = die_name(method), *own = die_name(type->die);
    if (!name || !own || !starts_with(own, name) || (own[strlen(name)] && own[strlen(name)] != '<'))
        return false;
    die_each_child (parameter, method) {
        struct type *taken = type_of(type->module, parameter);
        if (taken->kind == TYPE_REFERENCE && equal(die_name(type_target(taken)->die), own))
            return true;
    }
    return false;
}

/* A class that can't be copied bit by bit never travels in registers. Only clang says so. */
static bool needs_address(struct type *type)
{
    struct attr convention = die_attr(type->die, DW_AT_calling_convention);
    if (convention.form)
        return convention.value == DW_CC_pass_by_reference;
    die_each_child (child, type->die) {
        if (die_attr(child, DW_AT_virtuality).value)
            return true;
        if (die_tag(child) != DW_TAG_subprogram || die_attr(child, DW_AT_artificial).value ||
            die_attr(child, DW_AT_deleted).value ||
            die_attr(child, DW_AT_defaulted).value == DW_DEFAULTED_in_class)
            continue;
        if (starts_with(die_name(child) ?: "", "~") || is_copy_constructor(type, child))
            return true;
    }
    return false;
}

static void classify_part(struct passing *passing, struct type *type, uint64_t offset)
{
    if (--passing->budget < 0 || type->is_incomplete || type->kind == TYPE_UNKNOWN) {
        passing->is_unknown = true;
    } else if (type->kind == TYPE_RECORD) {
        passing->by_address |= needs_address(type);
        die_each_child (child, type->die)
            passing->is_realigned |= die_attr(child, DW_AT_alignment).form != 0;
        vec_each (member, &type_record(type)->members)
            passing->is_mixed |= member->bit_size != 0;
        vec_each (member, &type_record(type)->members)
            if (member->bit_size && offset + member->bit_offset / 8 < 16)
                passing->integer[(offset + member->bit_offset / 8) / 8] = true;
            else if (!member->is_static)
                classify_part(passing, member->type, offset + member->bit_offset / 8);
    } else if (type->kind == TYPE_ARRAY && !die_attr(type->die, DW_AT_GNU_vector).form) {
        for (uint64_t i = 0; i < MIN(type->count, 16); i++)
            classify_part(passing, type_target(type), offset + i * type_target(type)->size);
    } else {
        bool is_vector =
            type->kind == TYPE_FLOAT || type->kind == TYPE_COMPLEX || type->kind == TYPE_ARRAY;
        uint64_t size = type->kind == TYPE_COMPLEX ? type->size / 2 : type->size;
        passing->float_size = passing->float_size ?: is_vector ? size : 0;
        passing->is_mixed |= !is_vector || size != passing->float_size;
        passing->starts_even |= size == 16;
        passing->is_unknown |= type->is_x87;
        passing->in_memory |=
            type->size && type->kind != TYPE_COMPLEX && offset % MIN(type->size, 8);
        for (uint64_t at = offset; at < MIN(offset + type->size, 16); at++)
            (is_vector ? passing->vector : passing->integer)[at / 8] = true;
    }
}

/* On arm64, up to four floats of one size go in vector registers. Anything else goes in general
 * registers if it fits in two, and else as the address of a copy. */
static struct passing on_arm64(struct type *type, struct passing parts)
{
    bool is_empty = !parts.is_mixed && !parts.float_size;
    bool floats = !parts.is_mixed && !is_empty && type->size <= 4 * parts.float_size;
    bool in_memory = parts.by_address || (!floats && type->size > 16);
    bool general = !floats && !in_memory;
    return (struct passing){
        .in_memory = in_memory,
        .by_address = in_memory,
        .is_unknown = parts.is_unknown || parts.is_realigned || is_empty,
        .integer = {general, general && type->size > 8},
        .starts_even = general && parts.starts_even,
    };
}

static bool is_arm64(const struct context *cx)
{
    return cx->module->arch == &ARCH_AARCH64;
}

static struct passing classify(const struct context *cx, struct type *type)
{
    struct passing passing = {.in_memory = type->size > 16 && type->kind == TYPE_RECORD,
                              .budget = MOST_PARTS};
    classify_part(&passing, type, 0);
    passing.in_memory |= passing.by_address;
    return is_arm64(cx) ? on_arm64(type, passing) : passing;
}

/* Takes the registers for a value from `*next` on. */
static struct place in_registers(struct context *cx, struct type *type,
                                 const struct passing *passing, struct register_list registers,
                                 size_t *next)
{
    const struct ir *words[2];
    for (int i = 0; i < 2; i++)
        words[i] = passing->integer[i] && *next < registers.count
                       ? ir_cell(cx->arena, registers.at[(*next)++])
                       : ir_unavailable(cx->arena, IN_VECTOR_REGISTER);
    return place_words(cx, type, words, type->size > 8 ? 2 : 1);
}

static bool follows_convention(const struct routine *routine)
{
    struct die die = routine->scopes->die;
    return (routine->language == LANGUAGE_C || routine->language == LANGUAGE_CXX) &&
           !symbol_is_clone(routine->symbol) &&
           !die_inherited(die, DW_AT_calling_convention).form &&
           (routine->marks_statements || !routine->is_optimized ||
            die_inherited(die, DW_AT_external).value);
}

struct place abi_parameter(struct context *cx, struct die parameter, const char *otherwise)
{
    const struct routine *routine = cx->site->routine;
    struct register_list registers = cx->module->arch->arguments;
    struct place missing = place_missing(cx, type_of(cx->module, parameter), otherwise);
    if (cx->site->address != routine->entry ||
        value_at_entry(cx, ir_cell(cx->arena, 0))->kind != IR_CELL || !follows_convention(routine))
        return missing;
    AUTO_VEC variable_list variables = {0};
    struct passing passing = {0};
    /* On arm64 the address for a large result has a register of its own. */
    if (!is_arm64(cx))
        passing = classify(cx, type_of(cx->module, routine->scopes->die));
    size_t next = passing.in_memory, vectors = 0;
    scope_variables(routine->scopes, &variables);
    for (size_t i = 0; i < variables.count && variables.at[i].kind == VARIABLE_PARAMETER &&
                       (i || !passing.is_unknown);
         i++) {
        struct type *type = type_of(cx->module, variables.at[i].die);
        passing = classify(cx, type);
        next += is_arm64(cx) && passing.starts_even && next % 2;
        vectors += (size_t)(passing.vector[0] + passing.vector[1]);
        if (passing.is_unknown || passing.by_address || vectors > VECTOR_ARGUMENTS ||
            (!passing.in_memory &&
             next + passing.integer[0] + passing.integer[1] > registers.count))
            break;
        struct place place =
            passing.in_memory ? missing : in_registers(cx, type, &passing, registers, &next);
        if (die_same(variables.at[i].die, parameter))
            return place;
    }
    return missing;
}

/* Go gives each scalar of a value the next register, and an array of several elements none. */
struct go_assignment {
    VEC(struct piece) pieces;
    uint64_t bits;
    size_t next;
    int budget;
};

static bool go_assign(struct context *cx, struct go_assignment *to, struct type *type,
                      uint64_t offset)
{
    struct register_list registers = cx->module->arch->go_arguments;
    if (--to->budget < 0 || type->kind == TYPE_UNKNOWN || offset * 8 < to->bits)
        return false;
    if (type->kind == TYPE_ARRAY)
        return type->count == 0 ||
               (type->count == 1 && go_assign(cx, to, type_target(type), offset));
    vec_each (member, &type_record(type)->members)
        if (!go_assign(cx, to, member->type, offset + member->bit_offset / 8))
            return false;
    if (type->kind == TYPE_RECORD)
        return true;
    bool is_vector = type->kind == TYPE_FLOAT || type->kind == TYPE_COMPLEX;
    if (!is_vector && to->next == registers.count)
        return false;
    if (offset * 8 > to->bits)
        vec_push(&to->pieces,
                 (struct piece){place_missing(cx, type, OPTIMIZED_OUT), offset * 8 - to->bits});
    struct place place = is_vector
                             ? place_missing(cx, type, IN_VECTOR_REGISTER)
                             : place_value(type, ir_cell(cx->arena, registers.at[to->next++]));
    vec_push(&to->pieces, (struct piece){place, type->size * 8});
    to->bits = (offset + type->size) * 8;
    return true;
}

/* Several results are shown as one tuple. */
static struct place go_result(struct context *cx, const struct routine *routine)
{
    struct go_assignment all = {.budget = MOST_PARTS};
    AUTO_VEC VEC(struct member) members = {0};
    AUTO_VEC variable_list variables = {0};
    uint64_t size = 0;
    scope_variables(routine->scopes, &variables);
    vec_each (variable, &variables) {
        if (variable->kind != VARIABLE_RESULT)
            continue;
        struct type *type = type_of(cx->module, variable->die);
        struct go_assignment before = all;
        type = variable->is_escaped ? type_target(type) : type;
        if (!go_assign(cx, &all, type, size)) {
            all.pieces.count = before.pieces.count;
            all.next = before.next;
            all.bits = (size + type->size) * 8;
            vec_push(
                &all.pieces,
                (struct piece){
                    place_missing(cx, type, "unsupported: a result that Go returns on the stack"),
                    all.bits - before.bits});
        }
        vec_push(&members, (struct member){arena_format(cx->arena, "__%zu", members.count),
                                           .type = type, .bit_offset = size * 8});
        size += type->size;
    }
    struct place place = {PLACE_PIECES, .pieces = vec_keep(cx->arena, &all.pieces),
                          .piece_count = all.pieces.count};
    free(all.pieces.at);
    if (members.count < 2)
        return place_part(cx, place, 0, 0,
                          members.count ? members.at->type : type_builtin(cx->module, "void"));
    struct record record = {{vec_keep(cx->arena, &members), members.count}};
    struct type tuple = {TYPE_RECORD, cx->module, .size = size, .name = "(results)",
                         .record = arena_copy(cx->arena, &record, 1, sizeof(record))};
    place.type = arena_copy(cx->arena, &tuple, 1, sizeof(tuple));
    return place;
}

/* Rust promises no convention. A scalar, and a pointer with its length, have always been returned
 * as C would. */
static bool rust_returns_like_c(struct type *type)
{
    const struct members *members = &type_record(type)->members;
    return (type_is_scalar(type) && type->size <= 8) ||
           (members->count == 2 && equal(members->at->name, "data_ptr"));
}

struct place abi_result(struct context *cx)
{
    const struct site *site = cx->site;
    struct routine *routine = site->exits->of;
    struct register_list registers = cx->module->arch->results;
    bool is_described =
        routine->scopes && !site->is_foreign && routine->language != LANGUAGE_ASSEMBLY;
    if (is_described && routine->language == LANGUAGE_GO && site->exit->kind == EXIT_RETURN)
        return ends_with(routine->symbol, ".abi0")
                   ? place_missing(cx, type_unknown(cx->module),
                                   "unsupported: a result that Go returns on the stack")
                   : go_result(cx, routine);
    struct type *type =
        is_described ? type_of(cx->module, routine->scopes->die) : type_builtin(cx->module, "long");
    if (type->kind == TYPE_VOID)
        return place_missing(cx, type, "the function returns nothing");
    if (site->exit->kind != EXIT_RETURN)
        return place_missing(cx, type,
                             arena_format(cx->arena, "not seen: it comes from a tail call to %s",
                                          site->exit->callee));
    if (routine->language == LANGUAGE_RUST && !rust_returns_like_c(type))
        return place_missing(cx, type, "unsupported: Rust does not say how it returns this type");
    if (!routine_result_is_used(routine))
        return place_missing(cx, type, "optimized out: no caller uses the result");
    struct passing passing = classify(cx, type);
    size_t next = 0;
    if (passing.in_memory && is_arm64(cx))
        return place_missing(cx, type,
                             "unsupported: the result's address came in x8, which is not kept");
    if (passing.in_memory)
        return place_memory(type, ir_cell(cx->arena, registers.at[0]), NULL);
    if (passing.is_unknown)
        return place_missing(cx, type,
                             type->is_x87
                                 ? IN_VECTOR_REGISTER
                                 : "unsupported: it is not known how this type is returned");
    return in_registers(cx, type, &passing, registers, &next);
}

static bool find_operand_symbol(void *context, const char *name, link_addr *address)
{
    const struct module *module = context;
    const struct ix_symbol *symbol = find_data_symbol(module, name);
    if (symbol)
        *address = symbol->flags & SYMBOL_THREAD
                       ? (link_addr)executable_thread_offset(module, symbol->address)
                       : symbol->address;
    return symbol;
}

/* "-4@OPERAND": a signed integer of 4 bytes. "8f@OPERAND": a double. */
static struct place marker_argument(struct context *cx, const char *text)
{
    char *rest;
    long size = strtol(text, &rest, 10);
    bool is_float = *rest == 'f', has_size = rest[is_float] == '@', in_memory;
    uint64_t width = has_size ? (uint64_t)labs(size % 64) : 8;
    struct type *type = !is_float || !has_size ? type_integer(cx->module, width, has_size && size < 0)
                        : type_builtin(cx->module, width == 2 ? "_Float16" : width == 4 ? "float" : width == 8 ? "double" : "") ?: type_unknown(cx->module);
    struct operand_symbols symbols = {find_operand_symbol, cx->module};
    const struct ir *operand = cx->module->arch->parse_operand(
        cx->arena, has_size ? rest + is_float + 1 : text, &symbols, &in_memory);
    return in_memory ? place_memory(type, operand, NULL) : place_value(type, operand);
}

static bool inlined_argument(struct context *cx, uint64_t number, struct place *place)
{
    AUTO_VEC variable_list variables = {0};
    scope_variables(site_instance(cx->site), &variables);
    if (number > variables.count || variables.at[number - 1].kind != VARIABLE_PARAMETER)
        return false;
    *place = variable_place(cx, variables.at[number - 1].die);
    if (cx->site->role != SITE_ENTRY)
        *place = place_missing(cx, place->type,
                               "not seen: the function is inlined here, so nothing was passed");
    return true;
}

bool abi_argument(struct context *cx, uint64_t number, struct place *place)
{
    const struct site *site = cx->site;
    const struct arch *arch = cx->module->arch;
    if (site->marker && number <= site->marker->argument_count)
        *place = marker_argument(cx, site->marker->arguments[number - 1]);
    if (site->marker)
        return number <= site->marker->argument_count;
    if (site_is_inlined(site))
        return inlined_argument(cx, number, place);
    struct register_list registers =
        site->routine->language == LANGUAGE_GO ? arch->go_arguments : arch->arguments;
    const struct ir *stack = ir_with(cx->arena, FETCH_ADD, ir_cell(cx->arena, arch->stack_pointer),
                                     arch->entry_frame_size + 8 * (number - 1 - registers.count));
    const struct ir *value = number <= registers.count
                                 ? ir_cell(cx->arena, registers.at[number - 1])
                                 : ir_load(cx->arena, stack, 8, NULL);
    *place = place_value(type_builtin(cx->module, "long"), value_at_entry(cx, value));
    return true;
}

const struct ir *abi_thread_key(struct context *cx)
{
    if (cx->site->routine->language == LANGUAGE_GO)
        return ir_cell(cx->arena, cx->module->arch->goroutine);
    return ir_leaf(cx->arena, IR_CONTEXT, FETCH_TID);
}

void abi_call_key(struct context *cx, const struct ir **owner, const struct ir **frame)
{
    enum {
        STACK_TOP_IN_G = 8
    };
    *owner = ir_constant(cx->arena, 0);
    *frame = context_cfa(cx);
    if (cx->site->routine->language != LANGUAGE_GO)
        return;
    /* Go moves stacks, but a frame keeps its distance from the top. */
    *owner = abi_thread_key(cx);
    *frame = ir_binary(
        cx->arena, FETCH_SUB,
        ir_load(cx->arena, ir_with(cx->arena, FETCH_ADD, *owner, STACK_TOP_IN_G), 8, NULL), *frame);
}
