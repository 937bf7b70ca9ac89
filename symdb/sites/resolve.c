#include "symdb/sites/resolve.h"

#include <inttypes.h>

#include "symdb/base/path.h"
#include "symdb/dwarf/lines.h"
#include "symdb/sites/approximate.h"
#include "symdb/sites/call_ends.h"
#include "symdb/sites/coroutines.h"
#include "symdb/sites/entry.h"
#include "symdb/sites/functions.h"
#include "symdb/sites/inlined_entry.h"
#include "symdb/sites/inlined_exits.h"
#include "symdb/sites/lost_copies.h"
#include "symdb/sites/merged.h"
#include "symdb/sites/source_lines.h"
#include "symdb/sites/statements.h"
#include "symdb/sites/stubs.h"

static bool is_inlined(const struct instance *instance)
{
    return instance->scope && instance->scope->parent;
}

static struct site named_entry(const struct instance *instance)
{
    struct site site = entry_site(instance->subprogram);
    site.function = instance->name;
    site.is_foreign = instance->is_foreign;
    return site;
}

static void entry_sites(const struct point *point, const instance_list *instances, site_list *sites)
{
    vec_each (instance, instances) {
        size_t first = sites->count;
        if (is_inlined(instance) && !point->only_calls)
            inlined_entry_sites(instance->subprogram, instance->scope, sites);
        else if (!is_inlined(instance) && !point->only_inlined)
            vec_push(sites, named_entry(instance));
        for (size_t i = first; i < sites->count; i++)
            count_coroutine_once(instance, &sites->at[i]);
    }
}

static struct symdb_error *checked_site(struct module *module, const struct point *point,
                                        link_addr address, site_list *sites)
{
    struct subprogram *subprogram =
        elf_is_code(module->elf, address) ? subprogram_at(module, address) : NULL;
    if (!subprogram)
        return error_hint(error_new(SYMDB_NO_MATCH,
                                    "%s is in no known function of %s, so nothing proves that an "
                                    "instruction starts there",
                                    point->text, module->elf->path),
                          "symtap funcs %s lists the functions", module->elf->path);
    struct site site = site_at(subprogram, address, SITE_INSTRUCTION);
    const struct insn *around = code_find_before(subprogram->code, address);
    if (site.insn) {
        vec_push(sites, site);
        return NULL;
    }
    if (!around || !around->is_proven || address >= around->address + around->length)
        return error_hint(
            error_new(
                SYMDB_FAILED,
                "nothing proves that an instruction starts at %s: those bytes of %s may be data",
                point->text, subprogram->name),
            "symtap disasm %s %s shows what is proven", module->elf->path, subprogram->name);
    link_addr next = around->address + around->length;
    struct symdb_error *error = error_new(
        SYMDB_FAILED, "%s is inside an instruction; a probe there would corrupt it", point->text);
    if (point->kind == POINT_FILE_OFFSET)
        return error_hint(error, "instructions start at offset:0x%" PRIx64 " and offset:0x%" PRIx64,
                          point->number - (address - around->address),
                          point->number + (next - address));
    if (point->kind == POINT_ADDRESS)
        return error_hint(error, "instructions start at 0x%" PRIx64 " and 0x%" PRIx64 ", in %s",
                          around->address, next, subprogram->name);
    return error_hint(error,
                      "instructions start at %s+%" PRIu64 " (0x%" PRIx64 ") and %s+%" PRIu64
                      " (0x%" PRIx64 ")",
                      point->subject, point->number - (address - around->address), around->address,
                      point->subject, point->number + (next - address), next);
}

static struct symdb_error *offset_sites(struct module *module, const struct point *point,
                                        const instance_list *instances, site_list *sites)
{
    const struct subprogram *only = NULL;
    vec_each (instance, instances) {
        if (is_inlined(instance))
            continue;
        if (only)
            return error_hint(error_new(SYMDB_FAILED,
                                        "%s has several copies, so +%" PRIu64
                                        " could mean several places",
                                        point->subject, point->number),
                              "use an address: symtap disasm %s '%s' shows them", module->elf->path,
                              point->subject);
        only = instance->subprogram;
    }
    if (!only)
        return error_hint(error_new(SYMDB_NO_MATCH, "%s is only ever inlined, so it has no offsets",
                                    point->subject),
                          "use a line, or %s:+N", point->subject);
    if (point->number > UINT32_MAX || !subprogram_holds(only, only->entry + point->number))
        return error_hint(
            error_new(SYMDB_NO_MATCH, "%s is past the end of %s", point->text, point->subject),
            "symtap disasm %s '%s' shows its instructions", module->elf->path, point->subject);
    return checked_site(module, point, only->entry + point->number, sites);
}

