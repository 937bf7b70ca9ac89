#include "symdb/sites/stubs.h"

#include <inttypes.h>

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

/* Follows the instructions of stubs, one after another. */
struct stub_reader {
    struct module *module;
    struct insn before;
    link_addr slot; /* the last that was named since control last left */
};

/* The function that the instruction leaves for, if it ends a stub. That is a jump through the
 * function's slot, or with retpolines a call or jump to a thunk after the slot was loaded. */
static const char *stub_ended_by(struct stub_reader *reader, const struct insn *insn)
{
    const struct insn *before = reader->before.length ? &reader->before : NULL;
    link_addr slot = reader->module->arch->named_address(insn, before) ?: reader->slot;
    bool leaves = insn->flow != FLOW_NEXT;

    reader->before = *insn;
    reader->slot = leaves ? 0 : slot;
    return leaves && slot ? slot_name(reader->module, slot) : NULL;
}

const char *stub_name(struct module *module, link_addr address)
{
    struct stub_reader reader = {module};
    struct insn insn;

    for (int i = 0; i < LONGEST_STUB; i++, address += insn.length) {
        if (!decoder_decode(&module->decoder, elf_bytes_at(module->elf, address), address, &insn))
            break;
        const char *name = stub_ended_by(&reader, &insn);
        if (insn.flow != FLOW_NEXT)
            return name;
    }
    return NULL;
}

/* The site is where the stub leaves: every layout has such a place, and each call runs it once. */
static void add_stubs(struct module *module, const struct section *section, const char *glob,
                      site_list *sites)
{
    struct stub_reader reader = {module};
    struct insn insn;

    for (size_t at = 0; at < section->bytes.size; at += insn.length) {
        link_addr address = section->header.sh_addr + at;
        struct bytes rest = bytes_part(section->bytes, at, section->bytes.size - at);
        if (!decoder_decode(&module->decoder, rest, address, &insn)) {
            env_warn(module->env,
                     "%s of %s does not decode as instructions at 0x%" PRIx64
                     ", so later entries are left out",
                     section->name, module->elf->path, address);
            return;
        }

        const char *name = stub_ended_by(&reader, &insn);
        if (!name || !glob_matches(glob, name))
            continue;
        struct range range = {address, address + insn.length};
        struct subprogram *stub =
            subprogram_of_range(module, range, arena_format(&module->arena, "%s@plt", name));
        vec_push(sites, site_at(stub, address, SITE_ENTRY));
    }
}

void stub_sites(struct module *module, const char *glob, site_list *sites)
{
    vec_each (section, &module->elf->sections)
        if (section_is_plt(section))
            add_stubs(module, section, glob, sites);
}

/* A function's address may be formed directly, or be read from a slot that holds it. */
static struct subprogram *named_subprogram(struct module *module, link_addr address)
{
    if (!address || elf_is_code(module->elf, address))
        return subprogram_starting_at(module, address);
    const struct elf_relocation *relocation = relocation_at(module, address);
    struct cursor slot = cursor_at(elf_bytes_at(module->elf, address), 0);
    return subprogram_starting_at(module,
                                  relocation ? relocation->symbol.st_value : cursor_uint(&slot, 8));
}

static void add_choices(struct subprogram *subprogram, subprogram_list *choices, int depth)
{
    struct module *module = subprogram->module;
    const struct code *code = subprogram_code(subprogram);
    warn_of_undecoded(subprogram);
    for (const struct insn *insn = code->insns; insn < code->insns + code->count; insn++) {
        struct subprogram *choice =
            insn->flow == FLOW_NEXT
                ? named_subprogram(module, module->arch->named_address(
                                               insn, insn > code->insns ? insn - 1 : NULL))
                : NULL;
        struct subprogram *helper = insn->target && depth < DEEPEST_HELPER
                                        ? subprogram_starting_at(module, insn->target)
                                        : NULL;
        if (choice)
            vec_push(choices, choice);
        if (helper && helper != subprogram && !strstr(helper->name, "assert") &&
            !strstr(helper->name, "stack_chk"))
            add_choices(helper, choices, depth + 1);
    }
}

void resolver_choices(struct subprogram *resolver, subprogram_list *choices)
{
    add_choices(resolver, choices, DEEPEST_HELPER);
    if (!choices->count)
        add_choices(resolver, choices, 0);
}

bool resolver_uses_vdso(struct subprogram *resolver)
{
    const struct code *code = subprogram_code(resolver);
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
