/* Which processes are traced, and the watchers that see them fork, exec and exit.
 *
 * The target is the process that the run is about. Its id, and all others that the runner gets, are
 * those of the runner's pid namespace. */
#pragma once

#include "bpf/globals.h"
#include "bpf/x86_64.h"

MAP(probed_files, BPF_MAP_TYPE_HASH, struct file_key, struct probed_code);

/* The target's descendants, by the address of their task. The value says whether one is counted
 * among `state.children`. Task storage won't do here: in Linux 6.1 a lookup there finds nothing
 * while another thread on the same processor is preempted in one. */
MAP(descendants, BPF_MAP_TYPE_HASH, __u64, __u32);

/* The number that the runner's namespace has for a thread, or 0 if it has none. */
static __noinline __u32 visible_id(struct task_struct *task)
{
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    __u32 deepest = BPF_CORE_READ(pid, level);

    /* A thread has a number in its own namespace, and in each one around that. */
    for (__u32 level = 0; level <= MAX_PID_NS_LEVEL && level <= deepest; level++) {
        struct upid *upid = (void *)pid->numbers + level * (__u64)bpf_core_type_size(struct upid);
        if (BPF_CORE_READ(upid, ns, ns.inum) == settings.pid_namespace)
            return BPF_CORE_READ(upid, nr);
    }
    return 0;
}

MACHINE_INLINE __u32 process_id(struct task_struct *task)
{
    return settings.pid_namespace ? visible_id(task->group_leader) : task->tgid;
}

MACHINE_INLINE __u32 thread_id(struct task_struct *task)
{
    return settings.pid_namespace ? visible_id(task) : task->pid;
}

MACHINE_INLINE bool is_main_thread(struct task_struct *task)
{
    return task->pid == task->tgid;
}

MACHINE_INLINE bool is_target(__u32 pid)
{
    return pid == settings.pid && !state.pid_is_free;
}

/* NULL if the task is none. */
MACHINE_INLINE __u32 *find_descendant(struct task_struct *task)
{
    /* The key is a copy, since the verifier of Linux 6.1 forgets the type of a pointer that a
     * helper has read. */
    __u64 key = (__u64)task;
    return bpf_map_lookup_elem(&descendants, &key);
}

MACHINE_INLINE bool is_traced(struct task_struct *task, __u32 pid)
{
    return !settings.pid || is_target(pid) || (settings.follow && find_descendant(task));
}

/* A forked child has its parent's breakpoints, whether it is traced or not. */
MACHINE_INLINE bool may_have_breakpoints(struct task_struct *task)
{
    return state.probes_all || is_target(process_id(task)) || find_descendant(task);
}

/* NULL if the file has no probes. Else `*key` is the one that the runner knows it by. */
MACHINE_INLINE struct probed_code *probed_code_of(struct file *file, struct file_key *key)
{
    struct inode *inode = BPF_CORE_READ(file, f_inode);
    if (!inode)
        return NULL;

    *key = (struct file_key){.size = BPF_CORE_READ(inode, i_size),
                             .inode = BPF_CORE_READ(inode, i_ino)};
    struct probed_code *code = bpf_map_lookup_elem(&probed_files, key);
    if (code)
        return code;

    /* A file on an overlay goes by its size alone. */
    key->inode = 0;
    return bpf_map_lookup_elem(&probed_files, key);
}

/* Records that the current process is loading a file. Returns whether that has probes. */
MACHINE_INLINE bool notice_loading(struct file *file)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct file_key key;
    struct probed_code *code = probed_code_of(file, &key);

    if (code && is_traced(task, process_id(task)))
        code->was_loaded = true;
    return code != NULL;
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *tracepoint)
{
    struct task_struct *task = (void *)tracepoint[0];
    struct linux_binprm *program = (void *)tracepoint[2];

    bool has_probes = notice_loading(program->file);
    if (!settings.pid)
        return 0;

    __u32 *is_counted = find_descendant(task);
    if (is_target(process_id(task))) {
        __sync_fetch_and_add(&state.execs, 1);
    } else if (is_counted && *is_counted && !has_probes) {
        *is_counted = false;
        __sync_fetch_and_add(&state.children_elsewhere, 1);
    }
    return 0;
}

MACHINE_INLINE void drop_descendant(struct task_struct *task)
{
    __u64 key = (__u64)task;
    if (find_descendant(task) && bpf_map_delete_elem(&descendants, &key) == 0)
        __sync_fetch_and_add(&state.descendants, -1);
}

/* This runs for a new thread too. */
SEC("tp_btf/sched_process_fork")
int on_fork(__u64 *tracepoint)
{
    struct task_struct *parent = (void *)tracepoint[0];
    struct task_struct *child = (void *)tracepoint[1];

    /* The child may have the address of a descendant whose exit was not reported. */
    drop_descendant(child);

    bool is_of_target = is_target(process_id(parent));
    if (!is_of_target && !find_descendant(parent))
        return 0;

    /* Processes that go untraced are counted, so that the user can be told of them. */
    __u32 is_counted = !settings.follow && is_of_target;
    if (is_counted) {
        if (!is_main_thread(child))
            return 0;
        __sync_fetch_and_add(&state.children, 1);
    }

    if (bpf_map_update_elem(&descendants, &child, &is_counted, BPF_NOEXIST) != 0)
        __sync_fetch_and_add(&state.unfollowed, 1);
    else
        __sync_fetch_and_add(&state.descendants, 1);
    return 0;
}

/* This runs for each thread. */
SEC("tp_btf/sched_process_exit")
int on_task_exit(__u64 *tracepoint)
{
    struct task_struct *task = (void *)tracepoint[0];
    struct signal_struct *process = task->signal;

    drop_descendant(task);
    if (!is_target(process_id(task)))
        return 0;

    bool is_last_thread = process->live.counter == 0;
    if (is_last_thread)
        state.pid_is_free = true;
    else if (is_main_thread(task) && !(process->flags & SIGNAL_GROUP_EXIT))
        state.main_thread = process->group_exec_task ? MAIN_THREAD_REPLACED : MAIN_THREAD_EXITED;
    return 0;
}
