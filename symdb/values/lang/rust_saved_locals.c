#include "symdb/values/lang/rust_saved_locals.h"

#include "symdb/sites/entry.h"
#include "symdb/values/frame_accesses.h"
#include "symdb/values/lang/futures.h"
#include "symdb/values/lang/rust_futures.h"
#include "symdb/values/location.h"
#include "symdb/values/names.h"

enum {
    MOST_STEPS = 256,  /* instructions that are looked at after the site */
    WIDEST_STORE = 64, /* in bytes */
};

static const char OUT_OF_DATE[] = "optimized out: its slot in the future may be out of date here";

struct slot {
    struct context *cx;
    struct die future; /* the parameter that points to it */
    /* Set instead if DWARF has a location for the local: the register that it counts from. Then
     * only a store that surely writes the slot speaks against it. */
    const struct ir *base;
    uint64_t offset, size;
    int steps_left;
};

/* Which slot. The future's type has only names, and a name may be declared many times. */

static size_t count_namesakes(const struct scope *instance, const char *name)
{
    size_t count = 0;
    for (const struct scope *scope = instance; scope < instance->end; scope++) {
        if (scope->instance != instance)
            continue;

        AUTO_VEC variable_list variables = {0};
        scope_variables(scope, &variables);
        vec_each (variable, &variables)
            count += equal(variable->name, name);
    }
    return count;
}

static bool is_outermost(const struct scope *instance, struct die die)
{
    AUTO_VEC variable_list variables = {0};
    scope_variables(instance, &variables);
    vec_each (variable, &variables)
        if (die_same(variable->die, die))
            return true;
    return false;
}

static bool overlap(const struct member *a, const struct member *b)
{
    return a->bit_offset < b->bit_offset + b->type->size * 8 &&
           b->bit_offset < a->bit_offset + a->type->size * 8;
}

/* Whether another local has the same bytes while the future waits elsewhere. */
static bool is_shared(struct type *future, const struct member *saved)
{
    vec_each (state, &type_record(future)->variants)
        vec_each (other, &type_record(state->type)->members)
            if (overlap(other, saved) && !equal(other->name, saved->name))
                return true;
    return false;
}

/* What is captured has a variable in the outermost scope. An async block uses that in place, and an
 * async fn moves it to a local of the same name at its first poll. */
static const struct member *find_saved(const struct site *site, struct type *future,
                                       struct die variable)
{
    const char *name = die_name(variable);
    const struct member *saved = NULL, *captured = NULL;
    uint64_t last_await = 0;

    vec_each (state, &type_record(future)->variants) {
        vec_each (member, &type_record(state->type)->members) {
            if (!equal(member->name, name) || state->bit_offset)
                continue;
            if (rust_is_captured(future, member)) {
                captured = member;
                continue;
            }
            if (saved && saved->bit_offset != member->bit_offset)
                return NULL;

            saved = member;
            last_await = MAX(last_await, die_attr(state->die, DW_AT_decl_line).value);
        }
    }

    const struct scope *instance = site_instance(site);
    if (count_namesakes(instance, name) != (size_t)(saved != NULL) + (captured != NULL))
        return NULL;
    if (is_outermost(instance, variable))
        return rust_is_async_block(future) ? captured : NULL;
    if (!saved)
        return NULL;
    return site->line <= last_await || !is_shared(future, saved) ? saved : NULL;
}

/* Whether the slot is up to date. Between two calls an optimizer may put a store off, drop it for a
 * later one, or make it early. */

static bool may_write(const struct slot *slot, const struct insn *insn)
{
    struct context *cx = slot->cx;
    struct subprogram *subprogram = cx->site->subprogram;
    const struct accesses *accesses =
        &subprogram_accesses(subprogram)[insn - subprogram_code(subprogram)->insns];
    if (!accesses->stores || accesses->writes_stack)
        return false;

    const struct arch *arch = cx->module->arch;
    const struct ir *operand =
        arch->operand_address ? arch->operand_address(cx->arena, insn) : NULL;
    if (!operand)
        return !slot->base;

    uint64_t start;
    const struct ir *base = ir_split(operand, &start);
    if (slot->base)
        return ir_same(base, slot->base) && start - slot->offset < slot->size;

    struct place future = variable_place_before(cx, slot->future, insn);
    if (!base || base->kind != IR_CELL || !ir_same(base, place_bits(cx, future, 0, 64)))
        return true;

    struct copy copy;
    bool is_plain = arch->copy && arch->copy(cx->arena, insn, &copy) && copy.address;
    int64_t end = (int64_t)(start + (is_plain ? copy.size : WIDEST_STORE));
    return (int64_t)start < (int64_t)(slot->offset + slot->size) && (int64_t)slot->offset < end;
}

