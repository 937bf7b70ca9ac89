/* Listings that come straight from the index. */
#include "symdb/base/path.h"
#include "symdb/files/inputs.h"
#include "symdb/query/query.h"
#include "symdb/sites/entry.h"
#include "symdb/sites/functions.h"
#include "symdb/sites/merged.h"
#include "symdb/sites/source_lines.h"
#include "symdb/sites/targets.h"

struct listed {
    const struct ix_function *function;
    const char *name;
    const char *order; /* the index's key, unless the name is not the index's */
};
typedef VEC(struct listed) listed_functions;

struct function_lister {
    struct module *module;
    struct table rust_copies; /* the entries that DWARF's names have been matched for */
    symdb_function_fn *visit;
    void *context;
};

/* The index has a Rust function under DWARF's name and under its symbol's. One row is enough. */
static bool is_repeat(struct function_lister *lister, const struct listed *listed, link_addr entry)
{
    if (!(listed->function->flags & FUNCTION_FROM_SYMBOL) ||
        !table_get(&lister->rust_copies, entry).number)
        return false;
    struct subprogram *subprogram = subprogram_at(lister->module, entry);
    return subprogram && !is_merged_into(subprogram, listed->name);
}

static size_t visit_copies(struct function_lister *lister, const struct listed *listed)
{
    struct module *module = lister->module;
    const struct ix_function *function = listed->function;
    const struct index *index = &module->index;
    ix_instances instances = index_instances(index, function);
    struct symdb_function shown = {module->elf->path, listed->name,
                                   function->file ? index_string(index, function->file) : NULL,
                                   function->line,
                                   .is_indirect = function->flags & FUNCTION_INDIRECT};
    vec_each (instance, &instances)
        shown.inlined += instance->inlined;
    vec_each (instance, &instances) {
        if (instance->inlined && instance != instances.at)
            break;
        shown.has_code = !instance->inlined;
        shown.address = shown.has_code ? copy_entry(module, instance) : 0;
        if (is_repeat(lister, listed, shown.address))
            continue;

        shown.offset = shown.has_code ? elf_offset_of(module->elf, shown.address).bytes : 0;
        shown.signature = shown.has_code ? entry_signature(module, shown.address) : NULL;
        /* Go gives a function's file, but leaves its line to the line table. */
        struct subprogram *subprogram = shown.has_code && shown.file && !function->line
                                            ? subprogram_at(module, shown.address)
                                            : NULL;
        shown.line = subprogram ? subprogram_first_line(subprogram) : shown.line;
        lister->visit(lister->context, &shown);
    }
    return instances.count;
}

static int compare_listed(const void *a, const void *b)
{
    const struct listed *x = a, *y = b;
    return strcmp(x->order, y->order) ?: ORDER(x->function, y->function);
}

static size_t visit_functions(struct function_lister *lister, const function_list *functions)
{
    const struct index *index = &lister->module->index;
    AUTO_VEC listed_functions all = {0};
    vec_each (each, functions) {
        const struct ix_function *function = *each;
        const char *name = function_name(lister->module, function);
        bool is_renamed = name != index_string(index, function->name);
        vec_push(&all,
                 (struct listed){.function = function,
                                 .name = name,
                                 .order = is_renamed ? name : index_string(index, function->key)});

        ix_instances instances = index_instances(index, function);
        vec_each (instance, &instances)
            if (function->flags == FUNCTION_RUST && !instance->inlined)
                table_slot(&lister->rust_copies, instance->entry)->number = 1;
    }
    if (index->header->rust_functions)
        vec_sort(&all, compare_listed);

    size_t found = 0;
    vec_each (listed, &all)
        found += visit_copies(lister, listed);
    table_deinit(&lister->rust_copies);
    return found;
}

struct symdb_error *symdb_functions(struct symdb *db, const char *glob, symdb_function_fn *visit,
                                    void *context)
{
    size_t found = 0;
    if (!db->targets.count)
        return error_new(SYMDB_USAGE, "no target was added");
    glob = glob ?: "*";

    for (int omits_scopes = 0; omits_scopes < 2 && !found; omits_scopes++) {
        vec_each (module, &db->targets) {
            struct function_lister lister = {.module = *module, .visit = visit, .context = context};
            AUTO_VEC function_list functions = {0};
            module_load(*module);
            functions_matching(*module, glob, omits_scopes, &functions);
            found += visit_functions(&lister, &functions);
        }
    }

    TRY(inputs_check(&db->env));
    return found ? NULL
                 : point_not_found(db->targets.at, db->targets.count,
                                   &(struct point){POINT_FUNCTION, glob, glob, glob});
}

struct symdb_error *query_files(struct symdb *db, const char *glob,
                                void (*visit)(void *, const struct source_file *), void *context)
{
    size_t found = 0;
    glob = glob ?: "*";
    vec_each (module, &db->targets) {
        AUTO_VEC file_list files = {0};
        module_load(*module);
        files_matching(*module, glob, &files);
        vec_each (file, &files)
            visit(context, &(struct source_file){(*module)->elf->path,
                                                 index_string(&(*module)->index, (*file)->path)});
        found += files.count;
    }
    return found ? NULL
                 : point_not_found(db->targets.at, db->targets.count,
                                   &(struct point){POINT_LINES, glob, glob, glob});
}

static const char *symbols_origin(struct module *module)
{
    const struct elf_file *separate = module->files.separate, *elf = module->elf;
    const struct elf_file *holder = separate && elf_section(separate, ".symtab") ? separate : elf;
    const char *const tables[] = {".symtab", ".gnu_debugdata", ".gopclntab", ".dynsym"};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (elf_section(holder, tables[i]))
            return arena_format(&module->arena, "%s (%s)", holder->path, tables[i]);
    return NULL;
}

static const char *path_of(const struct elf_file *file)
{
    return file ? file->path : NULL;
}

void query_info(struct symdb *db, void (*visit)(void *, const struct module_info *), void *context)
{
    vec_each (target, &db->targets) {
        struct module *module = *target;
        const struct index *index = &module->index;
        const struct elf_file *elf = module->elf;
        module_load(module);
        struct module_info info = {
            elf->path,
            elf->build_id,
            module->arch->name,
            elf->header.e_type == ET_EXEC                   ? "executable"
            : elf_dynamic_value(elf, DT_FLAGS_1) & DF_1_PIE ? "position-independent executable"
                                                            : "shared library",
            symbols_origin(module),
            path_of(debug_files_dwarf(&module->files)),
            path_of(module->files.alt),
            path_of(module->files.package),
            (const char *const *)module->files.tried.at,
            module->files.tried.count,
            .units = index->units.count,
            .files = index->files.count,
            .types = index->types.count,
            .globals = index->globals.count,
            .markers = module_markers(module)->count,
            .index_size = index->bytes.size,
            .was_cached = module->was_cached,
        };
        vec_each (function, &index->functions)
            info.functions += function->count > 0;
        vec_each (instance, &index->instances)
            info.inlined += instance->inlined;
        visit(context, &info);
    }
}
