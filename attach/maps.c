#include "attach/maps.h"

#include <dirent.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "symdb/base/table.h"
#include "symdb/files/process.h"

enum {
    BUFFER_PAGES = 64,
    MOST_ANCESTORS = 64,
    SWEEP_EVERY = 4096
};
static const uint64_t FORGET_AFTER = UINT64_C(60000000000);

struct timed_mapping {
    struct mapping mapping;
    uint64_t time; /* 0 if it is from /proc */
    struct stack_file *file;
};

struct process {
    pid_t pid, parent;
    uint64_t forked, ended;
    bool has_snapshot;
    VEC(struct timed_mapping) mappings;
};

struct maps {
    VEC(int) events;
    VEC(struct perf_event_mmap_page *) buffers;
    struct table processes, files;
    struct arena arena;
    unsigned exits;
};

static size_t buffer_size(void)
{
    return (BUFFER_PAGES + 1) * (size_t)getpagesize();
}

static struct process *process_for(struct maps *maps, pid_t pid)
{
    union table_value *slot = table_slot(&maps->processes, (uint64_t)pid);
    struct process *process = slot->pointer = slot->pointer ?: must_calloc(1, sizeof(*process));
    process->pid = pid;
    return process;
}

static void forget_mappings(struct process *process)
{
    vec_each (entry, &process->mappings)
        free(entry->mapping.path);
    free(process->mappings.at);
    *process = (struct process){process->pid};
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
static void take_snapshot(struct maps *maps, struct process *process)
{
    AUTO_VEC mapping_list now = {0};
    process->has_snapshot = true;
    error_discard(process_mappings(process->pid, &now));
    vec_each (mapping, &now)
        vec_push(&process->mappings,
                 (struct timed_mapping){*mapping, 0, file_of(maps, process->pid, mapping)});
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
        take_snapshot(maps, process_for(maps, pid));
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
    for (size_t i = 0; i < maps->processes.room; i++) {
        struct process *process = maps->processes.entries[i].value.pointer;
        if (process)
            forget_mappings(process);
        free(process);
    }
    for (size_t i = 0; i < maps->files.room; i++) {
        const struct stack_file *file = maps->files.entries[i].value.pointer;
        if (file) {
            close_pointee(&file->fd);
            close_pointee(&file->root);
        }
    }
    table_deinit(&maps->processes);
    table_deinit(&maps->files);
    arena_deinit(&maps->arena);
    free(maps->buffers.at);
    free(maps->events.at);
    free(maps);
}

static void note_mapping(struct maps *maps, struct cursor *c, uint64_t time)
{
    struct process *process = process_for(maps, (pid_t)(cursor_uint(c, 8) & UINT32_MAX));
    struct mapping mapping = {.start = {cursor_uint(c, 8)}};
    mapping.end.value = mapping.start.value + cursor_uint(c, 8);
    mapping.offset.bytes = cursor_uint(c, 8);
    mapping.device = cursor_uint(c, 4) << 32;
    mapping.device |= cursor_uint(c, 4);
    mapping.inode = cursor_uint(c, 8);
    cursor_take(c, 16); /* generation, protection, flags */
    mapping.path = must_strdup(cursor_string(c));
    vec_push(&process->mappings, (struct timed_mapping){mapping, time});
}

static void note_exit(struct maps *maps, pid_t pid, uint64_t time)
{
    process_for(maps, pid)->ended = time;
    if (++maps->exits % SWEEP_EVERY)
        return;
    for (size_t i = 0; i < maps->processes.room; i++) {
        struct process *process = maps->processes.entries[i].value.pointer;
        if (process && process->ended && process->ended + FORGET_AFTER < time)
            forget_mappings(process);
    }
}

static void note_record(struct maps *maps, uint32_t type, struct bytes body)
{
    struct cursor c = cursor_at(body, 0), last = cursor_at(body, body.size - 8);
    uint64_t time = cursor_uint(&last, 8);
    if (type == PERF_RECORD_MMAP2) {
        note_mapping(maps, &c, time);
        return;
    }
    pid_t pid = (pid_t)cursor_uint(&c, 4), parent = (pid_t)cursor_uint(&c, 4),
          thread = (pid_t)cursor_uint(&c, 4);
    if (type == PERF_RECORD_EXIT && pid == thread) {
        note_exit(maps, pid, time);
    } else if (type == PERF_RECORD_FORK && pid == thread) {
        struct process *process = process_for(maps, pid);
        process->parent = parent;
        process->forked = time;
        process->ended = 0;
    }
}

void maps_update(struct maps *maps)
{
    vec_each (buffer, &maps->buffers) {
        struct perf_event_mmap_page *page = *buffer;
        const uint8_t *data = (const uint8_t *)page + page->data_offset;
        uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE), tail = page->data_tail;
        while (tail < head) {
            struct perf_event_header header;
            size_t start = tail % page->data_size;
            memcpy(&header, data + start, sizeof(header));
            size_t size = MAX(header.size, sizeof(header)),
                   before_wrap = MIN(size, page->data_size - start);
            AUTO_FREE uint8_t *whole = must_calloc(size, 1);
            memcpy(mempcpy(whole, data + start, before_wrap), data, size - before_wrap);
            note_record(maps, header.type,
                        (struct bytes){whole + sizeof(header), size - sizeof(header)});
            tail += size;
        }
        __atomic_store_n(&page->data_tail, tail, __ATOMIC_RELEASE);
    }
}

/* The last mapping that was made there in the process's own life, up to `time`. */
static struct timed_mapping *latest(struct process *process, uint64_t time, struct run_addr address)
{
    struct timed_mapping *best = NULL;
    vec_each (entry, &process->mappings)
        if (address.value >= entry->mapping.start.value &&
            address.value < entry->mapping.end.value && entry->time <= time &&
            entry->time >= process->forked && (!best || entry->time >= best->time))
            best = entry;
    return best;
}

struct stack_file *maps_locate(struct maps *maps, pid_t pid, uint64_t time, struct run_addr address,
                               struct file_offset *offset)
{
    struct process *process = process_for(maps, pid);
    struct timed_mapping *found = latest(process, time, address);
    for (int i = 0; !found && process->forked && i < MOST_ANCESTORS; i++) {
        time = process->forked;
        process = process_for(maps, process->parent);
        found = latest(process, time, address);
    }
    if (!found && !process->has_snapshot) {
        take_snapshot(maps, process);
        found = latest(process, time, address);
    }
    if (!found || !found->mapping.inode)
        return NULL;
    offset->bytes = address.value - found->mapping.start.value + found->mapping.offset.bytes;
    return found->file = found->file ?: file_of(maps, pid, &found->mapping);
}
