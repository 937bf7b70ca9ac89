#include "symdb/values/lang/go_variables.h"

#include "symdb/dwarf/lists.h"
#include "symdb/values/expression.h"
#include "symdb/values/lang/go_code.h"
#include "symdb/values/lang/go_uses.h"
#include "symdb/values/location.h"

enum {
    FIRST_TO_SHARE_SLOTS = 23, /* among locals that live in memory */
    MOST_COPIES_FOLLOWED = 2
};

static const char NOT_FILLED[] = "not initialized here: the code has not put it where DWARF says";
static const char MAY_BE_STALE[] = "optimized out: what is left of it may be an older value";
static const char MAY_BE_MISNAMED[] =
    "optimized out: DWARF may give it a value that is not yet its own";
static const char PARTS_UNKNOWN[] = "optimized out: DWARF does not say which parts are left";

typedef VEC(struct go_storage) storage_list;

/* One variable at one site. */
struct inquiry {
    struct context *cx;
    struct die die;
    struct type *type;
    const struct go_value *parameter;
    struct go_compiler compiler;
    go_parts parts;
    variable_list visible;
    bool is_assigned; /* a parameter that no longer has the value that was passed */
};

static bool storage_of(struct context *cx, struct place place, uint64_t size,
                       struct go_storage *storage)
{
    if (place.kind == PLACE_VALUE && place.ir->kind == IR_CELL) {
        *storage = (struct go_storage){.is_register = true, .number = (unsigned)place.ir->value};
        return storage->number < cx->module->arch->register_count &&
               storage->number != cx->module->arch->stack_pointer;
    }
    if (place.kind != PLACE_MEMORY || ir_failed(place.ir))
        return false;

    uint64_t offset, cfa_offset;
    const struct ir *base = ir_split(place.ir, &offset);
    const struct ir *cfa_base = ir_split(context_cfa(cx), &cfa_offset);
    *storage = (struct go_storage){.offset = (int64_t)(offset - cfa_offset), .size = size};
    return base && cfa_base && ir_same(base, cfa_base);
}

static struct place storage_place(const struct inquiry *inquiry, struct go_storage storage)
{
    struct context *cx = inquiry->cx;
    if (storage.is_register)
        return place_value(inquiry->type, ir_cell(cx->arena, storage.number));
    return place_memory(inquiry->type,
                        ir_with(cx->arena, FETCH_ADD, context_cfa(cx), (uint64_t)storage.offset),
                        NULL);
}

static bool find_entry(link_addr address, struct die die, struct location_entry *entry)
{
    struct attr location = die_attr(die, DW_AT_location);
    if (!location.form || attr_is_block(location))
        return false;

    struct list_reader reader = locations_open(die, location);
    while (list_next(&reader, entry))
        if (ranges_hold(&entry->range, 1, address))
            return true;
    return false;
}

static void add_storage(struct context *cx, struct place place, uint64_t size, storage_list *list)
{
    struct go_storage storage;
    if (storage_of(cx, place, size, &storage))
        vec_push(list, storage);
    for (size_t i = 0; i < place.piece_count; i++)
        add_storage(cx, place.pieces[i].place, place.pieces[i].bits / 8, list);
}

/* After "b := a; a++", b keeps the old value in use, and DWARF may give it to both. */
static bool is_given_to_another(const struct inquiry *inquiry, link_addr address,
                                struct go_storage storage)
{
    struct context *cx = inquiry->cx;
    AUTO_VEC storage_list taken = {0};
    struct location_entry entry;
    vec_each (other, &inquiry->visible)
        if (!die_same(other->die, inquiry->die) && find_entry(address, other->die, &entry))
            add_storage(cx, expression_place(cx, other->die.unit, entry.expression, NULL), 1,
                        &taken);

    vec_each (other, &taken)
        if (go_storage_overlaps(*other, storage))
            return true;
    return false;
}

/* A call is never moved to another line. The result of one above the declaration is some other
 * variable's, and that of one on the site's line shows that the statement has begun. */
static bool is_untimely_call(const struct inquiry *inquiry, const struct go_claim *claim,
                             const struct insn *insn)
{
    const struct site *site = claim->site;
    uint32_t line = insn->flow == FLOW_CALL ? go_own_line(site, insn) : 0;
    if (!line)
        return false;
    return (die_tag(inquiry->die) == DW_TAG_variable && line < claim->declared_at) ||
           (site->role == SITE_STATEMENT && line == site->line && insn < site->insn);
}

/* "a := false; if c { ...; a = true }" makes a the value of c, from the if on. That shows in a test
 * which follows at once, and not on a later line. */
