#include "symdb/sites/starts.h"

#include "symdb/index/mapping.h"
#include "symdb/sites/insns.h"

enum {
    FARTHEST_WITNESS = 64 << 20,
    WIDEST_PADDING = 64,
    MOST_NESTED_SYMBOLS = 8
};

/* Code that starts before the address in question. Past its end, only padding is
 * known to follow. */
struct witness {
    struct range range;
    bool has_size; /* else it is believed only as far as control runs straight on */
};

/* Some linkers put read-only data in the executable segment. */
static bool is_in_code_section(const struct elf_file *elf, link_addr address)
{
    bool has_code_sections = false;
    vec_each (section, &elf->sections) {
        if (!(section->header.sh_flags & SHF_EXECINSTR))
            continue;
        if (address - section->header.sh_addr < section->header.sh_size)
            return true;
        has_code_sections = true;
    }
    return !has_code_sections;
}

static bool find_unwind_witness(const struct index *index, link_addr address,
                                struct witness *witness)
{
    size_t after =
        count_below(index->extents.at, index->extents.count, sizeof(struct range), address);
    if (!after)
        return false;
    *witness = (struct witness){index->extents.at[after - 1], .has_size = true};
    return true;
}

/* The outermost of the symbols that hold the address, or else the nearest. */
static bool find_symbol_witness(const struct index *index, link_addr address,
                                struct witness *witness)
{
    bool found = false;
    link_addr below = address;

    for (int i = 0; i < MOST_NESTED_SYMBOLS; i++) {
        ix_symbols symbols = index_symbols_before(index, below - 1);
        if (!symbols.count)
            break;
        below = symbols.at->address;

        uint32_t size = symbols_largest_size(symbols);
        if (!found || address < below + size)
            *witness = (struct witness){{below, size ? below + size : address}, size > 0};
        found = true;
    }
    return found;
}

/* Where two sources agree on a start, what seems to run over it may be data. */
static bool is_seconded(const struct subprogram *subprogram, link_addr address)
{
    const struct index *index = &subprogram->module->index;
    const struct range *extent = index_extent_at(index, address);
    bool has_symbol = index_symbols_at(index, address).count;
    bool has_extent = extent && extent->low == address;
    return (subprogram->scopes != NULL) + has_symbol + has_extent >= 2;
}

static bool runs_over(const struct subprogram *subprogram, struct witness witness,
                      link_addr address)
{
    struct module *module = subprogram->module;
    bool is_inside = address < witness.range.high || !witness.has_size;
    link_addr at = is_inside ? witness.range.low : witness.range.high;
    if (address - at > (is_inside ? FARTHEST_WITNESS : WIDEST_PADDING))
        return false;

    bool must_run_straight = !witness.has_size || is_seconded(subprogram, address);
    struct insn insn = {.flow = FLOW_NEXT};
    for (; at < address; at += insn.length) {
        if (must_run_straight && !insn_falls_through(&insn))
            return false;
        if (module_data_at(module, at) ||
            !decoder_decode(&module->decoder, elf_bytes_at(module->elf, at), at, &insn))
            return false;
        if (!is_inside && !insn.is_padding)
            return false;
    }
    return at > address;
}

bool start_is_refuted(const struct subprogram *subprogram, link_addr address)
{
    const struct index *index = &subprogram->module->index;
    struct witness witness;

    if (!is_in_code_section(subprogram->module->elf, address))
        return true;
    if (find_unwind_witness(index, address, &witness) && runs_over(subprogram, witness, address))
        return true;
    return find_symbol_witness(index, address, &witness) && runs_over(subprogram, witness, address);
}
