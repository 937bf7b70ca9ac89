#include "symdb/sites/targets.h"

#include <ctype.h>
#include <unistd.h>

#include "symdb/base/path.h"
#include "symdb/files/debuginfod.h"
#include "symdb/files/locate.h"
#include "symdb/files/process.h"

struct symdb *symdb_open(const struct symdb_options *options)
{
    struct symdb *db = must_calloc(1, sizeof(*db));
    env_init(&db->env, options);
    return db;
}

void symdb_close(struct symdb *db)
{
    if (!db)
        return;
    vec_each (module, &db->all)
        module_destroy(*module);
    vec_each (root, &db->roots)
        close_pointee(root);
    env_deinit(&db->env);
    free(db->targets.at);
    free(db->libraries.at);
    free(db->all.at);
    free(db->roots.at);
    free(db->command_name);
    free(db);
}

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

static struct symdb_error *add_file(struct symdb *db, struct elf_file *elf, int root,
                                    module_list *list)
{
    struct module *module;
    TRY(targets_adopt(db, elf, root, &module));
    vec_each (listed, list)
        if (*listed == module)
            return NULL;
    vec_push(list, module);
    return NULL;
}

static bool goes_by(const struct elf_file *file, const char *name)
{
    const struct section *dynamic = elf_section(file, ".dynamic");
    uint64_t soname = elf_dynamic_value(file, DT_SONAME);
    const char *own =
        dynamic && soname ? bytes_string(elf_linked_bytes(file, dynamic), soname) : NULL;
    if (strchr(name, '/'))
        return equal(file->path, name);
    return equal(path_base(file->path), name) ||
           library_is_called(own ?: path_base(file->path), name);
}

/* Those called `name` become targets; with no name, the first does and the rest go to `others`. */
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

static struct symdb_error *add_mapped(struct symdb *db, pid_t pid, const char *name,
                                      module_list *list, module_list *others)
{
    AUTO_VEC elf_files files = {0};
    TRY(process_files(&db->env, pid, &files));
    vec_push(&db->roots, process_open_root(pid));
    return add_files(db, &files, db->roots.at[db->roots.count - 1], name, list, others);
}

static struct symdb_error *add_by_build_id(struct symdb *db, const char *typed, module_list *list)
{
    AUTO_FREE char *id = must_strdup(typed);
    struct elf_file *elf;
    for (char *at = id; *at; at++)
        *at = (char)tolower((uint8_t)*at);
    if (strlen(id) < 4 || strlen(id) > 128 || strlen(id) % 2 || id[strspn(id, "0123456789abcdef")])
        return error_hint(error_new(SYMDB_USAGE, "'%s' is not a build-id", typed),
                          "it is an even number of hex digits, as readelf -n shows");
    for (const char *const *dir = db->env.options.debug_dirs; *dir; dir++) {
        AUTO_FREE char *path = must_format("%s/.build-id/%.2s/%s", *dir, id, id + 2);
        if (!error_discard(elf_file_open(path, &elf)) && equal(elf->build_id, id))
            return add_file(db, elf, HOST_ROOT, list);
        elf_file_close(elf);
    }
    struct symdb_error *cause = debuginfod_fetch(&db->env, DOWNLOAD_EXECUTABLE, id, &elf);
    if (!cause)
        return add_file(db, elf, HOST_ROOT, list);
    struct symdb_error *error =
        error_hint(error_new(SYMDB_FAILED, "no executable with build-id %s was found", id), "%s",
                   cause->message);
    error_discard(cause);
    return error;
}

static struct symdb_error *add_path(struct symdb *db, const char *path, module_list *list)
{
    struct elf_file *elf;
    TRY(elf_file_open(path, &elf));
    return add_file(db, elf, HOST_ROOT, list);
}

/* A library that the process has yet to load is looked for inside its root. */
static struct symdb_error *add_from_process(struct symdb *db, const char *name, module_list *list)
{
    TRY(add_mapped(db, db->process, name, list, list));
    int root = db->roots.at[db->roots.count - 1];
    int fd = list->count || root == HOST_ROOT || *name != '/' ? -1 : open_regular(root, name);
    struct elf_file *elf;
    if (fd < 0)
        return NULL;
    TRY(elf_file_adopt(fd, name, &elf));
    return add_file(db, elf, root, list);
}

static void add_from_command(struct symdb *db, const char *name, module_list *list)
{
    AUTO_FREE char *path = db->loader_failed ? NULL : locate_command(db->command_name);
    AUTO_VEC elf_files files = {0};
    struct elf_file *program;
    if (!path || error_discard(elf_file_open(path, &program)))
        return;
    struct symdb_error *error = command_libraries(program, &files);
    db->loader_failed = error != NULL;
    env_warn_of(&db->env, error);
    elf_file_close(program);
    error_discard(add_files(db, &files, HOST_ROOT, name, list, list));
}

