/* C and C++: when to believe DWARF, and when the calling convention. */
#include "symdb/sites/entry.h"
#include "symdb/sites/exits.h"
#include "symdb/sites/producer.h"
#include "symdb/sites/register_flow.h"
#include "symdb/sites/results.h"
#include "symdb/values/lang/c_doubts.h"
#include "symdb/values/lang/c_signature.h"
#include "symdb/values/lang/convention.h"
#include "symdb/values/line_order.h"
#include "symdb/values/location.h"
#include "symdb/values/names.h"
#include "symdb/values/stack_arguments.h"
#include "symdb/values/stale_registers.h"
#include "symdb/values/unwritten_slots.h"

const char NO_RESULT[] = "the function returns nothing";

static const char UNKNOWN_RESULT[] = "unsupported: it is not known how this type is returned";
static const char DROPPED_RESULT[] = "optimized out: no caller uses the result";

/* Whether the arguments are where the convention has them for the declared parameters. */
static bool keeps_signature(struct subprogram *function)
{
    return !function->is_fragment &&
           !die_inherited(function->scopes->die, DW_AT_calling_convention).form &&
           subprogram_keeps_signature(function);
}

static bool is_in_register(struct place place, unsigned number)
{
    for (size_t i = 0; i < place.piece_count; i++)
        if (is_in_register(place.pieces[i].place, number))
            return true;
    uint64_t offset;
    const struct ir *base = place.ir ? ir_split(place.ir, &offset) : NULL;
    return base && base->kind == IR_CELL && base->value == number;
}

static bool has_parameter_in(struct subprogram *function, unsigned number)
{
    AUTO_VEC variable_list variables = {0};
    struct site entry = call_site(function);
    struct context cx = context_at(&entry, &function->module->arena);
    scope_variables(function->scopes, &variables);
    vec_each (variable, &variables)
        if (variable->kind == VARIABLE_PARAMETER &&
            is_in_register(variable_place_by_dwarf(&cx, variable->die), number))
            return true;
    return false;
}

/* The caller passes the address of such a result as a hidden first argument. */
static struct place result_in_memory(struct context *cx, struct subprogram *function,
                                     struct type *type)
{
    const struct arch *arch = cx->module->arch;
    unsigned own_register = arch->c_abi.result_address_register;
    if (own_register)
        return place_missing(
            cx, type,
            arena_format(&cx->module->arena,
                         "unsupported: the result's address came in %s, which is not kept",
                         arch->register_names[own_register]));
    if (function->scopes && keeps_signature(function))
        return place_memory(type, ir_cell(cx->arena, arch->results.at[0]), NULL);

    /* The address is the first argument still, if the code has any use for that. But a function
     * that LLVM may change need not return it. */
    unsigned first = arch->arguments.at[0];
    if (!subprogram_reads_argument(function, first) || strstr(function->symbol, ".specialized"))
        return place_missing(cx, type, DROPPED_RESULT);
    if (site_is_after_tail_call(cx->site))
        return place_missing(cx, type,
                             "not seen: it is written by a function that was tail-called");
    const struct ir *address = value_at_entry(cx, ir_cell(cx->arena, first));
    if (!subprogram_is_by_gcc(function))
        return place_memory(type, address, NULL);

    /* A clone of gcc's either returns the address, or has lost its result altogether. */
    if (has_parameter_in(function, first))
        return place_missing(cx, type, DROPPED_RESULT);
    const struct ir *is_returned =
        ir_binary(cx->arena, FETCH_EQ, address, ir_cell(cx->arena, arch->results.at[0]));
    const struct ir *dropped = ir_unavailable(cx->arena, DROPPED_RESULT);
    return place_memory(type, ir_select(cx->arena, is_returned, address, dropped), NULL);
}

static struct place result_in_registers(struct context *cx, struct subprogram *function,
                                        struct type *type, const struct passing *passing)
{
    struct register_list registers = cx->module->arch->results;
    uint64_t used = 0;
    if (passing->is_unknown || passing->may_be_by_address)
        return place_missing(cx, type, UNKNOWN_RESULT);
    if (passing->is_x87)
        return place_missing(cx, type, IN_VECTOR_REGISTER);

    for (unsigned i = 0; i < passing_integers(passing); i++)
        used |= UINT64_C(1) << registers.at[i];
    if (used && !subprogram_delivers(function, used))
        return place_missing(cx, type, DROPPED_RESULT);
    return c_in_registers(cx, type, passing, registers.at, false);
}

