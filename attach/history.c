#include "attach/history.h"

enum {
    ENTRIES_BETWEEN_DROPS = 1 << 15
};

struct process {
    pid_t pid;
    uint64_t last_snapshot; /* or 0 */
    VEC(struct known_mapping) entries;
};

static struct process *process_for(struct history *history, pid_t pid)
{
    union table_value *slot = table_slot(&history->processes, (uint64_t)pid);
    struct process *process = slot->pointer = slot->pointer ?: must_calloc(1, sizeof(*process));
    process->pid = pid;
    return process;
}

static void drop_entries_before(struct history *history, uint64_t time)
{
    struct table kept = {0};
    for (size_t i = 0; i < history->processes.room; i++) {
        struct process *process = history->processes.entries[i].value.pointer;
        size_t count = 0;
        if (!process)
            continue;
        vec_each (entry, &process->entries)
            if (entry->time < time)
                free(entry->mapping.path);
            else
                process->entries.at[count++] = *entry;
        process->entries.count = count;
        if (count) {
            table_slot(&kept, (uint64_t)process->pid)->pointer = process;
        } else {
            free(process->entries.at);
            free(process);
        }
    }
    table_deinit(&history->processes);
    history->processes = kept;
}

void history_deinit(struct history *history)
{
    drop_entries_before(history, UINT64_MAX);
    free(history->gaps.at);
}

static void add(struct history *history, pid_t pid, struct known_mapping entry)
{
    struct process *process = process_for(history, pid);
    vec_push(&process->entries, entry);
    history->added++;
}

void history_add_mapping(struct history *history, pid_t pid, uint64_t time, struct mapping mapping)
{
    add(history, pid, (struct known_mapping){mapping, time});
}

void history_add_fork(struct history *history, pid_t pid, uint64_t time, pid_t parent)
{
    /* A parent in an outer namespace has no number here. */
    add(history, pid, (struct known_mapping){{.end = {UINT64_MAX}}, time, parent ?: -1});
    process_for(history, pid)->last_snapshot = 0;
}

void history_add_gap(struct history *history, uint64_t start, uint64_t end)
{
    vec_push(&history->gaps, (struct gap){start, end});
}

static bool has_gap(const struct history *history, uint64_t start, uint64_t end)
{
    vec_each (gap, &history->gaps)
        if (gap->start < end && start < gap->end)
            return true;
    return false;
}

static bool has_changed_since(const struct process *process, const struct mapping *mapping,
                              uint64_t time)
{
    vec_each (entry, &process->entries)
        if (entry->time >= time && entry->mapping.start.value < mapping->end.value &&
            mapping->start.value < entry->mapping.end.value)
            return true;
    return false;
}

void history_add_snapshot(struct history *history, pid_t pid, uint64_t start, uint64_t end,
                          const mapping_list *mappings)
{
    struct process *process = process_for(history, pid);
    process->last_snapshot = start;
    history->added++;
    vec_each (mapping, mappings) {
        struct known_mapping entry = {*mapping, start, .is_from_snapshot = true};
        if (has_gap(history, start, end) || has_changed_since(process, mapping, start))
            continue;
        entry.mapping.path = must_strdup(mapping->path);
        add(history, pid, entry);
    }
}

bool history_lacks_snapshot(struct history *history, pid_t pid)
{
    uint64_t last = process_for(history, pid)->last_snapshot;
    return !last || has_gap(history, last, UINT64_MAX);
}

void history_trim(struct history *history, uint64_t now)
{
    size_t count = 0;
    if (history->added < ENTRIES_BETWEEN_DROPS)
        return;
    drop_entries_before(history, history->dropped_at);
    vec_each (gap, &history->gaps)
        if (gap->end > history->dropped_at)
            history->gaps.at[count++] = *gap;
    history->gaps.count = count;
    history_add_gap(history, 0, history->dropped_at);
    history->dropped_at = now;
    history->added = 0;
}

struct known_mapping *history_find(struct history *history, pid_t pid, uint64_t time,
                                   struct run_addr address)
{
    struct process *process = process_for(history, pid);
    struct known_mapping *last = NULL, *next = NULL;
    vec_each (entry, &process->entries) {
        if (address.value < entry->mapping.start.value || address.value >= entry->mapping.end.value)
            continue;
        if (entry->time <= time && (!last || entry->time >= last->time))
            last = entry;
        if (entry->time > time && (!next || entry->time < next->time))
            next = entry;
    }
    if (last && !last->parent && !has_gap(history, last->time, time))
        return last;
    /* What a later snapshot shows was there already, if nothing was mapped there in between. */
    if (next && next->is_from_snapshot && !has_gap(history, time, next->time))
        return next;
    return last && !has_gap(history, last->time, time) ? last : NULL;
}
