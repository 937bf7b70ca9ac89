#include "symdb/files/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "symdb/base/path.h"
#include "symdb/base/text.h"

enum {
    LOADER_SECONDS = 5,
    LONGEST_LISTING = 16 << 20
};

static const char DELETED[] = " (deleted)";

static bool has_program(pid_t thread)
{
    AUTO_FREE char *exe = must_format("/proc/%d/exe", thread);
    char first;
    return readlink(exe, &first, 1) >= 0 || errno != ENOENT;
}

/* Once the main thread has ended, /proc shows a process's files only under its other threads. */
static pid_t live_thread(pid_t pid)
{
    AUTO_FREE char *path = must_format("/proc/%d/task", pid);
    DIR *threads = has_program(pid) ? NULL : opendir(path);
    uint64_t id;
    if (!threads)
        return pid;
    pid_t found = 0;
    for (struct dirent *entry; !found && (entry = readdir(threads));)
        if (parse_number(entry->d_name, &id) && has_program((pid_t)id))
            found = (pid_t)id;
    closedir(threads);
    return found ?: pid;
}

/* For the caller to free. */
static char *proc_path(pid_t pid, const char *name)
{
    return must_format("/proc/%d/%s", live_thread(pid), name);
}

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
    AUTO_FREE char *path = proc_path(pid, "maps");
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

int process_open_root(pid_t pid)
{
    AUTO_FREE char *root = proc_path(pid, "root");
    AUTO_FREE char *mounts = proc_path(pid, "ns/mnt");
    if (same_file(file_id_at(root), file_id_at("/")) &&
        same_file(file_id_at(mounts), file_id_at("/proc/self/ns/mnt")))
        return HOST_ROOT;
    int fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? LOST_ROOT : fd;
}

char *shown_path(int fd)
{
    char path[PATH_MAX];
    ssize_t length = readlink(fd_path(fd).text, path, sizeof(path));
    return must_strndup(path, (size_t)MAX(length, 0));
}

const char *path_in_root(int root, const char *path)
{
    AUTO_FREE char *folder = root < 0 ? NULL : shown_path(root);
    bool is_inside = folder && starts_with(path, folder) && path[strlen(folder)] == '/';
    return is_inside ? path + strlen(folder) : path;
}

int root_of_file(int root, const struct elf_file *file)
{
    if (root == HOST_ROOT || path_in_root(root, file->path) != file->path)
        return root;
    AUTO_CLOSE int inside = open_regular(root, file->path);
    struct file_id id = file_id_of(file->fd);
    return !same_file(id, file_id_of(inside)) && same_file(id, file_id_at(file->path)) ? HOST_ROOT
                                                                                       : root;
}

static int open_if_inode(int root, const char *path, uint64_t inode)
{
    int fd = open_recorded(root, path);
    if (fd < 0 || file_id_of(fd).inode == inode)
        return fd;
    close(fd);
    errno = ESTALE;
    return -1;
}

/* After an exec or a dlclose, another file may be at the same addresses. An overlay shows another
 * inode than the mapping does, so the path counts too. */
static int open_by_addresses(pid_t pid, const struct mapping *mapping)
{
    AUTO_FREE char *name =
        must_format("map_files/%" PRIx64 "-%" PRIx64, mapping->start.value, mapping->end.value);
    AUTO_FREE char *link = proc_path(pid, name);
    int fd = open_regular(HOST_ROOT, link);
    if (fd < 0 || file_id_of(fd).inode == mapping->inode)
        return fd;
    AUTO_FREE char *shown = shown_path(fd);
    const char *rest = starts_with(shown, mapping->path) ? shown + strlen(mapping->path) : NULL;
    if (equal(rest, "") || equal(rest, DELETED))
        return fd;
    close(fd);
    return -1;
}

int process_open_mapping(pid_t pid, const struct mapping *mapping)
{
    int fd = open_by_addresses(pid, mapping);
    if (fd >= 0)
        return fd;
    /* Only root may follow those links, and only while the process lives. */
    AUTO_FREE char *exe = proc_path(pid, "exe");
    AUTO_CLOSE int root = process_open_root(pid);
    fd = open_if_inode(root == LOST_ROOT ? HOST_ROOT : root, path_in_root(root, mapping->path),
                       mapping->inode);
    return fd >= 0 ? fd : open_if_inode(HOST_ROOT, exe, mapping->inode);
}

static bool is_first_of_its_file(const mapping_list *mappings, const struct mapping *mapping)
{
    const struct mapping *first = mappings->at;
    while (first->inode != mapping->inode || first->device != mapping->device)
        first++;
    return first == mapping && mapping->inode;
}

