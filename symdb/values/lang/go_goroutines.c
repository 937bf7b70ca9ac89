#include "symdb/values/lang/go_goroutines.h"

#include "symdb/values/names.h"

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

/* From Go 1.18, the version follows the header of the build information and a byte of length. */
static unsigned long minor_version(const struct elf_file *elf)
{
    enum {
        VERSION_OFFSET = 33
    };
    char version[sizeof("go1.00")] = "";
    struct bytes text =
        bytes_part(elf_section_bytes(elf, ".go.buildinfo"), VERSION_OFFSET, sizeof(version) - 1);
    if (text.size)
        memcpy(version, text.data, text.size);
    return starts_with(version, "go1.") ? strtoul(version + strlen("go1."), NULL, 10) : 0;
}

/* Go 1.23 added a word before it, and Go 1.25 took another away. */
static uint64_t offset_by_version(const struct elf_file *elf)
{
    unsigned long minor = minor_version(elf);
    if (minor < 18 || minor > 26)
        return 0;
    return minor == 23 || minor == 24 ? 160 : 152;
}

const struct ir *go_goroutine_id(struct context *cx, const struct ir *g)
{
    uint64_t offset = offset_by_dwarf(cx->module);
    if (!offset)
        offset = offset_by_version(cx->module->elf);
    return offset ? ir_load(cx->arena, ir_with(cx->arena, FETCH_ADD, g, offset), 8, NULL) : NULL;
}
