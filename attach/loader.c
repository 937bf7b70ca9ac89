#include "attach/loader.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "attach/kernel.h"
#include "bpf/fetch.h"
#include "probe.skel.h"
#include "symdb/base/text.h"

enum {
    DEFAULT_RING = 16 << 20,
    RING_FOR_STACKS = 64 << 20,
    UNUSED_RING = 64 << 10,
    DEFAULT_KEYS = 16384,
    MOST_NOTES = 1 << 17,
    MOST_STASHES = 1 << 16,
    MOST_DESCENDANTS = 1 << 17,
    MOST_UNTRACED_DESCENDANTS = 1 << 13,
    LRU_BATCH = 128,
    MOST_FILES = 1 << 16,
    MOST_DISPLACED = 1024,
    SPARE_PLANS = 16, /* of the first one's size, for files that replace the probed ones */
    LEAST_SPARE_OPS = 1 << 14,
    MOST_SPARE_OPS = 1 << 21,
    TABLE_BYTES = 64 << 20,
    SPARE_MACHINES = 128, /* for threads that are preempted, or wait for a page, inside a hit */
    STACK_POINTER_CELL = 7,
};

typedef VEC(struct fetch_op) op_list;

/* libbpf's callback has no context. */
static struct text libbpf_log;

static int keep_log(enum libbpf_print_level level, const char *format, va_list args) PRINTF(2, 0);
static int keep_log(enum libbpf_print_level level, const char *format, va_list args)
{
    AUTO_FREE char *line = level == LIBBPF_WARN ? must_vformat(format, args) : NULL;
    text_add(&libbpf_log, line ?: "");
    return 0;
}

static struct plan_needs measure(const struct plan *plan)
{
    struct plan_needs needs = {0};
    vec_each (site, &plan->sites) {
        for (const struct fetch_op *op = plan->ops.at + site->first_op;
             op < plan->ops.at + site->first_op + site->op_count; op++) {
            needs.notes |= op->code == FETCH_SAVE;
            needs.stashes |= op->code == FETCH_SAVE_CHUNKS;
            needs.stash =
                op->code == FETCH_SAVE_CHUNKS ? MAX(needs.stash, site->payload) : needs.stash;
        }
        needs.payload =
            site->flags & SITE_REPORTS ? MAX(needs.payload, site->payload) : needs.payload;
        needs.sites += site->flags & SITE_REPORTS;
    }
    needs.payload = MIN(needs.payload, FETCH_LARGE_EVENT) + MIN(needs.stash, FETCH_LARGEST_RECORD);
    return needs;
}

static uint32_t record_size(uint32_t payload)
{
    return (uint32_t)MIN(sizeof(struct fetch_record) + payload, FETCH_LARGEST_RECORD);
}

static void add_op(op_list *ops, enum fetch_code code, struct fetch_op op)
{
    op.code = code;
    op.a = code == FETCH_PUT_STACK ? STACK_POINTER_CELL : FETCH_ZERO;
    op.b = FETCH_ZERO;
    vec_push(ops, op);
}

static void add_site(op_list *ops, const struct loader *loader, const struct plan *plan,
                     const struct plan_site *site)
{
    uint32_t stack_bytes = loader->stack_bytes;
    size_t begin = ops->count;
    add_op(ops, FETCH_BEGIN,
           (struct fetch_op){.slot = (uint16_t)site->probe,
                             .tag = loader->site_count + (uint32_t)(site - plan->sites.at),
                             .imm = site->attach_address});
    for (uint32_t i = 0; i < site->op_count; i++)
        vec_push(ops, plan->ops.at[site->first_op + i]);
    if (site->flags & SITE_REPORTS && stack_bytes) {
        add_op(ops, FETCH_PUT_REGISTERS, (struct fetch_op){0});
        uint32_t room = FETCH_LARGE_EVENT - FETCH_REGISTER_BYTES - 32 -
                        MIN(site->payload + loader->needs.stash, FETCH_LARGE_EVENT / 2);
        add_op(
            ops, FETCH_PUT_STACK,
            (struct fetch_op){.slot = FETCH_SLOT_STACK, .size = (uint16_t)MIN(stack_bytes, room)});
    }
    if (site->flags & SITE_REPORTS)
        add_op(ops, loader->tally_size ? FETCH_TALLY : FETCH_SUBMIT, (struct fetch_op){0});
    ops->at[begin].span = (uint32_t)(ops->count - begin - 1);
}