static bool is_condition(const struct inquiry *inquiry, const struct go_claim *claim,
                         const struct insn *writer)
{
    const struct site *site = claim->site;
    const struct code *code = subprogram_code(site->subprogram);
    const struct accesses *all = subprogram_accesses(site->subprogram);
    if (inquiry->type->kind != TYPE_BOOL)
        return false;

    const struct insn *test = code_next(code, writer);
    while (test && (all[test - code->insns].copies || test->is_padding))
        test = code_next(code, test);
    if (!test || !all[test - code->insns].compares)
        return false;

    uint32_t line = go_own_line(site, test);
    return go_reads(&all[test - code->insns], claim->storage) && line > claim->declared_at &&
           line < site->line && line <= go_own_line(site, writer);
}

/* Go 1.19 to 1.26 name values, not variables: for "a = b" anywhere in a function, b's value is
 * called a from where it is computed. So the copies that led to the storage are followed back. */
static bool may_be_misnamed(const struct inquiry *inquiry, struct go_claim claim,
                            const struct insn *before, int copies_left)
{
    struct subprogram *subprogram = claim.site->subprogram;
    AUTO_VEC insn_refs writers = {0};
    go_find_writers(&claim, before, &writers);

    vec_each (writer, &writers) {
        const struct accesses *accesses =
            &subprogram_accesses(subprogram)[*writer - subprogram->code->insns];
        if (is_untimely_call(inquiry, &claim, *writer) || is_condition(inquiry, &claim, *writer))
            return true;
        if (!accesses->copies || !copies_left ||
            !go_copy_source(subprogram, accesses, &claim.storage))
            continue;
        if (is_given_to_another(inquiry, (*writer)->address, claim.storage) ||
            may_be_misnamed(inquiry, claim, *writer, copies_left - 1))
            return true;
    }
    return false;
}

/* Why the claim can't be believed for a variable that the optimizer keeps where it
 * likes, or NULL. */
static const char *doubt(const struct inquiry *inquiry, const struct go_claim *claim)
{
    const struct site *site = claim->site;
    if (!go_is_filled(claim))
        return NOT_FILLED;
    if (!inquiry->compiler.optimizes)
        return NULL;

    if (is_given_to_another(inquiry, site->address, claim->storage) || !go_is_current(claim))
        return MAY_BE_STALE;
    return may_be_misnamed(inquiry, *claim, site->insn, MOST_COPIES_FOLLOWED) ? MAY_BE_MISNAMED
                                                                              : NULL;
}

static uint32_t declaration_line(const struct inquiry *inquiry)
{
    uint64_t line = die_inherited(inquiry->die, DW_AT_decl_line).value;
    return line ? (uint32_t)line : site_instance(inquiry->cx->site)->line;
}

/* Go 1.19 to 1.26 may leave a named result without a location. After "a = result" its value then
 * goes by the name of a alone, also before that line. */
static bool may_be_result(const struct inquiry *inquiry)
{
    struct context *cx = inquiry->cx;
    struct location_entry entry;
    vec_each (other, &inquiry->visible) {
        bool is_named_result = die_inherited(other->die, DW_AT_variable_parameter).value &&
                               !starts_with(die_name(other->die) ?: "~", "~");
        if (is_named_result && !die_same(other->die, inquiry->die) &&
            type_of(cx->module, other->die) == inquiry->type &&
            !find_entry(cx->site->address, other->die, &entry))
            return true;
    }
    return false;
}

static struct go_claim new_claim(const struct inquiry *inquiry, size_t index)
{
    return (struct go_claim){
        .site = inquiry->cx->site,
        .is_integer = inquiry->parts.at[index].is_integer,
        .may_be_result = may_be_result(inquiry),
        .declared_at = declaration_line(inquiry),
        .since = UINT64_MAX,
    };
}

/* Where the caller put a part of a parameter, or where the function spills it. */
static bool place_by_abi(const struct inquiry *inquiry, size_t index, bool at_home,
                         struct go_claim *claim)
{
    const struct go_value *parameter = inquiry->parameter;
    struct go_part part = inquiry->parts.at[index];
    *claim = new_claim(inquiry, index);
    if (!parameter || parameter->passing == GO_NOT_KNOWN)
        return false;

    if (at_home) {
        claim->storage = (struct go_storage){.offset = parameter->home + (int64_t)part.offset,
                                             .size = part.size};
        claim->is_passed = parameter->passing == GO_ON_STACK;
        return parameter->has_home;
    }
    if (parameter->passing != GO_IN_REGISTERS || part.is_float)
        return false;

    size_t position = parameter->first_register;
    for (size_t i = 0; i < index; i++)
        position += !inquiry->parts.at[i].is_float;
    claim->storage = (struct go_storage){
        .is_register = true, .number = inquiry->cx->module->arch->go_arguments.at[position]};
    claim->is_passed = true;
    return true;
}

