#include "attach/replacements.h"

#include <fcntl.h>
#include <unistd.h>

#include "attach/coverage.h"
#include "attach/kernel.h"
#include "attach/overlay.h"
#include "attach/rewrites.h"
#include "symdb/base/text.h"

enum {
    PATIENCE_LOOKS = 100 /* a second or two */
};

static struct stat status_at(const char *path)
{
    struct stat status;
    return stat(path, &status) ? (struct stat){0} : status;
}

static bool is_unchanged(const struct stat *before, const struct stat *now)
{
    return before->st_dev == now->st_dev && before->st_ino == now->st_ino &&
           before->st_size == now->st_size && !compare_times(before->st_ctim, now->st_ctim);
}

void replacements_init(struct replacements *replacements, struct links *links)
{
    *replacements = (struct replacements){.links = links};
    if (!links->options->follows_paths)
        return;

    /* A process's file may have been replaced already, or lie in another root. */
    vec_each (file, &links->files)
        if (same_file(file_id_at((*file)->path), file_id_of((*file)->fd)))
            vec_push(&replacements->paths,
                     (struct followed_path){
                         .first = *file, .latest = *file, .handled = status_at((*file)->path)});
}

/* On an overlay, a file that has been copied up still looks like the one that has the probes. */
static struct probed_file *find_probed(const struct links *links, int fd)
{
    vec_each (each, &links->files) {
        struct probed_file *file = *each;
        if (file->is_retired || !same_file(file_id_of(file->fd), file_id_of(fd)))
            continue;
        if (links->pid || file->awaits_writer || !is_on_overlay(fd) ||
            coverage_reaches_new_mappings(file, fd))
            return file;
    }
    return NULL;
}

/* The probes that have a site in the file. The two ends of a span must come from one plan. */
static struct symdb_error *choose_probes(const struct probed_file *file, bool *wanted)
{
    const struct plan *plan = file->plan;
    AUTO_FREE bool *is_elsewhere = must_calloc(plan->probes.count, sizeof(bool));
    vec_each (site, &plan->sites) {
        bool is_here = &plan->files.at[site->file] == file->planned;
        wanted[site->probe] |= is_here;
        is_elsewhere[site->probe] |= !is_here;
    }

    vec_each (site, &plan->sites)
        if ((site->flags & (SITE_ENDS_SPAN | SITE_ENDS_CALL)) == SITE_ENDS_SPAN &&
            wanted[site->probe] && is_elsewhere[site->probe])
            return error_new(SYMDB_FAILED, "a span runs between it and another file");
    return NULL;
}

static struct symdb_error *ask_for_plan(struct replacements *replacements,
                                        struct followed_path *path, int fd)
{
    const struct run_options *options = replacements->links->options;
    if (!options->can_plan_again)
        return error_new(SYMDB_FAILED, "it is another build than the plan was made for");
    if (options->stack_bytes && path->latest->is_retired)
        return error_new(SYMDB_FAILED,
                         "stacks can't be unwound through a file that has been written over");

    bool *wanted = must_calloc(path->first->plan->probes.count, sizeof(bool));
    struct symdb_error *error = choose_probes(path->first, wanted);
    if (error) {
        free(wanted);
        return error;
    }

    replacements->awaited =
        (struct awaited_plan){.path = path,
                              .fd = fcntl(fd, F_DUPFD_CLOEXEC, 0),
                              .request = {.path = path->first->path, .probes = wanted}};
    return NULL;
}

static void stop_awaiting(struct replacements *replacements)
{
    struct awaited_plan *awaited = &replacements->awaited;
    if (!awaited->path)
        return;

    close(awaited->fd);
    free((void *)awaited->request.probes);
    *awaited = (struct awaited_plan){0};
}

static struct symdb_error *load_other_build(struct links *links, const struct plan *plan, int fd,
                                            struct probed_file **file)
{
    TRY(check_can_trace(plan));

    size_t position = 0;
    while (position < plan->files.count &&
           !same_file(file_id_of(plan->descriptors.at[position]), file_id_of(fd)))
        position++;
    if (position == plan->files.count)
        return error_new(SYMDB_FAILED,
                         "it was replaced again while its probes were being resolved");
    TRY(verify_file(plan, &plan->files.at[position], fd));

    AUTO_VEC hook_array hooks = {0};
    TRY(loader_add_plan(links->loader, plan, &hooks));
    *file = probed_file_create(plan, &plan->files.at[position], fd, &hooks);
    return NULL;
}

/* Takes over the file. */
static struct symdb_error *probe_newcomer(struct links *links, struct followed_path *path,
                                          struct probed_file *file)
{
    if (!links->loader->state->armed) {
        probed_file_destroy(file);
        return error_new(SYMDB_FAILED, "the trace ended first");
    }

    bool is_copy_up =
        !path->latest->is_retired && same_file(file_id_of(path->latest->fd), file_id_of(file->fd));
    path->latest = file;
    links_add_file(links, file);
    rewrites_guard(links, file);
    TRY(links_attach(links, file, ALL_HOOKS));

