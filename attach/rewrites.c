#include "attach/rewrites.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    GIVING_UP_MICROSECONDS = 10000 /* by then, an open() that does not wait has returned */
};

bool rewrites_guard(int fd)
{
    return !fcntl(fd, F_SETLEASE, F_RDLCK) || errno != EAGAIN;
}

void rewrites_let_go(int fd)
{
    fcntl(fd, F_SETLEASE, F_UNLCK);
}

/* `touch` breaks a lease too, but does not wait for it, and writes nothing. Whoever does wait
 * counts as having the file open already. */
static bool is_writer_waiting(int fd)
{
    if (rewrites_guard(fd))
        return false;
    usleep(GIVING_UP_MICROSECONDS);
    return !rewrites_guard(fd);
}

static bool has_writer(struct probed_file *file)
{
    bool is_leased = fcntl(file->fd, F_GETLEASE) == F_RDLCK;
    bool was_leased = file->is_leased;
    file->is_leased = is_leased;
    if (is_leased || !was_leased)
        return false;
    if (is_writer_waiting(file->fd))
        return true;

    rewrites_let_go(file->fd);
    file->is_leased = rewrites_guard(file->fd);
    return !file->is_leased;
}

static bool has_other_code(struct probed_file *file)
{
    struct stat status;
    if (file->is_leased || fstat(file->fd, &status) ||
        !compare_times(status.st_ctim, file->changed))
        return false;
    file->changed = status.st_ctim;
    return (uint64_t)status.st_size != file->key.size ||
           error_discard(verify_file(file->plan, file->planned, file->fd));
}

void rewrites_attend(const struct links *links)
{
    vec_each (each, &links->files) {
        struct probed_file *file = *each;
        if (file->is_retired || !(has_writer(file) || has_other_code(file)))
            continue;

        links_detach_file(links, file);
        rewrites_let_go(file->fd);
        file->is_retired = true;
        probed_file_suspect(file, "the file was written over, and its probes were taken off");
        run_say(links->options, RUN_WARNING,
                "%s is being written over, so its probes are taken off%s", file->path,
                links->options->follows_paths ? " until it is whole" : "; start symtap again");
    }
}