static struct symdb_error *address_sites(struct module *module, const struct point *point,
                                         site_list *sites)
{
    link_addr address;
    bool is_offset =
        elf_code_address_of(module->elf, (struct file_offset){point->number}, &address);
    if (point->kind == POINT_FILE_OFFSET && !is_offset)
        return error_hint(error_new(SYMDB_NO_MATCH, "%s is not in the code of %s", point->text,
                                    module->elf->path),
                          "symtap funcs %s shows the offsets of its functions", module->elf->path);
    if (point->kind == POINT_FILE_OFFSET || elf_is_code(module->elf, point->number))
        return checked_site(module, point, point->kind == POINT_ADDRESS ? point->number : address,
                            sites);
    struct symdb_error *error =
        error_new(SYMDB_NO_MATCH, "0x%" PRIx64 " is not an address in the code of %s",
                  point->number, module->elf->path);
    if (is_offset)
        return error_hint(error,
                          "it is a valid file offset, though: for that, write offset:0x%" PRIx64,
                          point->number);
    return error_hint(error,
                      "addresses are those at link time, as objdump and symtap funcs show them");
}

static void label_sites(const struct point *point, const struct instance *instance,
                        site_list *sites)
{
    for (struct scope *scope = instance->scope; scope && scope < instance->scope->end; scope++) {
        if (scope->instance != instance->scope)
            continue;
        die_each_child (child, scope->die) {
            link_addr address =
                die_tag(child) == DW_TAG_label ? attr_address(die_attr(child, DW_AT_low_pc)) : 0;
            if (!subprogram_holds(instance->subprogram, address) ||
                !glob_matches(point->label, die_name(child) ?: ""))
                continue;
            struct site site = site_at(instance->subprogram, address, SITE_STATEMENT);
            site.scope = scope;
            site.function = instance->name;
            site.file = attr_path(die_inherited(child, DW_AT_decl_file)) ?: site.file;
            site.line = (uint32_t)die_inherited(child, DW_AT_decl_line).value ?: site.line;
            /* The state is that before the first statement after the label. */
            vec_each (row, &instance->subprogram->rows)
                if (instance->subprogram->marks_statements && row->address == address &&
                    row->is_stmt && row->file == site.file && row->line >= site.line)
                    site.view = MIN(site.view, row->view);
            vec_push(sites, site);
        }
    }
}

/* A .part is not among a function's copies, but holds some of its lines. */
static void instance_line_sites(struct module *module, const struct point *point,
                                const struct instance *instance, uint32_t base, site_list *sites)
{
    const char *file = instance->scope ? instance->scope->file : NULL;
    struct line_query query = {point->last_line == UINT32_MAX ? NULL : file,
                               base + point->first_line,
                               base + point->last_line,
                               point->column,
                               instance->scope,
                               .takes_any_code = point->first_line == point->last_line};
    const struct code *code = subprogram_code(instance->subprogram);
    statement_sites(instance->subprogram, &query, sites);
    for (const struct insn *insn = code->insns; instance->scope && insn < code->insns + code->count;
         insn++) {
        ix_symbols symbols = insn->target && !subprogram_holds(instance->subprogram, insn->target)
                                 ? index_symbols_at(&module->index, insn->target)
                                 : (ix_symbols){0};
        struct subprogram *part =
            symbols.count && strstr(index_string(&module->index, symbols.at->name), ".part.")
                ? subprogram_at(module, insn->target)
                : NULL;
        if (!part || !part->scopes ||
            !die_same(die_declaration(part->scopes->die), die_declaration(instance->scope->die)))
            continue;
        query.instance = part->scopes;
        statement_sites(part, &query, sites);
    }
}

