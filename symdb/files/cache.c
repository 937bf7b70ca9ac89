#include "symdb/files/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symdb/base/parallel.h"
#include "symdb/base/text.h"
#include "symdb/base/time_units.h"
#include "symdb/files/cache_lock.h"
#include "symdb/files/cache_room.h"
#include "symdb/files/changes.h"
#include "symdb/files/open.h"
#include "symdb/files/private_folder.h"

/* Times are in seconds. */
enum {
    BACKDATING = 24 * 3600, /* how far a seal puts the modification time back */
    BOOT_SLACK = 10,        /* a machine sets its clock as it starts */
    /* Up to this size an entry is copied and summed on every use, so that no later write to its
     * file can matter. */
    LARGEST_COPIED = 512 << 10,
    SUMMED_AT_ONCE = 4 << 20,
};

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

/* A checksum is the sum of those of the blocks, which lets threads share the work. */
struct summing {
    struct bytes content;
    bool is_mapped_file;
    _Atomic uint64_t sum;
};

/* The pages of a mapped file are let go on the way, so that memory does not grow with its size. */
static void sum_block(void *context, size_t number, unsigned worker)
{
    struct summing *summing = context;
    size_t at = number * SUMMED_AT_ONCE;
    struct bytes block =
        bytes_part(summing->content, at, MIN(SUMMED_AT_ONCE, summing->content.size - at));
    (void)worker;

    summing->sum += hash_mix(at, libdeflate_crc32(0, block.data, block.size));
    if (summing->is_mapped_file)
        release_pages(block);
}

static uint64_t checksum(const struct env *env, const char *name, struct bytes content,
                         bool is_mapped_file)
{
    struct summing summing = {.content = content, .is_mapped_file = is_mapped_file};
    size_t blocks = (content.size + SUMMED_AT_ONCE - 1) / SUMMED_AT_ONCE;
    parallel_run(env->options.jobs, blocks, sum_block, &summing);

    return hash_string(name, hash_mix(summing.sum, content.size));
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
    if (needs_sum &&
        checksum(env, name, entry->content, !is_small) != recorded_checksum(entry->content))
        return false;

    if (!is_small)
        input_watch_entry(env, name, status, entry->mapping);
    return true;
}

