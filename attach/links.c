#include "attach/links.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#include "attach/kernel.h"
#include "attach/long_nops.h"
#include "symdb/base/parallel.h"
#include "symdb/base/text.h"

enum {
    KERNEL_ENOTSUPP = 524, /* an errno of the kernel's own, which no header exports */
    CLOSING_THREADS = 64,
    PERF_CLOSE_MS = 60,    /* what it takes to remove one perf event */
    SLOW_PERF_EVENTS = 40, /* with more than these, the user is warned of that */
};

void links_add_file(struct links *links, struct probed_file *file)
{
    vec_push(&links->files, file);
    if (!file->uprobes.count)
        return;

    const struct uprobe *first = &file->uprobes.at[0];
    const struct uprobe *last = &file->uprobes.at[file->uprobes.count - 1];
    watchers_add_file(&links->loader->watchers, file->key, first->offset, last->offset);
}

static struct link_request request_for(const struct links *links, const struct probed_file *file)
{
    return (struct link_request){
        .program = links->loader->program,
        .file = file->fd,
        .pid = links->pid,
        .is_idle = links->is_idle,
    };
}

static struct symdb_error *attach_failure(const struct probed_file *file, int cause)
{
    errno = cause;
    struct symdb_error *error = error_errno("can't attach to %s", file->path);

    switch (cause) {
    case EPERM:
    case EACCES:
        return error_hint(error, "on this kernel uprobes need CAP_SYS_ADMIN: run it with sudo");
    case EMFILE:
        return error_hint(error, "this kernel needs a descriptor for each site: probe fewer, or "
                                 "raise ulimit -Hn");
    case ESRCH:
        return error_hint(error, "the process has ended");
    default:
        return error_hint(error, "symtap doctor checks this machine");
    }
}

/* Why the kernel has refused a single uprobe. NULL if the errno is not about one of them. */
static const char *refusal_reason(const struct links *links, int cause)
{
    if (cause == KERNEL_ENOTSUPP || cause == ENOEXEC || cause == EOPNOTSUPP)
        return "the kernel refuses its instruction";
    if (cause == EINVAL && links->loader->uses_multi)
        return "another tracer has a probe there with another semaphore";
    return NULL;
}

static void leave_out(const struct links *links, const struct probed_file *file,
                      struct uprobe *uprobe, const char *reason)
{
    uprobe->state = UPROBE_REFUSED;
    run_say(links->options, RUN_WARNING, "%s at offset 0x%" PRIx64 " is not probed: %s",
            function_of_uprobe(file, uprobe), uprobe->offset.bytes, reason);
}

static void keep_link(struct probed_file *file, int link, struct uprobe *const *uprobes,
                      size_t count)
{
    vec_push(&file->link_fds, link);
    for (size_t i = 0; i < count; i++)
        if (uprobes[i]->state != UPROBE_MOVED)
            uprobes[i]->state = UPROBE_SET;
}

static struct symdb_error *attach_by_multi_link(struct links *links, struct probed_file *file,
                                                struct uprobe *const *uprobes, size_t count)
{
    struct link_request request = request_for(links, file);
    int link = kernel_link_multi(&request, uprobes, count);
    if (link >= 0) {
        keep_link(file, link, uprobes, count);
        return NULL;
    }

    const char *reason = refusal_reason(links, errno);
    if (!reason)
        return attach_failure(file, errno);
    if (count == 1) {
        leave_out(links, file, uprobes[0], reason);
        return NULL;
    }

    /* One refused uprobe fails the whole link, and the kernel does not say which it is. */
    size_t half = count / 2;
    TRY(attach_by_multi_link(links, file, uprobes, half));
    return attach_by_multi_link(links, file, uprobes + half, count - half);
}

static struct symdb_error *attach_by_perf_event(struct links *links, struct probed_file *file,
                                                struct uprobe *uprobe)
{
    struct link_request request = request_for(links, file);
    int link = kernel_link_perf_event(&request, links->loader->uprobe_type, uprobe);
    if (link >= 0) {
        keep_link(file, link, &uprobe, 1);
        return NULL;
    }

    const char *reason = refusal_reason(links, errno);
    if (!reason)
        return attach_failure(file, errno);
    leave_out(links, file, uprobe, reason);
    return NULL;
}

