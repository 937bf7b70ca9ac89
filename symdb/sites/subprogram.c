#include "symdb/sites/subprogram.h"

#include <inttypes.h>

#include "symdb/dwarf/lines.h"
#include "symdb/dwarf/lists.h"
#include "symdb/index/spelling.h"
#include "symdb/sites/lookup.h"

enum {
    DEEPEST_SCOPE = 512,
    MOST_OVERLAPPING = 64
};

/* Scopes while they are collected, linked by position. */
struct draft {
    struct scope scope;
    size_t parent, end;
};

struct scope_reader {
    struct subprogram *subprogram;
    VEC(struct draft) drafts;
    range_list ranges;
};

bool ranges_hold(const struct range *ranges, size_t count, link_addr address)
{
    for (size_t i = 0; i < count; i++)
        if (address >= ranges[i].low && address < ranges[i].high)
            return true;
    return false;
}

static void read_scope(struct scope_reader *reader, struct die die, size_t parent, int depth)
{
    size_t position = reader->drafts.count;
    reader->ranges.count = 0;
    die_ranges(die, &reader->ranges);
    struct scope scope = {die,
                          .ranges = vec_keep(&reader->subprogram->module->arena, &reader->ranges),
                          .range_count = reader->ranges.count};
    if (die_tag(die) != DW_TAG_lexical_block) {
        scope.entry = die_entry(die, scope.ranges, scope.range_count);
        scope.file = attr_path(die_inherited(die, DW_AT_decl_file));
        scope.line = (uint32_t)die_inherited(die, DW_AT_decl_line).value;
    }
    vec_push(&reader->drafts, (struct draft){scope, parent});
    die_each_child (child, die) {
        unsigned tag = die_tag(child);
        if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
            depth < DEEPEST_SCOPE)
            read_scope(reader, child, position, depth + 1);
        if (child.abbrev->has_location && !reader->subprogram->is_optimized) {
            struct attr location = die_attr(child, DW_AT_location);
            reader->subprogram->is_optimized = location.form && !attr_is_block(location);
        }
    }
    reader->drafts.at[position].end = reader->drafts.count;
}

static void read_scopes(struct subprogram *subprogram, struct die die)
{
    struct scope_reader reader = {subprogram};
    read_scope(&reader, die, 0, 0);
    struct scope *all = subprogram->scopes =
        arena_alloc(&subprogram->module->arena, reader.drafts.count, sizeof(*all));
    vec_each (draft, &reader.drafts) {
        struct scope *scope = &all[subprogram->scope_count++];
        *scope = draft->scope;
        scope->parent = scope == all ? NULL : all + draft->parent;
        scope->end = all + draft->end;
        scope->instance = scope->parent && die_tag(scope->die) == DW_TAG_lexical_block
                              ? scope->parent->instance
                              : scope;
    }
    free(reader.drafts.at);
    free(reader.ranges.at);
}

/* Linkers leave a sequence for each copy of a shared function: the subprogram's own unit wins. */
static size_t find_sequence(const struct subprogram *subprogram, link_addr address)
{
    const struct index *index = &subprogram->module->index;
    const struct ix_sequence *all = index->sequences.at;
    size_t end = count_below(all, index->sequences.count, sizeof(*all), address + 1),
           best = SIZE_MAX;
    for (size_t i = end; i-- && (all[i].range.high > address || end - i < MOST_OVERLAPPING);) {
        if (all[i].range.high <= address)
            continue;
        best = i;
        if (!subprogram->scopes || all[i].unit == subprogram->scopes->die.unit->number)
            break;
    }
    return best;
}

/* gcc records its flags, unless it is told not to. */
static bool says_unoptimized(const char *producer)
{
    const char *level = NULL;
    for (const char *at = producer; (at = strstr(at, " -O")); at++)
        level = at;
    return level ? starts_with(level, " -O0")
                 : strstr(producer, " -") && !starts_with(producer, "GNU GIMPLE");
}

/* With the marks, the rows of instructions are no statements. Without them, as under gcc 12's LTO,
 * only a row that repeats the place of the one before is none. A lone jump has only marks. */
