#include "attach/run.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>

#include "attach/coverage.h"
#include "attach/kernel.h"
#include "attach/links.h"
#include "attach/messages.h"
#include "attach/output.h"
#include "attach/procfs.h"
#include "attach/remaps.h"
#include "attach/replacements.h"
#include "attach/rewrites.h"
#include "attach/silence.h"
#include "attach/target.h"

enum {
    POLL_MS = 20,
    LOOK_MS = 10,
    BATCH = 4096,
    GRACE_MS = 500
};
static const int STOP_SIGNALS[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
static const char EVERYWHERE[] = "so probes are set in every process of the file, and filtered";

struct run {
    const struct plan *plan;
    const struct run_options *options;
    struct target target;
    struct loader loader;
    struct links links;
    struct output output;
    struct ring_buffer *ring;
    size_t hook_count;
    unsigned batch;
    struct remaps remaps;
    struct replacements replacements;
    struct siblings siblings; /* of the target, when the trace began */
    uint64_t execs_seen;      /* of the target */
    double started, last_check, last_look_at_files;
    struct losses reported;
    bool has_stopped;
    struct symdb_error *error; /* that ends the run early */
};

/* All that a signal handler touches. */
static volatile sig_atomic_t interrupted, leaves_command;
static volatile __u32 *volatile armed;

static void on_signal(int number, siginfo_t *from, void *context)
{
    (void)context;
    if (number == SIGCHLD || number == SIGALRM || number == SIGIO)
        return;
    bool is_ctrl_c = number == SIGINT && from->si_code == SI_KERNEL;
    leaves_command = interrupted || !is_ctrl_c;
    interrupted = 1;
    if (armed)
        *armed = 0;
}

/* Without SA_RESTART, so that a signal ends a wait. This comes after the command has started,
 * which must get the dispositions that symtap was given. */
static void handle_signals(void)
{
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO}, before;
    for (size_t i = 0; i < COUNT_OF(STOP_SIGNALS); i++)
        if ((STOP_SIGNALS[i] != SIGHUP && STOP_SIGNALS[i] != SIGQUIT) ||
            (!sigaction(STOP_SIGNALS[i], NULL, &before) && before.sa_handler != SIG_IGN))
            sigaction(STOP_SIGNALS[i], &action, NULL);
    sigaction(SIGALRM, &action, NULL);
    action.sa_flags |= SA_RESTART;
    sigaction(SIGCHLD, &action, NULL);
    sigaction(SIGIO, &action, NULL); /* a lease is being broken */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static double seconds_now(void)
{
    return (double)clock_nanoseconds(CLOCK_MONOTONIC) / 1e9;
}

/* A busy target never lets the ring run empty, so reading stops after each batch. */
static int on_event(void *context, void *data, size_t size)
{
    struct run *run = context;
    output_event(&run->output, (struct bytes){data, size});
    return ++run->batch % BATCH ? 0 : -EAGAIN;
}

static bool has_pause_site(const struct probed_file *file)
{
    vec_each (hook, &file->hooks)
        if (hook->pauses)
            return true;
    return false;
}

static struct symdb_error *attach_files(struct run *run)
{
    bool is_any_set = false;
    run->loader.state->probes_all = !run->links.pid;
    vec_each (each, &run->links.files) {
        struct probed_file *file = *each;
        if (file->is_retired || file->awaits_writer)
            continue;
        if (file->planned->has_late_semaphores &&
            (!run->links.pid || (run->options->command && !file->awaits_pause)))
            run_say(run->options, RUN_WARNING,
                    "%s was linked so that the kernel can't raise its semaphores at start-up: "
                    "markers behind them stay silent in processes that start it from now on",
                    file->path);

        TRY(links_attach(&run->links, file,
                         file->awaits_pause ? HOOKS_WITHOUT_SEMAPHORES : ALL_HOOKS));
        vec_each (hook, &file->hooks)
            is_any_set |= hook->state != HOOK_REFUSED;
    }
    return is_any_set ? NULL : error_new(SYMDB_FAILED, "the kernel refused every site");
}

static struct symdb_error *attach_all(struct run *run, const hook_array *hooks)
{
    const struct run_options *options = run->options;
    const struct plan *plan = run->plan;
    pid_t pid = options->follow ? 0 : run->target.pid;
    if (pid && main_thread_has_ended(pid)) {
        run_say(options, RUN_NOTE, "the main thread of process %d has ended, %s", pid, EVERYWHERE);
        pid = 0;
    }

    run->links = (struct links){.options = options, .loader = &run->loader, .pid = pid};
    for (uint32_t i = 0; i < plan->files.count; i++) {
        struct probed_file *file =
            probed_file_create(plan, &plan->files.at[i], plan->descriptors.at[i], hooks);
        file->awaits_pause =
            file->planned->has_late_semaphores && options->command && has_pause_site(file);
        run->loader.state->pause |= file->awaits_pause;
        links_add_file(&run->links, file);
    }

    replacements_init(&run->replacements, &run->links, &run->output);
    remaps_announce(&run->links);
    TRY(attach_files(run));
    if (run->target.pid)
        TRY(coverage_check_process(&run->links, run->target.pid));
    remaps_stop_if_settled(&run->links);
    return NULL;
}

/* The kernel finds a process's memory through the thread that was its main one at attaching.
 * Without it no new breakpoint is set, and some kinds of link stop firing. Where the old links go
 * on, idle ones are added to them, so that no hit is missed or seen twice in changing over. */
static struct symdb_error *attach_everywhere(struct run *run)
{
    volatile struct probe_state *state = run->loader.state;
    bool keeps_links = run->loader.uses_multi && kernel_links_outlive_main_thread();
    bool has_gap = !keeps_links || state->main_thread == MAIN_THREAD_REPLACED;
    if (has_gap)
        state->armed = 0;
    if (!keeps_links)
        links_detach(&run->links);
    loader_watch_system_calls(&run->loader, true);
    run->links.pid = 0;
    run->links.is_idle = keeps_links;
    struct symdb_error *error = run->target.has_ended ? NULL : attach_files(run);
    run->links.is_idle = false;
    if (has_gap && run->loader.keeps_notes)
        __sync_fetch_and_add(&state->epoch, 1);
    state->armed = !interrupted;
    run_say(run->options, RUN_WARNING,
            "the main thread of process %d has ended, %s; hits until now%s may be missing, which "
            "--follow avoids",
            run->target.pid, EVERYWHERE, has_gap ? "" : " in a file that it has loaded since");
    return error;
}

/* The command has stopped itself, with a file newly relocated. */
static struct symdb_error *resume(struct run *run)
{
    volatile struct probe_state *state = run->loader.state;
    if (!state->paused_at)
        return NULL;
    if (state->paused_at > run->plan->sites.count) { /* in a file that has replaced another */
        state->paused_at = 0;
        kill(run->target.pid, SIGCONT);
        return NULL;
    }

    struct probed_file *file = run->links.files.at[run->plan->sites.at[state->paused_at - 1].file];
    struct symdb_error *error =
        file->awaits_pause ? links_attach(&run->links, file, HOOKS_WITH_SEMAPHORES) : NULL;
    file->awaits_pause = false;

    bool is_any_awaited = false;
    vec_each (other, &run->links.files)
        is_any_awaited |= (*other)->awaits_pause;
    state->pause = is_any_awaited;
    state->paused_at = 0;
    kill(run->target.pid, SIGCONT);
    return error;
}

static bool is_over(const struct run *run)
{
    const struct run_options *options = run->options;
    const volatile struct probe_state *state = run->loader.state;
    return interrupted || run->error || run->output.failure ||
           (run->target.has_ended && !(options->follow && state->descendants)) ||
           (options->most_hits && state->hits >= options->most_hits) ||
           (options->seconds > 0 && seconds_now() - run->started >= options->seconds);
}

static void stop_watching_remaps(struct run *run)
{
    loader_watch_system_calls(&run->loader, false);
    remaps_poll(&run->remaps, &run->links);
}

static void remove_probes(struct run *run)
{
    run->has_stopped = true;
    run->loader.state->armed = run->loader.state->pause = 0;
    links_detach(&run->links);
    vec_each (file, &run->links.files)
        drop_lease((*file)->fd);
    /* A command may have copied its code already, and be about to put the copy in place. */
    if (!run->target.is_child || run->target.has_ended)
        stop_watching_remaps(run);
    if (run->loader.state->paused_at)
        kill(run->target.pid, SIGCONT);
}

static void report_new_losses(struct run *run)
{
    struct losses now = losses_count(&run->loader, run->plan);
    losses_report_new(&run->loader, run->options, &run->reported, &now);
    run->reported = now;
    run->last_check = seconds_now();
}

/* All that can't wait for whoever reads the output. */
static void tend(void *context)
{
    struct run *run = context;
    if (run->has_stopped)
        return;
    if (run->output.maps)
        maps_update(run->output.maps);
    remaps_poll(&run->remaps, &run->links);
    run->error = error_first(run->error, remaps_restore_discarded(&run->remaps, &run->links));
    run->error = error_first(run->error, rewrites_poll(&run->links));
    if (target_poll(&run->target))
        run->error = error_first(run->error, resume(run));
    if (!run->error && run->links.pid && run->loader.state->main_thread != MAIN_THREAD_LIVES)
        run->error = attach_everywhere(run);
    if (is_over(run))
        remove_probes(run);
    if (seconds_now() - run->last_check >= 1 && messages_catch_up(run->options))
        report_new_losses(run);
}

/* False if the ring has more. */
static bool print_a_batch(struct run *run)
{
    if (ring_buffer__consume(run->ring) < 0)
        return false;
    run->loader.state->woken = 0;
    output_flush(&run->output);
    return true;
}

static bool keep_going(void *context)
{
    struct run *run = context;
    print_a_batch(run);
    tend(run);
    return !run->has_stopped;
}

/* This may change the output's plans, so it never happens in the middle of a write. */
static void look_at_files(struct run *run)
{
    if (run->has_stopped || seconds_now() - run->last_look_at_files < LOOK_MS / 1e3)
        return;
    run->replacements.keep_going = keep_going;
    run->replacements.run = run;
    replacements_poll(&run->replacements);
    run->last_look_at_files = seconds_now();

    if (run->loader.state->execs != run->execs_seen && !replacements_are_due(&run->replacements)) {
        run->execs_seen = run->loader.state->execs;
        coverage_check_exec(&run->links, run->target.pid);
    }
}

static void watch(struct run *run)
{
    while (!run->has_stopped) {
        struct pollfd waits[] = {{run->loader.ring, POLLIN, 0},
                                 {run->target.has_ended ? -1 : run->target.pidfd, POLLIN, 0}};
        uint64_t before = run->output.hits;
        if (print_a_batch(run)) {
            /* The ring reads as ready whenever it is not empty. Pausing lets a batch build up. */
            if (run->output.hits > before)
                poll(waits + 1, 1, 1);
            else
                poll(waits, COUNT_OF(waits), POLL_MS);
        }
        tend(run);
        look_at_files(run);
    }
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

static void finish(struct run *run)
{
    messages_release(run->options);
    while (ring_buffer__consume(run->ring) == -EAGAIN)
        continue;
    read_tallies(run);
    struct losses losses = losses_count(&run->loader, run->plan);
    output_finish(&run->output, &losses);
    report_new_losses(run);
    losses_report_rest(&run->loader, run->options, &losses);
    if (run->output.failure)
        return;

    explain_silence(&(struct silence){.plan = run->plan,
                                      .links = &run->links,
                                      .probe_hits = run->output.probe_hits,
                                      .pid = run->target.pid,
                                      .siblings = run->siblings});
    run_say(run->options, RUN_NOTE, "%" PRIu64 " hit%s, %" PRIu64 " lost", run->output.hits,
            plural(run->output.hits), losses_lost(&losses));
}

static bool command_ends_soon(struct run *run)
{
    struct target *target = &run->target;
    double gives_up = seconds_now() + GRACE_MS / 1e3;
    for (target_poll(target); !target->has_ended && seconds_now() < gives_up; target_poll(target)) {
        poll(&(struct pollfd){target->pidfd, POLLIN, 0}, 1, POLL_MS);
        remaps_poll(&run->remaps, &run->links);
    }
    if (is_past_start_up(target->pid))
        stop_watching_remaps(run);
    return target->has_ended;
}

/* The command's status is the run's, so it is waited for. That holds after Ctrl-C, which has
 * reached it too: it may be tidying up, or go on using the terminal. After any other signal it gets
 * only a moment. */
static void await_command(struct run *run)
{
    struct target *target = &run->target;
    const char *name = run->options->command[0];
    target_poll(target);
    if (target->has_ended || (interrupted && command_ends_soon(run)))
        return;
    if (!leaves_command) {
        run_say(run->options, RUN_NOTE,
                "the probes are removed; waiting for %s (process %d) to end%s", name, target->pid,
                interrupted ? ", or for another Ctrl-C" : "");
        while (!command_ends_soon(run) && !leaves_command)
            continue;
        command_ends_soon(run);
    }
    if (!target->has_ended)
        run_say(run->options, RUN_NOTE, "%s (process %d) is left running", name, target->pid);
}

static struct symdb_error *output_error(int cause)
{
    if (cause == ETIMEDOUT && interrupted)
        return error_new(SYMDB_FAILED, "nothing reads the output, so its end is left out");
    errno = cause;
    return cause && cause != EPIPE ? error_errno("can't write the output") : NULL;
}

static struct symdb_error *prepare(struct run *run)
{
    const struct run_options *options = run->options;
    TRY(run_check(run->plan));
    for (size_t i = 0; i < run->plan->files.count; i++)
        TRY(verify_file(run->plan, &run->plan->files.at[i], run->plan->descriptors.at[i]));
    TRY(target_open(&run->target, options));
    handle_signals();
    raise_descriptor_limit();

    AUTO_VEC hook_array hooks = {0};
    TRY(loader_init(&run->loader, run->plan, options, run->target.pid, &hooks));
    run->hook_count = hooks.count;
    if (!(run->ring = ring_buffer__new(run->loader.ring, on_event, run, NULL)))
        return error_errno("can't map the ring buffer");
    run->output.interrupted = &interrupted;
    run->output.tend = tend;
    run->output.tend_context = run;
    run->output.maps = options->stack_bytes ? maps_create(run->target.pid) : NULL;

    messages_hold(&interrupted);
    TRY(attach_all(run, &hooks));
    return interrupted ? error_new(SYMDB_FAILED, "interrupted before tracing began") : NULL;
}

static struct symdb_error *trace(struct run *run)
{
    size_t count = run->hook_count;
    armed = &run->loader.state->armed;
    *armed = 1;
    run->started = run->last_check = seconds_now();
    if (!run->target.pid)
        coverage_check_everyone(&run->links);
    else if (!run->target.is_child)
        run->siblings = coverage_check_workers(&run->links, run->target.pid);

    run_say(run->options, run->options->command ? RUN_DETAIL : RUN_NOTE, "attached to %zu site%s%s",
            count, plural(count), run->options->command ? "" : "; Ctrl-C ends");
    run_say(run->options, RUN_DETAIL, "by %s",
            run->loader.uses_multi ? "uprobe_multi links" : "perf events");
    target_release(&run->target);
    watch(run);
    finish(run);
    armed = NULL;
    if (run->target.is_child)
        await_command(run);
    stop_watching_remaps(run);
    return run->error ?: output_error(run->output.failure);
}

struct symdb_error *run_plan(const struct plan *plan, const struct run_options *options,
                             struct run_result *result)
{
    struct run run = {
        .plan = plan, .options = options, .target.pidfd = -1, .links.options = options};
    output_init(&run.output, plan, options);
    struct symdb_error *error = prepare(&run) ?: trace(&run);
    *result = (struct run_result){run.target.is_child && run.target.has_ended, run.target.status,
                                  run.output.hits};
    if (run.links.files.count && !run.has_stopped)
        remove_probes(&run);
    links_deinit(&run.links);
    messages_release(options);
    ring_buffer__free(run.ring);
    output_deinit(&run.output);
    replacements_deinit(&run.replacements);
    loader_deinit(&run.loader);
    target_close(&run.target);
    return error;
}
