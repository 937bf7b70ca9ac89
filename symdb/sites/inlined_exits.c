#include "symdb/sites/inlined_exits.h"

#include "symdb/sites/coroutines.h"
#include "symdb/sites/inlined_entry.h"
#include "symdb/sites/insn_graph.h"
#include "symdb/sites/moves.h"
#include "symdb/sites/no_return.h"

static const char INTERLEAVED[] = "it is inlined, and interleaved with other code";
static const char MERGED[] = "it is inlined, and shares code with another of its calls";
static const char CATCHES[] = "it is inlined, and catches exceptions";
static const char UNPROBEABLE[] = "it is inlined, and one of its ends can't be probed";

/* What is known of an instruction. */
enum mark {
    OWN = 1,         /* DWARF gives it to the instance */
    ENTRY = 2,       /* an entry's site is on it */
    BYPASSED = 4,    /* control can get to it without passing an entry */
    AFTER_ENTRY = 8, /* control can get to it from an entry */
    NEEDED = 16,     /* the call is not over while it is still to come */
    INSIDE = 32,     /* the region: it is needed, or on the way to one that is */
    ARRIVAL = 64,    /* an EXIT_ON_ARRIVAL is on it */
    HANDLER = 128,   /* it leads to a catch of the instance's */
    UNWINDING = 256, /* it leads to where an exception leaves the instance */
};

struct search {
    struct inlined_call *call;
    const struct code *code;
    uint16_t *marks; /* for each instruction */
    insn_refs pending, neighbors;
    VEC(struct exit) exits;
    insn_refs tail_jumps;
};

static bool has(const struct search *search, const struct insn *insn, unsigned any_of)
{
    return search->marks[insn - search->code->insns] & any_of;
}

static void set(struct search *search, const struct insn *insn, enum mark mark)
{
    search->marks[insn - search->code->insns] |= mark;
}

/* Marks it, and has its neighbors looked at. */
static void reach(struct search *search, const struct insn *insn, enum mark mark)
{
    if (!has(search, insn, mark))
        vec_push(&search->pending, insn);
    set(search, insn, mark);
}

static const struct insn *next_pending(struct search *search)
{
    return search->pending.count ? search->pending.at[--search->pending.count] : NULL;
}

/* Both lists are valid until the next call of either. */
static const insn_refs *successors(struct search *search, const struct insn *insn)
{
    insn_successors(search->call->subprogram, insn, &search->neighbors);
    return &search->neighbors;
}

static const insn_refs *predecessors(struct search *search, const struct insn *insn)
{
    insn_predecessors(search->call->subprogram, insn, &search->neighbors);
    return &search->neighbors;
}

static bool has_back_edge(const struct site *entry, const struct insn *from)
{
    for (size_t i = 0; i < entry->back_edge_count; i++)
        if (entry->back_edges[i] == from)
            return true;
    return false;
}

/* Whether the edge starts a new call, rather than another turn of the call's own loop. */
static bool enters(const struct search *search, const struct insn *from, const struct insn *to)
{
    const struct inlined_call *call = search->call;
    if (!has(search, to, ENTRY))
        return false;
    if (from->target != to->address)
        return true;

    for (size_t i = 0; i < call->entry_count; i++)
        if (call->entries[i].insn == to && has_back_edge(&call->entries[i], from))
            return false;
    return true;
}

/* A call of the caller's just before the instance's label may be one that never returns. */
static bool is_doubtful_edge(const struct search *search, const struct insn *from,
                             const struct insn *to)
{
    return from->flow == FLOW_CALL && !has(search, from, OWN) && to->is_target &&
           has(search, to, OWN);
}

/* Passes a mark on from the pending instructions, to those that have all of `required`. */
static void spread_forward(struct search *search, enum mark mark, unsigned required)
{
    for (const struct insn *insn; (insn = next_pending(search));)
        vec_each (next, successors(search, insn))
            if (!has(search, *next, ENTRY) && (!required || has(search, *next, required)))
                reach(search, *next, mark);
}

