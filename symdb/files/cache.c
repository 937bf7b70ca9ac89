#include "symdb/files/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symdb/base/path.h"
#include "symdb/base/text.h"
#include "symdb/files/open.h"
#include "symdb/files/private_folder.h"

enum {
    BACKDATING = 24 * 3600,
    BOOT_SLACK = 10, /* a machine sets its clock as it starts */
    ABANDONED_AFTER = 3600,
    /* Up to this size an entry is copied and summed on every use, which puts it beyond harm. */
    LARGEST_COPIED = 512 << 10,
    SUMMED_AT_ONCE = 4 << 20,
    READ_FLAGS = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK,
};
static const uint64_t DEFAULT_LIMIT = UINT64_C(2) << 30;

struct trailer {
    char origin[248];
    uint64_t sum;
};

struct mapped_entry {
    char name[256];
    ino_t inode;
    off_t size;
};

static int cache_folder(struct env *env)
{
    if (env->cache_tried || env->options.no_cache)
        return env->cache_fd;
    env->cache_tried = true;
    const char *named = getenv("SYMTAP_CACHE_DIR");
    env->cache_path = named && *named ? must_strdup(named) : user_cache_path("symtap");
    if (!env->cache_path) {
        env_warn(env, "there is no home folder, so indexes are not kept; set SYMTAP_CACHE_DIR");
        return -1;
    }
    env->cache_fd = open_private_folder(env->cache_path, true);
    AUTO_FREE char *why = env->cache_fd < 0 ? explain_folder(env->cache_path, errno) : NULL;
    if (why)
        env_warn(env,
                 "indexes are not kept, since %s; set SYMTAP_CACHE_DIR to a folder of your own",
                 why);
    return env->cache_fd;
}

bool cache_is_usable(struct env *env)
{
    return cache_folder(env) >= 0;
}

/* The kernel gives the access and change times one value here. A write brings the modification
 * time up to date, and putting that back moves the change time, which nobody can set. */
static void seal(int fd)
{
    struct timespec times[] = {{.tv_nsec = UTIME_NOW}, {0}};
    clock_gettime(CLOCK_REALTIME, &times[1]);
    times[1].tv_sec -= BACKDATING;
    futimens(fd, times);
}

/* Nothing is synced, so a crash can keep the seal and lose the data: no seal outlasts a boot. */
static bool is_sealed(const struct stat *status)
{
    struct timespec now, up;
    clock_gettime(CLOCK_REALTIME, &now);
    clock_gettime(CLOCK_BOOTTIME, &up);
    return status->st_mtime < status->st_ctime - BACKDATING / 2 &&
           !compare_times(status->st_atim, status->st_ctim) &&
           status->st_ctime > now.tv_sec - up.tv_sec + BOOT_SLACK && status->st_ctime <= now.tv_sec;
}

/* The pages of a mapped file are let go on the way, so that memory does not grow with its size. */
static uint64_t checksum(const char *name, struct bytes content, bool is_mapped_file)
{
    uint32_t crc = 0;
    for (size_t at = 0; at < content.size; at += SUMMED_AT_ONCE) {
        struct bytes block = bytes_part(content, at, MIN(SUMMED_AT_ONCE, content.size - at));
        crc = libdeflate_crc32(crc, block.data, block.size);
        if (is_mapped_file)
            release_pages(block);
    }
    return hash_string(name, hash_mix(crc, content.size));
}

static uint64_t recorded_checksum(struct bytes content)
{
    struct trailer trailer;
    memcpy(&trailer, content.data + content.size, sizeof(trailer));
    return trailer.sum;
}

/* In a mapping, so that it is released as a large entry is. */
static struct bytes copy_file(int fd, size_t size)
{
    void *data =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    struct bytes copy = data == MAP_FAILED ? (struct bytes){0} : (struct bytes){data, size};
    if (copy.data && pread(fd, data, size, 0) != (ssize_t)size)
        unmap(&copy);
    return copy;
}

static bool map_entry(struct env *env, const char *name, int fd, const struct stat *status,
                      struct cached *entry)
{
    bool is_small = status->st_size <= LARGEST_COPIED, needs_sum = is_small || !is_sealed(status);
    entry->mapping = is_small ? copy_file(fd, (size_t)status->st_size) : map_file(fd);
    entry->content =
        bytes_part(entry->mapping, 0, (size_t)status->st_size - sizeof(struct trailer));
    if (!entry->content.data || entry->mapping.size != (size_t)status->st_size ||
        (needs_sum &&
         checksum(name, entry->content, !is_small) != recorded_checksum(entry->content)))
        return false;
    if (is_small)
        return true;
    struct mapped_entry mapped = {.inode = status->st_ino, .size = status->st_size};
    snprintf(mapped.name, sizeof(mapped.name), "%s", name);
    vec_push(&env->mapped_entries, mapped);
    return true;
}

/* A read that moved the access time would break the seal. */
static int open_entry(int folder, const char *name)
{
    int fd = openat(folder, name, READ_FLAGS | O_NOATIME);
    return fd < 0 && errno == EPERM ? openat(folder, name, READ_FLAGS) : fd;
}

