#include "symdb/values/own_lines.h"

uint32_t site_own_line(const struct site *site, const struct insn *insn)
{
    const struct row *row = subprogram_row_at(site->subprogram, insn->address);
    uint32_t line = row ? row->line : 0;

    const struct scope *instance =
        scope_descend(site->subprogram->scopes, insn->address, true)->instance;
    while (instance != site_instance(site)) {
        if (!instance->parent)
            return 0;
        line = (uint32_t)die_attr(instance->die, DW_AT_call_line).value;
        instance = instance->parent->instance;
    }
    return line;
}

bool line_declares_variable(const struct scope *instance, uint32_t line)
{
    for (const struct scope *scope = instance; scope < instance->end; scope++) {
        if (scope->instance != instance)
            continue;
        die_each_child (child, scope->die)
            if (die_tag(child) == DW_TAG_variable &&
                die_inherited(child, DW_AT_decl_line).value == line)
                return true;
    }
    return false;
}
