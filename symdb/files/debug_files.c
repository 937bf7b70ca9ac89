#include "symdb/files/debug_files.h"

#include <errno.h>
#include <libdeflate.h>

#include "symdb/base/path.h"
#include "symdb/base/text.h"
#include "symdb/files/debuginfod.h"
#include "symdb/files/inputs.h"
#include "symdb/files/process.h"

static const char SYSTEM_DEBUG[] = "/usr/lib/debug";

/* What the wanted file must be, and the search for it. */
struct search {
    struct debug_files *files;
    const char *build_id;
    bool has_crc;
    uint32_t crc;
    struct bytes sup_checksum;
    const char *needed_section;
    bool quiet, wants_dwarf;
    struct elf_file *found, *symbols_only;
    int found_in; /* a root */
};

struct dwo_file {
    struct elf_file *file;
    struct debug_sections debug;
};

/* DWARF 5's .debug_sup: the supplementary file's name and checksum. */
static const char *read_sup(const struct elf_file *file, struct bytes *checksum)
{
    struct cursor c = cursor_at(elf_section_bytes(file, ".debug_sup"), 3);
    const char *name = cursor_string(&c);
    *checksum = cursor_take(&c, cursor_uleb(&c));
    return name;
}

/* A build can be given any build-id, so an equal one does not prove that the code is the same. */
static bool has_other_code(const struct elf_file *binary, const struct elf_file *file)
{
    const struct section *code = elf_section(binary, ".text");

    /* BOLT may rewrite each function in its own place. */
    if (elf_section(binary, ".note.bolt_info") && !elf_section(file, ".note.bolt_info"))
        return true;

    vec_each (section, &file->sections)
        if (code && equal(section->name, ".text"))
            return section->header.sh_addr != code->header.sh_addr ||
                   section->header.sh_size != code->header.sh_size;
    return false;
}

static const char *mismatch(const struct search *search, const struct elf_file *file)
{
    struct bytes checksum;
    if (search->needed_section)
        return elf_section(file, search->needed_section) ? NULL : "holds no split DWARF";
    if (search->sup_checksum.size) {
        read_sup(file, &checksum);
        bool same = checksum.size == search->sup_checksum.size &&
                    !memcmp(checksum.data, search->sup_checksum.data, checksum.size);
        return same ? NULL : "belongs to another build (its checksum differs)";
    }
    if (search->build_id && !equal(file->build_id, search->build_id))
        return "belongs to another build (its build-id differs)";
    if (!search->build_id &&
        !(search->has_crc &&
          libdeflate_crc32(0, file->image.data, file->image.size) == search->crc))
        return "belongs to another build (its CRC differs)";
    if (search->wants_dwarf && has_other_code(search->files->binary, file))
        return "belongs to another build (its code has another place or size, or was rewritten "
               "since)";
    if (file->is_cut)
        return "is cut short";
    return elf_has_dwarf(file) || elf_section(file, ".symtab") || elf_section(file, ".debug_str")
               ? NULL
               : "holds no debug information";
}

static void try_in_root(struct search *search, int root, const char *path)
{
    struct elf_file *file = NULL;
    if (search->found)
        return;
    int fd = open_recorded(root, path);
    bool absent = fd < 0 && (errno == ENOENT || errno == ENOTDIR);
    const char *why = absent            ? "not there"
                      : errno == EINVAL ? "not a regular file"
                                        : strerror(errno);
    if (fd >= 0)
        why = error_discard(elf_file_adopt(fd, path, &file)) ? "is not a sound ELF file"
                                                             : mismatch(search, file);
    if (!why && search->wants_dwarf && !elf_has_dwarf(file)) {
        why = "holds only symbols";
        if (!search->symbols_only && !elf_section(search->files->binary, ".symtab")) {
            search->symbols_only = file;
            file = NULL;
        }
    }
    if (!why) {
        search->found = file;
        search->found_in = root;
        return;
    }
    elf_file_close(file);
    if (!search->quiet)
        vec_push(&search->files->tried,
                 must_format("%s%s: %s", path, root == HOST_ROOT ? "" : " (in the process's root)",
                             why));
}

/* A path that is made from what a file records, or from where it lies, stays in
 * that file's root. */
PRINTF(3, 4) static void try_path(struct search *search, int root, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *path = must_vformat(format, args);
    va_end(args);
    try_in_root(search, root, path);
}

/* A folder of debug files is tried inside the process's root, and then on the host. */
static void try_folder(struct search *search, const char *folder, const char *name)
{
    AUTO_FREE char *path = path_beneath(folder, name);
    if (search->files->root != HOST_ROOT)
        try_in_root(search, search->files->root, path);
    try_in_root(search, HOST_ROOT, path);
}

