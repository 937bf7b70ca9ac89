/* Lines for uprobe_events, and perf commands, which pass the same fetch arguments on to it. */
#include <inttypes.h>

#include "symdb/export/format.h"

/* The kernel's limits. */
enum {
    LONGEST_FETCH = 63, /* MAX_ARGSTR_LEN */
    DEEPEST_FETCH = 8,  /* of Linux 7.3 */
    MOST_VALUES = 128,  /* MAX_TRACE_ARGS */
    LONGEST_LINE = 4094,
    BLOCK_SIZE = 4096, /* cat, tee and stdio write multiples of it */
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

/* A line of uprobe_events, up to its values. perf writes the same. */
static void add_head(const struct export_site *at, struct text *out)
{
    const struct marker *marker = at->site->marker;
    text_format(out, "p:symtap/%s %s:0x%" PRIx64, at->event, at->path, at->offset.bytes);
    if (marker && marker->semaphore)
        text_format(out, "(0x%" PRIx64 ")",
                    elf_offset_of(at->module->elf, marker->semaphore).bytes);
}

static size_t line_length(const struct export_site *at)
{
    AUTO_TEXT struct text head = {0};
    add_head(at, &head);
    return head.length + at->values.length;
}

static const char *check_limits(const struct export_site *at, const char *name, const char *fetch)
{
    unsigned depth = 0;
    for (const char *c = fetch; *c; c++)
        depth += *c == '(';

    if (strlen(fetch) > LONGEST_FETCH || depth > DEEPEST_FETCH)
        return "it is behind more pointers than the kernel follows";
    if (starts_with(name, "common_") || starts_with(name, "__probe_"))
        return "the kernel keeps such names for itself; give it another with NAME=";
    if (at->value_count == MOST_VALUES)
        return "the kernel takes only 128 values in a probe; ask for the rest in another";
    if (line_length(at) + strlen(" =") + strlen(name) + strlen(fetch) > LONGEST_LINE)
        return "the kernel takes only 4094 bytes for a probe's line; give shorter names with "
               "NAME=, or ask for the rest in another probe";
    return NULL;
}

static const char *add_value(struct export_site *at, const struct export_value *value)
{
    AUTO_TEXT struct text fetch = {0};
    bool is_string = value->style == EXPORT_STRING;
    const char *why = is_string ? add_memory(at, value->ir, &fetch) : add_number(at, value, &fetch);
    if (is_string)
        text_add(&fetch, ":string");
    if (!why)
        why = check_limits(at, value->name, text_string(&fetch));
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

static const char PATH_TOO_LONG[] =
    "the file's path is too long for the kernel; make a hard link with a shorter one";

/* The kernel takes the end of a write for the end of a line, so a line that was split between two
 * writes could put a probe at half an offset. A comment moves such a line to the next block. */
static void keep_in_one_block(struct text *out, size_t length)
{
    size_t room = BLOCK_SIZE - out->length % BLOCK_SIZE;
    if (length + strlen("\n") <= room)
        return;
    text_repeat(out, '#', room - 1);
    text_add_char(out, '\n');
}

static const char *finish_tracefs(struct export_site *at, struct text *out)
{
    const struct marker *marker = at->site->marker;
    if (marker && marker->semaphore && !elf_offset_of(at->module->elf, marker->semaphore).bytes)
        return "the marker's semaphore is not in the file";
    if (line_length(at) > LONGEST_LINE)
        return PATH_TOO_LONG;

    keep_in_one_block(out, line_length(at));
    add_head(at, out);
    text_format(out, "%s\n", text_string(&at->values));
    return NULL;
}

static const char *finish_perf(struct export_site *at, struct text *out)
{
    if (line_length(at) > LONGEST_LINE)
        return PATH_TOO_LONG;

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
const struct export_format EXPORT_TRACEFS = {
    .name = "tracefs",
    .unquotable = " #\xa0",
    .has_semaphores = true,
    .add_value = add_value,
    .finish = finish_tracefs,
};

const struct export_format EXPORT_PERF = {
    .name = "perf",
    .unquotable = " #:\xa0",
    .add_value = add_perf_value,
    .finish = finish_perf,
};
