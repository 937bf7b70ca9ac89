#include "symdb/sites/find_target.h"

#include <ctype.h>
#include <fnmatch.h>
#include <unistd.h>

#include "symdb/base/path.h"
#include "symdb/base/target_names.h"
#include "symdb/files/debuginfod.h"
#include "symdb/files/locate.h"
#include "symdb/files/process.h"

/* In hex digits. */
enum {
    SHORTEST_BUILD_ID = 4,
    LONGEST_BUILD_ID = 128,
};

/* One module a file, whatever it is called: two would probe it twice. */
struct symdb_error *targets_adopt(struct symdb *db, struct elf_file *elf, int root,
                                  struct module **module)
{
    vec_each (known, &db->all) {
        if (same_file(file_id_of((*known)->elf->fd), file_id_of(elf->fd))) {
            elf_file_close(elf);
            *module = *known;
            return NULL;
        }
    }

    TRY(module_create(&db->env, elf, root, module));
    vec_push(&db->all, *module);
    return NULL;
}

void module_list_add(module_list *list, struct module *module)
{
    vec_each (listed, list)
        if (*listed == module)
            return;
    vec_push(list, module);
}

/* Takes over the file. */
static struct symdb_error *add_file(struct symdb *db, struct elf_file *elf, int root,
                                    module_list *list)
{
    struct module *module;
    TRY(targets_adopt(db, elf, root, &module));
    module_list_add(list, module);
    return NULL;
}

static struct symdb_error *add_path(struct symdb *db, const char *path, module_list *list)
{
    struct elf_file *elf;
    TRY(elf_file_open(path, &elf));
    return add_file(db, elf, HOST_ROOT, list);
}

/* NULL if it has none. */
static const char *soname_of(const struct elf_file *file)
{
    const struct section *dynamic = elf_section(file, ".dynamic");
    uint64_t offset = elf_dynamic_value(file, DT_SONAME);
    if (!dynamic || !offset)
        return NULL;
    return bytes_string(elf_linked_bytes(file, dynamic), offset);
}

static bool goes_by(const struct elf_file *file, const char *name)
{
    if (strchr(name, '/'))
        return equal(file->path, name);

    const char *base = path_base(file->path);
    return equal(base, name) || library_is_called(soname_of(file) ?: base, name);
}

/* Takes over the files, and keeps those called `name`, or all if that is NULL. The first file goes
 * to `list`, and the rest to `others`. */
static struct symdb_error *add_files(struct symdb *db, elf_files *files, int root, const char *name,
                                     module_list *list, module_list *others)
{
    struct symdb_error *error = NULL;
    vec_each (file, files) {
        if (error || (name && !goes_by(*file, name)))
            elf_file_close(*file);
        else
            error = add_file(db, *file, root, file == files->at ? list : others);
    }
    return error;
}

/* The files of a process or a command */

/* The root folder of the process that add_mapped has last looked into. */
static int last_root(const struct symdb *db)
{
    return db->roots.at[db->roots.count - 1];
}

/* As add_files, for those that a process maps. Its executable is the first. */
static struct symdb_error *add_mapped(struct symdb *db, pid_t pid, const char *name,
                                      module_list *list, module_list *others)
{
    AUTO_VEC elf_files files = {0};
    TRY(process_files(&db->env, pid, &files));

    vec_push(&db->roots, process_open_root(pid));
    return add_files(db, &files, last_root(db), name, list, others);
}

/* Among several processes, one that has ended or can't be read is passed over. */
static struct symdb_error *add_mapped_by_any(struct symdb *db, const char *name, module_list *list,
                                             module_list *others)
{
    struct symdb_error *first = NULL;
    bool some_succeeded = false;
    vec_each (pid, &db->processes) {
        struct symdb_error *error = add_mapped(db, *pid, name, list, others);
        some_succeeded |= !error;
        first = error_first(first, error);
    }

    if (!some_succeeded)
        return first;
    error_discard(first);
    return NULL;
}

static struct symdb_error *add_from_processes(struct symdb *db, const char *name, module_list *list)
{
    TRY(add_mapped_by_any(db, name, list, list));
    int root = last_root(db);
    if (list->count || root == HOST_ROOT || *name != '/')
        return NULL;

    /* A library that the process has yet to load is looked for inside its root. */
    int fd = open_regular(root, name);
    if (fd < 0)
        return NULL;

    struct elf_file *elf;
    TRY(elf_file_adopt(fd, name, &elf));
    return add_file(db, elf, root, list);
}

/* Adds the command's libraries that are called `name`, or all if that is NULL. */
static void add_from_command(struct symdb *db, const char *name, module_list *list)
{
    if (db->loader_failed)
        return;

    AUTO_FREE char *path = locate_command(db->command_name);
    struct elf_file *program;
    if (!path || error_discard(elf_file_open(path, &program)))
        return;

    AUTO_VEC elf_files files = {0};
    struct symdb_error *error = command_libraries(program, &files);
    db->loader_failed = error != NULL;
    env_warn_of(&db->env, error);
    elf_file_close(program);

    error_discard(add_files(db, &files, HOST_ROOT, name, list, list));
}

void find_command_libraries(struct symdb *db)
{
    add_from_command(db, NULL, &db->libraries);
}

struct symdb_error *find_implicit_target(struct symdb *db)
{
    if (db->processes.count)
        return add_mapped_by_any(db, NULL, &db->targets, &db->libraries);

    const char *command = db->command_name;
    if (!command) {
        struct symdb_error *error =
            error_new(SYMDB_USAGE, "there is nothing to look for probes in");
        return error_hint(error, "give -x TARGET, -p PID or -- COMMAND");
    }

