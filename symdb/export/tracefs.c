/* Lines for uprobe_events, and perf commands, which pass the same fetch arguments on to it. */
#include <inttypes.h>

#include "symdb/export/format.h"

enum {
    LONGEST_FETCH = 63 /* the kernel's MAX_ARGSTR_LEN */
};

static const char COMPUTED[] = "it is computed here, and the kernel only fetches";

static const char *add_operand(const struct export_site *at, const struct ir *node,
                               struct text *out);

static const char *add_memory(const struct export_site *at, const struct ir *address,
                              struct text *out)
{
    uint64_t offset;
    const struct ir *base = ir_split(address, &offset);
    if (!base) {
        text_format(out, "@0x%" PRIx64, offset);
        return NULL;
    }
    if (base->kind == IR_CELL && base->value == FETCH_BIAS) {
        /* The kernel adds this to the probe's address less the probe's file offset, so it is not
         * the variable's own file offset, and it reaches .bss too. */
        int64_t distance = (int64_t)(offset - at->site->address + at->offset.bytes);
        text_format(out, "@+%" PRId64, distance);
        return NULL;
    }
    if (base->kind == IR_LOAD && base->value != 8)
        return COMPUTED;
    text_format(out, "%+" PRId64 "(", (int64_t)offset);
    const char *why = add_operand(at, base, out);
    text_add_char(out, ')');
    return why;
}

static const char *add_operand(const struct export_site *at, const struct ir *node,
                               struct text *out)
{
    const char *name = export_register(at->module->arch, node);
    if (node->kind == IR_LOAD)
        return add_memory(at, node->a, out);
    if (name)
        text_format(out, "%%%s", name);
    else if (node->kind == IR_CONSTANT)
        text_format(out, "\\%" PRId64, (int64_t)node->value);
    else
        return COMPUTED;
    return NULL;
}

static const char *add_number(const struct export_site *at, const struct export_value *value,
                              struct text *out)
{
    struct export_field field = export_field_of(value);
    const char *why = add_operand(at, field.source, out);
    unsigned container = 8;
    while (container < field.shift + field.bits)
        container *= 2;
    if (field.is_whole)
        text_format(out, ":%c%u", field.letter, field.bits);
    else if (field.letter == 'u')
        text_format(out, ":b%u@%u/%u", field.bits, field.shift, container);
    else
        return why ?: "the kernel shows a bit-field only as an unsigned decimal";
    return why;
}

static const char *add_value(struct export_site *at, const struct export_value *value)
{
    AUTO_TEXT struct text fetch = {0};
    bool is_string = value->style == EXPORT_STRING;
    const char *why = is_string ? add_memory(at, value->ir, &fetch) : add_number(at, value, &fetch);
    if (is_string)
        text_add(&fetch, ":string");
    if (!why && fetch.length > LONGEST_FETCH)
        why = "it is behind more pointers than the kernel follows";
    if (!why && (starts_with(value->name, "common_") || starts_with(value->name, "__probe_")))
        why = "the kernel keeps such names for itself; give it another with NAME=";
    if (!why)
        text_format(&at->values, " %s=%s", value->name, text_string(&fetch));
    return why;
}

static const char *add_perf_value(struct export_site *at, const struct export_value *value)
{
    /* perf script 6.1 does not extend the sign: a short of -3 shows as 65533. */
    struct export_field field = export_field_of(value);
    if (field.letter == 's' && field.bits < 32)
        return "perf shows a signed number of under 32 bits as unsigned; ask for it with /u or /x";
    return add_value(at, value);
}

static const char *finish_tracefs(struct export_site *at, struct text *out)
{
    const struct marker *marker = at->site->marker;
    text_format(out, "p:symtap/%s %s:0x%" PRIx64, at->event, at->path, at->offset.bytes);
    if (marker && marker->semaphore) {
        struct file_offset semaphore = elf_offset_of(at->module->elf, marker->semaphore);
        if (!semaphore.bytes)
            return "the marker's semaphore is not in the file";
        text_format(out, "(0x%" PRIx64 ")", semaphore.bytes);
    }
    text_format(out, "%s\n", text_string(&at->values));
    return NULL;
}

static const char *finish_perf(struct export_site *at, struct text *out)
{
    AUTO_TEXT struct text definition = {0};
    text_format(&definition, "symtap:%s=0x%" PRIx64 "%s", at->event, at->offset.bytes,
                text_string(&at->values));
    text_add(out, "perf probe -x ");
    export_shell_word(out, at->path);
    text_add(out, " -a ");
    export_shell_word(out, text_string(&definition));
    text_add_char(out, '\n');
    return NULL;
}

/* The kernel splits at Latin-1's no-break space too. */
const struct export_format EXPORT_TRACEFS = {"tracefs", " #\xa0", true,
                                             add_value, NULL,     finish_tracefs};
const struct export_format EXPORT_PERF = {"perf",         " #:\xa0", false,
                                          add_perf_value, NULL,      finish_perf};
