#include "symdb/sites/steps.h"

#include "symdb/dwarf/lines.h"
#include "symdb/sites/labels.h"
#include "symdb/sites/no_return.h"
#include "symdb/sites/outline.h"
#include "symdb/sites/owner.h"
#include "symdb/sites/producer.h"

struct reader {
    struct subprogram *subprogram;
    const struct row *next_row;
    struct owners owners;
    VEC(struct step) steps, loose;
    VEC(struct step) open;  /* the lines that have had an instruction since their last step */
    VEC(struct step) lines; /* of the instruction in hand, innermost first */
};

bool subprogram_is_rearranged(const struct subprogram *subprogram)
{
    const char *producer = subprogram->scopes ? subprogram->scopes->die.unit->producer : NULL;
    if (subprogram->language->optimization_sign == OPTIMIZATION_BY_PRODUCER)
        return !producer || !strstr(producer, " -N");
    if (subprogram->language->optimization_sign == OPTIMIZATION_BY_PARAMETERS)
        return !subprogram_is_unoptimized_rust(subprogram);
    return subprogram->is_optimized;
}

struct scope *inlined_callee(const struct scope *outer, struct scope *inner)
{
    while (inner && inner->parent && inner->parent->instance != outer)
        inner = inner->parent->instance;
    return inner && inner->parent ? inner : NULL;
}

static void add_mark(struct reader *reader, const struct insn *insn, const struct row *row)
{
    struct subprogram *subprogram = reader->subprogram;
    struct scope *instance = row_owner(subprogram, &reader->owners, row);
    bool is_at_name = row->line == instance->line && row->file == instance->file &&
                      row->column == die_inherited(instance->die, DW_AT_decl_column).value;
    bool is_first = row->address == subprogram->entry && !row->view;
    vec_push(&reader->steps,
             (struct step){.kind = is_at_name || is_first ? STEP_ENTRY : STEP_STATEMENT,
                           .insn = insn,
                           .anchor = insn,
                           .address = row->address,
                           .instance = is_first ? subprogram->scopes : instance,
                           .file = row->file,
                           .line = row->line,
                           .column = row->column,
                           .view = row->view});
}

/* Finds the instruction's own line, and that of each call through which it is inlined. */
static void find_lines(struct reader *reader, const struct insn *insn, const struct row *row)
{
    struct subprogram *subprogram = reader->subprogram;
    struct step step = {.kind = STEP_LOOSE,
                        .view = LAST_VIEW,
                        .file = row->file,
                        .line = row->line,
                        .column = row->column};
    step.instance = subprogram->scopes
                        ? scope_descend(subprogram->scopes, insn->address, true)->instance
                        : NULL;
    reader->lines.count = 0;
    vec_push(&reader->lines, step);

    step.is_in_callee = true;
    while (step.instance && step.instance->parent) {
        struct die call = step.instance->die;
        step.file = attr_path(die_attr(call, DW_AT_call_file));
        step.line = (uint32_t)die_attr(call, DW_AT_call_line).value;
        step.column = (uint32_t)die_attr(call, DW_AT_call_column).value;
        step.instance = step.instance->parent->instance;
        vec_push(&reader->lines, step);
    }
}

/* An inlined function's line starts again at the same column, after a call by its caller. */
static bool is_unrolled_copy(const struct reader *reader, const struct step *open,
                             const struct step *line)
{
    const struct step *last =
        reader->steps.count ? &reader->steps.at[reader->steps.count - 1] : NULL;
    return last && last->kind == STEP_CALL && last->anchor > open->insn && line->line &&
           line->column == open->column && line->instance &&
           !scope_encloses(line->instance, last->instance);
}

static struct step *open_line(struct reader *reader, struct step line, const struct insn *insn)
{
    for (size_t i = reader->open.count; i--;) {
        struct step *open = &reader->open.at[i];
        if (open->line != line.line || open->instance != line.instance || open->file != line.file)
            continue;
        if (!is_unrolled_copy(reader, open, &line))
            return open;
        vec_push(&reader->loose, *open);
        *open = reader->open.at[--reader->open.count];
        break;
    }
    line.insn = line.anchor = insn;
    line.address = insn->address;
    vec_push(&reader->open, line);
    return &reader->open.at[reader->open.count - 1];
}

/* STEP_LOOSE if the instruction may have been moved. */
static enum step_kind kind_of(const struct subprogram *subprogram, const struct insn *insn)
{
    if (subprogram->marks_statements)
        return STEP_LOOSE;
    if (insn->flow == FLOW_CALL ||
        (insn->flow == FLOW_JUMP && !subprogram_holds(subprogram, insn->target)))
        return STEP_CALL;
    return insn->flow == FLOW_BRANCH || insn->flow == FLOW_INDIRECT_JUMP ? STEP_BRANCH : STEP_LOOSE;
}

