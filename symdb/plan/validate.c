#include "symdb/plan/validate.h"

enum {
    MOST_SLOTS = FETCH_SLOT_STACK - 1, /* the runner's own come after these */
    MOST_PROBES = UINT16_MAX,          /* FETCH_BEGIN has 16 bits for the probe */
    WIDEST_NUMBER = 128,               /* in bits */
    /* Ranges may overlap, so a small file could otherwise take very long to check and to load. */
    MOST_WORK = 1 << 25,
};

static bool range_fits(uint32_t first, uint32_t count, size_t total)
{
    return (uint64_t)first + count <= total;
}

/* The other counters are the machine's own. */
static bool plans_may_count(unsigned counter)
{
    switch (counter) {
    case FETCH_LOST:
    case FETCH_UNDECIDED:
    case FETCH_UNPAIRED:
    case FETCH_UNSEEN:
    case FETCH_TABLE_FULL:
    case FETCH_UNMEASURED:
        return true;
    default:
        return false;
    }
}

static bool operands_fit(const struct fetch_op *op, const struct plan_site *site)
{
    if (op->slot > site->slots)
        return false;
    if (fetch_has(op->code, FETCH_USES_MEMORY | FETCH_WRITES_CELL))
        return op->size <= FETCH_ONE_WORD;
    if (fetch_has(op->code, FETCH_USES_COUNTER))
        return plans_may_count(op->size);
    return true;
}

/* `following` is the number of the site's operations after this one. */
static const char *operation_flaw(const struct fetch_op *op, const struct plan_site *site,
                                  uint32_t following)
{
    bool is_stray_pause = op->code == FETCH_PAUSE && !(site->flags & SITE_PAUSES);
    if (!fetch_has(op->code, FETCH_IN_PLANS) || is_stray_pause)
        return "it has an unknown operation";
    if (fetch_has(op->code, FETCH_WRITES_CELL) && op->dst < FETCH_FIRST_FREE)
        return "an operation overwrites a register";
    if (op->span > following)
        return "a jump leaves its program";
    if (!operands_fit(op, site))
        return "an operation is out of bounds";
    return NULL;
}

static bool site_fits(const struct plan *plan, const struct plan_site *site)
{
    if (site->file >= plan->files.count || site->probe >= plan->probes.count)
        return false;
    if (site->slots > MOST_SLOTS || site->payload > INT32_MAX)
        return false;
    if (!site->length || site->length > sizeof(site->bytes))
        return false;

    return range_fits(site->first_op, site->op_count, plan->ops.count) &&
           range_fits(site->first_value, site->value_count, plan->fields.count) &&
           range_fits(site->first_caller, site->caller_count, plan->callers.count);
}

static int compare_sites(const struct plan_site *a, const struct plan_site *b)
{
    return ORDER(a->file, b->file) ?: ORDER(a->attach_address, b->attach_address);
}

static const char *site_flaw(const struct plan *plan, const struct plan_site *site)
{
    if (!site_fits(plan, site))
        return "a site is out of bounds";
    if (site > plan->sites.at && compare_sites(site - 1, site) > 0)
        return "its sites are out of order";

    for (uint32_t i = 0; i < site->value_count; i++)
        if (plan->fields.at[site->first_value + i].shape >= plan->shapes.count)
            return "a value has no shape";

    for (uint32_t i = 0; i < site->op_count; i++) {
        const struct fetch_op *op = &plan->ops.at[site->first_op + i];
        const char *flaw = operation_flaw(op, site, site->op_count - i - 1);
        if (flaw)
            return flaw;
    }
    return NULL;
}

/* A shape refers only to earlier ones, so none contains itself. */
static bool shape_is_sound(const struct plan *plan, uint32_t position)
{
    const struct shape *shape = &plan->shapes.at[position];
    bool has_parts = shape_has_parts(shape->kind);
    bool has_fields = has_parts || shape->kind == SHAPE_ENUM;

    if (shape->kind >= SHAPE_KINDS)
        return false;
    if (shape_is_number(shape->kind) && (!shape->size || shape->size > WIDEST_NUMBER))
        return false;
    if (shape->kind == SHAPE_ARRAY && (shape->element >= position || !shape->size))
        return false;
    if (shape->kind == SHAPE_VARIANT && shape->count != 1)
        return false;
    if (has_fields && !range_fits(shape->first_field, shape->count, plan->fields.count))
        return false;

    for (uint32_t i = 0; has_parts && i < shape->count; i++)
        if (plan->fields.at[shape->first_field + i].shape >= position)
            return false;
    return true;
}

const char *plan_flaw(const struct plan *plan)
{
    if (!plan->sites.count || plan->probes.count > MOST_PROBES ||
        plan->files.count > plan->sites.count)
        return "it has no sites, or too many probes";

    uint64_t work = 0;
    for (uint32_t i = 0; i < plan->shapes.count && work <= MOST_WORK; i++) {
        if (!shape_is_sound(plan, i))
            return "a value's layout is out of bounds";
        if (shape_has_parts(plan->shapes.at[i].kind))
            work += plan->shapes.at[i].count;
    }

    vec_each (site, &plan->sites) {
        work += (uint64_t)site->op_count + site->value_count + 1;
        if (work > MOST_WORK)
            return "it is too large";

        const char *flaw = site_flaw(plan, site);
        if (flaw)
            return flaw;
    }
    return NULL;
}
