/* LLVM often gives a parameter no location until the code has copied it somewhere. Following such
 * a copy back finds what was passed, whatever the convention and whatever the optimizer has made of
 * the signature. */
#include "symdb/values/lang/rust_parameters.h"

#include "symdb/dwarf/lists.h"
#include "symdb/sites/entry.h"
#include "symdb/sites/producer.h"
#include "symdb/sites/register_flow.h"
#include "symdb/sites/results.h"
#include "symdb/values/lang/rust_layout.h"
#include "symdb/values/lang/rust_stack_arguments.h"
#include "symdb/values/location.h"
#include "symdb/values/names.h"
#include "symdb/values/origins.h"
#include "symdb/values/released_frame.h"

enum {
    LARGEST_BY_VALUE = 32, /* bytes: a pair of 128-bit integers */
    MOST_LOCATIONS = 24,
    LONGEST_PROLOGUE = 256 /* instructions */
};

static bool is_parameter(struct die die)
{
    return die_tag(die) == DW_TAG_formal_parameter;
}

static uint64_t registers_in(const struct ir *node)
{
    if (!node)
        return 0;
    if (node->kind == IR_CELL)
        return node->value < 64 ? UINT64_C(1) << node->value : 0;
    return registers_in(node->a) | registers_in(node->b) | registers_in(node->c);
}

static uint64_t registers_of(struct place place)
{
    uint64_t registers = registers_in(place.ir);
    for (size_t i = 0; i < place.piece_count; i++)
        registers |= registers_of(place.pieces[i].place);
    return registers;
}

static uint64_t registers_of_others(struct subprogram *function, struct die parameter)
{
    struct site entry = call_site(function);
    struct context cx = context_at(&entry, &function->module->arena);
    uint64_t registers = 0;
    die_each_child (child, function->scopes->die)
        if (is_parameter(child) && !die_same(child, parameter))
            registers |= registers_of(variable_place_by_dwarf(&cx, child));
    return registers & ~(UINT64_C(1) << function->module->arch->stack_pointer);
}

uint64_t rust_parameter_registers(struct subprogram *function)
{
    return registers_of_others(function, (struct die){0});
}

bool rust_is_closure(const struct subprogram *function)
{
    return starts_with(die_name(function->scopes->die) ?: "", "{");
}

/* A parameter while it is put together. The first source of each byte counts. */
struct assembly {
    struct context *cx;
    struct type *type;
    uint64_t foreign_registers; /* what comes from these has been assigned to it since */
    struct source {
        const struct place *place;
        uint64_t first; /* the byte of the parameter at which that starts */
    } bytes[LARGEST_BY_VALUE];
    struct place in_memory; /* if it turns out to be passed by address */
    bool has_grown;
};

static void add_bytes(struct assembly *assembly, struct place place, uint64_t first, uint64_t size)
{
    const struct place *kept = arena_copy(assembly->cx->arena, &place, 1, sizeof(place));
    for (uint64_t i = first; i < MIN(first + size, LARGEST_BY_VALUE); i++) {
        if (assembly->bytes[i].place)
            continue;
        assembly->bytes[i] = (struct source){kept, first};
        assembly->has_grown = true;
    }
}

static const struct ir *own_origin(struct assembly *assembly, const struct insn *insn,
                                   const struct ir *value)
{
    const struct ir *origin =
        origin_of(assembly->cx->site->subprogram, assembly->cx->arena, insn, value);
    return origin && !(registers_in(origin) & assembly->foreign_registers) ? origin : NULL;
}

/* `place` holds before `insn`. */
static void add_traced(struct assembly *assembly, const struct insn *insn, struct place place,
                       uint64_t first, uint64_t size)
{
    struct arena *arena = assembly->cx->arena;
    if (!place.ir || ir_failed(place.ir) || place.bit_offset)
        return;
    for (uint64_t done = 0; done < (place.kind == PLACE_MEMORY ? size : MIN(size, 8)); done += 8) {
        unsigned part = (unsigned)MIN(size - done, 8);
        const struct ir *value =
            place.kind == PLACE_MEMORY
                ? ir_load(arena, ir_with(arena, FETCH_ADD, place.ir, done), part, NULL)
                : place.ir;
        const struct ir *origin = own_origin(assembly, insn, value);
        if (origin)
            add_bytes(assembly, place_value(assembly->type, origin), first + done, part);
    }
}

/* `insn` is NULL if the place holds at the entry. */
static void add_pieces(struct assembly *assembly, const struct insn *insn, struct place place)
{
    struct piece whole = {place, 8 * assembly->type->size};
    const struct piece *pieces = place.kind == PLACE_PIECES ? place.pieces : &whole;
    uint64_t start = 0;
    for (size_t i = 0; i < MAX(place.piece_count, 1); start += pieces[i++].bits) {
        if (start % 8 || pieces[i].bits % 8 || place_failure(pieces[i].place) ||
            start + pieces[i].bits > whole.bits)
            continue;
        if (insn)
            add_traced(assembly, insn, pieces[i].place, start / 8, pieces[i].bits / 8);
        else
            add_bytes(assembly, pieces[i].place, start / 8, pieces[i].bits / 8);
    }
}