static void try_debug_dirs(struct search *search, const char *name)
{
    for (const char *const *dir = search->files->env->options.debug_dirs; *dir; dir++)
        try_folder(search, *dir, name);
}

static void try_build_id(struct search *search)
{
    const char *id = search->build_id;
    if (!id || strlen(id) < 4)
        return;
    AUTO_FREE char *name = must_format(".build-id/%.2s/%s.debug", id, id + 2);
    try_debug_dirs(search, name);
    try_folder(search, SYSTEM_DEBUG, name);
}

static void try_debuginfod(struct search *search)
{
    if (search->found || !search->build_id)
        return;
    struct symdb_error *error =
        debuginfod_fetch(search->files->env, "debuginfo", search->build_id, &search->found);
    search->found_in = HOST_ROOT;
    if (!error && search->wants_dwarf && has_other_code(search->files->binary, search->found)) {
        error = error_new(SYMDB_FAILED, "debuginfod: %s %s", search->found->path,
                          mismatch(search, search->found));
        elf_file_close(search->found);
        search->found = NULL;
    }
    if (error)
        vec_push(&search->files->tried, must_strdup(error->message));
    /* A binary without DWARF says what was tried, but a missing supplementary file does not. */
    if (error && error->code != SYMDB_NO_MATCH && !search->wants_dwarf)
        env_warn(search->files->env, "%s", error->message);
    error_discard(error);
}

/* As the root names it. A mapping's path has no links in it already. */
static char *real_path(int root, const char *path)
{
    char *real = root == HOST_ROOT ? realpath(path, NULL) : NULL;
    return real ?: must_strdup(path_in_root(root, path));
}

static char *real_directory(int root, const char *path)
{
    AUTO_FREE char *real = real_path(root, path);
    return path_directory(real);
}

static struct elf_file *find_separate(struct debug_files *files)
{
    const struct elf_file *binary = files->binary;
    struct bytes link = elf_section_bytes(binary, ".gnu_debuglink");
    struct cursor c = cursor_at(link, link.size - 4);
    struct search search = {files, binary->build_id, link.size > 4, (uint32_t)cursor_uint(&c, 4)};
    AUTO_FREE char *directory = real_directory(files->root, binary->path);
    AUTO_FREE char *usual = must_format("%s.debug", path_base(binary->path));
    const char *name = (search.has_crc ? bytes_string(link, 0) : NULL) ?: usual;
    search.wants_dwarf = true;
    try_build_id(&search);
    if (search.has_crc || search.build_id) {
        AUTO_FREE char *mirrored = must_format("%s/%s", directory, name);
        try_path(&search, files->root, "%s/%s", directory, name);
        try_path(&search, files->root, "%s/.debug/%s", directory, name);
        try_folder(&search, SYSTEM_DEBUG, mirrored);
        try_debug_dirs(&search, name);
        try_debug_dirs(&search, mirrored);
        try_debug_dirs(&search, path_base(binary->path));
    }
    try_debuginfod(&search);
    if (!search.found)
        return search.symbols_only;
    elf_file_close(search.symbols_only);
    files->dwarf_root = search.found_in;
    return search.found;
}

static void find_alt(struct debug_files *files, const struct elf_file *dwarf)
{
    struct cursor c = cursor_at(elf_section_bytes(dwarf, ".gnu_debugaltlink"), 0);
    const char *name = cursor_string(&c);
    AUTO_FREE char *build_id = hex_of(cursor_take(&c, MIN(cursor_left(&c), 64)));
    struct search search = {files, *name ? build_id : NULL};
    if (!*name && !*(name = read_sup(dwarf, &search.sup_checksum)))
        return;
    AUTO_FREE char *directory = real_directory(files->dwarf_root, dwarf->path);
    AUTO_FREE char *path = path_join(directory, name);
    const char *installed = starts_with(path, SYSTEM_DEBUG) ? path + strlen(SYSTEM_DEBUG) : "";
    if (*installed == '/') {
        try_folder(&search, SYSTEM_DEBUG, installed);
        try_debug_dirs(&search, installed);
    } else {
        try_in_root(&search, files->dwarf_root, path);
    }
    try_debug_dirs(&search, path_base(name));
    try_build_id(&search);
    try_debuginfod(&search);
    files->alt = search.found;
    files->missing_alt = search.found ? NULL : must_strdup(name);
}

