#include "attach/maps.h"

#include "attach/history.h"
#include "attach/kernel.h"
#include "attach/mapping_events.h"
#include "symdb/base/time_units.h"

enum {
    MOST_ANCESTORS = 64
};

struct maps {
    struct mapping_events events;
    struct history history;
    struct table files; /* of struct stack_file, by a hash of path, device and inode */
    struct arena arena; /* holds them */
};

/* Opens the file, unless that has been done for an earlier mapping of it. */
static struct stack_file *file_of(struct maps *maps, pid_t pid, const struct mapping *mapping)
{
    uint64_t key = hash_string(mapping->path, hash_mix(mapping->device, mapping->inode));
    union table_value *slot = table_slot(&maps->files, key);
    if (slot->pointer)
        return slot->pointer;

    struct stack_file file = {
        .path = arena_strdup(&maps->arena, mapping->path),
        .fd = process_open_mapping(pid, mapping),
        .root = process_open_root(pid),
    };
    slot->pointer = arena_copy(&maps->arena, &file, 1, sizeof(file));
    return slot->pointer;
}

static void close_files(struct maps *maps)
{
    table_each (entry, &maps->files) {
        const struct stack_file *file = entry->value.pointer;
        close_pointee(&file->fd);
        close_pointee(&file->root);
    }
}

static void take_snapshot(struct maps *maps, pid_t pid)
{
    mapping_list mappings = {0};
    uint64_t start = clock_nanoseconds(CLOCK_MONOTONIC);
    error_discard(process_mappings(pid, &mappings));
    uint64_t end = clock_nanoseconds(CLOCK_MONOTONIC);

    /* The files are opened at once, while the process and its root are still there. */
    vec_each (mapping, &mappings)
        file_of(maps, pid, mapping);

    maps_update(maps);
    history_add_snapshot(&maps->history, pid, start, end, &mappings);
    mappings_deinit(&mappings);
}

struct maps *maps_create(pid_t pid, const pid_list *known)
{
    struct maps *maps = must_calloc(1, sizeof(*maps));
    mapping_events_init(&maps->events, pid);
    vec_each (each, known)
        take_snapshot(maps, *each);
    return maps;
}

void maps_destroy(struct maps *maps)
{
    if (!maps)
        return;

    mapping_events_deinit(&maps->events);
    close_files(maps);
    history_deinit(&maps->history);
    table_deinit(&maps->files);
    arena_deinit(&maps->arena);
    free(maps);
}

void maps_update(struct maps *maps)
{
    mapping_events_read(&maps->events, &maps->history);
}

/* As history_find, with a new snapshot if that may help. */
static struct history_entry *find_in_process(struct maps *maps, pid_t pid, uint64_t time,
                                             struct run_addr address)
{
    struct history_entry *entry = history_find(&maps->history, pid, time, address);
    if (entry || !history_lacks_snapshot(&maps->history, pid))
        return entry;

    take_snapshot(maps, pid);
    return history_find(&maps->history, pid, time, address);
}

static bool is_fork(const struct history_entry *entry)
{
    return entry && entry->kind == HISTORY_FORKED;
}

/* Follows forks back to the process that made the mapping. */
static struct history_entry *find_mapping(struct maps *maps, pid_t pid, uint64_t time,
                                          struct run_addr address)
{
    struct history_entry *entry = find_in_process(maps, pid, time, address);
    for (int ancestors = 0; is_fork(entry) && ancestors < MOST_ANCESTORS; ancestors++)
        entry = find_in_process(maps, entry->parent, entry->time, address);
    return is_fork(entry) ? NULL : entry;
}

struct stack_file *maps_locate(struct maps *maps, pid_t pid, uint64_t time, struct run_addr address,
                               struct file_offset *offset)
{
    struct history_entry *entry = find_mapping(maps, pid, time, address);

    /* Its ancestors may be gone, while the process itself still has what it inherited. */
    if (!entry && history_lacks_snapshot(&maps->history, pid)) {
        take_snapshot(maps, pid);
        entry = find_mapping(maps, pid, time, address);
    }
    if (!entry || !entry->mapping.inode)
        return NULL;

    const struct mapping *mapping = &entry->mapping;
    offset->bytes = address.value - mapping->start.value + mapping->offset.bytes;
    if (!entry->file)
        entry->file = file_of(maps, pid, mapping);
    return entry->file;
}
