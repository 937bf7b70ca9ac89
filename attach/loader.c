#include "attach/loader.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>

#include "attach/kernel.h"
#include "bpf/fetch.h"
#include "probe.skel.h"
#include "symdb/base/text.h"

enum {
    DEFAULT_RING = 16 << 20,
    RING_FOR_STACKS = 64 << 20,
    DEFAULT_KEYS = 16384,
    MOST_NOTES = 1 << 17,
    MOST_STASHES = 1 << 16,
    MOST_DESCENDANTS = 1 << 17,
    TABLE_BYTES = 64 << 20,
    SPARE_MACHINES = 128, /* for threads that are preempted, or wait for a page, inside a hit */
    STACK_POINTER_CELL = 7,
};

typedef VEC(struct fetch_op) op_list;

/* What the plan needs of the maps. */
struct needs {
    uint32_t payload, stash, sites;
    bool notes, stashes;
};

/* libbpf's callback has no context. */
static struct text libbpf_log;

static int keep_log(enum libbpf_print_level level, const char *format, va_list args) PRINTF(2, 0);
static int keep_log(enum libbpf_print_level level, const char *format, va_list args)
{
    AUTO_FREE char *line = level == LIBBPF_WARN ? must_vformat(format, args) : NULL;
    text_add(&libbpf_log, line ?: "");
    return 0;
}