static bool has_statement_marks(const struct rows *rows)
{
    bool has_views = false, has_one_address = true;
    for (size_t i = 1; i < rows->count; i++) {
        const struct row *row = &rows->at[i], *before = row - 1;
        bool is_repeat =
            row->line == before->line && row->column == before->column && row->file == before->file;
        if (row->line && !row->is_stmt && !is_repeat)
            return true;
        has_views |= row->view != 0;
        has_one_address &= !row->line || row->address == before->address;
    }
    return has_views && has_one_address;
}

/* So far, `is_optimized` says whether some variable has a location list. */
static void detect_optimization(struct subprogram *subprogram)
{
    const struct dw_unit *unit = subprogram->scopes ? subprogram->scopes->die.unit : NULL;
    if (!unit || !unit->producer || subprogram->language->is_handwritten)
        return;

    /* clang describes calls only when it optimizes. It has a few lists even when it does not. */
    if (strstr(unit->producer, "clang") &&
        subprogram->language->optimization_sign != OPTIMIZATION_BY_PARAMETERS) {
        bool describes_calls = die_attr(subprogram->scopes->die, DW_AT_call_all_calls).form ||
                               die_attr(subprogram->scopes->die, DW_AT_GNU_all_call_sites).form;
        subprogram->is_optimized =
            describes_calls || (subprogram->is_optimized && unit->version < 5);
    }

    /* Unoptimized code has rows that are no statements too, where one line has several blocks. */
    if (!starts_with(unit->producer, "GNU ") ||
        (!subprogram->is_optimized && says_unoptimized(unit->producer)))
        return;
    vec_each (row, &subprogram->rows)
        subprogram->is_optimized |= row->line && !row->is_stmt;
    subprogram->marks_statements =
        subprogram->is_optimized && has_statement_marks(&subprogram->rows);
}

static void read_rows(struct subprogram *subprogram)
{
    struct module *module = subprogram->module;
    AUTO_VEC VEC(struct row) own = {0};
    for (const struct range *range = subprogram->ranges;
         range < subprogram->ranges + subprogram->range_count; range++) {
        size_t sequence = find_sequence(subprogram, range->low);
        struct rows rows =
            sequence == SIZE_MAX ? (struct rows){0} : module_rows(module, (uint32_t)sequence);
        for (size_t i = count_below(rows.at, rows.count, sizeof(*rows.at), range->low);
             i < rows.count && rows.at[i].address < range->high; i++)
            vec_push(&own, rows.at[i]);
    }
    subprogram->rows = (struct rows){vec_keep(&module->arena, &own), own.count};
    detect_optimization(subprogram);
}

/* A global name is the better known, and of those the one with the fewest underscores. */
static const struct ix_symbol *best_symbol(const struct index *index, ix_symbols symbols)
{
    const struct ix_symbol *best = NULL;
    size_t best_rank = SIZE_MAX;
    vec_each (symbol, &symbols) {
        size_t rank = strspn(index_string(index, symbol->name), "_") +
                      (symbol->flags & SYMBOL_GLOBAL ? 0 : 100) +
                      (symbol->flags & (SYMBOL_INDIRECT | SYMBOL_PART) ? 200 : 0);
        if (symbol->flags & SYMBOL_CODE && rank < best_rank) {
            best = symbol;
            best_rank = rank;
        }
    }
    return best;
}

static bool has_entry_symbol(const struct index *index, link_addr address)
{
    ix_symbols symbols = index_symbols_at(index, address);
    vec_each (symbol, &symbols)
        if (symbol->flags & SYMBOL_CODE && !(symbol->flags & SYMBOL_PART))
            return true;
    return false;
}

/* DWARF need not say which range of a split function has the entry. gcc lists it first, clang 14
 * and 19 last, and BOLT sorts by address. So the symbols decide, or else where
 * the prologue ends. */
