/* The programs that see a process put a copy of probed code in its place, as it may to get huge
 * pages. attach/remaps.h says why that matters. */
#pragma once

#include "bpf/processes.h"

enum {
    MOST_LOOKUPS = 1024, /* of mappings, and of pages between them, in one range */
    PAGE_SHIFT = 12,
    LARGEST_SEGMENT = 1 << 30, /* of shared memory, whose size the system call does not give */
    VM_WRITE = 2,
    VM_EXEC = 4,
    PROT_EXEC = 4,
    MAP_FIXED = 0x10,
    MAP_ANONYMOUS = 0x20,
    MAP_DENYWRITE = 0x800, /* which only the dynamic loader still passes */
    MREMAP_FIXED = 2,
    MADV_DONTNEED = 4,
    SHM_REMAP = 0x4000,
    NO_MAPPING = -2,
    SIGNAL_TRAP = 5,
};

/* By the process's id in the initial namespace. */
MAP(displaced, BPF_MAP_TYPE_LRU_HASH, __u32, struct displaced_code);

/* For probed code among the mappings from `start` to `end`. */
struct code_search {
    __u64 start, end;
    __u64 next;           /* the address to look at */
    struct file_key file; /* zero until it is found */
    __u64 bias;
    __u64 has_data; /* the range goes on to the file's writable part, as when it is unloaded */
};

/* Only a mapping that has pages of its own can hold a breakpoint. */
static long examine_mapping(struct task_struct *task, struct vm_area_struct *mapping,
                            struct code_search *search)
{
    struct file_key key;
    __u64 bias = mapping->vm_start - (mapping->vm_pgoff << PAGE_SHIFT);
    struct probed_code *code = probed_code_of(BPF_CORE_READ(mapping, vm_file), &key);
    (void)task;
    search->next = mapping->vm_end;
    if (!code)
        return 0;
    if (!(mapping->vm_flags & VM_EXEC)) {
        search->has_data |= search->file.size != 0 && mapping->vm_flags & VM_WRITE;
        return 0;
    }

    bool has_own_pages =
        !bpf_core_field_exists(mapping->anon_vma) || BPF_CORE_READ(mapping, anon_vma);
    if (has_own_pages && search->start <= bias + code->last_offset &&
        search->end > bias + code->first_offset) {
        search->file = key;
        search->bias = bias;
    }
    return 0;
}

/* A lookup fails while another thread changes the mappings, and is then tried again. */
static long search_further(__u32 count, struct code_search *search)
{
    (void)count;
    if (bpf_find_vma(bpf_get_current_task_btf(), search->next, examine_mapping, search, 0) ==
        NO_MAPPING)
        search->next += 1 << PAGE_SHIFT;
    return search->next >= search->end;
}

MACHINE_INLINE bool find_probed_code(struct code_search *search, __u64 start, __u64 length)
{
    *search = (struct code_search){.start = start, .end = start + length, .next = start};
    bpf_loop(MOST_LOOKUPS, search_further, search, 0);
    return search->file.size;
}

/* A program may move its code piece by piece, so the pieces of one file add up. */
MACHINE_INLINE void add_displaced(const struct code_search *search)
{
    __u64 ids = bpf_get_current_pid_tgid();
    __u32 process = ids >> 32;
    struct displaced_code fresh = {
        .start = search->start, .end = search->end, .file = search->file, .bias = search->bias};
    bpf_map_update_elem(&displaced, &process, &fresh, BPF_NOEXIST);
    struct displaced_code *code = bpf_map_lookup_elem(&displaced, &process);
    if (!code)
        return;

    bool is_same_file = code->bias == search->bias && code->file.size == search->file.size;
    code->start = is_same_file && code->start < search->start ? code->start : search->start;
    code->end = is_same_file && code->end > search->end ? code->end : search->end;
    code->file = search->file;
    code->bias = search->bias;
    code->mover = (__u32)ids;
    code->stops_left = MOST_CODE_STOPS;
}

