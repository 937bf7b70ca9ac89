#include "symdb/values/lang/rust_copies.h"

#include "symdb/dwarf/lists.h"
#include "symdb/sites/entry.h"
#include "symdb/values/lang/rust_signature.h"
#include "symdb/values/lang/rust_stack_arguments.h"
#include "symdb/values/location.h"
#include "symdb/values/origins.h"
#include "symdb/values/released_frame.h"

enum {
    MOST_LOCATIONS = 24,
    LONGEST_PROLOGUE = 256 /* instructions */
};

/* Where one byte of the parameter is at the entry. */
struct byte_source {
    const struct place *place; /* NULL until one is found */
    uint64_t first;            /* the byte of the parameter at which that place starts */
};

/* A parameter while it is put together. The first source that is found for each byte counts. */
struct reconstruction {
    struct context *cx; /* at the entry */
    struct type *type;
    /* Those of the other parameters. A value from one of them was assigned, not passed. */
    uint64_t foreign_registers;

    struct byte_source bytes[RUST_LARGEST_PAIR];
    bool has_new_bytes;
    const struct ir *address; /* if it turns out to be passed by address */
};

/* `place` holds at the entry, and has `size` bytes of the parameter from `first` on. */
static void add_bytes(struct reconstruction *whole, struct place place, uint64_t first,
                      uint64_t size)
{
    const struct place *kept = arena_copy(whole->cx->arena, &place, 1, sizeof(place));
    for (uint64_t i = first; i < MIN(first + size, RUST_LARGEST_PAIR); i++) {
        if (whole->bytes[i].place)
            continue;
        whole->bytes[i] = (struct byte_source){.place = kept, .first = first};
        whole->has_new_bytes = true;
    }
}

/* NULL if the value has no origin, or has it in another parameter. */
static const struct ir *own_origin(struct reconstruction *whole, const struct insn *insn,
                                   const struct ir *value)
{
    const struct ir *origin = origin_of(whole->cx->site->subprogram, whole->cx->arena, insn, value);
    if (rust_tree_registers(origin) & whole->foreign_registers)
        return NULL;
    return origin;
}

static void add_traced_word(struct reconstruction *whole, const struct insn *insn,
                            const struct ir *value, uint64_t first, uint64_t size)
{
    const struct ir *origin = own_origin(whole, insn, value);
    if (origin)
        add_bytes(whole, place_value(whole->type, origin), first, size);
}

/* Like add_bytes, for a place that holds before `insn`. */
static void add_traced(struct reconstruction *whole, const struct insn *insn, struct place place,
                       uint64_t first, uint64_t size)
{
    if (!place.ir || ir_failed(place.ir) || place.bit_offset || !size)
        return;
    if (place.kind != PLACE_MEMORY) {
        add_traced_word(whole, insn, place.ir, first, MIN(size, RUST_WORD));
        return;
    }

    struct arena *arena = whole->cx->arena;
    for (uint64_t done = 0; done < size; done += RUST_WORD) {
        unsigned part = (unsigned)MIN(size - done, RUST_WORD);
        const struct ir *address = ir_with(arena, FETCH_ADD, place.ir, done);
        add_traced_word(whole, insn, ir_load(arena, address, part, NULL), first + done, part);
    }
}

/* `start` is in bits. `insn` is NULL if the piece holds at the entry. */
static void add_piece(struct reconstruction *whole, const struct insn *insn, struct piece piece,
                      uint64_t start)
{
    bool is_whole_bytes = start % 8 == 0 && piece.bits % 8 == 0;
    bool is_inside = start + piece.bits <= 8 * whole->type->size;
    if (!is_whole_bytes || !is_inside || place_failure(piece.place))
        return;

    if (insn)
        add_traced(whole, insn, piece.place, start / 8, piece.bits / 8);
    else
        add_bytes(whole, piece.place, start / 8, piece.bits / 8);
}

static void add_place(struct reconstruction *whole, const struct insn *insn, struct place place)
{
    if (place.kind != PLACE_PIECES) {
        add_piece(whole, insn, (struct piece){.place = place, .bits = 8 * whole->type->size}, 0);
        return;
    }

    uint64_t start = 0;
    for (size_t i = 0; i < place.piece_count; i++) {
        add_piece(whole, insn, place.pieces[i], start);
        start += place.pieces[i].bits;
    }
}

/* Adds what the instruction stores, if that goes into the parameter's slot. */
static void add_store(struct reconstruction *whole, const struct insn *insn, int64_t slot)
{
    struct context *cx = whole->cx;
    struct copy copy;
    if (!cx->module->arch->copy(cx->arena, insn, &copy) || !copy.address)
        return;

    struct site site = site_at(cx->site->subprogram, insn->address, SITE_INSTRUCTION);
    struct context there = context_at(&site, cx->arena);
    int64_t offset;
    if (!frame_offset(&there, copy.address, &offset) || offset < slot)
        return;

    uint64_t first = (uint64_t)(offset - slot);
    if (first + copy.size <= whole->type->size)
        add_traced(whole, insn, place_value(whole->type, copy.value), first, copy.size);
}

