#include "symdb/files/inputs.h"

#include <errno.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symdb/files/cache.h"

enum {
    /* Up to this size, hashing costs about what looking the hash up does. */
    ALWAYS_HASHED = 512 << 10,
    BLOCK = 1 << 20,
    COARSEST_TIMES = 2 /* seconds: the step of a file system that keeps no fractions */
};

struct watched_file {
    const struct elf_file *file;
    struct timespec written;
    uint64_t content_hash; /* 0 unless it was needed for a fingerprint */
};

/* The first block from `at` on that is not all hole. A sparse file may claim terabytes. */
static size_t skip_holes(const struct elf_file *file, size_t at)
{
    off_t data = lseek(file->fd, (off_t)at, SEEK_DATA);
    if (data < 0)
        return errno == ENXIO ? file->image.size : at;
    return MAX(at, (size_t)data / BLOCK * BLOCK);
}

static uint64_t hash_content(const struct elf_file *file)
{
    struct bytes image = file->image;
    uint64_t hash = image.size;

    for (size_t at = 0; at < image.size; at = skip_holes(file, at + BLOCK)) {
        struct bytes block = bytes_part(image, at, MIN(BLOCK, image.size - at));
        /* The processor's own CRC is several times as fast as hash_bytes. */
        hash += hash_mix(hash + at, libdeflate_crc32(0, block.data, block.size));
        if (file->is_mapped && image.size > BLOCK)
            release_pages(block);
    }
    return hash;
}

/* Whether the next write is sure to give the file another time. */
static bool has_settled(const struct stat *status)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    bool has_coarse_times = status->st_ctim.tv_nsec == 0;
    if (has_coarse_times)
        now.tv_sec -= COARSEST_TIMES;
    return compare_times(status->st_ctim, now) < 0;
}

/* The name of the cache entry that holds the file's hash. The section headers go into it, since
 * images that are built to be reproducible repeat inodes and times. */
static char *memo_name(const struct elf_file *file, const struct stat *status)
{
    uint64_t state[] = {status->st_dev,
                        status->st_ino,
                        file->image.size,
                        (uint64_t)status->st_mtim.tv_sec,
                        (uint64_t)status->st_mtim.tv_nsec,
                        (uint64_t)status->st_ctim.tv_sec,
                        (uint64_t)status->st_ctim.tv_nsec};

    uint64_t hash = hash_bytes(state, sizeof(state), 0);
    vec_each (section, &file->sections)
        hash = hash_bytes(&section->header, sizeof(section->header), hash);

    return must_format("%s-%016" PRIx64 CACHE_MEMO, file->build_id ?: "0", hash);
}

static bool recall_hash(struct env *env, const char *name, uint64_t *hash)
{
    struct cached memo = {0};
    bool is_known = cache_load(env, name, &memo) && memo.content.size == sizeof(*hash);
    if (is_known)
        memcpy(hash, memo.content.data, sizeof(*hash));

    unmap(&memo.mapping);
    return is_known;
}

static uint64_t recall_or_hash(struct env *env, const struct elf_file *file,
                               const struct stat *status)
{
    AUTO_FREE char *name = memo_name(file, status);
    uint64_t hash;
    if (recall_hash(env, name, &hash))
        return hash;

    /* Asked first, since the file may be written to while it is hashed. */
    bool is_lasting = has_settled(status);
    hash = hash_content(file);
    if (is_lasting) {
        struct bytes memo = {.data = (const uint8_t *)&hash, .size = sizeof(hash)};
        cache_store(env, name, file->path, memo);
    }
    return hash;
}

uint64_t input_fingerprint(struct env *env, const struct elf_file *file)
{
    if (!file || !cache_is_usable(env))
        return 0;

    struct stat status;
    if (fstat(file->fd, &status))
        return hash_content(file);

    bool is_large = file->image.size > ALWAYS_HASHED;
    uint64_t hash = is_large ? recall_or_hash(env, file, &status) : hash_content(file);
    vec_each (watched, &env->watched)
        if (watched->file == file && !watched->content_hash)
            watched->content_hash = hash;

    /* The hash is quick, and can be matched on purpose: users' files get separate entries. */
    uid_t other_owner = status.st_uid == geteuid() ? 0 : status.st_uid;
    return hash_mix(other_owner, hash);
}

void input_watch(struct env *env, const struct elf_file *file)
{
    struct stat status;
    if (file && !fstat(file->fd, &status))
        vec_push(&env->watched, (struct watched_file){.file = file, .written = status.st_mtim});
}

const struct elf_file *input_file(const struct env *env, size_t position)
{
    return position < env->watched.count ? env->watched.at[position].file : NULL;
}

static bool has_changed(const struct watched_file *watched)
{
    struct stat status;
    if (fstat(watched->file->fd, &status))
        return false;

    return (size_t)status.st_size != watched->file->image.size ||
           compare_times(status.st_mtim, watched->written) != 0;
}

struct symdb_error *inputs_check(struct env *env)
{
    AUTO_FREE char *entry = cache_find_changed(env);
    const char *path = entry;
    vec_each (watched, &env->watched)
        if (has_changed(watched))
            path = watched->file->path;
    if (!path)
        return NULL;

    return error_hint(
        error_new(SYMDB_FAILED, "%s was cut short or rewritten while it was being read", path),
        "do not rely on what was printed; try again once the file is whole");
}

struct symdb_error *inputs_check_content(struct env *env)
{
    vec_each (watched, &env->watched) {
        const struct elf_file *file = watched->file;
        struct stat status;
        if (!has_changed(watched) || fstat(file->fd, &status))
            continue;

        bool has_same_size = (size_t)status.st_size == file->image.size;
        if (has_same_size && hash_content(file) == watched->content_hash)
            watched->written = status.st_mtim;
    }
    return inputs_check(env);
}
