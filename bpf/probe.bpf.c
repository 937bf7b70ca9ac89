/* The program that runs at each hit. The attach cookie has the position of a site's first operation
 * in `ops`. It is sleepable because only a read that may fault sees pages that
 * were never touched. */
#include "bpf/processes.h"
#include "bpf/remaps.h"

enum {
    MOST_STEPS = 1 << 23,
    NO_SUCH_ENTRY = -2
};

/* The kernel keeps the helpers that read memory for programs that say this. */
char LICENSE[] SEC("license") = "Dual BSD/GPL";

const volatile __u8 zeros[FETCH_LARGEST_RECORD];

struct small_scratch {
    __u64 words[(sizeof(struct machine) + FETCH_SMALL_EVENT + MACHINE_SLACK) / 8];
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct fetch_op);
} ops SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1);
} ring SEC(".maps");

MAP(counters, BPF_MAP_TYPE_ARRAY, __u32, struct fetch_counters);
MAP(notes, BPF_MAP_TYPE_LRU_HASH, struct fetch_key, struct fetch_saved);
MAP(stashes, BPF_MAP_TYPE_LRU_HASH, struct fetch_key, struct fetch_record);
MAP(tallies, BPF_MAP_TYPE_HASH, struct fetch_record, struct fetch_tally);
/* Per thread, not per CPU: another thread may run here while this one waits for a page. */
struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct small_scratch);
} small_scratch SEC(".maps");
/* Newer kernels give a thread at most 8 KiB from here, so large events borrow from a pool. */
MAP(pool, BPF_MAP_TYPE_ARRAY, __u32, __u64);

MACHINE_INLINE __u32 host_room(void)
{
    return settings.room;
}

MACHINE_INLINE bool host_read(void *to, __u32 size, __u64 address)
{
    return bpf_copy_from_user(to, size, (const void *)address) == 0;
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
        /* Some kernels leave what follows the name's NUL as it was. */
        __builtin_memset(m->event.comm, 0, sizeof(m->event.comm));
        bpf_get_current_comm(m->event.comm, sizeof(m->event.comm));
        return which == FETCH_COMM_LOW ? *(__u64 *)m->event.comm : *(__u64 *)(m->event.comm + 8);
    }
}

MACHINE_INLINE void host_count(struct machine *m, __u32 counter)
{
    struct fetch_counters *found = bpf_map_lookup_elem(&counters, &m->probe);
    __u64 which = counter;
    MACHINE_PIN(which);
    if (found && which < FETCH_COUNTERS)
        __sync_fetch_and_add(&found->of[which], 1);
}

/* When a note could not be written, an older one for the same frame would pass for it. */
MACHINE_INLINE void forget_notes(void)
{
    __sync_fetch_and_add(&state.epoch, 1);
}

MACHINE_INLINE void host_key_process(struct machine *m)
{
    struct task_struct *task = bpf_get_current_task_btf();
    /* The start time tells apart two processes that had one id. */
    m->key.process = task->group_leader->start_time << 22 ^ (__u64)task->tgid;
    m->key.epoch = state.epoch;
}

MACHINE_INLINE void host_save(struct machine *m, struct fetch_saved *note)
{
    struct fetch_counters *found = bpf_map_lookup_elem(&counters, &m->probe);
    if (found && !found->of[FETCH_HAS_SAVED])
        found->of[FETCH_HAS_SAVED] = 1;
    if (bpf_map_update_elem(&notes, &m->key, note, BPF_ANY))
        forget_notes();
}

/* A full table gives an entry to another thread at once, even while this one is reading it. Only
 * this thread writes its key, so an entry that is still there afterwards was never given away. */
MACHINE_INLINE bool copy_entry(void *table, struct machine *m, void *to, __u32 size)
{
    void *found = bpf_map_lookup_elem(table, &m->key);
    return found && !bpf_probe_read_kernel(to, size, found) && bpf_map_lookup_elem(table, &m->key);
}

MACHINE_INLINE struct fetch_saved *host_recall(struct machine *m)
{
    /* The room behind the last chunk is free. */
    struct fetch_saved *copy = (void *)machine_data(m, m->event.record.size);
    return copy && copy_entry(&notes, m, copy, sizeof(*copy)) ? copy : 0;
}

MACHINE_INLINE void host_forget(struct machine *m)
{
    int result = (int)bpf_map_delete_elem(&notes, &m->key);
    if (result && result != NO_SUCH_ENTRY)
        forget_notes();
}

MACHINE_INLINE void host_save_chunks(struct machine *m)
{
    if (!settings.stash_size)
        return;
    /* Chunks past the stash's size are left behind, and reported as not having fitted. */
    m->event.record.size =
        fetch_least(m->event.record.size, settings.stash_size - sizeof(struct fetch_record));
    if (bpf_map_update_elem(&stashes, &m->key, &m->event.record, BPF_ANY))
        forget_notes();
}

MACHINE_INLINE bool host_restore_chunks(struct machine *m)
{
    struct fetch_record empty = {.site = m->event.record.site};
    if (settings.stash_size && copy_entry(&stashes, m, &m->event.record, settings.stash_size))
        return true;
    m->event.record = empty;
    return false;
}

