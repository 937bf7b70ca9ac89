/* A bpftrace program. Every expression is a uint64, because the rules for signed operands and for
 * casts differ between its versions. */
#include <inttypes.h>

#include "symdb/export/format.h"

enum {
    DEFAULT_MAX_PROBES = 512,
    /* bpftrace 0.17 builds what it prints on BPF's stack of 512 bytes, and needs some itself. */
    STACK_FOR_VALUES = 488,
    NUMBER_SIZE = 8,
    STRING_SIZE = 64,
};

enum {
    WORD_BITS = 64,
    SMALLEST_IN_HEX = 4096, /* a constant from here on is more likely a mask or an address */
};

static const char *const OPERATORS[] = {
    [FETCH_ADD] = "+",   [FETCH_SUB] = "-",  [FETCH_MUL] = "*", [FETCH_DIV_U] = "/",
    [FETCH_MOD_U] = "%", [FETCH_AND] = "&",  [FETCH_OR] = "|",  [FETCH_XOR] = "^",
    [FETCH_SHL] = "<<",  [FETCH_SHR] = ">>", [FETCH_EQ] = "==", [FETCH_NE] = "!=",
    [FETCH_LT_U] = "<",
};

/* For printf, within a string of the program. */
static const char *const CONVERSIONS[] = {
    [EXPORT_UNSIGNED] = "%lu",
    [EXPORT_SIGNED] = "%ld",
    [EXPORT_HEX] = "0x%lx",
    [EXPORT_STRING] = "\\\"%s\\\"",
};

/* Turns one tree into an expression. A part that bpftrace can't compute sets `why`, and the text
 * is then of no use. */
struct writer {
    const struct export_event *event;
    struct arena arena;
    const char *why;
};

static const char *spell(struct writer *w, const struct ir *node);

static const char *refuse(struct writer *w, const char *why)
{
    w->why = why;
    return "";
}

static const char *spell_constant(struct writer *w, uint64_t value)
{
    if (value < SMALLEST_IN_HEX)
        return arena_format(&w->arena, "(uint64)%" PRIu64, value);
    return arena_format(&w->arena, "(uint64)0x%" PRIx64, value);
}

/* The site's address at run time, less that at link time. */
static const char *spell_load_bias(struct writer *w)
{
    const char *counter = w->event->module->arch->machine == EM_AARCH64 ? "pc" : "ip";
    return arena_format(&w->arena, "(reg(\"%s\") - (uint64)0x%" PRIx64 ")", counter,
                        w->event->site->address);
}

static const char *spell_register(struct writer *w, const struct ir *node)
{
    const struct arch *arch = w->event->module->arch;
    const char *name = export_register(arch, node);
    if (!name)
        return refuse(w, "it is in a register that bpftrace does not read");

    /* What arm64 calls x0, bpftrace calls r0. */
    if (arch->machine == EM_AARCH64 && *name == 'x')
        return arena_format(&w->arena, "reg(\"r%s\")", name + 1);
    return arena_format(&w->arena, "reg(\"%s\")", name);
}

/* ((x & mask) ^ sign) - sign extends the sign with unsigned operations alone. */
static const char *spell_sign_extended(struct writer *w, const struct ir *node, unsigned bits)
{
    uint64_t sign = UINT64_C(1) << (bits - 1);
    return arena_format(&w->arena,
                        "(((%s & (uint64)0x%" PRIx64 ") ^ (uint64)0x%" PRIx64
                        ") - (uint64)0x%" PRIx64 ")",
                        spell(w, node), low_mask(bits), sign, sign);
}

/* With their sign bits flipped, signed numbers are in the order of unsigned ones. */
static const char *spell_signed_less(struct writer *w, const struct ir *a, const struct ir *b)
{
    uint64_t sign = UINT64_C(1) << (WORD_BITS - 1);
    const struct ir *left = ir_with(&w->arena, FETCH_XOR, a, sign);
    const struct ir *right = ir_with(&w->arena, FETCH_XOR, b, sign);
    return spell(w, ir_binary(&w->arena, FETCH_LT_U, left, right));
}

static const char *spell_operator(struct writer *w, enum fetch_code code, const struct ir *a,
                                  const struct ir *b)
{
    if (code >= COUNT_OF(OPERATORS) || !OPERATORS[code])
        return refuse(w, "it takes an operation that bpftrace lacks, such as signed division");

    const char *left = spell(w, a);
    const char *right = spell(w, b);
    const char *text = arena_format(&w->arena, "(%s %s %s)", left, OPERATORS[code], right);

    bool is_comparison = code == FETCH_EQ || code == FETCH_NE || code == FETCH_LT_U;
    if (is_comparison)
        return arena_format(&w->arena, "(%s ? (uint64)1 : (uint64)0)", text);
    return text;
}

/* Signed operations are rewritten as unsigned ones where they can be. */
static const char *spell_arithmetic(struct writer *w, const struct ir *node)
{
    const struct ir *a = node->a;
    const struct ir *b = node->b;
    bool b_is_constant = b->kind == IR_CONSTANT;
    bool b_counts_bits = b_is_constant && b->value > 0 && b->value < WORD_BITS;

    if (node->code == FETCH_CONVERT)
        return refuse(w, "bpftrace has no floating point");
    if (node->code == FETCH_SIGN_EXTEND && b_counts_bits)
        return spell_sign_extended(w, a, (unsigned)b->value);
    if (node->code == FETCH_SAR && b_counts_bits) {
        const struct ir *shifted = ir_binary(&w->arena, FETCH_SHR, a, b);
        return spell_sign_extended(w, shifted, WORD_BITS - (unsigned)b->value);
    }
    if (node->code == FETCH_LT_S)
        return spell_signed_less(w, a, b);
    if (node->code == FETCH_ADD && b_is_constant && (int64_t)b->value < 0)
        return spell_operator(w, FETCH_SUB, a, ir_constant(&w->arena, -b->value));
    return spell_operator(w, node->code, a, b);
}

