#include "symdb/sites/owner.h"

uint32_t instance_entry_view(const struct scope *instance)
{
    struct attr view = die_attr(instance->die, DW_AT_GNU_entry_view);
    return view.form ? (uint32_t)view.value : UINT32_MAX;
}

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

/* How surely the row is this instance's rather than another's of the same function: lower is
 * surer, and below NEAR the instance at least touches the address. */
enum {
    NEAR = 1 << 20
};

static uint64_t distance(const struct scope *instance, const struct row *row)
{
    uint32_t view = instance->entry == row->address && instance->parent
                        ? instance_entry_view(instance)
                        : UINT32_MAX;
    if (view <= row->view)
        return MIN(row->view - view, NEAR - 4);
    /* Before an instance begins, a row at its entry ends the one before. */
    if (scope_holds(instance, row->address))
        return view == UINT32_MAX ? NEAR - 3 : NEAR - 1;
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i <= instance->range_count; i++) {
        link_addr edge = i < instance->range_count ? instance->ranges[i].high : instance->entry;
        least = MIN(least, edge <= row->address ? row->address - edge : (edge - row->address) * 2);
    }
    return least ? NEAR + least : NEAR - 2;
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
    /* The line is in the function that was last declared before it. */
    for (size_t i = first_at_or_before(owners, row);
         i < owners->count && owners->at[i]->file == row->file;) {
        struct scope *best = owners->at[i];
        uint64_t least = UINT64_MAX;
        for (uint32_t line = best->line;
             i < owners->count && !compare_declarations(row->file, line, owners->at[i]); i++) {
            uint64_t away = distance(owners->at[i], row);
            best = away <= least ? owners->at[i] : best;
            least = MIN(least, away);
        }
        if (least < NEAR || !is_nested_function(best))
            return best;
    }
    return scope_descend(subprogram->scopes, row->address, true)->instance;
}
