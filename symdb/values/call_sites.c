#include "symdb/values/call_sites.h"

#include <elf.h>

#include "symdb/values/expression.h"
#include "symdb/values/frame.h"

enum {
    MOST_CALLS = 128 /* of one function, that are told apart */
};

static const char NOT_PASSED[] = "optimized out: it is not passed, and its caller does not have it";

/* What one call gives a parameter that is not passed. */
struct argument {
    uint64_t parameter; /* the key of its declaration */
    link_addr return_address;
    struct attr value;
};
typedef VEC(struct argument) argument_list;

/* What a unit's call sites say. Both are sorted. */
struct unit_calls {
    const struct argument *arguments;
    const uint64_t *tail_called; /* the keys of the functions' declarations */
    size_t argument_count, tail_called_count;
};

/* Before DWARF 5, gcc has attributes of its own for the same things. */
static struct attr either_attr(struct die die, unsigned standard, unsigned gnu)
{
    struct attr attr = die_attr(die, standard);
    return attr.form ? attr : die_attr(die, gnu);
}

static uint64_t declaration_key(struct attr reference)
{
    return die_key(die_declaration(attr_die(reference)));
}

static int compare_arguments(const void *left, const void *right)
{
    const struct argument *a = left, *b = right;
    return ORDER(a->parameter, b->parameter) ?: ORDER(a->return_address, b->return_address);
}

static void read_arguments(struct die call, argument_list *arguments)
{
    die_each_child (child, call) {
        struct attr parameter = either_attr(child, DW_AT_call_parameter, DW_AT_abstract_origin);
        struct argument argument = {
            .parameter = declaration_key(parameter),
            .return_address = attr_address(either_attr(call, DW_AT_call_return_pc, DW_AT_low_pc)),
            .value = either_attr(child, DW_AT_call_value, DW_AT_GNU_call_site_value),
        };
        if (argument.parameter && attr_is_block(argument.value))
            vec_push(arguments, argument);
    }
}

/* The next in the file, at whatever depth. It has no attributes after the unit's last. */
static struct die next_in_unit(struct dw_unit *unit, struct die die)
{
    return die_at(unit, die.abbrev ? die_end(die) : die.attributes);
}

static struct unit_calls read_calls(struct arena *arena, struct dw_unit *unit)
{
    AUTO_VEC argument_list arguments = {0};
    AUTO_VEC VEC(uint64_t) tail_called = {0};
    for (struct die die = unit_root(unit); die.attributes; die = next_in_unit(unit, die)) {
        if (die_tag(die) != DW_TAG_call_site && die_tag(die) != DW_TAG_GNU_call_site)
            continue;

        if (either_attr(die, DW_AT_call_tail_call, DW_AT_GNU_tail_call).form) {
            struct attr callee = either_attr(die, DW_AT_call_origin, DW_AT_abstract_origin);
            vec_push(&tail_called, declaration_key(callee));
        } else {
            read_arguments(die, &arguments);
        }
    }

    vec_sort(&arguments, compare_arguments);
    vec_sort(&tail_called, compare_leading_u64);
    return (struct unit_calls){
        .arguments = vec_keep(arena, &arguments),
        .argument_count = arguments.count,
        .tail_called = vec_keep(arena, &tail_called),
        .tail_called_count = tail_called.count,
    };
}

static const struct unit_calls *calls_in(struct module *module, struct dw_unit *unit)
{
    struct unit_calls *calls = table_get(&module->unit_calls, (uintptr_t)unit).pointer;
    if (!calls) {
        calls = arena_new(&module->arena, struct unit_calls);
        *calls = read_calls(&module->arena, unit);
        table_slot(&module->unit_calls, (uintptr_t)unit)->pointer = calls;
    }
    return calls;
}

static bool may_make_tail_call(struct subprogram *subprogram)
{
    const struct code *code = subprogram_code(subprogram);
    for (const struct insn *insn = code->insns; insn < code->insns + code->count; insn++)
        if ((insn->flow == FLOW_JUMP || insn->flow == FLOW_BRANCH) &&
            !subprogram_holds(subprogram, insn->target))
            return true;
    return code->has_indirect_jump || !code->is_whole;
}