static const char *spell_load(struct writer *w, const struct ir *node)
{
    unsigned size = (unsigned)node->value;
    bool is_power_of_two = (size & (size - 1)) == 0;
    if (!is_power_of_two)
        return refuse(w, "bpftrace reads only 1, 2, 4 or 8 bytes");

    return arena_format(&w->arena, "(uint64)(*uptr((uint%u *)%s))", 8 * size, spell(w, node->a));
}

static const char *spell_select(struct writer *w, const struct ir *node)
{
    const char *condition = spell(w, node->a);
    const char *if_true = spell(w, node->b);
    const char *if_false = spell(w, node->c);
    return arena_format(&w->arena, "(%s ? %s : %s)", condition, if_true, if_false);
}

static const char *spell(struct writer *w, const struct ir *node)
{
    switch (node->kind) {
    case IR_CONSTANT:
        return spell_constant(w, node->value);
    case IR_CELL:
        return node->value == FETCH_BIAS ? spell_load_bias(w) : spell_register(w, node);
    case IR_ARITHMETIC:
        return spell_arithmetic(w, node);
    case IR_LOAD:
        return spell_load(w, node);
    case IR_SELECT:
        return spell_select(w, node);
    case IR_FIND:
    case IR_MATCH:
        return refuse(w, "it searches a string, which bpftrace can't");
    case IR_UNAVAILABLE:
        return refuse(w, "a part of it can't be read here");
    default:
        return refuse(w, "it depends on whether a read succeeds, which bpftrace does not tell");
    }
}

/* Sets `text` to the tree as an expression, or returns why there is none. */
static const char *write_expression(const struct export_event *event, const struct ir *tree,
                                    struct text *text)
{
    struct writer w = {.event = event};
    text_add(text, spell(&w, tree));
    arena_deinit(&w.arena);
    return w.why;
}

static bool fits_on_stack(const struct export_event *event, const struct export_value *value)
{
    unsigned strings = event->string_count;
    unsigned numbers = event->value_count - event->string_count;
    if (value->style == EXPORT_STRING)
        strings++;
    else
        numbers++;

    unsigned buffer = strings ? STRING_SIZE : 0; /* each string is read into it first */
    return numbers * NUMBER_SIZE + strings * STRING_SIZE + buffer <= STACK_FOR_VALUES;
}

/* `values` collects printf's format, and `arguments` its arguments. */
static const char *add_value(struct export_event *event, const struct export_value *value)
{
    if (!fits_on_stack(event, value))
        return "bpftrace has room for only 61 numbers or 6 strings in a probe; ask for the rest in "
               "another";

    AUTO_TEXT struct text expression = {0};
    const char *why = write_expression(event, value->ir, &expression);
    if (why)
        return why;

    text_format(&event->values, " %s=%s", value->name, CONVERSIONS[value->style]);
    text_add(&event->arguments, ",\n        ");
    if (value->style == EXPORT_STRING)
        text_format(&event->arguments, "str(uptr(%s))", text_string(&expression));
    else
        text_add(&event->arguments, text_string(&expression));
    return NULL;
}

static const char *add_condition(struct export_event *event, const struct ir *truth)
{
    if (ir_contains(truth, IR_LOAD))
        env_warn(event->module->env,
                 "bpftrace reads memory that it can't reach as 0, so its condition may hold where "
                 "symtap's would be left undecided");

    AUTO_TEXT struct text expression = {0};
    const char *why = write_expression(event, truth, &expression);
    if (why)
        return why;

    text_format(&event->condition, "/%s/\n", text_string(&expression));
    return NULL;
}

static void read_symbols(struct export_file *file, const char *path)
{
    bpftrace_hosts_init(&file->bpftrace_hosts, file->module, path);
}

static const char *finish(struct export_event *event, struct text *out)
{
    text_format(out, "uprobe:\"%s\":", event->path);
    const char *why = bpftrace_write_target(&event->file->bpftrace_hosts, event->site, out);
    if (why)
        return why;

    text_format(out, "\n%s{\n", text_string(&event->condition));
    text_format(out, "    printf(\"%s:%s\\n\"%s);\n", event->name, text_string(&event->values),
                text_string(&event->arguments));
    text_add(out, "}\n");

    if (event->number > DEFAULT_MAX_PROBES)
        env_warn(event->module->env,
                 "bpftrace refuses over %d probes unless BPFTRACE_MAX_PROBES is raised",
                 DEFAULT_MAX_PROBES);
    return NULL;
}

const struct export_format EXPORT_BPFTRACE = {
    .name = "bpftrace",
    .unquotable = "\"\\*?[]$:", /* wildcards and parameters are expanded even between quotes */
    .read_symbols = read_symbols,
    .add_condition = add_condition,
    .add_value = add_value,
    .finish = finish,
};
