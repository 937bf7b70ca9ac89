#include "attach/kernel.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "symdb/files/open.h"

enum {
    PERF_SEMAPHORE_SHIFT = 32 /* where a perf event's `config` has the semaphore's offset */
};

/* The kernel's PROC_PID_INIT_INO. */
static const uint32_t INITIAL_PID_NAMESPACE = 0xeffffffc;

/* The part of union bpf_attr that creates a uprobe_multi link, which Debian 12's headers lack. */
struct multi_link_attr {
    uint32_t program, target, attach_type, flags;
    uint64_t path, offsets, semaphores, cookies; /* pointers */
    uint32_t count, multi_flags, pid, unused;
};

static int create_multi_link(struct multi_link_attr attr)
{
    attr.attach_type = ATTACH_UPROBE_MULTI;
    return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attr, sizeof(attr));
}

static uint64_t cookie_of(const struct link_request *request, const struct uprobe *uprobe)
{
    return (union uprobe_cookie){.meter = uprobe->meter, .link = request->number}.number;
}

int kernel_link_multi(const struct link_request *request, struct uprobe *const *uprobes,
                      size_t count)
{
    AUTO_FREE uint64_t *offsets = must_calloc(count, sizeof(*offsets));
    AUTO_FREE uint64_t *semaphores = must_calloc(count, sizeof(*semaphores));
    AUTO_FREE uint64_t *cookies = must_calloc(count, sizeof(*cookies));
    for (size_t i = 0; i < count; i++) {
        offsets[i] = uprobes[i]->offset.bytes;
        semaphores[i] = uprobes[i]->semaphore.bytes;
        cookies[i] = cookie_of(request, uprobes[i]);
    }

    /* The descriptor's path in /proc leads to the very file that was checked. */
    struct fd_path path = fd_path(request->file);
    return create_multi_link((struct multi_link_attr){
        .program = (uint32_t)request->program,
        .path = (uintptr_t)path.text,
        .offsets = (uintptr_t)offsets,
        .semaphores = (uintptr_t)semaphores,
        .cookies = (uintptr_t)cookies,
        .count = (uint32_t)count,
        .pid = (uint32_t)request->pid,
    });
}

static int open_perf_event(const struct link_request *request, int uprobe_type,
                           const struct uprobe *uprobe)
{
    struct fd_path path = fd_path(request->file);
    struct perf_event_attr attr = {
        .size = sizeof(attr),
        .type = (uint32_t)uprobe_type,
        .config = uprobe->semaphore.bytes << PERF_SEMAPHORE_SHIFT,
        .uprobe_path = (uintptr_t)path.text,
        .probe_offset = uprobe->offset.bytes,
    };

    /* An event for every process must name a processor. Its program runs on all of them anyway. */
    pid_t pid = request->pid ? request->pid : -1;
    int processor = request->pid ? -1 : 0;
    return (int)syscall(SYS_perf_event_open, &attr, pid, processor, -1, PERF_FLAG_FD_CLOEXEC);
}

int kernel_link_perf_event(const struct link_request *request, int uprobe_type,
                           const struct uprobe *uprobe)
{
    int event = open_perf_event(request, uprobe_type, uprobe);
    if (event < 0)
        return -1;

    struct bpf_link_create_opts options = {.sz = sizeof(options),
                                           .perf_event.bpf_cookie = cookie_of(request, uprobe)};
    int link = bpf_link_create(request->program, event, BPF_PERF_EVENT, &options);

    /* The link holds on to the event. */
    int cause = errno;
    close(event);
    errno = cause;
    return link < 0 ? -1 : link;
}

static int load_idle_program(struct bpf_prog_load_opts *options)
{
    const struct bpf_insn return_zero[] = {
        {.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0, .imm = 0},
        {.code = BPF_JMP | BPF_EXIT},
    };
    return bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "Dual BSD/GPL", return_zero,
                         COUNT_OF(return_zero), options);
}

