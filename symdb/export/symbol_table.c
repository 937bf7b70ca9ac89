#include "symdb/export/symbol_table.h"

#include <ctype.h>

static void add_symbol(struct symbol_table *table, struct table_symbol symbol)
{
    vec_push(&table->symbols, symbol);
    union table_value *slot = table_slot(&table->uses, hash_string(symbol.name, 0));
    if (!slot->pointer)
        slot->pointer = arena_new(&table->arena, struct name_use);
    struct name_use *use = slot->pointer;

    if (!use->first) {
        use->first = symbol.address;
        use->first_size = symbol.size;
    }
    if (symbol.type != STT_FUNC)
        return;
    if (symbol.is_import)
        use->is_imported = true;
    else if (!use->function)
        use->function = symbol.address;
    else if (use->function != symbol.address)
        use->is_ambiguous = true;
}

static void add_section(struct symbol_table *table, struct bytes entries, struct bytes strings)
{
    Elf64_Sym entry;
    for (size_t i = 0; i < entries.size / sizeof(entry); i++) {
        memcpy(&entry, entries.data + i * sizeof(entry), sizeof(entry));
        const char *name = bytes_string(strings, entry.st_name);
        if (!name || !*name)
            continue;
        add_symbol(table, (struct table_symbol){
                              .name = arena_strdup(&table->arena, name),
                              .address = entry.st_value,
                              .size = entry.st_size,
                              .type = ELF64_ST_TYPE(entry.st_info),
                              .is_import = entry.st_shndx == SHN_UNDEF,
                          });
    }
}

void symbol_table_add(struct symbol_table *table, const struct elf_file *file)
{
    vec_each (section, &file->sections)
        if (section->header.sh_type == SHT_SYMTAB || section->header.sh_type == SHT_DYNSYM)
            add_section(table, section->bytes, elf_linked_bytes(file, section));
}

void symbol_table_deinit(struct symbol_table *table)
{
    free(table->symbols.at);
    table_deinit(&table->uses);
    arena_deinit(&table->arena);
}

struct name_use symbol_table_find(const struct symbol_table *table, const char *name)
{
    const struct name_use *use = table_get(&table->uses, hash_string(name, 0)).pointer;
    return use ? *use : (struct name_use){0};
}

bool symbol_covers(const struct table_symbol *symbol, link_addr address)
{
    return symbol->address && address >= symbol->address &&
           address - symbol->address < symbol->size;
}

bool symbol_name_is_plain(const char *name)
{
    for (const char *c = name; *c; c++)
        if (!isascii(*c) || !(isalnum((unsigned char)*c) || strchr("_.$@", *c)))
            return false;
    return !isdigit((unsigned char)*name);
}