/* A chain of tail calls that comes back to the function keeps the first call's return address. */
static bool may_be_reentered(struct subprogram *subprogram, const struct unit_calls *calls)
{
    uint64_t key = die_key(die_declaration(subprogram->scopes->die));
    size_t at = count_below(calls->tail_called, calls->tail_called_count, sizeof(key), key);
    bool is_tail_called = at < calls->tail_called_count && calls->tail_called[at] == key;
    bool has_callers_elsewhere = strstr(subprogram->symbol, ".lto_priv");
    return (is_tail_called || has_callers_elsewhere) && may_make_tail_call(subprogram);
}

/* A tree over the registers before a call instruction, as one over those after it. */
static const struct ir *after_call(struct context *cx, const struct ir *node)
{
    const struct arch *arch = cx->module->arch;
    switch (node->kind) {
    case IR_CELL:
        return node->value == arch->stack_pointer
                   ? ir_with(cx->arena, FETCH_ADD, node, arch->entry_frame_size)
                   : node;
    case IR_ARITHMETIC:
        return ir_binary(cx->arena, node->code, after_call(cx, node->a), after_call(cx, node->b));
    case IR_LOAD:
        return ir_load(cx->arena, after_call(cx, node->a), (unsigned)node->value, node->text);
    case IR_SELECT:
        return ir_select(cx->arena, after_call(cx, node->a), after_call(cx, node->b),
                         after_call(cx, node->c));
    case IR_CONSTANT:
    case IR_CONTEXT:
    case IR_UNAVAILABLE:
        return node;
    default: /* such as a value from the caller's own entry */
        return ir_unavailable(cx->arena, NOT_PASSED);
    }
}

/* Whether the instruction calls the function, and ends at the return address. */
static bool is_call_of(const struct insn *insn, const struct subprogram *function,
                       link_addr return_address)
{
    return insn && insn->flow == FLOW_CALL && insn->target == function->entry &&
           insn->address + insn->length == return_address;
}

/* The argument as the function's entry sees it. NULL unless the code shows a call of this very
 * function: its other clones have the same parameter. */
static const struct ir *argument_value(struct context *cx, const struct argument *argument,
                                       uint64_t size)
{
    link_addr within_call = argument->return_address - 1;
    struct subprogram *caller = subprogram_at(cx->module, within_call);
    if (!caller)
        return NULL;

    const struct insn *call = code_find_before(subprogram_code(caller), within_call);
    if (!is_call_of(call, cx->site->subprogram, argument->return_address))
        return NULL;

    struct expression expression = {
        .unit = argument->value.unit,
        .bytes = argument->value.block,
        .size = size,
        .is_number = true,
    };
    struct site site = site_at(caller, call->address, SITE_INSTRUCTION);
    struct context at_call = context_at(&site, cx->arena);

    /* The limits on nesting hold across both sites. */
    at_call.nesting = cx->nesting;
    struct place place = expression_compile(&at_call, expression);
    cx->nesting = at_call.nesting;

    return place.ir ? after_call(cx, place.ir) : NULL;
}

static const struct ir *return_address_at_entry(struct context *cx)
{
    const struct arch *arch = cx->module->arch;
    if (arch->link_register)
        return ir_cell(cx->arena, arch->link_register);
    return ir_load(cx->arena, ir_cell(cx->arena, arch->stack_pointer), sizeof(uint64_t), NULL);
}

const struct ir *parameter_from_caller(struct context *cx, struct die parameter)
{
    const struct ir *value = ir_unavailable(cx->arena, NOT_PASSED);
    if (!parameter.abbrev || !cx->site->subprogram->scopes)
        return value;

    struct subprogram *subprogram = cx->site->subprogram;
    const struct unit_calls *calls = calls_in(cx->module, subprogram->scopes->die.unit);
    if (may_be_reentered(subprogram, calls))
        return value;

    uint64_t key = die_key(die_declaration(parameter));
    uint64_t size = type_of(cx->module, parameter)->size;
    size_t first =
        count_below(calls->arguments, calls->argument_count, sizeof(struct argument), key);
    size_t end = MIN(first + MOST_CALLS, calls->argument_count);

    for (size_t i = first; i < end && calls->arguments[i].parameter == key; i++) {
        const struct argument *argument = &calls->arguments[i];
        const struct ir *given = argument_value(cx, argument, size);
        if (!given)
            continue;

        const struct ir *expected = ir_address(cx->arena, argument->return_address);
        const struct ir *is_this_call =
            ir_binary(cx->arena, FETCH_EQ, return_address_at_entry(cx), expected);
        value = ir_select(cx->arena, is_this_call, given, value);
    }
    return value_at_entry(cx, value);
}
