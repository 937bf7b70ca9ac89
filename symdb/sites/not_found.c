/* What to say when a point has no site. */
#include "symdb/base/path.h"
#include "symdb/base/similar.h"
#include "symdb/index/spelling.h"
#include "symdb/sites/functions.h"
#include "symdb/sites/resolve.h"
#include "symdb/sites/source_lines.h"

static const char *function_at_line(struct module *module, const file_list *files, uint32_t line)
{
    AUTO_VEC site_list sites = {0};
    for (size_t i = 0; line && !sites.count && i < files->count; i++)
        file_sites(module, files->at[i], line, line, 0, &sites);
    return sites.count ? sites.at->function : NULL;
}

static struct symdb_error *explain_column(struct module *module, const struct point *point,
                                          const file_list *files)
{
    AUTO_VEC site_list sites = {0};
    AUTO_VEC VEC(uint64_t) columns = {0};
    AUTO_TEXT struct text list = {0};
    vec_each (file, files)
        file_sites(module, *file, point->first_line, point->first_line, 0, &sites);
    vec_each (site, &sites)
        vec_each (row, &site->subprogram->rows)
            if ((row->is_stmt || !site->subprogram->marks_statements) && row->line == site->line &&
                row->file == site->file && row->column)
                vec_push(&columns, row->column);
    vec_sort(&columns, compare_leading_u64);
    vec_unique(&columns, compare_leading_u64);
    vec_each (column, &columns) {
        text_separate(&list, ", ");
        text_add_unsigned(&list, *column, 0);
    }
    if (!sites.count)
        return NULL;
    return error_hint(error_new(SYMDB_NO_MATCH, "no statement starts at %s", point->text),
                      "columns on that line: %s; or leave the column out",
                      columns.count ? text_string(&list) : "none are recorded");
}

struct symdb_error *explain_empty_lines(struct module *module, const struct point *point,
                                        const char *file_name, uint32_t *above)
{
    AUTO_VEC file_list files = {0};
    uint32_t below = 0;
    *above = 0;
    files_matching(module, file_name, &files);
    struct symdb_error *error = point->column ? explain_column(module, point, &files) : NULL;
    if (error)
        return error;
    vec_each (file, &files)
        file_nearest_lines(module, *file, point->first_line, &below, above);
    const char *before = function_at_line(module, &files, below),
               *after = function_at_line(module, &files, *above);
    error = error_new(SYMDB_NO_MATCH, "%s has no code", point->text);
    if (before && after && equal(before, after))
        return error_hint(error, "nearest lines: %u and %u, in %s", below, *above, before);
    if (below && *above)
        return error_hint(error, "nearest lines: %u, in %s, and %u, in %s", below, before ?: "?",
                          *above, after ?: "?");
    return below || *above ? error_hint(error, "nearest line: %u, in %s", below ?: *above, before ?: after ?: "?") : error;
}

/* The end of a Rust path, with as many segments as `typed` has. */
static const char *path_end(const char *path, const char *typed)
{
    size_t wanted = 1;
    for (const char *at = typed; (at = strstr(at, "::")); at += 2)
        wanted++;

    const char *start = path + strlen(path);
    while (start > path && !(start - path >= 2 && starts_with(start - 2, "::") && !--wanted))
        start--;
    return start;
}

static void offer_names(struct module *module, const struct point *point, struct similar *similar)
{
    const struct index *index = &module->index;
    if (point->kind == POINT_MARKER) {
        vec_each (marker, module_markers(module))
            similar_offer(similar, marker->name);
    } else if (point->kind == POINT_PLT) {
        vec_each (relocation, module_relocations(module))
            if (relocation->type == module->arch->relocations.jump_slot)
                similar_offer(similar, relocation->name);
    } else {
        vec_each (function, &index->functions) {
            const char *key = index_string(index, function->key);
            if (function->count)
                similar_offer(similar, key);
            if (function->count && function->flags & FUNCTION_RUST)
                similar_offer(similar, path_end(key, point->name));
        }
        if (point->kind == POINT_LINES)
            vec_each (file, &index->files)
                similar_offer(similar, path_base(index_string(index, file->path)));
    }
}

