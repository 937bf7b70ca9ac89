/* The host_ functions that machine.h asks for, as they are in the kernel, and the maps behind them.
 * tests/unit/host.h has the same functions for userspace. */
#pragma once

#include "bpf/globals.h"
#include "bpf/vectors.h"
#include "bpf/x86_64.h"

enum {
    PID_BITS = 22 /* the kernel gives out no larger id */
};

/* Events, on their way to the reader. */
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1);
} ring SEC(".maps");

/* By probe. */
MAP(counters, BPF_MAP_TYPE_ARRAY, __u32, struct fetch_counters);
MAP(saved_values, BPF_MAP_TYPE_LRU_HASH, struct fetch_key, struct fetch_saved);

/* In these two, the runner makes room for chunks behind each record. */
MAP(saved_chunks, BPF_MAP_TYPE_LRU_HASH, struct fetch_key, struct fetch_record);
MAP(tallies, BPF_MAP_TYPE_HASH, struct fetch_record, struct fetch_tally);

/* For padding the key of a tally. */
const volatile __u8 zeros[FETCH_LARGEST_RECORD];

MACHINE_INLINE __u32 host_room(void)
{
    return settings.event_room;
}

MACHINE_INLINE bool host_read(void *to, __u32 size, __u64 address)
{
    return bpf_copy_from_user(to, size, (const void *)address) == 0;
}

/* `which` is FETCH_COMM_LOW or FETCH_COMM_HIGH. */
MACHINE_INLINE __u64 half_of_thread_name(struct machine *m, __u32 which)
{
    /* Some kernels leave what follows the name's NUL as it was. */
    __builtin_memset(m->event.comm, 0, sizeof(m->event.comm));
    bpf_get_current_comm(m->event.comm, sizeof(m->event.comm));

    const __u64 *halves = (const __u64 *)m->event.comm;
    return which == FETCH_COMM_LOW ? halves[0] : halves[1];
}

MACHINE_INLINE __u64 host_context(struct machine *m, __u32 which)
{
    switch (which) {
    case FETCH_TIME:
        return bpf_ktime_get_ns();
    case FETCH_PID:
        return m->event.pid;
    case FETCH_TID:
        return m->event.tid;
    case FETCH_THREAD_POINTER:
        return arch_thread_pointer(bpf_get_current_task_btf());
    default:
        return half_of_thread_name(m, which);
    }
}

MACHINE_INLINE void host_count(struct machine *m, __u32 counter)
{
    struct fetch_counters *of_probe = bpf_map_lookup_elem(&counters, &m->probe);

    __u64 which = counter;
    MACHINE_PIN(which);
    if (of_probe && which < FETCH_COUNTERS)
        __sync_fetch_and_add(&of_probe->of[which], 1);
}

MACHINE_INLINE void host_pause(struct machine *m)
{
    if (!state.pause || m->event.pid != settings.pid)
        return;

    state.paused_at = m->event.record.site + 1;
    bpf_send_signal(SIGSTOP);
}

/* Saved values and saved chunks. */

/* When something could not be saved, an older entry for the same frame would pass for it. */
MACHINE_INLINE void forget_all_saved(void)
{
    __sync_fetch_and_add(&state.epoch, 1);
}

MACHINE_INLINE void host_key_process(struct machine *m)
{
    /* The start time tells apart two processes that had one id. */
    struct task_struct *task = bpf_get_current_task_btf();
    m->key.process = (task->group_leader->start_time << PID_BITS) ^ (__u64)task->tgid;
    m->key.epoch = state.epoch;
}

/* Copies the entry for the machine's key. False if there is none. */
MACHINE_INLINE bool copy_entry(void *table, struct machine *m, void *to, __u32 size)
{
    void *entry = bpf_map_lookup_elem(table, &m->key);
    if (!entry || bpf_probe_read_kernel(to, size, entry) != 0)
        return false;

    /* A full table gives an entry to another thread at once, even while this one is reading it.
     * Only this thread writes its key, so an entry that is still there was never given away. */
    return bpf_map_lookup_elem(table, &m->key) != NULL;
}

MACHINE_INLINE void host_save(struct machine *m, struct fetch_saved *value)
{
    struct fetch_counters *of_probe = bpf_map_lookup_elem(&counters, &m->probe);
    if (of_probe && !of_probe->of[FETCH_HAS_SAVED])
        of_probe->of[FETCH_HAS_SAVED] = true;

    if (bpf_map_update_elem(&saved_values, &m->key, value, BPF_ANY) != 0)
        forget_all_saved();
}

MACHINE_INLINE struct fetch_saved *host_recall(struct machine *m)
{
    /* The copy goes to the free room behind the last chunk. */
    struct fetch_saved *copy = (void *)machine_data(m, m->event.record.size);
    return copy && copy_entry(&saved_values, m, copy, sizeof(*copy)) ? copy : NULL;
}

