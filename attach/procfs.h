/* What /proc tells of processes. One that is gone, or may not be looked into, has nothing. */
#pragma once

#include <sys/types.h>

#include "symdb/files/open.h"

typedef VEC(pid_t) pid_list;

/* All but symtap itself. */
void list_processes(pid_list *pids);
/* The process that a thread belongs to. */
pid_t process_of_thread(pid_t id);
pid_t parent_of(pid_t pid);
/* In seconds. */
double age_of(pid_t pid);
struct file_id program_of(pid_t pid);
bool main_thread_has_ended(pid_t pid);
/* False if it is stopped, or gone. */
bool thread_is_running(pid_t id);
/* Whether the processor checks its returns against a shadow stack. */
bool has_shadow_stack(pid_t pid);
/* Its memory, to be read and written by address. -1 with errno set. */
int open_memory(pid_t pid, int access);
