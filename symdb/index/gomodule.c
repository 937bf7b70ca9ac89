#include "symdb/index/gomodule.h"

#include "symdb/arch/arch.h"
#include "symdb/files/symbols.h"

enum {
    SAMPLED_FUNCTIONS = 128,
    SAMPLED_INSTRUCTIONS = 256,
    GOOD_CALLS_PER_STRAY = 3, /* the fewest that count as agreement */
};

struct go_slice {
    uint64_t address, length, capacity;
};

/* The start of runtime.moduledata, which is the same from Go 1.16 on. */
struct moduledata {
    link_addr header;
    struct go_slice names, units, files, values, functions, entries;
    link_addr buckets, lowest_pc, highest_pc, text;
};

struct pointer {
    link_addr slot, value;
};
typedef VEC(struct pointer) pointer_list;

static bool has_go_sections(const struct elf_file *file)
{
    return elf_section(file, ".gopclntab") || elf_section(file, ".noptrdata");
}

/* What the loader will store where. lld leaves those words 0 in the file. */
static void list_relocated_pointers(const struct elf_file *file, pointer_list *pointers)
{
    struct bytes table = elf_bytes_at(file, elf_dynamic_value(file, DT_RELA));
    table = bytes_part(table, 0, elf_dynamic_value(file, DT_RELASZ));
    struct bytes symbols = elf_bytes_at(file, elf_dynamic_value(file, DT_SYMTAB));

    for (struct cursor entry = cursor_at(table, 0); cursor_left(&entry) >= sizeof(Elf64_Rela);) {
        link_addr slot = cursor_uint(&entry, 8);
        uint64_t symbol = ELF64_R_SYM(cursor_uint(&entry, 8));
        uint64_t addend = cursor_uint(&entry, 8);

        struct cursor st_value =
            cursor_at(symbols, symbol * sizeof(Elf64_Sym) + offsetof(Elf64_Sym, st_value));
        link_addr value = cursor_uint(&st_value, 8) + addend;
        vec_push(pointers, (struct pointer){.slot = slot, .value = value});
    }
    vec_sort(pointers, compare_leading_u64);
}

static struct moduledata relocated(const uint8_t *stored, link_addr address,
                                   const pointer_list *pointers)
{
    struct moduledata module;
    memcpy(&module, stored, sizeof(module));

    size_t i = count_below(pointers->at, pointers->count, sizeof(struct pointer), address);
    for (; i < pointers->count; i++) {
        uint64_t offset = pointers->at[i].slot - address;
        if (offset > sizeof(module) - sizeof(link_addr))
            break;
        memcpy((uint8_t *)&module + offset, &pointers->at[i].value, sizeof(link_addr));
    }
    return module;
}

/* Lengths need no relocation, so they rule out nearly every other place at once. */
static bool has_full_slices(const uint8_t *stored)
{
    struct moduledata module;
    memcpy(&module, stored, sizeof(module));
    return module.names.length && module.names.length == module.names.capacity &&
           module.entries.length && module.entries.length == module.entries.capacity;
}

/* The runtime makes the same checks when it starts. */
static bool describes_table(const struct moduledata *module, const struct go_table *table)
{
    return module->lowest_pc == go_table_entry(table, 0) &&
           module->highest_pc >= go_table_entry(table, table->count) &&
           module->entries.length > table->count;
}

static bool is_entry(const struct go_table *table, link_addr address)
{
    uint64_t low = 0, high = table->count;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (go_table_entry(table, middle) < address)
            low = middle + 1;
        else
            high = middle;
    }
    return go_table_entry(table, low) == address;
}

struct call_tally {
    unsigned to_entries, elsewhere;
};

static void tally_calls(struct decoder *decoder, const struct elf_file *file,
                        const struct go_table *table, uint64_t function, struct call_tally *tally)
{
    link_addr lowest = go_table_entry(table, 0);
    link_addr highest = go_table_entry(table, table->count);
    link_addr at = go_table_entry(table, function);
    link_addr end = go_table_entry(table, function + 1);
    struct insn insn;

    for (int i = 0; i < SAMPLED_INSTRUCTIONS && at < end; i++, at += insn.length) {
        if (!decoder_decode(decoder, elf_bytes_at(file, at), at, &insn))
            return;
        if (insn.flow != FLOW_CALL || insn.target < lowest || insn.target >= highest)
            continue;

        if (is_entry(table, insn.target))
            tally->to_entries++;
        else
            tally->elsewhere++;
    }
}

/* A check that does not rely on the table itself: calls go to the starts of functions. With the
 * right base all do but those into runtime.duffzero and duffcopy; with a wrong one few do. */
static bool code_agrees(const struct elf_file *file, const struct go_table *table)
{
    struct decoder decoder = {.arch = arch_for(file->header.e_machine)};
    struct call_tally tally = {0};

    for (uint64_t i = 0; i < table->count; i += table->count / SAMPLED_FUNCTIONS + 1)
        tally_calls(&decoder, file, table, i, &tally);
    decoder_deinit(&decoder);

    return elf_is_code(file, go_table_entry(table, 0)) &&
           elf_is_code(file, go_table_entry(table, table->count) - 1) &&
           tally.to_entries >= GOOD_CALLS_PER_STRAY * tally.elsewhere;
}

static enum go_verdict search_segment(const struct elf_file *file, const Elf64_Phdr *segment,
                                      const pointer_list *pointers, struct go_place *place)
{
    struct bytes data = elf_bytes_at(file, segment->p_vaddr);
    size_t step = _Alignof(struct moduledata);
    size_t first_aligned = -segment->p_vaddr % step;

    for (size_t at = first_aligned; at + sizeof(struct moduledata) <= data.size; at += step) {
        if (!has_full_slices(data.data + at))
            continue;

        struct moduledata module = relocated(data.data + at, segment->p_vaddr + at, pointers);
        struct go_place found = {.table = module.header, .text = module.text};
        struct go_table table;
        if (!go_table_init(&table, file, found))
            continue;

        if (!describes_table(&module, &table) || !code_agrees(file, &table))
            return GO_CONTRADICTED;
        *place = found;
        return GO_PROVEN;
    }
    return GO_ABSENT;
}

enum go_verdict go_module_find(const struct elf_file *file, struct go_place *place)
{
    if (file->sections.count && !has_go_sections(file))
        return GO_ABSENT;

    AUTO_VEC pointer_list pointers = {0};
    list_relocated_pointers(file, &pointers);

    vec_each (segment, &file->segments) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
            continue;
        enum go_verdict verdict = search_segment(file, segment, &pointers, place);
        if (verdict != GO_ABSENT)
            return verdict;
    }
    return has_go_sections(file) ? GO_UNKNOWN_LAYOUT : GO_ABSENT;
}

const char *go_verdict_reason(enum go_verdict verdict)
{
    switch (verdict) {
    case GO_UNKNOWN_LAYOUT:
        return "it is damaged, or in a layout other than that of Go 1.18 to 1.26";
    case GO_CONTRADICTED:
        return "the code is not where it says";
    default:
        return NULL;
    }
}