bool cache_load(struct env *env, const char *name, struct cached *entry)
{
    if (!cache_is_usable(env))
        return false;

    struct stat status;
    AUTO_CLOSE int fd = cache_open_entry(env->cache_fd, name);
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

static uint64_t processor_time(void)
{
    return clock_nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
}

bool cache_load_or_claim(struct env *env, const char *name, const char *task, struct cached *entry)
{
    if (cache_load(env, name, entry))
        return true;
    if (!cache_is_usable(env) || env->failure)
        return false;

    /* Even without a wait, another may have finished since the first look. */
    env->cache_lock = cache_lock_take(env, name, task);
    env->making_since = processor_time();
    if (!cache_load(env, name, entry))
        return false;

    cache_unclaim(env);
    return true;
}

void cache_unclaim(struct env *env)
{
    cache_lock_release(env->cache_lock);
    env->cache_lock = NULL;
}

/* The file of an entry that is being written. */
struct new_file {
    int folder;
    int fd;
    const char *temporary; /* its name until it is whole, if it needs one */
    bool is_named;
};

/* A file without a name, so that a kill leaves nothing behind. Not every file system has them. */
static int create_unnamed(int folder)
{
    /* Naming it later takes /proc. */
    if (access(fd_path(folder).text, F_OK) != 0)
        return -1;
    return openat(folder, ".", O_RDWR | O_TMPFILE | O_CLOEXEC, 0600);
}

static struct new_file create_file(int folder, const char *temporary)
{
    struct new_file file = {.folder = folder, .fd = create_unnamed(folder), .temporary = temporary};
    if (file.fd < 0) {
        file.fd = openat(folder, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        file.is_named = true;
    }
    return file;
}

static char *temporary_name(const char *name)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return must_format("%s.%d-%ld.partial", name, gettid(), now.tv_nsec);
}

static bool give_name(const struct new_file *file, const char *name)
{
    return !linkat(AT_FDCWD, fd_path(file->fd).text, file->folder, name, AT_SYMLINK_FOLLOW);
}

static bool publish(const struct new_file *file, const char *name)
{
    if (!file->is_named && give_name(file, name))
        return true;

    /* Only a rename can replace an entry, and it needs a name to start from. */
    if (!file->is_named && !give_name(file, file->temporary))
        return false;
    return !renameat(file->folder, file->temporary, file->folder, name);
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

/* Adds the trailer to the content, and names the file. This and the next return 0 or an errno. */
static int complete_entry(const struct new_file *file, const char *name,
                          const struct trailer *trailer)
{
    if (!write_all(file->fd, trailer, sizeof(*trailer)) || !publish(file, name))
        return errno;

    seal(file->fd);
    return 0;
}

static int write_entry(const struct new_file *file, const char *name, struct bytes content,
                       const struct trailer *trailer)
{
    if (file->fd < 0)
        return errno;
    flock(file->fd, LOCK_EX | LOCK_NB);

    if (!may_write(content.size + sizeof(*trailer)) ||
        !write_all(file->fd, content.data, content.size))
        return errno;
    return complete_entry(file, name, trailer);
}

/* Whether a new entry is to be kept. If so, this fills in its trailer. */
static bool admit_entry(struct env *env, const char *name, const char *origin, struct bytes content,
                        bool is_mapped_file, struct trailer *trailer)
{
    if (!cache_is_usable(env) || error_discard(inputs_check(env)))
        return false;

    *trailer = (struct trailer){.cost = processor_time() - env->making_since};
    if (!cache_make_room(env, name, content.size + sizeof(*trailer), trailer->cost))
        return false;

    trailer->sum = checksum(env, name, content, is_mapped_file);
    snprintf(trailer->origin, sizeof(trailer->origin), "%s", origin);
    return true;
}

/* `failure` is 0 or an errno. */
static void end_storing(struct env *env, const struct new_file *file, int failure)
{
    if (failure) {
        unlinkat(file->folder, file->temporary, 0);
        env_warn(env, "indexes are not kept, since %s can't be written: %s", env->cache_path,
                 strerror(failure));
    }
    cache_trim(env, cache_limit(env));
}

void cache_store(struct env *env, const char *name, const char *origin, struct bytes content)
{
    struct trailer trailer;
    if (!admit_entry(env, name, origin, content, false, &trailer))
        return;

    AUTO_FREE char *temporary = temporary_name(name);
    struct new_file file = create_file(env->cache_fd, temporary);
    end_storing(env, &file, write_entry(&file, name, content, &trailer));
    close_pointee(&file.fd);
}

bool cache_draft_create(struct env *env, size_t size, struct cache_draft *draft)
{
    size_t whole = size + sizeof(struct trailer);
    if (!cache_is_usable(env) || whole > cache_limit(env) || !may_write(whole))
        return false;

    *draft = (struct cache_draft){.fd = create_unnamed(env->cache_fd)};
    if (draft->fd < 0)
        return false;

    /* A full disk shows here, and not as a fault later, unless the file system copies on write. */
    if (fallocate(draft->fd, 0, 0, (off_t)whole) == 0)
        draft->content = map_file_for_writing(draft->fd, size);
    if (!draft->content.data) {
        close(draft->fd);
        return false;
    }

    mapped_watch(draft->content, draft, env->cache_path);
    return true;
}

static void store_draft(struct env *env, const struct cache_draft *draft, const char *name,
                        const char *origin)
{
    /* Pages may be lost as late as in reading them for the checksum. */
    struct trailer trailer;
    if (!admit_entry(env, name, origin, draft->content, true, &trailer) ||
        mapped_has_faulted(draft))
        return;

    AUTO_FREE char *temporary = temporary_name(name);
    struct new_file file = {.folder = env->cache_fd, .fd = draft->fd, .temporary = temporary};
    flock(file.fd, LOCK_EX | LOCK_NB);
    lseek(file.fd, (off_t)draft->content.size, SEEK_SET);
    end_storing(env, &file, complete_entry(&file, name, &trailer));
}

bool cache_draft_finish(struct env *env, struct cache_draft *draft, const char *name,
                        const char *origin, struct cached *entry)
{
    AUTO_CLOSE int fd = draft->fd;
    size_t size = draft->content.size;
    if (name)
        store_draft(env, draft, name, origin);

    bool is_whole = !mapped_has_faulted(draft);
    unmap(&draft->content);

    struct stat status;
    entry->mapping = map_file(fd);
    entry->content = bytes_part(entry->mapping, 0, size);
    if (!is_whole || !entry->content.data || fstat(fd, &status)) {
        unmap(&entry->mapping);
        return false;
    }

    if (name)
        input_watch_entry(env, name, &status, entry->mapping);
    return true;
}