static bool writes_notes(const struct plan *plan, const struct plan_site *site)
{
    for (uint32_t i = 0; i < site->op_count; i++) {
        uint8_t code = plan->ops.at[site->first_op + i].code;
        if (code == FETCH_SAVE || code == FETCH_FORGET || code == FETCH_SAVE_CHUNKS)
            return true;
    }
    return false;
}

/* The operations are for the first free position of the map. */
static void chain_sites(const struct loader *loader, const struct plan *plan, op_list *ops,
                        hook_array *hooks)
{
    vec_each (site, &plan->sites) {
        if (site == plan->sites.at || site[-1].file != site->file ||
            site[-1].attach_offset.bytes != site->attach_offset.bytes) {
            add_op(ops, FETCH_HALT, (struct fetch_op){0});
            uint32_t first_op = (uint32_t)(loader->op_count + ops->count);
            vec_push(hooks, (struct hook){.site = site, .cookie.first_op = first_op});
        }

        struct hook *hook = &hooks->at[hooks->count - 1];
        hook->site_count++;
        hook->semaphore = site->semaphore.bytes ? site->semaphore : hook->semaphore;
        hook->pauses |= site->flags & SITE_PAUSES;
        hook->cookie.reports += site->flags & SITE_REPORTS;
        hook->cookie.writes_notes |= writes_notes(plan, site);
        add_site(ops, loader, plan, site);
    }
    add_op(ops, FETCH_HALT, (struct fetch_op){0});
}

/* The kernel sets free entries aside for each processor, and evicts while others
 * still have some. */
static uint32_t lru_slack(void)
{
    return LRU_BATCH * ((uint32_t)libbpf_num_possible_cpus() + 1);
}

static void size_maps(struct loader *loader, const struct plan *plan,
                      const struct probe_settings *settings, uint32_t ring)
{
    struct probe_bpf *skeleton = loader->skeleton;
    bpf_map__set_max_entries(skeleton->maps.ops, (uint32_t)loader->op_room);
    bpf_map__set_max_entries(skeleton->maps.ring, ring);
    bpf_map__set_max_entries(skeleton->maps.counters, (uint32_t)plan->probes.count);
    bpf_map__set_max_entries(skeleton->maps.pool, settings->pool_size);
    bpf_map__set_value_size(skeleton->maps.pool, settings->room + FETCH_MACHINE_BYTES);

    bpf_map__set_max_entries(skeleton->maps.descendants,
                             settings->follow ? MOST_DESCENDANTS : MOST_UNTRACED_DESCENDANTS);
    bpf_map__set_max_entries(skeleton->maps.probed_files, MOST_FILES);
    bpf_map__set_map_flags(skeleton->maps.probed_files, BPF_F_NO_PREALLOC);
    bpf_map__set_max_entries(skeleton->maps.displaced, MOST_DISPLACED);

    bpf_map__set_max_entries(skeleton->maps.notes,
                             loader->needs.notes ? MOST_NOTES + lru_slack() : 1);
    if (settings->stash_size) {
        bpf_map__set_value_size(skeleton->maps.stashes, settings->stash_size);
        bpf_map__set_max_entries(skeleton->maps.stashes, MIN(MOST_STASHES + lru_slack(),
                                                             TABLE_BYTES / settings->stash_size));
    }
    if (loader->tally_size) {
        bpf_map__set_key_size(skeleton->maps.tallies, loader->tally_size);
        bpf_map__set_max_entries(skeleton->maps.tallies, loader->most_keys);
    }
}

static struct symdb_error *load_failure(const struct run_options *options, int cause)
{
    options->say(RUN_DETAIL, text_string(&libbpf_log));
    struct symdb_error *error =
        error_new(SYMDB_FAILED, "the kernel did not take the BPF program: %s", strerror(cause));
    if (cause == EPERM)
        error_hint(error, "tracing needs root on the host: a user namespace, seccomp or lockdown "
                          "may be in the way");
    else if (!kernel_has_btf() || !kernel_has_sleepable_uprobes())
        error_hint(error, "tracing needs sleepable uprobes, as in Linux 6.1 or later, and "
                          "/sys/kernel/btf/vmlinux");
    return error_hint(error, "symtap doctor checks this machine, and -v shows libbpf's account");
}

