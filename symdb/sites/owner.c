#include "symdb/sites/owner.h"

uint32_t instance_entry_view(const struct scope *instance)
{
    struct attr view = die_attr(instance->die, DW_AT_GNU_entry_view);
    return view.form ? (uint32_t)view.value : LAST_VIEW;
}

/* The order of `struct owners`: by file, and there from the last line to the first. */
static int compare_declarations(const char *file, uint32_t line, const struct scope *scope)
{
    return ORDER(file, scope->file) ?: ORDER(scope->line, line);
}

static int compare_owners(const void *a, const void *b)
{
    const struct scope *x = *(struct scope *const *)a, *y = *(struct scope *const *)b;
    return compare_declarations(x->file, x->line, y) ?: ORDER(x, y);
}

static void list_owners(struct subprogram *subprogram, struct owners *owners)
{
    owners->at =
        arena_alloc(&subprogram->module->arena, subprogram->scope_count, sizeof(struct scope *));
    for (struct scope *scope = subprogram->scopes; scope < subprogram->scopes->end; scope++)
        if (scope->instance == scope)
            owners->at[owners->count++] = scope;
    sort_items(owners->at, owners->count, sizeof(struct scope *), compare_owners);
}

/* How far a row is from an instance. Of several instances of one function, the nearest owns the
 * row. The smallest distances count the views since the instance's entry at the row's address. */
enum {
    DISTANCE_APART =
        1 << 20, /* from here on it counts bytes: the instance does not touch the row */
    DISTANCE_BEFORE_ENTRY = DISTANCE_APART - 1, /* the row is at its entry, in an earlier view */
    DISTANCE_AT_EDGE = DISTANCE_APART - 2,
    DISTANCE_INSIDE = DISTANCE_APART - 3,
    MOST_VIEWS = DISTANCE_APART - 4,
};

/* A statement without code follows its instance more often than it comes before. */
static uint64_t bytes_from_edge(link_addr edge, link_addr address)
{
    return edge <= address ? address - edge : (edge - address) * 2;
}

static uint64_t distance(const struct scope *instance, const struct row *row)
{
    bool is_at_entry = instance->parent && instance->entry == row->address;
    uint32_t entry_view = is_at_entry ? instance_entry_view(instance) : LAST_VIEW;
    if (entry_view <= row->view)
        return MIN(row->view - entry_view, MOST_VIEWS);

    /* Before an instance begins, a row at its entry ends the one before. */
    if (scope_holds(instance, row->address))
        return entry_view == LAST_VIEW ? DISTANCE_INSIDE : DISTANCE_BEFORE_ENTRY;

    uint64_t least = bytes_from_edge(instance->entry, row->address);
    for (size_t i = 0; i < instance->range_count; i++) {
        uint64_t bytes = bytes_from_edge(instance->ranges[i].high, row->address);
        least = MIN(least, bytes);
    }
    return least ? DISTANCE_APART + least : DISTANCE_AT_EDGE;
}

/* Lines after a lambda's first may well be those of the function around it. */
static bool is_nested_function(struct scope *instance)
{
    const char *name = die_name(instance->die);
    return name && (starts_with(name, "operator()") || equal(name, "_FUN"));
}

static size_t first_at_or_before(const struct owners *owners, const struct row *row)
{
    size_t low = 0, high = owners->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_declarations(row->file, row->line, owners->at[middle]) > 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct scope *row_owner(struct subprogram *subprogram, struct owners *owners, const struct row *row)
{
    if (subprogram->marks_statements && !owners->at)
        list_owners(subprogram, owners);

    /* The line is in the function that was last declared before it. Each turn of this loop goes
     * through the instances of one function. */
    size_t next = first_at_or_before(owners, row);
    while (next < owners->count && owners->at[next]->file == row->file) {
        struct scope *nearest = owners->at[next];
        uint32_t declared_at = nearest->line;
        uint64_t least = UINT64_MAX;

        for (; next < owners->count; next++) {
            struct scope *instance = owners->at[next];
            if (instance->file != row->file || instance->line != declared_at)
                break;

            uint64_t away = distance(instance, row);
            if (away <= least) {
                nearest = instance;
                least = away;
            }
        }

        if (least < DISTANCE_APART || !is_nested_function(nearest))
            return nearest;
    }
    return subprogram_instance_at(subprogram, row->address);
}
