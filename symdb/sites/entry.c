#include "symdb/sites/entry.h"

#include "symdb/dwarf/lines.h"
#include "symdb/dwarf/lists.h"
#include "symdb/sites/owner.h"
#include "symdb/sites/producer.h"
#include "symdb/sites/runs.h"
#include "symdb/sites/statements.h"

enum {
    LONGEST_STACK_CHECK = 8,
    LONGEST_STACK_GROWTH = 64,
    LONGEST_SLED = 256 /* bytes */
};

typedef VEC(const struct insn *) insn_pointers;

/* Go grows the stack by a call, and then starts the function again. */
static bool restarts(const struct subprogram *subprogram, const struct insn *insn)
{
    int calls = 0;
    for (int i = 0; insn && i < LONGEST_STACK_GROWTH && insn->flow != FLOW_BRANCH;
         i++, insn = code_next(subprogram->code, insn)) {
        calls += insn->flow == FLOW_CALL;
        if (insn->flow == FLOW_JUMP)
            return calls == 1 && insn->target == subprogram->entry;
    }
    return false;
}

static link_addr after_stack_check(struct subprogram *subprogram)
{
    const struct code *code = subprogram_code(subprogram);
    const struct insn *insn = code_find(code, subprogram->entry);
    link_addr after = subprogram->entry;
    for (int i = 0; insn && i < LONGEST_STACK_CHECK; i++, insn = code_next(code, insn)) {
        /* The check comes before the frame is made. */
        if (subprogram->module->arch->effects(insn).writes >>
                    subprogram->module->arch->stack_pointer &
                1 ||
            insn->flow == FLOW_CALL)
            break;
        if (insn->flow == FLOW_BRANCH && !restarts(subprogram, code_find(code, insn->target)))
            break;
        if (insn->flow == FLOW_BRANCH)
            after = insn->address + insn->length;
    }
    return after;
}

static bool keeps_variables_in_frame(const struct subprogram *subprogram)
{
    if (subprogram->language->optimization_sign == OPTIMIZATION_BY_PARAMETERS)
        return subprogram_is_unoptimized_rust(subprogram);
    if (!subprogram->scopes || subprogram->is_optimized)
        return false;
    die_each_child (child, subprogram->scopes->die) {
        struct bytes location = die_attr(child, DW_AT_location).block;
        if (die_tag(child) == DW_TAG_formal_parameter && location.size &&
            (*location.data == DW_OP_fbreg ||
             (*location.data >= DW_OP_breg0 && *location.data <= DW_OP_breg31)))
            return true;
    }
    return false;
}

/* clang says where it is. gcc starts a second row there. */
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