static struct symdb_error *append_ops(struct loader *loader, const struct plan *plan,
                                      const op_list *ops)
{
    size_t size = (loader->op_count + ops->count) * sizeof(*ops->at);
    struct fetch_op *map = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED,
                                bpf_map__fd(loader->skeleton->maps.ops), 0);
    if (map == MAP_FAILED)
        return error_errno("can't hand the fetch programs to the kernel");
    memcpy(map + loader->op_count, ops->at, ops->count * sizeof(*ops->at));
    munmap(map, size);

    vec_push(&loader->plans, (struct loaded_plan){.plan = plan, .first_site = loader->site_count});
    loader->op_count += ops->count;
    loader->site_count += (uint32_t)plan->sites.count;
    return NULL;
}

static struct probe_settings choose_settings(struct loader *loader, const struct plan *plan,
                                             const struct run_options *options)
{
    const struct plan_needs *needs = &loader->needs;
    /* Stacks are unwound here, so with them the summing up is done here too. So it is with values
     * that are too large for a key. */
    bool fits_key = sizeof(struct fetch_record) + needs->payload <= FETCH_LARGEST_RECORD;
    if (plan->mode != PLAN_EVENTS && !options->stack_bytes && fits_key) {
        loader->tally_size = record_size(needs->payload);
        loader->most_keys =
            options->most_keys
                ?: needs->sites + MIN(DEFAULT_KEYS, TABLE_BYTES / loader->tally_size);
    }
    /* A tally's key is padded in place, behind the chunks. */
    bool is_small =
        !options->stack_bytes && needs->payload * (loader->tally_size ? 2 : 1) <= FETCH_SMALL_EVENT;
    return (struct probe_settings){
        .room = is_small ? FETCH_SMALL_EVENT : FETCH_LARGE_EVENT,
        .stash_size = needs->stashes ? record_size(needs->stash) : 0,
        .tally_size = loader->tally_size,
        .histogram = plan->mode == PLAN_HISTOGRAM,
        .follow = options->follow,
        .pid_namespace = own_pid_namespace(),
        .pool_size = (uint32_t)libbpf_num_possible_cpus() + SPARE_MACHINES,
        .own_user = geteuid(),
        .most_hits = options->most_hits,
    };
}

static uint32_t ring_size(const struct loader *loader, const struct run_options *options)
{
    if (loader->tally_size)
        return UNUSED_RING;
    if (options->ring_bytes)
        return options->ring_bytes;
    return options->stack_bytes ? RING_FOR_STACKS : DEFAULT_RING;
}

static size_t spare_ops(const struct run_options *options, size_t count)
{
    if (!options->follows_paths || !options->can_plan_again)
        return 0;
    return MIN(SPARE_PLANS * count + LEAST_SPARE_OPS, MAX(MOST_SPARE_OPS, 2 * count));
}

static bool attach_watcher(const struct bpf_program *program, struct bpf_link **link)
{
    return !bpf_program__autoload(program) || (*link = bpf_program__attach(program));
}

/* Exits come first, so that no child is taken in and never let go. */
static bool load_programs(struct loader *loader, pid_t pid)
{
    struct probe_bpf *skeleton = loader->skeleton;
    bpf_program__set_autoload(skeleton->progs.on_fork, pid != 0);
    bpf_program__set_autoload(skeleton->progs.on_task_exit, pid != 0);
    if (loader->uses_multi)
        bpf_program__set_expected_attach_type(skeleton->progs.on_hit,
                                              (enum bpf_attach_type)ATTACH_UPROBE_MULTI);

    return !probe_bpf__load(skeleton) &&
           attach_watcher(skeleton->progs.on_task_exit, &skeleton->links.on_task_exit) &&
           attach_watcher(skeleton->progs.on_fork, &skeleton->links.on_fork) &&
           attach_watcher(skeleton->progs.on_exec, &skeleton->links.on_exec) &&
           attach_watcher(skeleton->progs.on_system_call, &skeleton->links.on_system_call) &&
           attach_watcher(skeleton->progs.on_signal, &skeleton->links.on_signal);
}