/* A parameter whose address is taken has a slot in the frame, which the first stores fill. */
static void add_stores(struct assembly *assembly, int64_t slot)
{
    struct subprogram *function = assembly->cx->site->subprogram;
    const struct arch *arch = function->module->arch;
    const struct insn *insn = assembly->cx->site->insn;
    for (int i = 0; arch->copy && insn && insn->flow != FLOW_CALL && i < LONGEST_PROLOGUE;
         i++, insn = code_next(function->code, insn)) {
        struct copy copy;
        if (!arch->copy(assembly->cx->arena, insn, &copy) || !copy.address)
            continue;

        struct site site = site_at(function, insn->address, SITE_INSTRUCTION);
        struct context there = context_at(&site, assembly->cx->arena);
        int64_t offset;
        if (frame_offset(&there, copy.address, &offset) && offset >= slot &&
            (uint64_t)(offset - slot) + copy.size <= assembly->type->size)
            add_traced(assembly, insn, place_value(assembly->type, copy.value),
                       (uint64_t)(offset - slot), copy.size);
    }
}

static void add_location_at(struct assembly *assembly, struct die parameter, link_addr address)
{
    struct subprogram *function = assembly->cx->site->subprogram;
    struct site site = site_at(function, address, SITE_INSTRUCTION);
    struct context there = context_at(&site, assembly->cx->arena);
    if (!site.insn || !subprogram_holds(function, address))
        return;

    int64_t slot;
    struct place place = variable_place_by_dwarf(&there, parameter);
    place = without_released_frame(&there, parameter, place);
    place = with_address_loaded(&there, place);
    place = rust_without_unused_arguments(&there, place);
    bool is_in_memory = place.kind == PLACE_MEMORY && !ir_failed(place.ir);
    bool is_in_frame = is_in_memory && frame_offset(&there, place.ir, &slot);
    if (is_in_memory && !is_in_frame) {
        const struct ir *origin = own_origin(assembly, site.insn, place.ir);
        if (origin && origin == origin_source(origin) && !assembly->in_memory.ir)
            assembly->in_memory = place_memory(assembly->type, origin, NULL);
    } else if (assembly->type->size > LARGEST_BY_VALUE) {
        return;
    } else if (is_in_frame && slot < 0) {
        add_stores(assembly, slot);
    } else {
        add_pieces(assembly, site.insn, place);
    }
}

/* One location for the whole function is good wherever the frame is in place. */
static link_addr first_framed_address(struct context *cx)
{
    struct subprogram *function = cx->site->subprogram;
    const struct insn *insn = cx->site->insn;
    for (int i = 0; insn && i < LONGEST_PROLOGUE; i++, insn = code_next(function->code, insn)) {
        struct site site = site_at(function, insn->address, SITE_INSTRUCTION);
        struct context there = context_at(&site, cx->arena);
        if (i && !ir_failed(context_frame_base(&there)))
            return insn->address;
    }
    return 0;
}

static void add_later_locations(struct assembly *assembly, struct die parameter)
{
    struct attr location = die_attr(parameter, DW_AT_location);
    if (attr_is_block(location)) {
        add_location_at(assembly, parameter, first_framed_address(assembly->cx));
        return;
    }

    struct list_reader reader = locations_open(parameter, location);
    struct location_entry entry;
    for (int i = 0; i < MOST_LOCATIONS && list_next(&reader, &entry); i++)
        add_location_at(assembly, parameter, entry.range.low);
}

static struct place assembled(const struct assembly *assembly, struct place by_dwarf)
{
    struct context *cx = assembly->cx;
    AUTO_VEC VEC(struct piece) pieces = {0};
    const char *failure = place_failure(by_dwarf) ?: NOT_LIVE;
    for (uint64_t start = 0, end = 0; start < assembly->type->size; start = end) {
        struct source source = assembly->bytes[start];
        while (end < assembly->type->size && assembly->bytes[end].place == source.place)
            end++;
        struct place part = source.place ? place_part(cx, *source.place, 8 * (start - source.first),
                                                      0, assembly->type)
                                         : place_missing(cx, assembly->type, failure);
        vec_push(&pieces, (struct piece){part, 8 * (end - start)});
    }
    return (struct place){PLACE_PIECES, assembly->type, .pieces = vec_keep(cx->arena, &pieces),
                          .piece_count = pieces.count};
}

static bool is_whole(struct place place)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < place.piece_count; i++)
        bits += place_failure(place.pieces[i].place) ? 0 : place.pieces[i].bits;
    return place.kind == PLACE_PIECES ? bits >= 8 * place.type->size : !place_failure(place);
}

/* The position among the argument registers of the first or last that a parameter takes, if DWARF
 * has all of it in registers. Else -1. */
