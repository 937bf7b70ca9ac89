#include "symdb/files/cache.h"

#include <ctype.h>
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

/* Times are in seconds. */
enum {
    BACKDATING = 24 * 3600, /* how far a seal puts the modification time back */
    BOOT_SLACK = 10,        /* a machine sets its clock as it starts */
    ABANDONED_AFTER = 3600,
    /* Up to this size an entry is copied and summed on every use, so that no later write to its
     * file can matter. */
    LARGEST_COPIED = 512 << 10,
    SUMMED_AT_ONCE = 4 << 20,
    READ_FLAGS = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK,
};
static const uint64_t DEFAULT_LIMIT = UINT64_C(2) << 30;

/* What follows the content in an entry's file. */
struct trailer {
    char origin[248];
    uint64_t sum;
};

/* A large entry that is in use, as it was when it was loaded. */
struct mapped_entry {
    char name[256];
    ino_t inode;
    off_t size;
};

/* Opens the folder on first use. -1 if there is none. */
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
    if (env->cache_fd < 0) {
        AUTO_FREE char *why = explain_folder(env->cache_path, errno);
        env_warn(env,
                 "indexes are not kept, since %s; set SYMTAP_CACHE_DIR to a folder of your own",
                 why);
    }
    return env->cache_fd;
}

bool cache_is_usable(struct env *env)
{
    return cache_folder(env) >= 0;
}

/* Marks an entry as checked, by setting its access time to now and its modification time far back.
 * The kernel then gives the access and change times one value. A write brings the modification
 * time up to date, and putting that back moves the change time, which nobody can set. */
static void seal(int fd)
{
    struct timespec accessed = {.tv_nsec = UTIME_NOW};
    struct timespec modified;
    clock_gettime(CLOCK_REALTIME, &modified);
    modified.tv_sec -= BACKDATING;

    futimens(fd, (struct timespec[]){accessed, modified});
}

static bool is_since_boot(time_t moment)
{
    struct timespec now, uptime;
    clock_gettime(CLOCK_REALTIME, &now);
    clock_gettime(CLOCK_BOOTTIME, &uptime);

    time_t boot = now.tv_sec - uptime.tv_sec;
    return moment > boot + BOOT_SLACK && moment <= now.tv_sec;
}

/* Nothing is synced, so a crash can keep the seal and lose the data: no seal outlasts a boot. */
static bool is_sealed(const struct stat *status)
{
    bool is_backdated = status->st_mtime < status->st_ctime - BACKDATING / 2;
    bool is_unchanged = compare_times(status->st_atim, status->st_ctim) == 0;
    return is_backdated && is_unchanged && is_since_boot(status->st_ctime);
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
    if (data == MAP_FAILED)
        return (struct bytes){0};

    struct bytes copy = {.data = data, .size = size};
    if (pread(fd, data, size, 0) != (ssize_t)size)
        unmap(&copy);
    return copy;
}

/* For cache_find_changed. */
static void watch_entry(struct env *env, const char *name, const struct stat *status)
{
    struct mapped_entry mapped = {.inode = status->st_ino, .size = status->st_size};
    snprintf(mapped.name, sizeof(mapped.name), "%s", name);
    vec_push(&env->mapped_entries, mapped);
}

/* False if the entry is not sound. The caller unmaps it in either case. */
static bool map_entry(struct env *env, const char *name, int fd, const struct stat *status,
                      struct cached *entry)
{
    size_t size = (size_t)status->st_size;
    bool is_small = size <= LARGEST_COPIED;
    entry->mapping = is_small ? copy_file(fd, size) : map_file(fd);
    entry->content = bytes_part(entry->mapping, 0, size - sizeof(struct trailer));
    if (!entry->content.data || entry->mapping.size != size)
        return false;

    bool needs_sum = is_small || !is_sealed(status);
    if (needs_sum && checksum(name, entry->content, !is_small) != recorded_checksum(entry->content))
        return false;

    if (!is_small)
        watch_entry(env, name, status);
    return true;
}

/* A read that moved the access time would break the seal. */
static int open_entry(int folder, const char *name)
{
    int fd = openat(folder, name, READ_FLAGS | O_NOATIME);
    if (fd < 0 && errno == EPERM) /* only the owner may ask for O_NOATIME */
        return openat(folder, name, READ_FLAGS);
    return fd;
}

bool cache_load(struct env *env, const char *name, struct cached *entry)
{
    if (!cache_is_usable(env))
        return false;

    struct stat status;
    AUTO_CLOSE int fd = open_entry(env->cache_fd, name);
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
    vec_each (entry, &env->mapped_entries) {
        struct stat status;
        if (fstatat(env->cache_fd, entry->name, &status, AT_SYMLINK_NOFOLLOW))
            continue;
        if (status.st_ino == entry->inode && status.st_size != entry->size)
            return must_format("%s/%s", env->cache_path, entry->name);
    }
    return NULL;
}

/* An entry that is being written. */
struct draft {
    int folder;
    int fd;
    const char *temporary; /* its name until it is whole, if it needs one */
    bool is_named;
};