    AUTO_FREE char *path = locate_command(command);
    if (!path) {
        struct symdb_error *error =
            error_new(SYMDB_FAILED, "there is no command called '%s' on PATH", command);
        return error_hint(error, "for a program in this folder, write ./%s", command);
    }
    return add_path(db, path, &db->targets);
}

/* Build-ids */

static bool is_build_id(const char *id)
{
    size_t length = strlen(id);
    if (length < SHORTEST_BUILD_ID || length > LONGEST_BUILD_ID || length % 2)
        return false;
    return strspn(id, "0123456789abcdef") == length;
}

/* NULL if no debug folder has the file. */
static struct elf_file *open_by_build_id(const struct env *env, const char *id)
{
    for (const char *const *dir = env->options.debug_dirs; *dir; dir++) {
        AUTO_FREE char *path = must_format("%s/.build-id/%.2s/%s", *dir, id, id + 2);
        struct elf_file *elf;
        if (error_discard(elf_file_open(path, &elf)))
            continue;
        if (equal(elf->build_id, id))
            return elf;
        elf_file_close(elf);
    }
    return NULL;
}

static struct symdb_error *fetch_by_build_id(struct env *env, const char *id, struct elf_file **elf)
{
    struct symdb_error *cause = debuginfod_fetch(env, DOWNLOAD_EXECUTABLE, id, elf);
    if (!cause)
        return NULL;

    struct symdb_error *error =
        error_new(SYMDB_FAILED, "no executable with build-id %s was found", id);
    error_hint(error, "%s", cause->message);
    error_discard(cause);
    return error;
}

static struct symdb_error *add_by_build_id(struct symdb *db, const char *typed, module_list *list)
{
    AUTO_FREE char *id = must_strdup(typed);
    for (char *at = id; *at; at++)
        *at = (char)tolower((uint8_t)*at);
    if (!is_build_id(id)) {
        struct symdb_error *error = error_new(SYMDB_USAGE, "'%s' is not a build-id", typed);
        return error_hint(error, "it is an even number of hex digits, as readelf -n shows");
    }

    struct elf_file *elf = open_by_build_id(&db->env, id);
    if (!elf)
        TRY(fetch_by_build_id(&db->env, id, &elf));
    return add_file(db, elf, HOST_ROOT, list);
}

/* Any name */

static struct symdb_error *add_by_pid(struct symdb *db, const char *name, module_list *list)
{
    uint64_t pid;
    if (!parse_number(name + strlen(PROCESS_PREFIX), &pid) || !pid || pid > INT32_MAX)
        return error_new(SYMDB_USAGE, "'%s' names no process: write pid:N", name);
    return add_mapped(db, (pid_t)pid, NULL, list, list);
}

static bool may_name_library(const char *name)
{
    return !strchr(name, '/') && access(name, F_OK) != 0;
}

struct symdb_error *find_target(struct symdb *db, const char *name, module_list *list)
{
    if (starts_with(name, "buildid:"))
        return add_by_build_id(db, name + strlen("buildid:"), list);
    if (starts_with(name, PROCESS_PREFIX))
        return add_by_pid(db, name, list);

    /* What the process or command itself loads comes before other files of that name. */
    if (db->processes.count)
        TRY(add_from_processes(db, name, list));
    else if (db->command_name && may_name_library(name))
        add_from_command(db, name, list);
    if (list->count)
        return NULL;

    AUTO_FREE char *path = NULL;
    TRY(locate_target(name, &path));
    return add_path(db, path, list);
}

/* Libraries by a glob */

static bool library_matches(const struct elf_file *file, const char *glob)
{
    if (strchr(glob, '/'))
        return !fnmatch(glob, file->path, 0);

    const char *soname = soname_of(file);
    return !fnmatch(glob, path_base(file->path), 0) || (soname && !fnmatch(glob, soname, 0));
}

static struct symdb_error *add_needed_by(struct symdb *db, const module_list *programs,
                                         module_list *list)
{
    vec_each (program, programs) {
        AUTO_VEC elf_files files = {0};
        env_warn_of(&db->env, command_libraries((*program)->elf, &files));
        TRY(add_files(db, &files, HOST_ROOT, NULL, list, list));
    }
    return NULL;
}

static struct symdb_error *add_libraries(struct symdb *db, const char *program, module_list *list)
{
    AUTO_VEC module_list programs = {0};
    uint64_t pid;
    if (program && starts_with(program, PROCESS_PREFIX) &&
        parse_number(program + strlen(PROCESS_PREFIX), &pid))
        return add_mapped(db, (pid_t)pid, NULL, &programs, list);
    if (db->processes.count)
        return add_mapped_by_any(db, NULL, &programs, list);

    if (program) {
        TRY(find_target(db, program, &programs));
        return add_needed_by(db, &programs, list);
    }
    if (!db->targets.count)
        TRY(find_implicit_target(db));
    return add_needed_by(db, &db->targets, list);
}

struct symdb_error *find_libraries(struct symdb *db, const char *program, const char *glob,
                                   module_list *list)
{
    AUTO_VEC module_list libraries = {0};
    TRY(add_libraries(db, program, &libraries));

    AUTO_TEXT struct text names = {0};
    vec_each (library, &libraries) {
        if (library_matches((*library)->elf, glob))
            module_list_add(list, *library);
        text_separate(&names, ", ");
        text_add(&names, path_base((*library)->elf->path));
    }
    if (list->count)
        return NULL;

    struct symdb_error *error =
        error_new(SYMDB_NO_MATCH, "no library of %s matches '%s'", program ?: "the target", glob);
    return error_hint(error, "it has %s", names.length ? text_string(&names) : "none");
}