/* Whether every path comes to a call or returns before it may write the slot. A loop without a call
 * uses up the steps. */
static bool is_settled_from(struct slot *slot, const struct insn *insn)
{
    const struct code *code = subprogram_code(slot->cx->site->subprogram);
    while (insn && slot->steps_left-- > 0) {
        if (insn->flow == FLOW_CALL || insn->flow == FLOW_RETURN || insn->flow == FLOW_STOP)
            return true;
        if (may_write(slot, insn))
            return false;
        if (insn->flow == FLOW_BRANCH && !is_settled_from(slot, code_jump_target(code, insn)))
            return false;

        insn = insn->flow == FLOW_JUMP ? code_jump_target(code, insn) : code_next(code, insn);
    }
    return slot->base != NULL;
}

/* The line of the site's own function that an instruction is for, or 0. */
static uint32_t line_of(const struct site *site, const struct insn *insn)
{
    struct site there = site_at(site->subprogram, insn->address, SITE_INSTRUCTION);
    if (site_instance(&there) == site_instance(site))
        return there.line;

    struct scope *callee = inlined_callee(site_instance(site), site_instance(&there));
    return callee ? scope_call_line(callee) : 0;
}

static bool is_written_early(const struct slot *slot)
{
    const struct site *site = slot->cx->site;
    const struct code *code = subprogram_code(site->subprogram);
    const struct insn *first = block_first_insn(code, code_block_of(code, site->insn));

    for (const struct insn *insn = site->insn; insn-- > first && insn->flow != FLOW_CALL;) {
        if (!may_write(slot, insn))
            continue;

        uint32_t line = line_of(site, insn);
        if (!line || line >= site->line)
            return true;
    }
    return false;
}

static bool is_up_to_date(struct slot *slot)
{
    slot->steps_left = MOST_STEPS;
    return is_settled_from(slot, slot->cx->site->insn) && !is_written_early(slot);
}

/* rustc 1.63 names the slot itself, for the whole scope of the local. */
static struct place without_stale_slot(struct context *cx, struct place place)
{
    if (!cx->site->subprogram->is_optimized ||
        counts_from_frame_register(cx->module->arch, place.ir))
        return place;

    struct slot slot = {.cx = cx, .size = place.type->size};
    slot.base = ir_split(place.ir, &slot.offset);
    if (!slot.base || slot.base->kind != IR_CELL || is_up_to_date(&slot))
        return place;
    return place_missing(cx, place.type, OUT_OF_DATE);
}

/* Where the future is. */

static const struct ir *future_address(struct context *cx, struct die parameter)
{
    const struct ir *address = place_bits(cx, variable_place(cx, parameter), 0, 64);
    if (!ir_failed(address) || site_is_inlined(cx->site))
        return address;

    struct site entry = entry_site(cx->site->subprogram);
    struct context at_entry = context_at(&entry, cx->arena);
    const struct ir *argument = future_at_entry(&at_entry).address;
    return argument->kind == IR_CELL ? value_at_entry(cx, argument) : address;
}

struct place rust_saved_local(struct context *cx, struct die variable, struct place place)
{
    const struct site *site = cx->site;
    if (!rust_is_in_async_body(site) || !site->insn || die_tag(variable) != DW_TAG_variable)
        return place;
    if (place.kind == PLACE_MEMORY && !place_failure(place))
        return without_stale_slot(cx, place);
    if (place_failure(place) != OPTIMIZED_OUT ||
        die_inherited(variable, DW_AT_decl_line).value >= site->line)
        return place;

    struct slot slot = {.cx = cx};
    struct type *future = rust_polled_future(site, &slot.future);
    const struct member *saved = future ? find_saved(site, future, variable) : NULL;
    if (!saved || !equal(type_name(saved->type), type_name(place.type)))
        return place;

    slot.offset = saved->bit_offset / 8;
    slot.size = saved->type->size;
    if (!is_up_to_date(&slot))
        return place_missing(cx, place.type, OUT_OF_DATE);

    const struct ir *address = future_address(cx, slot.future);
    return place_memory(place.type, ir_with(cx->arena, FETCH_ADD, address, slot.offset), NULL);
}
