#include "symdb/values/lang/go_code.h"

#include <limits.h>

#include "symdb/index/gomodule.h"
#include "symdb/sites/entry.h"

/* A producer is like "Go cmd/compile go1.26.1; -N -l regabi". The flags begin with Go 1.11. */
struct go_compiler go_compiler_of(const struct subprogram *subprogram)
{
    const char *producer = subprogram->scopes ? subprogram->scopes->die.unit->producer : NULL;
    const char *version = producer ? strstr(producer, "go1.") : NULL;
    if (!producer)
        return (struct go_compiler){UINT_MAX, .optimizes = true, .has_register_abi = true};

    unsigned minor = version ? (unsigned)strtoul(version + strlen("go1."), NULL, 10) : UINT_MAX;
    return (struct go_compiler){
        .minor_version = minor,
        .optimizes = !strstr(producer, " -N"),
        .has_register_abi = strstr(producer, " regabi") || (version && minor >= 18),
    };
}

/* It has no functions if the file has no table that can be used. */
static const struct go_table *table_of(struct module *module)
{
    union table_value *slot = table_slot(&module->subprograms, (uintptr_t)module);
    if (slot->pointer)
        return slot->pointer;

    struct go_table *table = slot->pointer = arena_new(&module->arena, struct go_table);
    struct go_place place;
    if (go_module_find(module->elf, &place) != GO_PROVEN ||
        !go_table_init(table, module->elf, place))
        table->count = 0;
    return table;
}

bool go_argument_area_size(struct subprogram *subprogram, uint64_t *size)
{
    enum {
        ARGUMENTS_IN_RECORD = 8
    };
    const struct go_table *table = table_of(subprogram->module);
    uint64_t low = 0, high = table->count;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (go_table_entry(table, middle) < subprogram->entry)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == table->count || go_table_entry(table, low) != subprogram->entry)
        return false;

    struct cursor entry = cursor_at(table->functions, low * 8 + 4);
    struct cursor record =
        cursor_at(table->functions, cursor_uint(&entry, 4) + ARGUMENTS_IN_RECORD);
    *size = cursor_uint(&record, 4);
    return !record.failed && *size <= INT32_MAX;
}

bool go_argument_spills(struct subprogram *subprogram, size_t *first, size_t *end)
{
    const struct code *code = subprogram_code(subprogram);
    link_addr body = subprogram_body(subprogram);
    const struct insn *check = body == subprogram->entry ? NULL : code_find_before(code, body - 1);
    const struct insn *growth = check ? code_find(code, check->target) : NULL;
    if (!growth)
        return false;

    *first = *end = (size_t)(growth - code->insns);
    while (*end < code->count && code->insns[*end].flow == FLOW_NEXT)
        ++*end;
    return true;
}
