#include "symdb/files/process.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "symdb/base/text.h"

static const char DELETED[] = " (deleted)";

/* A line of /proc/PID/maps: start-end rwxp offset major:minor inode path */
static bool parse_mapping(char *at, struct mapping *mapping)
{
    mapping->start.value = strtoull(at, &at, 16);
    mapping->end.value = strtoull(at + (*at != 0), &at, 16);
    if (strlen(at) < 6 || at[3] != 'x')
        return false;
    mapping->offset.bytes = strtoull(at + 5, &at, 16);
    mapping->device = strtoull(at, &at, 16) << 32;
    mapping->device |= strtoull(at + (*at != 0), &at, 16);
    mapping->inode = strtoull(at, &at, 10);
    at += strspn(at, " ");
    if (*at != '/')
        return false;
    mapping->path = must_strndup(at, strlen(at) - (ends_with(at, DELETED) ? strlen(DELETED) : 0));
    return true;
}

struct symdb_error *process_mappings(pid_t pid, mapping_list *mappings)
{
    AUTO_FREE char *path = must_format("/proc/%d/maps", pid);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT)
        return error_hint(error_new(SYMDB_FAILED, "there is no process %d", pid),
                          "pgrep -a NAME shows a program's process ids");
    AUTO_FREE char *lines = fd < 0 ? NULL : read_all(fd);
    if (!lines)
        return error_hint(error_errno("can't look into process %d", pid),
                          "another user's process takes root: use sudo");
    struct mapping mapping;
    for (char *rest = lines, *line; (line = strsep(&rest, "\n"));)
        if (parse_mapping(line, &mapping))
            vec_push(mappings, mapping);
    return NULL;
}

void mappings_deinit(mapping_list *mappings)
{
    vec_each (mapping, mappings)
        free(mapping->path);
    free(mappings->at);
    *mappings = (mapping_list){0};
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat x, y;
    return !stat(a, &x) && !stat(b, &y) && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

int process_open_root(pid_t pid)
{
    AUTO_FREE char *root = must_format("/proc/%d/root", pid);
    AUTO_FREE char *mounts = must_format("/proc/%d/ns/mnt", pid);
    if (is_same_file(root, "/") && is_same_file(mounts, "/proc/self/ns/mnt"))
        return HOST_ROOT;
    return open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static int open_if_inode(int root, const char *path, uint64_t inode)
{
    struct stat status;
    int fd = open_regular(root, path);
    if (fd < 0 || (!fstat(fd, &status) && status.st_ino == inode))
        return fd;
    close(fd);
    errno = ESTALE;
    return -1;
}

int process_open_mapping(pid_t pid, const struct mapping *mapping)
{
    AUTO_FREE char *link = must_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
                                       mapping->start.value, mapping->end.value);
    int fd = open_regular(HOST_ROOT, link);
    if (fd >= 0)
        return fd;
    /* Only root may follow those links, and only while the process lives. */
    AUTO_FREE char *exe = must_format("/proc/%d/exe", pid);
    AUTO_CLOSE int root = process_open_root(pid);
    fd = open_if_inode(root, mapping->path, mapping->inode);
    return fd >= 0 ? fd : open_if_inode(HOST_ROOT, exe, mapping->inode);
}

static bool is_first_of_its_file(const mapping_list *mappings, const struct mapping *mapping)
{
    const struct mapping *first = mappings->at;
    while (first->inode != mapping->inode || first->device != mapping->device)
        first++;
    return first == mapping && mapping->inode;
}

struct symdb_error *process_files(pid_t pid, elf_files *files)
{
    mapping_list mappings = {0};
    TRY(process_mappings(pid, &mappings));
    AUTO_FREE char *exe = must_format("/proc/%d/exe", pid);
    struct stat program = {0}, status;
    stat(exe, &program);
    vec_each (mapping, &mappings) {
        struct elf_file *file;
        if (!is_first_of_its_file(&mappings, mapping) ||
            error_discard(elf_file_adopt(process_open_mapping(pid, mapping), mapping->path, &file)))
            continue;
        vec_push(files, file);
        if (!fstat(file->fd, &status) && status.st_ino == program.st_ino &&
            status.st_dev == program.st_dev) {
            files->at[files->count - 1] = files->at[0];
            files->at[0] = file;
        }
    }
    mappings_deinit(&mappings);
    if (!files->count)
        return error_hint(
            error_new(SYMDB_FAILED, "process %d maps no 64-bit program that can be read", pid),
            "it may be a kernel thread, or have ended");
    return NULL;
}

static char *ask_loader(const char *loader, const char *program)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return NULL;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    const char *arguments[] = {loader, "--list", program, NULL};
    pid_t child;
    int failed = posix_spawn(&child, loader, &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    char *listing = read_all(ends[0]);
    close(ends[0]);
    if (!failed)
        waitpid(child, NULL, 0);
    return listing;
}

void command_libraries(const struct elf_file *program, elf_files *files)
{
    const Elf64_Phdr *segment = elf_segment_of_type(program, PT_INTERP);
    const char *loader = segment ? bytes_string(program->image, segment->p_offset) : NULL;
    AUTO_FREE char *real = realpath(program->path, NULL);
    AUTO_FREE char *listing = loader && real ? ask_loader(loader, real) : NULL;
    /* Each line is "NAME => PATH (ADDRESS)" or "PATH (ADDRESS)". */
    for (char *rest = listing, *line; (line = strsep(&rest, "\n"));) {
        char *arrow = strstr(line, " => "), *address = strrchr(line, '(');
        char *path = arrow ? arrow + 4 : line + strspn(line, "\t ");
        struct elf_file *file;
        if (!address || address <= path)
            continue;
        address[-1] = 0;
        if ((arrow || strchr(path, '/')) && !error_discard(elf_file_open(path, &file)))
            vec_push(files, file);
    }
}
