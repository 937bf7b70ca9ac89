#include "attach/maps.h"

#include <dirent.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "attach/history.h"
#include "attach/kernel.h"

enum {
    BUFFER_PAGES = 128,
    MOST_ANCESTORS = 64,
    LARGEST_RECORD = PATH_MAX + 256
};

struct maps {
    VEC(int) events;
    VEC(struct perf_event_mmap_page *) buffers;
    struct history history;
    struct table files;
    struct arena arena;
};

static size_t buffer_size(void)
{
    return (BUFFER_PAGES + 1) * (size_t)getpagesize();
}

static struct stack_file *file_of(struct maps *maps, pid_t pid, const struct mapping *mapping)
{
    union table_value *slot = table_slot(
        &maps->files, hash_string(mapping->path, hash_mix(mapping->device, mapping->inode)));
    if (!slot->pointer) {
        struct stack_file file = {arena_strdup(&maps->arena, mapping->path),
                                  process_open_mapping(pid, mapping), process_open_root(pid)};
        slot->pointer = arena_copy(&maps->arena, &file, 1, sizeof(file));
    }
    return slot->pointer;
}

/* The files are opened at once, while the process and its root are still there. */
static void take_snapshot(struct maps *maps, pid_t pid)
{
    mapping_list mappings = {0};
    uint64_t start = clock_nanoseconds(CLOCK_MONOTONIC);
    error_discard(process_mappings(pid, &mappings));
    uint64_t end = clock_nanoseconds(CLOCK_MONOTONIC);
    vec_each (mapping, &mappings)
        file_of(maps, pid, mapping);
    maps_update(maps);
    history_add_snapshot(&maps->history, pid, start, end, &mappings);
    mappings_deinit(&mappings);
}

/* One buffer a CPU serves all the threads that are watched. */
static void watch(struct maps *maps, const pid_t *threads, size_t count, int cpu)
{
    struct perf_event_attr attr = {
        .size = sizeof(attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TIME,
        .mmap = 1,
        .mmap2 = 1,
        .task = 1,
        .inherit = *threads > 0,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    int first = -1;
    for (size_t i = 0; i < count; i++) {
        int event =
            (int)syscall(SYS_perf_event_open, &attr, threads[i], cpu, -1, PERF_FLAG_FD_CLOEXEC);
        void *buffer = event >= 0 && first < 0
                           ? mmap(NULL, buffer_size(), PROT_READ | PROT_WRITE, MAP_SHARED, event, 0)
                           : MAP_FAILED;
        if (event >= 0)
            vec_push(&maps->events, event);
        if (buffer != MAP_FAILED) {
            vec_push(&maps->buffers, buffer);
            first = event;
        } else if (event >= 0 && first >= 0) {
            ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, first);
        }
    }
}

struct maps *maps_create(pid_t pid)
{
    struct maps *maps = must_calloc(1, sizeof(*maps));
    AUTO_VEC VEC(pid_t) threads = {0};
    AUTO_FREE char *path = must_format("/proc/%d/task", pid);
    DIR *listing = pid ? opendir(path) : NULL;
    vec_push(&threads, pid ?: -1);
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        if (thread > 0 && thread != pid)
            vec_push(&threads, thread);
    }
    if (listing)
        closedir(listing);
    for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++)
        watch(maps, threads.at, threads.count, cpu);
    if (pid)
        take_snapshot(maps, pid);
    return maps;
}

void maps_destroy(struct maps *maps)
{
    if (!maps)
        return;
    vec_each (buffer, &maps->buffers)
        munmap(*buffer, buffer_size());
    vec_each (event, &maps->events)
        close(*event);
    for (size_t i = 0; i < maps->files.room; i++) {
        const struct stack_file *file = maps->files.entries[i].value.pointer;
        if (file) {
            close_pointee(&file->fd);
            close_pointee(&file->root);
        }
    }
    history_deinit(&maps->history);
    table_deinit(&maps->files);
    arena_deinit(&maps->arena);
    free(maps->buffers.at);
    free(maps->events.at);
    free(maps);
}

