#include "attach/links.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "attach/kernel.h"
#include "attach/long_nops.h"
#include "symdb/base/parallel.h"
#include "symdb/base/text.h"

enum {
    KERNEL_ENOTSUPP = 524,
    CLOSING_THREADS = 64,
    SLOW_PERF_EVENTS = 40,
    PERF_CLOSE_MS = 60
};

struct closing {
    const struct run_options *options;
    VEC(int) links;
};

void links_add_file(struct links *links, struct probed_file *file)
{
    vec_push(&links->files, file);
    if (file->hooks.count)
        loader_watch_code(links->loader, file->key, file->hooks.at[0].site->attach_offset,
                          file->hooks.at[file->hooks.count - 1].site->attach_offset);
}

static uint64_t cookie_of(const struct links *links, const struct hook *hook)
{
    return links->is_idle ? 0 : hook->cookie.number;
}

static int link_multi(const struct links *links, const char *path, struct hook *const *hooks,
                      size_t count)
{
    AUTO_FREE uint64_t *numbers = must_calloc(3 * count, sizeof(*numbers));
    for (size_t i = 0; i < count; i++) {
        numbers[i] = hooks[i]->site->attach_offset.bytes;
        numbers[count + i] = hooks[i]->semaphore.bytes;
        numbers[2 * count + i] = cookie_of(links, hooks[i]);
    }
    return kernel_link_multi(&(struct multi_request){links->loader->program, path, numbers,
                                                     numbers + count, numbers + 2 * count,
                                                     (uint32_t)count, links->pid});
}

static int link_perf(const struct links *links, const char *path, const struct hook *hook)
{
    struct perf_event_attr attr = {.size = sizeof(attr),
                                   .type = (uint32_t)links->loader->uprobe_type,
                                   .config = hook->semaphore.bytes << 32,
                                   .uprobe_path = (uintptr_t)path,
                                   .probe_offset = hook->site->attach_offset.bytes};
    int event = (int)syscall(SYS_perf_event_open, &attr, links->pid ?: -1, links->pid ? -1 : 0, -1,
                             PERF_FLAG_FD_CLOEXEC);
    if (event < 0)
        return -1;
    struct bpf_link_create_opts options = {sizeof(options),
                                           .perf_event.bpf_cookie = cookie_of(links, hook)};
    int link = bpf_link_create(links->loader->program, event, BPF_PERF_EVENT, &options),
        cause = errno;
    close(event);
    errno = cause;
    return MAX(link, -1);
}

static struct symdb_error *attach_failure(const struct probed_file *file)
{
    int cause = errno;
    struct symdb_error *error = error_errno("can't attach to %s", file->path);
    if (cause == EPERM || cause == EACCES)
        return error_hint(error, "on this kernel uprobes need CAP_SYS_ADMIN: run it with sudo");
    if (cause == EMFILE)
        return error_hint(
            error,
            "this kernel needs a descriptor for each site: probe fewer, or raise ulimit -Hn");
    return error_hint(error, cause == ESRCH ? "the process has ended"
                                            : "symtap doctor checks this machine");
}

static void refuse(const struct links *links, const struct probed_file *file, struct hook *hook,
                   const char *why)
{
    hook->state = HOOK_REFUSED;
    run_say(links->options, RUN_WARNING, "%s at offset 0x%" PRIx64 " is not probed: %s",
            plan_string(file->plan, hook->site->function), hook->site->attach_offset.bytes, why);
}

/* One refused offset fails a whole link without saying which, so the list is halved to find it. */
static struct symdb_error *attach_some(struct links *links, struct probed_file *file,
                                       struct hook *const *hooks, size_t count)
{
    /* By descriptor, so that the probes go on the very file that was checked. */
    struct fd_path path = fd_path(file->fd);
    bool at_once = links->loader->uses_multi || count == 1;
    int link = !at_once                    ? -1
               : links->loader->uses_multi ? link_multi(links, path.text, hooks, count)
                                           : link_perf(links, path.text, *hooks);
    if (link >= 0) {
        vec_push(&file->link_fds, link);
        for (size_t i = 0; i < count; i++)
            hooks[i]->state = hooks[i]->state == HOOK_MOVED ? HOOK_MOVED : HOOK_SET;
        return NULL;
    }