static void mark_own_code(struct search *search)
{
    const struct scope *instance = search->call->instance;
    const struct code *code = search->code;
    for (size_t i = 0; i < instance->range_count; i++) {
        struct range range = instance->ranges[i];
        for (size_t at = count_below(code->insns, code->count, sizeof(struct insn), range.low);
             at < code->count && code->insns[at].address < range.high; at++)
            set(search, &code->insns[at], OWN);
    }
}

static bool has_switch(const struct search *search)
{
    code_each (insn, search->code)
        if (has(search, insn, OWN) && insn_jumps_blindly(search->code, insn))
            return true;
    return false;
}

static bool calls(const struct search *search, const struct insn *insn, const char *symbol)
{
    return insn->flow == FLOW_CALL &&
           equal(called_symbol(search->call->subprogram->module, insn), symbol);
}

static void spread_backward(struct search *search, enum mark mark)
{
    for (const struct insn *insn; (insn = next_pending(search));)
        vec_each (before, predecessors(search, insn))
            if (!is_doubtful_edge(search, *before, insn))
                reach(search, *before, mark);
}

/* DWARF may give the start of a handler to the caller, so it is found from the catch, backwards. */
static void mark_handlers(struct search *search)
{
    code_each (insn, search->code) {
        if (has(search, insn, OWN) && calls(search, insn, "__cxa_begin_catch")) {
            reach(search, insn, HANDLER);
            search->call->approximate = CATCHES;
        }
    }
    spread_backward(search, HANDLER);
}

static void mark_unwinding(struct search *search)
{
    code_each (insn, search->code)
        if (calls(search, insn, "_Unwind_Resume") || calls(search, insn, "__cxa_begin_catch"))
            reach(search, insn, UNWINDING);
    spread_backward(search, UNWINDING);
}

static void mark_bypassed(struct search *search)
{
    struct subprogram *subprogram = search->call->subprogram;
    code_each (insn, search->code) {
        bool is_way_in = insn->address == subprogram->entry ||
                         (!has(search, insn, OWN | HANDLER) && insn_is_orphan(subprogram, insn));
        if (is_way_in && !has(search, insn, ENTRY))
            reach(search, insn, BYPASSED);
    }
    spread_forward(search, BYPASSED, 0);
}

/* The instance's orphans are its handlers, the cases of its switch, and code that cleans up after
 * an exception. The last is no way to a return. */
static void mark_after_entry(struct search *search)
{
    struct subprogram *subprogram = search->call->subprogram;
    bool has_cases = has_switch(search);
    if (has_cases)
        mark_unwinding(search);

    code_each (insn, search->code) {
        bool may_be_case = has_cases && has(search, insn, OWN) && !has(search, insn, UNWINDING);
        bool may_be_way_in =
            (may_be_case || has(search, insn, HANDLER)) && insn->address != subprogram->entry;
        if (has(search, insn, ENTRY) || (may_be_way_in && insn_is_orphan(subprogram, insn)))
            reach(search, insn, AFTER_ENTRY);
    }
    spread_forward(search, AFTER_ENTRY, 0);
}

/* An own instruction that other paths run too may have been hoisted above the entry, and so belong
 * to the next call. It counts only where the call's own code runs straight into it. */
static void mark_needed(struct search *search)
{
    code_each (insn, search->code)
        if (has(search, insn, OWN) && has(search, insn, AFTER_ENTRY) &&
            !has(search, insn, BYPASSED) && (!insn->is_padding || has(search, insn, ENTRY)))
            reach(search, insn, NEEDED);
    spread_forward(search, NEEDED, OWN);
}

static void mark_inside(struct search *search)
{
    code_each (insn, search->code)
        if (has(search, insn, NEEDED))
            reach(search, insn, INSIDE);

    for (const struct insn *insn; (insn = next_pending(search));)
        vec_each (before, predecessors(search, insn))
            if (has(search, *before, AFTER_ENTRY) && !enters(search, *before, insn) &&
                !is_doubtful_edge(search, *before, insn))
                reach(search, *before, INSIDE);
}

