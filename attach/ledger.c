#include "attach/ledger.h"

#include <unistd.h>

#include "attach/kernel.h"
#include "symdb/base/time_units.h"

/* After so long, what a group has cost counts for about a third. */
static const double MEMORY_NS = 1e9;
/* The same for the overhead while no group is paused. It is shorter, so that a quiet spell before
 * the load came does not count for long. */
static const double UNPAUSED_MEMORY_NS = 5e7;
/* A thread that rarely traps brings the waits of a long time into one measurement. */
static const double LEAST_BUSY_PROCESSORS = 0.1;
/* The cost is only an estimate, so the target is taken to get on at least this well. */
static const double LEAST_WORK_SHARE = 0.05;

static const struct meters *meters_of(const struct ledger *ledger)
{
    return &ledger->links->loader->meters;
}

void ledger_init(struct ledger *ledger, struct links *links)
{
    *ledger = (struct ledger){.links = links, .busy_processors = 1};
    ledger_add_meters(ledger);
}

void ledger_deinit(struct ledger *ledger)
{
    if (ledger->links)
        trap_costs_release(&ledger->trap_costs, ledger->links);
    free(ledger->accounts.at);
}

void ledger_add_meters(struct ledger *ledger)
{
    const struct meters *meters = meters_of(ledger);
    trap_costs_measure(&ledger->trap_costs, ledger->links);

    for (size_t i = ledger->accounts.count; i < meters->uprobes.count; i++) {
        const struct metered_uprobe *uprobe = &meters->uprobes.at[i];
        vec_push(&ledger->accounts, (struct account){.kind = trap_kind_of(uprobe->sites)});

        struct account *group = &ledger->accounts.at[meters->shared[i].leader];
        group->size++;
        group->must_stay |= uprobe->must_stay;
    }
}

void ledger_start(struct ledger *ledger)
{
    trap_costs_release(&ledger->trap_costs, ledger->links);
    ledger->started = clock_nanoseconds(CLOCK_MONOTONIC);
    ledger->updated = ledger->interval_started = ledger->busy_since = ledger->started;
}

double ledger_cost_of_trap(const struct ledger *ledger, uint32_t meter)
{
    const volatile struct uprobe_meter *shared = &meters_of(ledger)->shared[meter];
    uint64_t runs = shared->timed_runs;
    double program = runs ? (double)shared->timed_ns / (double)runs : 0;
    return ledger->trap_costs.ns[ledger->accounts.at[meter].kind] + program;
}

/* Returns what the new traps have cost. */
static double book_traps(struct ledger *ledger)
{
    const volatile struct uprobe_meter *shared = meters_of(ledger)->shared;
    double total = 0;
    for (uint32_t i = 0; i < ledger->accounts.count; i++) {
        uint64_t traps = shared[i].traps - ledger->accounts.at[i].traps;
        if (!traps)
            continue;

        double cost = (double)traps * ledger_cost_of_trap(ledger, i);
        ledger->accounts.at[i].traps += traps;
        ledger->traps += traps;
        total += cost;

        struct account *group = &ledger->accounts.at[shared[i].leader];
        group->new_traps += traps;
        group->recent_traps += (double)traps;
        group->recent_cost += cost;
    }
    return total;
}

/* `work` is the running time that the probes have left to the target. */
static void book_time(struct ledger *ledger, uint64_t elapsed, double work)
{
    double weight = MEMORY_NS / (MEMORY_NS + (double)elapsed);
    for (uint32_t i = 0; i < ledger->accounts.count; i++) {
        struct account *group = &ledger->accounts.at[i];
        if (!group->size)
            continue;

        if (meters_is_paused(meters_of(ledger), i)) {
            group->paused_ns += elapsed;
            gaps_add_time_off(&group->gaps, (double)elapsed);
        } else {
            gaps_add_time_on(&group->gaps, (double)elapsed, (double)group->new_traps);
            group->recent_traps *= weight;
            group->recent_cost *= weight;
            group->recent_work = (group->recent_work + work) * weight;
        }
        group->new_traps = 0;
    }
}

