#include "symdb/values/lang/go_code.h"

#include <limits.h>

#include "symdb/index/gomodule.h"
#include "symdb/sites/entry.h"

enum {
    FIRST_WITH_REGISTER_ABI = 18, /* the minor version from which the producer need not say so */

    /* The runtime's table has a pair of fields for each function: its entry, and where its record
     * is. */
    FIELD_SIZE = 4,
    PAIR_SIZE = 2 * FIELD_SIZE,
    ARGUMENTS_IN_RECORD = 8
};

/* A producer is like "Go cmd/compile go1.26.1; -N -l regabi". The flags begin with Go 1.11. */
struct go_compiler go_compiler_of(const struct subprogram *subprogram)
{
    const char *producer = subprogram->scopes ? subprogram->scopes->die.unit->producer : NULL;
    if (!producer)
        return (struct go_compiler){
            .minor_version = UINT_MAX, .optimizes = true, .has_register_abi = true};

    const char *version = strstr(producer, "go1.");
    unsigned minor = version ? (unsigned)strtoul(version + strlen("go1."), NULL, 10) : UINT_MAX;
    return (struct go_compiler){
        .minor_version = minor,
        .optimizes = !strstr(producer, " -N"),
        .has_register_abi =
            strstr(producer, " regabi") || (version && minor >= FIRST_WITH_REGISTER_ABI),
    };
}

bool go_passes_on_stack(const struct subprogram *subprogram)
{
    return ends_with(subprogram->symbol, ".abi0") || !go_compiler_of(subprogram).has_register_abi;
}

/* It has no functions if the file has no table that can be used. */
static const struct go_table *table_of(struct module *module)
{
    union table_value *slot = table_slot(&module->derived, (uintptr_t)module);
    if (slot->pointer)
        return slot->pointer;

    struct go_table *table = arena_new(&module->arena, struct go_table);
    slot->pointer = table;

    struct go_place place;
    if (go_module_find(module->elf, &place) != GO_PROVEN ||
        !go_table_init(table, module->elf, place))
        table->count = 0;
    return table;
}

static bool find_function(const struct go_table *table, link_addr entry, uint64_t *index)
{
    uint64_t low = 0, high = table->count;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (go_table_entry(table, middle) < entry)
            low = middle + 1;
        else
            high = middle;
    }

    *index = low;
    return low < table->count && go_table_entry(table, low) == entry;
}

bool go_argument_area_size(struct subprogram *subprogram, uint64_t *size)
{
    const struct go_table *table = table_of(subprogram->module);
    uint64_t index;
    if (!find_function(table, subprogram->entry, &index))
        return false;

    struct cursor second_field = cursor_at(table->functions, index * PAIR_SIZE + FIELD_SIZE);
    uint64_t record = cursor_uint(&second_field, FIELD_SIZE);

    struct cursor arguments = cursor_at(table->functions, record + ARGUMENTS_IN_RECORD);
    *size = cursor_uint(&arguments, FIELD_SIZE);
    return !arguments.failed && *size <= INT32_MAX;
}

bool go_argument_spills(struct subprogram *subprogram, size_t *first, size_t *end)
{
    const struct code *code = subprogram_code(subprogram);
    link_addr body = subprogram_body(subprogram);
    if (body == subprogram->entry)
        return false;

    /* The check ends in a branch to the code that grows the stack. */
    const struct insn *check = code_find_before(code, body - 1);
    const struct insn *growth = check ? code_find(code, check->target) : NULL;
    if (!growth)
        return false;

    *first = (size_t)(growth - code->insns);
    *end = *first;
    while (*end < code->count && code->insns[*end].flow == FLOW_NEXT)
        ++*end;
    return true;
}
