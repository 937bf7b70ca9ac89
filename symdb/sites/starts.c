#include "symdb/sites/starts.h"

#include "symdb/index/mapping.h"
#include "symdb/sites/insns.h"

enum {
    FARTHEST_DECODING = 64 << 20, /* bytes that are decoded to check one start */
    WIDEST_PADDING = 64,
    MOST_NESTED_SYMBOLS = 8
};

/* Code that starts before the address in question. Only padding is known to follow its end. */
struct earlier_code {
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

static bool find_by_unwind_entry(const struct index *index, link_addr address,
                                 struct earlier_code *earlier)
{
    size_t after =
        count_below(index->extents.at, index->extents.count, sizeof(struct range), address);
    if (!after)
        return false;
    *earlier = (struct earlier_code){.range = index->extents.at[after - 1], .has_size = true};
    return true;
}

/* The outermost of the symbols that hold the address, or else the nearest. */
static bool find_by_symbol(const struct index *index, link_addr address,
                           struct earlier_code *earlier)
{
    bool found = false;
    link_addr below = address;

    for (int i = 0; i < MOST_NESTED_SYMBOLS; i++) {
        ix_symbols symbols = index_symbols_before(index, below - 1);
        if (!symbols.count)
            break;
        below = symbols.at->address;

        uint32_t size = symbols_largest_size(symbols);
        if (!found || address < below + size) {
            earlier->range.low = below;
            earlier->range.high = size ? below + size : address;
            earlier->has_size = size > 0;
        }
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

/* Whether decoding the earlier code gives an instruction that the address is inside. */
static bool runs_over(const struct subprogram *subprogram, struct earlier_code earlier,
                      link_addr address)
{
    struct module *module = subprogram->module;
    bool is_inside = address < earlier.range.high || !earlier.has_size;
    link_addr at = is_inside ? earlier.range.low : earlier.range.high;
    if (address - at > (is_inside ? FARTHEST_DECODING : WIDEST_PADDING))
        return false;

    bool must_run_straight = !earlier.has_size || is_seconded(subprogram, address);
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
    struct earlier_code earlier;

    if (!is_in_code_section(subprogram->module->elf, address))
        return true;
    if (find_by_unwind_entry(index, address, &earlier) && runs_over(subprogram, earlier, address))
        return true;
    return find_by_symbol(index, address, &earlier) && runs_over(subprogram, earlier, address);
}
