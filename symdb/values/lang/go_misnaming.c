#include "symdb/values/lang/go_misnaming.h"

#include "symdb/values/expression.h"

typedef VEC(struct go_storage) storage_list;

static void add_storage(struct context *cx, struct place place, uint64_t size, storage_list *list)
{
    struct go_storage storage;
    if (go_storage_of(cx, place, size, &storage))
        vec_push(list, storage);
    for (size_t i = 0; i < place.piece_count; i++)
        add_storage(cx, place.pieces[i].place, place.pieces[i].bits / 8, list);
}

/* After "b := a; a++", b keeps the old value in use, and DWARF may give it to both. */
bool go_is_given_to_another(const struct go_lookup *lookup, link_addr address,
                            struct go_storage storage)
{
    struct context *cx = lookup->cx;
    AUTO_VEC storage_list taken = {0};
    vec_each (other, &lookup->visible) {
        struct location_entry entry;
        if (die_same(other->die, lookup->die) || !go_location_at(address, other->die, &entry))
            continue;
        struct place place = expression_place(cx, other->die.unit, entry.expression, NULL);
        add_storage(cx, place, 1, &taken);
    }

    vec_each (other, &taken)
        if (go_storage_overlaps(*other, storage))
            return true;
    return false;
}

/* A call is never moved to another line. The result of one above the declaration is some other
 * variable's, and that of one on the site's line shows that the statement has begun. */
static bool is_untimely_call(const struct go_lookup *lookup, const struct go_claim *claim,
                             const struct insn *insn)
{
    const struct site *site = claim->site;
    uint32_t line = insn->flow == FLOW_CALL ? site_own_line(site, insn) : 0;
    if (!line)
        return false;

    bool is_above_declaration =
        die_tag(lookup->die) == DW_TAG_variable && line < claim->declared_at;
    bool has_begun = site->role == SITE_STATEMENT && line == site->line && insn < site->insn;
    return is_above_declaration || has_begun;
}

/* "a := false; if c { ...; a = true }" makes a the value of c, from the if on. That shows in a test
 * which follows at once, and not on a later line. */
static bool is_condition(const struct go_lookup *lookup, const struct go_claim *claim,
                         const struct insn *writer)
{
    const struct site *site = claim->site;
    const struct code *code = subprogram_code(site->subprogram);
    if (lookup->type->kind != TYPE_BOOL)
        return false;

    const struct insn *test = code_next(code, writer);
    while (test && (go_accesses_of(site->subprogram, test)->copies || test->is_padding))
        test = code_next(code, test);
    if (!test || !go_accesses_of(site->subprogram, test)->compares)
        return false;

    uint32_t line = site_own_line(site, test);
    return go_reads(go_accesses_of(site->subprogram, test), claim->storage) &&
           line > claim->declared_at && line < site->line && line <= site_own_line(site, writer);
}

/* Go 1.19 to 1.26 name values, not variables: for "a = b" anywhere in a function, b's value is
 * called a from where it is computed. So the copies that led to the storage are followed back. */
static bool has_misnamed_source(const struct go_lookup *lookup, struct go_claim claim,
                                const struct insn *before, int copies_left)
{
    struct subprogram *subprogram = claim.site->subprogram;
    AUTO_VEC insn_refs writers = {0};
    go_find_writers(&claim, before, &writers);

    vec_each (writer, &writers) {
        const struct accesses *accesses = go_accesses_for(&claim, *writer);
        if (is_untimely_call(lookup, &claim, *writer) || is_condition(lookup, &claim, *writer))
            return true;
        if (!accesses->copies || !copies_left ||
            !go_copy_source(subprogram, accesses, &claim.storage))
            continue;
        if (go_is_given_to_another(lookup, (*writer)->address, claim.storage) ||
            has_misnamed_source(lookup, claim, *writer, copies_left - 1))
            return true;
    }
    return false;
}

bool go_may_be_misnamed(const struct go_lookup *lookup, const struct go_claim *claim)
{
    return has_misnamed_source(lookup, *claim, claim->site->insn, GO_MOST_COPIES_FOLLOWED);
}

/* Go 1.19 to 1.26 may leave a named result without a location. After "a = result" its value then
 * goes by the name of a alone, also before that line. */
bool go_may_be_result(const struct go_lookup *lookup)
{
    struct context *cx = lookup->cx;
    struct location_entry entry;

    vec_each (other, &lookup->visible) {
        bool is_named_result = die_inherited(other->die, DW_AT_variable_parameter).value &&
                               !starts_with(die_name(other->die) ?: "~", "~");
        if (is_named_result && !die_same(other->die, lookup->die) &&
            type_of(cx->module, other->die) == lookup->type &&
            !go_location_at(cx->site->address, other->die, &entry))
            return true;
    }
    return false;
}
