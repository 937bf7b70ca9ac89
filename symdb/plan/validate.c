/* After these checks the runner may follow any reference in a plan without looking. */
#include "symdb/plan/file.h"

enum {
    MOST_SLOTS = FETCH_SLOT_STACK - 1,
    MOST_RUN_OPS = 1 << 25
};

static bool spans(uint32_t first, uint32_t count, size_t total)
{
    return (uint64_t)first + count <= total;
}

static bool writes_cell(uint8_t code)
{
    return code <= FETCH_KNOWN || code == FETCH_RECALL || code == FETCH_RESTORE_CHUNKS;
}

static const char *program_flaw(const struct plan *plan, const struct plan_site *site)
{
    for (uint32_t i = 0; i < site->op_count; i++) {
        const struct fetch_op *op = &plan->ops.at[site->first_op + i];
        if (op->code > FETCH_LAST_IN_PLANS ||
            (op->code == FETCH_PAUSE && !(site->flags & SITE_PAUSES)))
            return "it has an unknown operation";
        if (writes_cell(op->code) && op->dst < FETCH_FIRST_FREE)
            return "an operation overwrites a register";
        if (op->span >= site->op_count - i)
            return "a jump leaves its program";
        if (op->slot > site->slots || (op->code == FETCH_LOAD && op->size > 8) ||
            (op->code == FETCH_COUNT && op->size > FETCH_LAST_COUNTER_IN_PLANS))
            return "an operation is out of bounds";
    }
    return NULL;
}

static const char *site_flaw(const struct plan *plan, const struct plan_site *site)
{
    if (site->file >= plan->files.count || site->probe >= plan->probes.count ||
        site->slots > MOST_SLOTS || site->payload > INT32_MAX || !site->length ||
        site->length > sizeof(site->bytes) ||
        !spans(site->first_op, site->op_count, plan->ops.count) ||
        !spans(site->first_value, site->value_count, plan->fields.count) ||
        !spans(site->first_caller, site->caller_count, plan->callers.count))
        return "a site is out of bounds";
    if (site > plan->sites.at && (ORDER(site[-1].file, site->file)
                                      ?: ORDER(site[-1].attach_address, site->attach_address)) > 0)
        return "its sites are out of order";
    for (uint32_t i = 0; i < site->value_count; i++)
        if (plan->fields.at[site->first_value + i].shape >= plan->shapes.count)
            return "a value has no shape";
    return program_flaw(plan, site);
}

/* A shape refers only to earlier ones, so none contains itself. */
static bool shape_is_sound(const struct plan *plan, uint32_t position, uint64_t *work)
{
    const struct shape *shape = &plan->shapes.at[position];
    bool has_parts = shape->kind >= SHAPE_STRUCT && shape->kind <= SHAPE_VARIANT;
    if (shape->kind >= SHAPE_KINDS || (shape->kind == SHAPE_VARIANT && shape->count != 1) ||
        (shape->kind >= SHAPE_SIGNED && shape->kind <= SHAPE_ENUM &&
         (!shape->size || shape->size > 128)) ||
        (shape->kind == SHAPE_ARRAY && (shape->element >= position || !shape->size)) ||
        ((has_parts || shape->kind == SHAPE_ENUM) &&
         !spans(shape->first_field, shape->count, plan->fields.count)))
        return false;
    *work += has_parts ? shape->count : 0;
    for (uint32_t i = 0; has_parts && i < shape->count; i++)
        if (plan->fields.at[shape->first_field + i].shape >= position)
            return false;
    return true;
}

const char *plan_flaw(const struct plan *plan)
{
    uint64_t work = 0;
    if (!plan->sites.count || plan->probes.count > UINT16_MAX ||
        plan->files.count > plan->sites.count)
        return "it has no sites, or too many probes";
    for (uint32_t i = 0; i < plan->shapes.count && work <= MOST_RUN_OPS; i++)
        if (!shape_is_sound(plan, i, &work))
            return "a value's layout is out of bounds";
    vec_each (site, &plan->sites) {
        work += (uint64_t)site->op_count + site->value_count + 1;
        const char *flaw = work > MOST_RUN_OPS ? "it is too large" : site_flaw(plan, site);
        if (flaw)
            return flaw;
    }
    return NULL;
}
