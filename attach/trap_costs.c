#include "attach/trap_costs.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "attach/debug_registers.h"
#include "attach/kernel.h"
#include "symdb/base/time_units.h"

enum {
    BATCHES = 7,
    TRAPS_A_BATCH = 16,
};

/* On the high side of what has been seen. */
static const double ASSUMED_NS[TRAP_KINDS] = {[TRAP_EMULATED] = 1000,
                                              [TRAP_STEPPED] = 10000,
                                              [TRAP_LONG_NOP] = 10000,
                                              [TRAP_WATCHPOINT] = 15000};

enum trap_kind trap_kind_of(const struct plan_site *site)
{
    return site->flags & SITE_WATCHES ? TRAP_WATCHPOINT : host_processor()->trap_kind_of(site);
}

/* The median batch. The first has the kernel set things up, and any may be interrupted. */
static double time_trap(void (*function)(void))
{
    uint64_t times[BATCHES];
    for (int batch = 0; batch < BATCHES; batch++) {
        uint64_t start = clock_nanoseconds(CLOCK_MONOTONIC);
        for (int i = 0; i < TRAPS_A_BATCH; i++)
            function();
        times[batch] = clock_nanoseconds(CLOCK_MONOTONIC) - start;
    }

    sort_items(times, BATCHES, sizeof(*times), compare_leading_u64);
    uint64_t median = times[BATCHES / 2];
    return (double)median / TRAPS_A_BATCH;
}

/* The link has no number, so the real program runs and returns at once. -1 on failure. */
static int probe_specimen(const struct loader *loader, int file, enum trap_kind kind)
{
    struct uprobe uprobe = {.offset.bytes = (uint64_t)kind * SPECIMEN_BYTES};
    struct link_request request = {.program = loader->program, .file = file, .pid = getpid()};
    if (loader->uses_multi)
        return kernel_link_multi(&request, (struct uprobe *[]){&uprobe}, 1);
    return kernel_link_perf_event(&request, loader->uprobe_type, &uprobe);
}

static volatile uint64_t watched_specimen;

static void write_specimen(void)
{
    watched_specimen++;
}

static bool measure_watchpoint(struct trap_costs *costs)
{
    struct watch_piece piece = {.address.value = (uintptr_t)&watched_specimen,
                                .size = sizeof(watched_specimen)};
    AUTO_CLOSE int event = open_write_event(gettid(), piece, (union watch_cookie){0}, false);
    if (event < 0 || ioctl(event, PERF_EVENT_IOC_ENABLE, 0) != 0)
        return false;

    costs->ns[TRAP_WATCHPOINT] = time_trap(write_specimen);
    return true;
}

/* False, with errno set, on failure. */
static bool measure_kind(struct trap_costs *costs, const struct loader *loader, enum trap_kind kind)
{
    if (kind == TRAP_WATCHPOINT)
        return measure_watchpoint(costs);

    const struct processor *processor = host_processor();
    const size_t size = sizeof(processor->specimens);
    AUTO_CLOSE int file = memfd_create("symtap-specimens", MFD_CLOEXEC);
    if (file < 0 || write(file, processor->specimens, size) != (ssize_t)size)
        return false;

    int link = probe_specimen(loader, file, kind);
    if (link < 0)
        return false;
    vec_push(&costs->links, link);

    uint8_t *code = mmap(NULL, size, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);
    if (code == MAP_FAILED)
        return false;

    costs->ns[kind] = time_trap((void (*)(void))(uintptr_t)(code + (size_t)kind * SPECIMEN_BYTES));
    munmap(code, size);
    return true;
}

void trap_costs_measure(struct trap_costs *costs, const struct links *links)
{
    static const char *const NAMES[TRAP_KINDS] = {[TRAP_EMULATED] = "an emulated instruction",
                                                  [TRAP_STEPPED] = "a single-stepped instruction",
                                                  [TRAP_LONG_NOP] = "a long nop",
                                                  [TRAP_WATCHPOINT] = "a watched value"};

    vec_each (uprobe, &links->loader->meters.uprobes) {
        enum trap_kind kind = trap_kind_of(uprobe->sites);
        if (costs->ns[kind] > 0)
            continue;

        if (!measure_kind(costs, links->loader, kind)) {
            run_say(links->options, RUN_DETAIL, "can't time a trap (%s), so its cost is a guess",
                    strerror(errno));
            costs->ns[kind] = ASSUMED_NS[kind];
        }
        run_say(links->options, RUN_DETAIL, "a trap on %s costs %.0f ns here", NAMES[kind],
                costs->ns[kind]);
    }
}

void trap_costs_release(struct trap_costs *costs, struct links *links)
{
    vec_each (link, &costs->links)
        closer_add(&links->closer, *link);

    free(costs->links.at);
    costs->links = (__typeof__(costs->links)){0};
}
