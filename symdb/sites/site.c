#include "symdb/sites/site.h"

#include <inttypes.h>

#include "symdb/base/path.h"
#include "symdb/dwarf/lines.h"

struct site site_at(struct subprogram *subprogram, link_addr address, enum site_role role)
{
    const struct insn *insn = code_find(subprogram_code(subprogram), address);
    const struct row *row = subprogram_row_at(subprogram, address);
    struct site site = {subprogram, address, insn && insn->is_proven ? insn : NULL, role,
                        LAST_VIEW};
    site.scope = subprogram->scopes ? scope_descend(subprogram->scopes, address, true) : NULL;
    site.function = site.scope ? scope_name(site.scope->instance) : subprogram->name;
    site.file = row ? row->file : NULL;
    site.line = row ? row->line : 0;
    return site;
}

const char *site_describe(const struct site *site)
{
    struct arena *arena = &site->subprogram->module->arena;
    if (!site->file)
        return arena_format(arena, "%s at 0x%" PRIx64, site->function, site->address);
    return arena_format(arena, "%s at %s:%u", site->function, path_base(site->file), site->line);
}

void site_callers(const struct site *site, frame_list *frames)
{
    for (struct scope *inner = site_instance(site); inner && inner->parent;
         inner = inner->parent->instance)
        vec_push(frames,
                 (struct symdb_frame){scope_name(inner->parent->instance),
                                      attr_path(die_attr(inner->die, DW_AT_call_file)),
                                      (unsigned)die_attr(inner->die, DW_AT_call_line).value});
}
