#include "symdb/sites/outliner.h"

#include "symdb/sites/labels.h"

enum {
    WIDEST_INDENT = 8, /* of one level */
    /* The column of a function's first statement, two levels deep in a class or a namespace. */
    FARTHEST_FIRST_COLUMN = 2 * WIDEST_INDENT + 1,
};

/* Sorting the steps */

/* A step with what it is sorted by. */
struct entry {
    struct step *step;
    uint32_t block_order;
};
typedef VEC(struct entry) entry_list;

static int compare_lines(const struct step *x, const struct step *y)
{
    if (x->instance != y->instance)
        return ORDER(x->instance, y->instance);
    return compare_source_lines(x->file, x->line, y->file, y->line);
}

/* By instance and line. Within a line the loose steps come last. */
static int compare_entries(const void *a, const void *b)
{
    const struct entry *x = a, *y = b;
    int order = compare_lines(x->step, y->step);
    if (!order)
        order = ORDER(x->step->kind == STEP_LOOSE, y->step->kind == STEP_LOOSE);
    if (!order)
        order = ORDER(x->block_order, y->block_order);
    if (!order)
        order = ORDER(x->step, y->step);
    return order;
}

static void add_entries(const struct code *code, struct step *steps, size_t count,
                        entry_list *entries)
{
    for (struct step *step = steps; step < steps + count; step++) {
        struct entry entry = {.step = step, .block_order = code_block_of(code, step->insn)->order};
        if (step->line)
            vec_push(entries, entry);
    }
}

/* One line */

/* How well a step stands for its line. These are scores: the highest wins. */
enum {
    SCORE_OF_JUMP = 0, /* at the end of a block, it often has the line of its target */
    SCORE_OF_ARITHMETIC = 1,
    SCORE_OF_STORE = 2,   /* an optimizer moves it less freely */
    SCORE_OF_ORDERED = 3, /* any step that is not loose */
};

static int score_of(const struct subprogram *subprogram, const struct step *step)
{
    if (step->kind != STEP_LOOSE)
        return SCORE_OF_ORDERED;
    if (step->stores && subprogram_is_rearranged(subprogram))
        return SCORE_OF_STORE;
    if (step->insn->flow == FLOW_JUMP || step->insn->is_padding)
        return SCORE_OF_JUMP;
    return SCORE_OF_ARITHMETIC;
}

static int compare_places(const void *a, const void *b)
{
    const struct entry *x = a, *y = b;
    return ORDER(x->block_order, y->block_order) ?: ORDER(x->step->insn, y->step->insn);
}

/* Fills in `firsts`. A jump counts only for a line that has nothing else. */
static void find_firsts(struct subprogram *subprogram, const struct entry *entries, size_t count,
                        bool has_only_jumps, struct outline_line *line)
{
    AUTO_VEC entry_list places = {0};
    for (size_t i = 0; i < count; i++)
        if (has_only_jumps || score_of(subprogram, entries[i].step) != SCORE_OF_JUMP)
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
        .file = first->file,
        .line = first->line,
        .is_loose = first->kind == STEP_LOOSE,
        .steps = arena_alloc(&subprogram->module->arena, count, sizeof(struct step *)),
    };

    int best = SCORE_OF_JUMP;
    for (size_t i = 0; i < count; i++)
        best = MAX(best, score_of(subprogram, entries[i].step));

    for (size_t i = 0; i < count; i++) {
        struct step *step = entries[i].step;
        if (score_of(subprogram, step) < best)
            continue;

        line.steps[line.step_count++] = step;
        if (step->kind == STEP_STATEMENT && (!line.indent || step->column < line.indent))
            line.indent = step->column;
    }

    if (!subprogram_is_rearranged(subprogram))
        find_firsts(subprogram, entries, count, best == SCORE_OF_JUMP, &line);
    return line;
}

/* Indents */

/* The commonest distance by which a statement is indented further than the one before, or 0. */
static uint32_t indent_unit(const struct outlines *all)
{
    uint32_t counts[WIDEST_INDENT + 1] = {0};
    vec_each (outline, all) {
        uint32_t before = 0;
        vec_each (line, outline) {
            if (before && line->indent > before && line->indent - before <= WIDEST_INDENT)
                counts[line->indent - before]++;
            before = line->indent ?: before;
        }
    }

    uint32_t unit = 0;
    for (uint32_t width = 1; width <= WIDEST_INDENT; width++)
        if (counts[width] > counts[unit])
            unit = width;
    return unit;
}

