#include "symdb/index/markers.h"

#include "symdb/base/text.h"

enum {
    NT_STAPSDT = 3,
    NOTE_ALIGNMENT = 4,
};

/* Whether the space at `space` is within "DWORD PTR x", "OFFSET FLAT:x" or clang's "offset x". */
static bool is_within_intel_operand(const char *operand, const char *space)
{
    if (starts_with(space, " PTR ") || starts_with(space, " FLAT:"))
        return true;

    size_t before = (size_t)(space - operand);
    if (before >= strlen(" PTR") && starts_with(space - strlen(" PTR"), " PTR"))
        return true;

    /* In AT&T's syntax, a variable called offset would be followed by the next argument's size. */
    return before >= strlen("@offset") && starts_with(space - strlen("@offset"), "@offset") &&
           !strchr("-0123456789", space[1]);
}

/* Spaces part the arguments, except inside an operand: "8@[sp, 16]", "4@DWORD PTR [rax]". */
static size_t argument_length(const char *text)
{
    size_t length = 0;

    for (int depth = 0; text[length]; length++) {
        char c = text[length];
        if (c == ' ' && depth <= 0 && !is_within_intel_operand(text, text + length))
            break;

        if (c == '[' || c == '(')
            depth++;
        else if (c == ']' || c == ')')
            depth--;
    }
    return length;
}

static void split_arguments(struct arena *arena, const char *text, struct marker *marker)
{
    AUTO_VEC VEC(const char *) arguments = {0};
    text += strspn(text, " ");
    while (*text) {
        size_t length = argument_length(text);
        vec_push(&arguments, arena_strndup(arena, text, length));
        text += length;
        text += strspn(text, " ");
    }

    marker->arguments = vec_keep(arena, &arguments);
    marker->argument_count = arguments.count;
}

static bool read_marker(struct module *module, struct bytes body, struct marker *marker)
{
    struct cursor c = cursor_at(body, 0);
    marker->address = cursor_uint(&c, 8);
    link_addr recorded_base = cursor_uint(&c, 8);
    marker->semaphore = cursor_uint(&c, 8);
    marker->provider = cursor_string(&c);
    marker->name = cursor_string(&c);
    split_arguments(&module->arena, cursor_string(&c), marker);
    if (c.failed || !marker->address)
        return false;

    /* A file that was moved after linking keeps its old addresses in the notes. */
    const struct section *base = elf_section(module->elf, ".stapsdt.base");
    uint64_t moved = base && recorded_base ? base->header.sh_addr - recorded_base : 0;
    marker->address += moved;
    if (marker->semaphore)
        marker->semaphore += moved;

    return elf_is_code(module->elf, marker->address);
}

static int compare_markers(const void *a, const void *b)
{
    const struct marker *x = a, *y = b;

    int order = strcmp(x->provider, y->provider);
    if (!order)
        order = strcmp(x->name, y->name);
    if (!order)
        order = ORDER(x->address, y->address);
    return order;
}

const struct marker_list *module_markers(struct module *module)
{
    if (module->markers)
        return module->markers;

    AUTO_VEC VEC(struct marker) found = {0};
    struct cursor notes = cursor_at(elf_section_bytes(module->elf, ".note.stapsdt"), 0);
    for (struct elf_note note; elf_next_note(&notes, NOTE_ALIGNMENT, &note);) {
        bool is_marker = note.type == NT_STAPSDT && equal(note.owner, "stapsdt");
        struct marker marker;
        if (is_marker && read_marker(module, note.body, &marker))
            vec_push(&found, marker);
    }
    vec_sort(&found, compare_markers);
    vec_unique(&found, compare_markers);

    module->markers = arena_new(&module->arena, struct marker_list);
    module->markers->at = vec_keep(&module->arena, &found);
    module->markers->count = found.count;
    return module->markers;
}
