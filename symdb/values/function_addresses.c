#include "symdb/values/function_addresses.h"

#include "symdb/base/path.h"
#include "symdb/sites/functions.h"
#include "symdb/sites/lookup.h"
#include "symdb/values/spellings.h"

enum {
    MOST_NAMES = 3 /* of one entry. With more, its address says as much. */
};

static void add_copies(struct module *module, const struct ix_function *function,
                       named_functions *copies)
{
    /* An IFUNC's own address is that of its resolver. */
    if (function->flags & FUNCTION_INDIRECT)
        return;

    ix_instances instances = index_instances(&module->index, function);
    vec_each (instance, &instances) {
        if (instance->inlined)
            continue;
        struct named_function copy = {instance->entry, function_name(module, function)};
        vec_push(copies, copy);
    }
}

/* The shortest name of an entry comes first. */
static int compare_copies(const void *a, const void *b)
{
    const struct named_function *x = a, *y = b;
    if (x->entry != y->entry)
        return ORDER(x->entry, y->entry);
    return ORDER(strlen(x->name), strlen(y->name)) ?: strcmp(x->name, y->name);
}

/* As __libc_malloc is of malloc. */
static bool is_internal_alias(const char *name, const struct named_function *shorter, size_t count)
{
    for (size_t i = 0; i < count && name[0] == '_'; i++) {
        size_t prefix = strlen(name) - strlen(shorter[i].name);
        if (ends_with(name, shorter[i].name) && name[prefix - 1] == '_')
            return true;
    }
    return false;
}

/* Compilers and linkers merge functions that have the same code. Nothing tells which of them a
 * pointer was meant for. NULL if there are too many to list. */
static const char *shared_name(struct module *module, const struct named_function *copies,
                               size_t count)
{
    if (count == 1)
        return copies->name;

    AUTO_TEXT struct text names = {0};
    size_t listed = 0;
    for (size_t i = 0; i < count && listed <= MOST_NAMES; i++) {
        if (is_internal_alias(copies[i].name, copies, i))
            continue;
        text_separate(&names, " or ");
        text_add(&names, copies[i].name);
        listed++;
    }
    return listed > MOST_NAMES ? NULL : arena_strdup(&module->arena, text_string(&names));
}

void list_named_functions(struct module *module, named_functions *functions)
{
    AUTO_VEC named_functions copies = {0};
    vec_each (function, &module->index.functions)
        add_copies(module, function, &copies);
    vec_sort(&copies, compare_copies);
    vec_unique(&copies, compare_copies);

    for (size_t first = 0, end = 0; first < copies.count; first = end) {
        link_addr entry = copies.at[first].entry;
        while (end < copies.count && copies.at[end].entry == entry)
            end++;

        const char *name = shared_name(module, &copies.at[first], end - first);
        if (name && *name)
            vec_push(functions, (struct named_function){.entry = entry, .name = name});
    }
}

/* `so_far` may be NULL. */
static const struct ir *or_equals(struct context *cx, const struct ir *so_far,
                                  const struct ir *address, const struct ir *function)
{
    const struct ir *is_equal = ir_binary(cx->arena, FETCH_EQ, address, function);
    return so_far ? ir_or(cx->arena, so_far, is_equal) : is_equal;
}

/* Overloads, and the statics of several files, are all shown by one name. So any of them counts. */
static const struct ir *is_own_function(struct context *cx, const struct ir *address,
                                        const char *file, const char *name)
{
    struct module *module = cx->module;
    AUTO_FREE char *pattern = file ? source_pattern(file) : NULL;
    AUTO_VEC function_list functions = {0};
    functions_matching(module, name, false, &functions);

    AUTO_VEC named_functions copies = {0};
    vec_each (function, &functions)
        if (!file || path_matches(pattern, index_string(&module->index, (*function)->file)))
            add_copies(module, *function, &copies);

    const struct ir *truth = NULL;
    vec_each (copy, &copies)
        truth = or_equals(cx, truth, address, ir_address(cx->arena, copy->entry));
    return truth;
}

/* What the module's own code gets when it takes the address of a function that the loader finds.
 * A program that is not position-independent takes that of its PLT stub. NULL if it takes none. */
static const struct ir *imported_address(struct context *cx, const char *name)
{
    vec_each (relocation, module_relocations(cx->module)) {
        const Elf64_Sym *symbol = &relocation->symbol;
        unsigned type = ELF64_ST_TYPE(symbol->st_info);
        if (!equal(relocation->name, name) || (type != STT_FUNC && type != STT_GNU_IFUNC))
            continue;

        if (relocation->type == cx->module->arch->relocations.global_data)
            return ir_load(cx->arena, ir_address(cx->arena, relocation->slot), sizeof(uint64_t),
                           NULL);
        if (symbol->st_shndx == SHN_UNDEF && symbol->st_value)
            return ir_address(cx->arena, symbol->st_value);
    }
    return NULL;
}

const struct ir *is_address_of_function(struct context *cx, const struct ir *address,
                                        const char *file, const char *name)
{
    const struct ir *truth = NULL;
    struct spellings spellings = spellings_at(cx->site, name);
    for (const char *spelling; !truth && (spelling = spellings_next(&spellings, cx->arena));)
        truth = is_own_function(cx, address, file, spelling);

    const struct ir *imported = file ? NULL : imported_address(cx, name);
    return imported ? or_equals(cx, truth, address, imported) : truth;
}
