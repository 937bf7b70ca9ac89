/* Nothing in DWARF leads from a vtable to its class. But the symbols of vtables and of type_info
 * objects have the class's mangled name, and the index finds a type by its name. */
#include "symdb/values/lang/cxx_classes.h"

#include "symdb/base/demangle.h"
#include "symdb/index/cxx_names.h"
#include "symdb/index/spelling.h"
#include "symdb/values/lang/cxx_library.h"

enum {
    MOST_BASES = 512,   /* that one search visits; damaged DWARF may have a cycle of them */
    VTABLE_HEADER = 16, /* the offset to the top, and the pointer to the type_info */
};

/* The library's exceptions. */

static const char *name_within_std(const struct type *type)
{
    const char *name = type_core_name(type);
    if (starts_with(name, LIBCXX))
        return name + strlen(LIBCXX);
    return starts_with(name, "std::") ? name + strlen("std::") : NULL;
}

enum standard_exception standard_exception_of(const struct type *type)
{
    static const char *WITHOUT_MEMBERS[] = {
        "exception",    "bad_alloc",         "bad_array_new_length", "bad_cast", "bad_typeid",
        "bad_weak_ptr", "bad_function_call", "bad_exception",        NULL,
    };
    static const char *WITH_ONLY_A_MESSAGE[] = {
        "logic_error",   "domain_error", "invalid_argument", "length_error",    "out_of_range",
        "runtime_error", "range_error",  "overflow_error",   "underflow_error", NULL,
    };
    static const char *WITH_MEMBERS[] = {
        "system_error",
        "future_error",
        "regex_error",
        "ios_base::failure",
        "filesystem::__cxx11::filesystem_error",
        "__fs::filesystem::filesystem_error",
        NULL,
    };

    const char *name = name_within_std(type);
    if (!name)
        return NO_STANDARD_EXCEPTION;
    if (is_among(name, WITHOUT_MEMBERS))
        return EXCEPTION_WITHOUT_MEMBERS;
    if (is_among(name, WITH_ONLY_A_MESSAGE))
        return EXCEPTION_WITH_ONLY_A_MESSAGE;
    return is_among(name, WITH_MEMBERS) ? EXCEPTION_WITH_MEMBERS : NO_STANDARD_EXCEPTION;
}

/* Questions about a class and its bases. */

struct base_search {
    /* It looks for the class `wanted`, or without that for one that `fits`. */
    const struct type *wanted;
    bool (*fits)(const struct type *type);
    int visits_left;
};

static bool have_same_name(const struct type *a, const struct type *b)
{
    /* The short names are much quicker to get. */
    if (die_name(a->die) && die_name(b->die) && !equal(die_name(a->die), die_name(b->die)))
        return false;
    return equal(type_core_name(a), type_core_name(b));
}

static bool search_bases(struct type *type, struct base_search *search)
{
    if (search->wanted ? have_same_name(type, search->wanted) : search->fits(type))
        return true;

    vec_each (member, &type_record(type)->members)
        if (member->is_base && --search->visits_left > 0 && search_bases(member->type, search))
            return true;
    return false;
}

static bool is_standard_exception(const struct type *type)
{
    return standard_exception_of(type) != NO_STANDARD_EXCEPTION;
}

/* Even a mere declaration lists the virtual functions that its unit uses. */
static bool has_virtual_part(const struct type *type)
{
    die_each_child (child, type->die)
        if (die_attr(child, DW_AT_virtuality).value)
            return true;
    return is_standard_exception(type);
}

bool cxx_has_vtable(struct type *type)
{
    struct base_search search = {.fits = has_virtual_part, .visits_left = MOST_BASES};
    return search_bases(type, &search);
}

bool cxx_derives_from(struct type *type, struct type *base)
{
    struct base_search search = {.wanted = base, .visits_left = MOST_BASES};
    return search_bases(type, &search);
}

bool cxx_is_exception(struct type *type)
{
    struct base_search search = {.fits = is_standard_exception, .visits_left = MOST_BASES};
    return search_bases(type, &search);
}

/* From symbols to classes. */

struct class_symbol {
    uint64_t key; /* of the class's name */
    const char *name;
    link_addr address;
    bool is_vtable;
};
typedef VEC(struct class_symbol) class_symbols;

/* The same for DWARF's spelling and the demangler's. DWARF's has no anonymous namespaces. */
static uint64_t key_of(const char *name)
{
    static const char ANONYMOUS[] = "(anonymous namespace)::";
    AUTO_TEXT struct text bare = {0};
    for (const char *at; (at = strstr(name, ANONYMOUS)); name = at + strlen(ANONYMOUS))
        text_add_bytes(&bare, name, (size_t)(at - name));
    text_add(&bare, name);

    if (!strchr(text_string(&bare), '<'))
        return hash_bytes(text_string(&bare), bare.length, 0);

    AUTO_FREE char *canonical = cxx_canonical(text_string(&bare));
    return hash_bytes(canonical, strlen(canonical), 0);
}

