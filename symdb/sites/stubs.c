#include "symdb/sites/stubs.h"

#include "symdb/base/path.h"

enum {
    LONGEST_STUB = 4,
    DEEPEST_HELPER = 2
};

static const struct elf_relocation *relocation_at(struct module *module, link_addr slot)
{
    const elf_relocations *all = module_relocations(module);
    size_t i = count_below(all->at, all->count, sizeof(*all->at), slot);
    return i < all->count && all->at[i].slot == slot ? &all->at[i] : NULL;
}

static const char *slot_name(struct module *module, link_addr slot)
{
    const struct elf_relocation *relocation = relocation_at(module, slot);
    if (!relocation || relocation->type != module->arch->relocations.indirect)
        return relocation && *relocation->name ? relocation->name : NULL;
    ix_symbols symbols = index_symbols_at(&module->index, (link_addr)relocation->addend);
    const char *name = NULL;
    vec_each (symbol, &symbols)
        if (symbol->flags & SYMBOL_INDIRECT && (!name || *name == '_'))
            name = index_string(&module->index, symbol->name);
    return name;
}

/* A stub is a few instructions that end in a jump through its function's slot. */
static const char *read_stub(struct module *module, link_addr address, struct range *jump)
{
    struct insn insn, before = {0};
    link_addr slot = 0;
    for (int i = 0;
         i < LONGEST_STUB &&
         decoder_decode(&module->decoder, elf_bytes_at(module->elf, address), address, &insn);
         i++) {
        slot = module->arch->named_address(&insn, i ? &before : NULL) ?: slot;
        *jump = (struct range){address, address + insn.length};
        if (insn.flow != FLOW_NEXT)
            return insn.flow == FLOW_INDIRECT_JUMP ? slot_name(module, slot) : NULL;
        address += insn.length;
        before = insn;
    }
    return NULL;
}

const char *stub_name(struct module *module, link_addr address)
{
    struct range jump;
    return read_stub(module, address, &jump);
}

/* The site is the stub's jump: every layout has one, and each call runs it once. */
static void add_stubs(struct module *module, const struct section *section, const char *glob,
                      site_list *sites)
{
    link_addr start = section->header.sh_addr;
    struct insn insn, before = {0};
    link_addr slot = 0;
    for (size_t at = 0;
         decoder_decode(&module->decoder, bytes_part(section->bytes, at, section->bytes.size - at),
                        start + at, &insn);
         at += insn.length) {
        slot = module->arch->named_address(&insn, at ? &before : NULL) ?: slot;
        before = insn;
        const char *name = insn.flow == FLOW_INDIRECT_JUMP ? slot_name(module, slot) : NULL;
        if (!name || !glob_matches(glob, name))
            continue;
        struct range range = {insn.address, insn.address + insn.length};
        struct routine *stub =
            routine_of_range(module, range, arena_format(&module->arena, "%s@plt", name));
        vec_push(sites, site_at(stub, insn.address, SITE_ENTRY));
    }
}

void stub_sites(struct module *module, const char *glob, site_list *sites)
{
    vec_each (section, &module->elf->sections)
        if (section_is_plt(section))
            add_stubs(module, section, glob, sites);
}

static struct routine *routine_starting_at(struct module *module, link_addr address)
{
    struct routine *routine = elf_is_code(module->elf, address) && !elf_is_plt(module->elf, address)
                                  ? routine_at(module, address)
                                  : NULL;
    return routine && routine->entry == address ? routine : NULL;
}

/* A function's address may be formed directly, or be read from a slot that holds it. */
static struct routine *named_routine(struct module *module, link_addr address)
{
    if (!address || elf_is_code(module->elf, address))
        return routine_starting_at(module, address);
    const struct elf_relocation *relocation = relocation_at(module, address);
    struct cursor slot = cursor_at(elf_bytes_at(module->elf, address), 0);
    return routine_starting_at(module,
                               relocation ? relocation->symbol.st_value : cursor_uint(&slot, 8));
}

static void add_choices(struct routine *routine, routine_list *choices, int depth)
{
    struct module *module = routine->module;
    const struct code *code = routine_code(routine);
    for (const struct insn *insn = code->insns; insn < code->insns + code->count; insn++) {
        struct routine *choice =
            insn->flow == FLOW_NEXT
                ? named_routine(module, module->arch->named_address(
                                            insn, insn > code->insns ? insn - 1 : NULL))
                : NULL;
        struct routine *helper = insn->target && depth < DEEPEST_HELPER
                                     ? routine_starting_at(module, insn->target)
                                     : NULL;
        if (choice)
            vec_push(choices, choice);
        if (helper && helper != routine && !strstr(helper->name, "assert") &&
            !strstr(helper->name, "stack_chk"))
            add_choices(helper, choices, depth + 1);
    }
}

void resolver_choices(struct routine *resolver, routine_list *choices)
{
    add_choices(resolver, choices, DEEPEST_HELPER);
    if (!choices->count)
        add_choices(resolver, choices, 0);
}

bool resolver_uses_vdso(struct routine *resolver)
{
    const struct code *code = routine_code(resolver);
    for (const struct insn *insn = code->insns; insn < code->insns + code->count; insn++) {
        link_addr named =
            resolver->module->arch->named_address(insn, insn > code->insns ? insn - 1 : NULL);
        struct bytes text =
            bytes_part(elf_bytes_at(resolver->module->elf, named), 0, strlen("__vdso_"));
        if (text.data && !memcmp(text.data, "__vdso_", text.size))
            return true;
    }
    return false;
}
