/* Register names, and the assembler operands of USDT notes. */
#include <ctype.h>

#include "symdb/arch/x86_64.h"

struct operand_parser {
    struct arena *arena;
    const struct operand_symbols *symbols;
    const char *at;
    bool has_symbol;
};

bool x86_find_register(const char *name, unsigned *number, unsigned *bits, unsigned *shift)
{
    static const char *const names[][5] = {
        {"rax", "eax", "ax", "al", "ah"},
        {"rdx", "edx", "dx", "dl", "dh"},
        {"rcx", "ecx", "cx", "cl", "ch"},
        {"rbx", "ebx", "bx", "bl", "bh"},
        {"rsi", "esi", "si", "sil"},
        {"rdi", "edi", "di", "dil"},
        {"rbp", "ebp", "bp", "bpl"},
        {"rsp", "esp", "sp", "spl"},
        {"r8", "r8d", "r8w", "r8b"},
        {"r9", "r9d", "r9w", "r9b"},
        {"r10", "r10d", "r10w", "r10b"},
        {"r11", "r11d", "r11w", "r11b"},
        {"r12", "r12d", "r12w", "r12b"},
        {"r13", "r13d", "r13w", "r13b"},
        {"r14", "r14d", "r14w", "r14b"},
        {"r15", "r15d", "r15w", "r15b"},
        {"rip"},
    };
    for (*number = 0; *number < COUNT_OF(names); ++*number) {
        for (unsigned part = 0; part < COUNT_OF(names[0]); part++) {
            *bits = MAX(64U >> part, 8);
            *shift = part == 4 ? 8 : 0;
            if (equal(names[*number][part], name))
                return true;
        }
    }
    return false;
}

static const struct ir *unsupported(struct operand_parser *p)
{
    return ir_unavailable(p->arena, "unsupported: the marker's operand has an unknown form");
}

static bool take(struct operand_parser *p, char c)
{
    p->at += strspn(p->at, " ");
    if (*p->at != c)
        return false;
    p->at++;
    return true;
}

static const char *take_word(struct operand_parser *p)
{
    size_t length = 0;
    while (isalnum((uint8_t)p->at[length]) || (p->at[length] && strchr("_.$", p->at[length])))
        length++;
    p->at += length;
    return arena_strndup(p->arena, p->at - length, length);
}

static const struct ir *take_register(struct operand_parser *p)
{
    const char *name = take_word(p);
    unsigned number, bits, shift;
    if (x86_find_register(name, &number, &bits, &shift))
        return ir_narrow(p->arena, ir_with(p->arena, FETCH_SHR, ir_cell(p->arena, number), shift),
                         bits, false);
    bool is_apx = name[0] == 'r' && isdigit((uint8_t)name[1]);
    if (is_apx)
        return ir_unavailable(p->arena, IN_APX_REGISTER);

    bool is_vector = (*name && starts_with(name + 1, "mm")) || equal(name, "st");
    return is_vector ? ir_unavailable(p->arena, IN_VECTOR_REGISTER) : unsupported(p);
}

static const struct ir *take_term(struct operand_parser *p)
{
    const char *word = take_word(p);
    uint64_t value;
    if (parse_number(word, &value))
        return ir_constant(p->arena, value);
    if (!*word || p->has_symbol)
        return unsupported(p);
    p->has_symbol = true;
    if (!p->symbols->find(p->symbols->context, word, &value))
        return ir_unavailable(
            p->arena,
            arena_format(p->arena, "the marker's operand names %s, which is not one symbol here",
                         word));
    if (!starts_with(p->at, "@tpoff") && !starts_with(p->at, "@TPOFF"))
        return ir_address(p->arena, value);
    p->at += strlen("@tpoff");
    return ir_constant(p->arena, value);
}

/* "8+totals", "totals-4", "-20". */
static const struct ir *take_sum(struct operand_parser *p)
{
    const struct ir *sum = ir_constant(p->arena, 0);
    do {
        enum fetch_code sign = take(p, '-') ? FETCH_SUB : FETCH_ADD;
        sum = ir_binary(p->arena, sign, sum, take_term(p));
    } while (take(p, '+') || *p->at == '-');
    return sum;
}

/* DISPLACEMENT(BASE,INDEX,SCALE), where any part may be left out. */
static const struct ir *take_address(struct operand_parser *p)
{
    const struct ir *address = *p->at == '(' ? ir_constant(p->arena, 0) : take_sum(p);
    if (!take(p, '('))
        return address;
    if (starts_with(p->at, "%rip") && p->has_symbol)
        p->at += strlen("%rip");
    else if (starts_with(p->at, "%rip"))
        return unsupported(p);
    else if (take(p, '%'))
        address = ir_binary(p->arena, FETCH_ADD, take_register(p), address);
    if (take(p, ',') && take(p, '%')) {
        const struct ir *index = take_register(p);
        if (take(p, ','))
            index = ir_binary(p->arena, FETCH_MUL, index, take_term(p));
        address = ir_binary(p->arena, FETCH_ADD, address, index);
    }
    return take(p, ')') ? address : unsupported(p);
}

const struct ir *x86_parse_operand(struct arena *arena, const char *text,
                                   const struct operand_symbols *symbols, bool *in_memory)
{
    struct operand_parser p = {arena, symbols, text};
    const struct ir *result;
    *in_memory = starts_with(text, "%fs:") || (*text != '%' && *text != '$');
    if (starts_with(text, "%fs:")) {
        p.at += strlen("%fs:");
        result = ir_binary(arena, FETCH_ADD, ir_leaf(arena, IR_CONTEXT, FETCH_THREAD_POINTER),
                           take_address(&p));
    } else {
        result = take(&p, '%')   ? take_register(&p)
                 : take(&p, '$') ? take_sum(&p)
                                 : take_address(&p);
    }
    return *p.at && !ir_failed(result) ? unsupported(&p) : result;
}
