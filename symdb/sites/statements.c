#include "symdb/sites/statements.h"

#include "symdb/sites/echoes.h"
#include "symdb/sites/entry.h"
#include "symdb/sites/line_doubts.h"
#include "symdb/sites/owner.h"
#include "symdb/sites/plain_runs.h"

static struct site site_in(struct subprogram *subprogram, link_addr address, struct scope *instance)
{
    struct site site = site_at(subprogram, address, SITE_STATEMENT);
    if (instance) {
        site.scope = scope_descend(instance, address, false);
        site.function = scope_name(instance);
    }
    return site;
}

static struct site site_of_start(struct subprogram *subprogram, const struct run_start *start)
{
    const struct step *step = start->step;
    struct site site =
        site_in(subprogram, start->insn == step->insn ? step->address : start->insn->address,
                step->instance);
    site.view = step->view;
    site.file = step->file;
    site.line = step->line;
    site.back_edges = start->quiet_edges;
    site.back_edge_count = start->quiet_edge_count;
    return site;
}

static struct site site_of_row(struct subprogram *subprogram, const struct row *row)
{
    struct site site = site_at(subprogram, row->address, SITE_STATEMENT);
    site.file = row->file;
    site.line = row->line;
    return site;
}

static bool is_wanted(const struct line_query *query, const char *file, uint32_t line)
{
    return line >= query->first && line <= query->last && (!query->file || file == query->file);
}

static bool is_row_wanted(struct subprogram *subprogram, const struct line_query *query,
                          const struct row *row)
{
    return is_wanted(query, row->file, row->line) &&
           (!query->column || row->column == query->column) &&
           (!query->instance ||
            scope_descend(subprogram->scopes, row->address, true)->instance == query->instance);
}

/* That of its line. */
static const char *doubt_of_column(const struct site *site)
{
    struct outline *outline = outline_of(site->subprogram, site_instance(site));
    const struct outline_line *line =
        outline ? outline_find(outline, site->file, site->line) : NULL;
    if (!line)
        return NULL;
    check_outline(site->subprogram, outline);
    return line->doubt;
}

/* Where is_stmt marks only a change of line, a column is its first row in each block. */
static void column_sites(struct subprogram *subprogram, const struct line_query *query,
                         site_list *sites)
{
    const struct insn *last = NULL;
    vec_each (row, &subprogram->rows) {
        const struct insn *insn = code_find(subprogram->code, row->address);
        if (!insn || !is_row_wanted(subprogram, query, row) || (last && last->block == insn->block))
            continue;
        last = insn;

        struct site site = site_of_row(subprogram, row);
        site.approximate = doubt_of_column(&site);
        vec_push(sites, site);
    }
}

/* A row in a gap has no place among the blocks. It becomes a site without an instruction, which is
 * refused by name, rather than a line that seems to have no code. */
static void undecoded_sites(struct subprogram *subprogram, const struct line_query *query,
                            site_list *sites)
{
    vec_each (row, &subprogram->rows) {
        const struct insn *before = code_find_before(subprogram->code, row->address);
        bool is_in_gap = !before || row->address >= before->address + before->length;
        if (row->is_stmt && is_in_gap && is_row_wanted(subprogram, query, row))
            vec_push(sites, site_of_row(subprogram, row));
    }
}

/* The line of a function's name, or of the brace that opens it. */
static bool is_opening(const struct subprogram *subprogram, const struct outline *outline,
                       const struct outline_line *line)
{
    const struct scope *instance = outline->instance;
    if (instance && instance->parent)
        return false;
    if (line->steps[0]->kind == STEP_ENTRY)
        return true;

    const struct row *first = subprogram_row_at(subprogram, subprogram->entry);
    bool has_prologue = !subprogram->language->is_handwritten && !subprogram->marks_statements;
    return has_prologue && first && line->line == subprogram_first_line(subprogram) &&
           line->file == first->file;
}

/* A function's opening line stands for its entry. */
static void make_opening(struct site *site, const char *file, uint32_t line)
{
    site->role = SITE_STATEMENT;
    site->file = file;
    site->line = line;
}

/* gcc marks the line of an inlined function's name. */
static bool is_inlined_opening(const struct subprogram *subprogram, const struct scope *instance,
                               const char *file, uint32_t line)
{
    return subprogram->marks_statements && instance->parent && line == instance->line &&
           file == instance->file;
}

static void inlined_opening_sites(struct subprogram *subprogram, const struct line_query *query,
                                  site_list *sites)
{
    for (struct scope *scope = subprogram->scopes + 1; scope < subprogram->scopes->end; scope++) {
        size_t before = sites->count;
        if (scope->instance == scope && (!query->instance || query->instance == scope) &&
            is_wanted(query, scope->file, scope->line))
            inlined_entry_sites(subprogram, scope, sites);
        for (size_t i = before; i < sites->count; i++)
            make_opening(&sites->at[i], scope->file, scope->line);
    }
}

