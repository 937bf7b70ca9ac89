#include "attach/kernel.h"

#include <bpf/bpf.h>
#include <elf.h>
#include <errno.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "attach/options.h"
#include "symdb/files/open.h"

static const uint32_t INITIAL_PID_NAMESPACE = 0xeffffffc;

int kernel_link_multi(const struct multi_request *request)
{
    struct {
        uint32_t program, target, attach_type, flags;
        uint64_t path, offsets, semaphores, cookies;
        uint32_t count, multi_flags, pid, unused;
    } attr = {
        .program = (uint32_t)request->program,
        .attach_type = ATTACH_UPROBE_MULTI,
        .path = (uintptr_t)request->path,
        .offsets = (uintptr_t)request->offsets,
        .semaphores = (uintptr_t)request->semaphores,
        .cookies = (uintptr_t)request->cookies,
        .count = request->count,
        .pid = (uint32_t)request->pid,
    };
    return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attr, sizeof(attr));
}

static int load_idle_program(const struct bpf_prog_load_opts *options)
{
    const struct bpf_insn nothing[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                       {.code = BPF_JMP | BPF_EXIT}};
    return bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "Dual BSD/GPL", nothing, COUNT_OF(nothing),
                         options);
}

int kernel_load_idle_program(void)
{
    struct bpf_prog_load_opts options = {
        sizeof(options), .expected_attach_type = (enum bpf_attach_type)ATTACH_UPROBE_MULTI};
    return load_idle_program(&options);
}

bool kernel_has_sleepable_uprobes(void)
{
    struct bpf_prog_load_opts options = {sizeof(options), .prog_flags = BPF_F_SLEEPABLE};
    AUTO_CLOSE int program = load_idle_program(&options);
    return program >= 0;
}

bool kernel_has_multi_links(void)
{
    AUTO_CLOSE int program = kernel_load_idle_program();
    const uint64_t offset = 0;
    /* A kernel that knows the link gets as far as finding that "/" is no file. One that filters by
     * process also rejects a negative pid before that. */
    struct multi_request request = {program, "/", &offset, .count = 1};
    if (program < 0 || kernel_link_multi(&request) >= 0 || errno != EBADF)
        return false;
    request.pid = -1;
    return kernel_link_multi(&request) < 0 && errno == EINVAL;
}

int kernel_uprobe_type(void)
{
    AUTO_CLOSE int fd = open_regular(HOST_ROOT, "/sys/bus/event_source/devices/uprobe/type");
    AUTO_FREE char *text = fd < 0 ? NULL : read_all(fd);
    return text ? (int)strtol(text, NULL, 10) : -1;
}

bool kernel_has_btf(void)
{
    return access("/sys/kernel/btf/vmlinux", R_OK) == 0;
}

static bool kernel_is_at_least(const char *release)
{
    struct utsname system;
    return uname(&system) || strverscmp(system.release, release) >= 0;
}

/* Only a processor with shadow stacks could show it, at the cost of a process. */
bool kernel_keeps_shadow_stacks(void)
{
    return kernel_is_at_least("7.3");
}

bool kernel_links_outlive_main_thread(void)
{
    return kernel_is_at_least("6.12");
}

const char *missing_capabilities(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct data[2] = {0};
    if (syscall(SYS_capget, &header, data))
        return NULL;
    uint64_t held = (uint64_t)data[1].effective << 32 | data[0].effective;
    bool has_pair = held >> CAP_BPF & 1 && held >> CAP_PERFMON & 1;
    return held >> CAP_SYS_ADMIN & 1 || has_pair ? NULL : "CAP_BPF and CAP_PERFMON";
}

struct symdb_error *check_can_trace(const struct plan *plan)
{
    vec_each (file, &plan->files)
        if (file->machine != EM_X86_64)
            return error_hint(
                error_new(SYMDB_FAILED, "%s is for %s, and only x86-64 can be traced",
                          plan_string(plan, file->path),
                          file->machine == EM_AARCH64 ? "arm64" : "another processor"),
                "the other commands work on it");
    const char *missing = missing_capabilities();
    if (!missing)
        return NULL;
    struct symdb_error *error =
        error_new(SYMDB_FAILED, "tracing needs root privileges: this process lacks %s", missing);
    return error_hint(error, "run it with sudo; funcs, lines, vars and resolve work without");
}

uint32_t own_pid_namespace(void)
{
    struct stat status;
    return stat("/proc/self/ns/pid", &status) || status.st_ino == INITIAL_PID_NAMESPACE
               ? 0
               : (uint32_t)status.st_ino;
}

void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit))
        return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

uint64_t clock_nanoseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