int kernel_load_idle_program(void)
{
    struct bpf_prog_load_opts options = {
        .sz = sizeof(options),
        .expected_attach_type = (enum bpf_attach_type)ATTACH_UPROBE_MULTI,
    };
    return load_idle_program(&options);
}

bool kernel_has_sleepable_uprobes(void)
{
    struct bpf_prog_load_opts options = {.sz = sizeof(options), .prog_flags = BPF_F_SLEEPABLE};
    AUTO_CLOSE int program = load_idle_program(&options);
    return program >= 0;
}

/* The errno of asking for a uprobe_multi link to "/", which can't succeed. */
static int errno_of_link_to_root(int program, pid_t pid)
{
    const uint64_t offset = 0;
    int link = create_multi_link((struct multi_link_attr){
        .program = (uint32_t)program,
        .path = (uintptr_t) "/",
        .offsets = (uintptr_t)&offset,
        .count = 1,
        .pid = (uint32_t)pid,
    });
    return link < 0 ? errno : 0;
}

bool kernel_has_multi_links(void)
{
    AUTO_CLOSE int program = kernel_load_idle_program();
    if (program < 0)
        return false;

    /* A kernel that knows such links gets as far as finding that "/" is no regular file. */
    if (errno_of_link_to_root(program, 0) != EBADF)
        return false;

    /* One that filters by process also rejects a negative pid before that. */
    return errno_of_link_to_root(program, -1) == EINVAL;
}

int kernel_uprobe_type(void)
{
    AUTO_CLOSE int fd = open_regular(HOST_ROOT, "/sys/bus/event_source/devices/uprobe/type");
    if (fd < 0)
        return -1;

    AUTO_FREE char *text = read_all(fd);
    return text ? (int)strtol(text, NULL, 10) : -1;
}

bool kernel_has_btf(void)
{
    return access("/sys/kernel/btf/vmlinux", R_OK) == 0;
}

static bool kernel_is_at_least(const char *release)
{
    struct utsname system;
    return uname(&system) != 0 || strverscmp(system.release, release) >= 0;
}

/* This goes by the version, since a trial needs a processor with shadow stacks, and would crash the
 * process that it is made in. */
bool kernel_keeps_shadow_stacks(void)
{
    return kernel_is_at_least("7.3");
}

bool kernel_links_outlive_main_thread(void)
{
    return kernel_is_at_least("6.12");
}

static bool has_capability(const struct __user_cap_data_struct *sets, int capability)
{
    return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

const char *missing_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    if (syscall(SYS_capget, &header, sets) != 0)
        return NULL;

    if (has_capability(sets, CAP_SYS_ADMIN))
        return NULL;
    if (has_capability(sets, CAP_BPF) && has_capability(sets, CAP_PERFMON))
        return NULL;
    return "CAP_BPF and CAP_PERFMON";
}

static struct symdb_error *check_processor(const struct plan *plan, const struct plan_file *file)
{
    const struct processor *host = host_processor();
    const struct processor *wanted = processor_for(file->machine);
    if (wanted == host)
        return NULL;

    struct symdb_error *error =
        error_new(SYMDB_FAILED, "%s is for %s, and this host is %s", plan_string(plan, file->path),
                  wanted ? wanted->name : "another processor", host->name);
    return error_hint(
        error,
        "trace it on a host of its own kind; the other commands work here, `symtap plan` too");
}

struct symdb_error *check_processors(const struct plan *plan)
{
    vec_each (file, &plan->files)
        TRY(check_processor(plan, file));
    return NULL;
}

struct symdb_error *check_can_trace(const struct plan *plan)
{
    TRY(check_processors(plan));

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
    if (stat("/proc/self/ns/pid", &status) != 0 || status.st_ino == INITIAL_PID_NAMESPACE)
        return 0;
    return (uint32_t)status.st_ino;
}

void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;

    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}
