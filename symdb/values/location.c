#include "symdb/values/location.h"

#include "symdb/index/frames.h"
#include "symdb/sites/entry.h"
#include "symdb/sites/exits.h"
#include "symdb/sites/producer.h"
#include "symdb/values/expression.h"
#include "symdb/values/lang/convention.h"
#include "symdb/values/location_lists.h"

const char NO_FRAME[] = "not live here: the function's frame is not in place";

static bool is_at_call(const struct site *site)
{
    struct subprogram *subprogram = site->subprogram;
    link_addr call = subprogram->language->checks_stack_at_entry ? subprogram_body(subprogram)
                                                                 : subprogram->entry;
    return site->address == call &&
           (site->role == SITE_ENTRY
                ? !site_is_inlined(site) || !site->insn || !site->insn->is_target
                : site->insn && !site->insn->is_target);
}

const struct ir *context_cfa(struct context *cx)
{
    if (cx->cfa)
        return cx->cfa;
    const struct arch *arch = cx->module->arch;
    const struct site *site = cx->site;
    AUTO_FREE Dwarf_Frame *frame = module_frame(cx->module, site->address);
    Dwarf_Op *ops;
    size_t count;
    cx->cfa = ir_unavailable(cx->arena, "unsupported: there is no call frame information here");
    /* Where a call begins or ends the convention says it all. Hand-written CFI can be wrong. */
    if (site->exit && site->exit->kind == EXIT_IN_CALLER)
        cx->cfa = ir_cell(cx->arena, arch->stack_pointer); /* that of the call that has ended */
    else if (is_at_call(site) ? !site->subprogram->is_fragment || !frame
                              : site->insn && site->insn->flow == FLOW_RETURN)
        cx->cfa = ir_with(cx->arena, FETCH_ADD, ir_cell(cx->arena, arch->stack_pointer),
                          arch->entry_frame_size);
    else if (frame && !dwarf_frame_cfa(frame, &ops, &count) && count)
        cx->cfa = frame_rule_place(cx, ops, count).ir ?: cx->cfa;
    else if (site->exit && (site->exits || !site->inlined_call))
        cx->cfa = ir_with(cx->arena, FETCH_ADD, ir_cell(cx->arena, arch->stack_pointer),
                          arch->entry_frame_size);
    return cx->cfa;
}

const struct ir *value_at_entry(struct context *cx, const struct ir *value)
{
    return is_at_call(cx->site) ? value : ir_unary(cx->arena, IR_AT_ENTRY, value);
}

/* Where the line table says that the prologue ends, or 0. */
static link_addr marked_prologue_end(const struct subprogram *subprogram)
{
    vec_each (row, &subprogram->rows)
        if (row->prologue_end && row->address >= subprogram->entry)
            return row->address;
    return 0;
}

/* How far the stack pointer is below the CFA once the prologue has run: as at a call that pushes
 * no arguments, or in a leaf, the farthest that it gets. */
static int64_t settled_depth(struct subprogram *subprogram)
{
    const struct code *code = subprogram_code(subprogram);
    int64_t deepest = 0, at_calls = INT64_MAX, offset;
    unsigned base;
    for (size_t i = 0; !subprogram->frame_depth && i < code->count; i++) {
        if (!module_frame_rule(subprogram->module, code->insns[i].address, &base, &offset))
            continue;
        deepest = MAX(deepest, offset);
        /* A prologue may call __rust_probestack or __fentry__ before it makes the frame. */
        if (code->insns[i].flow == FLOW_CALL &&
            code->insns[i].address >= marked_prologue_end(subprogram))
            at_calls = MIN(at_calls, offset);
    }
    return subprogram->frame_depth = subprogram->frame_depth ?: MIN(deepest, at_calls);
}

/* LLVM names one register as the frame base for the whole function, also where the prologue has
 * not yet set it or the epilogue has restored it. */
bool frame_register_is_set(struct context *cx, uint64_t number)
{
    const struct arch *arch = cx->module->arch;
    unsigned base;
    int64_t offset;
    if (!module_frame_rule(cx->module, cx->site->address, &base, &offset))
        return true;
    if (base != arch->stack_pointer || number != arch->stack_pointer)
        return base != arch->stack_pointer;
    return offset == settled_depth(cx->site->subprogram);
}

const struct ir *context_frame_base(struct context *cx)
{
    const struct scope *function = cx->site->subprogram->scopes;
    struct die die = function ? function->die : (struct die){0};
    struct place base = attribute_place(cx, die, die_attr(die, DW_AT_frame_base));
    if (!base.ir || (base.kind == PLACE_VALUE && base.ir->kind == IR_CELL &&
                     !frame_register_is_set(cx, base.ir->value)))
        return ir_unavailable(cx->arena, NO_FRAME);
    return base.ir;
}

static struct place constant_place(struct context *cx, struct type *type, struct attr constant)
{
    const char *string = attr_string(constant);
    if (string || attr_is_block(constant)) {
        struct bytes bytes =
            string ? (struct bytes){(const uint8_t *)string, strlen(string) + 1} : constant.block;
        return (struct place){PLACE_BYTES, type, .bytes = bytes};
    }
    if (attr_is_address(constant))
        return place_value(type, ir_address(cx->arena, attr_address(constant)));
    bool negative = (constant.form == DW_FORM_sdata || constant.form == DW_FORM_implicit_const) &&
                    (int64_t)constant.value < 0;
    const struct ir *words[] = {ir_constant(cx->arena, constant.value),
                                ir_constant(cx->arena, negative ? UINT64_MAX : 0)};
    return place_words(cx, type, words, type->size == 16 && type->kind == TYPE_INTEGER ? 2 : 1);
}

