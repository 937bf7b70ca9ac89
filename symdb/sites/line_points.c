#include "symdb/sites/line_points.h"

#include "symdb/base/path.h"
#include "symdb/dwarf/lines.h"
#include "symdb/sites/entry.h"
#include "symdb/sites/lost_copies.h"
#include "symdb/sites/not_found.h"
#include "symdb/sites/point_parts.h"
#include "symdb/sites/source_lines.h"
#include "symdb/sites/statements.h"

/* Where a function begins in the source. */
struct heading {
    const char *file; /* NULL without line information */
    uint32_t line;
};

static struct heading heading_of(const struct instance *instance)
{
    if (instance_is_inlined(instance))
        return (struct heading){.file = instance->scope->file, .line = instance->scope->line};

    struct site entry = entry_site(instance->subprogram);
    return (struct heading){.file = entry.file, .line = entry.line};
}

/* That of the last instance that has one, or NULL. */
static const char *source_file_of(const instance_list *instances)
{
    const char *file = NULL;
    vec_each (instance, instances)
        file = heading_of(instance).file ?: file;
    return file;
}

static struct symdb_error *no_line_information(struct module *module, const struct point *point)
{
    struct symdb_error *error =
        error_new(SYMDB_NO_MATCH, "%s has no line information", point->name);
    return module_explain_dwarf(module, error);
}

/* Labels */

/* The view of the first statement after a label, so that values are those before it runs. */
static uint32_t view_at_label(const struct site *site)
{
    uint32_t view = LAST_VIEW;
    if (!site->subprogram->marks_statements)
        return view;

    vec_each (row, &site->subprogram->rows) {
        bool is_mark_here = row->is_stmt && row->address == site->address;
        if (is_mark_here && row->file == site->file && row->line >= site->line)
            view = MIN(view, row->view);
    }
    return view;
}

static void add_label_site(const struct instance *instance, struct scope *scope, struct die label,
                           site_list *sites)
{
    link_addr address = attr_address(die_attr(label, DW_AT_low_pc));
    if (!subprogram_holds(instance->subprogram, address))
        return;

    struct site site = site_at(instance->subprogram, address, SITE_STATEMENT);
    site.scope = scope;
    site.function = instance->name;
    site.file = attr_path(die_inherited(label, DW_AT_decl_file)) ?: site.file;
    site.line = (uint32_t)die_inherited(label, DW_AT_decl_line).value ?: site.line;
    site.view = view_at_label(&site);
    vec_push(sites, site);
}

static void add_label_sites(const struct instance *instance, const char *glob, site_list *sites)
{
    for (struct scope *scope = instance->scope; scope < instance->scope->end; scope++) {
        if (scope->instance != instance->scope)
            continue;
        die_each_child (child, scope->die)
            if (die_tag(child) == DW_TAG_label && glob_matches(glob, die_name(child) ?: ""))
                add_label_site(instance, scope, child, sites);
    }
}

struct symdb_error *label_sites(struct module *module, const struct point *point,
                                const instance_list *instances, site_list *sites)
{
    size_t before = sites->count;
    vec_each (instance, instances)
        if (instance->scope)
            add_label_sites(instance, point->label, sites);
    if (sites->count > before)
        return NULL;

    if (!source_file_of(instances))
        return no_line_information(module, point);

    struct symdb_error *error =
        error_new(SYMDB_NO_MATCH, "%s has no label '%s' with code", point->subject, point->label);
    return error_hint(
        error, "the compiler may have dropped it; symtap lines %s %s shows the lines that are left",
        module->elf->path, point->subject);
}

/* Lines without code */

static bool may_use_nearest(const struct module *module, const struct point *point)
{
    return point->nearest || module->env->options.nearest;
}

/* The sites from `first` on are those of the line that stands in for the point's. */
static void warn_of_nearest(struct module *module, const struct point *point, uint32_t line,
                            const site_list *sites, size_t first)
{
    const char *caveat = "";
    for (size_t i = first; i < sites->count; i++)
        if (line_follows_branch(&sites->at[i]))
            caveat = ", which may be on another branch, and run when that line does not";

    env_warn(module->env, "%s has no code: using line %u%s", point->text, line, caveat);
}

/* Lines of a function */

/* The part that gcc has split off the instance's function, if `insn` goes there. Else NULL. */
static struct subprogram *split_part_at(const struct instance *instance, const struct insn *insn)
{
    struct module *module = instance->subprogram->module;
    if (!subprogram_is_left_by(instance->subprogram, insn))
        return NULL;

    ix_symbols symbols = index_symbols_at(&module->index, insn->target);
    if (!symbols.count || !strstr(index_string(&module->index, symbols.at->name), ".part."))
        return NULL;

    struct subprogram *part = subprogram_at(module, insn->target);
    if (!part || !part->scopes)
        return NULL;
    return scopes_share_declaration(part->scopes, instance->scope) ? part : NULL;
}