/* The function is known, but not as it was asked for. */
static void explain_namesakes(struct module *module, const char *name, struct symdb_error *error)
{
    AUTO_VEC function_list functions = {0};
    if (is_glob(name) || !module->is_loaded)
        return;
    functions_matching(module, name, false, &functions);
    if (!functions.count)
        functions_matching(module, name, true, &functions);

    /* Without DWARF, the body of an async fn can't be told from a closure. */
    AUTO_FREE char *legacy_closure = must_format("%s::{{closure}}", name);
    AUTO_FREE char *v0_closure = must_format("%s::{closure#0}", name);
    if (!functions.count) {
        functions_matching(module, legacy_closure, true, &functions);
        functions_matching(module, v0_closure, true, &functions);
    }

    for (size_t i = 0; i < MIN(functions.count, 8); i++) {
        const struct ix_function *function = functions.at[i];
        ix_instances instances = index_instances(&module->index, function);
        if (i && function->flags & FUNCTION_FROM_SYMBOL &&
            function->name == functions.at[i - 1]->name)
            continue;
        const char *shown = (instances.count && !instances.at->inlined
                                 ? entry_signature(module, copy_entry(module, instances.at))
                                 : NULL)
                                ?: function_name(module, function);
        error_hint(error, "there is %s%s%s%s", shown, function->file ? " in " : "",
                   index_string(&module->index, function->file),
                   instances.count ? "" : ", but the compiler or linker dropped its code");
    }
}

static void explain_versions(const struct module *module, const char *name,
                             struct symdb_error *error)
{
    const struct index *index = &module->index;
    vec_each (symbol, &index->symbols)
        if (symbol->version && symbol->flags & SYMBOL_CODE &&
            equal(index_string(index, symbol->name), name))
            error_hint(error, "there is %s@%s", name, index_string(index, symbol->version));
}

struct symdb_error *point_not_found(struct module *const *modules, size_t count,
                                    const struct point *point)
{
    const char *path = modules[0]->elf->path, *parameters = find_parameters(point->name);
    bool is_file = point->kind == POINT_LINES && !point->qualifier;
    const char *what = point->kind == POINT_MARKER      ? "marker"
                       : point->kind == POINT_PLT       ? "PLT entry"
                       : !is_file                       ? "function"
                       : point->last_line == UINT32_MAX ? "function or source file"
                                                        : "source file";
    AUTO_FREE char *name = must_strndup(point->name, parameters ? (size_t)(parameters - point->name)
                                                                : strlen(point->name));
    struct symdb_error *error = error_new(SYMDB_NO_MATCH, "%s%s no %s '%s'", path,
                                          count > 1 ? " and its libraries have" : " has", what,
                                          point->subject ?: point->text);
    bool has_markers = false;
    struct similar similar = {is_file ? path_base(name) : name};
    for (size_t i = 0; i < count; i++) {
        offer_names(modules[i], point, &similar);
        has_markers |= module_markers(modules[i])->count > 0;
        if (point->qualifier && point->kind != POINT_MARKER)
            explain_versions(modules[i], name, error);
        if (point->subject && !is_file)
            explain_namesakes(modules[i], name, error);
    }
    AUTO_FREE char *question = similar_question(&similar);
    if (question)
        error_hint(error, "%s", question);
    if (point->kind == POINT_MARKER && !has_markers)
        return error_hint(
            error,
            "it was built without USDT markers; symtap funcs %s lists what else can be probed",
            path);
    if (point->kind == POINT_PLT)
        return error_hint(error, "a program built with -fno-plt calls without one; probe the "
                                 "function in its library with -x");
    if (point->kind != POINT_MARKER && !module_has_dwarf(modules[0]))
        return module_explain_dwarf(modules[0], error);
    return question ? error
                    : error_hint(error, "symtap %s %s lists them",
                                 point->kind == POINT_MARKER ? "usdt"
                                 : is_file                   ? "files"
                                                             : "funcs",
                                 path);
}
