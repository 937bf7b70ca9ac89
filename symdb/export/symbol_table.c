#include "symdb/export/symbol_table.h"

#include <ctype.h>

/* It is added if the name is new. */
static struct name_use *use_of_name(struct symbol_table *table, const char *name)
{
    union table_value *slot = table_slot(&table->uses, hash_string(name, 0));
    if (!slot->pointer)
        slot->pointer = arena_new(&table->arena, struct name_use);
    return slot->pointer;
}

static void add_symbol(struct symbol_table *table, struct table_symbol symbol)
{
    vec_push(&table->symbols, symbol);

    struct name_use *use = use_of_name(table, symbol.name);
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

        struct table_symbol symbol = {
            .name = arena_strdup(&table->arena, name),
            .address = entry.st_value,
            .size = entry.st_size,
            .type = ELF64_ST_TYPE(entry.st_info),
            .is_import = entry.st_shndx == SHN_UNDEF,
        };
        add_symbol(table, symbol);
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
    for (const char *at = name; *at; at++) {
        bool is_letter_or_digit = isascii(*at) && isalnum((uint8_t)*at);
        if (!is_letter_or_digit && !strchr("_.$@", *at))
            return false;
    }
    return !isdigit((uint8_t)*name);
}
