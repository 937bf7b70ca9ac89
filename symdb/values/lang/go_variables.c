#include "symdb/values/lang/go_variables.h"

#include "symdb/values/expression_stack.h"
#include "symdb/values/lang/go_lookup.h"
#include "symdb/values/lang/go_misnaming.h"
#include "symdb/values/lang/go_uses.h"
#include "symdb/values/location.h"

enum {
    FIRST_TO_SHARE_SLOTS = 23 /* the version, among locals that live in memory */
};

static const char NOT_FILLED[] = "not initialized here: the code has not put it where DWARF says";
static const char MAY_BE_STALE[] = "optimized out: what is left of it may be an older value";
static const char MAY_BE_MISNAMED[] =
    "optimized out: DWARF may give it a value that is not yet its own";
static const char PARTS_UNKNOWN[] = "optimized out: DWARF does not say which parts are left";

static struct place storage_place(const struct go_lookup *lookup, struct go_storage storage)
{
    struct context *cx = lookup->cx;
    if (storage.is_register)
        return place_value(lookup->type, register_value(cx, storage.number));

    const struct ir *address =
        ir_with(cx->arena, FETCH_ADD, context_cfa(cx), (uint64_t)storage.offset);
    return place_memory(lookup->type, address, NULL);
}

/* Why the claim can't be believed, or NULL. For a variable that does not live in memory. */
static const char *doubt(const struct go_lookup *lookup, const struct go_claim *claim)
{
    if (!go_is_filled(claim))
        return NOT_FILLED;
    if (!lookup->compiler.optimizes)
        return NULL;

    if (go_is_given_to_another(lookup, claim->site->address, claim->storage) ||
        !go_is_current(claim))
        return MAY_BE_STALE;
    return go_may_be_misnamed(lookup, claim) ? MAY_BE_MISNAMED : NULL;
}

static uint32_t declaration_line(const struct go_lookup *lookup)
{
    uint64_t line = die_inherited(lookup->die, DW_AT_decl_line).value;
    return line ? (uint32_t)line : site_instance(lookup->cx->site)->line;
}

static struct go_claim new_claim(const struct go_lookup *lookup, size_t index)
{
    return (struct go_claim){
        .site = lookup->cx->site,
        .is_integer = lookup->parts.at[index].is_integer,
        .may_be_result = go_may_be_result(lookup),
        .declared_at = declaration_line(lookup),
        .since = UINT64_MAX,
    };
}

/* Claims the stack slot in which a part of a parameter was passed, or to which it is spilled. */
static bool claim_home(const struct go_lookup *lookup, size_t index, struct go_claim *claim)
{
    const struct go_value *parameter = lookup->parameter;
    if (!parameter || parameter->passing == GO_NOT_KNOWN || !parameter->has_home)
        return false;

    struct go_part part = lookup->parts.at[index];
    *claim = new_claim(lookup, index);
    claim->storage =
        (struct go_storage){.offset = parameter->home + (int64_t)part.offset, .size = part.size};
    claim->is_passed = parameter->passing == GO_ON_STACK;
    return true;
}

/* Claims the register in which it was passed. */
static bool claim_register(const struct go_lookup *lookup, size_t index, struct go_claim *claim)
{
    const struct go_value *parameter = lookup->parameter;
    if (!parameter || parameter->passing != GO_IN_REGISTERS)
        return false;

    const struct ir *passed = go_passed_register(lookup->cx, parameter, &lookup->parts, index);
    if (ir_failed(passed))
        return false;

    *claim = new_claim(lookup, index);
    claim->storage = (struct go_storage){.is_register = true, .number = (unsigned)passed->value};
    claim->follows_vectors = passed->kind == IR_VECTOR;
    claim->is_passed = true;
    return true;
}

/* Looks for a part of a parameter where the convention has it, unless it has been assigned. */
static bool find_by_abi(const struct go_lookup *lookup, size_t index, struct place by_dwarf,
                        struct go_claim *claim)
{
    if (lookup->is_assigned)
        return false;
    if (claim_home(lookup, index, claim) && !doubt(lookup, claim))
        return true;

    /* Unoptimized code leaves the register as it is, and assigns to the spill slot. */
    bool is_spilled = !lookup->compiler.optimizes && by_dwarf.kind == PLACE_MEMORY;
    return !is_spilled && claim_register(lookup, index, claim) && !doubt(lookup, claim);
}