static void add_instruction(struct reader *reader, const struct insn *insn)
{
    const struct subprogram *subprogram = reader->subprogram;
    enum step_kind kind = kind_of(subprogram, insn);
    bool stores = insn->flow == FLOW_CALL || subprogram->module->arch->effects(insn).stores;
    for (size_t i = reader->lines.count; i--;) {
        const struct step *line = &reader->lines.at[i];
        struct step *open = open_line(reader, *line, insn);
        open->stores += stores;
        open->branches |= insn->flow == FLOW_BRANCH;
        if (kind == STEP_LOOSE)
            continue;

        struct step step = *open;
        step.kind = kind;
        step.anchor = insn;
        step.column = line->column;
        step.is_in_callee = line->is_in_callee;
        vec_push(&reader->steps, step);
        *open = reader->open.at[--reader->open.count];
    }
}

static void close_lines(struct reader *reader)
{
    vec_each (open, &reader->open)
        if (open->line)
            vec_push(&reader->loose, *open);
    reader->open.count = 0;
}

/* A statement that has no instruction has the address of the next. */
static bool is_empty_statement(const struct subprogram *subprogram, const struct row *row,
                               const struct insn *insn)
{
    return row->is_stmt && row->line && row->address == insn->address &&
           row + 1 < subprogram->rows.at + subprogram->rows.count && row[1].address == row->address;
}

static void add_empty_statement(struct reader *reader, const struct insn *insn,
                                const struct row *row)
{
    find_lines(reader, insn, row);
    open_line(reader, reader->lines.at[0], insn);
}

/* Goes through the rows up to the instruction's end. */
static void read_rows(struct reader *reader, const struct insn *insn)
{
    const struct subprogram *subprogram = reader->subprogram;
    const struct row *last = NULL, *end = subprogram->rows.at + subprogram->rows.count;
    for (; reader->next_row < end && reader->next_row->address < insn->address + insn->length;
         reader->next_row++) {
        last = reader->next_row;
        if (subprogram->marks_statements && last->is_stmt && last->line &&
            last->address >= insn->address)
            add_mark(reader, insn, last);
        else if (is_empty_statement(subprogram, last, insn))
            add_empty_statement(reader, insn, last);
    }
    if (last)
        find_lines(reader, insn, last);
}

/* Looking into a callee is slow. It matters only if something else leads to the code after the
 * call. */
static bool ends_path(const struct subprogram *subprogram, const struct insn *insn)
{
    const struct insn *next = insn->flow == FLOW_CALL ? code_next(subprogram->code, insn) : NULL;
    bool may_be_entered =
        next && (next->is_target || next->is_padding || subprogram->code->has_indirect_jump ||
                 subprogram->language->has_landing_pads_after_calls);
    return may_be_entered && call_never_returns(subprogram->module, insn);
}

/* Returns whether its last instruction but for padding is a call that never returns. */
static bool read_block(struct reader *reader, const struct block *block)
{
    bool is_dead_end = false;
    struct subprogram *subprogram = reader->subprogram;
    const struct insn *first = &subprogram->code->insns[block->first],
                      *end = &subprogram->code->insns[block->end];
    for (const struct insn *insn = first; insn < end; insn++) {
        const struct row *row = reader->next_row;
        read_rows(reader, insn);
        /* Go gives a line that has no other code a nop. Any other nop is alignment. */
        bool is_alignment = insn->is_padding &&
                            (row == reader->next_row || subprogram->language->has_rows_on_padding);
        if (!is_alignment && insn->flow != FLOW_STOP)
            add_instruction(reader, insn);

        is_dead_end &= insn->is_padding;
        if (ends_path(subprogram, insn)) {
            is_dead_end = true;
            close_lines(reader);
            vec_push(&reader->steps,
                     (struct step){.kind = STEP_DEAD_END, .insn = insn, .anchor = insn});
        }
    }
    close_lines(reader);
    return is_dead_end;
}

struct steps *subprogram_steps(struct subprogram *subprogram)
{
    if (subprogram->steps)
        return subprogram->steps;
    struct arena *arena = &subprogram->module->arena;
    const struct code *code = subprogram_code(subprogram);
    struct steps *steps = subprogram->steps = arena_new(arena, struct steps);
    struct reader reader = {.subprogram = subprogram, .next_row = subprogram->rows.at};

    steps->block_starts = arena_alloc(arena, code->block_count + 1, sizeof(uint32_t));
    AUTO_FREE bool *is_dead_end = must_calloc(code->block_count, sizeof(bool));
    for (size_t i = 0; i < code->block_count; i++) {
        is_dead_end[i] = read_block(&reader, &code->blocks[i]);
        steps->block_starts[i + 1] = (uint32_t)reader.steps.count;
    }
    order_blocks(subprogram, is_dead_end);

    steps->at = vec_keep(arena, &reader.steps);
    steps->count = reader.steps.count;
    steps->loose = vec_keep(arena, &reader.loose);
    steps->loose_count = reader.loose.count;
    free(reader.steps.at);
    free(reader.loose.at);
    free(reader.open.at);
    free(reader.lines.at);

    outline_subprogram(subprogram);
    if (subprogram->marks_statements)
        place_labels(subprogram);
    return steps;
}
