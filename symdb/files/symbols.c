#include "symdb/files/symbols.h"

enum {
    VERSION_HIDDEN = 0x8000, /* in a symbol's version: it is not the default one */
    MOST_VERSIONS = 1024,
};

/* Tables need not be aligned in a damaged file, so records are copied out. */
static bool read_record(struct bytes table, uint64_t offset, void *record, size_t size)
{
    struct bytes bytes = bytes_part(table, offset, size);
    if (bytes.data)
        memcpy(record, bytes.data, size);
    return bytes.data != NULL;
}

/* Fills in `names`, by the versions' numbers. */
static void name_versions(const struct elf_file *file, const char *names[MOST_VERSIONS])
{
    const struct section *section = elf_section(file, ".gnu.version_d");
    if (!section)
        return;

    struct bytes strings = elf_linked_bytes(file, section);
    Elf64_Verdef definition;
    for (uint64_t at = 0; read_record(section->bytes, at, &definition, sizeof(definition));
         at += definition.vd_next) {
        bool is_wanted = definition.vd_ndx < MOST_VERSIONS && !(definition.vd_flags & VER_FLG_BASE);
        Elf64_Verdaux first;
        if (is_wanted && read_record(section->bytes, at + definition.vd_aux, &first, sizeof(first)))
            names[definition.vd_ndx] = bytes_string(strings, first.vda_name);

        if (!definition.vd_next)
            break;
    }
}

static bool read_symbol(struct bytes table, uint64_t index, Elf64_Sym *entry)
{
    return read_record(table, index * sizeof(*entry), entry, sizeof(*entry));
}

static void each_in_table(const struct elf_file *file, const struct section *table,
                          elf_symbol_fn *visit, void *context)
{
    const char *version_names[MOST_VERSIONS] = {0};
    struct bytes versions = {0};
    if (table->header.sh_type == SHT_DYNSYM) {
        versions = elf_section_bytes(file, ".gnu.version");
        name_versions(file, version_names);
    }

    struct bytes strings = elf_linked_bytes(file, table);
    struct elf_symbol symbol;
    for (uint64_t i = 1; read_symbol(table->bytes, i, &symbol.entry); i++) {
        symbol.name = bytes_string(strings, symbol.entry.st_name);
        if (!symbol.name || !*symbol.name || symbol.entry.st_shndx == SHN_UNDEF)
            continue;

        uint16_t version = 0;
        read_record(versions, i * sizeof(version), &version, sizeof(version));
        symbol.is_default_version = !(version & VERSION_HIDDEN);
        version &= (uint16_t)~VERSION_HIDDEN;
        symbol.version = version < MOST_VERSIONS ? version_names[version] : NULL;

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
    struct elf_relocation relocation = {
        .slot = entry->r_offset,
        .type = ELF64_R_TYPE(entry->r_info),
        .addend = entry->r_addend,
        .name = "",
    };
    if (section->header.sh_link >= file->sections.count)
        return relocation;

    const struct section *symbols = &file->sections.at[section->header.sh_link];
    if (read_symbol(symbols->bytes, ELF64_R_SYM(entry->r_info), &relocation.symbol)) {
        struct bytes strings = elf_linked_bytes(file, symbols);
        relocation.name = bytes_string(strings, relocation.symbol.st_name) ?: "";
    }
    return relocation;
}

static bool holds_dynamic_relocations(const struct section *section)
{
    return section->header.sh_type == SHT_RELA && section->header.sh_flags & SHF_ALLOC;
}

static bool read_relocation(const struct section *section, uint64_t index, Elf64_Rela *entry)
{
    return read_record(section->bytes, index * sizeof(*entry), entry, sizeof(*entry));
}

bool elf_has_relocation(const struct elf_file *file, uint32_t type, int64_t addend)
{
    vec_each (section, &file->sections) {
        if (!holds_dynamic_relocations(section))
            continue;

        Elf64_Rela entry;
        for (uint64_t i = 0; read_relocation(section, i, &entry); i++)
            if (entry.r_addend == addend && ELF64_R_TYPE(entry.r_info) == type)
                return true;
    }
    return false;
}

void elf_list_relocations(const struct elf_file *file, uint32_t skipped_type, elf_relocations *list)
{
    vec_each (section, &file->sections) {
        if (!holds_dynamic_relocations(section))
            continue;

        Elf64_Rela entry;
        for (uint64_t i = 0; read_relocation(section, i, &entry); i++)
            if (ELF64_R_TYPE(entry.r_info) != skipped_type)
                vec_push(list, describe(file, section, &entry));
    }
    vec_sort(list, compare_leading_u64);
}

uint64_t elf_dynamic_value(const struct elf_file *file, int64_t tag)
{
    const Elf64_Phdr *segment = elf_segment_of_type(file, PT_DYNAMIC);
    if (!segment)
        return 0;

    struct bytes table = bytes_part(file->image, segment->p_offset, segment->p_filesz);
    Elf64_Dyn entry;
    for (uint64_t at = 0; read_record(table, at, &entry, sizeof(entry)); at += sizeof(entry)) {
        if (entry.d_tag == DT_NULL)
            break;
        if (entry.d_tag == tag)
            return entry.d_un.d_val;
    }
    return 0;
}