struct symdb_error *loader_init(struct loader *loader, const struct plan *plan,
                                const struct run_options *options, pid_t pid, hook_array *hooks)
{
    *loader = (struct loader){
        .needs = measure(plan), .mode = plan->mode, .stack_bytes = options->stack_bytes};
    loader->keeps_notes = loader->needs.notes || loader->needs.stashes;
    libbpf_set_print(keep_log);
    loader->uprobe_type = kernel_uprobe_type();
    loader->has_multi = kernel_has_multi_links();
    loader->uses_multi = options->links != LINK_PERF && loader->has_multi;
    if (options->links == LINK_MULTI && !loader->uses_multi)
        return error_hint(error_new(SYMDB_FAILED, "this kernel has no uprobe_multi links"),
                          "leave out --attach, and perf events are used");
    struct probe_bpf *skeleton = loader->skeleton = probe_bpf__open();
    if (!skeleton)
        return load_failure(options, errno);

    struct probe_settings settings = choose_settings(loader, plan, options);
    uint32_t ring = ring_size(loader, options);
    settings.pid = (uint32_t)pid;
    settings.wake_at = ring / 8;
    skeleton->rodata->settings = settings;

    AUTO_VEC op_list ops = {0};
    chain_sites(loader, plan, &ops, hooks);
    loader->op_room = ops.count + spare_ops(options, ops.count);
    size_maps(loader, plan, &settings, ring);
    if (!load_programs(loader, pid))
        return load_failure(options, errno);

    loader->program = bpf_program__fd(skeleton->progs.on_hit);
    loader->ring = bpf_map__fd(skeleton->maps.ring);
    loader->counters = bpf_map__fd(skeleton->maps.counters);
    loader->tallies = bpf_map__fd(skeleton->maps.tallies);
    loader->displaced = bpf_map__fd(skeleton->maps.displaced);
    loader->state = &skeleton->bss->state;
    return append_ops(loader, plan, &ops);
}

static bool has_room_for(const struct loader *loader, const struct plan_needs *more)
{
    const struct plan_needs *given = &loader->needs;
    uint32_t room = loader->tally_size ? given->payload : loader->skeleton->rodata->settings.room;
    return more->notes <= given->notes && more->stashes <= given->stashes &&
           more->stash <= given->stash && more->payload <= MAX(room, given->payload);
}

struct symdb_error *loader_add_plan(struct loader *loader, const struct plan *plan,
                                    hook_array *hooks)
{
    struct plan_needs needs = measure(plan);
    AUTO_VEC op_list ops = {0};
    chain_sites(loader, plan, &ops, hooks);
    if (!has_room_for(loader, &needs) || loader->op_count + ops.count > loader->op_room)
        return error_new(SYMDB_FAILED, "its probes need more memory than this trace has set aside");
    return append_ops(loader, plan, &ops);
}

void loader_deinit(struct loader *loader)
{
    probe_bpf__destroy(loader->skeleton);
    free(loader->plans.at);
    free(text_release(&libbpf_log));
    *loader = (struct loader){0};
}

/* Files with one key share an entry. */
void loader_watch_code(struct loader *loader, struct file_key file, struct file_offset first,
                       struct file_offset last)
{
    int map = bpf_map__fd(loader->skeleton->maps.probed_files);
    struct probed_code code = {.first_offset = UINT64_MAX};
    bpf_map_lookup_elem(map, &file, &code);
    code.first_offset = MIN(code.first_offset, first.bytes);
    code.last_offset = MAX(code.last_offset, last.bytes);
    bpf_map_update_elem(map, &file, &code, BPF_ANY);
}

static struct probed_code probed_code_of(const struct loader *loader, struct file_key file)
{
    struct probed_code code = {0};
    bpf_map_lookup_elem(bpf_map__fd(loader->skeleton->maps.probed_files), &file, &code);
    return code;
}

bool loader_saw_loading(const struct loader *loader, struct file_key file)
{
    return probed_code_of(loader, file).was_loaded;
}

bool loader_take_discarding(struct loader *loader, struct file_key file)
{
    struct probed_code code = probed_code_of(loader, file);
    if (!code.was_discarded)
        return false;
    code.was_discarded = 0;
    bpf_map_update_elem(bpf_map__fd(loader->skeleton->maps.probed_files), &file, &code, BPF_EXIST);
    return true;
}

void loader_watch_system_calls(struct loader *loader, bool watches)
{
    struct bpf_link **link = &loader->skeleton->links.on_system_call;
    if (watches && !*link)
        attach_watcher(loader->skeleton->progs.on_system_call, link);
    if (!watches) {
        bpf_link__destroy(*link);
        *link = NULL;
    }
}

struct fetch_counters loader_counters(const struct loader *loader, uint32_t probe)
{
    struct fetch_counters counters = {0};
    bpf_map_lookup_elem(loader->counters, &probe, &counters);
    return counters;
}

static uint64_t skipped_runs(const struct bpf_program *program)
{
    struct bpf_prog_info info = {0};
    __u32 size = sizeof(info);
    bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size);
    return info.recursion_misses;
}

uint64_t loader_skipped_runs(const struct loader *loader)
{
    return skipped_runs(loader->skeleton->progs.on_fork) +
           skipped_runs(loader->skeleton->progs.on_task_exit);
}
