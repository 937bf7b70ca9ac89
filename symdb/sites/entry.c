#include "symdb/sites/entry.h"

#include "symdb/dwarf/lists.h"
#include "symdb/sites/back_edges.h"
#include "symdb/sites/producer.h"

enum {
    LONGEST_STACK_CHECK = 8,   /* instructions */
    LONGEST_STACK_GROWTH = 64, /* instructions */
    LONGEST_SLED = 256,        /* bytes */
};

/* Go grows the stack by one call, and then starts the function again. */
static bool grows_stack(const struct subprogram *subprogram, const struct insn *insn)
{
    int calls = 0;
    for (int i = 0; insn && i < LONGEST_STACK_GROWTH; i++) {
        if (insn->flow == FLOW_BRANCH)
            return false;
        if (insn->flow == FLOW_JUMP)
            return calls == 1 && insn->target == subprogram->entry;
        if (insn->flow == FLOW_CALL)
            calls++;
        insn = code_next(subprogram->code, insn);
    }
    return false;
}

/* The check is one or more branches to code that grows the stack, before the frame is made. */
static link_addr after_stack_check(struct subprogram *subprogram)
{
    const struct arch *arch = subprogram->module->arch;
    const struct code *code = subprogram_code(subprogram);
    const struct insn *insn = code_find(code, subprogram->entry);
    link_addr after = subprogram->entry;

    for (int i = 0; insn && i < LONGEST_STACK_CHECK; i++) {
        bool makes_frame = registers_include(arch->effects(insn).writes, arch->stack_pointer);
        if (makes_frame || insn->flow == FLOW_CALL)
            break;

        if (insn->flow == FLOW_BRANCH) {
            if (!grows_stack(subprogram, code_find(code, insn->target)))
                break;
            after = insn_end_address(insn);
        }
        insn = code_next(code, insn);
    }
    return after;
}

static bool is_always_in_frame(struct die parameter)
{
    struct bytes location = die_attr(parameter, DW_AT_location).block;
    if (!location.size)
        return false;

    uint8_t first = location.data[0];
    return first == DW_OP_fbreg || (first >= DW_OP_breg0 && first <= DW_OP_breg31);
}

/* If so, its parameters are where DWARF says only once the prologue has stored them. */
static bool keeps_variables_in_frame(const struct subprogram *subprogram)
{
    if (subprogram->language->optimization_sign == OPTIMIZATION_BY_PARAMETERS)
        return subprogram_is_unoptimized_rust(subprogram);
    if (!subprogram->scopes || subprogram->is_optimized)
        return false;

    die_each_child (child, subprogram->scopes->die)
        if (die_tag(child) == DW_TAG_formal_parameter && is_always_in_frame(child))
            return true;
    return false;
}

/* clang flags the row at the end of the prologue. gcc starts its second statement there. */
static link_addr prologue_end(const struct subprogram *subprogram)
{
    link_addr second = 0;
    vec_each (row, &subprogram->rows) {
        if (row->prologue_end && row->address >= subprogram->entry)
            return row->address;
        if (!second && row->address > subprogram->entry && row->is_stmt)
            second = row->address;
    }
    return second ?: subprogram->entry;
}

/* The lowest address at which a location list of a parameter starts, or 0. */
static link_addr first_parameter_location(const struct subprogram *subprogram)
{
    link_addr lowest = 0;
    die_each_child (child, subprogram->scopes->die) {
        struct attr location = die_attr(child, DW_AT_location);
        if (die_tag(child) != DW_TAG_formal_parameter || !location.form || attr_is_block(location))
            continue;

        struct list_reader reader = locations_open(child, location);
        struct location_entry first;
        if (list_next(&reader, &first) && (!lowest || first.range.low < lowest))
            lowest = first.range.low;
    }
    return lowest;
}

/* A sled is room for a tracer: nops, XRay's jump over nops, or a call of __fentry__, which keeps
 * all arguments. LLVM starts the locations of parameters only after it. */
static link_addr after_sled(struct subprogram *subprogram)
{
    link_addr end = subprogram->scopes ? first_parameter_location(subprogram) : 0;
    if (end <= subprogram->entry || end - subprogram->entry > LONGEST_SLED)
        return subprogram->entry;

    const struct code *code = subprogram_code(subprogram);
    const struct insn *insn = code_find(code, subprogram->entry);
    while (insn && insn->address < end) {
        if (insn->flow == FLOW_JUMP && insn->target == end)
            return end;
        if (insn->flow != FLOW_CALL && !insn_does_nothing(subprogram->module->arch, insn))
            break;
        insn = code_next(code, insn);
    }
    return insn && insn->address == end ? end : subprogram->entry;
}

link_addr subprogram_body(struct subprogram *subprogram)
{
    if (subprogram->body)
        return subprogram->body;

    if (subprogram->language->checks_stack_at_entry)
        subprogram->body = after_stack_check(subprogram);
    else if (keeps_variables_in_frame(subprogram))
        subprogram->body = prologue_end(subprogram);
    else
        subprogram->body = after_sled(subprogram);
    return subprogram->body;
}

/* The first row from the entry on, or NULL. */
static const struct row *first_row(const struct subprogram *subprogram)
{
    const struct rows *rows = &subprogram->rows;
    size_t first = count_below(rows->at, rows->count, sizeof(struct row), subprogram->entry);
    return first < rows->count ? &rows->at[first] : NULL;
}

uint32_t subprogram_first_line(const struct subprogram *subprogram)
{
    const struct row *row = first_row(subprogram);
    return row ? row->line : 0;
}

static struct site entry_site_at(struct subprogram *subprogram, link_addr address)
{
    struct site site = site_at(subprogram, address, SITE_ENTRY);
    site.scope = subprogram->scopes;
    site.function = subprogram->name;
    site.view = subprogram->marks_statements ? 0 : LAST_VIEW;

    const struct row *row = first_row(subprogram);
    if (site.scope && site.scope->file && site.scope->line) {
        site.file = site.scope->file;
        site.line = site.scope->line;
    } else if (row) {
        site.file = row->file;
        site.line = row->line;
    }

    find_back_edges(&site);
    return site;
}

struct site entry_site(struct subprogram *subprogram)
{
    return entry_site_at(subprogram, subprogram_body(subprogram));
}

struct site call_site(struct subprogram *subprogram)
{
    if (subprogram->language->checks_stack_at_entry)
        return entry_site(subprogram);
    return entry_site_at(subprogram, subprogram->entry);
}