/* `sites` are those of the line that stands in for the point's. */
static void warn_of_nearest(struct module *module, const struct point *point, uint32_t line,
                            const struct site *sites, size_t count)
{
    bool may_be_other_branch = false;
    for (size_t i = 0; i < count; i++)
        may_be_other_branch |= line_follows_branch(&sites[i]);
    env_warn(module->env, "%s has no code: using line %u%s", point->text, line,
             may_be_other_branch
                 ? ", which may be on another branch, and run when that line does not"
                 : "");
}

static struct symdb_error *lines_in_functions(struct module *module, const struct point *point,
                                              const instance_list *instances, site_list *sites)
{
    size_t before = sites->count;
    struct point absolute = *point;
    const char *file = NULL;
    vec_each (instance, instances) {
        struct site entry = is_inlined(instance) ? (struct site){.file = instance->scope->file,
                                                                 .line = instance->scope->line}
                                                 : entry_site(instance->subprogram);
        uint32_t base = point->kind == POINT_RELATIVE_LINE ? entry.line : 0;
        absolute.first_line = base + point->first_line;
        absolute.last_line = base + point->last_line;
        file = entry.file ?: file;
        if (point->kind == POINT_LABEL)
            label_sites(point, instance, sites);
        else if (!instance->is_foreign)
            instance_line_sites(module, point, instance, base, sites);
    }
    if (point->kind != POINT_LABEL)
        doubt_lost_copies(instances, sites->at + before, sites->count - before);
    if (sites->count > before)
        return NULL;
    if (!file)
        return module_explain_dwarf(
            module, error_new(SYMDB_NO_MATCH, "%s has no line information", point->name));
    if (point->kind == POINT_LABEL)
        return error_hint(
            error_new(SYMDB_NO_MATCH, "%s has no label '%s' with code", point->subject,
                      point->label),
            "the compiler may have dropped it; symtap lines %s %s shows the lines that are left",
            module->elf->path, point->subject);
    uint32_t above;
    struct symdb_error *error = explain_empty_lines(module, &absolute, file, &above);
    if (!above || !(point->nearest || module->env->options.nearest))
        return error;
    absolute.kind = POINT_LINES;
    absolute.first_line = absolute.last_line = above;
    vec_each (instance, instances)
        instance_line_sites(module, &absolute, instance, 0, sites);
    if (sites->count == before)
        return error;
    warn_of_nearest(module, point, above, sites->at + before, sites->count - before);
    error_discard(error);
    return NULL;
}

static struct symdb_error *lines_in_files(struct module *module, const struct point *point,
                                          const file_list *files, site_list *sites)
{
    size_t before = sites->count;
    uint32_t above;
    vec_each (file, files)
        file_sites(module, *file, point->first_line, point->last_line, point->column, sites);
    if (sites->count > before)
        return NULL;
    struct symdb_error *error = explain_empty_lines(module, point, point->subject, &above);
    if (!above || !(point->nearest || module->env->options.nearest))
        return error;
    error_discard(error);
    vec_each (file, files)
        file_sites(module, *file, above, above, 0, sites);
    warn_of_nearest(module, point, above, sites->at + before, sites->count - before);
    return NULL;
}

static struct symdb_error *line_sites(struct module *module, const struct point *point,
                                      site_list *sites)
{
    AUTO_VEC file_list files = {0};
    AUTO_VEC instance_list instances = {0};
    bool is_whole = point->last_line == UINT32_MAX;
    files_matching(module, point->subject, &files);
    if (!files.count || (is_whole && !is_glob(point->subject)))
        TRY(instances_matching(module, point, &instances));
    if (files.count && instances.count)
        return error_hint(
            error_new(SYMDB_FAILED, "%s is both a function and a source file", point->subject),
            "for the function write %s@*:*, and for the file give more of its path",
            point->subject);
    if (files.count)
        return lines_in_files(module, point, &files, sites);
    if (instances.count && !is_whole && !point->qualifier)
        return error_hint(
            error_new(SYMDB_USAGE, "%s is a function, so %s could mean two things", point->subject,
                      point->text),
            "write %s:+%u for that many lines into it, or FILE:%u for a line of its file",
            point->subject, point->first_line, point->first_line);
    return instances.count ? lines_in_functions(module, point, &instances, sites) : NULL;
}

