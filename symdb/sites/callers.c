#include "symdb/sites/callers.h"

#include "symdb/sites/got.h"
#include "symdb/sites/mentions.h"

enum {
    MOST_CALLERS = 256
};

struct search {
    struct subprogram *callee;
    VEC(struct return_address) found;
    bool is_complete;
};

static void add_call(struct search *search, const struct mention *call)
{
    const struct insn *next = code_next(call->in->code, call->insn);
    if (next && next->is_proven && !next->needs_dwarf && !next->hazard)
        vec_push(&search->found, (struct return_address){.in = call->in, .insn = next});
    else
        search->is_complete = false;
}

static void add_direct_calls(struct search *search, link_addr target)
{
    for (struct mention mention = {0}; next_mention_of(search->callee, target, &mention);) {
        bool is_direct = mention.insn->target == target;
        if (is_direct && mention.insn->flow == FLOW_CALL)
            add_call(search, &mention);
        else if (!is_direct || mention.in != search->callee)
            search->is_complete = false;
    }
}

/* With indirect branch tracking, a stub has an endbr64 before its jump. */
static void add_calls_of_stub(struct search *search, const struct mention *jump)
{
    const struct code *code = jump->in->code;
    const struct insn *before = code_previous(code, jump->insn);
    add_direct_calls(search, jump->insn->address);
    if (before && code_next(code, before) == jump->insn)
        add_direct_calls(search, before->address);
}

static void add_calls_through(struct search *search, const struct got_slot *slot)
{
    const struct elf_file *elf = search->callee->module->elf;
    for (struct mention mention = {0}; next_mention_of(search->callee, slot->address, &mention);) {
        if (mention.insn->flow == FLOW_CALL)
            add_call(search, &mention);
        else if (elf_is_plt(elf, mention.insn->address))
            add_calls_of_stub(search, &mention);
    }
}

/* That covers tables of functions, their relocations, and the symbols that other files see. */
static bool is_address_in_data(const struct subprogram *subprogram)
{
    vec_each (section, &subprogram->module->elf->sections) {
        bool is_data = (section->header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC;
        if (is_data && section->bytes.size &&
            memmem(section->bytes.data, section->bytes.size, &subprogram->entry, sizeof(link_addr)))
            return true;
    }
    return false;
}

static int compare_return_addresses(const void *a, const void *b)
{
    const struct return_address *x = a, *y = b;
    return ORDER(x->insn->address, y->insn->address);
}

struct callers subprogram_callers(struct subprogram *subprogram)
{
    struct module *module = subprogram->module;
    struct search search = {.callee = subprogram, .is_complete = !is_address_in_data(subprogram)};
    add_direct_calls(&search, subprogram->entry);
    vec_each (slot, module_got(module))
        if (slot->target == subprogram->entry)
            add_calls_through(&search, slot);
    vec_sort(&search.found, compare_return_addresses);
    vec_unique(&search.found, compare_return_addresses);

    struct callers callers = {0};
    if (search.found.count && search.found.count <= MOST_CALLERS)
        callers = (struct callers){.at = vec_keep(&module->arena, &search.found),
                                   .count = search.found.count,
                                   .is_complete = search.is_complete};
    free(search.found.at);
    return callers;
}