/* Whether the function has made the value, and not only moved one that it was passed. */
static bool is_computed(struct go_claim claim, const struct insn *before, int copies_left)
{
    struct subprogram *subprogram = claim.site->subprogram;
    AUTO_VEC insn_refs writers = {0};
    go_find_writers(&claim, before, &writers);

    vec_each (writer, &writers) {
        const struct accesses *accesses = go_accesses_for(&claim, *writer);
        if (!accesses->copies || !go_copy_source(subprogram, accesses, &claim.storage))
            return true;
        if (copies_left && is_computed(claim, *writer, copies_left - 1))
            return true;
    }
    return false;
}

static bool find_by_dwarf(const struct go_lookup *lookup, size_t index, struct place by_dwarf,
                          struct go_claim *claim)
{
    struct context *cx = lookup->cx;
    struct location_entry entry;
    *claim = new_claim(lookup, index);
    if (!go_storage_of(cx, by_dwarf, lookup->parts.at[index].size, &claim->storage) ||
        !go_location_at(cx->site->address, lookup->die, &entry))
        return false;

    claim->follows_vectors = by_dwarf.ir->kind == IR_VECTOR;
    if (!lookup->compiler.optimizes)
        return true;

    claim->since = entry.range.low;

    /* A loop may count a parameter down in the register that it came in. */
    struct go_claim passed;
    claim->starts_as_passed = claim_register(lookup, index, &passed) &&
                              go_storage_overlaps(passed.storage, claim->storage);
    return true;
}

/* What was passed may stay in use under another name, as after "n := len(s)". It is no longer the
 * parameter once DWARF has a computed value for some part of that. */
static bool is_assigned(const struct go_lookup *lookup, const struct place *by_dwarf)
{
    if (!lookup->parameter || !lookup->compiler.optimizes)
        return false;

    struct go_claim claim;
    for (size_t i = 0; i < lookup->parts.count; i++)
        if (find_by_dwarf(lookup, i, by_dwarf[i], &claim) && go_is_filled(&claim) &&
            is_computed(claim, claim.site->insn, GO_MOST_COPIES_FOLLOWED))
            return true;
    return false;
}

static struct place checked_part(const struct go_lookup *lookup, size_t index,
                                 struct place by_dwarf)
{
    struct context *cx = lookup->cx;
    struct go_claim claim;
    if (find_by_abi(lookup, index, by_dwarf, &claim))
        return storage_place(lookup, claim.storage);
    if (!find_by_dwarf(lookup, index, by_dwarf, &claim))
        return place_missing(cx, lookup->type, place_failure(by_dwarf) ?: MAY_BE_STALE);

    const char *reason = doubt(lookup, &claim);
    if (reason)
        return place_missing(cx, lookup->type, reason);

    /* Once one part has been assigned, another that was only moved may be of the old value. */
    if (lookup->is_assigned && lookup->parts.count > 1 &&
        !is_computed(claim, claim.site->insn, GO_MOST_COPIES_FOLLOWED))
        return place_missing(cx, lookup->type, MAY_BE_STALE);
    return by_dwarf;
}

static bool has_piece_per_part(const go_parts *parts, struct place whole)
{
    if (whole.piece_count != parts->count)
        return false;
    for (size_t i = 0; i < parts->count; i++)
        if (whole.pieces[i].bits != parts->at[i].size * 8)
            return false;
    return true;
}

/* Whether the place stands for all of the variable, with its parts where the type has them. */
static bool covers_whole(const struct go_lookup *lookup, struct place whole)
{
    bool optimizes = lookup->compiler.optimizes;
    if (whole.kind != PLACE_PIECES)
        return lookup->parts.count == 1 || place_failure(whole) ||
               (whole.kind == PLACE_MEMORY && !optimizes);

    uint64_t bits = 0;
    for (size_t i = 0; i < whole.piece_count; i++)
        bits += whole.pieces[i].bits;
    return !optimizes && bits == lookup->type->size * 8;
}

/* Go's pieces leave out padding, and parts that are gone, which shifts those after them. So they
 * are believed only if there is one for each part, or if they add up to the whole. */
static struct place part_by_dwarf(const struct go_lookup *lookup, size_t index, struct place whole)
{
    const go_parts *parts = &lookup->parts;
    if (has_piece_per_part(parts, whole))
        return whole.pieces[index].place;
    if (!covers_whole(lookup, whole))
        return place_missing(lookup->cx, lookup->type, PARTS_UNKNOWN);
    if ((parts->count == 1 && whole.kind != PLACE_PIECES) || place_failure(whole))
        return whole;

    struct go_part part = parts->at[index];
    return place_part(lookup->cx, whole, part.offset * 8, part.size * 8, lookup->type);
}