static bool does_nothing(const struct arch *arch, const struct insn *insn)
{
    struct effects effects = arch->effects(insn);
    return effects.known && !effects.stores &&
           effects.writes == UINT64_C(1) << arch->program_counter;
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
        if (insn->flow != FLOW_CALL && !does_nothing(subprogram->module->arch, insn))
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

uint32_t subprogram_first_line(const struct subprogram *subprogram)
{
    size_t first = count_below(subprogram->rows.at, subprogram->rows.count, sizeof(struct row),
                               subprogram->entry);
    return first < subprogram->rows.count ? subprogram->rows.at[first].line : 0;
}

/* Whether control gets from the site to `jump` with no instruction of another function between.
 * Then the loop is the instance's own, and not one in which the caller calls it again. */
static bool loops_within(const struct site *site, const struct insn *jump)
{
    const struct code *code = site->subprogram->code;
    AUTO_FREE bool *seen = must_calloc(code->block_count, sizeof(bool));
    AUTO_VEC VEC(uint32_t) pending = {0};
    vec_push(&pending, jump->block);
    while (pending.count) {
        const struct block *block = &code->blocks[pending.at[--pending.count]];
        for (uint32_t i = block->first; i < block->end; i++)
            if (!code->insns[i].is_padding && !scope_holds(site->scope, code->insns[i].address))
                return false;
        if (block == &code->blocks[site->insn->block])
            continue;
        if (!block->predecessor_count ||
            code->insns[block->first].address == site->subprogram->entry)
            return false;
        for (uint32_t i = 0; i < block->predecessor_count; i++) {
            if (!seen[block->predecessors[i]])
                vec_push(&pending, block->predecessors[i]);
            seen[block->predecessors[i]] = true;
        }
    }
    return true;
}

static void find_back_edges(struct site *site)
{
    const struct subprogram *subprogram = site->subprogram;
    const struct code *code = subprogram->code;
    AUTO_VEC insn_pointers edges = {0};
    if (!site->insn || !site->insn->is_target)
        return;
    const struct block *block = &code->blocks[site->insn->block];
    for (uint32_t i = 0; i < block->predecessor_count; i++) {
        const struct insn *jump = &code->insns[code->blocks[block->predecessors[i]].end - 1];
        bool in_prologue = jump->address >= subprogram->entry && jump->address < site->address;
        if (jump->target == site->address && jump->flow != FLOW_CALL &&
            (site_is_inlined(site) ? loops_within(site, jump) : !in_prologue))
            vec_push(&edges, jump);
    }
    site->back_edges = vec_keep(&subprogram->module->arena, &edges);
    site->back_edge_count = edges.count;
}

static struct site subprogram_site(struct subprogram *subprogram, link_addr address)
{
    struct site site = site_at(subprogram, address, SITE_ENTRY);
    size_t first = count_below(subprogram->rows.at, subprogram->rows.count, sizeof(struct row),
                               subprogram->entry);
    site.scope = subprogram->scopes;
    site.function = subprogram->name;
    site.view = subprogram->marks_statements ? 0 : LAST_VIEW;
    if (site.scope && site.scope->file && site.scope->line) {
        site.file = site.scope->file;
        site.line = site.scope->line;
    } else if (first < subprogram->rows.count) {
        site.file = subprogram->rows.at[first].file;
        site.line = subprogram->rows.at[first].line;
    }
    find_back_edges(&site);
    return site;
}

struct site entry_site(struct subprogram *subprogram)
{
    return subprogram_site(subprogram, subprogram_body(subprogram));
}

struct site call_site(struct subprogram *subprogram)
{
    return subprogram_site(subprogram, subprogram->language->checks_stack_at_entry
                                           ? subprogram_body(subprogram)
                                           : subprogram->entry);
}

bool instance_continues_call(const struct scope *instance)
{
    struct attr line = die_attr(instance->die, DW_AT_call_line),
                column = die_attr(instance->die, DW_AT_call_column);
    if (!line.form)
        return die_same(die_declaration(instance->die),
                        die_declaration(instance->parent->instance->die));
    /* The call of the second part has the position of the function's own name. */
    return line.value == instance->line && column.form &&
           column.value == die_inherited(instance->die, DW_AT_decl_column).value &&
           attr_path(die_attr(instance->die, DW_AT_call_file)) == instance->file &&
           die_same(die_declaration(instance->die),
                    die_declaration(instance->parent->instance->die));
}

/* Where DWARF says that it begins, which may be an instruction that was moved anywhere. */
static struct site stated_entry(struct subprogram *subprogram, struct scope *instance)
{
    link_addr address = scope_holds(instance, instance->entry) || !instance->range_count ||
                                subprogram->marks_statements
                            ? instance->entry
                            : instance->ranges->low;
    const struct code *code = subprogram_code(subprogram);
    for (const struct insn *insn = code_find(code, address);
         insn && insn->is_padding && insn->hazard; insn = code_next(code, insn))
        address += insn->length;

    struct site site = site_at(subprogram, address, SITE_ENTRY);
    site.scope = instance;
    site.view = instance_entry_view(instance);
    find_back_edges(&site);
    if (subprogram_is_rearranged(subprogram))
        site.approximate = FEW_INSTRUCTIONS;
    return site;
}

void inlined_entry_sites(struct subprogram *subprogram, struct scope *instance, site_list *sites)
{
    size_t before = sites->count;
    if (!instance->entry || instance_continues_call(instance))
        return;
    if (subprogram_is_rearranged(subprogram))
        call_start_sites(subprogram, instance, sites);
    if (sites->count == before)
        vec_push(sites, stated_entry(subprogram, instance));

    for (struct site *site = sites->at + before; site < sites->at + sites->count; site++) {
        site->role = SITE_ENTRY;
        site->scope = instance;
        site->function = scope_name(instance);
        if (instance->file && instance->line) {
            site->file = instance->file;
            site->line = instance->line;
        }
    }
}
