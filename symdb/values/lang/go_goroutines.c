#include "symdb/values/lang/go_goroutines.h"

#include "symdb/values/lang/convention.h"
#include "symdb/values/lang/go_code.h"
#include "symdb/values/type_lookup.h"

enum {
    /* The version follows the header of the build information and a byte of length. */
    VERSION_OFFSET = 33,
    FIRST_WITH_VERSION_THERE = 18,
    NEWEST_KNOWN = 26,

    /* Go 1.23 added a word before the id, and Go 1.25 took another away. */
    FIRST_WITH_LATER_ID = 23,
    LAST_WITH_LATER_ID = 24,
    USUAL_ID_OFFSET = 152,
    LATER_ID_OFFSET = 160
};

/* 0 if DWARF does not have it. */
static uint64_t offset_by_dwarf(struct module *module)
{
    struct type *g = NULL;
    if (error_discard(find_type(module, NULL, "runtime.g", &g)) || !g)
        return 0;

    vec_each (member, &type_record(g)->members)
        if (equal(member->name ?: "", "goid"))
            return member->bit_offset / 8;
    return 0;
}

/* 0 if it can't be read. */
static unsigned long minor_version(const struct elf_file *elf)
{
    char version[sizeof("go1.00")] = "";
    struct bytes text =
        bytes_part(elf_section_bytes(elf, ".go.buildinfo"), VERSION_OFFSET, sizeof(version) - 1);
    if (text.size)
        memcpy(version, text.data, text.size);

    return starts_with(version, "go1.") ? strtoul(version + strlen("go1."), NULL, 10) : 0;
}

/* 0 for a version that is not known. */
static uint64_t offset_by_version(const struct elf_file *elf)
{
    unsigned long minor = minor_version(elf);
    if (minor < FIRST_WITH_VERSION_THERE || minor > NEWEST_KNOWN)
        return 0;
    if (minor >= FIRST_WITH_LATER_ID && minor <= LAST_WITH_LATER_ID)
        return LATER_ID_OFFSET;
    return USUAL_ID_OFFSET;
}

const struct ir *go_goroutine_id(struct context *cx, const struct ir *g)
{
    uint64_t offset = offset_by_dwarf(cx->module);
    if (!offset)
        offset = offset_by_version(cx->module->elf);
    if (!offset)
        return NULL;

    return ir_load_at(cx->arena, g, offset, sizeof(uint64_t));
}

struct place go_current_goroutine(struct context *cx)
{
    const struct subprogram *function = cx->site->subprogram;
    struct type *type = type_builtin(cx->module, "long");
    if (!function->language->has_goroutines)
        return place_missing(cx, type, "unsupported: this function is not Go code");
    if (go_passes_on_stack(function) && go_compiler_of(function).has_register_abi)
        return place_missing(cx, type, "unsupported: assembly need not keep the goroutine");

    const struct ir *id = go_goroutine_id(cx, convention_of(function)->task(cx));
    if (!id)
        return place_missing(cx, type, "unsupported: it needs DWARF with this version of Go");
    return place_value(type, id);
}
