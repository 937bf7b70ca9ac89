/* Which processes are traced, and the programs that see them fork, exec and exit. */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "bpf/control.h"
#include "bpf/x86_64.h"

enum {
    DEEPEST_PID_NAMESPACE = 32,
    SIGNAL_STOP = 19,
    SIGNAL_GROUP_EXIT = 4,
};

const volatile struct probe_settings settings;
struct probe_state state;

/* The runner sets the true sizes. */
#define MAP(name, kind, key_type, value_type)                                                      \
    struct {                                                                                       \
        __uint(type, kind);                                                                        \
        __uint(max_entries, 1);                                                                    \
        __uint(key_size, sizeof(key_type));                                                        \
        __uint(value_size, sizeof(value_type));                                                    \
    } name SEC(".maps")

MAP(probed_files, BPF_MAP_TYPE_HASH, struct file_key, struct probed_code);
/* Whether each is counted among `state.children`, by the task's address. Task storage won't do: in
 * Linux 6.1 a lookup there finds nothing while another thread on the same CPU is
 * preempted in one. */
MAP(descendants, BPF_MAP_TYPE_HASH, __u64, __u32);

/* The number that the runner's namespace has for a thread, or 0 if it has none. */
static __noinline __u32 visible_id(struct task_struct *task)
{
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    __u32 deepest = BPF_CORE_READ(pid, level);
    for (__u32 level = 0; level <= DEEPEST_PID_NAMESPACE && level <= deepest; level++) {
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

MACHINE_INLINE bool is_target(__u32 pid)
{
    return pid == settings.pid && !state.pid_is_free;
}

/* By a copy of the address: the verifier of Linux 6.1 forgets the type of what a
 * helper has read. */
MACHINE_INLINE __u32 *find_descendant(struct task_struct *task)
{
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

/* NULL if the file has no probes. Sets `*key`. */
MACHINE_INLINE struct probed_code *probed_code_of(struct file *file, struct file_key *key)
{
    struct inode *inode = BPF_CORE_READ(file, f_inode);
    if (!inode)
        return 0;
    *key = (struct file_key){BPF_CORE_READ(inode, i_size), BPF_CORE_READ(inode, i_ino)};
    struct probed_code *code = bpf_map_lookup_elem(&probed_files, key);
    if (code)
        return code;
    key->inode = 0;
    return bpf_map_lookup_elem(&probed_files, key);
}

/* Whether the file that the current process is loading has probes. */
MACHINE_INLINE bool notice_loading(struct file *file)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct file_key key;
    struct probed_code *code = probed_code_of(file, &key);
    if (code && is_traced(task, process_id(task)))
        code->was_loaded = 1;
    return code;
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *arguments)
{
    struct task_struct *task = (void *)arguments[0];
    struct linux_binprm *program = (void *)arguments[2];
    bool has_probes = notice_loading(program->file);
    if (!settings.pid)
        return 0;

    __u32 *is_counted = find_descendant(task);
    if (is_target(process_id(task))) {
        __sync_fetch_and_add(&state.execs, 1);
    } else if (is_counted && *is_counted && !has_probes) {
        *is_counted = 0;
        __sync_fetch_and_add(&state.children_elsewhere, 1);
    }
    return 0;
}

MACHINE_INLINE void drop_descendant(struct task_struct *task)
{
    __u64 key = (__u64)task;
    if (find_descendant(task) && !bpf_map_delete_elem(&descendants, &key))
        __sync_fetch_and_add(&state.descendants, -1);
}

SEC("tp_btf/sched_process_fork")
int on_fork(__u64 *arguments)
{
    struct task_struct *parent = (void *)arguments[0], *child = (void *)arguments[1];
    /* The child may have the address of a descendant whose exit was not reported. */
    drop_descendant(child);
    bool is_of_target = is_target(process_id(parent));
    if (!is_of_target && !find_descendant(parent))
        return 0;
    __u32 is_counted = !settings.follow && is_of_target;
    if (is_counted) {
        if (child->pid != child->tgid)
            return 0;
        __sync_fetch_and_add(&state.children, 1);
    }

    if (bpf_map_update_elem(&descendants, &child, &is_counted, BPF_NOEXIST))
        __sync_fetch_and_add(&state.unfollowed, 1);
    else
        __sync_fetch_and_add(&state.descendants, 1);
    return 0;
}

SEC("tp_btf/sched_process_exit")
int on_task_exit(__u64 *arguments)
{
    struct task_struct *task = (void *)arguments[0];
    struct signal_struct *process = task->signal;
    drop_descendant(task);
    if (!is_target(process_id(task)))
        return 0;
    if (!process->live.counter)
        state.pid_is_free = 1;
    else if (task->pid == task->tgid && !(process->flags & SIGNAL_GROUP_EXIT))
        state.main_thread = process->group_exec_task ? MAIN_THREAD_REPLACED : MAIN_THREAD_EXITED;
    return 0;
}