static bool find_by_abi(const struct inquiry *inquiry, size_t index, bool at_home,
                        struct go_claim *claim)
{
    return !inquiry->is_assigned && place_by_abi(inquiry, index, at_home, claim);
}

/* Whether the function has made the value, and not only moved one that it was passed. */
static bool is_computed(struct go_claim claim, const struct insn *before, int copies_left)
{
    struct subprogram *subprogram = claim.site->subprogram;
    AUTO_VEC insn_refs writers = {0};
    go_find_writers(&claim, before, &writers);

    vec_each (writer, &writers) {
        const struct accesses *accesses =
            &subprogram_accesses(subprogram)[*writer - subprogram->code->insns];
        if (!accesses->copies || !go_copy_source(subprogram, accesses, &claim.storage))
            return true;
        if (copies_left && is_computed(claim, *writer, copies_left - 1))
            return true;
    }
    return false;
}

static bool find_by_dwarf(const struct inquiry *inquiry, size_t index, struct place by_dwarf,
                          struct go_claim *claim)
{
    struct context *cx = inquiry->cx;
    struct location_entry entry;
    *claim = new_claim(inquiry, index);
    if (!storage_of(cx, by_dwarf, inquiry->parts.at[index].size, &claim->storage) ||
        !find_entry(cx->site->address, inquiry->die, &entry))
        return false;

    claim->since = inquiry->compiler.optimizes ? entry.range.low : UINT64_MAX;

    /* A loop may count a parameter down in the register that it came in. */
    struct go_claim passed;
    claim->starts_as_passed = inquiry->compiler.optimizes &&
                              place_by_abi(inquiry, index, false, &passed) &&
                              go_storage_overlaps(passed.storage, claim->storage);
    return true;
}

/* What was passed may stay in use under another name, as after "n := len(s)". It is no longer the
 * parameter once DWARF has a computed value for some part of that. */
static bool is_assigned(const struct inquiry *inquiry, const struct place *by_dwarf)
{
    struct go_claim claim;
    for (size_t i = 0; inquiry->compiler.optimizes && i < inquiry->parts.count; i++)
        if (find_by_dwarf(inquiry, i, by_dwarf[i], &claim) && go_is_filled(&claim) &&
            is_computed(claim, claim.site->insn, MOST_COPIES_FOLLOWED))
            return true;
    return false;
}

static struct place checked_part(const struct inquiry *inquiry, size_t index, struct place by_dwarf)
{
    struct context *cx = inquiry->cx;
    struct go_claim claim;
    if (find_by_abi(inquiry, index, true, &claim) && !doubt(inquiry, &claim))
        return storage_place(inquiry, claim.storage);

    /* Unoptimized code leaves the register as it is, and assigns to the spill slot. */
    bool is_spilled = !inquiry->compiler.optimizes && by_dwarf.kind == PLACE_MEMORY;
    if (!is_spilled && find_by_abi(inquiry, index, false, &claim) && !doubt(inquiry, &claim))
        return storage_place(inquiry, claim.storage);

    if (!find_by_dwarf(inquiry, index, by_dwarf, &claim))
        return place_missing(cx, inquiry->type, place_failure(by_dwarf) ?: MAY_BE_STALE);

    const char *reason = doubt(inquiry, &claim);
    if (!reason && inquiry->is_assigned && inquiry->parts.count > 1 &&
        !is_computed(claim, claim.site->insn, MOST_COPIES_FOLLOWED))
        reason = MAY_BE_STALE;
    return reason ? place_missing(cx, inquiry->type, reason) : by_dwarf;
}

/* Go's pieces leave out padding, and parts that are gone, which shifts those after them. So they
 * are believed only if there is one for each part, or if they add up to the whole. */
static struct place part_by_dwarf(const struct inquiry *inquiry, size_t index, struct place whole)
{
    const go_parts *parts = &inquiry->parts;
    struct go_part part = parts->at[index];
    bool has_each = whole.piece_count == parts->count;
    uint64_t bits = 0;
    for (size_t i = 0; i < whole.piece_count; i++) {
        has_each = has_each && whole.pieces[i].bits == parts->at[i].size * 8;
        bits += whole.pieces[i].bits;
    }
    if (has_each)
        return whole.pieces[index].place;

    bool is_whole = whole.kind == PLACE_PIECES
                        ? bits == inquiry->type->size * 8 && !inquiry->compiler.optimizes
                        : parts->count == 1 || place_failure(whole) ||
                              (whole.kind == PLACE_MEMORY && !inquiry->compiler.optimizes);
    if (!is_whole)
        return place_missing(inquiry->cx, inquiry->type, PARTS_UNKNOWN);
    if (parts->count == 1 && whole.kind != PLACE_PIECES)
        return whole;
    return place_failure(whole)
               ? whole
               : place_part(inquiry->cx, whole, part.offset * 8, part.size * 8, inquiry->type);
}

