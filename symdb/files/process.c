#include "symdb/files/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "symdb/base/text.h"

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
    if (has_program(pid))
        return pid;

    AUTO_FREE char *path = must_format("/proc/%d/task", pid);
    DIR *threads = opendir(path);
    if (!threads)
        return pid;

    pid_t found = 0;
    for (struct dirent *entry = readdir(threads); entry; entry = readdir(threads)) {
        uint64_t id;
        if (parse_number(entry->d_name, &id) && has_program((pid_t)id)) {
            found = (pid_t)id;
            break;
        }
    }
    closedir(threads);
    return found ?: pid;
}

/* For the caller to free. */
static char *proc_path(pid_t pid, const char *name)
{
    return must_format("/proc/%d/%s", live_thread(pid), name);
}

/* Skips one separator, if the line goes on, and reads a hex number. */
static uint64_t take_next_hex(char **at)
{
    if (**at)
        (*at)++;
    return strtoull(*at, at, 16);
}

/* A line of /proc/PID/maps: start-end rwxp offset major:minor inode path. False unless it is an
 * executable mapping of a file. */
static bool parse_mapping(char *at, struct mapping *mapping)
{
    mapping->start.value = strtoull(at, &at, 16);
    mapping->end.value = take_next_hex(&at);

    if (strlen(at) <= strlen(" rwxp") || at[strlen(" rw")] != 'x')
        return false;
    at += strlen(" rwxp");

    mapping->offset.bytes = take_next_hex(&at);
    uint64_t major_number = take_next_hex(&at);
    uint64_t minor_number = take_next_hex(&at);
    mapping->device = major_number << 32 | minor_number;
    mapping->inode = strtoull(at, &at, 10);

    at += strspn(at, " ");
    if (*at != '/')
        return false;

    size_t length = strlen(at);
    if (ends_with(at, DELETED))
        length -= strlen(DELETED);
    mapping->path = must_strndup(at, length);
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

    for (char *rest = lines; rest;) {
        struct mapping mapping;
        if (parse_mapping(strsep(&rest, "\n"), &mapping))
            vec_push(mappings, mapping);
    }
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
    if (root < 0)
        return path;

    AUTO_FREE char *folder = shown_path(root);
    bool is_inside = starts_with(path, folder) && path[strlen(folder)] == '/';
    return is_inside ? path + strlen(folder) : path;
}

int root_of_file(int root, const struct elf_file *file)
{
    if (root == HOST_ROOT || path_in_root(root, file->path) != file->path)
        return root;

    struct file_id id = file_id_of(file->fd);
    AUTO_CLOSE int inside = open_regular(root, file->path);
    if (same_file(id, file_id_of(inside)))
        return root;
    return same_file(id, file_id_at(file->path)) ? HOST_ROOT : root;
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
    AUTO_FREE char *symlink_path = proc_path(pid, name);
    int fd = open_regular(HOST_ROOT, symlink_path);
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

    /* Only root may follow the symlinks in map_files, and only while the process lives. */
    AUTO_FREE char *exe = proc_path(pid, "exe");
    AUTO_CLOSE int root = process_open_root(pid);
    int searched_root = root == LOST_ROOT ? HOST_ROOT : root;
    fd = open_if_inode(searched_root, path_in_root(root, mapping->path), mapping->inode);
    if (fd >= 0)
        return fd;

    return open_if_inode(HOST_ROOT, exe, mapping->inode);
}

static bool is_first_of_its_file(const mapping_list *mappings, const struct mapping *mapping)
{
    const struct mapping *first = mappings->at;
    while (first->inode != mapping->inode || first->device != mapping->device)
        first++;
    return first == mapping && mapping->inode;
}

/* NULL, with a warning, if the file can't be used. There is no warning for one that is no ELF
 * file, such as a JIT's. */
static struct elf_file *mapped_file(struct env *env, pid_t pid, const struct mapping *mapping)
{
    int fd = process_open_mapping(pid, mapping);
    if (fd < 0) {
        env_warn(env, "%s is left out: process %d maps it, but it is gone or can't be opened%s",
                 mapping->path, pid, geteuid() ? "; try sudo" : "");
        return NULL;
    }

    char magic[SELFMAG];
    if (pread(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0) {
        close(fd);
        return NULL;
    }

    struct elf_file *file;
    env_warn_of(env, elf_file_adopt(fd, mapping->path, &file));
    return file;
}

/* What was first moves to the end. */
static void add_as_first(elf_files *files, struct elf_file *file)
{
    vec_push(files, file);
    files->at[files->count - 1] = files->at[0];
    files->at[0] = file;
}

/* A program that has moved all of its code to huge pages has no executable mapping left. */
static void add_unmapped_program(const char *exe, elf_files *files)
{
    struct elf_file *file;
    int fd = open_regular(HOST_ROOT, exe);
    AUTO_FREE char *path = shown_path(fd);
    if (!error_discard(elf_file_adopt(fd, path, &file)))
        add_as_first(files, file);
}

struct symdb_error *process_files(struct env *env, pid_t pid, elf_files *files)
{
    mapping_list mappings = {0};
    TRY(process_mappings(pid, &mappings));

    AUTO_FREE char *exe = proc_path(pid, "exe");
    struct file_id program = file_id_at(exe);
    vec_each (mapping, &mappings) {
        if (!is_first_of_its_file(&mappings, mapping))
            continue;
        struct elf_file *file = mapped_file(env, pid, mapping);
        if (!file)
            continue;

        if (same_file(file_id_of(file->fd), program))
            add_as_first(files, file);
        else
            vec_push(files, file);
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
