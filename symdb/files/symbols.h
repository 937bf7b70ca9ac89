/* Symbol tables and dynamic relocations, read in place. Strings point into the file. */
#pragma once

#include "symdb/files/elf_file.h"

struct elf_symbol {
    const char *name;
    const char *version; /* or NULL */
    bool is_default_version;
    Elf64_Sym entry;
};

typedef void elf_symbol_fn(void *context, const struct elf_symbol *symbol);
/* The defined symbols of .symtab and .dynsym. */
void elf_each_symbol(const struct elf_file *file, elf_symbol_fn *visit, void *context);

struct elf_relocation {
    link_addr slot;
    uint32_t type;
    int64_t addend;
    const char *name; /* "" if it has no symbol */
    Elf64_Sym symbol;
};
typedef VEC(struct elf_relocation) elf_relocations;

/* The dynamic relocations but those of `skipped_type`, by slot. */
void elf_list_relocations(const struct elf_file *file, uint32_t skipped_type,
                          elf_relocations *list);
bool elf_has_relocation(const struct elf_file *file, uint32_t type, int64_t addend);
/* The first value of a tag in the dynamic section, or 0. */
uint64_t elf_dynamic_value(const struct elf_file *file, int64_t tag);
