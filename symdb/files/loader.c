/* Asks a program's dynamic loader which libraries it would load, as ldd does. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "symdb/base/path.h"
#include "symdb/base/text.h"
#include "symdb/files/process.h"

enum {
    LONGEST_SILENCE_MS = 5000,
    LONGEST_LISTING = 16 << 20
};

static const char ARROW[] = " => ";

/* False if the writer falls silent, or goes on without end. */
static bool read_listing(int fd, struct text *listing)
{
    while (listing->length < LONGEST_LISTING) {
        struct pollfd input = {.fd = fd, .events = POLLIN};
        int ready = poll(&input, 1, LONGEST_SILENCE_MS);
        if (ready == 0)
            return false;

        char buffer[4096];
        ssize_t got = ready > 0 ? read(fd, buffer, sizeof(buffer)) : -1;
        if (got == 0)
            return true;
        if (got > 0)
            text_add_bytes(listing, buffer, (size_t)got);
        else if (errno != EINTR)
            return false;
    }
    return false;
}

/* Starts `loader --list program`, with its output going to `output`. */
static bool start_loader(const char *loader, const char *program, int output, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);

    const char *arguments[] = {loader, "--list", program, NULL};
    int failure = posix_spawn(child, loader, &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return !failure;
}

/* False if the loader had to be stopped: it waits for ever on a library that is a FIFO. */
static bool ask_loader(const char *loader, const char *program, struct text *listing)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return false;

    pid_t child;
    bool has_started = start_loader(loader, program, ends[1], &child);
    close(ends[1]);
    bool has_finished = read_listing(ends[0], listing);
    close(ends[0]);

    if (has_started) {
        if (!has_finished)
            kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    return has_finished;
}

/* Any other interpreter may not know --list, and would do its work one time too many. */
static bool is_loader(const char *path)
{
    return glob_matches("ld[-.0-9]*", path_base(path));
}

/* Cuts the path out of "NAME => PATH (ADDRESS)" or "PATH (ADDRESS)". NULL if the line has none. */
static const char *cut_path(char *line)
{
    char *arrow = strstr(line, ARROW);
    char *path = arrow ? arrow + strlen(ARROW) : line + strspn(line, "\t ");
    char *address = strrchr(line, '(');
    if (!address || address <= path)
        return NULL;

    address[-1] = 0;
    /* The vDSO is listed by a bare name. */
    return arrow || strchr(path, '/') ? path : NULL;
}

static void open_listed(char *listing, elf_files *files)
{
    for (char *rest = listing; rest;) {
        const char *path = cut_path(strsep(&rest, "\n"));
        struct elf_file *file;
        if (path && !error_discard(elf_file_open(path, &file)))
            vec_push(files, file);
    }
}

static struct symdb_error *not_searched(const struct elf_file *program, const char *loader,
                                        const char *why)
{
    return error_hint(error_new(SYMDB_FAILED,
                                "the libraries of %s are not searched, since its interpreter %s %s",
                                program->path, loader, why),
                      "name a library with -x");
}

struct symdb_error *command_libraries(const struct elf_file *program, elf_files *files)
{
    const Elf64_Phdr *segment = elf_segment_of_type(program, PT_INTERP);
    const char *loader = segment ? bytes_string(program->image, segment->p_offset) : NULL;
    AUTO_FREE char *real = realpath(program->path, NULL);
    if (!loader || !real)
        return NULL;
    if (!is_loader(loader))
        return not_searched(program, loader, "is no known loader");

    struct text output = {0};
    bool is_whole = ask_loader(loader, real, &output);
    AUTO_FREE char *listing = text_release(&output);
    open_listed(listing, files);

    if (!is_whole)
        return not_searched(program, loader, "did not finish listing them");
    return NULL;
}
