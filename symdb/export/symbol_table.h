/* A file's symbols as a tracer that finds its sites by name sees them: in the file's order, with
 * names as they are stored, and imports included. */
#pragma once

#include "symdb/base/table.h"
#include "symdb/files/elf_file.h"

struct table_symbol {
    const char *name;
    link_addr address;
    uint64_t size;
    unsigned type; /* STT_ */
    bool is_import;
};

/* What the symbols of one name have in common. */
struct name_use {
    link_addr first; /* of the first that has an address; 0 if none has */
    uint64_t first_size;
    link_addr function; /* of the first function that the file defines; 0 if there is none */
    bool is_ambiguous;  /* it defines another at another address */
    bool is_imported;
};

/* A zeroed table is empty. */
struct symbol_table {
    VEC(struct table_symbol) symbols;
    struct table uses; /* of struct name_use, by the name's hash */
    struct arena arena;
};

/* Appends the file's .symtab and .dynsym. The file may then be closed. */
void symbol_table_add(struct symbol_table *table, const struct elf_file *file);
void symbol_table_deinit(struct symbol_table *table);
/* All zero if no symbol has the name. */
struct name_use symbol_table_find(const struct symbol_table *table, const char *name);
bool symbol_covers(const struct table_symbol *symbol, link_addr address);
/* Whether the name needs no escapes in any tracer's language, and can't be taken for a number. */
bool symbol_name_is_plain(const char *name);