/* gcc gives instructions to lines that it does not mark: those that continue a statement, closing
 * braces, and statements that have lost their marks. The last kind is mostly `return CONSTANT;`,
 * and comes after a branch. */
static bool may_be_statement(struct subprogram *subprogram, const struct outline *outline,
                             const struct outline_line *line)
{
    const struct outline_line *before = line, *after = line;
    while (before > outline->at && before->is_loose)
        before--;
    while (after < outline->at + outline->count - 1 && after->is_loose)
        after++;
    if (before->is_loose || after->is_loose || before->steps[0]->kind == STEP_ENTRY)
        return false;

    for (size_t i = 0; i < line->step_count; i++)
        if (line->steps[i]->stores || line->steps[i]->branches)
            return false;
    struct step_filter filter = {.subprogram = subprogram, .instance = outline->instance};
    AUTO_VEC neighbor_list next = {0};
    steps_after(&filter, before->steps[before->step_count - 1], &next);
    return next.count > 1;
}

static void line_sites(struct subprogram *subprogram, const struct line_query *query,
                       struct outline *outline, const struct outline_line *line, site_list *sites)
{
    if (!query->column && is_inlined_opening(subprogram, outline->instance, line->file, line->line))
        return;
    if (!query->column && is_opening(subprogram, outline, line)) {
        struct site site = entry_site(subprogram);
        make_opening(&site, line->file, line->line);
        site.approximate = site.approximate ?: doubt_of_resuming(subprogram, outline, line);
        if (!subprogram->is_fragment)
            vec_push(sites, site);
        return;
    }

    bool is_unmarked = subprogram->marks_statements && line->is_loose;
    bool is_statement = !is_unmarked || may_be_statement(subprogram, outline, line);
    if ((!is_statement && !query->takes_any_code) || (is_unmarked && query->column))
        return;

    check_outline(subprogram, outline);
    const char *doubt = line->doubt ?: doubt_of_resuming(subprogram, outline, line);
    struct run_starts found = line->firsts ? plain_line_starts(subprogram, line)
                                           : line_starts(subprogram, outline, line, query->column);
    vec_each (start, &found.starts) {
        struct site site = site_of_start(subprogram, start);
        site.approximate = doubt ?: found.doubt;
        vec_push(sites, site);
    }
    free(found.starts.at);
}

void statement_sites(struct subprogram *subprogram, const struct line_query *query,
                     site_list *sites)
{
    if (!subprogram_code(subprogram)->is_whole)
        undecoded_sites(subprogram, query, sites);
    if (query->column && !subprogram->marks_statements) {
        column_sites(subprogram, query, sites);
        return;
    }

    if (subprogram->marks_statements && !query->column)
        inlined_opening_sites(subprogram, query, sites);

    struct outlines *all = subprogram_outlines(subprogram);
    struct outline *only = query->instance ? outline_of(subprogram, query->instance) : NULL;
    struct outlines chosen = query->instance ? (struct outlines){only, only != NULL} : *all;
    vec_each (outline, &chosen)
        vec_each (line, outline)
            if (is_wanted(query, line->file, line->line) &&
                (query->instance || !line_is_echo(subprogram, outline, line)))
                line_sites(subprogram, query, outline, line, sites);
}

void call_start_sites(struct subprogram *subprogram, struct scope *instance, site_list *sites)
{
    struct outline *outline = outline_of(subprogram, instance);
    if (!outline)
        return;

    check_outline(subprogram, outline);
    struct run_starts found = call_starts(subprogram, outline);
    vec_each (start, &found.starts) {
        struct site site = site_of_start(subprogram, start);
        site.approximate = outline->entry_doubt ?: found.doubt;
        vec_push(sites, site);
    }
    free(found.starts.at);
}

bool line_follows_branch(const struct site *site)
{
    struct subprogram *subprogram = site->subprogram;
    const struct outline *outline = outline_of(subprogram, site_instance(site));
    const struct outline_line *line =
        outline ? outline_find(outline, site->file, site->line) : NULL;
    if (!line)
        return false;
    const struct outline_line *above = line > outline->at ? line - 1 : NULL;
    if (above && above->steps[above->step_count - 1]->anchor->block == line->steps[0]->insn->block)
        return false;

    struct step_filter filter = {.subprogram = subprogram,
                                 .instance = outline->instance,
                                 .loose = line->is_loose ? line : NULL};
    AUTO_VEC neighbor_list neighbors = {0};
    steps_before(&filter, line->steps[0], &neighbors);
    if (neighbors.count != 1 || !neighbors.at->step)
        return neighbors.count != 1 || neighbors.at->kind == NEIGHBOR_UNKNOWN;
    steps_after(&filter, neighbors.at->step, &neighbors);
    return neighbors.count != 1;
}
