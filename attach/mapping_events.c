#include "attach/mapping_events.h"

#include <limits.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "attach/kernel.h"
#include "attach/procfs.h"
#include "symdb/base/time_units.h"

enum {
    BUFFER_PAGES = 128,
    LARGEST_RECORD = PATH_MAX + 256,
    EVERY_THREAD = -1,
};

/* The kernel's header takes a page before the records. */
static size_t buffer_size(void)
{
    return (1 + BUFFER_PAGES) * (size_t)getpagesize();
}

/* The event counts nothing. It is there for its side records, each of which ends with its time. */
static int open_event(pid_t thread, int processor)
{
    struct perf_event_attr attr = {
        .size = sizeof(attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .mmap = 1,
        .mmap2 = 1,
        .task = 1,
        .inherit = thread != EVERY_THREAD,
        .sample_type = PERF_SAMPLE_TIME,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    return (int)syscall(SYS_perf_event_open, &attr, thread, processor, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool map_buffer(struct mapping_events *events, int fd)
{
    void *buffer = mmap(NULL, buffer_size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (buffer == MAP_FAILED)
        return false;

    vec_push(&events->buffers, buffer);
    return true;
}

/* Each thread needs an event of its own, but they all write to the buffer of the first. */
static void open_events_on(struct mapping_events *events, const pid_list *threads, int processor)
{
    int buffer_owner = -1;
    vec_each (thread, threads) {
        int fd = open_event(*thread, processor);
        if (fd < 0)
            continue;
        vec_push(&events->fds, fd);

        if (buffer_owner >= 0)
            ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, buffer_owner);
        else if (map_buffer(events, fd))
            buffer_owner = fd;
    }
}

void mapping_events_init(struct mapping_events *events, pid_t pid)
{
    *events = (struct mapping_events){0};

    AUTO_VEC pid_list threads = {0};
    if (pid)
        list_threads(pid, &threads);
    else
        vec_push(&threads, EVERY_THREAD);

    long processors = sysconf(_SC_NPROCESSORS_CONF);
    for (int processor = 0; processor < processors; processor++)
        open_events_on(events, &threads, processor);
}

void mapping_events_deinit(struct mapping_events *events)
{
    vec_each (buffer, &events->buffers)
        munmap(*buffer, buffer_size());
    vec_each (fd, &events->fds)
        close(*fd);

    free(events->buffers.at);
    free(events->fds.at);
}

/* The body of a PERF_RECORD_MMAP2, as perf_event_open(2) gives it. */
static void add_mapping(struct history *history, struct cursor *body, uint64_t time)
{
    pid_t pid = (pid_t)cursor_uint(body, 4);
    cursor_take(body, 4); /* thread */
    uint64_t start = cursor_uint(body, 8);
    uint64_t length = cursor_uint(body, 8);
    uint64_t offset = cursor_uint(body, 8);
    uint64_t major = cursor_uint(body, 4);
    uint64_t minor = cursor_uint(body, 4);
    uint64_t inode = cursor_uint(body, 8);
    cursor_take(body, 16); /* the inode's generation, protection, flags */
    const char *path = cursor_string(body);

    struct mapping mapping = {
        .start.value = start,
        .end.value = start + length,
        .offset.bytes = offset,
        .device = major << 32 | minor,
        .inode = inode,
        .path = must_strdup(path),
    };
    history_add_mapping(history, pid, time, mapping);
}

/* The body of a PERF_RECORD_FORK, which a new thread gets too. */
static void add_fork(struct history *history, struct cursor *body, uint64_t time)
{
    pid_t pid = (pid_t)cursor_uint(body, 4);
    pid_t parent = (pid_t)cursor_uint(body, 4);
    pid_t thread = (pid_t)cursor_uint(body, 4);

    if (thread == pid)
        history_add_fork(history, pid, time, parent);
}

/* The buffer is a ring, so the bytes may wrap around its end. */
static void copy_from_buffer(const struct perf_event_mmap_page *buffer, uint64_t position, void *to,
                             size_t size)
{
    const uint8_t *data = (const uint8_t *)buffer + buffer->data_offset;
    size_t start = position % buffer->data_size;
    size_t before_wrap = MIN(size, buffer->data_size - start);

    memcpy(to, data + start, before_wrap);
    memcpy((uint8_t *)to + before_wrap, data, size - before_wrap);
}

/* Moves `*position` past the record, and returns its time. */
static uint64_t read_record(struct history *history, const struct perf_event_mmap_page *buffer,
                            uint64_t *position)
{
    struct perf_event_header header;
    copy_from_buffer(buffer, *position, &header, sizeof(header));

    size_t size = MAX(header.size, sizeof(header));
    AUTO_FREE uint8_t *copy = must_calloc(size, 1);
    copy_from_buffer(buffer, *position, copy, size);
    *position += size;

    struct bytes record = {.data = copy, .size = size};
    struct cursor last_word = cursor_at(record, size - sizeof(uint64_t));
    uint64_t time = cursor_uint(&last_word, sizeof(uint64_t));

    struct cursor body = cursor_at(record, sizeof(header));
    if (header.type == PERF_RECORD_MMAP2)
        add_mapping(history, &body, time);
    else if (header.type == PERF_RECORD_FORK)
        add_fork(history, &body, time);
    return time;
}

static void read_buffer(struct history *history, struct perf_event_mmap_page *buffer)
{
    uint64_t head = __atomic_load_n(&buffer->data_head, __ATOMIC_ACQUIRE);
    uint64_t tail = buffer->data_tail;
    if (tail == head)
        return;

    /* The kernel tells of dropped records only along with the next one, which may never come. So a
     * buffer that got nearly full is taken to have dropped some, from then until it was read. */
    uint64_t nearly_full = tail + buffer->data_size - LARGEST_RECORD;
    uint64_t complete_until = 0;
    while (tail < head) {
        uint64_t time = read_record(history, buffer, &tail);
        if (tail <= nearly_full)
            complete_until = time;
    }
    __atomic_store_n(&buffer->data_tail, tail, __ATOMIC_SEQ_CST);

    uint64_t now = clock_nanoseconds(CLOCK_MONOTONIC);
    if (__atomic_load_n(&buffer->data_head, __ATOMIC_SEQ_CST) > nearly_full)
        history_add_gap(history, complete_until, now);
    history_trim(history, now);
}

void mapping_events_read(struct mapping_events *events, struct history *history)
{
    vec_each (buffer, &events->buffers)
        read_buffer(history, *buffer);
}
