#include "cli/sinks/span_forest.h"

enum {
    MOST_BYTES_HELD = 32 << 20,
    MOST_IDLE_TASKS = 1024,
};

/* A task's roots, in the order of their ends. */
typedef VEC(struct forest_item *) root_list;

/* Which roots are released: those that began or arrived before these. */
struct release_limits {
    uint64_t start, arrival;
};

struct forest_item *forest_item_create(const void *content, size_t size)
{
    struct forest_item *item = must_calloc(1, sizeof(*item) + size);
    item->size = size;
    memcpy(item->content, content, size);
    return item;
}

static size_t bytes_of(const struct forest_item *item)
{
    return sizeof(*item) + item->size;
}

static struct forest_item *first_leaf(struct forest_item *item)
{
    while (item->first_child)
        item = item->first_child;
    return item;
}

/* Without recursion, since a tree is as deep as the traced program's own. */
static void release_tree(struct span_forest *forest, struct forest_item *root)
{
    for (struct forest_item *item = first_leaf(root), *next; item; item = next) {
        next = item->next_sibling ? first_leaf(item->next_sibling) : item->parent;
        if (forest->write)
            forest->write(forest->context, item, root);
        forest->bytes_held -= bytes_of(item);
        free(item);
    }
}

static void release_roots(struct span_forest *forest, root_list *roots,
                          struct release_limits limits)
{
    size_t kept = 0;
    for (size_t i = 0; i < roots->count; i++) {
        struct forest_item *root = roots->at[i];
        if (root->start >= limits.start && root->arrival >= limits.arrival) {
            roots->at[kept++] = root;
            continue;
        }

        forest->latest_released_start = MAX(forest->latest_released_start, root->start);
        release_tree(forest, root);
    }
    roots->count = kept;
}

/* Tasks that are left with nothing are forgotten. */
static void release(struct span_forest *forest, struct release_limits limits)
{
    struct table old = forest->tasks;
    forest->tasks = (struct table){0};

    table_each (entry, &old) {
        root_list *roots = entry->value.pointer;
        release_roots(forest, roots, limits);
        if (roots->count) {
            table_slot(&forest->tasks, entry->key)->pointer = roots;
        } else {
            free(roots->at);
            free(roots);
        }
    }
    table_deinit(&old);
}

/* A young root may hold many old items, and then the older half of the roots is not enough. */
static void make_room(struct span_forest *forest)
{
    release(forest, (struct release_limits){.arrival = forest->bytes_added - MOST_BYTES_HELD / 2});
    if (forest->bytes_held > (uint64_t)MOST_BYTES_HELD / 4 * 3)
        release(forest, (struct release_limits){.arrival = UINT64_MAX});
}

/* Of the roots that ended during the span, one that began before it only overlaps it. */
static void adopt_roots(struct forest_item *span, root_list *roots)
{
    size_t first = roots->count;
    while (first && roots->at[first - 1]->end >= span->start)
        first--;

    size_t kept = first;
    struct forest_item **end = &span->first_child;
    for (size_t i = first; i < roots->count; i++) {
        struct forest_item *root = roots->at[i];
        if (root->start < span->start || root->end > span->end) {
            roots->at[kept++] = root;
            continue;
        }

        root->parent = span;
        *end = root;
        end = &root->next_sibling;
    }
    roots->count = kept;
}

void forest_add(struct span_forest *forest, uint64_t task, struct forest_item *item)
{
    union table_value *slot = table_slot(&forest->tasks, task);
    if (!slot->pointer)
        slot->pointer = must_calloc(1, sizeof(root_list));

    root_list *roots = slot->pointer;
    if (item->is_span)
        adopt_roots(item, roots);
    vec_push(roots, item);

    item->arrival = forest->bytes_added;
    forest->bytes_added += bytes_of(item);
    forest->bytes_held += bytes_of(item);
    if (forest->bytes_held > MOST_BYTES_HELD)
        make_room(forest);
}

void forest_pass(struct span_forest *forest, struct forest_item *item)
{
    forest->write(forest->context, item, item);
    free(item);
}

void forest_release(struct span_forest *forest, uint64_t time)
{
    release(forest, (struct release_limits){.start = time});
}

void forest_release_task(struct span_forest *forest, uint64_t task)
{
    root_list *roots = table_get(&forest->tasks, task).pointer;
    if (roots)
        release_roots(forest, roots, (struct release_limits){.arrival = UINT64_MAX});

    /* Each goroutine is a new task. */
    if (forest->tasks.count > MOST_IDLE_TASKS)
        release(forest, (struct release_limits){0});
}

void forest_deinit(struct span_forest *forest)
{
    forest->write = NULL;
    release(forest, (struct release_limits){.arrival = UINT64_MAX});
    table_deinit(&forest->tasks);
}