/* The process stops as the system call returns. It must be one that the runner can resume. */
MACHINE_INLINE void stop_if_moving_code(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    __u64 ids = bpf_get_current_pid_tgid();
    __u32 process = ids >> 32;
    struct displaced_code *code = bpf_map_lookup_elem(&displaced, &process);
    if (!code || !code->stops_left || code->mover != (__u32)ids)
        return;

    code->pid = process_id(task);
    code->tid = settings.pid_namespace ? visible_id(task) : task->pid;
    if (!code->pid || (settings.own_user && settings.own_user != (__u32)bpf_get_current_uid_gid()))
        return;

    code->stops_left--;
    code->is_traced = is_traced(task, code->pid);
    code->is_stopped = 1;
    __sync_fetch_and_add(&state.code_stops, 1);
    bpf_send_signal(SIGNAL_STOP);
}

MACHINE_INLINE struct file *open_file(__u32 descriptor)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct fdtable *table = BPF_CORE_READ(task, files, fdt);
    struct file *file = 0;
    if (descriptor < BPF_CORE_READ(table, max_fds))
        bpf_probe_read_kernel(&file, sizeof(__u64), BPF_CORE_READ(table, fd) + descriptor);
    return file;
}

/* The pages that a system call is about to take away, or to map something over. */
struct lost_range {
    __u64 start, length;
};

MACHINE_INLINE struct lost_range range_lost_by(__u64 call, const __u64 *argument)
{
    if (call == CALL_MUNMAP || (call == CALL_MADVISE && argument[2] == MADV_DONTNEED) ||
        (call == CALL_MMAP && (argument[3] & (MAP_FIXED | MAP_DENYWRITE)) == MAP_FIXED))
        return (struct lost_range){argument[0], argument[1]};
    if (call == CALL_MREMAP && argument[3] & MREMAP_FIXED)
        return (struct lost_range){argument[4], argument[2]};
    if (call == CALL_SHMAT && argument[2] & SHM_REMAP)
        return (struct lost_range){argument[1], LARGEST_SEGMENT};
    return (struct lost_range){0};
}

MACHINE_INLINE void notice_lost_code(__u64 call, const __u64 *argument)
{
    struct code_search search;
    struct lost_range lost = range_lost_by(call, argument);
    bool is_found = lost.length && find_probed_code(&search, lost.start, lost.length);
    /* The original may also be moved aside, to be copied back. */
    if (!is_found && call == CALL_MREMAP)
        is_found = find_probed_code(&search, argument[0], argument[1]);
    if (!is_found || (call == CALL_MUNMAP && search.has_data))
        return;

    if (call != CALL_MADVISE) {
        add_displaced(&search);
        return;
    }
    struct probed_code *code = bpf_map_lookup_elem(&probed_files, &search.file);
    struct task_struct *task = bpf_get_current_task_btf();
    if (code && is_traced(task, process_id(task))) {
        code->was_discarded = 1;
        __sync_fetch_and_add(&state.code_discards, 1);
    }
}

SEC("tp_btf/sys_enter")
int on_system_call(__u64 *arguments)
{
    __u64 call = arguments[1], argument[SYSTEM_CALL_ARGUMENTS];
    if (!arch_call_changes_mappings(call) || !may_have_breakpoints(bpf_get_current_task_btf()))
        return 0;

    arch_system_call_arguments((void *)arguments[0], argument);
    if (call == CALL_MMAP && argument[2] & PROT_EXEC && !(argument[3] & MAP_ANONYMOUS))
        notice_loading(open_file((__u32)argument[4]));
    notice_lost_code(call, argument);
    stop_if_moving_code();
    return 0;
}

/* Whether the int3 was a copy of one of ours is for the runner to say. */
SEC("tp_btf/signal_deliver")
int on_signal(__u64 *arguments)
{
    if ((int)arguments[0] != SIGNAL_TRAP)
        return 0;

    struct task_struct *task = bpf_get_current_task_btf();
    __u64 address = arch_trap_address((void *)bpf_task_pt_regs(task));
    if (!bpf_probe_read_user(state.last_trap.code, sizeof(state.last_trap.code), (void *)address)) {
        state.last_trap.pid = process_id(task);
        __sync_fetch_and_add(&state.last_trap.count, 1);
    }
    return 0;
}
