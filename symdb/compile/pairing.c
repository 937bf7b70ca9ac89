/* Which starts belong to which ends, and what tells one open pair from another.
 *
 * Where both are in one function that is the call's frame, which is right whatever recursion and
 * exceptions do. Otherwise it is the thread. Coroutines take turns on both, so there it is the
 * address of Rust's future, and any other span that might cross a suspension is refused. */
#include "symdb/compile/planning.h"
#include "symdb/sites/coroutines.h"
#include "symdb/sites/entry.h"
#include "symdb/sites/inlined_exits.h"

static bool shares_frames(const site_list *these, const site_list *those)
{
    struct table subprograms = {0};
    bool all = true;
    vec_each (site, those)
        table_slot(&subprograms, (uintptr_t)site_frame_owner(site))->number = 1;
    vec_each (site, these)
        all &= table_get(&subprograms, (uintptr_t)site_frame_owner(site)).number != 0;
    table_deinit(&subprograms);
    return all;
}

/* One that is in a coroutine, or NULL. */
static const struct site *find_in_coroutine(const site_list *sites)
{
    vec_each (site, sites)
        if (site_coroutine(site))
            return site;
    return NULL;
}

/* Whether each belongs to the future that its subprogram polls, and not to one inlined in that. */
static bool all_have_futures(struct planner *planner, const site_list *sites)
{
    vec_each (site, sites) {
        struct subprogram *subprogram = site_frame_owner(site);
        if (site_is_in_nested_coroutine(site) || !future_is_readable(planner, subprogram))
            return false;
    }
    return true;
}

static bool may_cross_suspension(const site_list *starts, const site_list *ends)
{
    vec_each (end, ends)
        if (site_coroutine(end) && !starts_in_same_resumption(end, starts))
            return true;
    return false;
}

static struct symdb_error *choose_key(struct planner *planner, const site_list *starts,
                                      const site_list *ends, enum pair_key *key)
{
    bool is_one_function = shares_frames(starts, ends) && shares_frames(ends, starts);
    const struct site *in_coroutine = find_in_coroutine(starts) ?: find_in_coroutine(ends);
    *key = is_one_function ? BY_FRAME : BY_THREAD;
    if (!in_coroutine || (is_one_function && !may_cross_suspension(starts, ends)))
        return NULL;

    *key = BY_FUTURE;
    if (is_one_function && all_have_futures(planner, starts) && all_have_futures(planner, ends))
        return NULL;
    return error_hint(error_new(SYMDB_FAILED,
                                "%s is in a coroutine, which may suspend between the two points, "
                                "so a span could pair two tasks",
                                site_describe(in_coroutine)),
                      "probe each point by itself, with a value that tells the tasks apart");
}

/* A span is reported at its end, which must also speak for an approximate start. */
static void pass_on_marks(const site_list *starts, site_list *ends)
{
    const char *reason = NULL;
    vec_each (start, starts)
        if (start->approximate)
            reason = start->approximate;
    vec_each (end, ends)
        if (!end->approximate)
            end->approximate = reason;
}

static struct symdb_error *plan_between(struct planner *planner, const site_list *starts)
{
    site_list *ends = &planner->ends;
    pass_on_marks(starts, ends);
    struct pairing pairing = {.starts = starts->at,
                              .start_count = starts->count,
                              .ends = ends->at,
                              .end_count = ends->count,
                              .is_span = true};
    TRY(choose_key(planner, starts, ends, &pairing.key));
    return plan_pair(planner, pairing);
}

/* An inlined instance has no entry that every path is sure to pass. */
static bool has_entry(const struct site *site)
{
    return site->role == SITE_ENTRY ||
           (!site_is_inlined(site) && !site_frame_owner(site)->is_fragment);
}

/* `sites` are the call's entries, for its span, or else its returns. */
static struct symdb_error *
plan_inlined_call(struct planner *planner, const struct inlined_call *call, const site_list *sites)
{
    AUTO_VEC site_list ends = {0};
    if (!planner->probe.point.is_span)
        return plan_pair(planner, (struct pairing){.starts = call->entries,
                                                   .start_count = call->entry_count,
                                                   .ends = sites->at,
                                                   .end_count = sites->count});

    inlined_return_sites(call, &ends);
    pass_on_marks(sites, &ends);
    return plan_pair(planner, (struct pairing){.starts = sites->at,
                                               .start_count = sites->count,
                                               .ends = ends.at,
                                               .end_count = ends.count,
                                               .is_span = true});
}

/* `sites` are a function's entry, for its span, or else sites that have one start. */
static struct symdb_error *plan_call(struct planner *planner, const site_list *sites)
{
    const struct site *first = sites->at;
    if (first->inlined_call)
        return plan_inlined_call(planner, first->inlined_call, sites);

    /* An entry that is its own end needs no future. */
    bool is_async =
        first->polls == POLLS_LAST || (first->polls == POLLS_FIRST && planner->probe.point.is_span);
    enum pair_key key = is_async ? BY_FUTURE : BY_FRAME;
    if (planner->probe.point.is_span) {
        AUTO_VEC site_list ends = {0};
        return_sites(first, &ends);
        return plan_pair(planner, (struct pairing){.key = key,
                                                   .starts = first,
                                                   .start_count = 1,
                                                   .ends = ends.at,
                                                   .end_count = ends.count,
                                                   .is_span = true});
    }

    struct site start = first->role == SITE_ENTRY ? *first : entry_site(site_frame_owner(first));
    start.is_foreign = first->is_foreign;
    if (is_async)
        start.polls = POLLS_FIRST;
    return plan_pair(planner, (struct pairing){.key = key,
                                               .starts = &start,
                                               .start_count = has_entry(first),
                                               .ends = sites->at,
                                               .end_count = sites->count});
}

typedef VEC(site_list) site_groups;

/* Equal for sites that can have one start: whose it is, and the two things that change it. */
static uint64_t start_key(const struct planner *planner, const struct site *site)
{
    if (site->inlined_call)
        return (uintptr_t)site->inlined_call << 2;
    bool is_own_start = planner->probe.point.is_span || site->role == SITE_ENTRY;
    uintptr_t owner = is_own_start ? (uintptr_t)site : (uintptr_t)site_frame_owner(site);
    return owner << 2 | (uintptr_t)site->is_foreign << 1 | has_entry(site);
}

/* The returns and lines of one function share its start, so that a call is remembered once. */
static void group_by_start(const struct planner *planner, const site_list *sites,
                           site_groups *groups)
{
    struct table numbers = {0};
    vec_each (site, sites) {
        union table_value *slot = table_slot(&numbers, start_key(planner, site));
        if (!slot->number) {
            vec_push(groups, (site_list){0});
            slot->number = groups->count;
        }
        vec_push(&groups->at[slot->number - 1], *site);
    }
    table_deinit(&numbers);
}

struct symdb_error *plan_pairs(struct planner *planner, const site_list *sites)
{
    if (planner->probe.until)
        return plan_between(planner, sites);

    AUTO_VEC site_groups groups = {0};
    struct symdb_error *error = NULL;
    size_t failures = 0;
    group_by_start(planner, sites, &groups);
    vec_each (group, &groups) {
        struct symdb_error *own = plan_call(planner, group);
        failures += own != NULL;
        error = error_first(error, own);
        free(group->at);
    }
    return failures < groups.count && error_discard(error) ? NULL : error;
}
