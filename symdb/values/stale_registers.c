#include "symdb/values/stale_registers.h"

#include "symdb/sites/producer.h"
#include "symdb/sites/register_flow.h"
#include "symdb/values/line_order.h"
#include "symdb/values/location.h"

static const char OVERWRITTEN[] =
    "optimized out: the register that DWARF names holds something else";

/* A variable, and the place that DWARF gives all of it at the site. */
struct claim {
    struct context *cx;
    struct die variable;
    struct place whole;
};

static bool names_register(const struct claim *claim, struct place place, unsigned number)
{
    return place_registers(claim->cx->module->arch, place) >> number & 1;
}

/* Whether the variable stays in the register across the instruction, as DWARF has it. */
static bool is_held_across(const struct claim *claim, const struct insn *insn, unsigned number)
{
    return names_register(claim, variable_place_before(claim->cx, claim->variable, insn), number);
}

/* gcc ends a location one byte before the end of a call that changes the register. It may know that
 * a function of the same file leaves it alone. */
static bool is_held_during(const struct claim *claim, const struct insn *call, unsigned number)
{
    struct subprogram *subprogram = claim->cx->site->subprogram;
    if (call->target && !elf_is_plt(subprogram->module->elf, call->target))
        return false;

    struct site inside = site_at(subprogram, call->address + call->length - 1, SITE_INSTRUCTION);
    struct context there = context_at(&inside, claim->cx->arena);
    there.reads_vectors = claim->cx->reads_vectors;
    return names_register(claim, variable_place_by_dwarf(&there, claim->variable), number);
}

/* Whether the location goes on through the next call, though that need not preserve the register.
 * Then gcc has stopped following the variable, as gcc 16 does with some small structs. */
static bool outlasts_next_call(const struct claim *claim, unsigned number)
{
    struct subprogram *subprogram = claim->cx->site->subprogram;
    if (registers_include(subprogram->module->arch->callee_saved, number))
        return false;

    const struct insn *insn = claim->cx->site->insn;
    while (insn && insn->flow == FLOW_NEXT)
        insn = code_next(subprogram_code(subprogram), insn);
    return insn && insn->flow == FLOW_CALL && is_held_during(claim, insn, number);
}

/* Such as the `movzbl %bl,%ebx` that takes one member out of a struct. */
static bool keeps_fewer_bytes(const struct claim *claim, const struct insn *insn)
{
    const struct arch *arch = claim->cx->module->arch;
    struct copy copy;
    return claim->whole.kind == PLACE_VALUE && claim->whole.type->kind == TYPE_RECORD &&
           arch->copy && arch->copy(claim->cx->arena, insn, &copy) &&
           copy.size < MIN(claim->whole.type->size, 8);
}

/* Most writes to a variable's register are assignments to it. These kinds are not. */
static bool is_no_assignment(const struct claim *claim, const struct insn *writer, unsigned number)
{
    struct place whole = claim->whole;
    if (writer->flow == FLOW_CALL)
        return is_held_during(claim, writer, number);
    /* gcc does not follow the halves of a 128-bit integer at all. */
    if (whole.type->kind == TYPE_INTEGER && whole.type->size > 8)
        return true;
    return whole.kind == PLACE_PIECES && !insn_reads(claim->cx->site->subprogram, writer, number);
}

/* Whether DWARF puts a parameter in the memory that a register points to. */
static bool is_parameter_by_address(const struct claim *claim)
{
    return die_tag(claim->variable) == DW_TAG_formal_parameter &&
           claim->whole.kind == PLACE_MEMORY && claim->whole.ir->kind == IR_CELL;
}

/* gcc gives a parameter that ms_abi passes by address one register from the entry on, though only
 * the prologue loads it. */
static bool is_never_passed(const struct claim *claim, unsigned number)
{
    struct register_list arguments = claim->cx->module->arch->arguments;
    return is_parameter_by_address(claim) && !memchr(arguments.at, (int)number, arguments.count);
}

/* gcc may leave a struct parameter in the register that it came in, whatever is written there. */
static bool is_struct_where_it_came(const struct claim *claim, unsigned number)
{
    struct subprogram *subprogram = claim->cx->site->subprogram;
    if (die_tag(claim->variable) != DW_TAG_formal_parameter || site_is_inlined(claim->cx->site))
        return false;
    if (claim->whole.type->kind != TYPE_RECORD || claim->whole.kind == PLACE_MEMORY)
        return false;

    const struct insn *entry = code_find(subprogram_code(subprogram), subprogram->entry);
    return entry && is_held_across(claim, entry, number);
}

/* Whether the register may have its old value afterwards, from another one or from the stack. */
static bool may_restore(const struct claim *claim, const struct insn *writer, unsigned number)
{
    struct module *module = claim->cx->module;
    if (writer->flow == FLOW_CALL)
        return call_leaves_alone(module, writer, number);

    struct copy copy;
    if (!module->arch->copy || !module->arch->copy(claim->cx->arena, writer, &copy))
        return false;

    uint64_t sources = ir_cells(copy.value) & low_mask(module->arch->program_counter);
    return sources && sources != UINT64_C(1) << number;
}

