#include "symdb/files/mapped.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symdb/base/table.h"

/* The handler of SIGBUS walks these without a lock, so none is ever freed: an unused one is used
 * again. */
struct mapping {
    struct mapping *next;
    atomic_uint version; /* odd while `start` and `size` change */
    _Atomic(const uint8_t *) start;
    atomic_size_t size; /* 0 if it is unused */
    atomic_int protection;
    atomic_bool has_faulted;

    /* A cut within the last page raises nothing: the rest of the page just turns to zeros. So the
     * page's last byte that is not zero stands witness to a cut anywhere. */
    size_t witness_at;
    uint8_t witness;

    const void *owner;
    char *path;
    struct mapping *next_unused;
};

static _Atomic(struct mapping *) all_mappings;

/* The lock covers what follows, and each mapping's fields from `witness_at` on. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct table by_start;
static struct mapping *unused;

static size_t page_size(void)
{
    return (size_t)getpagesize();
}

static void set_place(struct mapping *mapping, struct bytes place)
{
    mapping->version++;
    mapping->start = place.data;
    mapping->size = place.size;
    mapping->has_faulted = false;
    mapping->version++;
}

/* Needs the lock. NULL unless map_file has made it. */
static struct mapping *find_mapping(struct bytes place)
{
    struct mapping *mapping = table_get(&by_start, (uintptr_t)place.data).pointer;
    return mapping && mapping->start == place.data ? mapping : NULL;
}

/* One that is changing is passed over: nothing reads a file that is being mapped or unmapped. */
static struct mapping *mapping_around(uintptr_t address)
{
    for (struct mapping *mapping = all_mappings; mapping; mapping = mapping->next) {
        unsigned version = mapping->version;
        bool is_inside = address - (uintptr_t)mapping->start < mapping->size;
        if (is_inside && version % 2 == 0 && version == mapping->version)
            return mapping;
    }
    return NULL;
}

static struct mapping *add_mapping(struct bytes place, int protection)
{
    pthread_mutex_lock(&lock);
    struct mapping *mapping = unused;
    if (mapping) {
        unused = mapping->next_unused;
    } else {
        mapping = must_calloc(1, sizeof(*mapping));
        mapping->next = all_mappings;
        all_mappings = mapping;
    }

    mapping->protection = protection;
    mapping->witness_at = mapping->witness = 0;
    set_place(mapping, place);
    table_slot(&by_start, (uintptr_t)place.data)->pointer = mapping;
    pthread_mutex_unlock(&lock);
    return mapping;
}

static void remove_mapping(struct bytes place)
{
    pthread_mutex_lock(&lock);
    struct mapping *mapping = find_mapping(place);
    if (mapping) {
        set_place(mapping, (struct bytes){0});
        free(mapping->path);
        mapping->path = NULL;
        mapping->owner = NULL;
        mapping->next_unused = unused;
        unused = mapping;
    }
    pthread_mutex_unlock(&lock);
}

static void choose_witness(struct mapping *mapping, struct bytes place)
{
    size_t last_page = (place.size - 1) / page_size() * page_size();
    size_t at = place.size - 1;
    while (at > last_page && !place.data[at])
        at--;

    mapping->witness_at = at;
    mapping->witness = place.data[at];
}

struct bytes map_file(int fd)
{
    struct stat status;
    if (fstat(fd, &status) || status.st_size <= 0)
        return (struct bytes){0};

    /* The kernel puts other tracers' breakpoints into private read-only mappings. Some FUSE and 9p
     * mounts refuse a shared one; a writable one gets no breakpoints either. */
    size_t size = (size_t)status.st_size;
    void *data = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    if (data == MAP_FAILED)
        data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, 0);
    if (data == MAP_FAILED)
        return (struct bytes){0};

    struct bytes place = {.data = data, .size = size};
    struct mapping *mapping = add_mapping(place, PROT_READ);
    choose_witness(mapping, place);

    /* The cut may have come before the witness was chosen. */
    if (!fstat(fd, &status) && (size_t)status.st_size < size)
        mapping->has_faulted = true;
    return place;
}

struct bytes map_file_for_writing(int fd, size_t size)
{
    void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (data == MAP_FAILED)
        return (struct bytes){0};

    struct bytes place = {.data = data, .size = size};
    add_mapping(place, PROT_READ | PROT_WRITE);
    return place;
}

void unmap(struct bytes *mapping)
{
    if (mapping->data) {
        remove_mapping(*mapping);
        munmap((void *)mapping->data, mapping->size);
    }
    *mapping = (struct bytes){0};
}

void release_pages(struct bytes part)
{
    /* Only whole pages can go. */
    size_t page = page_size();
    size_t skip = -(uintptr_t)part.data % page;
    if (part.size >= skip + page)
        madvise((void *)(part.data + skip), (part.size - skip) / page * page, MADV_DONTNEED);
}

void release_pages_if_mapped(struct bytes part)
{
    if (mapping_around((uintptr_t)part.data))
        release_pages(part);
}

void mapped_watch(struct bytes place, const void *owner, const char *path)
{
    pthread_mutex_lock(&lock);
    struct mapping *mapping = find_mapping(place);
    if (mapping && !mapping->owner) {
        mapping->owner = owner;
        mapping->path = must_strdup(path);
    }
    pthread_mutex_unlock(&lock);
}

static bool has_lost_witness(const struct mapping *mapping)
{
    const volatile uint8_t *start = mapping->start;
    return start[mapping->witness_at] != mapping->witness;
}

static const char *find_cut(const void *owner, bool asks_witnesses)
{
    const char *path = NULL;

    pthread_mutex_lock(&lock);
    for (const struct mapping *mapping = all_mappings; mapping && !path; mapping = mapping->next) {
        if (mapping->owner != owner)
            continue;
        if ((asks_witnesses && has_lost_witness(mapping)) || mapping->has_faulted)
            path = mapping->path;
    }
    pthread_mutex_unlock(&lock);
    return path;
}

const char *mapped_find_cut(const void *owner)
{
    return find_cut(owner, true);
}

bool mapped_has_faulted(const void *owner)
{
    return find_cut(owner, false) != NULL;
}

bool mapped_put_zeros_at(uintptr_t address)
{
    struct mapping *mapping = mapping_around(address);
    if (!mapping)
        return false;
    mapping->has_faulted = true;

    const uint8_t *start = mapping->start;
    size_t kept = (address - (uintptr_t)start) / page_size() * page_size();
    return mmap((void *)(start + kept), mapping->size - kept, mapping->protection,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0) != MAP_FAILED;
}