static link_addr entry_among_ranges(const struct subprogram *subprogram)
{
    const struct index *index = &subprogram->module->index;
    const struct range *end = subprogram->ranges + subprogram->range_count;
    if (subprogram->range_count < 2 || has_entry_symbol(index, subprogram->entry))
        return subprogram->entry;

    for (const struct range *range = subprogram->ranges; range < end; range++)
        if (has_entry_symbol(index, range->low))
            return range->low;

    vec_each (row, &subprogram->rows)
        for (const struct range *range = subprogram->ranges; row->prologue_end && range < end;
             range++)
            if (ranges_hold(range, 1, row->address))
                return range->low;
    return subprogram->entry;
}

static void name_by_symbol(struct subprogram *subprogram)
{
    struct module *module = subprogram->module;
    const struct ix_symbol *symbol =
        best_symbol(&module->index, index_symbols_at(&module->index, subprogram->entry));
    bool is_part = symbol && symbol->flags & SYMBOL_PART;
    subprogram->symbol = index_string(&module->index, symbol ? symbol->name : 0);
    subprogram->is_fragment = is_part || symbol_continues_call(subprogram->symbol);
    if (subprogram->name && *subprogram->name)
        return;

    AUTO_FREE char *owner =
        must_strndup(subprogram->symbol, is_part ? symbol_owner_length(subprogram->symbol)
                                                 : strlen(subprogram->symbol));
    AUTO_FREE char *name =
        symbol ? symbol_plain_name(owner) : must_format("0x%" PRIx64, subprogram->entry);
    subprogram->name = arena_strdup(&module->arena, name);
}

static void complete(struct subprogram *subprogram, const struct range *ranges, size_t count)
{
    struct module *module = subprogram->module;
    AUTO_VEC range_list sorted = {0};
    for (size_t i = 0; i < count; i++)
        if (elf_is_code(module->elf, ranges[i].low) && ranges[i].low < ranges[i].high)
            vec_push(
                &sorted,
                (struct range){ranges[i].low,
                               MIN(ranges[i].high,
                                   ranges[i].low + elf_bytes_at(module->elf, ranges[i].low).size)});
    vec_sort(&sorted, compare_leading_u64);
    for (size_t i = 1; i < sorted.count; i++)
        sorted.at[i - 1].high = MIN(sorted.at[i - 1].high, sorted.at[i].low);
    subprogram->ranges = vec_keep(&module->arena, &sorted);
    subprogram->range_count = sorted.count;
    read_rows(subprogram);

    if (subprogram->scopes)
        subprogram->entry = subprogram->scopes->entry = entry_among_ranges(subprogram);
    name_by_symbol(subprogram);
}

static struct subprogram *new_subprogram(struct module *module, uint64_t key, link_addr entry)
{
    struct subprogram *subprogram = arena_new(&module->arena, struct subprogram);
    *subprogram =
        (struct subprogram){.module = module, .entry = entry, .language = &UNSTATED_LANGUAGE};
    return table_slot(&module->subprograms, key)->pointer = subprogram;
}

struct subprogram *subprogram_of_range(struct module *module, struct range range, const char *name)
{
    uint64_t key = range.low | UINT64_C(1) << 63;
    struct subprogram *subprogram = table_get(&module->subprograms, key).pointer;
    if (subprogram)
        return subprogram;

    AUTO_VEC range_list ranges = {0};
    ix_parts parts = index_parts(&module->index, range.low);
    vec_push(&ranges, range);
    vec_each (part, &parts)
        vec_push(&ranges, part->range);

    subprogram = new_subprogram(module, key, range.low);
    subprogram->name = name;
    complete(subprogram, ranges.at, ranges.count);
    return subprogram;
}

struct subprogram *subprogram_of_instruction(struct module *module, link_addr address)
{
    struct insn insn;
    bool decodes =
        decoder_decode(&module->decoder, elf_bytes_at(module->elf, address), address, &insn);
    return subprogram_of_range(
        module, (struct range){address, address + (decodes ? insn.length : 0)}, NULL);
}

