#include "symdb/values/statics.h"

static bool is_executable(const struct elf_file *elf)
{
    return elf->header.e_type == ET_EXEC || elf_dynamic_value(elf, DT_FLAGS_1) & DF_1_PIE;
}

static const struct ir *read_slot(struct context *cx, const struct elf_relocation *relocation)
{
    return ir_load(cx->arena, ir_address(cx->arena, relocation->slot), 8, NULL);
}

const struct ir *static_address(struct context *cx, link_addr address)
{
    if (!address || address >= UINT64_MAX - 1)
        return ir_unavailable(cx->arena, OPTIMIZED_OUT);
    /* The executable may have its own copy of a library's variable. The library's GOT knows. */
    if (!is_executable(cx->module->elf))
        vec_each (relocation, module_relocations(cx->module)) {
            const Elf64_Sym *symbol = &relocation->symbol;
            if (relocation->type == cx->module->arch->relocations.global_data &&
                symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT &&
                address - symbol->st_value < symbol->st_size)
                return ir_with(cx->arena, FETCH_ADD, read_slot(cx, relocation),
                               address - symbol->st_value);
        }
    return ir_address(cx->arena, address);
}

int64_t executable_thread_offset(const struct module *module, uint64_t offset)
{
    const Elf64_Phdr *block = elf_segment_of_type(module->elf, PT_TLS);
    return (block ? module->arch->thread_block(block->p_vaddr, block->p_memsz, block->p_align)
                  : 0) +
           (int64_t)offset;
}

static const struct ir *thread_pointer(struct context *cx)
{
    return ir_leaf(cx->arena, IR_CONTEXT, FETCH_THREAD_POINTER);
}

/* glibc's vector of blocks: its length stands before it, each entry has 16 bytes, and a thread
 * gets a block only when it first touches it. */
static const struct ir *dynamic_block(struct context *cx, const struct ir *number)
{
    struct arena *arena = cx->arena;
    const struct ir *vector = ir_load(
        arena,
        ir_with(arena, FETCH_ADD, thread_pointer(cx), cx->module->arch->thread_vector_offset), 8,
        NULL);
    const struct ir *length = ir_load(arena, ir_with(arena, FETCH_SUB, vector, 16), 8, NULL);
    const struct ir *block = ir_load(
        arena, ir_binary(arena, FETCH_ADD, vector, ir_with(arena, FETCH_SHL, number, 4)), 8, NULL);
    const struct ir *exists =
        ir_and(arena, ir_not(arena, ir_binary(arena, FETCH_LT_U, length, number)),
               ir_binary(arena, FETCH_LT_S, ir_constant(arena, 0), block));
    return ir_select(
        arena, exists, block,
        ir_unavailable(
            arena,
            "not initialized here: this thread has not yet used the library's thread-locals"));
}

/* A library's own GOT says where the loader put its block. */
static const struct ir *library_block(struct context *cx)
{
    const struct arch *arch = cx->module->arch;
    const struct ir *block = NULL;
    vec_each (relocation, module_relocations(cx->module)) {
        if (*relocation->name && relocation->symbol.st_shndx == SHN_UNDEF)
            continue;
        if (relocation->type == arch->relocations.thread_offset)
            return ir_with(
                cx->arena, FETCH_SUB,
                ir_binary(cx->arena, FETCH_ADD, thread_pointer(cx), read_slot(cx, relocation)),
                relocation->symbol.st_value + (uint64_t)relocation->addend);
        if (relocation->type == arch->relocations.thread_module && !block)
            block = dynamic_block(cx, read_slot(cx, relocation));
    }
    return block
               ?: ir_unavailable(
                      cx->arena,
                      "unsupported: a thread-local that is reached through a TLS descriptor");
}

const struct ir *thread_local_address(struct context *cx, const struct ir *offset)
{
    const Elf64_Phdr *block = elf_segment_of_type(cx->module->elf, PT_TLS);
    uint64_t at;
    const struct ir *base = ir_split(offset, &at);
    /* In split DWARF, gcc gives the variable's address in the template instead of its offset. */
    if (block && at >= block->p_memsz)
        at -= block->p_vaddr;
    if (!block || at >= block->p_memsz ||
        (base && (base->kind != IR_CELL || base->value != FETCH_BIAS)))
        return ir_unavailable(cx->arena, OPTIMIZED_OUT);
    if (is_executable(cx->module->elf))
        return ir_with(cx->arena, FETCH_ADD, thread_pointer(cx),
                       (uint64_t)executable_thread_offset(cx->module, at));
    return ir_with(cx->arena, FETCH_ADD, library_block(cx), at);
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

const struct ir *named_address(struct context *cx, const char *name)
{
    const struct ix_symbol *symbol = find_data_symbol(cx->module, name);
    if (symbol)
        return symbol->flags & SYMBOL_THREAD
                   ? thread_local_address(cx, ir_constant(cx->arena, symbol->address))
                   : static_address(cx, symbol->address);
    vec_each (relocation, module_relocations(cx->module)) {
        if (!equal(relocation->name, name) || ELF64_ST_TYPE(relocation->symbol.st_info) == STT_FUNC)
            continue;
        if (relocation->type == cx->module->arch->relocations.global_data)
            return read_slot(cx, relocation);
        if (relocation->type == cx->module->arch->relocations.thread_offset)
            return ir_binary(cx->arena, FETCH_ADD, thread_pointer(cx), read_slot(cx, relocation));
        if (relocation->type == cx->module->arch->relocations.thread_module) {
            const struct ir *offset =
                ir_load(cx->arena, ir_address(cx->arena, relocation->slot + 8), 8, NULL);
            return ir_binary(cx->arena, FETCH_ADD, dynamic_block(cx, read_slot(cx, relocation)),
                             offset);
        }
    }
    return NULL;
}
