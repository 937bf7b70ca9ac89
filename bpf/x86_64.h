/* What the BPF program knows of x86-64. */
#pragma once

#include "bpf/kernel.h"
#include "bpf/machine.h"

/* The kernel's struct pt_regs, which is ABI. */
struct hit_registers {
    __u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
    __u64 orig_ax, ip, cs, flags, sp, ss;
};

MACHINE_INLINE void arch_load_registers(struct machine *m, const struct hit_registers *r)
{
    __u64 *cell = m->cell;
    cell[0] = r->ax, cell[1] = r->dx, cell[2] = r->cx, cell[3] = r->bx;
    cell[4] = r->si, cell[5] = r->di, cell[6] = r->bp, cell[7] = r->sp;
    cell[8] = r->r8, cell[9] = r->r9, cell[10] = r->r10, cell[11] = r->r11;
    cell[12] = r->r12, cell[13] = r->r13, cell[14] = r->r14, cell[15] = r->r15;
    cell[16] = m->ip = r->ip;
    cell[FETCH_FLAGS] = r->flags;
}

MACHINE_INLINE __u64 arch_thread_pointer(struct task_struct *task)
{
    return task->thread.fsbase;
}

enum {
    CALL_MMAP = 9,
    CALL_MPROTECT = 10,
    CALL_MUNMAP = 11,
    CALL_MREMAP = 25,
    CALL_MADVISE = 28,
    CALL_SHMAT = 30,
    SYSTEM_CALL_ARGUMENTS = 5, /* that are of interest */
};

MACHINE_INLINE bool arch_call_changes_mappings(__u64 call)
{
    return call == CALL_MMAP || call == CALL_MPROTECT || call == CALL_MUNMAP ||
           call == CALL_MREMAP || call == CALL_MADVISE || call == CALL_SHMAT;
}

MACHINE_INLINE void arch_system_call_arguments(const struct hit_registers *r, __u64 *argument)
{
    argument[0] = r->di;
    argument[1] = r->si;
    argument[2] = r->dx;
    argument[3] = r->r10;
    argument[4] = r->r8;
}

/* Of the breakpoint that has just raised a signal. */
MACHINE_INLINE __u64 arch_trap_address(const struct hit_registers *r)
{
    return r->ip - 1;
}
