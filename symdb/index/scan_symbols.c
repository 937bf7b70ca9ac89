/* What is known of functions without DWARF: symbols, and the extents in .eh_frame. */
#include <elfutils/libdw.h>

#include "symdb/base/text.h"
#include "symdb/files/symbols.h"
#include "symdb/index/findings.h"
#include "symdb/index/rust_names.h"
#include "symdb/index/spelling.h"

struct symbol_scan {
    struct findings *found;
    const struct elf_file *binary;
};

static void add_symbol(void *context, const struct elf_symbol *symbol)
{
    struct symbol_scan *scan = context;
    const Elf64_Sym *entry = &symbol->entry;
    unsigned type = ELF64_ST_TYPE(entry->st_info);
    uint32_t flags = ELF64_ST_BIND(entry->st_info) == STB_LOCAL ? 0 : SYMBOL_GLOBAL;
    /* LLVM 14 to 19 give the parts of a split function no type. */
    bool is_part = type == STT_NOTYPE && entry->st_size && symbol_owner_length(symbol->name);
    if (type == STT_FUNC || type == STT_GNU_IFUNC || is_part) {
        /* mold gives PLT stubs symbols. */
        if (!elf_is_code(scan->binary, entry->st_value) || strstr(symbol->name, "$plt"))
            return;
        flags |= SYMBOL_CODE | (type == STT_GNU_IFUNC ? SYMBOL_INDIRECT : 0);
    } else if (type == STT_TLS) {
        flags |= SYMBOL_THREAD;
    } else if (type != STT_OBJECT || entry->st_shndx == SHN_ABS) {
        return;
    }
    /* .symtab spells a version into the name; .dynsym has it too, and apart. */
    struct arena *arena = &scan->found->strings.arena;
    const char *name = arena_strndup(arena, symbol->name, 1 + strcspn(symbol->name + 1, "@"));
    const char *version =
        symbol->version ? string_set_keep(&scan->found->strings, symbol->version) : "";
    flags |= symbol->version && symbol->is_default_version ? SYMBOL_DEFAULT_VERSION : 0;
    vec_push(&scan->found->symbols,
             (struct found_symbol){entry->st_value, name, version,
                                   (uint32_t)MIN(entry->st_size, UINT32_MAX), flags});
}

void scan_symbol_table(struct findings *found, const struct elf_file *file,
                       const struct elf_file *binary)
{
    struct symbol_scan scan = {found, binary};
    elf_each_symbol(file, add_symbol, &scan);
}

/* Versioned symbols come before their bare repeats. */
static int compare_symbols(const void *a, const void *b)
{
    const struct found_symbol *x = a, *y = b;
    return ORDER(x->address, y->address) ?: strcmp(x->name, y->name) ?: strcmp(y->version, x->version) ?: ORDER(y->flags, x->flags) ?: ORDER(y->size, x->size);
}

static int compare_repeats(const void *kept, const void *next)
{
    const struct found_symbol *x = kept, *y = next;
    return x->address != y->address || !equal(x->name, y->name) ||
           (*y->version && !equal(x->version, y->version));
}

static int compare_bodies(const void *a, const void *b)
{
    const struct ix_body *x = a, *y = b;
    return ORDER(x->low, y->low) ?: ORDER(x->size, y->size) ?: ORDER(x->die.unit, y->die.unit) ?: ORDER(x->die.offset, y->die.offset);
}

static void name_function(struct findings *found, const struct found_symbol *symbol)
{
    AUTO_FREE char *name = symbol_plain_name(symbol->name);
    AUTO_FREE char *key = name_key(name);
    uint32_t flags =
        FUNCTION_FROM_SYMBOL | (symbol->flags & SYMBOL_INDIRECT ? FUNCTION_INDIRECT : 0);
    struct found_function described = {0};
    size_t i =
        count_below(found->bodies.at, found->bodies.count, sizeof(struct ix_body), symbol->address);
    for (; i < found->bodies.count && found->bodies.at[i].low == symbol->address &&
           !(flags & FUNCTION_INDIRECT);
         i++) {
        const struct found_function *function = &found->functions.at[found->bodies.at[i].function];
        /* Go's symbols add the calling convention to the name. */
        if (equal(function->key, key) ||
            (ends_with(key, ".abi0") && starts_with(key, function->key)))
            return;
        described = described.name ? described : *function;
    }
    flags |= is_rust_symbol(symbol->name) ? FUNCTION_RUST : 0;
    uint32_t number = findings_function(found, name, described.file, described.line, flags);
    vec_push(&found->instances, (struct found_instance){symbol->address, number, 0});
}

/* DWARF may list a function's cold part first, and the function is a copy all the same. */
static bool is_copy(const struct findings *found, const struct found_instance *instance,
                    const struct found_symbol *continuation)
{
    return continuation->flags & SYMBOL_PART && !strstr(continuation->name, ".part.") &&
           !symbol_continues_call(found->functions.at[instance->function].name);
}

void reconcile_symbols(struct findings *found)
{
    struct table continuations = {0};
    vec_sort(&found->bodies, compare_bodies);
    vec_sort(&found->symbols, compare_symbols);
    vec_unique(&found->symbols, compare_repeats);
    find_parts(found);

    vec_each (symbol, &found->symbols) {
        if (!(symbol->flags & SYMBOL_CODE))
            continue;
        if (symbol->flags & SYMBOL_PART || symbol_continues_call(symbol->name))
            table_slot(&continuations, symbol->address)->pointer = symbol;
        else
            name_function(found, symbol);
    }

    size_t kept = 0;
    vec_each (instance, &found->instances) {
        const struct found_symbol *continuation =
            instance->inlined ? NULL : table_get(&continuations, instance->entry).pointer;
        if (!continuation || is_copy(found, instance, continuation))
            found->instances.at[kept++] = *instance;
    }
    found->instances.count = kept;
    table_deinit(&continuations);
}

/* Whether the entries of this CIE start with a 4-byte relative address and size, as every
 * compiler writes them. Those of signal trampolines start a byte early, and are not taken. */
static bool has_plain_addresses(const Dwarf_CIE *cie)
{
    bool last_is_encoding = *cie->augmentation == 'z' && ends_with(cie->augmentation, "R") &&
                            cie->augmentation_data_size;
    return last_is_encoding && cie->augmentation_data[cie->augmentation_data_size - 1] ==
                                   (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
}

void scan_frames(struct findings *found, const struct elf_file *binary)
{
    const struct section *section = elf_section(binary, ".eh_frame");
    if (!section)
        return;
    Elf_Data data = {.d_buf = (void *)section->bytes.data, .d_size = section->bytes.size};
    struct table plain = {0};
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0, next;
         !dwarf_next_cfi(binary->header.e_ident, &data, true, at, &next, &entry) && next > at;
         at = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            table_slot(&plain, at)->number = 1 + has_plain_addresses(&entry.cie);
        } else if (table_get(&plain, entry.fde.CIE_pointer).number == 2) {
            uint64_t position = (uint64_t)(entry.fde.start - section->bytes.data);
            struct cursor c = cursor_at(section->bytes, position);
            link_addr low = section->header.sh_addr + position + (uint64_t)cursor_int(&c, 4);
            uint64_t size = cursor_uint(&c, 4);
            if (size && elf_is_code(binary, low))
                vec_push(&found->extents, (struct range){low, low + size});
        }
    }
    table_deinit(&plain);
}