/* `list` starts empty. */
static struct symdb_error *find_target(struct symdb *db, const char *name, module_list *list)
{
    uint64_t pid;
    AUTO_FREE char *path = NULL;
    if (starts_with(name, "buildid:"))
        return add_by_build_id(db, name + strlen("buildid:"), list);
    if (starts_with(name, "pid:")) {
        if (!parse_number(name + strlen("pid:"), &pid) || !pid || pid > INT32_MAX)
            return error_new(SYMDB_USAGE, "'%s' names no process: write pid:N", name);
        return add_mapped(db, (pid_t)pid, NULL, list, list);
    }
    if (db->process)
        TRY(add_from_process(db, name, list));
    else if (db->command_name && !strchr(name, '/') && access(name, F_OK))
        add_from_command(db, name, list);
    if (list->count)
        return NULL;
    TRY(locate_target(name, &path));
    return add_path(db, path, list);
}

struct symdb_error *symdb_add_target(struct symdb *db, const char *name)
{
    AUTO_VEC module_list found = {0};
    TRY(find_target(db, name, &found));
    vec_each (module, &found) {
        bool is_new = true;
        vec_each (known, &db->targets)
            is_new &= *known != *module;
        if (is_new)
            vec_push(&db->targets, *module);
    }
    return NULL;
}

void targets_look_in_process(struct symdb *db, pid_t pid)
{
    db->process = pid;
}

void targets_look_in_command(struct symdb *db, const char *command)
{
    db->command_name = must_strdup(command);
}

static struct symdb_error *add_implicit(struct symdb *db)
{
    if (db->process)
        return add_mapped(db, db->process, NULL, &db->targets, &db->libraries);
    AUTO_FREE char *path = db->command_name ? locate_command(db->command_name) : NULL;
    if (path)
        return add_path(db, path, &db->targets);
    if (db->command_name)
        return error_hint(
            error_new(SYMDB_FAILED, "there is no command called '%s' on PATH", db->command_name),
            "for a program in this folder, write ./%s", db->command_name);
    return error_hint(error_new(SYMDB_USAGE, "there is nothing to look for probes in"),
                      "give -x TARGET, -p PID or -- COMMAND");
}

struct symdb_error *targets_add_all(struct symdb *db)
{
    bool has_targets = db->targets.count;
    struct symdb_error *error = add_implicit(db);
    if (db->command_name)
        add_from_command(db, NULL, &db->libraries);
    return has_targets && error_discard(error) ? NULL : error;
}

static struct symdb_error *search_modules(const module_list *modules, const struct point *point,
                                          site_list *sites)
{
    struct symdb_error *first = NULL;
    vec_each (module, modules)
        first = error_first(first, point_sites(*module, point, sites));
    if (!sites->count || !first)
        return first;
    env_warn_of((*modules->at)->env, first);
    return NULL;
}

/* The last resort: the name may be only the end of a Rust path. */
static struct symdb_error *search_for_short_name(const module_list *modules,
                                                 const struct point *point, site_list *sites)
{
    struct point short_point = *point;
    short_point.omits_scopes = true;

    AUTO_VEC module_list with_rust = {0};
    vec_each (module, modules)
        if ((*module)->is_loaded && (*module)->index.header->rust_functions)
            vec_push(&with_rust, *module);
    if (with_rust.count)
        TRY(search_modules(&with_rust, &short_point, sites));
    return sites->count ? NULL : point_not_found(modules->at, modules->count, point);
}

struct symdb_error *targets_sites(struct symdb *db, const struct point *point, site_list *sites)
{
    AUTO_VEC module_list searched = {0};
    if (point->target) {
        TRY(find_target(db, point->target, &searched));
        TRY(search_modules(&searched, point, sites));
        return sites->count ? NULL : search_for_short_name(&searched, point, sites);
    }
    if (!db->targets.count) {
        TRY(add_implicit(db));
        db->searches_libraries = true;
    }
    TRY(search_modules(&db->targets, point, sites));
    if (sites->count)
        return NULL;
    if (db->searches_libraries && db->command_name && !db->libraries.count)
        add_from_command(db, NULL, &db->libraries);
    TRY(search_modules(&db->libraries, point, sites));
    vec_each (module, &db->targets)
        vec_push(&searched, *module);
    vec_each (module, &db->libraries)
        vec_push(&searched, *module);
    return sites->count ? NULL : search_for_short_name(&searched, point, sites);
}