struct place c_result(struct context *cx, struct subprogram *function, struct type *type)
{
    struct passing passing = c_passing(type, subprogram_is_by_gcc(function));
    if (passing.by_address || (passing.on_stack && !passing.is_x87))
        return result_in_memory(cx, function, type);
    return result_in_registers(cx, function, type, &passing);
}

/* Every convention returns one integer in the same register. */
static bool is_one_word(const struct type *type)
{
    return type->size <= 8 &&
           (type_is_integral(type) || type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE);
}

static struct place one_word_result(struct context *cx, struct subprogram *function)
{
    struct type *type = type_of(cx->module, function->scopes->die);
    if (type->kind == TYPE_VOID)
        return place_missing(cx, type, NO_RESULT);
    if (is_one_word(type))
        return c_result(cx, function, type);
    return place_missing(cx, type, UNKNOWN_RESULT);
}

static struct place result(struct context *cx, struct subprogram *function)
{
    struct type *type = type_of(cx->module, function->scopes->die);
    if (type->kind == TYPE_VOID || is_one_word(type))
        return one_word_result(cx, function);

    const struct c_signature *signature = c_signature(function);
    if (signature->is_foreign)
        return place_missing(cx, type, OTHER_CONVENTION);
    if (signature->has_result_address)
        return result_in_memory(cx, function, type);
    return result_in_registers(cx, function, type, &signature->result);
}

/* Whether the parameters still have the values that were passed. A statement at the first
 * instruction may follow others that have left no code. */
static bool is_at_own_entry(const struct site *site)
{
    if (site->role == SITE_ENTRY)
        return !site_is_inlined(site);
    if (site->address != site->subprogram->entry || (site->insn && site->insn->is_target))
        return false;
    return site->role != SITE_STATEMENT || site->line == subprogram_first_line(site->subprogram);
}

static const struct c_argument *find_argument(struct subprogram *function, struct die parameter)
{
    const struct c_signature *signature = c_signature(function);
    for (size_t i = 0; i < signature->count; i++)
        if (die_same(signature->arguments[i].die, parameter))
            return &signature->arguments[i];
    return NULL;
}

/* LLVM's callers pass nothing in a register that the function never uses, even an exported one. */
static bool is_surely_passed(struct subprogram *function, const struct c_argument *argument)
{
    const uint8_t *registers = function->module->arch->arguments.at + argument->first_register;
    if (subprogram_is_by_gcc(function) || !function->is_optimized)
        return true;
    if (argument->is_on_stack)
        return false;
    for (unsigned i = 0; i < passing_integers(&argument->passing); i++)
        if (!subprogram_reads_argument(function, registers[i]))
            return false;
    return true;
}

/* Whether DWARF has pieces for only the first word of a larger object. */
static bool lacks_last_word(struct place place)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < place.piece_count; i++)
        bits += place.pieces[i].bits;
    return place.kind == PLACE_PIECES && place.type->size > 8 && bits <= 64;
}

/* gcc's DWARF may be wrong where the convention is not. LLVM's is right if it says anything, but
 * leaves out whole parameters when it does not optimize C++. */
static bool prefers_dwarf(const struct site *site, struct place by_dwarf)
{
    const struct subprogram *function = site->subprogram;
    bool is_readable = !place_failure(by_dwarf);
    if (!subprogram_is_by_gcc(function))
        return (is_readable && !lacks_last_word(by_dwarf)) ||
               (!function->is_optimized && function->language == &CXX_LANGUAGE);
    /* After a prologue, the convention costs another probe. */
    return is_readable && site->address != function->entry && type_is_scalar(by_dwarf.type) &&
           by_dwarf.type->size <= 8;
}

/* Whether the piece that starts the word is the low bits of that register. */
static bool word_starts_in(struct place place, unsigned word, unsigned number)
{
    uint64_t start = 0;
    for (size_t i = 0; i < place.piece_count; start += place.pieces[i++].bits) {
        const struct place *part = &place.pieces[i].place;
        if (start != 64 * (uint64_t)word || part->kind != PLACE_VALUE || part->bit_offset)
            continue;

        const struct ir *source = part->ir;
        while (source->kind == IR_ARITHMETIC && source->code == FETCH_AND)
            source = source->a;
        return source->kind == IR_CELL && source->value == number;
    }
    return false;
}

/* LLVM describes only some members of a struct that came in registers. Where each word starts in
 * the register that the convention has for it, the other members are there too. */