/* NULL if the file can't be used. Only one that is no ELF file, such as a
 * JIT's, goes unmentioned. */
static struct elf_file *mapped_file(struct env *env, pid_t pid, const struct mapping *mapping)
{
    char magic[SELFMAG];
    struct elf_file *file;
    int fd = process_open_mapping(pid, mapping);
    if (fd < 0) {
        env_warn(env, "%s is left out: process %d maps it, but it is gone or can't be opened%s",
                 mapping->path, pid, geteuid() ? "; try sudo" : "");
        return NULL;
    }
    if (pread(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0) {
        close(fd);
        return NULL;
    }
    struct symdb_error *error = elf_file_adopt(fd, mapping->path, &file);
    if (!error)
        return file;
    env_warn_of(env, error);
    return NULL;
}

/* A program that has moved all of its code to huge pages has no executable mapping left. */
static void add_unmapped_program(const char *exe, elf_files *files)
{
    struct elf_file *file;
    int fd = open_regular(HOST_ROOT, exe);
    AUTO_FREE char *path = shown_path(fd);
    if (error_discard(elf_file_adopt(fd, path, &file)))
        return;
    vec_push(files, file);
    files->at[files->count - 1] = files->at[0];
    files->at[0] = file;
}

struct symdb_error *process_files(struct env *env, pid_t pid, elf_files *files)
{
    mapping_list mappings = {0};
    TRY(process_mappings(pid, &mappings));
    AUTO_FREE char *exe = proc_path(pid, "exe");
    struct file_id program = file_id_at(exe);
    vec_each (mapping, &mappings) {
        struct elf_file *file =
            is_first_of_its_file(&mappings, mapping) ? mapped_file(env, pid, mapping) : NULL;
        if (!file)
            continue;
        vec_push(files, file);
        if (same_file(file_id_of(file->fd), program)) {
            files->at[files->count - 1] = files->at[0];
            files->at[0] = file;
        }
    }
    mappings_deinit(&mappings);

    if (!files->count || !same_file(file_id_of(files->at[0]->fd), program))
        add_unmapped_program(exe, files);
    if (!files->count)
        return error_hint(
            error_new(SYMDB_FAILED, "process %d maps no 64-bit program that can be read", pid),
            "it may be a kernel thread, or have ended");
    return NULL;
}

/* False if the writer falls silent, or goes on without end. */
static bool read_listing(int fd, struct text *listing)
{
    char buffer[4096];
    while (listing->length < LONGEST_LISTING) {
        int ready = poll(&(struct pollfd){fd, POLLIN, 0}, 1, LOADER_SECONDS * 1000);
        ssize_t got = ready > 0 ? read(fd, buffer, sizeof(buffer)) : -1;
        if (got == 0)
            return true;
        if (got > 0)
            text_add_bytes(listing, buffer, (size_t)got);
        else if (!ready || errno != EINTR)
            break;
    }
    return false;
}

/* False if the loader had to be stopped: it waits for ever on a library that is a FIFO. */
static bool ask_loader(const char *loader, const char *program, struct text *listing)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return false;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    const char *arguments[] = {loader, "--list", program, NULL};
    pid_t child;
    int failed = posix_spawn(&child, loader, &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    bool has_finished = read_listing(ends[0], listing);
    close(ends[0]);
    if (!failed && !has_finished)
        kill(child, SIGKILL);
    if (!failed)
        waitpid(child, NULL, 0);
    return has_finished;
}

/* Any other interpreter may not know --list, and would do its work one time too many. */
static bool is_loader(const char *path)
{
    return glob_matches("ld[-.0-9]*", path_base(path));
}

static void open_listed(char *listing, elf_files *files)
{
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

struct symdb_error *command_libraries(const struct elf_file *program, elf_files *files)
{
    const Elf64_Phdr *segment = elf_segment_of_type(program, PT_INTERP);
    const char *loader = segment ? bytes_string(program->image, segment->p_offset) : NULL;
    AUTO_FREE char *real = realpath(program->path, NULL);
    AUTO_TEXT struct text text = {0};
    if (!loader || !real)
        return NULL;
    bool is_whole = is_loader(loader) && ask_loader(loader, real, &text);
    AUTO_FREE char *listing = text_release(&text);
    open_listed(listing, files);
    if (is_whole)
        return NULL;
    return error_hint(
        error_new(SYMDB_FAILED, "the libraries of %s are not searched, since its interpreter %s %s",
                  program->path, loader,
                  is_loader(loader) ? "did not finish listing them" : "is no known loader"),
        "name a library with -x");
}