MACHINE_INLINE void host_forget(struct machine *m)
{
    int result = (int)bpf_map_delete_elem(&saved_values, &m->key);
    if (result != 0 && result != -ENOENT)
        forget_all_saved();
}

MACHINE_INLINE void host_save_chunks(struct machine *m)
{
    if (!settings.saved_chunks_size)
        return;

    /* Chunks past the entry's size are left behind, and reported as not having fitted. */
    struct fetch_record *record = &m->event.record;
    record->size = fetch_least(record->size, settings.saved_chunks_size - sizeof(*record));

    if (bpf_map_update_elem(&saved_chunks, &m->key, record, BPF_ANY) != 0)
        forget_all_saved();
}

MACHINE_INLINE bool host_restore_chunks(struct machine *m)
{
    struct fetch_record *record = &m->event.record;
    struct fetch_record empty = {.site = record->site};
    if (settings.saved_chunks_size &&
        copy_entry(&saved_chunks, m, record, settings.saved_chunks_size))
        return true;

    /* A copy that failed may have written over the record. */
    *record = empty;
    return false;
}

/* Events and tallies. */

/* Counts the hit towards `most_hits`. False if there have been enough. */
MACHINE_INLINE bool admit_hit(void)
{
    return !settings.most_hits || __sync_fetch_and_add(&state.hits, 1) < settings.most_hits;
}

/* For a histogram, sets the event's bucket, and makes its measure a magnitude. False if the measure
 * could not be read. */
MACHINE_INLINE bool choose_bucket(struct machine *m)
{
    if (!settings.is_histogram)
        return true;
    if (m->measure_fault) {
        host_count(m, FETCH_UNMEASURED);
        return false;
    }

    bool is_negative = m->measure_signed && (__s64)m->event.measure < 0;
    m->event.measure = is_negative ? -m->event.measure : m->event.measure;
    m->event.record.bucket =
        fetch_bit_length(m->event.measure) + (is_negative ? FETCH_NEGATIVE_BUCKETS : 0);
    return true;
}

/* Waking costs more than the trap. So the reader polls, and is woken only by a filling ring. */
MACHINE_INLINE __u64 choose_wake_up(void)
{
    if (state.woken || bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) < settings.wake_at)
        return BPF_RB_NO_WAKEUP;

    state.woken = true;
    return BPF_RB_FORCE_WAKEUP;
}

MACHINE_INLINE void host_submit(struct machine *m)
{
    __u64 size = m->event.record.size;
    MACHINE_PIN(size);
    if (settings.tally_key_size || size > settings.event_room)
        return;
    if (!admit_hit() || !choose_bucket(m))
        return;

    m->event.time = bpf_ktime_get_ns();
    bpf_get_current_comm(m->event.comm, sizeof(m->event.comm));

    __u64 wake_up = choose_wake_up();
    if (bpf_ringbuf_output(&ring, &m->event, sizeof(m->event) + size, wake_up) != 0)
        host_count(m, FETCH_LOST);
}

/* Makes the event's record a key, by putting zeros behind its chunks. False if they don't fit. */
MACHINE_INLINE bool pad_to_key(struct machine *m)
{
    __u64 room = settings.tally_key_size - sizeof(struct fetch_record);
    __u64 size = m->event.record.size;
    MACHINE_PIN(size);
    if (size > room)
        return false;

    return !room || bpf_probe_read_kernel(m->data + size, room, (const void *)zeros) == 0;
}

/* The event's tally, which is added if it is new. NULL if there is no room for it. */
MACHINE_INLINE struct fetch_tally *find_tally(struct machine *m, const struct fetch_tally *empty)
{
    if (!pad_to_key(m))
        return NULL;

    struct fetch_tally *tally = bpf_map_lookup_elem(&tallies, &m->event.record);
    if (tally)
        return tally;

    /* Another thread may add it first, which is just as good. */
    bpf_map_update_elem(&tallies, &m->event.record, empty, BPF_NOEXIST);
    return bpf_map_lookup_elem(&tallies, &m->event.record);
}

MACHINE_INLINE void host_tally(struct machine *m)
{
    struct fetch_tally empty = {0};
    if (!settings.tally_key_size || !admit_hit() || !choose_bucket(m))
        return;

    struct fetch_tally *tally = find_tally(m, &empty);
    if (!tally) {
        host_count(m, FETCH_TABLE_FULL);
        return;
    }

    __sync_fetch_and_add(&tally->count, 1);
    if (settings.is_histogram) {
        __sync_fetch_and_add(&tally->sum_low, (__u32)m->event.measure);
        __sync_fetch_and_add(&tally->sum_high, m->event.measure >> 32);
    }
}
