/* The programs that see a process put a copy of probed code in its place, as it may to get huge
 * pages. attach/remaps.h says why that matters. */
#pragma once

#include "bpf/processes.h"

enum {
    MOST_STOPS = 8,      /* for one displacement */
    MOST_LOOKUPS = 1024, /* of mappings, and of pages between them, in one range */
    PAGE_SHIFT = 12,
    VM_EXEC = 4,
    PROT_EXEC = 4,
    MAP_FIXED = 0x10,
    MAP_ANONYMOUS = 0x20,
    MAP_DENYWRITE = 0x800, /* which only the dynamic loader still passes */
    MREMAP_FIXED = 2,
    NO_MAPPING = -2,
    SIGNAL_TRAP = 5,
};

/* By the process's id in the initial namespace. */
MAP(displaced, BPF_MAP_TYPE_LRU_HASH, __u32, struct displaced_code);

struct code_search {
    __u64 next;                  /* the address to look at */
    struct displaced_code found; /* starts with the range; has a `file` once it is found */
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
    if (!code || !(mapping->vm_flags & VM_EXEC) ||
        (bpf_core_field_exists(mapping->anon_vma) && !BPF_CORE_READ(mapping, anon_vma)))
        return 0;

    if (search->found.start <= bias + code->last_offset &&
        search->found.end > bias + code->first_offset) {
        search->found.file = key;
        search->found.bias = bias;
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
    return search->found.file.size || search->next >= search->found.end;
}

/* Remembers a range that is about to lose its mappings, if it holds probed code. */
MACHINE_INLINE void notice_unmapping(__u32 process, __u64 start, __u64 length)
{
    struct code_search search = {.next = start, .found = {.start = start, .end = start + length}};
    bpf_loop(MOST_LOOKUPS, search_further, &search, 0);
    if (search.found.file.size)
        bpf_map_update_elem(&displaced, &process, &search.found, BPF_ANY);
}

/* The process stops as the system call returns. It must be one that the runner can resume. */
MACHINE_INLINE void stop_for_a_look(struct displaced_code *code)
{
    struct task_struct *task = bpf_get_current_task_btf();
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

/* What is mapped there may be the copy, or empty memory that the copy is written to afterwards. */
MACHINE_INLINE void notice_replacement(__u32 process, __u64 start, __u64 length)
{
    notice_unmapping(process, start, length);
    struct displaced_code *code = bpf_map_lookup_elem(&displaced, &process);
    if (code && start < code->end && start + length > code->start)
        code->stops_left = MOST_STOPS;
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

MACHINE_INLINE void notice_mmap(__u32 process, const __u64 *argument)
{
    __u64 protection = argument[2], flags = argument[3];
    if (protection & PROT_EXEC && !(flags & MAP_ANONYMOUS))
        notice_loading(open_file((__u32)argument[4]));
    if ((flags & (MAP_FIXED | MAP_DENYWRITE)) == MAP_FIXED)
        notice_replacement(process, argument[0], argument[1]);
}

SEC("tp_btf/sys_enter")
int on_system_call(__u64 *arguments)
{
    __u64 call = arguments[1], argument[SYSTEM_CALL_ARGUMENTS];
    if (call != CALL_MMAP && call != CALL_MREMAP && call != CALL_MUNMAP && call != CALL_MPROTECT &&
        call != CALL_MADVISE)
        return 0;

    if (!may_have_breakpoints(bpf_get_current_task_btf()))
        return 0;

    __u32 process = bpf_get_current_pid_tgid() >> 32;
    arch_system_call_arguments((void *)arguments[0], argument);
    if (call == CALL_MMAP)
        notice_mmap(process, argument);
    else if (call == CALL_MREMAP && argument[3] & MREMAP_FIXED)
        notice_replacement(process, argument[4], argument[2]);
    else if (call == CALL_MUNMAP)
        notice_unmapping(process, argument[0], argument[1]);

    struct displaced_code *code = bpf_map_lookup_elem(&displaced, &process);
    if (code && code->stops_left)
        stop_for_a_look(code);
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
