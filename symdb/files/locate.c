#include "symdb/files/locate.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symdb/base/text.h"
#include "symdb/files/elf_file.h"

static bool is_file(const char *path)
{
    struct stat status;
    return !stat(path, &status) && !S_ISDIR(status.st_mode);
}

char *locate_command(const char *name)
{
    if (strchr(name, '/'))
        return must_strdup(name);
    AUTO_FREE char *folders = must_strdup(getenv("PATH") ?: "/usr/local/bin:/usr/bin:/bin");
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        char *path = must_format("%s/%s", *folder ? folder : ".", name);
        if (is_file(path) && !access(path, X_OK))
            return path;
        free(path);
    }
    return NULL;
}

bool library_is_called(const char *file_name, const char *name)
{
    if (starts_with(file_name, "lib") && !starts_with(file_name, name))
        file_name += 3;
    if (!*name || !starts_with(file_name, name))
        return false;
    const char *rest = file_name + strlen(name);
    return strstr(name, ".so") ? !*rest || *rest == '.'
                               : equal(rest, ".so") || starts_with(rest, ".so.");
}

/* Keeps the highest version that is an ELF file: libc.so is a linker script. */
static void consider(char **best, const char *path)
{
    struct elf_file *file;
    if ((*best && strverscmp(strrchr(path, '/'), strrchr(*best, '/')) <= 0) ||
        error_discard(elf_file_open(path, &file)))
        return;
    elf_file_close(file);
    free(*best);
    *best = must_strdup(path);
}

static char *search_library_path(const char *name)
{
    AUTO_FREE char *folders = must_strdup(getenv("LD_LIBRARY_PATH") ?: "");
    char *best = NULL;
    for (char *rest = folders, *folder; !best && (folder = strsep(&rest, ":"));) {
        DIR *listing = opendir(folder);
        if (!listing)
            continue;
        for (struct dirent *entry; (entry = readdir(listing));) {
            AUTO_FREE char *path = must_format("%s/%s", folder, entry->d_name);
            if (library_is_called(entry->d_name, name))
                consider(&best, path);
        }
        closedir(listing);
    }
    return best;
}

/* glibc's ld.so.cache: a 48-byte header, then entries of flags, name, path and 12 more bytes. */
static char *search_loader_cache(const char *name)
{
    static const char MAGIC[] = "glibc-ld.so.cache1.1";
    enum {
        HEADER_REST = 24,
        ARCH_MASK = 0xff00,
        ARCH_X86_64 = 0x300,
        ARCH_ARM64 = 0xa00
    };
#ifdef __aarch64__
    const uint64_t native = ARCH_ARM64;
#else
    const uint64_t native = ARCH_X86_64;
#endif
    AUTO_CLOSE int fd = open_regular(HOST_ROOT, "/etc/ld.so.cache");
    struct bytes file = map_file(fd), cache = {0};
    char *best = NULL;
    if (file.data && (cache.data = memmem(file.data, file.size, MAGIC, strlen(MAGIC))))
        cache.size = file.size - (size_t)(cache.data - file.data);
    struct cursor c = cursor_at(cache, strlen(MAGIC));
    uint64_t count = cursor_uint(&c, 4);
    for (cursor_take(&c, HEADER_REST); count && !c.failed; count--, cursor_take(&c, 12)) {
        uint64_t flags = cursor_uint(&c, 4);
        const char *key = bytes_string(cache, cursor_uint(&c, 4)),
                   *path = bytes_string(cache, cursor_uint(&c, 4));
        if ((flags & ARCH_MASK) == native && key && path && *path == '/' &&
            library_is_called(key, name))
            consider(&best, path);
    }
    unmap(&file);
    return best;
}

struct symdb_error *locate_target(const char *name, char **path)
{
    if (strchr(name, '/') && !is_file(name) && !access(name, F_OK))
        return error_hint(error_new(SYMDB_FAILED, "%s is a folder", name),
                          "a target is an executable or a shared library");
    *path = is_file(name) ? must_strdup(name) : locate_command(name) ?: search_library_path(name) ?: search_loader_cache(name);
    if (*path)
        return NULL;
    return error_hint(
        error_new(SYMDB_FAILED, "there is no file, command or library called '%s'", name),
        "a target is a path, a command on PATH, a library such as libc, pid:N or buildid:HEX");
}