/* A parameter whose address is taken has a slot in the frame, which the first stores fill. */
static void add_stores(struct reconstruction *whole, int64_t slot)
{
    const struct site *entry = whole->cx->site;
    if (!whole->cx->module->arch->copy)
        return;

    const struct insn *insn = entry->insn;
    for (int i = 0; i < LONGEST_PROLOGUE && insn && insn->flow != FLOW_CALL; i++) {
        add_store(whole, insn, slot);
        insn = code_next(entry->subprogram->code, insn);
    }
}

/* The parameter is at `address` before `insn`. That counts if the address came unchanged. */
static void add_address(struct reconstruction *whole, const struct insn *insn,
                        const struct ir *address)
{
    const struct ir *origin = own_origin(whole, insn, address);
    if (origin && origin == origin_source(origin) && !whole->address)
        whole->address = origin;
}

static void add_location_at(struct reconstruction *whole, struct die parameter, link_addr address)
{
    struct subprogram *function = whole->cx->site->subprogram;
    struct site site = site_at(function, address, SITE_INSTRUCTION);
    struct context there = context_at(&site, whole->cx->arena);
    if (!site.insn || !subprogram_holds(function, address))
        return;

    struct place place = variable_place_by_dwarf(&there, parameter);
    place = without_released_frame(&there, parameter, place);
    place = rust_with_address_loaded(&there, place);
    place = rust_without_unused_arguments(&there, place);

    int64_t slot;
    bool is_in_memory = place.kind == PLACE_MEMORY && !ir_failed(place.ir);
    bool is_on_stack = is_in_memory && frame_offset(&there, place.ir, &slot);
    if (is_in_memory && !is_on_stack) {
        add_address(whole, site.insn, place.ir);
        return;
    }

    /* Nothing larger is passed by value. */
    if (whole->type->size > RUST_LARGEST_PAIR)
        return;

    if (is_on_stack && slot < 0)
        add_stores(whole, slot);
    else
        add_place(whole, site.insn, place);
}

/* The first instruction after the entry at which the frame base is known, or 0. */
static link_addr first_framed_address(struct context *cx)
{
    struct subprogram *function = cx->site->subprogram;
    const struct insn *insn = cx->site->insn;

    for (int i = 0; i < LONGEST_PROLOGUE && insn; i++) {
        struct site site = site_at(function, insn->address, SITE_INSTRUCTION);
        struct context there = context_at(&site, cx->arena);
        if (i > 0 && !ir_failed(context_frame_base(&there)))
            return insn->address;
        insn = code_next(function->code, insn);
    }
    return 0;
}

static void add_later_locations(struct reconstruction *whole, struct die parameter)
{
    struct attr location = die_attr(parameter, DW_AT_location);
    if (!location.form)
        return;

    /* One location for the whole function is good wherever the frame is in place. */
    if (attr_is_block(location)) {
        add_location_at(whole, parameter, first_framed_address(whole->cx));
        return;
    }

    struct list_reader reader = locations_open(parameter, location);
    struct location_entry entry;
    for (int i = 0; i < MOST_LOCATIONS && list_next(&reader, &entry); i++)
        add_location_at(whole, parameter, entry.range.low);
}

/* Makes a piece of each run of bytes that have one source. `failure` is for those with none. */
static struct place join_bytes(const struct reconstruction *whole, const char *failure)
{
    struct context *cx = whole->cx;
    struct type *type = whole->type;
    AUTO_VEC VEC(struct piece) pieces = {0};

    for (uint64_t start = 0, end = 0; start < type->size; start = end) {
        struct byte_source source = whole->bytes[start];
        while (end < type->size && whole->bytes[end].place == source.place)
            end++;

        struct piece piece = {.bits = 8 * (end - start)};
        if (source.place)
            piece.place = place_part(cx, *source.place, 8 * (start - source.first), 0, type);
        else
            piece.place = place_missing(cx, type, failure);
        vec_push(&pieces, piece);
    }

    return (struct place){.kind = PLACE_PIECES,
                          .type = type,
                          .pieces = vec_keep(cx->arena, &pieces),
                          .piece_count = pieces.count};
}

struct rust_traced_parameter rust_trace_parameter(struct context *cx, struct die parameter,
                                                  struct place by_dwarf)
{
    struct reconstruction whole = {
        .cx = cx,
        .type = by_dwarf.type,
        .foreign_registers = rust_other_parameters_registers(cx->site->subprogram, parameter),
    };
    if (by_dwarf.type->size <= RUST_LARGEST_PAIR)
        add_place(&whole, NULL, by_dwarf);

    whole.has_new_bytes = false;
    add_later_locations(&whole, parameter);

    struct rust_traced_parameter traced = {.place = by_dwarf};
    if (whole.address) {
        traced.place = place_memory(whole.type, whole.address, NULL);
        traced.is_by_address = true;
    } else if (whole.has_new_bytes) {
        traced.place = join_bytes(&whole, place_failure(by_dwarf) ?: NOT_LIVE);
    }
    return traced;
}