static bool confirms_registers(const struct arch *arch, const struct c_argument *argument,
                               struct place by_dwarf)
{
    const uint8_t *next = arch->arguments.at + argument->first_register;
    if (argument->is_on_stack || argument->passing.by_address || argument->passing.vectors ||
        by_dwarf.kind != PLACE_PIECES)
        return false;
    for (unsigned word = 0; word < 2; word++)
        if (argument->passing.integer[word] && !word_starts_in(by_dwarf, word, *next++))
            return false;
    return passing_integers(&argument->passing) > 0;
}

static struct place parameter_at_entry(struct context *cx, struct die die, struct place by_dwarf)
{
    struct subprogram *function = cx->site->subprogram;
    bool may_lack_members = by_dwarf.kind == PLACE_PIECES && !subprogram_is_by_gcc(function) &&
                            cx->site->address == function->entry;
    const struct c_argument *partial = may_lack_members ? find_argument(function, die) : NULL;
    if (partial && confirms_registers(cx->module->arch, partial, by_dwarf))
        return c_argument_place(cx, partial);
    if (prefers_dwarf(cx->site, by_dwarf) || !keeps_signature(function))
        return by_dwarf;

    const struct c_argument *argument = find_argument(function, die);
    bool lacks_only_frame = place_failure(by_dwarf) == NO_FRAME;
    if (!argument || !(lacks_only_frame || is_surely_passed(function, argument)))
        return by_dwarf;

    struct place by_convention = c_argument_place(cx, argument);
    bool is_spilled = (place_failure(by_convention) || argument->passing.vectors) &&
                      !place_failure(by_dwarf) && cx->site->address != function->entry;
    return is_spilled ? by_dwarf : by_convention;
}

/* Whether the function does anything with the register that it gets, or hands it to a known one. */
static bool has_use_for(struct subprogram *function, unsigned number)
{
    AUTO_VEC insn_refs consumers = {0};
    register_consumers(function, code_find(subprogram_code(function), function->entry), number,
                       &consumers);
    vec_each (consumer, &consumers)
        if ((*consumer)->target || insn_reads(function, *consumer, number))
            return true;
    return false;
}

/* A caller that sees that an object is never read may pass its address without constructing it. */
static bool may_be_unconstructed(struct subprogram *function, struct die parameter,
                                 const struct type *type)
{
    if (!function->is_optimized || function->language != &CXX_LANGUAGE ||
        type->kind != TYPE_RECORD || !keeps_signature(function))
        return false;
    const struct c_argument *argument = find_argument(function, parameter);
    return argument && argument->passing.by_address && !argument->is_on_stack &&
           subprogram_code(function)->is_whole &&
           !has_use_for(function, function->module->arch->arguments.at[argument->first_register]);
}

static struct place variable(struct context *cx, struct die die, struct place by_dwarf)
{
    if (die_tag(die) == DW_TAG_formal_parameter &&
        may_be_unconstructed(cx->site->subprogram, die, by_dwarf.type))
        return place_missing(cx, by_dwarf.type, UNUSED_ARGUMENT);

    struct place place = without_compilers_mistakes(cx, die, by_dwarf);
    place = without_unwritten_slots(cx, place);
    place = without_stale_registers(cx, die, place);
    place = without_values_of_other_lines(cx, die, place);
    if (die_tag(die) == DW_TAG_formal_parameter && is_at_own_entry(cx->site))
        return parameter_at_entry(cx, die, place);
    return place;
}

static struct place believe_dwarf(struct context *cx, struct die die, struct place by_dwarf)
{
    (void)cx;
    (void)die;
    return by_dwarf;
}

const struct ir *c_argument_word(struct context *cx, uint64_t index)
{
    const struct arch *arch = cx->module->arch;
    if (index < arch->arguments.count)
        return ir_cell(cx->arena, arch->arguments.at[index]);

    uint64_t offset = arch->entry_frame_size + 8 * (index - arch->arguments.count);
    const struct ir *stack_pointer = ir_cell(cx->arena, arch->stack_pointer);
    return ir_load(cx->arena, ir_with(cx->arena, FETCH_ADD, stack_pointer, offset), 8, NULL);
}

const struct convention C_CONVENTION = {
    .result = result,
    .variable = variable,
    .argument = c_argument_word,
};

const struct convention MINIMAL_CONVENTION = {
    .result = one_word_result,
    .variable = believe_dwarf,
    .argument = c_argument_word,
};
