#include "attach/silence.h"

#include <inttypes.h>

#include "symdb/base/text.h"

/* What became of one probe's sites, in all files. */
struct site_facts {
    bool is_approximate;
    bool is_span, is_any_set, is_any_moved, is_any_loaded, is_in_program;
    const char *path;
    const char *miss_reason;
};

struct cause {
    enum run_level level; /* a warning if the probe may have missed what it was meant to see */
    char *text;
};

static void gather_file(const struct links *links, const struct probed_file *file,
                        struct site_facts *all)
{
    bool was_loaded = file->was_mapped || loader_saw_loading(links->loader, file->key);
    vec_each (hook, &file->hooks) {
        for (const struct plan_site *site = hook->site; site < hook->site + hook->site_count;
             site++) {
            struct site_facts *facts = &all[site->probe];
            facts->is_any_moved |= hook->state == HOOK_MOVED;
            if (!(site->flags & SITE_REPORTS))
                continue;
            facts->is_span |= site->flags & SITE_ENDS_SPAN;
            facts->is_approximate |= site->approximate != 0;
            facts->is_any_set |= hook->state != HOOK_REFUSED;
            facts->is_any_loaded |= was_loaded;
            facts->is_in_program |= file->is_program;
            facts->path = file->path;
            facts->miss_reason = facts->miss_reason ?: file->miss_reason;
        }
    }
}

static struct cause times(enum run_level level, uint64_t count, const char *outcome)
{
    return (struct cause){level, must_format("it was reached %" PRIu64 " time%s, but %s", count,
                                             plural(count), outcome)};
}

/* For a probe whose code did run. No text if nothing shows that it did. */
static struct cause cause_in_counters(const struct fetch_counters *counters,
                                      const struct site_facts *facts)
{
    const __u64 *of = counters->of;
    if (of[FETCH_LOST] + of[FETCH_TABLE_FULL])
        return times(RUN_WARNING, of[FETCH_LOST] + of[FETCH_TABLE_FULL], "those hits were lost");
    if (of[FETCH_UNMEASURED])
        return times(RUN_WARNING, of[FETCH_UNMEASURED], "the histogram's value could not be read");
    if (of[FETCH_UNDECIDED] > of[FETCH_FILTERED])
        return times(RUN_WARNING, of[FETCH_UNDECIDED] + of[FETCH_FILTERED],
                     "its condition could not be evaluated, or was false");
    if (of[FETCH_FILTERED])
        return times(RUN_NOTE, of[FETCH_UNDECIDED] + of[FETCH_FILTERED],
                     "its condition was never true");
    if (of[FETCH_UNPAIRED])
        return times(RUN_NOTE, of[FETCH_UNPAIRED], "only at its end, with no start before it");
    if (facts->is_span && of[FETCH_HAS_SAVED] && !facts->is_any_moved)
        return (struct cause){RUN_NOTE,
                              must_strdup("it started, but did not end during the trace")};
    return (struct cause){0};
}

static struct cause missed(const char *text)
{
    return (struct cause){RUN_WARNING, must_strdup(text)};
}

static struct cause cause_in_processes(const struct silence *silence,
                                       const struct site_facts *facts)
{
    const volatile struct probe_state *state = silence->links->loader->state;
    const char *who = silence->links->options->command ? "the command" : "the process";
    uint64_t children = state->children;
    if (!facts->is_any_loaded && !silence->pid)
        return (struct cause){
            RUN_WARNING, must_format("no process had %s loaded during the trace", facts->path)};
    if (!facts->is_any_loaded)
        return (struct cause){RUN_WARNING,
                              must_format("%s never loaded %s%s", who, facts->path,
                                          children ? "; if a child of it does, add --follow" : "")};

    if (silence->siblings.workers)
        return missed("its code did not run in this process, and the workers that it had forked "
                      "already were not traced; use -x without -p");
    if (children)
        return missed("its code did not run in this process, and the children that it forked were "
                      "not traced; add --follow");
    if (state->execs && facts->is_in_program)
        return missed("its code did not run before the process started a program by exec");
    if (facts->is_approximate)
        return missed(
            "it was in place, but it is approximate, so its code may have run all the same");
    if (silence->siblings.count)
        return (struct cause){RUN_NOTE,
                              must_strdup("its code did not run in this process; others run the "
                                          "same program, and -x without -p traces them all")};
    return (struct cause){
        RUN_NOTE, must_strdup("it was in place, and its code did not run during the trace")};
}

static struct cause likeliest_cause(const struct silence *silence, uint32_t probe,
                                    const struct site_facts *facts)
{
    struct fetch_counters counters = loader_counters(silence->links->loader, probe);
    struct cause cause = cause_in_counters(&counters, facts);
    if (cause.text)
        return cause;
    if (!facts->is_any_set)
        return missed("none of its sites could be probed");
    if (facts->is_any_moved)
        return missed("its code was moved out of the file, where no probe can fire");
    if (facts->miss_reason)
        return missed(facts->miss_reason);
    return cause_in_processes(silence, facts);
}

/* One that ran a program without probes, as system() does, is not worth a word. */
static void mention_children(const struct silence *silence)
{
    const volatile struct probe_state *state = silence->links->loader->state;
    uint64_t count = state->children - MIN(state->children_elsewhere, state->children);
    if (count)
        run_say(silence->links->options, RUN_NOTE,
                "%" PRIu64 " forked process%s not traced; --follow takes children in", count,
                count == 1 ? " was" : "es were");
}

void explain_silence(const struct silence *silence)
{
    const struct plan *plan = silence->plan;
    AUTO_FREE struct site_facts *facts = must_calloc(plan->probes.count, sizeof(*facts));
    vec_each (file, &silence->links->files)
        gather_file(silence->links, *file, facts);

    bool has_hits = false;
    for (uint32_t i = 0; i < plan->probes.count; i++) {
        has_hits |= silence->probe_hits[i];
        if (silence->probe_hits[i])
            continue;
        struct cause cause = likeliest_cause(silence, i, &facts[i]);
        run_say(silence->links->options, cause.level, "no hits for '%s': %s",
                plan_string(plan, plan->probes.at[i].text), cause.text);
        free(cause.text);
    }
    if (has_hits)
        mention_children(silence);
}