static int compare_symbols(const void *a, const void *b)
{
    const struct class_symbol *x = a, *y = b;
    if (x->key != y->key)
        return ORDER(x->key, y->key);
    return ORDER(x->is_vtable, y->is_vtable) ?: ORDER(x->address, y->address);
}

static void list_symbols(struct module *module, class_symbols *symbols)
{
    vec_each (symbol, &module->index.symbols) {
        const char *mangled = index_string(&module->index, symbol->name);
        bool is_vtable = starts_with(mangled, "_ZTV");
        if (!is_vtable && !starts_with(mangled, "_ZTI"))
            continue;

        AUTO_FREE char *bare = symbol_without_suffix(mangled);
        AUTO_FREE char *name = demangle_type(bare + strlen("_ZTV"));
        if (!name)
            continue;

        struct class_symbol found = {
            .key = key_of(name),
            .name = arena_strdup(&module->arena, name),
            .address = symbol->address,
            .is_vtable = is_vtable,
        };
        vec_push(symbols, found);
    }
    vec_sort(symbols, compare_symbols);
    vec_unique(symbols, compare_symbols);
}

/* Maps the key of each name to its definition, or to NULL if it has several. */
static void list_definitions(struct module *module, struct table *definitions)
{
    struct table counts = {0};
    vec_each (type, &module->index.types) {
        uint64_t key = key_of(index_string(&module->index, type->name));
        bool is_first = !table_slot(&counts, key)->number++;
        table_slot(definitions, key)->pointer = is_first ? (void *)type : NULL;
    }
    table_deinit(&counts);
}

/* Classes of several source files may have one name, and then nothing tells them apart. */
static bool has_namesakes(const struct class_symbol *symbols, size_t count)
{
    return count > 2 || (count == 2 && symbols[0].is_vtable == symbols[1].is_vtable);
}

/* A linker may merge equal vtables, which then stand for none of their classes. */
static bool shares_address(const struct module *module, const struct class_symbol *symbol)
{
    ix_symbols all = index_symbols_at(&module->index, symbol->address);
    vec_each (other, &all)
        if (other->name != all.at->name && other->size)
            return true;
    return false;
}

/* Whether the word after the offset to the top is null, as it is without RTTI. Even then, a class
 * has a type_info if it is thrown. A word that the loader fills may be null too, and then only adds
 * a case that never applies. */
static bool lacks_type_info(struct module *module, link_addr vtable)
{
    link_addr slot = vtable + VTABLE_HEADER - sizeof(uint64_t);
    struct cursor word = cursor_at(elf_bytes_at(module->elf, slot), 0);
    return !cursor_uint(&word, sizeof(uint64_t));
}

/* 0 if the symbol gives none. */
static link_addr identity_of(struct module *module, const struct class_symbol *symbol)
{
    if (shares_address(module, symbol))
        return 0;
    if (!symbol->is_vtable)
        return symbol->address;
    return lacks_type_info(module, symbol->address) ? symbol->address + VTABLE_HEADER : 0;
}

static struct type *defined_class(struct module *module, const struct ix_name *definition)
{
    if (!definition)
        return NULL;

    struct die die = dwarf_die(&module->dwarf, definition->die);
    return tag_is_record(die_tag(die)) ? type_from_die(module, die) : NULL;
}

static struct cxx_classes list_classes(struct module *module)
{
    AUTO_VEC class_symbols symbols = {0};
    list_symbols(module, &symbols);
    struct table definitions = {0};
    list_definitions(module, &definitions);

    AUTO_VEC VEC(struct cxx_class) classes = {0};
    for (size_t first = 0, end = 0; first < symbols.count; first = end) {
        uint64_t key = symbols.at[first].key;
        while (end < symbols.count && symbols.at[end].key == key)
            end++;

        struct type *type = defined_class(module, table_get(&definitions, key).pointer);
        if (!type || has_namesakes(&symbols.at[first], end - first))
            continue;

        for (const struct class_symbol *symbol = &symbols.at[first]; symbol < symbols.at + end;
             symbol++) {
            struct cxx_class class = {
                .identity = identity_of(module, symbol), .name = symbol->name, .type = type};
            if (class.identity)
                vec_push(&classes, class);
        }
    }

    table_deinit(&definitions);
    return (struct cxx_classes){.at = vec_keep(&module->arena, &classes), .count = classes.count};
}

const struct cxx_classes *cxx_classes_of(struct module *module)
{
    uintptr_t key = (uintptr_t)&module->index.types;
    struct cxx_classes *known = table_get(&module->derived, key).pointer;
    if (known)
        return known;

    struct cxx_classes classes = list_classes(module);
    known = arena_copy(&module->arena, &classes, 1, sizeof(classes));
    table_slot(&module->derived, key)->pointer = known;
    return known;
}
