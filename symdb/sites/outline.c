#include "symdb/sites/outline.h"

enum {
    WIDEST_INDENT = 8
};

/* A step with what it is sorted by. */
struct entry {
    struct step *step;
    uint32_t block_order;
};

/* By name, so that no answer depends on where a path was allocated. */
static int compare_files(const char *a, const char *b)
{
    return a == b ? 0 : strcmp(a ?: "", b ?: "");
}

static int compare_lines(const struct step *x, const struct step *y)
{
    if (x->instance != y->instance)
        return ORDER(x->instance, y->instance);
    return compare_files(x->file, y->file) ?: ORDER(x->line, y->line);
}

static int compare_entries(const void *a, const void *b)
{
    const struct entry *x = a, *y = b;
    int by_line = compare_lines(x->step, y->step);
    int by_kind = ORDER(x->step->kind == STEP_LOOSE, y->step->kind == STEP_LOOSE);
    if (by_line || by_kind)
        return by_line ?: by_kind;
    return ORDER(x->block_order, y->block_order) ?: ORDER(x->step, y->step);
}

/* How well a step stands for its line, from the worst on. */
enum rank {
    RANK_JUMP, /* at the end of a block, it often has the line of its target */
    RANK_ARITHMETIC,
    RANK_STORE, /* an optimizer moves it less freely */
    RANK_ORDERED,
};

static enum rank rank_of(const struct subprogram *subprogram, const struct step *step)
{
    if (step->kind != STEP_LOOSE)
        return RANK_ORDERED;
    if (step->stores && subprogram_is_rearranged(subprogram))
        return RANK_STORE;
    return step->insn->flow == FLOW_JUMP || step->insn->is_padding ? RANK_JUMP : RANK_ARITHMETIC;
}

static int compare_places(const void *a, const void *b)
{
    const struct entry *x = a, *y = b;
    return ORDER(x->block_order, y->block_order) ?: ORDER(x->step->insn, y->step->insn);
}

/* A jump counts only for a line that has nothing else. */
static void find_firsts(struct subprogram *subprogram, const struct entry *entries, size_t count,
                        enum rank best, struct outline_line *line)
{
    AUTO_VEC VEC(struct entry) places = {0};
    for (size_t i = 0; i < count; i++)
        if (best == RANK_JUMP || rank_of(subprogram, entries[i].step) != RANK_JUMP)
            vec_push(&places, entries[i]);
    vec_sort(&places, compare_places);

    line->firsts = arena_alloc(&subprogram->module->arena, places.count, sizeof(struct step *));
    vec_each (place, &places)
        if (place == places.at || place[-1].block_order != place->block_order)
            line->firsts[line->first_count++] = place->step;
}

/* The entries are those of one line. Only its best steps count. */
static struct outline_line line_of(struct subprogram *subprogram, const struct entry *entries,
                                   size_t count)
{
    const struct step *first = entries->step;
    struct outline_line line = {
        .file = first->file, .line = first->line, .is_loose = first->kind == STEP_LOOSE};
    enum rank best = RANK_JUMP;
    for (size_t i = 0; i < count; i++)
        best = MAX(best, rank_of(subprogram, entries[i].step));

    line.steps = arena_alloc(&subprogram->module->arena, count, sizeof(struct step *));
    for (size_t i = 0; i < count; i++) {
        struct step *step = entries[i].step;
        if (rank_of(subprogram, step) < best)
            continue;
        line.steps[line.step_count++] = step;
        if (step->kind == STEP_STATEMENT && (!line.indent || step->column < line.indent))
            line.indent = step->column;
    }

    if (!subprogram_is_rearranged(subprogram))
        find_firsts(subprogram, entries, count, best, &line);
    return line;
}