bool cache_load(struct env *env, const char *name, struct cached *entry)
{
    struct stat status;
    AUTO_CLOSE int fd = cache_is_usable(env) ? open_entry(env->cache_fd, name) : -1;
    if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode) || !is_private(&status))
        return false;
    if (map_entry(env, name, fd, &status, entry)) {
        seal(fd);
        return true;
    }
    unmap(&entry->mapping);
    entry->content = (struct bytes){0};
    return false;
}

char *cache_find_changed(struct env *env)
{
    struct stat status;
    vec_each (entry, &env->mapped_entries)
        if (!fstatat(env->cache_fd, entry->name, &status, AT_SYMLINK_NOFOLLOW) &&
            status.st_ino == entry->inode && status.st_size != entry->size)
            return must_format("%s/%s", env->cache_path, entry->name);
    return NULL;
}

/* Where the file system can, the file has no name yet, so that a kill leaves nothing behind. */
static int create_entry(int folder, const char *temporary, bool *is_named)
{
    int fd = access(fd_path(folder).text, F_OK)
                 ? -1
                 : openat(folder, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, 0600);
    *is_named = fd < 0;
    return *is_named ? openat(folder, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)
                     : fd;
}

static bool give_name(int fd, int folder, const char *name)
{
    return !linkat(AT_FDCWD, fd_path(fd).text, folder, name, AT_SYMLINK_FOLLOW);
}

/* Writing past ulimit -f would raise a signal that kills. */
static bool may_write(size_t size)
{
    struct rlimit most;
    bool fits = getrlimit(RLIMIT_FSIZE, &most) || size <= most.rlim_cur;
    errno = EFBIG;
    return fits;
}

/* Returns 0 or an errno. */
static int write_entry(int folder, const char *name, struct bytes content,
                       const struct trailer *trailer)
{
    struct timespec now;
    bool is_named;
    clock_gettime(CLOCK_REALTIME, &now);
    AUTO_FREE char *temporary = must_format("%s.%d-%ld.partial", name, gettid(), now.tv_nsec);
    AUTO_CLOSE int fd = create_entry(folder, temporary, &is_named);
    if (fd < 0)
        return errno;
    flock(fd, LOCK_EX | LOCK_NB);
    bool is_whole = may_write(content.size + sizeof(*trailer)) &&
                    write_all(fd, content.data, content.size) &&
                    write_all(fd, trailer, sizeof(*trailer));
    /* Only a rename can replace an entry, and it needs a name to start from. */
    if (is_whole && ((!is_named && give_name(fd, folder, name)) ||
                     ((is_named || give_name(fd, folder, temporary)) &&
                      !renameat(folder, temporary, folder, name)))) {
        seal(fd);
        return 0;
    }
    int failure = errno;
    unlinkat(folder, temporary, 0);
    return failure;
}

void cache_store(struct env *env, const char *name, const char *origin, struct bytes content)
{
    if (!cache_is_usable(env))
        return;
    uint64_t limit = cache_limit(env);
    if (content.size + sizeof(struct trailer) > limit) {
        env_warn(env, "what was read of %s is too large to keep; raise SYMTAP_CACHE_SIZE", origin);
        return;
    }
    struct trailer trailer = {.sum = checksum(name, content, false)};
    snprintf(trailer.origin, sizeof(trailer.origin), "%s", origin);
    int failure = write_entry(env->cache_fd, name, content, &trailer);
    if (failure)
        env_warn(env, "indexes are not kept, since %s can't be written: %s", env->cache_path,
                 strerror(failure));
    cache_trim(env, limit);
}

/* Access times move in ticks; within one, the seal's modification time is exact. */
static int by_last_use(const void *a, const void *b)
{
    const struct cache_entry *x = a, *y = b;
    return compare_times(x->used, y->used) ?: compare_times(x->written, y->written);
}

/* The folder may hold the user's own files too, so only names of this form are ever removed. */
static bool is_ours(const char *name)
{
    return glob_matches("[0-9a-f]*-[0-9a-f]*.index", name) ||
           glob_matches("[0-9a-f]*-[0-9a-f]*.dwarf", name) ||
           glob_matches("[0-9a-f]*-[0-9a-f]*" CACHE_MEMO, name) ||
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
        struct cache_entry entry = {
            .size = (uint64_t)status.st_size, .used = status.st_atim, .written = status.st_mtim};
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
        AUTO_CLOSE int fd = open_entry(folder, entry->name);
        if (pread(fd, &trailer, sizeof(trailer), (off_t)(entry->size - sizeof(trailer))) ==
            sizeof(trailer))
            memcpy(entry->origin, trailer.origin, sizeof(trailer.origin));
    }
    return NULL;
}

/* A writer locks its file before the first byte. */
static bool is_abandoned(int folder, const struct cache_entry *part)
{
    AUTO_CLOSE int fd = open_entry(folder, part->name);
    return (part->size && !flock(fd, LOCK_SH | LOCK_NB)) ||
           part->used.tv_sec + ABANDONED_AFTER < time(NULL);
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
        bool doomed =
            partial && limit ? is_abandoned(folder, entry) : total - freed > limit || !limit;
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
