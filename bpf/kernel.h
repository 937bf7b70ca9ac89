/* The few kernel structures that the program reads. libbpf fits the offsets to the running
 * kernel; a generated vmlinux.h would tie the build to the build machine's. */
#pragma once

#include <linux/types.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct thread_struct {
    unsigned long fsbase;
};

typedef struct {
    int counter;
} atomic_t;

struct signal_struct {
    atomic_t live;
    unsigned int flags;
    struct task_struct *group_exec_task;
};

struct inode {
    unsigned long i_ino;
    long long i_size;
};

struct file {
    struct inode *f_inode;
};

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
};

struct linux_binprm {
    struct file *file;
};

struct vm_area_struct {
    unsigned long vm_start, vm_end, vm_pgoff, vm_flags;
    struct file *vm_file;
    struct anon_vma *anon_vma;
};

struct task_struct {
    int pid, tgid;
    __u64 start_time;
    struct task_struct *group_leader;
    struct files_struct *files;
    struct pid *thread_pid;
    struct signal_struct *signal;
    struct thread_struct thread;
};

#pragma clang attribute pop