static int register_position(struct context *cx, struct die parameter, bool is_last)
{
    struct register_list arguments = cx->module->arch->arguments;
    struct place place = variable_place_by_dwarf(cx, parameter);
    struct rust_layout layout =
        rust_layout(place.type, subprogram_rustc_version(cx->site->subprogram));
    uint64_t registers = registers_of(place);
    bool is_by_address = !layout.count && place.type->size > 8;
    unsigned words = MAX(layout.count, 1);
    if (is_by_address != (place.kind == PLACE_MEMORY) ||
        (!is_by_address && place.type->size > 8 * words) ||
        (unsigned)__builtin_popcountll(registers) != words)
        return -1;

    int found = -1;
    for (size_t i = 0; i < arguments.count; i++)
        if (registers >> arguments.at[i] & 1 && (is_last || found < 0))
            found = (int)i;
    return found;
}

/* Of the parameters that have a size. */
static void find_neighbors(struct subprogram *function, struct die parameter, struct die *before,
                           struct die *after)
{
    bool is_past = false;
    die_each_child (child, function->scopes->die) {
        if (die_same(child, parameter))
            is_past = true;
        else if (is_parameter(child) && type_of(function->module, child)->size && !after->abbrev)
            *(is_past ? after : before) = child;
    }
}

/* A parameter of one word is in the one register that its neighbors leave between them. NULL if
 * there is no such gap. */
static const struct ir *register_between_neighbors(struct context *cx, struct die parameter,
                                                   struct type *type)
{
    struct subprogram *function = cx->site->subprogram;
    struct register_list arguments = cx->module->arch->arguments;
    struct rust_layout layout = rust_layout(type, subprogram_rustc_version(function));
    /* In place of a pointer, the optimizer may pass what it points to. */
    bool is_one_integer =
        layout.count == 1 ? layout.scalars->primitive < RUST_POINTER : !layout.count;
    struct die before = {0}, after = {0};
    find_neighbors(function, parameter, &before, &after);
    if (!is_one_integer || !type->size || type->size > 8)
        return NULL;

    int last = before.abbrev ? register_position(cx, before, true) : -1;
    bool has_hidden_first =
        type_of(cx->module, function->scopes->die)->size > 8 || rust_is_closure(function);
    bool is_start_unknown = before.abbrev ? last < 0 : has_hidden_first;
    if (is_start_unknown || last + 1 >= (int)arguments.count)
        return NULL;
    bool is_only_gap = after.abbrev ? register_position(cx, after, false) == last + 2
                                    : subprogram_keeps_signature(function);
    return is_only_gap && subprogram_reads_argument(function, arguments.at[last + 1])
               ? ir_cell(cx->arena, arguments.at[last + 1])
               : NULL;
}

/* `cx` is at the function's first instruction. */
static struct place as_passed(struct context *cx, struct die parameter, struct place by_dwarf)
{
    struct assembly assembly = {
        .cx = cx,
        .type = by_dwarf.type,
        .foreign_registers = registers_of_others(cx->site->subprogram, parameter),
    };
    if (by_dwarf.type->size <= LARGEST_BY_VALUE)
        add_pieces(&assembly, NULL, by_dwarf);
    assembly.has_grown = false;
    if (die_attr(parameter, DW_AT_location).form)
        add_later_locations(&assembly, parameter);
    if (assembly.in_memory.ir)
        return assembly.in_memory;

    struct place place = assembly.has_grown ? assembled(&assembly, by_dwarf) : by_dwarf;
    const struct ir *whole =
        is_whole(place) ? NULL : register_between_neighbors(cx, parameter, place.type);
    return whole ? place_value(place.type, whole) : place;
}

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
    return place.ir && place.ir->kind == IR_AT_ENTRY && function->scopes &&
           is_own_parameter(function, parameter) &&
           registers_in(place.ir) & registers_of_others(function, parameter);
}

struct place rust_parameter(struct context *cx, struct die parameter, struct place by_dwarf)
{
    const struct site *site = cx->site;
    struct subprogram *function = site->subprogram;
    if (has_foreign_entry_value(function, parameter, by_dwarf))
        return place_missing(cx, by_dwarf.type,
                             "optimized out: DWARF gives it another parameter's entry value");
    if (site->role != SITE_ENTRY || site_is_inlined(site) || !function->scopes ||
        is_whole(by_dwarf) || !is_own_parameter(function, parameter))
        return by_dwarf;

    struct site entry = call_site(function);
    struct context at_entry = context_at(&entry, cx->arena);
    if (!entry.insn)
        return by_dwarf;
    if (site->address == entry.address)
        return as_passed(cx, parameter, by_dwarf);

    /* The site is past the prologue, so this costs another probe. */
    struct place passed =
        as_passed(&at_entry, parameter, place_missing(cx, by_dwarf.type, NOT_LIVE));
    return place_failure(passed) || !place_failure(by_dwarf) ? by_dwarf
                                                             : saved_at_entry(cx, passed);
}
