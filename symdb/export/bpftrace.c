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

static const char *const OPERATORS[] = {
    [FETCH_ADD] = "+",   [FETCH_SUB] = "-",  [FETCH_MUL] = "*", [FETCH_DIV_U] = "/",
    [FETCH_MOD_U] = "%", [FETCH_AND] = "&",  [FETCH_OR] = "|",  [FETCH_XOR] = "^",
    [FETCH_SHL] = "<<",  [FETCH_SHR] = ">>", [FETCH_EQ] = "==", [FETCH_NE] = "!=",
    [FETCH_LT_U] = "<",
};

struct writer {
    const struct export_site *at;
    struct arena arena;
    const char *why;
};

static const char *spell(struct writer *w, const struct ir *node);

static const char *refuse(struct writer *w, const char *why)
{
    w->why = w->why ?: why;
    return "";
}

static const char *spell_cell(struct writer *w, const struct ir *node)
{
    const struct arch *arch = w->at->module->arch;
    bool is_arm = arch->machine == EM_AARCH64;
    const char *name = export_register(arch, node);
    if (node->value == FETCH_BIAS)
        return arena_format(&w->arena, "(reg(\"%s\") - (uint64)0x%" PRIx64 ")",
                            is_arm ? "pc" : "ip", w->at->site->address);
    if (!name)
        return refuse(w, "it is in a register that bpftrace does not read");
    /* bpftrace calls x0 r0. */
    bool is_renamed = is_arm && *name == 'x';
    return arena_format(&w->arena, "reg(\"%s%s\")", is_renamed ? "r" : "", name + is_renamed);
}

static const char *spell_extended(struct writer *w, const struct ir *node, unsigned bits)
{
    uint64_t sign = 1ULL << (bits - 1);
    return arena_format(&w->arena,
                        "(((%s & (uint64)0x%" PRIx64 ") ^ (uint64)0x%" PRIx64
                        ") - (uint64)0x%" PRIx64 ")",
                        spell(w, node), low_mask(bits), sign, sign);
}

static const char *spell_arithmetic(struct writer *w, const struct ir *node)
{
    struct arena *arena = &w->arena;
    const struct ir *a = node->a, *b = node->b;
    enum fetch_code code = node->code;
    bool by_bits = b->kind == IR_CONSTANT && b->value && b->value < 64;
    if (code == FETCH_SIGN_EXTEND && by_bits)
        return spell_extended(w, a, (unsigned)b->value);
    if (code == FETCH_SAR && by_bits)
        return spell_extended(w, ir_binary(arena, FETCH_SHR, a, b), 64 - (unsigned)b->value);
    if (code == FETCH_LT_S)
        return spell(w, ir_binary(arena, FETCH_LT_U, ir_with(arena, FETCH_XOR, a, 1ULL << 63),
                                  ir_with(arena, FETCH_XOR, b, 1ULL << 63)));
    if (code == FETCH_ADD && b->kind == IR_CONSTANT && (int64_t)b->value < 0) {
        code = FETCH_SUB;
        b = ir_constant(arena, -b->value);
    }
    if (code >= COUNT_OF(OPERATORS) || !OPERATORS[code])
        return refuse(w, "it takes an operation that bpftrace lacks, such as signed division");
    bool compares = code == FETCH_EQ || code == FETCH_NE || code == FETCH_LT_U;
    return arena_format(arena, compares ? "((%s %s %s) ? (uint64)1 : (uint64)0)" : "(%s %s %s)",
                        spell(w, a), OPERATORS[code], spell(w, b));
}

static const char *spell(struct writer *w, const struct ir *node)
{
    switch (node->kind) {
    case IR_CONSTANT:
        return arena_format(
            &w->arena, node->value < 4096 ? "(uint64)%" PRIu64 : "(uint64)0x%" PRIx64, node->value);
    case IR_CELL:
        return spell_cell(w, node);
    case IR_ARITHMETIC:
        return spell_arithmetic(w, node);
    case IR_LOAD:
        if (node->value & (node->value - 1))
            return refuse(w, "bpftrace reads only 1, 2, 4 or 8 bytes");
        return arena_format(&w->arena, "(uint64)(*uptr((uint%u *)%s))", 8 * (unsigned)node->value,
                            spell(w, node->a));
    case IR_SELECT:
        return arena_format(&w->arena, "(%s ? %s : %s)", spell(w, node->a), spell(w, node->b),
                            spell(w, node->c));
    case IR_UNAVAILABLE:
        return refuse(w, "a part of it can't be read here");
    default:
        return refuse(w, "it depends on whether a read succeeds, which bpftrace does not tell");
    }
}

static bool fits_on_stack(const struct export_site *at, const struct export_value *value)
{
    unsigned strings = at->string_count + (value->style == EXPORT_STRING);
    unsigned numbers = at->value_count + 1 - strings;
    unsigned buffer = strings ? STRING_SIZE : 0; /* each string is read into it first */
    return numbers * NUMBER_SIZE + strings * STRING_SIZE + buffer <= STACK_FOR_VALUES;
}

static const char *add_value(struct export_site *at, const struct export_value *value)
{
    static const char *const CONVERSIONS[] = {[EXPORT_UNSIGNED] = "%lu",
                                              [EXPORT_SIGNED] = "%ld",
                                              [EXPORT_HEX] = "0x%lx",
                                              [EXPORT_STRING] = "\\\"%s\\\""};
    if (!fits_on_stack(at, value))
        return "bpftrace has room for only 61 numbers or 6 strings in a probe; ask for the rest in "
               "another";

    struct writer w = {at};
    const char *text = spell(&w, value->ir);
    if (!w.why) {
        text_format(&at->values, " %s=%s", value->name, CONVERSIONS[value->style]);
        text_format(&at->arguments,
                    value->style == EXPORT_STRING ? ",\n        str(uptr(%s))" : ",\n        %s",
                    text);
    }
    arena_deinit(&w.arena);
    return w.why;
}

static const char *add_condition(struct export_site *at, const struct ir *truth)
{
    struct writer w = {at};
    if (ir_contains(truth, IR_LOAD))
        env_warn(at->site->subprogram->module->env,
                 "bpftrace reads memory that it can't reach as 0, so its condition may hold where "
                 "symtap's would be left undecided");
    text_format(&at->condition, "/%s/\n", spell(&w, truth));
    arena_deinit(&w.arena);
    return w.why;
}

static void read_symbols(struct export_file *file, const char *path)
{
    bpftrace_hosts_init(&file->bpftrace_hosts, file->module, path);
}

static const char *finish(struct export_site *at, struct text *out)
{
    text_format(out, "uprobe:\"%s\":", at->path);
    const char *why = bpftrace_write_target(&at->file->bpftrace_hosts, at->site, out);
    if (why)
        return why;
    text_format(out, "\n%s{\n    printf(\"%s:%s\\n\"%s);\n}\n", text_string(&at->condition),
                at->event, text_string(&at->values), text_string(&at->arguments));

    if (at->number > DEFAULT_MAX_PROBES)
        env_warn(at->module->env,
                 "bpftrace refuses over %d probes unless BPFTRACE_MAX_PROBES is "
                 "raised",
                 DEFAULT_MAX_PROBES);
    return NULL;
}

const struct export_format EXPORT_BPFTRACE = {
    .name = "bpftrace",
    .unquotable = "\"\\*?[]$:", /* wildcards and parameters are expanded even between quotes */
    .read_symbols = read_symbols,
    .add_value = add_value,
    .add_condition = add_condition,
    .finish = finish,
};