static struct needs measure(const struct plan *plan)
{
    struct needs needs = {0};
    vec_each (site, &plan->sites) {
        for (const struct fetch_op *op = plan->ops.at + site->first_op;
             op < plan->ops.at + site->first_op + site->op_count; op++) {
            needs.notes |= op->code == FETCH_NOTE_PUT;
            needs.stashes |= op->code == FETCH_STASH;
            needs.stash = op->code == FETCH_STASH ? MAX(needs.stash, site->payload) : needs.stash;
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
                     const struct plan_site *site, uint32_t stack_bytes)
{
    size_t begin = ops->count;
    add_op(ops, FETCH_BEGIN,
           (struct fetch_op){.slot = (uint16_t)site->probe,
                             .tag = (uint32_t)(site - plan->sites.at),
                             .imm = site->attach_address});
    for (uint32_t i = 0; i < site->op_count; i++)
        vec_push(ops, plan->ops.at[site->first_op + i]);
    if (site->flags & SITE_REPORTS && stack_bytes) {
        add_op(ops, FETCH_PUT_REGISTERS, (struct fetch_op){0});
        uint32_t room = FETCH_LARGE_EVENT - FETCH_REGISTER_BYTES - 32 -
                        MIN(site->payload + loader->stash_bytes, FETCH_LARGE_EVENT / 2);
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
        if (code == FETCH_NOTE_PUT || code == FETCH_NOTE_DROP || code == FETCH_STASH)
            return true;
    }
    return false;
}

static void chain_sites(struct loader *loader, const struct plan *plan, uint32_t stack_bytes,
                        op_list *ops)
{
    vec_each (site, &plan->sites) {
        if (site == plan->sites.at || site[-1].file != site->file ||
            site[-1].attach_offset.bytes != site->attach_offset.bytes) {
            add_op(ops, FETCH_HALT, (struct fetch_op){0});
            vec_push(&loader->hooks, (struct hook){site, .cookie.first_op = (uint32_t)ops->count});
        }
        struct hook *hook = &loader->hooks.at[loader->hooks.count - 1];
        hook->semaphore = site->semaphore.bytes ? site->semaphore : hook->semaphore;
        hook->pauses |= site->flags & SITE_PAUSES;
        hook->cookie.reports += site->flags & SITE_REPORTS;
        hook->cookie.writes_notes |= writes_notes(plan, site);
        add_site(ops, loader, plan, site, stack_bytes);
    }
    add_op(ops, FETCH_HALT, (struct fetch_op){0});
}

static void size_maps(struct loader *loader, const struct plan *plan, const struct needs *needs,
                      uint32_t ring, size_t op_count)
{
    struct probe_bpf *skeleton = loader->skeleton;
    uint32_t stash_size = record_size(needs->stash);
    bpf_map__set_max_entries(skeleton->maps.ops, (uint32_t)op_count);
    bpf_map__set_max_entries(skeleton->maps.ring, ring);
    bpf_map__set_max_entries(skeleton->maps.counters, (uint32_t)plan->probes.count);
    bpf_map__set_max_entries(skeleton->maps.notes, needs->notes ? MOST_NOTES : 1);
    if (needs->stashes) {
        bpf_map__set_value_size(skeleton->maps.stashes, stash_size);
        bpf_map__set_max_entries(skeleton->maps.stashes,
                                 MIN(MOST_STASHES, TABLE_BYTES / stash_size));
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
    else if (!kernel_is_recent() || !kernel_has_btf())
        error_hint(error, "tracing needs Linux 6.1 or later, with /sys/kernel/btf/vmlinux");
    return error_hint(error, "symtap doctor checks this machine, and -v shows libbpf's account");
}

static struct symdb_error *fill_ops(struct loader *loader, const op_list *ops)
{
    size_t size = ops->count * sizeof(*ops->at);
    void *map = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED,
                     bpf_map__fd(loader->skeleton->maps.ops), 0);
    if (map == MAP_FAILED)
        return error_errno("can't hand the fetch programs to the kernel");
    memcpy(map, ops->at, size);
    munmap(map, size);
    return NULL;
}

static struct probe_settings choose_settings(struct loader *loader, const struct plan *plan,
                                             const struct run_options *options,
                                             const struct needs *needs)
{
    /* Stacks are unwound here, so with them the summing up is done here too. */
    if (plan->mode != PLAN_EVENTS && !options->stack_bytes) {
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
        .most_hits = options->most_hits,
    };
}

struct symdb_error *loader_init(struct loader *loader, const struct plan *plan,
                                const struct run_options *options, pid_t pid)
{
    struct needs needs = measure(plan);
    *loader =
        (struct loader){.keeps_notes = needs.notes || needs.stashes, .stash_bytes = needs.stash};
    libbpf_set_print(keep_log);
    loader->uses_multi = options->links != LINK_PERF && kernel_has_multi_links();
    if (options->links == LINK_MULTI && !loader->uses_multi)
        return error_hint(error_new(SYMDB_FAILED, "this kernel has no uprobe_multi links"),
                          "leave out --attach, and perf events are used");
    struct probe_bpf *skeleton = loader->skeleton = probe_bpf__open();
    if (!skeleton)
        return load_failure(options, errno);

    struct probe_settings settings = choose_settings(loader, plan, options, &needs);
    uint32_t ring = loader->tally_size ? 1 << 16 : options->ring_bytes ?: options->stack_bytes ? RING_FOR_STACKS : DEFAULT_RING;
    AUTO_VEC op_list ops = {0};
    settings.pid = (uint32_t)pid;
    settings.wake_at = ring / 8;
    skeleton->rodata->settings = settings;
    chain_sites(loader, plan, options->stack_bytes, &ops);
    size_maps(loader, plan, &needs, ring, ops.count);
    bpf_map__set_max_entries(skeleton->maps.pool, settings.pool_size);
    bpf_map__set_value_size(skeleton->maps.pool, settings.room + FETCH_MACHINE_BYTES);
    bpf_map__set_max_entries(skeleton->maps.descendants, options->follow ? MOST_DESCENDANTS : 1);
    bpf_program__set_autoload(skeleton->progs.on_fork, options->follow);
    bpf_program__set_autoload(skeleton->progs.on_task_exit, pid != 0);
    if (loader->uses_multi)
        bpf_program__set_expected_attach_type(skeleton->progs.on_hit,
                                              (enum bpf_attach_type)ATTACH_UPROBE_MULTI);
    /* Exits first, so that no child is taken in and never let go. */
    if (probe_bpf__load(skeleton) ||
        (pid &&
         !(skeleton->links.on_task_exit = bpf_program__attach(skeleton->progs.on_task_exit))) ||
        (options->follow &&
         !(skeleton->links.on_fork = bpf_program__attach(skeleton->progs.on_fork))))
        return load_failure(options, errno);

    loader->program = bpf_program__fd(skeleton->progs.on_hit);
    loader->ring = bpf_map__fd(skeleton->maps.ring);
    loader->counters = bpf_map__fd(skeleton->maps.counters);
    loader->tallies = bpf_map__fd(skeleton->maps.tallies);
    loader->state = &skeleton->bss->state;
    return fill_ops(loader, &ops);
}

void loader_deinit(struct loader *loader)
{
    probe_bpf__destroy(loader->skeleton);
    free(loader->hooks.at);
    free(text_release(&libbpf_log));
    *loader = (struct loader){0};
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