static bool marker_matches(const char *pattern, const char *name)
{
    /* DTrace writes "gc-start" for gc__start. */
    AUTO_TEXT struct text plain = {0};
    for (const char *at = pattern; *at; at++)
        text_add_bytes(&plain, *at == '-' ? "__" : at, *at == '-' ? 2 : 1);
    return glob_matches(pattern, name) || glob_matches(text_string(&plain), name);
}

static void marker_sites(struct module *module, const struct point *point, site_list *sites)
{
    vec_each (marker, module_markers(module)) {
        if (!marker_matches(point->name, marker->name) ||
            (point->qualifier && !glob_matches(point->qualifier, marker->provider)))
            continue;
        module_load(module);
        struct subprogram *subprogram = subprogram_at(module, marker->address);
        if (!subprogram)
            subprogram = subprogram_of_instruction(module, marker->address);
        struct site site = site_at(subprogram, marker->address, SITE_MARKER);
        /* A marker is a nop. A note that names anything else is older than the code. */
        if (site.insn && !site.insn->is_padding)
            site.insn = NULL;
        site.marker = marker;
        vec_push(sites, site);
    }
}

static struct symdb_error *function_sites(struct module *module, const struct point *point,
                                          site_list *sites)
{
    AUTO_VEC instance_list instances = {0};
    TRY(instances_matching(module, point, &instances));
    if (!instances.count)
        return NULL;
    if (point->kind == POINT_FUNCTION_OFFSET)
        return offset_sites(module, point, &instances, sites);
    if (point->kind != POINT_FUNCTION)
        return lines_in_functions(module, point, &instances, sites);

    keep_starts_of_coroutines(point, &instances);
    if (point->is_return || point->is_span)
        return call_end_sites(module, point, &instances, sites);
    entry_sites(point, &instances, sites);
    if (!sites->count && (point->only_inlined || point->only_calls))
        return error_hint(error_new(SYMDB_NO_MATCH, "%s is %s inlined", point->subject,
                                    point->only_calls ? "always" : "never"),
                          "leave out .call and .inline for every instance");
    return NULL;
}

static struct symdb_error *unsorted_sites(struct module *module, const struct point *point,
                                          site_list *sites)
{
    if (point->kind != POINT_MARKER)
        module_load(module);
    switch (point->kind) {
    case POINT_LINES:
        return line_sites(module, point, sites);
    case POINT_ADDRESS:
    case POINT_FILE_OFFSET:
        return address_sites(module, point, sites);
    case POINT_MARKER:
        marker_sites(module, point, sites);
        return NULL;
    case POINT_PLT:
        stub_sites(module, point->name, sites);
        return NULL;
    default:
        return function_sites(module, point, sites);
    }
}

/* One instruction may end several calls, and a branch may end one in two ways. */
static int compare_exits(const struct site *x, const struct site *y)
{
    int order = ORDER(x->exits ? x->exits->of->entry : 0, y->exits ? y->exits->of->entry : 0);
    if (order || !x->exit || !y->exit)
        return order;
    if (x->exit->kind != y->exit->kind)
        return ORDER(x->exit->kind, y->exit->kind);
    return ORDER(x->inlined_call ? x->inlined_call->instance : NULL,
                 y->inlined_call ? y->inlined_call->instance : NULL);
}

static int compare_sites(const void *a, const void *b)
{
    const struct site *x = a, *y = b;
    return ORDER(x->address, y->address) ?: ORDER(x->view, y->view) ?: ORDER(x->line, y->line) ?: strcmp(x->function, y->function) ?:
           ORDER(x->subprogram == y->subprogram ? site_instance(x) : NULL, x->subprogram == y->subprogram ? site_instance(y) : NULL) ?:
           compare_exits(x, y) ?: ORDER(x->marker, y->marker);
}

struct symdb_error *point_sites(struct module *module, const struct point *point, site_list *sites)
{
    AUTO_VEC site_list found = {0};
    TRY(unsorted_sites(module, point, &found));
    vec_sort(&found, compare_sites);
    mark_merged(&found);
    spread_approximate(&found);
    vec_unique(&found, compare_sites);
    vec_each (site, &found) {
        if (!site->insn)
            warn_of_undecoded(site->subprogram);
        vec_push(sites, *site);
    }
    return NULL;
}
