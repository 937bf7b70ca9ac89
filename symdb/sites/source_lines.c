#include "symdb/sites/source_lines.h"

#include "symdb/base/path.h"
#include "symdb/sites/functions.h"
#include "symdb/sites/lost_copies.h"
#include "symdb/sites/statements.h"

void files_matching(const struct module *module, const char *typed, file_list *files)
{
    const struct index *index = &module->index;
    AUTO_FREE char *pattern = source_pattern(typed);
    vec_each (file, &index->files)
        if (path_matches(pattern, index_string(index, file->path)))
            vec_push(files, file);
    if (files->count || *pattern != '/')
        return;

    /* Distributions record paths relative to the source tree, which may be anywhere here. */
    vec_each (file, &index->files) {
        const char *recorded = index_string(index, file->path);
        if (*recorded != '/' && path_matches(recorded, pattern))
            vec_push(files, file);
    }
}

/* The file's path as rows have it, so that it can be compared as a pointer. */
static const char *path_in_rows(struct module *module, const struct ix_file *file)
{
    return string_set_keep(&module->dwarf.paths, index_string(&module->index, file->path));
}

/* Whether a line sequence may have rows for those lines. */
static bool may_have(const struct ix_use *use, uint32_t first, uint32_t last)
{
    if (use->first_line > last || use->last_line < first)
        return false;

    /* `lines` has a bit for each line, modulo 64. */
    return first != last || (use->lines >> (first % 64)) & 1;
}

/* Where functions were folded, the one whose rows these are. */
static struct subprogram *subprogram_of_row(struct module *module, const struct row *row,
                                            uint32_t sequence)
{
    ix_bodies bodies = index_bodies_at(&module->index, row->address);
    vec_each (body, &bodies)
        if (body->die.unit == module->index.sequences.at[sequence].unit)
            return subprogram_of_body(module, body);
    return subprogram_at(module, row->address);
}

/* Rows of compiled code also cover the padding after its functions. */
static bool is_followed_by_code(struct module *module, const struct ix_use *use,
                                const struct row *row)
{
    if (row->address >= module->index.sequences.at[use->sequence].range.high)
        return false;

    struct bytes bytes = elf_bytes_at(module->elf, row->address);
    struct insn insn;
    return decoder_decode(&module->decoder, bytes, row->address, &insn) && !insn.is_padding;
}

/* One file's lines, while their sites are gathered. */
struct search {
    struct module *module;
    const struct ix_file *file;
    struct line_query query;
    struct table done; /* the subprograms that have been asked */
    site_list *sites;
};

static void ask_subprogram(struct search *search, struct subprogram *subprogram)
{
    uint64_t key = hash_mix(subprogram->entry, hash_string(subprogram->name, 0));
    if (!table_slot(&search->done, key)->number++)
        statement_sites(subprogram, &search->query, search->sites);
}

static void ask_subprograms_with_rows(struct search *search, const struct ix_use *use)
{
    struct module *module = search->module;
    const struct line_query *query = &search->query;
    struct rows rows = module_rows(module, use->sequence);
    struct subprogram *subprogram = NULL;

    vec_each (row, &rows) {
        bool is_wanted =
            row->file == query->file && row->line >= query->first && row->line <= query->last;
        if (!row->is_stmt || !is_wanted)
            continue;
        if (subprogram && subprogram_holds(subprogram, row->address))
            continue;

        /* A row may stand at the very end of a function, where it has no instruction. */
        subprogram = subprogram_of_row(module, row, use->sequence);
        if (subprogram)
            ask_subprogram(search, subprogram);
        else if (is_followed_by_code(module, use, row))
            env_warn(module->env,
                     "lines of %s are left out: they are in no function, so nothing proves "
                     "where their instructions start; give it a .type and a .size",
                     path_base(row->file));
    }
}

/* Appends the instances of the functions that are declared in the wanted lines, or last before
 * them, and of those that the sites from `first_site` on are in. */
static void find_instances(const struct search *search, size_t first_site, instance_list *instances)
{
    const struct index *index = &search->module->index;
    AUTO_VEC function_list in_file = {0};
    uint32_t nearest = 0;
    vec_each (function, &index->functions) {
        if (!function->count || function->line > search->query.last ||
            function->file != search->file->path)
            continue;
        vec_push(&in_file, function);
        if (function->line <= search->query.first)
            nearest = MAX(nearest, function->line);
    }

    struct table wanted = {0}; /* by the line of the declaration, plus 1 */
    for (size_t i = first_site; i < search->sites->count; i++)
        if (search->sites->at[i].scope)
            table_slot(&wanted, site_instance(&search->sites->at[i])->line + 1)->number = 1;

    vec_each (function, &in_file)
        if ((*function)->line >= nearest || table_get(&wanted, (*function)->line + 1).number)
            function_instances(search->module, *function, instances);
    table_deinit(&wanted);
}

void file_sites(struct module *module, const struct ix_file *file, uint32_t first, uint32_t last,
                uint32_t column, site_list *sites)
{
    struct line_query query = {
        .file = path_in_rows(module, file),
        .first = first,
        .last = last,
        .column = column,
        .takes_any_code = first == last,
    };
    struct search search = {.module = module, .file = file, .query = query, .sites = sites};

    size_t before = sites->count;
    ix_uses uses = index_uses(&module->index, file);
    vec_each (use, &uses)
        if (may_have(use, first, last))
            ask_subprograms_with_rows(&search, use);

    /* A line that only makes an inlined call may have no row. */
    AUTO_VEC instance_list instances = {0};
    find_instances(&search, before, &instances);
    vec_each (instance, &instances)
        ask_subprogram(&search, instance->subprogram);

    doubt_lost_copies(&instances, sites->at + before, sites->count - before);
    table_deinit(&search.done);
}

static void narrow(struct nearest_lines *nearest, uint32_t line, uint32_t found)
{
    if (found < line && found > nearest->before)
        nearest->before = found;
    if (found > line && (!nearest->after || found < nearest->after))
        nearest->after = found;
}

void file_nearest_lines(struct module *module, const struct ix_file *file, uint32_t line,
                        struct nearest_lines *nearest)
{
    const char *path = path_in_rows(module, file);
    ix_uses uses = index_uses(&module->index, file);
    vec_each (use, &uses) {
        narrow(nearest, line, use->first_line);
        narrow(nearest, line, use->last_line);
        if (line < use->first_line || line > use->last_line)
            continue;

        struct rows rows = module_rows(module, use->sequence);
        vec_each (row, &rows)
            if (row->is_stmt && row->file == path)
                narrow(nearest, line, row->line);
    }
}
