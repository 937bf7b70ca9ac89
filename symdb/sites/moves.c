#include "symdb/sites/moves.h"

#include <inttypes.h>

enum {
    FARTHEST_MOVE = 8
};

struct leeway leeway_of(const struct site *site)
{
    struct leeway leeway = {site, 0, UINT64_MAX};
    leeway_narrow(&leeway, site, NULL, 0);
    return leeway;
}

void leeway_narrow(struct leeway *leeway, const struct site *site, const struct fetch_op *ops,
                   size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct fetch_op *op = &ops[i];
        leeway->cells |= (op->a <= FETCH_FLAGS ? UINT64_C(1) << op->a : 0) |
                         (op->b <= FETCH_FLAGS ? UINT64_C(1) << op->b : 0);
        leeway->reads_memory |=
            op->code == FETCH_LOAD || op->code == FETCH_PUT_MEMORY || op->code == FETCH_PUT_STRING;
    }
    leeway->is_pinned |= site->role == SITE_INSTRUCTION || site->marker;
}

static bool can_cross(const struct leeway *leeway, const struct insn *insn, bool must_not_fault)
{
    struct effects effects = leeway->site->subprogram->module->arch->effects(insn);
    return effects.known && !(effects.writes & leeway->cells) &&
           !(effects.stores && (leeway->reads_memory || must_not_fault)) &&
           !(effects.may_fault && must_not_fault);
}

/* A case of a jump table shows only as the start of a line row. None is right at the entry. */
static bool may_be_jumped_to(const struct site *site, const struct insn *insn)
{
    const struct subprogram *subprogram = site->subprogram;
    if (insn->is_target || !subprogram->code->has_indirect_jump ||
        site->address == subprogram->entry)
        return insn->is_target;
    const struct row *row = subprogram_row_at(subprogram, insn->address);
    return !row || row->address == insn->address;
}

/* The kernel keeps one semaphore for an instruction, so a probe there that has none would shut out
 * every tracer of the marker, or be shut out by one. */
static bool has_semaphore(struct module *module, link_addr address)
{
    vec_each (marker, module_markers(module))
        if (marker->address == address && marker->semaphore)
            return true;
    return false;
}

static bool can_take_site(struct module *module, const struct insn *insn)
{
    return !insn->hazard && !insn->caution && !has_semaphore(module, insn->address);
}

static const struct insn *search_forward(const struct leeway *leeway, bool for_speed)
{
    const struct site *site = leeway->site;
    struct module *module = site->subprogram->module;
    const struct insn *insn = site->insn;
    for (int i = 0; i < FARTHEST_MOVE && can_cross(leeway, insn, for_speed); i++) {
        insn = code_next(site->subprogram->code, insn);
        if (!insn || may_be_jumped_to(site, insn) || !insn->is_proven ||
            insn->address > leeway->highest ||
            index_symbols_at(&module->index, insn->address).count)
            break;
        if ((insn->is_emulated || !for_speed) && can_take_site(module, insn))
            return insn;
    }
    return NULL;
}

const struct insn *leeway_earlier(const struct leeway *leeway)
{
    const struct site *site = leeway->site;
    const struct code *code = site->subprogram->code;
    const struct insn *insn = site->insn;
    for (int i = 0; i < FARTHEST_MOVE && insn > code->insns && !may_be_jumped_to(site, insn) &&
                    insn->address != site->subprogram->entry;
         i++) {
        if (code_next(code, insn - 1) != insn || !(--insn)->is_proven ||
            insn->address < leeway->lowest || !can_cross(leeway, insn, false))
            break;
        if (can_take_site(site->subprogram->module, insn))
            return insn;
    }
    return NULL;
}

const struct insn *leeway_probeable(const struct leeway *leeway)
{
    const struct insn *own = leeway->site->insn;
    if (!own || !own->hazard)
        return own;
    return leeway->is_pinned ? NULL : search_forward(leeway, false) ?: leeway_earlier(leeway);
}

const struct insn *leeway_cheaper(const struct leeway *leeway)
{
    const struct site *site = leeway->site;
    if (site->insn->is_emulated || leeway->is_pinned || site->subprogram->code->has_unknown_targets)
        return NULL;
    return search_forward(leeway, true);
}

const char *site_hazard(const struct site *site)
{
    return site->insn ? site->insn->hazard : "nothing proves that an instruction starts there";
}

const char *site_caution(const struct site *site, const struct insn *attach)
{
    /* A function that has just been called has nothing below the stack pointer yet. */
    return attach->address == site->subprogram->entry ? NULL : attach->caution;
}

struct symdb_error *site_unprobeable(const struct site *site)
{
    return error_new(SYMDB_FAILED, "%s (0x%" PRIx64 ") can't be probed: %s", site_describe(site),
                     site->address, site_hazard(site));
}

struct symdb_error *site_refusal(const struct site *site)
{
    struct symdb_error *error = site_unprobeable(site);
    struct leeway widest = leeway_of(site);
    if (leeway_probeable(&widest))
        error_hint(error,
                   "no instruction beside it has the same values; fewer expressions may help");
    return error_hint(error, "symtap disasm %s '%s' marks such instructions",
                      site->subprogram->module->elf->path, site->subprogram->name);
}

struct symdb_error *drop_refused_sites(site_list *sites)
{
    size_t kept = 0;
    vec_each (site, sites) {
        struct leeway leeway = leeway_of(site);
        if (leeway_probeable(&leeway))
            sites->at[kept++] = *site;
    }
    if (sites->count && !kept)
        return site_refusal(sites->at);
    sites->count = kept;
    return NULL;
}
