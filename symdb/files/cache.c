#include "symdb/files/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symdb/base/path.h"
#include "symdb/base/text.h"
#include "symdb/files/open.h"

enum {
    SEAL_TIME = 1000000000,
    ABANDONED_AFTER = 3600,
    /* A larger file has only its ends summed, or opening it would cost by its size. */
    WHOLLY_SUMMED = 2 << 20,
    SUMMED_END = 32 << 10,
};
static const uint64_t DEFAULT_LIMIT = UINT64_C(2) << 30;

struct trailer {
    char origin[248];
    uint64_t sum;
};

static bool is_private(const struct stat *status, bool may_be_sticky)
{
    bool shared = status->st_mode & (geteuid() ? S_IWOTH : S_IWGRP | S_IWOTH);
    return (status->st_uid == geteuid() || status->st_uid == 0) &&
           (!shared || (may_be_sticky && status->st_mode & S_ISVTX));
}

bool is_private_folder(const char *path)
{
    struct stat status;
    AUTO_FREE char *folder = must_strdup(path);
    while (stat(folder, &status)) {
        char *parent = path_directory(folder);
        bool stuck = equal(parent, folder);
        free(folder);
        folder = parent;
        if (stuck)
            return false;
    }
    return is_private(&status, !equal(folder, path));
}

char *user_cache_home(void)
{
    const char *xdg = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    char *path = xdg && *xdg == '/'     ? must_strdup(xdg)
                 : home && *home == '/' ? must_format("%s/.cache", home)
                                        : NULL;
    AUTO_FREE char *own = path ? must_format("%s/symtap", path) : NULL;
    if (path && (geteuid() || is_private_folder(own)))
        return path;
    free(path);
    char buffer[4096];
    struct passwd entry, *found = NULL;
    getpwuid_r(geteuid(), &entry, buffer, sizeof(buffer), &found);
    return found ? must_format("%s/.cache", entry.pw_dir) : NULL;
}

static void make_folders(const char *path)
{
    if (mkdir(path, 0700) == 0 || errno != ENOENT)
        return;
    AUTO_FREE char *parent = path_directory(path);
    if (!equal(parent, path))
        make_folders(parent);
    mkdir(path, 0700);
}

static int cache_folder(struct env *env)
{
    if (env->cache_tried || env->options.no_cache)
        return env->cache_fd;
    env->cache_tried = true;
    const char *named = getenv("SYMTAP_CACHE_DIR");
    AUTO_FREE char *home = named && *named ? NULL : user_cache_home();
    env->cache_path = named && *named ? must_strdup(named)
                      : home          ? must_format("%s/symtap", home)
                                      : NULL;
    if (!env->cache_path) {
        env_warn(env, "there is no home folder, so indexes are not kept; set SYMTAP_CACHE_DIR");
        return -1;
    }
    if (is_private_folder(env->cache_path))
        make_folders(env->cache_path);
    struct stat status;
    int fd = open(env->cache_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0 && !fstat(fd, &status) && is_private(&status, false))
        return env->cache_fd = fd;
    close_pointee(&fd);
    env_warn(env, "indexes are not kept, since %s %s; set SYMTAP_CACHE_DIR to a folder of your own",
             env->cache_path,
             is_private_folder(env->cache_path) ? "can't be made" : "is open to another user");
    return -1;
}

static uint64_t checksum(const char *name, struct bytes content)
{
    size_t head = content.size > WHOLLY_SUMMED ? SUMMED_END : content.size;
    uint32_t crc = libdeflate_crc32(0, content.data, head);
    if (head < content.size)
        crc = libdeflate_crc32(crc, content.data + content.size - SUMMED_END, SUMMED_END);
    return hash_string(name, hash_mix(crc, content.size));
}

bool cache_load(struct env *env, const char *name, struct cached *entry)
{
    struct stat status;
    struct trailer trailer;
    int folder = cache_folder(env);
    AUTO_CLOSE int fd =
        folder < 0 ? -1 : openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0 || fstat(fd, &status) || !is_private(&status, false) || status.st_mtime != SEAL_TIME)
        return false;
    entry->mapping = map_file(fd);
    entry->content = bytes_part(entry->mapping, 0, entry->mapping.size - sizeof(trailer));
    if (entry->content.data) {
        memcpy(&trailer, entry->content.data + entry->content.size, sizeof(trailer));
        if (trailer.sum == checksum(name, entry->content)) {
            /* UTIME_NOW is a tick behind, which would put this use before a store just past. */
            struct timespec times[] = {{0}, {.tv_nsec = UTIME_OMIT}};
            clock_gettime(CLOCK_REALTIME, times);
            futimens(fd, times);
            return true;
        }
    }
    unmap(&entry->mapping);
    return false;
}

