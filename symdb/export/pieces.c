/* What several writers need. */
#include "symdb/export/format.h"

static bool is_with_constant(const struct ir *node, enum fetch_code code)
{
    return node->kind == IR_ARITHMETIC && node->code == code && node->b->kind == IR_CONSTANT;
}

struct export_field export_field_of(const struct export_value *value)
{
    const struct ir *node = value->ir;
    unsigned bits = 64, shift = 0;
    bool is_signed = value->style == EXPORT_SIGNED;
    if (is_signed && is_with_constant(node, FETCH_SIGN_EXTEND)) {
        bits = (unsigned)node->b->value;
        node = node->a;
    }
    while (is_with_constant(node, FETCH_AND) && node->b->value &&
           !(node->b->value & (node->b->value + 1))) {
        unsigned kept = (unsigned)__builtin_popcountll(node->b->value);
        is_signed = is_signed && kept >= bits;
        bits = MIN(bits, kept);
        node = node->a;
    }
    if (is_with_constant(node, FETCH_SHR) && node->b->value < 64) {
        shift = (unsigned)node->b->value;
        node = node->a;
    }
    unsigned width = node->kind == IR_LOAD ? 8 * (unsigned)node->value : 64;
    if (shift >= width)
        return (struct export_field){value->ir, 64, 0, 'u', true};
    is_signed = is_signed && width - shift >= bits;
    bits = MIN(bits, width - shift);
    char letter = value->style == EXPORT_HEX ? 'x' : is_signed ? 's' : 'u';
    return (struct export_field){node, bits, shift, letter,
                                 !shift && bits >= 8 && !(bits & (bits - 1))};
}

const char *export_register(const struct arch *arch, const struct ir *node)
{
    if (node->kind != IR_CELL || node->value >= arch->register_count)
        return NULL;
    const char *name = arch->register_names[node->value];
    /* rax is ax, but r8 is r8. */
    return arch->machine == EM_X86_64 && name[1] > '9' ? name + 1 : name;
}

void export_shell_word(struct text *out, const char *word)
{
    text_add_char(out, '\'');
    for (; *word; word++)
        if (*word == '\'')
            text_add(out, "'\\''");
        else
            text_add_char(out, *word);
    text_add_char(out, '\'');
}
