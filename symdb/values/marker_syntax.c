/* -masm=intel gives "edi", "7" and "DWORD PTR 8[rax+rdx*4]" where AT&T's syntax has "%edi", "$7"
 * and "8(%rax,%rdx,4)". */
#include "symdb/values/marker_syntax.h"

#include "symdb/values/statics.h"

enum {
    LOWEST_MAPPING = 4096
};

struct address_parts {
    struct text displacement;
    const char *segment, *base, *index;
};

static bool is_register(const struct module *module, const char *word)
{
    unsigned number, bits, shift;
    return module->arch->find_register(word, &number, &bits, &shift) || starts_with(word, "xmm");
}

static void add_displacement(struct address_parts *parts, char sign, const char *term)
{
    if (sign == '-' || parts->displacement.length)
        text_add_char(&parts->displacement, sign);
    text_add(&parts->displacement, term);
}

/* A term is a number, a symbol, a register, "rdx*4" or "4*rdx". False if no address has it. */
static bool add_term(struct arena *arena, const struct module *module, char sign, char *term,
                     struct address_parts *parts)
{
    const char *left = strsep(&term, "*");
    const char *right = term;
    if (!right && !is_register(module, left)) {
        add_displacement(parts, sign, left);
        return true;
    }
    if (sign == '-')
        return false;
    if (!right && !parts->base) {
        parts->base = left;
        return true;
    }
    if (parts->index)
        return false;

    if (!right)
        parts->index = arena_format(arena, ",%%%s,1", left);
    else if (is_register(module, left))
        parts->index = arena_format(arena, ",%%%s,%s", left, right);
    else
        parts->index = arena_format(arena, ",%%%s,%s", right, left);
    return true;
}

static bool split_address(struct arena *arena, const struct module *module, const char *at,
                          struct address_parts *parts)
{
    char sign = '+';
    while (*at) {
        size_t length = strcspn(at, "+-[] :");
        char *term = arena_strndup(arena, at, length);
        if (at[length] == ':')
            parts->segment = term;
        else if (length && !add_term(arena, module, sign, term, parts))
            return false;

        at += length;
        if (length || *at == '-')
            sign = *at == '-' ? '-' : '+';
        if (*at)
            at++;
    }
    return true;
}

static const char *translate_address(struct arena *arena, const struct module *module,
                                     const char *address)
{
    struct address_parts parts = {0};
    bool is_sound = split_address(arena, module, address, &parts);

    AUTO_TEXT struct text text = {0};
    if (parts.segment)
        text_format(&text, "%%%s:", parts.segment);
    text_add(&text, text_string(&parts.displacement));
    if (parts.base || parts.index)
        text_format(&text, "(%s%s%s)", parts.base ? "%" : "", parts.base ?: "", parts.index ?: "");
    free(parts.displacement.at);
    return is_sound ? arena_strdup(arena, text_string(&text)) : NULL;
}

const char *operand_in_att_syntax(struct arena *arena, const struct module *module,
                                  const char *operand)
{
    const char *sized = strcasestr(operand, " PTR ");
    if (sized || strchr(operand, '['))
        return translate_address(arena, module, sized ? sized + strlen(" PTR ") : operand);
    if (starts_with(operand, "OFFSET FLAT:"))
        return arena_format(arena, "$%s", operand + strlen("OFFSET FLAT:"));
    if (starts_with(operand, "offset "))
        return arena_format(arena, "$%s", operand + strlen("offset "));
    if (is_register(module, operand))
        return find_data_symbol(module, operand) ? NULL : arena_format(arena, "%%%s", operand);

    /* A bare number is Intel's constant, or AT&T's address if anything could be there. */
    uint64_t number;
    if (!parse_number(operand + (*operand == '-'), &number))
        return operand;
    return *operand == '-' || number < LOWEST_MAPPING ? arena_format(arena, "$%s", operand) : NULL;
}