/* The first line from that one on, which may be of another file, or the end. */
static struct outline_line *first_from(const struct outline *outline, const char *file,
                                       uint32_t line)
{
    size_t low = 0, high = outline->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct outline_line *there = &outline->at[middle];
        if ((compare_files(there->file, file) ?: ORDER(there->line, line)) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return outline->at + low;
}

struct outline_line *outline_find(const struct outline *outline, const char *file, uint32_t line)
{
    struct outline_line *found = first_from(outline, file, line);
    return found < outline->at + outline->count && found->file == file && found->line == line
               ? found
               : NULL;
}

/* The commonest distance by which a statement is indented further than the one before. */
static uint32_t indent_unit(const struct outlines *all)
{
    uint32_t counts[WIDEST_INDENT + 1] = {0}, unit = 0;
    vec_each (outline, all) {
        uint32_t before = 0;
        vec_each (line, outline) {
            if (before && line->indent > before && line->indent - before <= WIDEST_INDENT)
                counts[line->indent - before]++;
            before = line->indent ?: before;
        }
    }
    for (uint32_t width = 1; width <= WIDEST_INDENT; width++)
        unit = counts[width] > counts[unit] ? width : unit;
    return unit;
}

/* A statement need not start its line, as after `else` or `case 1:`, and the mark of a loop's
 * keyword may be lost. Such a column says nothing of nesting. */
static void forget_odd_indents(struct outline *outline, uint32_t unit)
{
    uint32_t before = 0;
    vec_each (line, outline) {
        if (!line->indent)
            continue;
        bool is_odd = before && unit &&
                      (line->indent > before + 2 * unit || line->indent % unit != before % unit);
        bool is_on_opening_line = line->line == outline->instance->line;
        if (is_odd || is_on_opening_line || (!before && line->indent > WIDEST_INDENT * 2 + 1))
            line->indent = 0;
        before = line->indent ?: before;
    }
}

static void mark_labels(const struct outline *outline)
{
    const struct scope *instance = outline->instance;
    for (const struct scope *scope = instance; scope && scope < instance->end; scope++) {
        if (scope->instance != instance) {
            scope = scope->end - 1;
            continue;
        }
        die_each_child (child, scope->die) {
            if (die_tag(child) != DW_TAG_label)
                continue;
            struct outline_line *line = first_from(
                outline, instance->file, (uint32_t)die_inherited(child, DW_AT_decl_line).value);
            for (bool is_done = false; !is_done && line < outline->at + outline->count; line++) {
                line->is_labeled = line->file == instance->file;
                is_done = !line->is_loose;
            }
        }
    }
}

static struct outline outline_from(struct subprogram *subprogram, const struct entry *entries,
                                   size_t count)
{
    AUTO_VEC VEC(struct outline_line) lines = {0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && !compare_lines(entries[first].step, entries[end].step))
            end++;
        vec_push(&lines, line_of(subprogram, entries + first, end - first));
    }

    struct outline outline = {.instance = entries->step->instance,
                              .at = vec_keep(&subprogram->module->arena, &lines),
                              .count = lines.count};
    mark_labels(&outline);
    return outline;
}

void outline_subprogram(struct subprogram *subprogram)
{
    struct steps *steps = subprogram->steps;
    AUTO_VEC VEC(struct entry) entries = {0};
    for (size_t i = 0; i < steps->count + steps->loose_count; i++) {
        struct step *step = i < steps->count ? &steps->at[i] : &steps->loose[i - steps->count];
        if (step->line)
            vec_push(&entries,
                     (struct entry){step, subprogram->code->blocks[step->insn->block].order});
    }
    vec_sort(&entries, compare_entries);

    AUTO_VEC VEC(struct outline) outlines = {0};
    for (size_t first = 0, end = 0; first < entries.count; first = end) {
        while (end < entries.count &&
               entries.at[end].step->instance == entries.at[first].step->instance)
            end++;
        vec_push(&outlines, outline_from(subprogram, entries.at + first, end - first));
    }
    subprogram->outlines = arena_new(&subprogram->module->arena, struct outlines);
    *subprogram->outlines =
        (struct outlines){vec_keep(&subprogram->module->arena, &outlines), outlines.count};

    uint32_t unit = indent_unit(subprogram->outlines);
    vec_each (outline, subprogram->outlines)
        forget_odd_indents(outline, unit);
}

struct outlines *subprogram_outlines(struct subprogram *subprogram)
{
    subprogram_steps(subprogram);
    return subprogram->outlines;
}

static int compare_instances(const void *a, const void *b)
{
    return ORDER(((const struct outline *)a)->instance, ((const struct outline *)b)->instance);
}

struct outline *outline_of(struct subprogram *subprogram, const struct scope *instance)
{
    struct outlines *all = subprogram_outlines(subprogram);
    struct outline wanted = {.instance = (struct scope *)instance};
    return all->count ? bsearch(&wanted, all->at, all->count, sizeof(wanted), compare_instances)
                      : NULL;
}