    bool is_one_site = errno == KERNEL_ENOTSUPP || errno == ENOEXEC || errno == EOPNOTSUPP ||
                       (errno == EINVAL && links->loader->uses_multi);
    if (at_once && !is_one_site)
        return attach_failure(file);
    if (count > 1) {
        TRY(attach_some(links, file, hooks, count / 2));
        return attach_some(links, file, hooks + count / 2, count - count / 2);
    }
    refuse(links, file, *hooks,
           errno == EINVAL ? "another tracer has a probe there with another semaphore"
                           : "the kernel refuses its instruction");
    return NULL;
}

/* Takes the hooks out of the list that the kernel might turn into calls. */
static void secure_long_nops(struct links *links, struct probed_file *file, hook_list *hooks)
{
    AUTO_VEC hook_list nops = {0};
    vec_each (hook, hooks)
        if (is_on_long_nop(*hook))
            vec_push(&nops, *hook);
    /* A kernel without these links is older than the rewriting. */
    if (!nops.count || !links->loader->has_multi)
        return;

    int link = long_nops_keep_as_traps(file->fd, &nops);
    if (link >= 0)
        vec_push(&file->link_fds, link);

    size_t kept = 0, next_safe = 0;
    vec_each (hook, hooks) {
        bool is_safe_nop = next_safe < nops.count && nops.at[next_safe] == *hook;
        next_safe += is_safe_nop;
        if (is_safe_nop || !is_on_long_nop(*hook))
            hooks->at[kept++] = *hook;
        else
            refuse(
                links, file, *hook,
                "it is a 5-byte nop, which the kernel may turn into a call that overwrites the "
                "red zone, and the trial that prevents this failed; it needs a child process that "
                "may map 4 GiB (ulimit -v) and run a changed copy of the code");
    }
    hooks->count = kept;
}

static unsigned closing_seconds(size_t events)
{
    return (unsigned)(events * PERF_CLOSE_MS / 1000);
}

struct symdb_error *links_attach(struct links *links, struct probed_file *file,
                                 enum hook_choice choice)
{
    AUTO_VEC hook_list hooks = {0};
    vec_each (hook, &file->hooks)
        if (choice == ALL_HOOKS ||
            (hook->semaphore.bytes != 0) == (choice == HOOKS_WITH_SEMAPHORES))
            vec_push(&hooks, hook);

    struct rlimit descriptors;
    if (!links->loader->uses_multi && !getrlimit(RLIMIT_NOFILE, &descriptors) &&
        hooks.count >= descriptors.rlim_cur) {
        errno = EMFILE;
        return attach_failure(file);
    }
    if (!links->loader->uses_multi && hooks.count > SLOW_PERF_EVENTS)
        run_say(links->options, RUN_WARNING,
                "without uprobe_multi (Linux 6.10), removing %zu probes at the end will take about "
                "%u s",
                hooks.count, closing_seconds(hooks.count));

    secure_long_nops(links, file, &hooks);
    return hooks.count ? attach_some(links, file, hooks.at, hooks.count) : NULL;
}

static void close_link(void *context, size_t job, unsigned worker)
{
    const struct closing *closing = context;
    close(closing->links.at[job]);
    if (worker == 0 && closing->options->progress)
        closing->options->progress("removing probes", job, closing->links.count);
}

static void detach_files(const struct run_options *options, struct probed_file *const *files,
                         size_t count)
{
    struct closing closing = {.options = options};
    for (size_t i = 0; i < count; i++) {
        vec_each (link, &files[i]->link_fds)
            vec_push(&closing.links, *link);
        files[i]->link_fds.count = 0;
    }

    /* Each close waits for a grace period, and those overlap. */
    parallel_run(CLOSING_THREADS, closing.links.count, close_link, &closing);
    if (closing.links.count && options->progress)
        options->progress(NULL, 0, 0);
    free(closing.links.at);
}

void links_detach_file(const struct links *links, struct probed_file *file)
{
    detach_files(links->options, &file, 1);
}

struct symdb_error *links_attach_again(struct links *links, struct probed_file *file)
{
    links_detach_file(links, file);
    if (links->loader->keeps_notes)
        __sync_fetch_and_add(&links->loader->state->epoch, 1);
    return links_attach(links, file, ALL_HOOKS);
}

void links_detach(const struct links *links)
{
    detach_files(links->options, links->files.at, links->files.count);
}

void links_deinit(struct links *links)
{
    links_detach(links);
    vec_each (file, &links->files)
        probed_file_destroy(*file);
    free(links->files.at);
}