static void add_exit(struct search *search, const struct insn *insn, enum exit_kind kind)
{
    struct inlined_call *call = search->call;
    struct site site = site_at(call->subprogram, insn->address, SITE_RETURN);
    struct leeway leeway = leeway_of(&site);

    /* The other kinds must stay on their jumps. */
    bool can_move = kind == EXIT_ON_ARRIVAL || kind == EXIT_WITHOUT_CODE;
    bool is_probeable = site.insn && (!insn->hazard || (can_move && leeway_probeable(&leeway)));
    if (!is_probeable)
        call->approximate = UNPROBEABLE;

    vec_push(&search->exits, (struct exit){.in = call->subprogram, .insn = insn, .kind = kind});
}

static bool leaves(const struct search *search, const struct insn *from, const struct insn *to)
{
    return to && (!has(search, to, INSIDE) || enters(search, from, to));
}

/* Where two calls end alike, the compiler keeps one copy, which DWARF gives to one of them. */
static bool is_in_twin(const struct search *search, const struct insn *insn)
{
    const struct scope *instance = search->call->instance;
    const struct scope *scope = subprogram_instance_at(search->call->subprogram, insn->address);
    for (; scope->parent; scope = scope_caller(scope))
        if (!scope_encloses(scope, instance) && scope->entry != insn->address &&
            scopes_share_declaration(scope, instance))
            return true;
    return false;
}

static void add_jump_exit(struct search *search, const struct insn *jump)
{
    const struct insn *target = code_find(search->code, jump->target);
    if (!subprogram_holds(search->call->subprogram, jump->target)) {
        vec_push(&search->tail_jumps, jump);
    } else if (leaves(search, jump, target)) {
        add_exit(search, jump, EXIT_BY_JUMP);
        if (is_in_twin(search, target))
            search->call->approximate = MERGED;
    }
}

static void add_exits_at(struct search *search, const struct insn *insn)
{
    if (insn_is_dead_end(search->call->subprogram, insn))
        return;

    const struct insn *next = code_next(search->code, insn);
    switch ((enum flow)insn->flow) {
    case FLOW_NEXT:
    case FLOW_CALL:
        if (leaves(search, insn, next)) {
            add_exit(search, next, EXIT_ON_ARRIVAL);
            set(search, next, ARRIVAL);
        }
        break;
    case FLOW_BRANCH:
        if (leaves(search, insn, next))
            add_exit(search, insn, EXIT_PAST_BRANCH);
        add_jump_exit(search, insn);
        break;
    case FLOW_JUMP:
        add_jump_exit(search, insn);
        break;
    case FLOW_INDIRECT_JUMP:
        add_exit(search, insn, EXIT_BY_TABLE);
        if (may_be_tail_call(search->call->subprogram, insn))
            vec_push(&search->tail_jumps, insn);
        break;
    case FLOW_RETURN:
        add_exit(search, insn, EXIT_BY_JUMP);
        break;
    case FLOW_STOP:
        break;
    }
}

/* Moves between registers and loads take no time to speak of, and change nothing in memory. */
static bool is_noticeable(const struct arch *arch, const struct insn *insn)
{
    struct effects effects = arch->effects(insn);
    return !insn->is_padding && insn->flow != FLOW_JUMP && (!effects.known || effects.stores);
}

static void find_exits(struct search *search)
{
    struct inlined_call *call = search->call;
    code_each (insn, search->code) {
        if (!has(search, insn, INSIDE)) {
            if (has(search, insn, ENTRY))
                add_exit(search, insn, EXIT_WITHOUT_CODE);
            continue;
        }

        add_exits_at(search, insn);
        call->makes_calls |= insn->flow == FLOW_CALL;
        if (!has(search, insn, OWN) && !call->approximate &&
            is_noticeable(call->subprogram->module->arch, insn))
            call->approximate = INTERLEAVED;
    }
}

static void keep_region(struct search *search)
{
    AUTO_VEC VEC(struct range) ranges = {0};
    code_each (insn, search->code) {
        if (!has(search, insn, INSIDE) || has(search, insn, ENTRY))
            continue;
        if (!ranges.count || ranges.at[ranges.count - 1].high != insn->address)
            vec_push(&ranges, (struct range){.low = insn->address});
        ranges.at[ranges.count - 1].high = insn_end_address(insn);
    }

    search->call->region = vec_keep(&search->call->subprogram->module->arena, &ranges);
    search->call->region_count = ranges.count;
}

