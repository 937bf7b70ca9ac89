#include "symdb/values/lang/c_signature.h"

#include "symdb/index/frames.h"
#include "symdb/index/spelling.h"
#include "symdb/sites/entry.h"
#include "symdb/sites/producer.h"
#include "symdb/sites/register_flow.h"
#include "symdb/values/location.h"
#include "symdb/values/names.h"

enum {
    FOURTH_ARGUMENT = 3, /* rcx, which is the first on Windows */
};

/* The convention as it goes through the parameters. */
struct assignment {
    struct subprogram *function;
    VEC(struct c_argument) arguments;
    size_t registers, vectors; /* taken so far */
    uint64_t stack;
    size_t sure;       /* how many of the arguments are */
    bool is_tentative; /* until DWARF confirms a later register */
    bool is_complete, is_contradicted;
    size_t confirmed;         /* the arguments up to the last whose register DWARF agrees with */
    bool has_record;          /* so far */
    bool is_scalar_misplaced; /* with no record before it that could be to blame */
};

static const struct c_abi *abi_of(const struct subprogram *function)
{
    return &function->module->arch->c_abi;
}

/* A push of a register that holds nothing is a short way to align the stack. */
static bool is_push(const struct insn *insn)
{
    return insn->is_emulated && insn->flow == FLOW_NEXT;
}

/* Whether the function itself uses what the caller left in the register. */
static bool reads_at_entry(struct subprogram *function, unsigned number)
{
    AUTO_VEC insn_refs consumers = {0};
    register_consumers(function, code_find(subprogram_code(function), function->entry), number,
                       &consumers);
    vec_each (consumer, &consumers)
        if (insn_reads(function, *consumer, number) && !is_push(*consumer))
            return true;
    return false;
}

/* As ms_abi, preserve_most and interrupt handlers do before they call anything. */
static bool saves_argument_register(struct subprogram *function)
{
    const struct code *code = subprogram_code(function);
    const struct insn *call = code->insns;
    while (call < code->insns + code->count && call->flow != FLOW_CALL)
        call++;
    AUTO_FREE Dwarf_Frame *frame =
        call < code->insns + code->count ? module_frame(function->module, call->address) : NULL;

    Dwarf_Op room[3], *rule;
    size_t length;
    return frame &&
           !dwarf_frame_register(frame, function->module->arch->arguments.at[1], room, &rule,
                                 &length) &&
           length;
}

static bool is_variadic(const struct subprogram *function)
{
    die_each_child (child, die_declaration(function->scopes->die))
        if (die_tag(child) == DW_TAG_unspecified_parameters)
            return true;
    return false;
}

/* False if it is not known where this argument goes, nor then the later ones. */
static bool assign(struct assignment *all, struct c_argument *argument, const struct type *type)
{
    const struct passing *passing = &argument->passing;
    size_t available = all->function->module->arch->arguments.count;
    if (passing->is_unknown || passing->may_be_by_address)
        return false;
    all->registers += abi_of(all->function)->aligns_register_pairs && passing->alignment == 16 &&
                      passing_integers(passing) && all->registers % 2;
    all->is_tentative |= passing->is_empty && subprogram_is_by_gcc(all->function);

    argument->is_on_stack =
        passing->on_stack || all->registers + passing_integers(passing) > available ||
        all->vectors + passing->vectors > abi_of(all->function)->vector_arguments;
    if (!argument->is_on_stack) {
        argument->first_register = all->registers;
        all->registers += passing_integers(passing);
        all->vectors += passing->vectors;
        return true;
    }

    /* Before version 18, clang splits a 128-bit integer, and does not align it. */
    bool is_wide =
        type->kind == TYPE_INTEGER && type->size == 16 && !subprogram_is_by_gcc(all->function);
    uint64_t padding = -all->stack % passing->alignment;
    if (!abi_of(all->function)->has_known_stack_arguments || is_wide ||
        (passing->is_alignment_guessed && all->stack % 16))
        return false;
    argument->stack_offset = all->stack + padding;
    all->stack = argument->stack_offset + (passing->by_address ? 8 : (type->size + 7) / 8 * 8);
    return true;
}

/* Only a plain register, or a slot of the caller's, is a witness. gcc gets pairs of registers
 * wrong. */
static void compare_with_dwarf(struct assignment *all, struct context *cx,
                               const struct c_argument *argument)
{
    struct place said = variable_place_by_dwarf(cx, argument->die);
    struct register_list registers = cx->module->arch->arguments;
    uint64_t offset, cfa_offset;
    if (!said.ir || ir_failed(said.ir) || !said.type->size)
        return;

    const struct ir *base = ir_split(said.ir, &offset),
                    *cfa = ir_split(context_cfa(cx), &cfa_offset);
    bool is_in_register =
        said.kind == PLACE_VALUE && said.ir->kind == IR_CELL && said.type->size <= 8;
    bool is_in_callers_frame = said.kind == PLACE_MEMORY && ir_same(base, cfa) &&
                               offset >= cfa_offset && (int64_t)offset >= 0;
    if (!is_in_register && !is_in_callers_frame)
        return;

    bool agrees = is_in_register
                      ? !argument->is_on_stack && passing_integers(&argument->passing) == 1 &&
                            said.ir->value == registers.at[argument->first_register]
                      : argument->is_on_stack && offset - cfa_offset == argument->stack_offset;
    all->is_scalar_misplaced |= !agrees && !all->has_record && !all->is_contradicted;
    all->is_contradicted |= !agrees;
    if (agrees && is_in_register && !all->is_contradicted) {
        all->confirmed = all->arguments.count + 1;
        all->is_tentative = false;
    }
}

