#include "symdb/sites/mentions.h"

bool next_mention_of(const struct subprogram *subprogram, link_addr address,
                     struct mention *mention)
{
    struct module *module = subprogram->module;
    const Elf64_Phdr *segment = elf_segment_at(module->elf, subprogram->entry);
    if (!segment)
        return false;

    struct bytes bytes = elf_bytes_at(module->elf, segment->p_vaddr);
    while (module->arch->find_mention(bytes, segment->p_vaddr, address, &mention->next_offset)) {
        link_addr found = segment->p_vaddr + mention->next_offset++;
        struct subprogram *in = subprogram_at(module, found);
        const struct insn *insn = in ? code_find_before(subprogram_code(in), found) : NULL;
        if (!insn)
            continue;
        if (insn->target == address || module->arch->named_address(insn, NULL) == address) {
            mention->in = in;
            mention->insn = insn;
            return true;
        }
    }
    return false;
}

bool next_mention(const struct subprogram *subprogram, struct mention *mention)
{
    while (next_mention_of(subprogram, subprogram->entry, mention))
        if (mention->in->entry != subprogram->entry || mention->insn->flow == FLOW_CALL)
            return true;
    return false;
}