/* `before` is the indent of the statement before, or 0. */
static bool is_odd_indent(uint32_t indent, uint32_t before, uint32_t unit)
{
    if (!before)
        return indent > FARTHEST_FIRST_COLUMN;
    if (!unit)
        return false;
    return indent > before + 2 * unit || indent % unit != before % unit;
}

/* A statement need not start its line, as after `else` or `case 1:`, and the mark of a loop's
 * keyword may be lost. Such a column says nothing of nesting. */
static void forget_odd_indents(struct outline *outline, uint32_t unit)
{
    uint32_t before = 0;
    vec_each (line, outline) {
        if (!line->indent)
            continue;

        bool is_on_opening_line = line->line == outline->instance->line;
        if (is_on_opening_line || is_odd_indent(line->indent, before, unit))
            line->indent = 0;
        else
            before = line->indent;
    }
}

/* Labels of the source */

/* A goto leads to the lines from its label's up to the first that is not loose. */
static void mark_lines_after(const struct outline *outline, struct die label)
{
    const char *file = outline->instance->file;
    uint32_t number = (uint32_t)die_inherited(label, DW_AT_decl_line).value;

    struct outline_line *line = outline_find_from(outline, file, number);
    for (; line < outline->at + outline->count; line++) {
        line->is_labeled = line->file == file;
        if (!line->is_loose)
            return;
    }
}

static void mark_labeled_lines(const struct outline *outline)
{
    const struct scope *instance = outline->instance;
    const struct scope *scope = instance;
    while (scope < instance->end) {
        if (scope->instance != instance) {
            scope = scope->end;
            continue;
        }

        die_each_child (child, scope->die)
            if (die_tag(child) == DW_TAG_label)
                mark_lines_after(outline, child);
        scope++;
    }
}

/* Outlines */

/* The entries are those of one instance. */
static struct outline outline_from(struct subprogram *subprogram, const struct entry *entries,
                                   size_t count)
{
    AUTO_VEC VEC(struct outline_line) lines = {0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && !compare_lines(entries[first].step, entries[end].step))
            end++;
        vec_push(&lines, line_of(subprogram, entries + first, end - first));
    }

    struct outline outline = {
        .instance = entries->step->instance,
        .at = vec_keep(&subprogram->module->arena, &lines),
        .count = lines.count,
    };
    if (outline.instance)
        mark_labeled_lines(&outline);
    return outline;
}

static struct outlines *outlines_from_steps(struct subprogram *subprogram)
{
    struct arena *arena = &subprogram->module->arena;
    const struct steps *steps = subprogram->steps;
    AUTO_VEC entry_list entries = {0};
    add_entries(subprogram->code, steps->at, steps->count, &entries);
    add_entries(subprogram->code, steps->loose, steps->loose_count, &entries);
    vec_sort(&entries, compare_entries);

    AUTO_VEC VEC(struct outline) outlines = {0};
    for (size_t first = 0, end = 0; first < entries.count; first = end) {
        const struct scope *instance = entries.at[first].step->instance;
        while (end < entries.count && entries.at[end].step->instance == instance)
            end++;
        vec_push(&outlines, outline_from(subprogram, entries.at + first, end - first));
    }

    struct outlines *all = arena_new(arena, struct outlines);
    all->at = vec_keep(arena, &outlines);
    all->count = outlines.count;

    uint32_t unit = indent_unit(all);
    vec_each (outline, all)
        forget_odd_indents(outline, unit);
    return all;
}

struct outlines *subprogram_outlines(struct subprogram *subprogram)
{
    if (subprogram->outlines)
        return subprogram->outlines;

    subprogram->steps = find_steps(subprogram);
    subprogram->outlines = outlines_from_steps(subprogram);
    if (subprogram->marks_statements)
        place_labels(subprogram);
    return subprogram->outlines;
}

struct outline *outline_of(struct subprogram *subprogram, const struct scope *instance)
{
    return outlines_find(subprogram_outlines(subprogram), instance);
}
