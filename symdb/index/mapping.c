#include "symdb/index/mapping.h"

#include "symdb/files/symbols.h"

/* A mapping symbol. */
struct mark {
    link_addr address;
    bool is_data;
};

struct mapping_marks {
    const struct mark *at;
    size_t count;
};

struct mark_scan {
    const struct elf_file *elf;
    VEC(struct mark) marks;
};

/* Marks of thread-local and debug sections are offsets, which may equal an address in the code. */
static bool is_in_code(const struct elf_file *elf, const Elf64_Sym *symbol)
{
    return symbol->st_shndx < elf->sections.count &&
           elf->sections.at[symbol->st_shndx].header.sh_flags & SHF_EXECINSTR;
}

/* A mapping symbol may have a dot and any text after its name. */
static bool is_called(const char *symbol, const char *name)
{
    size_t length = strlen(name);
    return starts_with(symbol, name) && (!symbol[length] || symbol[length] == '.');
}

static void add_mark(void *context, const struct elf_symbol *symbol)
{
    struct mark_scan *scan = context;
    const char *name = symbol->name;
    bool is_data = is_called(name, "$d");
    bool is_code = is_called(name, "$x");

    if ((is_data || is_code) && is_in_code(scan->elf, &symbol->entry)) {
        struct mark mark = {.address = symbol->entry.st_value, .is_data = is_data};
        vec_push(&scan->marks, mark);
    }
}

/* Where empty data meets code, the code comes last and so counts. */
static int compare_marks(const void *a, const void *b)
{
    const struct mark *x = a, *y = b;
    return ORDER(x->address, y->address) ?: ORDER(y->is_data, x->is_data);
}

static const struct mapping_marks *module_marks(struct module *module)
{
    if (module->marks)
        return module->marks;

    struct mark_scan scan = {.elf = module->elf};
    elf_each_symbol(module->elf, add_mark, &scan);
    vec_sort(&scan.marks, compare_marks);

    module->marks = arena_new(&module->arena, struct mapping_marks);
    module->marks->at = vec_keep(&module->arena, &scan.marks);
    module->marks->count = scan.marks.count;
    free(scan.marks.at);
    return module->marks;
}

static uint64_t marked_data_at(struct module *module, link_addr address)
{
    const struct mapping_marks *marks = module_marks(module);
    size_t next = count_below(marks->at, marks->count, sizeof(struct mark), address + 1);
    if (!next || !marks->at[next - 1].is_data)
        return 0;

    link_addr end = next < marks->count ? marks->at[next].address : UINT64_MAX;
    return end - address;
}

static uint64_t object_at(const struct index *index, link_addr address)
{
    ix_symbols symbols = index_symbols_at(index, address);
    uint64_t size = 0;

    vec_each (symbol, &symbols) {
        if (symbol->flags & SYMBOL_CODE)
            return 0;
        /* The address of a thread-local is an offset. */
        if (!(symbol->flags & SYMBOL_THREAD))
            size = MAX(size, symbol->size);
    }
    return size;
}

uint64_t module_data_at(struct module *module, link_addr address)
{
    uint64_t marked = module->arch->has_mapping_symbols ? marked_data_at(module, address) : 0;
    return marked ?: object_at(&module->index, address);
}