struct ledger_entry ledger_update(struct ledger *ledger)
{
    uint64_t now = clock_nanoseconds(CLOCK_MONOTONIC);
    uint64_t elapsed = now - ledger->updated;
    ledger->updated = now;

    struct ledger_entry entry = {.cost = book_traps(ledger),
                                 .running = (double)elapsed * ledger->busy_processors};
    book_time(ledger, elapsed, MAX(entry.running - entry.cost, LEAST_WORK_SHARE * entry.running));

    ledger->cost += entry.cost;
    ledger->running += entry.running;
    ledger->weighted_overhead += entry.cost * MIN(entry.cost / MAX(entry.running, 1), 1);
    if (ledger->paused_groups) {
        ledger->paused_ns += elapsed;
    } else {
        double weight = UNPAUSED_MEMORY_NS / (UNPAUSED_MEMORY_NS + (double)elapsed);
        ledger->unpaused_cost = ledger->unpaused_cost * weight + entry.cost;
        ledger->unpaused_running = ledger->unpaused_running * weight + entry.running;
    }
    return entry;
}

void ledger_measure_busy_processors(struct ledger *ledger)
{
    const volatile struct probe_state *state = ledger->links->loader->state;
    uint64_t running_ns = state->running_ns, waiting_ns = state->waiting_ns;
    double elapsed = (double)MAX(ledger->updated - ledger->busy_since, 1);
    double running = (double)(running_ns - ledger->running_ns_then) / elapsed;
    double not_waiting = 1 - (double)(waiting_ns - ledger->waiting_ns_then) / elapsed;

    double processors = (double)sysconf(_SC_NPROCESSORS_ONLN);
    double busy = MAX(MIN(running, processors), not_waiting);
    ledger->busy_processors = MAX(busy, LEAST_BUSY_PROCESSORS);

    ledger->waiting_ns_then = waiting_ns;
    ledger->busy_since = ledger->updated;
    ledger->running_ns_then = running_ns;
}

void ledger_set_paused(struct ledger *ledger, uint32_t leader, bool is_paused)
{
    meters_set_paused(&ledger->links->loader->meters, leader, is_paused);
    struct account *group = &ledger->accounts.at[leader];
    if (is_paused) {
        gaps_begin_one(&group->gaps, ledger_unpaused_overhead(ledger) > OVERWHELMING_OVERHEAD);
        if (!ledger->paused_groups++)
            ledger->gaps++;
        return;
    }

    /* Old costs fade only while a group is on, which may be very briefly. Without this, one that
     * has cooled down would count as hot for many cycles. */
    group->recent_traps /= 2;
    group->recent_cost /= 2;
    group->recent_work /= 2;
    group->last_resumed = ledger->updated;
    ledger->paused_groups--;
}

double ledger_mean_cost(const struct ledger *ledger)
{
    return ledger->traps ? ledger->cost / (double)ledger->traps : 0;
}

double account_rate(const struct account *account)
{
    return account->recent_cost / MAX(account->recent_work, 1);
}

uint64_t ledger_own_traps(const struct ledger *ledger)
{
    uint64_t foreign = ledger->links->loader->state->foreign_traps;
    return ledger->traps - MIN(foreign, ledger->traps);
}

double ledger_overhead(const struct ledger *ledger)
{
    double running = MAX(ledger->running, (double)ledger->links->loader->state->running_ns);
    double cost = ledger_mean_cost(ledger) * (double)ledger_own_traps(ledger);
    return running > 0 ? MIN(cost / running, 1) : 0;
}

double ledger_unpaused_overhead(const struct ledger *ledger)
{
    return ledger->unpaused_cost / MAX(ledger->unpaused_running, 1);
}

double ledger_overhead_at_traps(const struct ledger *ledger)
{
    return ledger->weighted_overhead / MAX(ledger->cost, 1);
}