/* `lines` is a point with absolute line numbers. */
static void instance_line_sites(const struct instance *instance, const struct point *lines,
                                bool takes_any_file, site_list *sites)
{
    struct line_query query = {
        .file = instance->scope && !takes_any_file ? instance->scope->file : NULL,
        .first = lines->first_line,
        .last = lines->last_line,
        .column = lines->column,
        .instance = instance->scope,
        .takes_any_code = lines->first_line == lines->last_line,
    };
    statement_sites(instance->subprogram, &query, sites);
    if (!instance->scope)
        return;

    /* A .part is not among a function's copies, but holds some of its lines. */
    const struct code *code = subprogram_code(instance->subprogram);
    code_each (insn, code) {
        struct subprogram *part = split_part_at(instance, insn);
        if (part) {
            query.instance = part->scopes;
            statement_sites(part, &query, sites);
        }
    }
}

/* The point with the line numbers that it has in this instance's file. */
static struct point absolute_lines(const struct point *point, const struct instance *instance)
{
    struct point absolute = *point;
    if (point->kind == POINT_RELATIVE_LINE) {
        uint32_t base = heading_of(instance).line;
        absolute.kind = POINT_LINES;
        absolute.first_line += base;
        absolute.last_line += base;
    }
    return absolute;
}

/* A line above the function was most likely counted from the function's start, as perf does. */
static void hint_relative_line(const struct point *point, const struct instance *instance,
                               struct symdb_error *error)
{
    uint32_t heading = heading_of(instance).line;
    bool is_one_line = point->kind == POINT_LINES && point->first_line == point->last_line;
    if (is_one_line && point->first_line < heading)
        error_hint(error, "%s starts at line %u; to count from there, write %s:+%u", point->name,
                   heading, point->subject, point->first_line);
}

/* For a point that has no site: uses the next line that has code if that is allowed, or fails. */
static struct symdb_error *nearest_function_line_sites(struct module *module,
                                                       const struct point *point,
                                                       const instance_list *instances,
                                                       site_list *sites)
{
    const char *file = source_file_of(instances);
    if (!file)
        return no_line_information(module, point);

    const struct instance *last = &instances->at[instances->count - 1];
    struct point lines = absolute_lines(point, last);
    uint32_t next_line;
    struct symdb_error *error = explain_empty_lines(module, &lines, file, &next_line);
    hint_relative_line(point, last, error);
    if (!next_line || !may_use_nearest(module, point))
        return error;

    size_t before = sites->count;
    lines.first_line = next_line;
    lines.last_line = next_line;
    vec_each (instance, instances)
        instance_line_sites(instance, &lines, false, sites);
    if (sites->count == before)
        return error;

    error_discard(error);
    warn_of_nearest(module, point, next_line, sites, before);
    return NULL;
}

struct symdb_error *function_line_sites(struct module *module, const struct point *point,
                                        const instance_list *instances, site_list *sites)
{
    size_t before = sites->count;
    vec_each (instance, instances) {
        if (instance->is_foreign)
            continue;
        struct point lines = absolute_lines(point, instance);
        instance_line_sites(instance, &lines, point_has_all_lines(point), sites);
    }
    if (sites->count == before)
        return nearest_function_line_sites(module, point, instances, sites);

    doubt_lost_copies(instances, sites->at + before, sites->count - before);
    return NULL;
}

/* Lines of a file */

static struct symdb_error *file_line_sites(struct module *module, const struct point *point,
                                           const file_list *files, site_list *sites)
{
    size_t before = sites->count;
    vec_each (file, files)
        file_sites(module, *file, point->first_line, point->last_line, point->column, sites);
    if (sites->count > before)
        return NULL;

    uint32_t next_line;
    struct symdb_error *error = explain_empty_lines(module, point, point->subject, &next_line);
    if (!next_line || !may_use_nearest(module, point))
        return error;

    error_discard(error);
    vec_each (file, files)
        file_sites(module, *file, next_line, next_line, 0, sites);
    warn_of_nearest(module, point, next_line, sites, before);
    return NULL;
}

struct symdb_error *line_point_sites(struct module *module, const struct point *point,
                                     site_list *sites)
{
    const char *subject = point->subject;
    AUTO_VEC file_list files = {0};
    files_matching(module, subject, &files);

    AUTO_VEC instance_list instances = {0};
    if (!files.count || (point_has_all_lines(point) && !is_glob(subject)))
        TRY(instances_matching(module, point, &instances));

    if (files.count && instances.count) {
        struct symdb_error *error =
            error_new(SYMDB_FAILED, "%s is both a function and a source file", subject);
        return error_hint(error,
                          "for the function write %s@*:*, and for the file give more of its path",
                          subject);
    }
    if (files.count)
        return file_line_sites(module, point, &files, sites);
    if (!instances.count)
        return NULL;

    if (!point_has_all_lines(point) && !point->qualifier) {
        struct symdb_error *error = error_new(
            SYMDB_USAGE, "%s is a function, so %s could mean two things", subject, point->text);
        return error_hint(
            error, "write %s:+%u for that many lines into it, or FILE:%u for a line of its file",
            subject, point->first_line, point->first_line);
    }
    return function_line_sites(module, point, &instances, sites);
}
