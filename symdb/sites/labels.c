#include "symdb/sites/labels.h"

#include "symdb/sites/step_walks.h"

enum {
    /* The last bit of `bypassed_by` stands for all further predecessors, and stays 0. */
    MOST_PREDECESSORS = PREDECESSOR_BITS - 1
};

/* The marks at the first address of a block. */
struct label {
    struct subprogram *subprogram;
    struct step *first, *end;
    const struct step *before; /* the last mark on the way that falls into them, or NULL */
    const struct step *next;   /* the mark after those, if the block has one */
};

/* The line of `outline` that the step is on, or is inlined in. NULL if there is none. */
static const struct outline_line *line_around(const struct outline *outline,
                                              const struct step *step)
{
    if (step->instance == outline->instance)
        return outline_find(outline, step->file, step->line);

    const struct scope *callee = inlined_callee(outline->instance, step->instance);
    return callee ? outline_find_call(outline, callee) : NULL;
}

/* Whether all statements from `first` to `last` are indented further than that. */
static bool are_nested(const struct outline_line *first, const struct outline_line *last,
                       uint32_t indent)
{
    for (const struct outline_line *line = first; line <= last; line++)
        if (line->indent && line->indent <= indent)
            return false;
    return true;
}

/* Whether a later mark of the label is of an inlined function that `from` is in too. */
static bool goes_on_in_callee(const struct label *label, const struct step *mark,
                              const struct step *from)
{
    for (const struct step *later = mark + 1; later < label->end; later++)
        if (later->instance != mark->instance && scope_encloses(mark->instance, later->instance) &&
            scope_encloses(later->instance, from->instance))
            return true;
    return false;
}

static bool is_on_line_of(const struct step *other, const struct step *mark)
{
    return other && other->instance == mark->instance && other->line == mark->line &&
           other->file == mark->file;
}

/* `for (...; TEST; NEXT)` has the mark of NEXT before that of TEST, and a jump may land between. */
static bool is_loop_test(const struct label *label, const struct step *mark)
{
    const struct step *before = mark > label->first ? mark - 1 : label->before;
    return is_on_line_of(before, mark) && before->column > mark->column;
}

/* Whether the source lets control go from one mark straight to another. */
enum fit {
    FITS,
    MAY_FIT, /* if the compiler has dropped marks in between */
    CANNOT_FIT,
};

/* For a step that is in the mark's instance, or inlined in it. */
static enum fit fit_by_nesting(const struct label *label, const struct step *from,
                               const struct step *mark)
{
    const struct outline *outline = outlines_find(label->subprogram->outlines, mark->instance);
    const struct outline_line *source = line_around(outline, from);
    const struct outline_line *target = line_around(outline, mark);
    if (!source || source == target || source->file != target->file || target->is_labeled)
        return FITS;

    /* A jump backwards goes to the head of a loop that it is in. */
    if (source > target) {
        bool is_in_loop = !target->indent || are_nested(target + 1, source, target->indent);
        return is_in_loop ? FITS : CANNOT_FIT;
    }

    /* A jump forwards goes to the start of a line, past statements that are nested more deeply. */
    if (is_on_line_of(label->before, mark) && !is_loop_test(label, mark))
        return CANNOT_FIT;
    if (target->indent && are_nested(source + 1, target - 1, target->indent))
        return FITS;
    return MAY_FIT;
}

static enum fit fit_of(const struct label *label, const struct step *from, const struct step *mark)
{
    bool is_from_inside = scope_encloses(mark->instance, from->instance);
    if (mark->kind == STEP_ENTRY)
        return is_from_inside ? CANNOT_FIT : FITS;
    if (!is_from_inside)
        return is_on_line_of(label->before, mark) ? CANNOT_FIT : MAY_FIT;
    if (goes_on_in_callee(label, mark, from))
        return CANNOT_FIT;
    return fit_by_nesting(label, from, mark);
}

static enum fit best_fit(const struct label *label, const neighbor_list *sources,
                         const struct step *mark)
{
    if (!sources->count)
        return FITS;

    bool may_fit = false;
    vec_each (source, sources) {
        enum fit fit = source->step ? fit_of(label, source->step, mark) : MAY_FIT;
        if (fit == FITS)
            return FITS;
        may_fit |= fit == MAY_FIT;
    }
    return may_fit ? MAY_FIT : CANNOT_FIT;
}

/* The first mark that a jump from those steps passes, or the label's end. */
static struct step *landing(const struct label *label, const neighbor_list *sources)
{
    struct step *possible = label->end;
    for (struct step *mark = label->first; mark < label->end; mark++) {
        enum fit fit = best_fit(label, sources, mark);
        if (fit == FITS)
            return mark;
        if (fit == MAY_FIT && possible == label->end)
            possible = mark;
    }

    bool fits_next = label->next && best_fit(label, sources, label->next) == FITS;
    return fits_next ? label->end : possible;
}

static struct label label_of_block(struct subprogram *subprogram, uint32_t number)
{
    const struct code *code = subprogram->code;
    const struct steps *steps = subprogram->steps;
    const struct insn *target = block_first_insn(code, &code->blocks[number]);
    struct step *first = steps->at + steps->block_starts[number];
    struct step *block_end = steps->at + steps->block_starts[number + 1];

    struct label label = {.subprogram = subprogram, .first = first, .end = first};
    while (label.end < block_end && label.end->insn == target && label.end->kind != STEP_DEAD_END)
        label.end++;
    if (label.end < block_end && label.end->kind != STEP_DEAD_END)
        label.next = label.end;
    return label;
}

static void place_label(struct subprogram *subprogram, uint32_t number)
{
    const struct code *code = subprogram->code;
    const struct block *block = &code->blocks[number];
    const struct insn *target = block_first_insn(code, block);
    struct label label = label_of_block(subprogram, number);

    /* Marks before a label are reached only by falling in, and stand before any padding. */
    bool falls_in = code_falls_into(code, target) && !target[-1].is_padding;
    if (!falls_in || !target->is_target || label.first == label.end)
        return;

    uint32_t block_above = number - 1;
    AUTO_VEC neighbor_list sources = {0};
    struct step_filter any = {.subprogram = subprogram, .takes_any = true};
    for (uint32_t i = 0; i < block->predecessor_count; i++) {
        if (block->predecessors[i] != block_above)
            continue;
        steps_before_edge(&any, number, i, &sources);
        label.before = sources.count ? sources.at->step : NULL;
    }

    /* Each jump bypasses the marks before the one that it lands on. */
    for (uint32_t i = 0; i < MIN(block->predecessor_count, MOST_PREDECESSORS); i++) {
        if (block->predecessors[i] == block_above)
            continue;
        steps_before_edge(&any, number, i, &sources);

        const struct step *landed = landing(&label, &sources);
        for (struct step *mark = label.first; mark < landed; mark++)
            mark->bypassed_by |= UINT64_C(1) << i;
    }
}

void place_labels(struct subprogram *subprogram)
{
    for (uint32_t i = 0; i < subprogram->code->block_count; i++)
        place_label(subprogram, i);
}