struct subprogram *subprogram_of_body(struct module *module, const struct ix_body *body)
{
    const struct index *index = &module->index;
    const char *name = body->function < index->functions.count
                           ? function_name(module, &index->functions.at[body->function])
                           : NULL;
    struct die die = dwarf_die(&module->dwarf, body->die);
    if (die_tag(die) != DW_TAG_subprogram) {
        struct subprogram *subprogram =
            subprogram_of_range(module, (struct range){body->low, body->low + body->size}, name);
        /* A body with no entry at all comes from Go's own table of functions. */
        subprogram->language = body->die.offset ? &UNSTATED_LANGUAGE : &GO_LANGUAGE;
        return subprogram;
    }
    struct subprogram *subprogram = table_get(&module->subprograms, die_key(die)).pointer;
    if (!subprogram) {
        subprogram = new_subprogram(module, die_key(die), 0);
        subprogram->name = name;
        subprogram->language = unit_language(die.unit);
        read_scopes(subprogram, die);
        subprogram->entry = subprogram->scopes->entry;
        subprogram->scopes->name = name;
        complete(subprogram, subprogram->scopes->ranges, subprogram->scopes->range_count);
    }
    return subprogram;
}

/* Hand-written code often has no size: it then reaches to whatever comes next. */
static link_addr guessed_end(struct module *module, ix_symbols symbols)
{
    const struct index *index = &module->index;
    link_addr start = symbols.at->address;
    link_addr end = start + elf_bytes_at(module->elf, start).size;
    vec_each (section, &module->elf->sections)
        if (section->header.sh_flags & SHF_EXECINSTR &&
            start - section->header.sh_addr < section->header.sh_size)
            end = section->header.sh_addr + section->header.sh_size;
    size_t next =
        count_below(index->extents.at, index->extents.count, sizeof(struct range), start + 1);
    if (next < index->extents.count)
        end = MIN(end, index->extents.at[next].low);
    const struct ix_symbol *following = symbols.at + symbols.count;
    return following < index->symbols.at + index->symbols.count ? MIN(end, following->address)
                                                                : end;
}

static struct subprogram *subprogram_by_symbol(struct module *module, link_addr address)
{
    ix_symbols symbols = index_symbols_before(&module->index, address);
    if (!symbols.count)
        return NULL;

    link_addr start = symbols.at->address;
    uint32_t size = symbols_largest_size(symbols);
    link_addr end = size ? start + size : guessed_end(module, symbols);
    if (address >= end)
        return NULL;

    struct subprogram *subprogram = subprogram_of_range(module, (struct range){start, end}, NULL);
    subprogram->is_end_guessed = !size;
    return subprogram;
}

struct subprogram *subprogram_at(struct module *module, link_addr address)
{
    const struct index *index = &module->index;
    ix_bodies bodies = index_bodies_at(index, address);
    if (bodies.count)
        return subprogram_of_body(module, bodies.at);

    struct subprogram *subprogram = subprogram_by_symbol(module, address);
    if (subprogram)
        return subprogram;

    const struct range *extent = index_extent_at(index, address);
    return extent ? subprogram_of_range(module, *extent, NULL) : NULL;
}

link_addr copy_entry(struct module *module, const struct ix_instance *copy)
{
    if (has_entry_symbol(&module->index, copy->entry))
        return copy->entry;
    const struct subprogram *subprogram = subprogram_at(module, copy->entry);
    return subprogram && subprogram->scopes ? subprogram->entry : copy->entry;
}

const struct row *subprogram_row_at(const struct subprogram *subprogram, link_addr address)
{
    size_t end =
        count_below(subprogram->rows.at, subprogram->rows.count, sizeof(struct row), address + 1);
    return end && subprogram->rows.at[end - 1].line ? &subprogram->rows.at[end - 1] : NULL;
}

struct scope *scope_descend(struct scope *from, link_addr address, bool into_inlined)
{
    for (struct scope *child = from + 1; child < from->end; child = child->end) {
        if (child->instance == child && !into_inlined)
            continue;
        if (scope_holds(child, address))
            return scope_descend(child, address, into_inlined);
        /* A block without ranges only groups what is in it. */
        struct scope *inner = child->instance == child || child->die.abbrev->has_code
                                  ? child
                                  : scope_descend(child, address, into_inlined);
        if (inner != child)
            return inner;
    }
    return from;
}

const char *scope_name(struct scope *instance)
{
    if (!instance->name)
        instance->name = described_name(instance->die, die_qualified_name(instance->die) ?: "?");
    return instance->name;
}