void cache_store(struct env *env, const char *name, const char *origin, struct bytes content)
{
    int folder = cache_folder(env);
    uint64_t limit = cache_limit(env);
    struct trailer trailer = {.sum = checksum(name, content)};
    if (folder < 0)
        return;
    if (content.size + sizeof(trailer) > limit) {
        env_warn(env, "what was read of %s is too large to keep; raise SYMTAP_CACHE_SIZE", origin);
        return;
    }
    snprintf(trailer.origin, sizeof(trailer.origin), "%s", origin);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    AUTO_FREE char *temporary = must_format("%s.%d-%ld.partial", name, gettid(), now.tv_nsec);
    AUTO_CLOSE int fd = openat(folder, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || !write_all(fd, content.data, content.size) ||
        !write_all(fd, &trailer, sizeof(trailer)) ||
        futimens(fd, (struct timespec[]){now, {.tv_sec = SEAL_TIME}}) ||
        renameat(folder, temporary, folder, name)) {
        env_warn(env, "indexes are not kept, since %s can't be written: %s", env->cache_path,
                 strerror(errno));
        unlinkat(folder, temporary, 0);
    }
    cache_trim(env, limit);
}

static int by_last_use(const void *a, const void *b)
{
    const struct timespec *x = &((const struct cache_entry *)a)->used,
                          *y = &((const struct cache_entry *)b)->used;
    return ORDER(x->tv_sec, y->tv_sec) ?: ORDER(x->tv_nsec, y->tv_nsec);
}

/* The folder may hold the user's own files too, so only names of this form are ever removed. */
static bool is_ours(const char *name)
{
    return glob_matches("[0-9a-f]*-[0-9a-f]*.index", name) ||
           glob_matches("[0-9a-f]*-[0-9a-f]*.dwarf", name) ||
           glob_matches("[0-9a-f]*-[0-9a-f]*.*.partial", name);
}

static void list_entries(int folder, cache_entries *entries)
{
    int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    struct stat status;
    if (!listing)
        return;
    for (struct dirent *file; (file = readdir(listing));) {
        if (!is_ours(file->d_name) || fstatat(folder, file->d_name, &status, AT_SYMLINK_NOFOLLOW))
            continue;
        struct cache_entry entry = {.size = (uint64_t)status.st_size, .used = status.st_atim};
        snprintf(entry.name, sizeof(entry.name), "%s", file->d_name);
        vec_push(entries, entry);
    }
    closedir(listing);
    vec_sort(entries, by_last_use);
}

struct symdb_error *cache_list(struct env *env, cache_entries *entries)
{
    int folder = cache_folder(env);
    if (folder < 0)
        return error_new(SYMDB_FAILED, "there is no cache to work on");
    list_entries(folder, entries);
    vec_each (entry, entries) {
        struct trailer trailer;
        AUTO_CLOSE int fd =
            openat(folder, entry->name, O_RDONLY | O_CLOEXEC | O_NOATIME | O_NONBLOCK);
        if (pread(fd, &trailer, sizeof(trailer), (off_t)(entry->size - sizeof(trailer))) ==
            sizeof(trailer))
            memcpy(entry->origin, trailer.origin, sizeof(trailer.origin));
    }
    return NULL;
}

uint64_t cache_trim(struct env *env, uint64_t limit)
{
    AUTO_VEC cache_entries entries = {0};
    uint64_t total = 0, freed = 0;
    int folder = cache_folder(env);
    list_entries(folder, &entries);
    vec_each (entry, &entries)
        total += entry->size;
    vec_each (entry, &entries) {
        bool partial = ends_with(entry->name, ".partial");
        bool doomed = partial && limit ? entry->used.tv_sec + ABANDONED_AFTER < time(NULL)
                                       : total - freed > limit || !limit;
        if (doomed && !unlinkat(folder, entry->name, 0))
            freed += entry->size;
    }
    return freed;
}

uint64_t cache_limit(struct env *env)
{
    static const char units[] = "KMGT";
    const char *setting = getenv("SYMTAP_CACHE_SIZE");
    char *end;
    if (!setting || !*setting)
        return DEFAULT_LIMIT;
    uint64_t size = strtoull(setting, &end, 10);
    const char *unit = *end ? strchr(units, *end & ~0x20) : NULL;
    unsigned shift = unit && *unit ? 10 * (unsigned)(unit - units + 1) : 0;
    if (end != setting && (!*end || (shift && !end[1])) && size <= UINT64_MAX >> (shift + 1))
        return size << shift;
    env_warn(env, "SYMTAP_CACHE_SIZE=%s is not a size such as 500M or 4G, and is ignored", setting);
    return DEFAULT_LIMIT;
}
