#include "symdb/values/lang/rust_parameters.h"

#include "symdb/sites/entry.h"
#include "symdb/sites/register_flow.h"
#include "symdb/sites/results.h"
#include "symdb/values/lang/rust_copies.h"
#include "symdb/values/lang/rust_signature.h"
#include "symdb/values/location.h"
#include "symdb/values/names.h"

/* Positions among the registers for arguments. */
struct register_span {
    size_t first, last;
};

/* The nearest parameters that have a size. Either may be missing. */
struct neighbors {
    struct die before, after;
};

static bool is_whole(struct place place)
{
    if (place.kind != PLACE_PIECES)
        return !place_failure(place);

    uint64_t readable_bits = 0;
    for (size_t i = 0; i < place.piece_count; i++)
        if (!place_failure(place.pieces[i].place))
            readable_bits += place.pieces[i].bits;
    return readable_bits >= 8 * place.type->size;
}

/* Whether the place is in just as many registers as rustc passes its type in. */
static bool is_all_in_registers(struct context *cx, struct place place)
{
    struct rust_layout layout = rust_layout_for(cx->site->subprogram, place.type);
    bool is_by_address = !layout.count && place.type->size > RUST_WORD;
    if (is_by_address != (place.kind == PLACE_MEMORY))
        return false;

    unsigned words = MAX(layout.count, 1);
    if (!is_by_address && place.type->size > RUST_WORD * words)
        return false;
    return (unsigned)__builtin_popcountll(rust_place_registers(place)) == words;
}

/* False unless DWARF has all of the parameter in registers. */
static bool find_register_span(struct context *cx, struct die parameter, struct register_span *span)
{
    struct place place = variable_place_by_dwarf(cx, parameter);
    if (!is_all_in_registers(cx, place))
        return false;

    struct register_list arguments = cx->module->arch->arguments;
    uint64_t registers = rust_place_registers(place);
    bool is_found = false;
    for (size_t i = 0; i < arguments.count; i++) {
        if (!(registers >> arguments.at[i] & 1))
            continue;
        if (!is_found)
            span->first = i;
        span->last = i;
        is_found = true;
    }
    return is_found;
}

static struct neighbors neighbors_of(struct subprogram *function, struct die parameter)
{
    struct neighbors neighbors = {0};
    bool is_past = false;

    die_each_child (child, function->scopes->die) {
        if (die_same(child, parameter)) {
            is_past = true;
            continue;
        }
        if (die_tag(child) != DW_TAG_formal_parameter || !type_of(function->module, child)->size)
            continue;

        if (!is_past)
            neighbors.before = child;
        else if (!neighbors.after.abbrev)
            neighbors.after = child;
    }
    return neighbors;
}

/* A pointer does not count: in its place, the optimizer may pass what it points to. */
static bool is_passed_as_one_integer(struct subprogram *function, struct type *type)
{
    if (!type->size || type->size > RUST_WORD)
        return false;

    struct rust_layout layout = rust_layout_for(function, type);
    if (!layout.count)
        return true;

    enum rust_primitive primitive = layout.scalars[0].primitive;
    return layout.count == 1 && (primitive == RUST_UNSIGNED || primitive == RUST_SIGNED);
}

/* The position of the first register that is free after `before`, which may be missing. */
static bool find_position_after(struct context *cx, struct die before, size_t *position)
{
    struct subprogram *function = cx->site->subprogram;
    if (!before.abbrev) {
        *position = 0;
        bool may_have_result_address = type_of(cx->module, function->scopes->die)->size > RUST_WORD;
        return !may_have_result_address && !rust_is_closure(function);
    }

    struct register_span span;
    if (!find_register_span(cx, before, &span))
        return false;
    *position = span.last + 1;
    return *position < cx->module->arch->arguments.count;
}

/* Whether that position is the only one that is free before `after`, which may be missing. */
static bool is_only_gap(struct context *cx, size_t position, struct die after)
{
    if (!after.abbrev)
        return subprogram_keeps_signature(cx->site->subprogram);

    struct register_span span;
    return find_register_span(cx, after, &span) && span.first == position + 1;
}

/* A parameter of one word is in the one register that its neighbors leave between them. NULL if
 * there is no such gap. */
static const struct ir *register_between_neighbors(struct context *cx, struct die parameter,
                                                   struct type *type)
{
    struct subprogram *function = cx->site->subprogram;
    if (!is_passed_as_one_integer(function, type))
        return NULL;

    struct neighbors neighbors = neighbors_of(function, parameter);
    size_t position;
    if (!find_position_after(cx, neighbors.before, &position) ||
        !is_only_gap(cx, position, neighbors.after))
        return NULL;

    unsigned number = cx->module->arch->arguments.at[position];
    return subprogram_reads_argument(function, number) ? ir_cell(cx->arena, number) : NULL;
}

/* `cx` is at the function's first instruction. */
static struct place as_passed(struct context *cx, struct die parameter, struct place by_dwarf)
{
    struct rust_traced_parameter traced = rust_trace_parameter(cx, parameter, by_dwarf);
    if (traced.is_by_address || is_whole(traced.place))
        return traced.place;

    const struct ir *value = register_between_neighbors(cx, parameter, traced.place.type);
    return value ? place_value(traced.place.type, value) : traced.place;
}

/* Makes a place that holds at the entry into one that holds at the site. */
static struct place saved_at_entry(struct context *cx, struct place place)
{
    if (place.ir) {
        place.ir = value_at_entry(cx, place.ir);
        return place;
    }

    struct piece *pieces = arena_copy(cx->arena, place.pieces, place.piece_count, sizeof(*pieces));
    for (size_t i = 0; i < place.piece_count; i++)
        pieces[i].place = saved_at_entry(cx, pieces[i].place);
    place.pieces = pieces;
    return place;
}

/* After a copy between two parameters' registers, LLVM 14 may give one the other's entry value. */
static bool has_foreign_entry_value(struct subprogram *function, struct die parameter,
                                    struct place place)
{
    bool is_entry_value = place.ir && place.ir->kind == IR_AT_ENTRY;
    if (!is_entry_value || !function->scopes || !is_own_parameter(function, parameter))
        return false;
    return rust_tree_registers(place.ir) & rust_other_parameters_registers(function, parameter);
}

struct place rust_parameter(struct context *cx, struct die parameter, struct place by_dwarf)
{
    const struct site *site = cx->site;
    struct subprogram *function = site->subprogram;
    if (has_foreign_entry_value(function, parameter, by_dwarf))
        return place_missing(cx, by_dwarf.type,
                             "optimized out: DWARF gives it another parameter's entry value");

    bool is_own_entry = site->role == SITE_ENTRY && !site_is_inlined(site) && function->scopes;
    if (!is_own_entry || is_whole(by_dwarf) || !is_own_parameter(function, parameter))
        return by_dwarf;

    struct site entry = call_site(function);
    if (!entry.insn)
        return by_dwarf;
    if (site->address == entry.address)
        return as_passed(cx, parameter, by_dwarf);

    /* The site is past the prologue, so this costs another probe. It is worth that only if DWARF
     * has nothing at all. */
    struct context at_entry = context_at(&entry, cx->arena);
    struct place nothing = place_missing(cx, by_dwarf.type, NOT_LIVE);
    struct place passed = as_passed(&at_entry, parameter, nothing);
    if (place_failure(passed) || !place_failure(by_dwarf))
        return by_dwarf;
    return saved_at_entry(cx, passed);
}
