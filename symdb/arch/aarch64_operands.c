/* Register names, and the assembler operands of USDT notes. */
#include <ctype.h>

#include "symdb/arch/aarch64.h"

bool a64_find_register(const char *name, unsigned *number, unsigned *bits, unsigned *shift)
{
    static const char *const aliases[] = {"fp", "lr", "sp", "pc"};
    *bits = *name == 'w' ? 32 : 64;
    *shift = 0;
    for (*number = A64_FP; *number <= A64_PC; ++*number)
        if (equal(aliases[*number - A64_FP], name))
            return true;
    if ((*name != 'x' && *name != 'w') || !isdigit((uint8_t)name[1]) || (name[1] == '0' && name[2]))
        return false;
    char *end;
    unsigned long parsed = strtoul(name + 1, &end, 10);
    *number = (unsigned)parsed;
    return !*end && parsed <= A64_LR;
}

static const struct ir *unsupported(struct arena *arena)
{
    return ir_unavailable(arena, "unsupported: the marker's operand has an unknown form");
}

/* A register or a number, and the comma after it. */
static const struct ir *take_term(struct arena *arena, const char **at)
{
    *at += strspn(*at, " #");
    size_t length = strcspn(*at, ", ]");
    const char *word = arena_strndup(arena, *at, length);
    *at += length;
    *at += strspn(*at, ", ");
    unsigned number, bits, shift;
    uint64_t value;
    if (a64_find_register(word, &number, &bits, &shift))
        return ir_narrow(arena, ir_cell(arena, number), bits, false);
    if (equal(word, "xzr") || equal(word, "wzr"))
        return ir_constant(arena, 0);
    if (parse_number(word + (*word == '-'), &value))
        return ir_constant(arena, *word == '-' ? -value : value);
    bool is_vector = *word && strchr("vqdshb", *word) && isdigit((uint8_t)word[1]);
    return is_vector ? ir_unavailable(arena, IN_VECTOR_REGISTER) : unsupported(arena);
}

/* [BASE], [BASE, OFFSET], or [BASE, INDEX, HOW SHIFT]. */
static const struct ir *take_address(struct arena *arena, const char **at)
{
    const struct ir *base = take_term(arena, at);
    const struct ir *index = **at == ']' ? ir_constant(arena, 0) : take_term(arena, at);
    if (starts_with(*at, "sxtw"))
        index = ir_narrow(arena, index, 32, true);
    if (starts_with(*at, "lsl") || starts_with(*at, "sxtw") || starts_with(*at, "uxtw")) {
        *at += strcspn(*at, " ]");
        if (**at != ']')
            index = ir_binary(arena, FETCH_SHL, index, take_term(arena, at));
    }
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
    text += *in_memory;
    const struct ir *result = *in_memory ? take_address(arena, &text) : take_term(arena, &text);
    return *text && !ir_failed(result) ? unsupported(arena) : result;
}