/* Takes those uprobes out of the list that the kernel might turn into calls: see long_nops.h. */
static void secure_long_nops(struct links *links, struct probed_file *file, uprobe_list *uprobes)
{
    static const char REASON[] =
        "it is a 5-byte nop, which the kernel may turn into a call that overwrites the red zone, "
        "and the trial that prevents this failed; it needs a child process that may map 4 GiB "
        "(ulimit -v) and run a changed copy of the code";

    /* A kernel without uprobe_multi links is older than that rewriting. */
    if (!links->loader->has_multi)
        return;

    AUTO_VEC uprobe_list nops = {0};
    vec_each (uprobe, uprobes)
        if (is_on_long_nop(*uprobe))
            vec_push(&nops, *uprobe);
    if (!nops.count)
        return;

    AUTO_FREE bool *stays_trap = must_calloc(nops.count, sizeof(*stays_trap));
    int link = long_nops_keep_as_traps(file->fd, &nops, stays_trap);
    if (link >= 0)
        vec_push(&file->link_fds, link);

    size_t kept = 0, next_nop = 0;
    vec_each (uprobe, uprobes) {
        bool is_safe = true;
        if (is_on_long_nop(*uprobe))
            is_safe = stays_trap[next_nop++];

        if (is_safe)
            uprobes->at[kept++] = *uprobe;
        else
            leave_out(links, file, *uprobe, REASON);
    }
    uprobes->count = kept;
}

/* Each perf event takes a descriptor, and is slow to remove. */
static struct symdb_error *check_perf_event_count(const struct links *links,
                                                  const struct probed_file *file, size_t count)
{
    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0 && count >= descriptors.rlim_cur)
        return attach_failure(file, EMFILE);

    if (count > SLOW_PERF_EVENTS)
        run_say(links->options, RUN_WARNING,
                "without uprobe_multi (Linux 6.10), removing %zu probes at the end will take about "
                "%zu s",
                count, count * PERF_CLOSE_MS / 1000);
    return NULL;
}

static bool is_chosen(const struct uprobe *uprobe, enum uprobe_choice choice)
{
    switch (choice) {
    case UPROBES_WITHOUT_SEMAPHORES:
        return uprobe->semaphore.bytes == 0;
    case UPROBES_WITH_SEMAPHORES:
        return uprobe->semaphore.bytes != 0;
    default:
        return true;
    }
}

struct symdb_error *links_attach(struct links *links, struct probed_file *file,
                                 enum uprobe_choice choice)
{
    AUTO_VEC uprobe_list chosen = {0};
    vec_each (uprobe, &file->uprobes)
        if (is_chosen(uprobe, choice))
            vec_push(&chosen, uprobe);

    if (!links->loader->uses_multi)
        TRY(check_perf_event_count(links, file, chosen.count));
    secure_long_nops(links, file, &chosen);
    if (!chosen.count)
        return NULL;

    if (links->loader->uses_multi)
        return attach_by_multi_link(links, file, chosen.at, chosen.count);
    vec_each (uprobe, &chosen)
        TRY(attach_by_perf_event(links, file, *uprobe));
    return NULL;
}

struct symdb_error *links_attach_again(struct links *links, struct probed_file *file)
{
    links_detach_file(links, file);
    loader_forget_saved(links->loader);
    return links_attach(links, file, ALL_UPROBES);
}

struct closing {
    const struct run_options *options;
    VEC(int) link_fds;
};

static void close_link(void *context, size_t job, unsigned worker)
{
    const struct closing *closing = context;
    close(closing->link_fds.at[job]);

    if (worker == 0 && closing->options->progress)
        closing->options->progress("removing probes", job, closing->link_fds.count);
}

static void detach_files(const struct run_options *options, struct probed_file *const *files,
                         size_t count)
{
    struct closing closing = {.options = options};
    for (size_t i = 0; i < count; i++) {
        vec_each (link, &files[i]->link_fds)
            vec_push(&closing.link_fds, *link);
        files[i]->link_fds.count = 0;
    }

    /* Each close waits for an RCU grace period. In threads, those waits overlap. */
    parallel_run(CLOSING_THREADS, closing.link_fds.count, close_link, &closing);

    if (closing.link_fds.count && options->progress)
        options->progress(NULL, 0, 0);
    free(closing.link_fds.at);
}

void links_detach_file(const struct links *links, struct probed_file *file)
{
    detach_files(links->options, &file, 1);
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