static void note_mapping(struct maps *maps, struct cursor *c, uint64_t time)
{
    pid_t pid = (pid_t)(cursor_uint(c, 8) & UINT32_MAX);
    struct mapping mapping = {.start = {cursor_uint(c, 8)}};
    mapping.end.value = mapping.start.value + cursor_uint(c, 8);
    mapping.offset.bytes = cursor_uint(c, 8);
    mapping.device = cursor_uint(c, 4) << 32;
    mapping.device |= cursor_uint(c, 4);
    mapping.inode = cursor_uint(c, 8);
    cursor_take(c, 16); /* generation, protection, flags */
    mapping.path = must_strdup(cursor_string(c));
    history_add_mapping(&maps->history, pid, time, mapping);
}

static void note_fork(struct maps *maps, struct cursor *c, uint64_t time)
{
    pid_t pid = (pid_t)cursor_uint(c, 4), parent = (pid_t)cursor_uint(c, 4),
          thread = (pid_t)cursor_uint(c, 4);
    if (pid == thread)
        history_add_fork(&maps->history, pid, time, parent);
}

/* Moves `*position` past it, and returns its time. */
static uint64_t read_record(struct maps *maps, const struct perf_event_mmap_page *page,
                            uint64_t *position)
{
    const uint8_t *data = (const uint8_t *)page + page->data_offset;
    struct perf_event_header header;
    size_t start = *position % page->data_size;
    memcpy(&header, data + start, sizeof(header));
    size_t size = MAX(header.size, sizeof(header)),
           before_wrap = MIN(size, page->data_size - start);
    AUTO_FREE uint8_t *whole = must_calloc(size, 1);
    memcpy(mempcpy(whole, data + start, before_wrap), data, size - before_wrap);
    struct bytes record = {whole, size};
    struct cursor body = cursor_at(record, sizeof(header)), last = cursor_at(record, size - 8);
    uint64_t time = cursor_uint(&last, 8);
    if (header.type == PERF_RECORD_MMAP2)
        note_mapping(maps, &body, time);
    else if (header.type == PERF_RECORD_FORK)
        note_fork(maps, &body, time);
    *position += size;
    return time;
}

/* The kernel tells of dropped records only along with the next one, which may never come. So a
 * buffer that was ever nearly full is taken to have dropped some, from then until it was read. */
static void read_buffer(struct maps *maps, struct perf_event_mmap_page *page)
{
    uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE), tail = page->data_tail;
    uint64_t nearly_full = tail + page->data_size - LARGEST_RECORD, complete_until = 0;
    if (tail == head)
        return;
    while (tail < head) {
        uint64_t time = read_record(maps, page, &tail);
        complete_until = tail <= nearly_full ? time : complete_until;
    }
    __atomic_store_n(&page->data_tail, tail, __ATOMIC_SEQ_CST);
    uint64_t now = clock_nanoseconds(CLOCK_MONOTONIC);
    if (__atomic_load_n(&page->data_head, __ATOMIC_SEQ_CST) > nearly_full)
        history_add_gap(&maps->history, complete_until, now);
    history_trim(&maps->history, now);
}

void maps_update(struct maps *maps)
{
    vec_each (buffer, &maps->buffers)
        read_buffer(maps, *buffer);
}

static struct known_mapping *find_own(struct maps *maps, pid_t pid, uint64_t time,
                                      struct run_addr address)
{
    struct known_mapping *found = history_find(&maps->history, pid, time, address);
    if (found || !history_lacks_snapshot(&maps->history, pid))
        return found;
    take_snapshot(maps, pid);
    return history_find(&maps->history, pid, time, address);
}

static struct known_mapping *find(struct maps *maps, pid_t pid, uint64_t time,
                                  struct run_addr address)
{
    struct known_mapping *found = find_own(maps, pid, time, address);
    for (int i = 0; found && found->parent && i < MOST_ANCESTORS; i++)
        found = find_own(maps, found->parent, found->time, address);
    return found && !found->parent ? found : NULL;
}

struct stack_file *maps_locate(struct maps *maps, pid_t pid, uint64_t time, struct run_addr address,
                               struct file_offset *offset)
{
    struct known_mapping *found = find(maps, pid, time, address);
    /* What it inherited may be lost with its ancestors, and still be there to see. */
    if (!found && history_lacks_snapshot(&maps->history, pid)) {
        take_snapshot(maps, pid);
        found = find(maps, pid, time, address);
    }
    if (!found || !found->mapping.inode)
        return NULL;
    offset->bytes = address.value - found->mapping.start.value + found->mapping.offset.bytes;
    return found->file = found->file ?: file_of(maps, pid, &found->mapping);
}