/* Following every path is costly, so it is not done for a one-word scalar with a location list. */
static bool is_overwritten_on_some_path(const struct claim *claim, unsigned number)
{
    const struct site *site = claim->cx->site;
    bool is_for_whole_scope = attr_is_block(die_attr(claim->variable, DW_AT_location));
    bool is_plain = claim->whole.type->kind != TYPE_RECORD && claim->whole.type->size <= 8;
    if (is_plain && !is_for_whole_scope)
        return false;

    AUTO_VEC insn_refs writers = {0};
    register_producers(site->subprogram, site->insn, number, &writers);
    vec_each (writer, &writers) {
        bool is_from_entry = !*writer;
        if (is_from_entry && is_for_whole_scope && is_never_passed(claim, number))
            return true;
        if (is_from_entry)
            continue;
        if (keeps_fewer_bytes(claim, *writer))
            return true;
        if (is_struct_where_it_came(claim, number) && !may_restore(claim, *writer, number))
            return true;

        bool is_suspect =
            is_no_assignment(claim, *writer, number) || outlasts_next_call(claim, number);
        if (is_suspect && is_held_across(claim, *writer, number))
            return true;
    }
    return false;
}

/* Such as the `movslq %edi,%rdi` that makes an index of an int. */
static bool only_widens(const struct claim *claim, const struct insn *insn, unsigned number)
{
    const struct arch *arch = claim->cx->module->arch;
    struct copy copy;
    return arch->copy && arch->copy(claim->cx->arena, insn, &copy) && !ir_computes(copy.value) &&
           !ir_contains(copy.value, IR_LOAD) && ir_cells(copy.value) == UINT64_C(1) << number &&
           copy.size >= claim->whole.type->size;
}

static bool is_overwritten(const struct claim *claim, unsigned number)
{
    const struct site *site = claim->cx->site;
    const struct insn *writer = register_last_writer(site->subprogram, site->insn, number);
    if (writer && insn_runs_early(site, writer) && !only_widens(claim, writer, number) &&
        is_held_across(claim, writer, number))
        return true;
    return is_overwritten_on_some_path(claim, number);
}

/* gcc loses track of a bit-field that it has not yet cut out of a loaded word. */
static bool is_uncut_bit_field(const struct claim *claim, struct piece piece)
{
    const struct site *site = claim->cx->site;
    if (piece.bits % 8 == 0 || piece.place.kind != PLACE_VALUE || piece.place.ir->kind != IR_CELL)
        return false;

    unsigned number = (unsigned)piece.place.ir->value;
    const struct insn *writer = register_last_writer(site->subprogram, site->insn, number);
    return writer && !insn_reads(site->subprogram, writer, number);
}

static struct place checked_part(const struct claim *claim, struct place part)
{
    struct context *cx = claim->cx;
    if (part.kind == PLACE_PIECES) {
        struct piece *pieces = place_edit_pieces(cx, &part);
        for (size_t i = 0; i < part.piece_count; i++) {
            if (is_uncut_bit_field(claim, pieces[i]))
                pieces[i].place = place_missing(cx, part.type, OVERWRITTEN);
            else
                pieces[i].place = checked_part(claim, pieces[i].place);
        }
        return part;
    }

    for (uint64_t rest = place_registers(cx->module->arch, part); rest; rest &= rest - 1)
        if (is_overwritten(claim, (unsigned)__builtin_ctzll(rest)))
            return place_missing(cx, part.type, OVERWRITTEN);
    return part;
}

/* Without optimization, gcc does not save the address of an unused parameter that is passed by
 * reference. It names the register that the address came in, throughout the function. */
static bool has_lost_address(const struct claim *claim)
{
    if (!is_parameter_by_address(claim))
        return false;

    const struct arch *arch = claim->cx->module->arch;
    unsigned number = (unsigned)claim->whole.ir->value;
    if (number >= arch->program_counter || number == arch->stack_pointer ||
        registers_include(arch->callee_saved, number))
        return false;

    const struct site *site = claim->cx->site;
    AUTO_VEC insn_refs writers = {0};
    if (!register_producers(site->subprogram, site->insn, number, &writers))
        return true;

    vec_each (writer, &writers) {
        bool is_from_entry = !*writer;
        if (!is_from_entry || is_never_passed(claim, number))
            return true;
    }
    return false;
}

struct place without_stale_registers(struct context *cx, struct die variable, struct place place)
{
    const struct subprogram *subprogram = cx->site->subprogram;
    if (!cx->site->insn || !subprogram_is_by_gcc(subprogram))
        return place;

    struct claim claim = {.cx = cx, .variable = variable, .whole = place};
    if (subprogram->is_optimized)
        return checked_part(&claim, place);
    return has_lost_address(&claim) ? place_missing(cx, place.type, OVERWRITTEN) : place;
}
