#include "symdb/sites/site.h"

#include <inttypes.h>

#include "symdb/base/path.h"

struct site site_at(struct subprogram *subprogram, link_addr address, enum site_role role)
{
    const struct insn *insn = code_find(subprogram_code(subprogram), address);
    struct site site = {
        .subprogram = subprogram,
        .address = address,
        .insn = insn && insn->is_proven ? insn : NULL,
        .role = role,
        .view = LAST_VIEW,
        .function = subprogram->name,
    };

    if (subprogram->scopes) {
        site.scope = scope_descend(subprogram->scopes, address, true);
        site.function = scope_name(site.scope->instance);
    }

    const struct row *row = subprogram_row_at(subprogram, address);
    if (row) {
        site.file = row->file;
        site.line = row->line;
    }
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
    const struct scope *callee = site_instance(site);
    for (; callee && callee->parent; callee = scope_caller(callee)) {
        struct symdb_frame frame = {
            .function = scope_name(scope_caller(callee)),
            .file = scope_call_file(callee),
            .line = scope_call_line(callee),
        };
        vec_push(frames, frame);
    }
}
