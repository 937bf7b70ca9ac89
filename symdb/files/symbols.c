#include "symdb/files/symbols.h"

enum {
    VERSION_HIDDEN = 0x8000
};

/* Tables need not be aligned in a damaged file, so records are copied out. */
static bool read_record(struct bytes table, uint64_t offset, void *record, size_t size)
{
    struct bytes bytes = bytes_part(table, offset, size);
    if (bytes.data)
        memcpy(record, bytes.data, size);
    return bytes.data != NULL;
}

static void name_versions(const struct elf_file *file, const char **names, size_t room)
{
    const struct section *section = elf_section(file, ".gnu.version_d");
    Elf64_Verdef definition;
    Elf64_Verdaux first;
    for (uint64_t at = 0;
         section && read_record(section->bytes, at, &definition, sizeof(definition));
         at += definition.vd_next) {
        if (definition.vd_ndx < room && !(definition.vd_flags & VER_FLG_BASE) &&
            read_record(section->bytes, at + definition.vd_aux, &first, sizeof(first)))
            names[definition.vd_ndx] =
                bytes_string(elf_linked_bytes(file, section), first.vda_name);
        if (!definition.vd_next)
            break;
    }
}

static void each_in_table(const struct elf_file *file, const struct section *table,
                          elf_symbol_fn *visit, void *context)
{
    const char *version_names[1024] = {0};
    struct bytes strings = elf_linked_bytes(file, table), versions = {0};
    if (table->header.sh_type == SHT_DYNSYM) {
        versions = elf_section_bytes(file, ".gnu.version");
        name_versions(file, version_names, COUNT_OF(version_names));
    }
    struct elf_symbol symbol;
    for (uint64_t i = 1;
         read_record(table->bytes, i * sizeof(Elf64_Sym), &symbol.entry, sizeof(Elf64_Sym)); i++) {
        uint16_t version = 0;
        read_record(versions, i * sizeof(version), &version, sizeof(version));
        symbol.is_default_version = !(version & VERSION_HIDDEN);
        version &= (uint16_t)~VERSION_HIDDEN;
        symbol.version = version < COUNT_OF(version_names) ? version_names[version] : NULL;
        symbol.name = bytes_string(strings, symbol.entry.st_name);
        if (symbol.name && *symbol.name && symbol.entry.st_shndx != SHN_UNDEF)
            visit(context, &symbol);
    }
}

void elf_each_symbol(const struct elf_file *file, elf_symbol_fn *visit, void *context)
{
    vec_each (section, &file->sections)
        if (section->header.sh_type == SHT_SYMTAB || section->header.sh_type == SHT_DYNSYM)
            each_in_table(file, section, visit, context);
}

static struct elf_relocation describe(const struct elf_file *file, const struct section *section,
                                      const Elf64_Rela *entry)
{
    struct elf_relocation relocation = {entry->r_offset, ELF64_R_TYPE(entry->r_info),
                                        entry->r_addend, ""};
    size_t link = section->header.sh_link;
    if (link < file->sections.count &&
        read_record(file->sections.at[link].bytes, ELF64_R_SYM(entry->r_info) * sizeof(Elf64_Sym),
                    &relocation.symbol, sizeof(Elf64_Sym)))
        relocation.name = bytes_string(elf_linked_bytes(file, &file->sections.at[link]),
                                       relocation.symbol.st_name)
                              ?: "";
    return relocation;
}

bool elf_has_relocation(const struct elf_file *file, uint32_t type, int64_t addend)
{
    Elf64_Rela entry;
    vec_each (section, &file->sections) {
        bool is_dynamic =
            section->header.sh_type == SHT_RELA && section->header.sh_flags & SHF_ALLOC;
        for (uint64_t at = 0; is_dynamic && read_record(section->bytes, at, &entry, sizeof(entry));
             at += sizeof(entry))
            if (entry.r_addend == addend && ELF64_R_TYPE(entry.r_info) == type)
                return true;
    }
    return false;
}

void elf_list_relocations(const struct elf_file *file, uint32_t skipped_type, elf_relocations *list)
{
    Elf64_Rela entry;
    vec_each (section, &file->sections) {
        if (section->header.sh_type != SHT_RELA || !(section->header.sh_flags & SHF_ALLOC))
            continue;
        for (uint64_t at = 0; read_record(section->bytes, at, &entry, sizeof(entry));
             at += sizeof(entry))
            if (ELF64_R_TYPE(entry.r_info) != skipped_type)
                vec_push(list, describe(file, section, &entry));
    }
    vec_sort(list, compare_leading_u64);
}

uint64_t elf_dynamic_value(const struct elf_file *file, int64_t tag)
{
    const Elf64_Phdr *segment = elf_segment_of_type(file, PT_DYNAMIC);
    struct bytes table =
        segment ? bytes_part(file->image, segment->p_offset, segment->p_filesz) : (struct bytes){0};
    Elf64_Dyn entry;
    for (uint64_t at = 0; read_record(table, at, &entry, sizeof(entry)) && entry.d_tag != DT_NULL;
         at += sizeof(entry))
        if (entry.d_tag == tag)
            return entry.d_un.d_val;
    return 0;
}
