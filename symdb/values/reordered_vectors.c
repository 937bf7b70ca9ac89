#include "symdb/values/reordered_vectors.h"

#include "symdb/sites/register_flow.h"
#include "symdb/values/frame_accesses.h"
#include "symdb/values/own_lines.h"

enum {
    FARTHEST_REORDERED = 128 /* instructions that are looked at, from the site on */
};

static const char REORDERED[] = "not live here: its assignments may be computed out of order";

/* The line that the instruction computes a float for, if that may assign to the variable; else 0. A
 * line that declares another variable is taken to assign only to that. */
static uint32_t assigning_line(const struct site *site, struct die variable,
                               const struct insn *insn)
{
    struct subprogram *subprogram = site->subprogram;
    const struct accesses *accesses =
        subprogram_accesses_with_vectors(subprogram) + (insn - subprogram->code->insns);
    bool computes =
        accesses->writes & subprogram->module->arch->vector_registers && !accesses->copies;
    if (!computes && insn->flow != FLOW_CALL)
        return 0;

    uint32_t line = site_own_line(site, insn);
    bool is_below_declaration = line > die_inherited(variable, DW_AT_decl_line).value;
    return is_below_declaration && !line_declares_variable(site_instance(site), line) ? line : 0;
}

static bool has_overdue_assignment(const struct site *site, struct die variable)
{
    const struct code *code = site->subprogram->code;
    const struct insn *last = block_last_insn(code, code_block_of(code, site->insn));

    for (const struct insn *insn = site->insn;
         insn <= last && insn - site->insn < FARTHEST_REORDERED; insn++) {
        uint32_t line = assigning_line(site, variable, insn);
        if (line && line < site->line)
            return true;
    }
    return false;
}

static bool has_early_assignment(const struct site *site, struct die variable, uint64_t vectors)
{
    for (; vectors; vectors &= vectors - 1) {
        unsigned number = (unsigned)__builtin_ctzll(vectors);
        const struct insn *writer = register_last_writer(site->subprogram, site->insn, number);
        if (writer && assigning_line(site, variable, writer) >= site->line)
            return true;
    }
    return false;
}

static struct place without_vectors(struct context *cx, struct place place, const char *why)
{
    if (place.kind != PLACE_PIECES)
        return ir_contains(place.ir, IR_VECTOR) ? place_missing(cx, place.type, why) : place;

    struct piece *pieces = place_edit_pieces(cx, &place);
    for (size_t i = 0; i < place.piece_count; i++)
        pieces[i].place = without_vectors(cx, pieces[i].place, why);
    return place;
}

struct place without_reordered_vectors(struct context *cx, struct die variable, struct place place)
{
    const struct site *site = cx->site;
    if (site->role != SITE_STATEMENT || !site->insn || site->subprogram->marks_statements)
        return place;

    const struct arch *arch = cx->module->arch;
    uint64_t vectors = place_registers(arch, place) & arch->vector_registers;
    if (!has_overdue_assignment(site, variable) && !has_early_assignment(site, variable, vectors))
        return place;
    return without_vectors(cx, place, REORDERED);
}
