#include "symdb/sites/not_found.h"

#include "symdb/base/path.h"
#include "symdb/base/similar.h"
#include "symdb/sites/functions.h"
#include "symdb/sites/point_parts.h"
#include "symdb/sites/source_lines.h"

enum {
    MOST_NAMESAKES = 8 /* that are listed */
};

typedef VEC(uint64_t) column_list;

/* Lines and columns without code */

/* NULL if the line is 0, or has no site. */
static const char *function_at_line(struct module *module, const file_list *files, uint32_t line)
{
    if (!line)
        return NULL;

    AUTO_VEC site_list sites = {0};
    vec_each (file, files) {
        file_sites(module, *file, line, line, 0, &sites);
        if (sites.count)
            return sites.at[0].function;
    }
    return NULL;
}

/* Appends the columns that can be probed on the site's line. */
static void add_columns(const struct site *site, column_list *columns)
{
    vec_each (row, &site->subprogram->rows) {
        if (row->line != site->line || row->file != site->file || !row->column)
            continue;
        if (row->is_stmt || !site->subprogram->marks_statements)
            vec_push(columns, row->column);
    }
}

/* NULL if the line has no code at any column. */
static struct symdb_error *explain_column(struct module *module, const struct point *point,
                                          const file_list *files)
{
    AUTO_VEC site_list sites = {0};
    vec_each (file, files)
        file_sites(module, *file, point->first_line, point->first_line, 0, &sites);
    if (!sites.count)
        return NULL;

    AUTO_VEC column_list columns = {0};
    vec_each (site, &sites)
        add_columns(site, &columns);
    vec_sort(&columns, compare_leading_u64);
    vec_unique(&columns, compare_leading_u64);

    AUTO_TEXT struct text list = {0};
    vec_each (column, &columns) {
        text_separate(&list, ", ");
        text_add_unsigned(&list, *column, 0);
    }

    struct symdb_error *error = error_new(SYMDB_NO_MATCH, "no statement starts at %s", point->text);
    return error_hint(error, "columns on that line: %s; or leave the column out",
                      columns.count ? text_string(&list) : "none are recorded");
}

static void hint_nearest_lines(struct module *module, const file_list *files,
                               struct nearest_lines nearest, struct symdb_error *error)
{
    const char *before = function_at_line(module, files, nearest.before);
    const char *after = function_at_line(module, files, nearest.after);

    if (before && after && equal(before, after))
        error_hint(error, "nearest lines: %u and %u, in %s", nearest.before, nearest.after, before);
    else if (nearest.before && nearest.after)
        error_hint(error, "nearest lines: %u, in %s, and %u, in %s", nearest.before, before ?: "?",
                   nearest.after, after ?: "?");
    else if (nearest.before)
        error_hint(error, "nearest line: %u, in %s", nearest.before, before ?: "?");
    else if (nearest.after)
        error_hint(error, "nearest line: %u, in %s", nearest.after, after ?: "?");
}

struct symdb_error *explain_empty_lines(struct module *module, const struct point *point,
                                        const char *file, uint32_t *next_line)
{
    AUTO_VEC file_list files = {0};
    files_matching(module, file, &files);

    *next_line = 0;
    if (point->column)
        TRY(explain_column(module, point, &files));

    struct nearest_lines nearest = {0};
    vec_each (each, &files)
        file_nearest_lines(module, *each, point->first_line, &nearest);
    *next_line = nearest.after;

    struct symdb_error *error = error_new(SYMDB_NO_MATCH, "%s has no code", point->text);
    hint_nearest_lines(module, &files, nearest, error);
    return error;
}

/* Unknown names */

static bool names_file(const struct point *point)
{
    return point->kind == POINT_LINES && !point->qualifier;
}

static const char *kind_of_name(const struct point *point)
{
    if (point->kind == POINT_MARKER)
        return "marker";
    if (point->kind == POINT_PLT)
        return "PLT entry";
    if (!names_file(point))
        return "function";
    return point_has_all_lines(point) ? "function or source file" : "source file";
}

/* The command that lists the names of that kind. */
static const char *listing_command(const struct point *point)
{
    if (point->kind == POINT_MARKER)
        return "usdt";
    return names_file(point) ? "files" : "funcs";
}

/* The end of a Rust path, with as many segments as `typed` has. */
static const char *path_end(const char *path, const char *typed)
{
    size_t wanted = 1;
    for (const char *at = strstr(typed, "::"); at; at = strstr(at + strlen("::"), "::"))
        wanted++;

    for (size_t start = strlen(path); start >= strlen("::"); start--) {
        bool starts_segment = starts_with(path + start - strlen("::"), "::");
        if (starts_segment && --wanted == 0)
            return path + start;
    }
    return path;
}

static void offer_functions(const struct index *index, const char *typed, struct similar *similar)
{
    vec_each (function, &index->functions) {
        if (!function->count)
            continue;

        const char *key = index_string(index, function->key);
        similar_offer(similar, key);
        if (function->flags & FUNCTION_RUST)
            similar_offer(similar, path_end(key, typed));
    }
}

