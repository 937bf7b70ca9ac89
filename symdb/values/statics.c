#include "symdb/values/statics.h"

#include "symdb/values/thread_blocks.h"

enum {
    MODRM_ADDRESS_BITS = 0xc7,
    MODRM_RIP_RELATIVE = 0x05,
    RIP_OPERAND_SIZE = 5, /* the ModRM byte and its displacement */
};

/* What a module remembers of a name. */
enum {
    EXPORT_UNCHECKED,
    EXPORT_UNUSED,
    EXPORT_SOUND
};

static bool is_executable(const struct elf_file *elf)
{
    return elf->header.e_type == ET_EXEC || elf_dynamic_value(elf, DT_FLAGS_1) & DF_1_PIE;
}

static const struct ir *read_slot(struct context *cx, const struct elf_relocation *relocation)
{
    return ir_load(cx->arena, ir_address(cx->arena, relocation->slot), sizeof(uint64_t), NULL);
}

/* Whether the GOT slot has the address of the module's own variable that lies at `address`. */
static bool is_slot_of_data(const struct module *module, const struct elf_relocation *relocation,
                            link_addr address)
{
    const Elf64_Sym *symbol = &relocation->symbol;
    return relocation->type == module->arch->relocations.global_data &&
           symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT &&
           address - symbol->st_value < symbol->st_size;
}

const struct ir *static_address(struct context *cx, link_addr address)
{
    /* A linker leaves such an address in the DWARF of data that it has dropped. */
    if (!address || address >= UINT64_MAX - 1)
        return ir_unavailable(cx->arena, OPTIMIZED_OUT);
    if (is_executable(cx->module->elf))
        return ir_address(cx->arena, address);

    /* The executable may have its own copy of a library's variable. The library's GOT knows. */
    vec_each (relocation, module_relocations(cx->module)) {
        if (!is_slot_of_data(cx->module, relocation, address))
            continue;

        uint64_t offset = address - relocation->symbol.st_value;
        return ir_with(cx->arena, FETCH_ADD, read_slot(cx, relocation), offset);
    }
    return ir_address(cx->arena, address);
}

int64_t executable_thread_offset(const struct module *module, uint64_t offset)
{
    const Elf64_Phdr *block = elf_segment_of_type(module->elf, PT_TLS);
    if (!block)
        return (int64_t)offset;

    int64_t start = module->arch->thread_block(block->p_vaddr, block->p_memsz, block->p_align);
    return start + (int64_t)offset;
}

static const struct ir *thread_pointer(struct context *cx)
{
    return ir_leaf(cx->arena, IR_CONTEXT, FETCH_THREAD_POINTER);
}

/* Whether another file's symbol of the same name may take the place of this definition. */
static bool can_be_interposed(const struct elf_file *elf, const Elf64_Sym *symbol)
{
    return ELF64_ST_BIND(symbol->st_info) != STB_LOCAL &&
           ELF64_ST_VISIBILITY(symbol->st_other) == STV_DEFAULT && !is_executable(elf) &&
           !(elf_dynamic_value(elf, DT_FLAGS) & DF_SYMBOLIC);
}

/* A variable's own GOT slot says where it is, even if it was interposed. Failing that, it is in the
 * library's block, which only a slot that can't be interposed leads to. */
static const struct ir *library_thread_local(struct context *cx, uint64_t offset)
{
    const struct elf_relocation *best = NULL;
    vec_each (relocation, module_relocations(cx->module)) {
        const Elf64_Sym *symbol = &relocation->symbol;
        if (!is_thread_relocation(cx->module, relocation) ||
            (*relocation->name && symbol->st_shndx == SHN_UNDEF))
            continue;

        bool is_own = *relocation->name && offset - symbol->st_value < symbol->st_size;
        bool is_direct = relocation->type == cx->module->arch->relocations.thread_offset;
        if (is_own) {
            best = relocation;
            break;
        }
        if (!can_be_interposed(cx->module->elf, symbol) && (!best || is_direct))
            best = relocation;
    }

    if (!best)
        return ir_unavailable(
            cx->arena, "unsupported: no GOT slot of a known kind leads to this thread-local");
    return ir_with(cx->arena, FETCH_ADD, thread_relocation_target(cx, best),
                   offset - best->symbol.st_value);
}

const struct ir *thread_local_address(struct context *cx, const struct ir *offset)
{
    const Elf64_Phdr *block = elf_segment_of_type(cx->module->elf, PT_TLS);
    uint64_t at;
    const struct ir *base = ir_split(offset, &at);
    bool is_fixed = !base || (base->kind == IR_CELL && base->value == FETCH_BIAS);
    if (!block || !is_fixed)
        return ir_unavailable(cx->arena, OPTIMIZED_OUT);

    /* In split DWARF, gcc gives the variable's address in the template instead of its offset. */
    if (at >= block->p_memsz)
        at -= block->p_vaddr;
    if (at >= block->p_memsz)
        return ir_unavailable(cx->arena, OPTIMIZED_OUT);

    if (is_executable(cx->module->elf))
        return ir_with(cx->arena, FETCH_ADD, thread_pointer(cx),
                       (uint64_t)executable_thread_offset(cx->module, at));
    return library_thread_local(cx, at);
}

