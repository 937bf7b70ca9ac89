#include "cli/recording/plans.h"

#include "cli/recording/format.h"
#include "symdb/plan/validate.h"
#include "symdb/plan/version2.h"

enum {
    MOST_CALL_DEPTH = 256,
    MOST_WORK = 1 << 25, /* ranges may overlap, so a small plan could take very long to check */
};

static void write_tables(const struct plan *plan, struct text *out)
{
    struct plan shown = *plan;
    shown.ops.count = shown.routines.count = shown.routine_ops.count = 0;

    AUTO_FREE struct plan_site *sites = must_calloc(plan->sites.count, sizeof(*sites));
    for (size_t i = 0; i < plan->sites.count; i++) {
        sites[i] = plan->sites.at[i];
        sites[i].first_op = sites[i].op_count = sites[i].length = 0;
    }
    shown.sites.at = sites;

    AUTO_TEXT struct text tables = {0};
    version2_write(&shown, &tables);
    put_number(out, tables.length);
    text_add_bytes(out, tables.at, tables.length);
}

static void write_calls(const struct plan *plan, struct text *out)
{
    put_number(out, plan->calls.count);
    vec_each (call, &plan->calls) {
        uint32_t numbers[] = {call->caller,     call->callee,        call->source,
                              call->line,       call->inlined,       call->site_count,
                              call->is_in_part, call->ends_unwinding};
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            put_number(out, numbers[i]);
    }

    vec_each (site, &plan->sites) {
        put_number(out, site->call);
        put_number(out, site->subprogram);
    }
}

void recorded_plan_write(const struct plan *plan, struct text *out)
{
    write_tables(plan, out);
    put_number(out, plan->call_depth);
    if (plan->call_depth)
        write_calls(plan, out);
}

static void read_calls(struct cursor *body, struct plan *plan)
{
    for (uint64_t left = cursor_uleb(body); left && !body->failed; left--) {
        struct plan_call call = {0};
        uint32_t *numbers[] = {&call.caller, &call.callee,  &call.source,
                               &call.line,   &call.inlined, &call.site_count};
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            *numbers[i] = (uint32_t)cursor_uleb(body);
        call.is_in_part = cursor_uleb(body);
        call.ends_unwinding = cursor_uleb(body);
        vec_push(&plan->calls, call);
    }

    vec_each (site, &plan->sites) {
        site->call = (uint32_t)cursor_uleb(body);
        site->subprogram = (uint32_t)cursor_uleb(body);
    }
}

static bool is_sound_site(const struct plan *plan, const struct plan_site *site)
{
    /* A recording has no operations. */
    if (site->first_op || site->op_count)
        return false;

    if (site->file >= plan->files.count || site->probe >= plan->probes.count ||
        site->call > plan->calls.count || site->slots >= FETCH_SLOT_STACK)
        return false;
    if ((uint64_t)site->first_value + site->value_count > plan->fields.count ||
        (uint64_t)site->first_caller + site->caller_count > plan->callers.count)
        return false;

    for (uint32_t i = 0; i < site->value_count; i++)
        if (plan->fields.at[site->first_value + i].shape >= plan->shapes.count)
            return false;
    return true;
}

static const char *find_flaw(const struct plan *plan)
{
    uint64_t work = 0;
    for (uint32_t i = 0; i < plan->shapes.count && work <= MOST_WORK; i++) {
        if (!plan_shape_is_sound(plan, i))
            return "a value's layout is out of bounds";
        work += shape_has_parts(plan->shapes.at[i].kind) ? plan->shapes.at[i].count : 0;
    }

    vec_each (site, &plan->sites) {
        work += (uint64_t)site->value_count + 1;
        if (work > MOST_WORK)
            return "a plan is too large";
        if (!is_sound_site(plan, site))
            return "a site is out of bounds";
    }
    return plan->sites.count ? NULL : "a plan has no sites";
}

const char *recorded_plan_read(struct cursor *body, struct plan *plan)
{
    plan_init(plan, PLAN_EVENTS);
    struct cursor tables = cursor_at(cursor_take(body, cursor_uleb(body)), 0);
    const char *flaw = version2_read(&tables, plan);
    if (flaw)
        return flaw;

    uint64_t depth = cursor_uleb(body);
    if (depth > MOST_CALL_DEPTH)
        return "a call tree is too deep";
    plan->call_depth = (uint32_t)depth;
    if (depth)
        read_calls(body, plan);
    return find_flaw(plan);
}
