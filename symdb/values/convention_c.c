/* C and C++: System V on x86-64, and AAPCS64. */
#include "symdb/index/spelling.h"
#include "symdb/sites/results.h"
#include "symdb/values/convention.h"
#include "symdb/values/location.h"
#include "symdb/values/names.h"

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

static struct place parameter_by_convention(struct context *cx, struct die parameter,
                                            const char *otherwise)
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

struct place c_result(struct context *cx, struct routine *routine, struct type *type)
{
    struct register_list registers = cx->module->arch->results;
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

static struct place result(struct context *cx, struct routine *function)
{
    struct type *type = type_of(cx->module, function->scopes->die);
    return type->kind == TYPE_VOID ? place_missing(cx, type, NO_RESULT)
                                   : c_result(cx, function, type);
}

static struct place variable(struct context *cx, struct die die, struct place by_dwarf)
{
    return place_failure(by_dwarf) == NO_FRAME ? parameter_by_convention(cx, die, NO_FRAME)
                                               : by_dwarf;
}

const struct convention C_CONVENTION = {.result = result, .variable = variable};