/* Why a part of a variable that lives in memory can't be believed, or NULL. */
static const char *doubt_in_memory(const struct go_lookup *lookup, struct go_storage whole,
                                   struct go_part part)
{
    const struct go_value *parameter = lookup->parameter;
    struct go_claim claim = {
        .site = lookup->cx->site,
        .storage = {.offset = whole.offset + (int64_t)part.offset, .size = part.size},
        .whole = whole,
        .is_passed = parameter && parameter->passing == GO_ON_STACK,
        .declared_at = declaration_line(lookup),
    };

    if (!go_is_filled(&claim))
        return NOT_FILLED;
    if (!lookup->compiler.optimizes)
        return NULL;

    if (parameter && !go_is_ever_read(&claim))
        return MAY_BE_STALE;

    bool may_share = whole.offset < 0 && lookup->compiler.minor_version >= FIRST_TO_SHARE_SLOTS;
    if (go_awaits_store(&claim) || (may_share && !go_is_current(&claim)))
        return MAY_BE_STALE;
    return NULL;
}

/* Go keeps a variable in memory if it is large or has its address taken, and all without
 * optimization. Every assignment then goes there. */
static struct place place_in_memory(const struct go_lookup *lookup, struct place by_dwarf)
{
    struct context *cx = lookup->cx;
    struct go_storage whole;
    if (!go_storage_of(cx, by_dwarf, lookup->type->size, &whole))
        return by_dwarf;

    bool has_doubts = false;
    struct place *places = arena_alloc(cx->arena, lookup->parts.count, sizeof(*places));
    for (size_t i = 0; i < lookup->parts.count; i++) {
        struct go_part part = lookup->parts.at[i];
        const char *reason = doubt_in_memory(lookup, whole, part);
        places[i] = reason ? place_missing(cx, lookup->type, reason)
                           : place_part(cx, by_dwarf, part.offset * 8, 0, lookup->type);
        has_doubts |= reason != NULL;
    }
    return has_doubts ? go_join_parts(cx, lookup->type, &lookup->parts, places) : by_dwarf;
}

/* Whether the parts lie in the stack as their type has them. If so, they start at `*first`. */
static bool lie_together(const struct go_lookup *lookup, const struct place *places,
                         struct go_storage *first)
{
    struct context *cx = lookup->cx;
    if (lookup->parts.at[0].offset || !go_storage_of(cx, places[0], 1, first) || first->is_register)
        return false;

    for (size_t i = 1; i < lookup->parts.count; i++) {
        struct go_storage next;
        if (!go_storage_of(cx, places[i], 1, &next) || next.is_register ||
            next.offset != first->offset + (int64_t)lookup->parts.at[i].offset)
            return false;
    }
    return true;
}

static struct place place_by_parts(struct go_lookup *lookup, struct place by_dwarf)
{
    struct place *places = arena_alloc(lookup->cx->arena, lookup->parts.count, sizeof(*places));
    site_variables(lookup->cx->site, &lookup->visible);
    for (size_t i = 0; i < lookup->parts.count; i++)
        places[i] = part_by_dwarf(lookup, i, by_dwarf);

    lookup->is_assigned = is_assigned(lookup, places);
    for (size_t i = 0; i < lookup->parts.count; i++)
        places[i] = checked_part(lookup, i, places[i]);

    /* One place in memory has an address, which pieces do not. */
    struct go_storage first;
    if (lie_together(lookup, places, &first))
        return storage_place(lookup, first);
    return go_join_parts(lookup->cx, lookup->type, &lookup->parts, places);
}

struct place go_variable_place(struct context *cx, struct die variable,
                               const struct go_value *parameter, struct place by_dwarf)
{
    if (!cx->site->insn)
        return place_missing(cx, by_dwarf.type, "unsupported: the code here can't be decoded");

    struct go_lookup lookup = {
        .cx = cx,
        .die = variable,
        .type = by_dwarf.type,
        .parameter = parameter,
        .compiler = go_compiler_of(cx->site->subprogram),
    };
    /* What has too many parts to go through is checked as one. */
    if (!go_parts_of(lookup.type, &lookup.parts) || !lookup.parts.count) {
        lookup.parts.count = 0;
        vec_push(&lookup.parts, (struct go_part){.size = lookup.type->size});
    }

    struct attr location = die_attr(variable, DW_AT_location);
    bool lives_in_memory = attr_is_block(location) && location.block.size;
    struct place place =
        lives_in_memory ? place_in_memory(&lookup, by_dwarf) : place_by_parts(&lookup, by_dwarf);

    free(lookup.parts.at);
    free(lookup.visible.at);
    return place;
}