static struct assignment assign_all(struct context *cx, bool has_result_address)
{
    struct subprogram *function = cx->site->subprogram;
    AUTO_VEC variable_list variables = {0};
    /* On arm64 that address has a register of its own. */
    struct assignment all = {.function = function,
                             .registers =
                                 has_result_address && !abi_of(function)->result_address_register,
                             .is_complete = true};
    scope_variables(function->scopes, &variables);
    vec_each (variable, &variables) {
        struct type *type = type_of(cx->module, variable->die);
        struct c_argument argument = {.die = variable->die,
                                      .passing = c_passing(type, subprogram_is_by_gcc(function))};
        if (variable->kind != VARIABLE_PARAMETER ||
            !(all.is_complete = assign(&all, &argument, type)))
            break;

        all.has_record |= type->kind == TYPE_RECORD || type->size > 8;
        compare_with_dwarf(&all, cx, &argument);
        vec_push(&all.arguments, argument);
        all.sure = all.is_tentative ? all.sure : all.arguments.count;
    }
    return all;
}

/* Whether the code reads the argument register after the last one that was assigned. */
static bool reads_one_more(const struct assignment *all)
{
    struct register_list registers = all->function->module->arch->arguments;
    return all->is_complete && !all->is_tentative && all->registers < registers.count &&
           !is_variadic(all->function) &&
           reads_at_entry(all->function, registers.at[all->registers]);
}

/* Where the type alone does not say whether the result goes to memory, the arguments may show that
 * the first register is taken, or that it is not. */
static void decide_on_result_address(struct context *cx, struct c_signature *signature)
{
    struct subprogram *function = cx->site->subprogram;
    struct assignment without = assign_all(cx, false), with = assign_all(cx, true);
    bool reads_first = reads_at_entry(function, function->module->arch->arguments.at[0]);
    bool needs_address = with.confirmed && !with.is_contradicted && without.is_contradicted;
    bool needs_none =
        !reads_first || (without.confirmed && !without.is_contradicted && with.is_contradicted);
    needs_address |= !needs_none && reads_one_more(&without) && !without.registers;
    free(without.arguments.at);
    free(with.arguments.at);

    signature->has_result_address = needs_address && !needs_none;
    signature->result.may_be_by_address =
        needs_address == needs_none || abi_of(function)->result_address_register;
}

static bool has_other_convention(const struct assignment *all, bool is_result_open)
{
    struct subprogram *function = all->function;
    uint64_t stated = die_inherited(function->scopes->die, DW_AT_calling_convention).value;
    if (stated && stated != DW_CC_normal && stated != DW_CC_nocall)
        return true;
    if (!abi_of(function)->has_unmarked_conventions || !subprogram_is_by_gcc(function))
        return false;
    if (saves_argument_register(function) ||
        (all->is_scalar_misplaced && !symbol_is_clone(function->symbol) && !is_result_open))
        return true;

    bool is_fourth_free = all->is_complete && !all->has_record &&
                          all->registers <= FOURTH_ARGUMENT && !is_variadic(function) &&
                          !symbol_is_clone(function->symbol);
    return is_fourth_free &&
           reads_at_entry(function, function->module->arch->arguments.at[FOURTH_ARGUMENT]);
}

const struct c_signature *c_signature(struct subprogram *function)
{
    if (function->c_signature)
        return function->c_signature;
    struct arena *arena = &function->module->arena;
    struct c_signature *signature = arena_new(arena, struct c_signature);
    struct site entry = call_site(function);
    struct context cx = context_at(&entry, arena);
    function->c_signature = signature;

    struct passing *result = &signature->result;
    *result =
        c_passing(type_of(function->module, function->scopes->die), subprogram_is_by_gcc(function));
    signature->has_result_address = result->by_address || (result->on_stack && !result->is_x87);
    if (signature->has_result_address)
        result->may_be_by_address = false;
    else if (result->may_be_by_address)
        decide_on_result_address(&cx, signature);

    struct assignment all = assign_all(&cx, signature->has_result_address);
    /* An unknown result may or may not take the first register. */
    bool is_result_open = result->may_be_by_address || (result->is_unknown && !all.confirmed);
    signature->is_foreign = has_other_convention(&all, is_result_open);
    if (!signature->is_foreign && !is_result_open) {
        signature->arguments = vec_keep(arena, &all.arguments);
        signature->count = all.is_contradicted ? all.confirmed : all.sure;
    }
    free(all.arguments.at);
    return signature;
}

struct place c_in_registers(struct context *cx, struct type *type, const struct passing *passing,
                            const uint8_t *registers, bool at_entry)
{
    const struct ir *words[2];
    for (int i = 0; i < 2; i++) {
        words[i] = passing->integer[i] ? ir_cell(cx->arena, *registers++)
                                       : ir_unavailable(cx->arena, IN_VECTOR_REGISTER);
        words[i] = at_entry ? value_at_entry(cx, words[i]) : words[i];
    }
    return place_words(cx, type, words, type->size > 8 ? 2 : 1);
}

struct place c_argument_place(struct context *cx, const struct c_argument *argument)
{
    struct type *type = type_of(cx->module, argument->die);
    const uint8_t *registers = cx->module->arch->arguments.at + argument->first_register;
    const struct ir *slot = ir_with(cx->arena, FETCH_ADD, context_cfa(cx), argument->stack_offset);
    if (!argument->passing.by_address)
        return argument->is_on_stack
                   ? place_memory(type, slot, NULL)
                   : c_in_registers(cx, type, &argument->passing, registers, true);

    const struct ir *address = argument->is_on_stack
                                   ? ir_load(cx->arena, slot, 8, NULL)
                                   : value_at_entry(cx, ir_cell(cx->arena, *registers));
    return place_memory(type, address, NULL);
}
