#include "attach/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include "attach/kernel.h"
#include "symdb/base/text.h"

enum {
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_THREADS = 20,
    STAT_START_TIME = 22,
    TASK_IS_EXITING = 4
};

void list_processes(pid_list *pids)
{
    DIR *folder = opendir("/proc");
    uint64_t pid;
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (parse_number(entry->d_name, &pid) && (pid_t)pid != getpid())
            vec_push(pids, (pid_t)pid);
    closedir(folder);
}

static char *read_of_process(pid_t id, const char *name)
{
    AUTO_FREE char *path = must_format("/proc/%d/%s", id, name);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? NULL : read_all(fd);
}

pid_t process_of_thread(pid_t id)
{
    static const char field[] = "\nTgid:\t";
    AUTO_FREE char *status = read_of_process(id, "status");
    const char *found = status ? strstr(status, field) : NULL;
    return found ? (pid_t)strtol(found + strlen(field), NULL, 10) : id;
}

/* The field of /proc/ID/stat that proc(5) gives this number, from 3 on; or 0. */
static unsigned long stat_field(const char *stat, int number)
{
    const char *at = stat ? strrchr(stat, ')') : NULL;
    for (int i = 2; at && i < number; i++)
        at = strchr(at + 1, ' ');
    return at ? strtoul(at, NULL, 10) : 0;
}

/* By its flags, which tell before the kernel reports the exit. Its state tells only afterwards. */
bool main_thread_has_ended(pid_t pid)
{
    AUTO_FREE char *stat = read_of_process(pid, "stat");
    return stat_field(stat, STAT_FLAGS) & TASK_IS_EXITING && stat_field(stat, STAT_THREADS) > 1;
}

bool has_shadow_stack(pid_t pid)
{
    AUTO_FREE char *status = read_of_process(pid, "status");
    return status && strstr(status, "\nx86_Thread_features:\tshstk");
}

pid_t parent_of(pid_t pid)
{
    AUTO_FREE char *stat = read_of_process(pid, "stat");
    return (pid_t)stat_field(stat, STAT_PARENT);
}

double age_of(pid_t pid)
{
    AUTO_FREE char *stat = read_of_process(pid, "stat");
    double started = (double)stat_field(stat, STAT_START_TIME) / (double)sysconf(_SC_CLK_TCK);
    return (double)clock_nanoseconds(CLOCK_BOOTTIME) / 1e9 - started;
}

bool thread_is_running(pid_t id)
{
    AUTO_FREE char *stat = read_of_process(id, "stat");
    const char *name_end = stat ? strrchr(stat, ')') : NULL;
    return name_end && name_end[1] && !strchr("TtZX", name_end[2]);
}

struct file_id program_of(pid_t pid)
{
    AUTO_FREE char *path = must_format("/proc/%d/exe", pid);
    return file_id_at(path);
}

int open_memory(pid_t pid, int access)
{
    AUTO_FREE char *path = must_format("/proc/%d/mem", pid);
    return open(path, access | O_CLOEXEC);
}
