#include "attach/run.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <time.h>

#include "attach/kernel.h"
#include "attach/links.h"
#include "attach/output.h"
#include "attach/target.h"

enum {
    POLL_MS = 20,
    BATCH = 4096,
    GRACE_MS = 500
};
static const int STOP_SIGNALS[] = {SIGINT, SIGTERM, SIGHUP};

struct run {
    const struct plan *plan;
    const struct run_options *options;
    struct target target;
    struct loader loader;
    struct links links;
    struct output output;
    struct ring_buffer *ring;
    unsigned batch;
    bool *awaits_pause; /* for each file */
    double started, last_check;
    uint64_t reported_lost;
    bool warned_of_main_thread;
};

/* All that a signal handler touches. */
static volatile sig_atomic_t interrupted;
static volatile __u32 *volatile armed;

void run_say(const struct run_options *options, enum run_level level, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = must_vformat(format, args);
    va_end(args);
    options->say(level, text);
}

static void on_signal(int number)
{
    if (number == SIGCHLD)
        return;
    interrupted = 1;
    if (armed)
        *armed = 0;
}

/* Without SA_RESTART, so that a signal ends a wait. This comes after the command has started,
 * which must get the dispositions that symtap was given. */
static void handle_signals(void)
{
    struct sigaction action = {.sa_handler = on_signal}, before;
    for (size_t i = 0; i < COUNT_OF(STOP_SIGNALS); i++)
        if (STOP_SIGNALS[i] != SIGHUP ||
            (!sigaction(SIGHUP, NULL, &before) && before.sa_handler != SIG_IGN))
            sigaction(STOP_SIGNALS[i], &action, NULL);
    action.sa_flags = SA_RESTART;
    sigaction(SIGCHLD, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* A busy target never lets the ring run empty, so reading stops after each batch. */
static int on_event(void *context, void *data, size_t size)
{
    struct run *run = context;
    output_event(&run->output, (struct bytes){data, size});
    return ++run->batch % BATCH ? 0 : -EAGAIN;
}

static bool has_pause_site(const struct run *run, uint32_t file)
{
    vec_each (hook, &run->loader.hooks)
        if (hook->pauses && hook->site->file == file)
            return true;
    return false;
}

static struct symdb_error *attach_all(struct run *run)
{
    const struct run_options *options = run->options;
    run->links =
        (struct links){run->plan, options, &run->loader, options->follow ? 0 : run->target.pid};
    for (uint32_t i = 0; i < run->plan->files.count; i++) {
        bool is_late = run->plan->files.at[i].has_late_semaphores;
        run->awaits_pause[i] = is_late && options->command && has_pause_site(run, i);
        run->loader.state->pause |= run->awaits_pause[i];
        if (is_late && (!run->links.pid || (options->command && !run->awaits_pause[i])))
            run_say(options, RUN_WARNING,
                    "%s was linked so that the kernel can't raise its semaphores at start-up: "
                    "markers behind them stay silent in processes that start it from now on",
                    plan_string(run->plan, run->plan->files.at[i].path));
        TRY(links_attach(&run->links, i,
                         run->awaits_pause[i] ? HOOKS_WITHOUT_SEMAPHORES : ALL_HOOKS));
    }
    if (!run->links.descriptors.count)
        return error_new(SYMDB_FAILED, "the kernel refused every site");
    return NULL;
}

/* The command has stopped itself, with a file newly relocated. */
static struct symdb_error *resume(struct run *run)
{
    volatile struct probe_state *state = run->loader.state;
    if (!state->paused_at || state->paused_at > run->plan->sites.count)
        return NULL;
    uint32_t file = run->plan->sites.at[state->paused_at - 1].file;
    struct symdb_error *error =
        run->awaits_pause[file] ? links_attach(&run->links, file, HOOKS_WITH_SEMAPHORES) : NULL;
    run->awaits_pause[file] = false;
    state->pause = memchr(run->awaits_pause, true, run->plan->files.count) != NULL;
    state->paused_at = 0;
    kill(run->target.pid, SIGCONT);
    return error;
}

static struct losses count_losses(const struct run *run, uint64_t *table_full)
{
    struct losses losses = {.lost = run->loader.state->starved};
    *table_full = 0;
    for (uint32_t i = 0; i < run->plan->probes.count; i++) {
        struct fetch_counters counters = loader_counters(&run->loader, i);
        *table_full += counters.of[FETCH_TABLE_FULL];
        losses.lost += counters.of[FETCH_LOST] + counters.of[FETCH_TABLE_FULL];
        losses.undecided += counters.of[FETCH_UNDECIDED];
        losses.unpaired += counters.of[FETCH_UNPAIRED];
        losses.unseen += counters.of[FETCH_UNSEEN];
        losses.unmeasured += counters.of[FETCH_UNMEASURED];
    }
    return losses;
}

static void report_loss(struct run *run, uint64_t lost, uint64_t table_full)
{
    if (lost > run->reported_lost && table_full)
        run_say(run->options, RUN_WARNING,
                "the table is full at %u keys: %" PRIu64
                " hit%s with new keys lost so far; raise --max-keys",
                run->loader.most_keys, lost, plural(lost));
    else if (lost > run->reported_lost)
        run_say(run->options, RUN_WARNING,
                "%" PRIu64 " hit%s lost so far, since output can't keep up; add a condition, use "
                "--count or raise --buffer",
                lost, plural(lost));
    run->reported_lost = lost;
}

static void check_health(struct run *run)
{
    uint64_t table_full, lost = count_losses(run, &table_full).lost;
    report_loss(run, lost, table_full);
    if (run->links.pid && !run->loader.uses_multi && !run->warned_of_main_thread &&
        (run->warned_of_main_thread = main_thread_has_ended(run->target.pid)))
        run_say(run->options, RUN_WARNING,
                "the main thread of process %d has ended, and with it this kernel's probes; "
                "--follow keeps them",
                run->target.pid);
}

static bool is_over(const struct run *run)
{
    const struct run_options *options = run->options;
    const volatile struct probe_state *state = run->loader.state;
    return interrupted || run->output.failure || (run->target.has_ended && !state->descendants) ||
           (options->most_hits && state->hits >= options->most_hits) ||
           (options->seconds > 0 && seconds_now() - run->started >= options->seconds);
}

static struct symdb_error *watch(struct run *run)
{
    while (!is_over(run)) {
        struct pollfd waits[] = {{run->loader.ring, POLLIN, 0},
                                 {run->target.has_ended ? -1 : run->target.pidfd, POLLIN, 0}};
        uint64_t before = run->output.hits;
        if (ring_buffer__consume(run->ring) >= 0) {
            run->loader.state->woken = 0;
            output_flush(&run->output);
            /* The ring reads as ready whenever it is not empty. Pausing lets a batch build up. */
            if (run->output.hits > before)
                poll(waits + 1, 1, 1);
            else
                poll(waits, COUNT_OF(waits), POLL_MS);
        }
        if (run->output.maps)
            maps_update(run->output.maps);
        if (target_poll(&run->target))
            TRY(resume(run));
        if (seconds_now() - run->last_check >= 1) {
            run->last_check = seconds_now();
            check_health(run);
        }
    }
    return NULL;
}

static void read_tallies(struct run *run)
{
    uint32_t size = run->loader.tally_size;
    AUTO_FREE uint8_t *key = must_calloc(size, 1);
    struct fetch_tally tally;
    for (const void *last = NULL; size && !bpf_map_get_next_key(run->loader.tallies, last, key);
         last = key)
        if (!bpf_map_lookup_elem(run->loader.tallies, key, &tally))
            output_tally(&run->output, (struct bytes){key, size}, &tally);
}

static void report_unreported(const struct run *run, const struct losses *losses)
{
    const struct {
        uint64_t count;
        const char *what;
    } kinds[] = {
        {losses->undecided, "left out because the condition could not be evaluated"},
        {losses->unmeasured, "left out because the histogram's value could not be read"},
        {losses->unpaired, "at the end of a span whose start was not seen"},
        {losses->unseen,
         "not seen: the function tail-called itself through others, and the calls shared a return"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i].count)
            run_say(run->options, RUN_WARNING, "%" PRIu64 " hit%s %s", kinds[i].count,
                    plural(kinds[i].count), kinds[i].what);
    if (run->loader.state->unfollowed)
        run_say(run->options, RUN_WARNING,
                "%llu new threads were not followed, for lack of kernel memory",
                run->loader.state->unfollowed);
}

static void finish(struct run *run)
{
    uint64_t table_full;
    run->loader.state->armed = run->loader.state->pause = 0;
    links_detach(&run->links);
    if (run->loader.state->paused_at)
        kill(run->target.pid, SIGCONT);
    while (ring_buffer__consume(run->ring) == -EAGAIN)
        continue;
    read_tallies(run);
    struct losses losses = count_losses(run, &table_full);
    output_finish(&run->output, &losses);
    report_loss(run, losses.lost, table_full);
    report_unreported(run, &losses);
    if (!run->output.failure)
        run_say(run->options, RUN_NOTE, "%" PRIu64 " hit%s, %" PRIu64 " lost", run->output.hits,
                plural(run->output.hits), losses.lost);
}

/* The command's status is the run's, so it is waited for. After a signal it gets only a moment:
 * Ctrl-C has reached it too, and any other signal was meant for symtap alone. */
static void await_command(struct run *run)
{
    struct target *target = &run->target;
    double gives_up = 0;
    target_poll(target);
    if (target->is_child && !target->has_ended && !interrupted)
        run_say(run->options, RUN_NOTE,
                "the probes are removed; waiting for %s (process %d) to end",
                run->options->command[0], target->pid);
    while (target->is_child && !target->has_ended && (!gives_up || seconds_now() < gives_up)) {
        gives_up = !gives_up && interrupted ? seconds_now() + GRACE_MS / 1e3 : gives_up;
        poll(&(struct pollfd){target->pidfd, POLLIN, 0}, 1, POLL_MS);
        target_poll(target);
    }
    if (target->is_child && !target->has_ended)
        run_say(run->options, RUN_NOTE, "%s (process %d) is left running", run->options->command[0],
                target->pid);
}

static struct symdb_error *prepare(struct run *run)
{
    const struct run_options *options = run->options;
    TRY(verify_files(run->plan));
    TRY(target_open(&run->target, options));
    handle_signals();
    raise_descriptor_limit();
    TRY(loader_init(&run->loader, run->plan, options, run->target.pid));
    if (!(run->ring = ring_buffer__new(run->loader.ring, on_event, run, NULL)))
        return error_errno("can't map the ring buffer");
    run->output.interrupted = &interrupted;
    run->output.maps = options->stack_bytes ? maps_create(run->target.pid) : NULL;
    TRY(attach_all(run));
    return interrupted ? error_new(SYMDB_FAILED, "interrupted before tracing began") : NULL;
}

static struct symdb_error *trace(struct run *run)
{
    size_t count = run->loader.hooks.count;
    armed = &run->loader.state->armed;
    *armed = 1;
    run->started = run->last_check = seconds_now();
    run_say(run->options, run->options->command ? RUN_DETAIL : RUN_NOTE, "attached to %zu site%s%s",
            count, plural(count), run->options->command ? "" : "; Ctrl-C ends");
    run_say(run->options, RUN_DETAIL, "by %s",
            run->loader.uses_multi ? "uprobe_multi links" : "perf events");
    target_release(&run->target);
    struct symdb_error *error = watch(run);
    finish(run);
    armed = NULL;
    await_command(run);
    errno = run->output.failure;
    return error ?: errno && errno != EPIPE ? error_errno("can't write the output") : NULL;
}

struct symdb_error *run_plan(const struct plan *plan, const struct run_options *options,
                             struct run_result *result)
{
    AUTO_FREE bool *awaits_pause = must_calloc(plan->files.count, sizeof(bool));
    struct run run = {plan, options, .target.pidfd = -1, .awaits_pause = awaits_pause};
    output_init(&run.output, plan, options);
    struct symdb_error *error = prepare(&run) ?: trace(&run);
    *result = (struct run_result){run.target.is_child && run.target.has_ended, run.target.status,
                                  run.output.hits};
    links_detach(&run.links);
    ring_buffer__free(run.ring);
    output_deinit(&run.output);
    loader_deinit(&run.loader);
    target_close(&run.target);
    return error;
}