static const char *doubt_in_memory(const struct inquiry *inquiry, struct go_storage whole,
                                   struct go_part part)
{
    const struct go_value *parameter = inquiry->parameter;
    struct go_claim claim = {
        .site = inquiry->cx->site,
        .storage = {.offset = whole.offset + (int64_t)part.offset, .size = part.size},
        .whole = whole,
        .is_passed = parameter && parameter->passing == GO_ON_STACK,
        .declared_at = declaration_line(inquiry),
    };
    if (!go_is_filled(&claim))
        return NOT_FILLED;
    if (!inquiry->compiler.optimizes)
        return NULL;

    if (parameter && !go_is_ever_read(&claim))
        return MAY_BE_STALE;

    bool may_share = whole.offset < 0 && inquiry->compiler.minor_version >= FIRST_TO_SHARE_SLOTS;
    return go_awaits_store(&claim) || (may_share && !go_is_current(&claim)) ? MAY_BE_STALE : NULL;
}

/* Go keeps a variable in memory if it is large or has its address taken, and all without
 * optimization. Every assignment then goes there. */
static struct place place_in_memory(const struct inquiry *inquiry, struct place by_dwarf)
{
    struct context *cx = inquiry->cx;
    struct go_storage whole;
    if (!storage_of(cx, by_dwarf, inquiry->type->size, &whole))
        return by_dwarf;

    bool has_doubts = false;
    struct place *places = arena_alloc(cx->arena, inquiry->parts.count, sizeof(*places));
    for (size_t i = 0; i < inquiry->parts.count; i++) {
        struct go_part part = inquiry->parts.at[i];
        const char *reason = doubt_in_memory(inquiry, whole, part);
        places[i] = reason ? place_missing(cx, inquiry->type, reason)
                           : place_part(cx, by_dwarf, part.offset * 8, 0, inquiry->type);
        has_doubts |= reason != NULL;
    }
    return has_doubts ? go_join_parts(cx, inquiry->type, &inquiry->parts, places) : by_dwarf;
}

/* Parts that lie as their type has them are one place in memory, which has an address. */
static struct place joined(const struct inquiry *inquiry, const struct place *places)
{
    struct context *cx = inquiry->cx;
    struct go_storage first, next;
    bool is_one =
        !inquiry->parts.at[0].offset && storage_of(cx, places[0], 1, &first) && !first.is_register;
    for (size_t i = 1; is_one && i < inquiry->parts.count; i++)
        is_one = storage_of(cx, places[i], 1, &next) && !next.is_register &&
                 next.offset == first.offset + (int64_t)inquiry->parts.at[i].offset;
    return is_one ? storage_place(inquiry, first)
                  : go_join_parts(cx, inquiry->type, &inquiry->parts, places);
}

static struct place place_by_parts(struct inquiry *inquiry, struct place by_dwarf)
{
    struct place *places = arena_alloc(inquiry->cx->arena, inquiry->parts.count, sizeof(*places));
    site_variables(inquiry->cx->site, &inquiry->visible);
    for (size_t i = 0; i < inquiry->parts.count; i++)
        places[i] = part_by_dwarf(inquiry, i, by_dwarf);

    inquiry->is_assigned = inquiry->parameter && is_assigned(inquiry, places);
    for (size_t i = 0; i < inquiry->parts.count; i++)
        places[i] = checked_part(inquiry, i, places[i]);
    return joined(inquiry, places);
}

struct place go_variable_place(struct context *cx, struct die variable,
                               const struct go_value *parameter, struct place by_dwarf)
{
    struct inquiry inquiry = {cx, variable, by_dwarf.type, parameter,
                              go_compiler_of(cx->site->subprogram)};
    struct attr location = die_attr(variable, DW_AT_location);
    bool lives_in_memory = attr_is_block(location) && location.block.size;
    if (!cx->site->insn)
        return place_missing(cx, by_dwarf.type, "unsupported: the code here can't be decoded");

    /* What has too many parts to go through is judged as one. */
    if (!go_parts_of(inquiry.type, &inquiry.parts) || !inquiry.parts.count) {
        inquiry.parts.count = 0;
        vec_push(&inquiry.parts, (struct go_part){.size = inquiry.type->size});
    }

    struct place place =
        lives_in_memory ? place_in_memory(&inquiry, by_dwarf) : place_by_parts(&inquiry, by_dwarf);
    free(inquiry.parts.at);
    free(inquiry.visible.at);
    return place;
}