/* One location for the whole function says nothing of the prologue that fills it. */
static bool is_before_its_store(struct context *cx, struct place place, struct attr location)
{
    const struct site *site = cx->site;
    const struct arch *arch = cx->module->arch;
    struct subprogram *subprogram = site->subprogram;
    if (place.kind != PLACE_MEMORY || !attr_is_block(location) ||
        site->address < subprogram->entry ||
        (site->address > subprogram->entry && site->address >= subprogram_body(subprogram)))
        return false;
    uint64_t offset;
    const struct ir *base = ir_split(place.ir, &offset);
    if (!base || base->kind != IR_CELL ||
        (base->value != arch->stack_pointer && base->value != arch->frame_pointer))
        return ir_failed(place.ir) && place.ir->text == NO_FRAME;
    /* Arguments that came on the stack are in place from the start. */
    uint64_t cfa_offset;
    const struct ir *cfa_base = ir_split(context_cfa(cx), &cfa_offset);
    return !ir_same(base, cfa_base) || (int64_t)(offset - cfa_offset) < 0;
}

static bool computes_with(const struct ir *node, const struct ir *cell)
{
    return node && node->kind != IR_LOAD &&
           (ir_same(node, cell) || computes_with(node->a, cell) || computes_with(node->b, cell) ||
            computes_with(node->c, cell));
}

/* LLVM 14 leaves out the load when a value that it computes with has been spilled. What is left is
 * the slot's address, which only a pointer could truly be. */
static struct place without_stray_addresses(struct context *cx, struct place place, bool may_point)
{
    if (place.kind == PLACE_PIECES) {
        struct piece *pieces =
            arena_copy(cx->arena, place.pieces, place.piece_count, sizeof(*pieces));
        for (size_t i = 0; i < place.piece_count; i++)
            pieces[i].place = without_stray_addresses(cx, pieces[i].place, pieces[i].bits == 64);
        place.pieces = pieces;
    }
    if (place.kind != PLACE_VALUE || may_point || place.ir->kind != IR_ARITHMETIC)
        return place;
    if (computes_with(place.ir, ir_cell(cx->arena, cx->module->arch->stack_pointer)) ||
        computes_with(place.ir, context_frame_base(cx)))
        return place_missing(cx, place.type,
                             "unsupported: DWARF gives its address in place of its value");
    return place;
}

/* An argument that came on the stack is in place throughout, also where LLVM's frame base is not.
 * NULL unless the location is such a slot. */
static const struct ir *incoming_slot(struct context *cx, struct attr location)
{
    const struct arch *arch = cx->module->arch;
    struct subprogram *subprogram = cx->site->subprogram;
    struct bytes base = subprogram->scopes
                            ? die_attr(subprogram->scopes->die, DW_AT_frame_base).block
                            : (struct bytes){0};
    struct cursor c = cursor_at(location.block, 0);
    if (base.size != 1 || arch != &ARCH_X86_64 || cursor_u8(&c) != DW_OP_fbreg)
        return NULL;

    int64_t offset = cursor_sleb(&c);
    if (*base.data == DW_OP_reg0 + arch->frame_pointer)
        offset -=
            2 * (int64_t)arch->entry_frame_size; /* the return address, and the caller's own */
    else if (*base.data == DW_OP_reg0 + arch->stack_pointer)
        offset -= settled_depth(subprogram);
    else
        return NULL;
    return offset < 0 || cursor_left(&c)
               ? NULL
               : ir_with(cx->arena, FETCH_ADD, context_cfa(cx), (uint64_t)offset);
}

struct place variable_place_by_dwarf(struct context *cx, struct die variable)
{
    struct type *type = type_of(cx->module, variable);
    struct attr location = die_attr(variable, DW_AT_location),
                constant = die_inherited(variable, DW_AT_const_value);
    if (!location.form && constant.form)
        return constant_place(cx, type, constant);

    struct place place = attribute_place(cx, variable, location);
    place.type = type;
    const struct ir *slot =
        place_failure(place) == NO_FRAME && die_tag(variable) == DW_TAG_formal_parameter
            ? incoming_slot(cx, location)
            : NULL;
    if (slot)
        return place_memory(type, slot, NULL);
    if (is_before_its_store(cx, place, location))
        return place_missing(cx, type, NO_FRAME);
    if (!subprogram_tracks_variables(cx->site->subprogram) && place.kind != PLACE_MEMORY &&
        place_registers(cx->module->arch, place))
        return place_missing(
            cx, type,
            "optimized out: with -fno-var-tracking, DWARF does not say when it is in its register");
    if (!cx->site->subprogram->marks_statements)
        place = without_stray_addresses(cx, place, type->size == 8 && !type_is_integral(type));
    return place;
}

struct place variable_place_before(struct context *cx, struct die variable, const struct insn *insn)
{
    struct site site = site_at(cx->site->subprogram, insn->address, SITE_INSTRUCTION);
    struct context there = context_at(&site, cx->arena);
    return variable_place_by_dwarf(&there, variable);
}

struct place variable_place(struct context *cx, struct die variable)
{
    struct place place = variable_place_by_dwarf(cx, variable);
    place = convention_of(cx->site->subprogram)->variable(cx, variable, place);
    return place.kind == PLACE_PIECES ? place_part(cx, place, 0, 0, place.type) : place;
}