/* Where the file system can, the file has no name yet, so that a kill leaves nothing behind. */
static struct draft create_draft(int folder, const char *temporary)
{
    struct draft draft = {.folder = folder, .fd = -1, .temporary = temporary};

    /* Naming it later takes /proc. */
    if (access(fd_path(folder).text, F_OK) == 0)
        draft.fd = openat(folder, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, 0600);

    if (draft.fd < 0) {
        draft.fd = openat(folder, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        draft.is_named = true;
    }
    return draft;
}

static bool give_name(const struct draft *draft, const char *name)
{
    return !linkat(AT_FDCWD, fd_path(draft->fd).text, draft->folder, name, AT_SYMLINK_FOLLOW);
}

static bool publish(const struct draft *draft, const char *name)
{
    if (!draft->is_named && give_name(draft, name))
        return true;

    /* Only a rename can replace an entry, and it needs a name to start from. */
    if (!draft->is_named && !give_name(draft, draft->temporary))
        return false;
    return !renameat(draft->folder, draft->temporary, draft->folder, name);
}

/* Writing past ulimit -f would raise a signal that kills. */
static bool may_write(size_t size)
{
    struct rlimit most;
    if (getrlimit(RLIMIT_FSIZE, &most) || size <= most.rlim_cur)
        return true;

    errno = EFBIG;
    return false;
}

/* Returns 0 or an errno. */
static int write_entry(int folder, const char *name, struct bytes content,
                       const struct trailer *trailer)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    AUTO_FREE char *temporary = must_format("%s.%d-%ld.partial", name, gettid(), now.tv_nsec);

    struct draft draft = create_draft(folder, temporary);
    AUTO_CLOSE int fd = draft.fd;
    if (fd < 0)
        return errno;
    flock(fd, LOCK_EX | LOCK_NB);

    bool is_whole = may_write(content.size + sizeof(*trailer)) &&
                    write_all(fd, content.data, content.size) &&
                    write_all(fd, trailer, sizeof(*trailer));
    if (is_whole && publish(&draft, name)) {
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
    DIR *listing = open_listing(folder);
    if (!listing)
        return;

    for (struct dirent *file = readdir(listing); file; file = readdir(listing)) {
        struct stat status;
        if (!is_ours(file->d_name) || fstatat(folder, file->d_name, &status, AT_SYMLINK_NOFOLLOW))
            continue;

        struct cache_entry entry = {
            .size = (uint64_t)status.st_size,
            .used = status.st_atim,
            .written = status.st_mtim,
        };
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
        off_t trailer_at = (off_t)(entry->size - sizeof(trailer));
        if (pread(fd, &trailer, sizeof(trailer), trailer_at) == sizeof(trailer))
            memcpy(entry->origin, trailer.origin, sizeof(trailer.origin));
    }
    return NULL;
}

/* A writer locks its file before the first byte, so bytes without a lock are a dead writer's. */
static bool is_abandoned(int folder, const struct cache_entry *partial)
{
    AUTO_CLOSE int fd = open_entry(folder, partial->name);
    if (partial->size && flock(fd, LOCK_SH | LOCK_NB) == 0)
        return true;
    return partial->used.tv_sec + ABANDONED_AFTER < time(NULL);
}

static bool should_remove(int folder, const struct cache_entry *entry, uint64_t total,
                          uint64_t limit)
{
    if (limit == 0)
        return true;
    if (ends_with(entry->name, ".partial"))
        return is_abandoned(folder, entry);
    return total > limit;
}

uint64_t cache_trim(struct env *env, uint64_t limit)
{
    int folder = cache_folder(env);
    AUTO_VEC cache_entries entries = {0};
    list_entries(folder, &entries);

    uint64_t total = 0;
    vec_each (entry, &entries)
        total += entry->size;

    uint64_t freed = 0;
    vec_each (entry, &entries) {
        if (!should_remove(folder, entry, total - freed, limit))
            continue;
        if (unlinkat(folder, entry->name, 0) == 0)
            freed += entry->size;
    }
    return freed;
}

/* The power of two that a unit's letter stands for, or 0 if it is none. */
static unsigned unit_shift(char letter)
{
    switch (toupper((uint8_t)letter)) {
    case 'K':
        return 10;
    case 'M':
        return 20;
    case 'G':
        return 30;
    case 'T':
        return 40;
    default:
        return 0;
    }
}

static bool parse_size(const char *text, uint64_t *size)
{
    char *end;
    uint64_t number = strtoull(text, &end, 10);
    if (end == text)
        return false;

    unsigned shift = unit_shift(*end);
    if (shift)
        end++;
    if (*end || number > (uint64_t)INT64_MAX >> shift)
        return false;

    *size = number << shift;
    return true;
}

uint64_t cache_limit(struct env *env)
{
    const char *setting = getenv("SYMTAP_CACHE_SIZE");
    if (!setting || !*setting)
        return DEFAULT_LIMIT;

    uint64_t size;
    if (parse_size(setting, &size))
        return size;

    env_warn(env, "SYMTAP_CACHE_SIZE=%s is not a size such as 500M or 4G, and is ignored", setting);
    return DEFAULT_LIMIT;
}