    probed_file_explain_miss(
        path->first,
        "the file was replaced, and the new one may have run before its probes were set");
    run_say(links->options, is_copy_up ? RUN_NOTE : RUN_WARNING,
            "%s was %s, and the new file is probed from now on; any hits there until now are "
            "missing",
            path->first->path, is_copy_up ? "copied up by its overlay" : "replaced");
    return NULL;
}

/* Takes over the error. */
static void give_up_newcomer(const struct links *links, struct followed_path *path, int fd,
                             struct symdb_error *error)
{
    drop_lease(fd);

    free(path->first->miss_reason);
    path->first->miss_reason = NULL;
    probed_file_explain_miss(path->first, "the file was replaced by one that could not be probed");

    int first_line = (int)strcspn(error->message, "\n");
    run_say(links->options, RUN_WARNING,
            "%s was replaced, and processes that run the new file are not traced: %.*s; start "
            "symtap again",
            path->first->path, first_line, error->message);
    error_discard(error);
}

static void take_over(struct replacements *replacements, struct followed_path *path, int fd)
{
    const struct probed_file *old = path->latest;
    bool is_other_build = error_discard(verify_file(old->plan, old->planned, fd));

    struct symdb_error *error =
        is_other_build
            ? ask_for_plan(replacements, path, fd)
            : probe_newcomer(replacements->links, path,
                             probed_file_create(old->plan, old->planned, fd, &old->hooks));
    if (error)
        give_up_newcomer(replacements->links, path, fd, error);
}

void replacements_take_plan(struct replacements *replacements, struct plan *plan,
                            struct symdb_error *error)
{
    struct links *links = replacements->links;
    struct followed_path *path = replacements->awaited.path;
    int fd = replacements->awaited.fd;
    struct plan *kept = must_calloc(1, sizeof(*kept));
    *kept = *plan;
    vec_push(&replacements->plans, kept);

    struct probed_file *file = NULL;
    if (!error)
        error = load_other_build(links, kept, fd, &file);
    if (!error)
        error = probe_newcomer(links, path, file);
    if (error)
        give_up_newcomer(links, path, fd, error);

    path->is_rewrite_handled = path->latest->is_retired;
    stop_awaiting(replacements);
}

/* One process's probes can't be tried on a new mapping. Setting them again puts them on the copy,
 * if there is one, and costs no hit unless the process has them already. */
static void follow_copy_up(struct links *links, struct probed_file *file)
{
    if (!links->pid || file->awaits_writer || !is_on_overlay(file->fd) ||
        coverage_reaches_process(file, links->pid))
        return;
    probed_file_explain_miss(
        file,
        "its overlay copied the file up, and the copy may have run before its probes were set");
    if (!error_discard(links_attach_again(links, file)))
        run_say(links->options, RUN_NOTE,
                "%s may have been copied up by its overlay, so its probes are set again",
                file->path);
}

static void wait_for_newcomer(const struct replacements *replacements, struct followed_path *path,
                              const struct stat *now, bool is_open)
{
    if (++path->failed_looks != PATIENCE_LOOKS)
        return;
    run_say(replacements->links->options, RUN_WARNING,
            "%s was replaced, and the new file is not probed while it %s", path->first->path,
            is_open ? "is open for writing" : "can't be read");
    if (!is_open)
        path->handled = *now;
}

static void look_at(struct replacements *replacements, struct followed_path *path)
{
    /* A new file is left alone until two looks find it the same. */
    struct stat now = status_at(path->first->path);
    bool has_settled = now.st_ino && is_unchanged(&path->polled, &now);
    bool is_new = !is_unchanged(&path->handled, &now) ||
                  (path->latest->is_retired && !path->is_rewrite_handled);
    path->polled = now;
    if (!is_new || !has_settled)
        return;

    AUTO_CLOSE int fd = open_regular(HOST_ROOT, path->first->path);
    struct probed_file *known = fd < 0 ? NULL : find_probed(replacements->links, fd);
    if (fd < 0 || (!known && take_lease(fd) == LEASE_BUSY)) {
        wait_for_newcomer(replacements, path, &now, fd >= 0);
        return;
    }

    path->handled = now;
    path->failed_looks = 0;
    if (known) {
        path->latest = known;
        follow_copy_up(replacements->links, known);
    } else {
        take_over(replacements, path, fd);
    }
    path->is_rewrite_handled = path->latest->is_retired;
}

void replacements_poll(struct replacements *replacements)
{
    vec_each (path, &replacements->paths)
        if (!replacements->awaited.path)
            look_at(replacements, path);
}

bool replacements_are_due(const struct replacements *replacements)
{
    if (replacements->awaited.path)
        return true;

    vec_each (path, &replacements->paths)
        if (path->polled.st_ino && path->failed_looks < PATIENCE_LOOKS &&
            !is_unchanged(&path->handled, &path->polled))
            return true;
    return false;
}

void replacements_deinit(struct replacements *replacements)
{
    stop_awaiting(replacements);
    vec_each (plan, &replacements->plans) {
        plan_deinit(*plan);
        free(*plan);
    }
    free(replacements->plans.at);
    free(replacements->paths.at);
}