/* A package needs no check here: each unit in it is looked up by its id. */
static struct elf_file *find_package(struct debug_files *files, const struct elf_file *dwarf)
{
    struct search search = {files, .needed_section = ".debug_cu_index", .quiet = true};
    AUTO_FREE char *real = real_path(files->root, files->binary->path);
    AUTO_FREE char *name = must_format("%s.dwp", path_base(files->binary->path));
    try_path(&search, files->root, "%s.dwp", path_in_root(files->root, files->binary->path));
    try_path(&search, files->dwarf_root, "%s.dwp", dwarf == files->binary ? real : dwarf->path);
    try_debug_dirs(&search, name);
    return search.found;
}

void debug_files_init(struct debug_files *files, struct env *env, const struct elf_file *binary,
                      int root)
{
    *files = (struct debug_files){.env = env, .binary = binary, .root = root, .dwarf_root = root};
    pthread_mutex_init(&files->dwo_lock, NULL);
    if (!elf_has_dwarf(binary) && !env->ignores_debug_files)
        files->separate = find_separate(files);
    const struct elf_file *dwarf = debug_files_dwarf(files);
    if (dwarf) {
        find_alt(files, dwarf);
        files->package = find_package(files, dwarf);
    }
    input_watch(env, files->separate);
    input_watch(env, files->alt);
    input_watch(env, files->package);
}

const struct elf_file *debug_files_dwarf(const struct debug_files *files)
{
    const struct elf_file *file = files->separate ?: files->binary;
    return elf_has_dwarf(file) && !files->env->ignores_debug_files ? file : NULL;
}

/* With clang's -gsplit-dwarf=single the split unit is in the object file, beside a skeleton that
 * has not been relocated. */
static void keep_split_sections(struct elf_file *file)
{
    vec_each (section, &file->sections)
        if (!ends_with(section->name, ".dwo"))
            section->bytes = (struct bytes){0};
}

static struct dwo_file *find_dwo(struct debug_files *files, const char *path, const char *name)
{
    struct search search = {files, .needed_section = ".debug_info.dwo", .quiet = true};
    AUTO_FREE char *directory = real_directory(files->root, files->binary->path);
    try_debug_dirs(&search, name);
    try_debug_dirs(&search, path_base(name));
    try_in_root(&search, files->root, path);
    if (files->dwarf_root != files->root)
        try_in_root(&search, files->dwarf_root, path);
    try_path(&search, files->root, "%s/%s", directory, name);
    try_path(&search, files->root, "%s/%s", directory, path_base(name));
    struct dwo_file *dwo = must_calloc(1, sizeof(*dwo));
    if ((dwo->file = search.found)) {
        keep_split_sections(dwo->file);
        debug_sections_init(&dwo->debug, NULL, dwo->file);
        elf_file_drop_descriptor(dwo->file);
    }
    return dwo;
}

static const struct dw_sections *open_dwo(void *context, const char *directory, const char *name)
{
    struct debug_files *files = context;
    AUTO_FREE char *path = path_join(directory, name);
    pthread_mutex_lock(&files->dwo_lock);
    union table_value *slot = table_slot(&files->dwo_files, hash_string(path, 0));
    struct dwo_file *dwo = slot->pointer = slot->pointer ?: find_dwo(files, path, name);
    pthread_mutex_unlock(&files->dwo_lock);
    return dwo->file ? &dwo->debug.sections : NULL;
}

static struct dw_sections load(struct env *env, struct debug_sections *debug,
                               const struct elf_file *file)
{
    if (file)
        debug_sections_init(debug, env, file);
    if (file && debug->damaged)
        env_warn(env, "%s has a debug section that can't be inflated; copy or install it again",
                 file->path);
    return debug->sections;
}

void debug_files_load(struct debug_files *files, struct dw_source *source)
{
    *source = (struct dw_source){.open_dwo = open_dwo, .context = files};
    if (files->env->ignores_debug_files)
        return;
    source->main.sections =
        load(files->env, &files->main_sections, files->separate ?: files->binary);
    source->alt.sections = load(files->env, &files->alt_sections, files->alt);
    source->package = load(files->env, &files->package_sections, files->package);
}

void debug_files_deinit(struct debug_files *files)
{
    for (size_t i = 0; i < files->dwo_files.room; i++) {
        struct dwo_file *dwo = files->dwo_files.entries[i].value.pointer;
        if (dwo) {
            debug_sections_deinit(&dwo->debug);
            elf_file_close(dwo->file);
        }
        free(dwo);
    }
    table_deinit(&files->dwo_files);
    debug_sections_deinit(&files->main_sections);
    debug_sections_deinit(&files->alt_sections);
    debug_sections_deinit(&files->package_sections);
    elf_file_close(files->separate);
    elf_file_close(files->alt);
    elf_file_close(files->package);
    vec_each (line, &files->tried)
        free(*line);
    free(files->tried.at);
    free(files->missing_alt);
    pthread_mutex_destroy(&files->dwo_lock);
}
