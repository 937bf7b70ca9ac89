/* Register names, and the assembler operands of USDT notes. */
#include <ctype.h>

#include "symdb/arch/x86_64.h"

struct operand_parser {
    struct arena *arena;
    const struct operand_symbols *symbols;
    const char *at;
    bool has_symbol;
};

/* The parts of a register that have names, in the order of the rows below. */
static const struct {
    unsigned bits, shift;
} PARTS[] = {{.bits = 64}, {.bits = 32}, {.bits = 16}, {.bits = 8}, {.bits = 8, .shift = 8}};

static const char *const PART_NAMES[][COUNT_OF(PARTS)] = {
    [RAX] = {"rax", "eax", "ax", "al", "ah"},
    [RDX] = {"rdx", "edx", "dx", "dl", "dh"},
    [RCX] = {"rcx", "ecx", "cx", "cl", "ch"},
    [RBX] = {"rbx", "ebx", "bx", "bl", "bh"},
    [RSI] = {"rsi", "esi", "si", "sil"},
    [RDI] = {"rdi", "edi", "di", "dil"},
    [RBP] = {"rbp", "ebp", "bp", "bpl"},
    [RSP] = {"rsp", "esp", "sp", "spl"},
    [R8] = {"r8", "r8d", "r8w", "r8b"},
    [R9] = {"r9", "r9d", "r9w", "r9b"},
    [R10] = {"r10", "r10d", "r10w", "r10b"},
    [R11] = {"r11", "r11d", "r11w", "r11b"},
    [R12] = {"r12", "r12d", "r12w", "r12b"},
    [R13] = {"r13", "r13d", "r13w", "r13b"},
    [R14] = {"r14", "r14d", "r14w", "r14b"},
    [R15] = {"r15", "r15d", "r15w", "r15b"},
    [RIP] = {"rip"},
};

bool x86_find_register(const char *name, unsigned *number, unsigned *bits, unsigned *shift)
{
    for (unsigned whole = 0; whole < COUNT_OF(PART_NAMES); whole++) {
        for (unsigned part = 0; part < COUNT_OF(PARTS); part++) {
            if (!equal(PART_NAMES[whole][part], name))
                continue;

            *number = whole;
            *bits = PARTS[part].bits;
            *shift = PARTS[part].shift;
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

/* Unlike `take`, it skips no spaces. */
static bool take_text(struct operand_parser *p, const char *text)
{
    if (!starts_with(p->at, text))
        return false;
    p->at += strlen(text);
    return true;
}

static bool is_word_character(char c)
{
    return isalnum((uint8_t)c) || c == '_' || c == '.' || c == '$';
}

static const char *take_word(struct operand_parser *p)
{
    const char *start = p->at;
    while (is_word_character(*p->at))
        p->at++;
    return arena_strndup(p->arena, start, (size_t)(p->at - start));
}

static const struct ir *take_register(struct operand_parser *p)
{
    const char *name = take_word(p);
    unsigned number, bits, shift;
    if (x86_find_register(name, &number, &bits, &shift)) {
        const struct ir *shifted = ir_with(p->arena, FETCH_SHR, ir_cell(p->arena, number), shift);
        return ir_narrow(p->arena, shifted, bits, false);
    }

    if (x86_vector_number(name))
        return ir_leaf(p->arena, IR_VECTOR, x86_vector_number(name));

    bool is_apx = name[0] == 'r' && isdigit((uint8_t)name[1]);
    if (is_apx)
        return ir_unavailable(p->arena, IN_APX_REGISTER);

    bool is_vector = (*name && starts_with(name + 1, "mm")) || equal(name, "st");
    return is_vector ? ir_unavailable(p->arena, IN_VECTOR_REGISTER) : unsupported(p);
}

static const struct ir *no_such_symbol(struct operand_parser *p, const char *name)
{
    const char *why =
        arena_format(p->arena, "the marker's operand names %s, which is not one symbol here", name);
    return ir_unavailable(p->arena, why);
}

/* A number or a symbol. An operand may have only one symbol. */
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
        return no_such_symbol(p, word);

    /* The offset of a thread-local variable does not move with the file. */
    if (take_text(p, "@tpoff") || take_text(p, "@TPOFF"))
        return ir_constant(p->arena, value);
    return ir_address(p->arena, value);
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

    if (take_text(p, "%rip")) {
        /* SYMBOL(%rip) is just the symbol's address. */
        if (!p->has_symbol)
            return unsupported(p);
    } else if (take(p, '%')) {
        address = ir_binary(p->arena, FETCH_ADD, take_register(p), address);
    }

    if (take(p, ',') && take(p, '%')) {
        const struct ir *index = take_register(p);
        if (take(p, ','))
            index = ir_binary(p->arena, FETCH_MUL, index, take_term(p));
        address = ir_binary(p->arena, FETCH_ADD, address, index);
    }

    return take(p, ')') ? address : unsupported(p);
}

static const struct ir *take_operand(struct operand_parser *p)
{
    if (take_text(p, "%fs:")) {
        const struct ir *thread = ir_leaf(p->arena, IR_CONTEXT, FETCH_THREAD_POINTER);
        return ir_binary(p->arena, FETCH_ADD, thread, take_address(p));
    }

    if (take(p, '%'))
        return take_register(p);
    if (take(p, '$'))
        return take_sum(p);
    return take_address(p);
}

const struct ir *x86_parse_operand(struct arena *arena, const char *text,
                                   const struct operand_symbols *symbols, bool *in_memory)
{
    *in_memory = starts_with(text, "%fs:") || (*text != '%' && *text != '$');

    struct operand_parser p = {.arena = arena, .symbols = symbols, .at = text};
    const struct ir *result = take_operand(&p);
    if (*p.at && !ir_failed(result))
        return unsupported(&p);
    return result;
}