MACHINE_INLINE void host_pause(struct machine *m)
{
    if (!state.pause || m->event.pid != settings.pid)
        return;
    state.paused_at = m->event.record.site + 1;
    bpf_send_signal(SIGNAL_STOP);
}

MACHINE_INLINE bool has_had_enough(void)
{
    return settings.most_hits && __sync_fetch_and_add(&state.hits, 1) >= settings.most_hits;
}

/* For a histogram, leaves the measure's magnitude and its bucket. False if there is no measure. */
MACHINE_INLINE bool choose_bucket(struct machine *m)
{
    if (!settings.histogram)
        return true;
    if (m->measure_fault) {
        host_count(m, FETCH_UNMEASURED);
        return false;
    }
    bool negative = m->measure_signed && (__s64)m->event.measure < 0;
    m->event.measure = negative ? -m->event.measure : m->event.measure;
    m->event.record.bucket =
        fetch_bit_length(m->event.measure) + (negative ? FETCH_NEGATIVE_BUCKETS : 0);
    return true;
}

MACHINE_INLINE void host_submit(struct machine *m)
{
    __u64 size = m->event.record.size, wake = BPF_RB_NO_WAKEUP;
    MACHINE_PIN(size);
    if (settings.tally_size || size > settings.room || has_had_enough() || !choose_bucket(m))
        return;
    m->event.time = bpf_ktime_get_ns();
    bpf_get_current_comm(m->event.comm, sizeof(m->event.comm));
    /* Waking costs more than the trap. The reader polls, and is woken only by a filling ring. */
    if (!state.woken && bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) >= settings.wake_at) {
        state.woken = 1;
        wake = BPF_RB_FORCE_WAKEUP;
    }
    if (bpf_ringbuf_output(&ring, &m->event, sizeof(m->event) + size, wake))
        host_count(m, FETCH_LOST);
}

/* Makes the record a key: zeros after the chunks. */
MACHINE_INLINE bool make_key(struct machine *m)
{
    __u64 room = settings.tally_size - sizeof(struct fetch_record), size = m->event.record.size;
    MACHINE_PIN(size);
    if (size > room)
        return false;
    return !room || !bpf_probe_read_kernel(m->data + size, room, (const void *)zeros);
}

MACHINE_INLINE void host_tally(struct machine *m)
{
    struct fetch_tally none = {0}, *tally = 0;
    if (!settings.tally_size || has_had_enough() || !choose_bucket(m))
        return;
    if (make_key(m) && !(tally = bpf_map_lookup_elem(&tallies, &m->event.record))) {
        bpf_map_update_elem(&tallies, &m->event.record, &none, BPF_NOEXIST);
        tally = bpf_map_lookup_elem(&tallies, &m->event.record);
    }
    if (!tally) {
        host_count(m, FETCH_TABLE_FULL);
        return;
    }
    __sync_fetch_and_add(&tally->count, 1);
    if (settings.histogram) {
        __sync_fetch_and_add(&tally->sum_low, (__u32)m->event.measure);
        __sync_fetch_and_add(&tally->sum_high, m->event.measure >> 32);
    }
}

static long step(__u32 count, struct machine **machine)
{
    struct machine *m = *machine;
    const struct fetch_op *op = bpf_map_lookup_elem(&ops, &m->pc);
    (void)count;
    return !op || !machine_step(m, op);
}

/* `*position` is where to start, and then the one that was taken. */
static long try_to_borrow(__u32 count, __u32 *position)
{
    *position = (*position + (count > 0)) % settings.pool_size;
    struct machine *m = bpf_map_lookup_elem(&pool, position);
    return m && count < settings.pool_size && !__sync_lock_test_and_set(&m->is_borrowed, 1);
}

MACHINE_INLINE struct machine *borrow_machine(void)
{
    __u32 position = bpf_get_smp_processor_id();
    /* The loop returns how often it ran, so an extra round that takes nothing means failure. */
    if (bpf_loop(settings.pool_size + 1, try_to_borrow, &position, 0) > settings.pool_size)
        return 0;
    return bpf_map_lookup_elem(&pool, &position);
}

SEC("uprobe.s")
int on_hit(struct hit_registers *registers)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct machine *m = 0;
    union hook_cookie hook = {bpf_get_attach_cookie(registers)};
    __u32 pid = process_id(task);
    /* From Linux 6.13, a program may get a stack per CPU, which two hits overwrite for each other
     * if one sleeps. Later kernels exempt uprobes; all exempt a program that has a tail call. */
    if (settings.never)
        bpf_tail_call(registers, 0, 0);
    if (!state.armed || !hook.first_op || !is_traced(task, pid))
        return 0;
    if (settings.room == FETCH_SMALL_EVENT)
        m = bpf_task_storage_get(&small_scratch, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!m)
        m = borrow_machine();
    if (!m) {
        __sync_fetch_and_add(&state.starved, hook.reports);
        if (hook.writes_notes)
            forget_notes();
        return 0;
    }
    arch_load_registers(m, registers);
    m->event.pid = pid;
    m->event.tid = settings.pid_namespace ? visible_id(task) : task->pid;
    m->pc = hook.first_op;
    bpf_loop(MOST_STEPS, step, &m, 0);
    if (m->is_borrowed)
        __sync_lock_test_and_set(&m->is_borrowed, 0);
    return 0;
}
