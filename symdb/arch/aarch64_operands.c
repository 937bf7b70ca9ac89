/* Register names, and the assembler operands of USDT notes. */
#include <ctype.h>

#include "symdb/arch/aarch64.h"

static bool find_alias(const char *name, unsigned *number)
{
    static const char *const aliases[] = {
        [A64_FP] = "fp",
        [A64_LR] = "lr",
        [A64_SP] = "sp",
        [A64_PC] = "pc",
    };

    for (*number = A64_FP; *number < COUNT_OF(aliases); ++*number)
        if (equal(aliases[*number], name))
            return true;
    return false;
}

/* x0 to x30, or w0 to w30. */
static bool find_numbered(const char *name, unsigned *number)
{
    if (*name != 'x' && *name != 'w')
        return false;

    const char *digits = name + 1;
    bool has_leading_zero = digits[0] == '0' && digits[1];
    if (!isdigit((uint8_t)*digits) || has_leading_zero)
        return false;

    char *end;
    unsigned long parsed = strtoul(digits, &end, 10);
    *number = (unsigned)parsed;
    return !*end && parsed <= A64_LR;
}

bool a64_find_register(const char *name, unsigned *number, unsigned *bits, unsigned *shift)
{
    *bits = *name == 'w' ? 32 : 64;
    *shift = 0;
    return find_numbered(name, number) || find_alias(name, number);
}

static const struct ir *unsupported(struct arena *arena)
{
    return ir_unavailable(arena, "unsupported: the marker's operand has an unknown form");
}

/* Also takes the comma after it. */
static const char *take_word(struct arena *arena, const char **at)
{
    *at += strspn(*at, " #");
    size_t length = strcspn(*at, ", ]");
    const char *word = arena_strndup(arena, *at, length);

    *at += length;
    *at += strspn(*at, ", ");
    return word;
}

/* A register or a number. */
static const struct ir *take_term(struct arena *arena, const char **at)
{
    const char *word = take_word(arena, at);

    unsigned number, bits, shift;
    if (a64_find_register(word, &number, &bits, &shift))
        return ir_narrow(arena, ir_cell(arena, number), bits, false);
    if (equal(word, "xzr") || equal(word, "wzr"))
        return ir_constant(arena, 0);

    bool is_negative = *word == '-';
    uint64_t magnitude;
    if (parse_number(is_negative ? word + 1 : word, &magnitude))
        return ir_constant(arena, is_negative ? -magnitude : magnitude);

    bool is_vector = *word && strchr("vqdshb", *word) && isdigit((uint8_t)word[1]);
    return is_vector ? ir_unavailable(arena, IN_VECTOR_REGISTER) : unsupported(arena);
}

/* An offset, or an index that may be extended and shifted: "16", "x1, lsl 3", "w1, sxtw". */
static const struct ir *take_index(struct arena *arena, const char **at)
{
    const struct ir *index = take_term(arena, at);
    if (starts_with(*at, "sxtw"))
        index = ir_narrow(arena, index, 32, true);
    else if (!starts_with(*at, "uxtw") && !starts_with(*at, "lsl"))
        return index;

    *at += strcspn(*at, " ]");
    if (**at == ']')
        return index;
    return ir_binary(arena, FETCH_SHL, index, take_term(arena, at));
}

/* [BASE] or [BASE, INDEX]. */
static const struct ir *take_address(struct arena *arena, const char **at)
{
    ++*at;
    const struct ir *base = take_term(arena, at);
    const struct ir *index = **at == ']' ? ir_constant(arena, 0) : take_index(arena, at);
    if (**at != ']')
        return unsupported(arena);

    ++*at;
    return ir_binary(arena, FETCH_ADD, base, index);
}

const struct ir *a64_parse_operand(struct arena *arena, const char *text,
                                   const struct operand_symbols *symbols, bool *in_memory)
{
    (void)symbols;
    *in_memory = *text == '[';

    const struct ir *result = *in_memory ? take_address(arena, &text) : take_term(arena, &text);
    if (*text && !ir_failed(result))
        return unsupported(arena);
    return result;
}