static void offer_names(struct module *module, const struct point *point, struct similar *similar)
{
    const struct index *index = &module->index;
    switch (point->kind) {
    case POINT_MARKER:
        vec_each (marker, module_markers(module))
            similar_offer(similar, marker->name);
        break;
    case POINT_PLT:
        vec_each (relocation, module_relocations(module))
            if (relocation->type == module->arch->relocations.jump_slot)
                similar_offer(similar, relocation->name);
        break;
    case POINT_LINES:
        offer_functions(index, point->name, similar);
        vec_each (file, &index->files)
            similar_offer(similar, path_base(index_string(index, file->path)));
        break;
    default:
        offer_functions(index, point->name, similar);
        break;
    }
}

static void find_namesakes(struct module *module, const char *name, function_list *functions)
{
    functions_matching(module, name, false, functions);
    if (!functions->count)
        functions_matching(module, name, true, functions);
    if (functions->count)
        return;

    /* Without DWARF, the body of an async fn can't be told from a closure. */
    AUTO_FREE char *legacy_closure = must_format("%s::{{closure}}", name);
    AUTO_FREE char *v0_closure = must_format("%s::{closure#0}", name);
    functions_matching(module, legacy_closure, true, functions);
    functions_matching(module, v0_closure, true, functions);
}

static void hint_namesake(struct module *module, const struct ix_function *function,
                          struct symdb_error *error)
{
    ix_instances instances = index_instances(&module->index, function);
    const char *shown = NULL;
    if (instances.count && !instances.at->inlined)
        shown = entry_signature(module, copy_entry(module, instances.at));
    if (!shown)
        shown = function_name(module, function);

    error_hint(error, "there is %s%s%s%s", shown, function->file ? " in " : "",
               index_string(&module->index, function->file),
               instances.count ? "" : ", but the compiler or linker dropped its code");
}

/* The function may be known, though not as it was asked for. */
static void hint_namesakes(struct module *module, const char *name, struct symdb_error *error)
{
    if (is_glob(name) || !module->is_loaded)
        return;

    AUTO_VEC function_list functions = {0};
    find_namesakes(module, name, &functions);
    for (size_t i = 0; i < MIN(functions.count, MOST_NAMESAKES); i++) {
        const struct ix_function *function = functions.at[i];
        bool is_repeat = i > 0 && function->flags & FUNCTION_FROM_SYMBOL &&
                         function->name == functions.at[i - 1]->name;
        if (!is_repeat)
            hint_namesake(module, function, error);
    }
}

static void hint_versions(const struct module *module, const char *name, struct symdb_error *error)
{
    const struct index *index = &module->index;
    vec_each (symbol, &index->symbols) {
        bool is_versioned_code = symbol->version && symbol->flags & SYMBOL_CODE;
        if (is_versioned_code && equal(index_string(index, symbol->name), name))
            error_hint(error, "there is %s@%s", name, index_string(index, symbol->version));
    }
}

/* Returns whether there were any. */
static bool hint_similar_names(struct module *const *modules, size_t count,
                               const struct point *point, const char *name,
                               struct symdb_error *error)
{
    struct similar similar = {.wanted = names_file(point) ? path_base(name) : name};
    for (size_t i = 0; i < count; i++)
        offer_names(modules[i], point, &similar);

    AUTO_FREE char *question = similar_question(&similar);
    if (question)
        error_hint(error, "%s", question);
    return question != NULL;
}

static bool has_any_marker(struct module *const *modules, size_t count)
{
    size_t marker_count = 0;
    for (size_t i = 0; i < count; i++)
        marker_count += module_markers(modules[i])->count;
    return marker_count > 0;
}

struct symdb_error *point_not_found(struct module *const *modules, size_t count,
                                    const struct point *point)
{
    const char *path = modules[0]->elf->path;
    struct symdb_error *error = error_new(SYMDB_NO_MATCH, "%s %s no %s '%s'", path,
                                          count > 1 ? "and its libraries have" : "has",
                                          kind_of_name(point), point->subject ?: point->text);

    AUTO_FREE char *name = point_bare_name(point);
    for (size_t i = 0; i < count; i++) {
        if (point->qualifier && point->kind != POINT_MARKER)
            hint_versions(modules[i], name, error);
        if (point->subject && !names_file(point))
            hint_namesakes(modules[i], name, error);
    }
    bool has_similar = hint_similar_names(modules, count, point, name, error);

    /* The last hint says what to try. */
    if (point->kind == POINT_MARKER && !has_any_marker(modules, count))
        return error_hint(
            error,
            "it was built without USDT markers; symtap funcs %s lists what else can be probed",
            path);
    if (point->kind == POINT_PLT)
        return error_hint(error, "a program built with -fno-plt calls without one; probe the "
                                 "function in its library with -x");
    if (point->kind != POINT_MARKER && !module_has_dwarf(modules[0]))
        return module_explain_dwarf(modules[0], error);
    if (!has_similar)
        error_hint(error, "symtap %s %s lists them", listing_command(point), path);
    return error;
}