const struct ix_symbol *find_data_symbol(const struct module *module, const char *name)
{
    const struct ix_symbol *found = NULL;
    vec_each (symbol, &module->index.symbols) {
        if (symbol->flags & SYMBOL_CODE || !equal(index_string(&module->index, symbol->name), name))
            continue;
        if (found && found->address != symbol->address)
            return NULL;
        found = symbol;
    }
    return found;
}

static const struct ir *address_in_slot(struct context *cx, const char *name)
{
    vec_each (relocation, module_relocations(cx->module)) {
        if (!equal(relocation->name, name) || ELF64_ST_TYPE(relocation->symbol.st_info) == STT_FUNC)
            continue;
        if (relocation->type == cx->module->arch->relocations.global_data)
            return read_slot(cx, relocation);
        if (is_thread_relocation(cx->module, relocation))
            return thread_relocation_target(cx, relocation);
    }
    return NULL;
}

/* The slot comes first: a symbol of that name may be some other file's static. */
const struct ir *named_address(struct context *cx, const char *name)
{
    const struct ir *address = address_in_slot(cx, name);
    if (address)
        return address;

    const struct ix_symbol *symbol = find_data_symbol(cx->module, name);
    if (!symbol)
        return NULL;
    if (symbol->flags & SYMBOL_THREAD)
        return thread_local_address(cx, ir_constant(cx->arena, symbol->address));
    return static_address(cx, symbol->address);
}

static bool find_export(const struct elf_file *elf, const char *name, Elf64_Sym *symbol)
{
    struct bytes table = elf_section_bytes(elf, ".dynsym");
    struct bytes names = elf_section_bytes(elf, ".dynstr");
    for (size_t at = 0; at + sizeof(*symbol) <= table.size; at += sizeof(*symbol)) {
        memcpy(symbol, table.data + at, sizeof(*symbol));
        if (symbol->st_shndx != SHN_UNDEF && equal(bytes_string(names, symbol->st_name), name))
            return true;
    }
    return false;
}

/* A slot without a symbol is for code that uses a hidden alias, as glibc's does for errno. */
static bool slot_leads_to(const struct module *module, const struct elf_relocation *relocation,
                          const Elf64_Sym *symbol)
{
    bool is_thread_local = ELF64_ST_TYPE(symbol->st_info) == STT_TLS;
    if (is_thread_local && !is_thread_relocation(module, relocation))
        return false;
    if (!is_thread_local && relocation->type != module->arch->relocations.global_data)
        return false;

    if (*relocation->name)
        return relocation->symbol.st_shndx == symbol->st_shndx &&
               relocation->symbol.st_value == symbol->st_value;
    return relocation->type != module->arch->relocations.thread_module &&
           (uint64_t)relocation->addend - symbol->st_value < symbol->st_size;
}

/* Whether raw x86-64 code seems to have a %rip-relative operand in the symbol. Only opcodes with no
 * immediate count, since one would move the target: add, cmp, mov, lea, movsx, movzx and inc. */
static bool code_addresses(struct bytes code, link_addr base, const Elf64_Sym *symbol)
{
    static const uint8_t OPCODES[] = {0x01, 0x03, 0x39, 0x3b, 0x63, 0x88, 0x89, 0x8a,
                                      0x8b, 0x8d, 0xb6, 0xb7, 0xbe, 0xbf, 0xff};
    for (size_t at = 1; at + RIP_OPERAND_SIZE <= code.size; at++) {
        if ((code.data[at] & MODRM_ADDRESS_BITS) != MODRM_RIP_RELATIVE)
            continue;

        int32_t displacement;
        memcpy(&displacement, code.data + at + 1, sizeof(displacement));
        link_addr target = base + at + RIP_OPERAND_SIZE + (uint64_t)(int64_t)displacement;
        if (target - symbol->st_value < symbol->st_size &&
            memchr(OPCODES, code.data[at - 1], sizeof(OPCODES)))
            return true;
    }
    return false;
}

/* Whether the library reaches the variable, by a GOT slot or in place. */
static bool library_uses(struct module *module, const Elf64_Sym *symbol)
{
    vec_each (relocation, module_relocations(module))
        if (slot_leads_to(module, relocation, symbol))
            return true;
    if (ELF64_ST_TYPE(symbol->st_info) == STT_TLS || module->arch->machine != EM_X86_64)
        return false;

    vec_each (segment, &module->elf->segments)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            code_addresses(elf_bytes_at(module->elf, segment->p_vaddr), segment->p_vaddr, symbol))
            return true;
    return false;
}

bool is_unused_export(struct module *module, const char *name)
{
    if (is_executable(module->elf))
        return false;

    uint64_t key = hash_string(name, 0);
    if (table_get(&module->export_uses, key).number == EXPORT_UNCHECKED) {
        Elf64_Sym symbol;
        bool is_unused = find_export(module->elf, name, &symbol) &&
                         can_be_interposed(module->elf, &symbol) && !library_uses(module, &symbol);
        table_slot(&module->export_uses, key)->number = is_unused ? EXPORT_UNUSED : EXPORT_SOUND;
    }
    return table_get(&module->export_uses, key).number == EXPORT_UNUSED;
}