static void keep_bypasses(struct search *search)
{
    AUTO_VEC insn_refs bypasses = {0};
    code_each (insn, search->code) {
        bool is_past_entry = has(search, insn, INSIDE) && !has(search, insn, ENTRY);
        if (!is_past_entry && !has(search, insn, ARRIVAL))
            continue;
        vec_each (before, predecessors(search, insn))
            if (!has(search, *before, INSIDE | ENTRY) && (*before)->is_proven && !(*before)->hazard)
                vec_push(&bypasses, *before);
    }

    search->call->bypasses = vec_keep(&search->call->subprogram->module->arena, &bypasses);
    search->call->bypass_count = bypasses.count;
}

static void mark_entries(struct search *search)
{
    struct inlined_call *call = search->call;
    for (const struct site *entry = call->entries; entry < call->entries + call->entry_count;
         entry++) {
        if (!entry->insn)
            continue;
        if (has(search, entry->insn, ENTRY))
            call->approximate = MERGED;
        set(search, entry->insn, ENTRY);
    }
}

/* Each pass builds on the marks of those before it. */
static void mark_region(struct search *search)
{
    mark_own_code(search);
    mark_entries(search);
    mark_handlers(search);
    mark_bypassed(search);
    mark_after_entry(search);
    mark_needed(search);
    mark_inside(search);
}

/* Fills in the rest of a call that has its entries. */
static void follow_call(struct inlined_call *call, bool ends_in_callers)
{
    struct subprogram *subprogram = call->subprogram;
    struct search search = {.call = call, .code = subprogram_code(subprogram)};
    search.marks = must_calloc(search.code->count, sizeof(*search.marks));

    mark_region(&search);
    find_exits(&search);
    keep_region(&search);
    keep_bypasses(&search);

    call->exits = vec_keep(&subprogram->module->arena, &search.exits);
    call->exit_count = search.exits.count;
    if (search.tail_jumps.count)
        call->tail_exits = exits_after_jumps(subprogram, search.tail_jumps.at,
                                             search.tail_jumps.count, ends_in_callers);

    free(search.marks);
    free(search.pending.at);
    free(search.neighbors.at);
    free(search.exits.at);
    free(search.tail_jumps.at);
}

const struct inlined_call *inlined_call_of(const struct instance *instance, bool ends_in_callers)
{
    AUTO_VEC site_list entries = {0};
    inlined_entry_sites(instance->subprogram, instance->scope, &entries);
    if (!entries.count)
        return NULL;

    /* Nothing tells the last poll of an inlined async fn, so each is taken as a call. */
    vec_each (entry, &entries) {
        count_coroutine_once(instance, entry);
        entry->polls = POLLS_ALL;
    }

    struct arena *arena = &instance->subprogram->module->arena;
    struct inlined_call *call = arena_new(arena, struct inlined_call);
    call->subprogram = instance->subprogram;
    call->instance = instance->scope;
    call->entries = vec_keep(arena, &entries);
    call->entry_count = entries.count;
    follow_call(call, ends_in_callers);

    /* An entry's reason to be approximate outranks those of the exits. */
    vec_each (entry, &entries)
        if (entry->approximate)
            call->approximate = entry->approximate;
    return call;
}

void inlined_return_sites(const struct inlined_call *call, site_list *sites)
{
    const struct site *entry = call->entries;
    size_t first = sites->count;
    if (call->tail_exits)
        exit_sites(entry, call->tail_exits, sites);
    for (const struct exit *exit = call->exits; exit < call->exits + call->exit_count; exit++) {
        struct site site = site_at(call->subprogram, exit->insn->address, SITE_RETURN);
        site.exit = exit;
        vec_push(sites, site);
    }

    for (struct site *site = sites->at + first; site < sites->at + sites->count; site++) {
        site->inlined_call = call;
        site->approximate = call->approximate;
        site->function = entry->function;
        site->file = entry->file;
        site->line = entry->line;
        if (!site_is_after_tail_call(site))
            site->scope = call->instance;
    }
}

bool site_is_after_inlined_call(const struct site *site)
{
    if (!site->inlined_call || !site->exit)
        return false;
    return site->exit->kind == EXIT_ON_ARRIVAL || site_is_after_tail_call(site) ||
           !scope_holds(site->inlined_call->instance, site->address);
}
