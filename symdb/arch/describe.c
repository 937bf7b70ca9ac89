/* Trees as text, for people. */
#include "symdb/arch/arch.h"

static void describe_number(uint64_t value, struct text *out)
{
    if ((int64_t)value > -4096 && (int64_t)value < 4096)
        text_add_signed(out, (int64_t)value);
    else
        text_add_hex(out, value);
}

static void describe_operand(const struct arch *arch, const struct ir *node, struct text *out)
{
    bool compound = node->kind == IR_ARITHMETIC || node->kind == IR_SELECT;
    text_add(out, compound ? "(" : "");
    ir_describe(arch, node, out);
    text_add(out, compound ? ")" : "");
}

static void describe_arithmetic(const struct arch *arch, const struct ir *node, struct text *out)
{
    static const char *const signs[] = {"+",  "-",  "*",  "/",  "/",  "%", "&", "|",           "^",
                                        "<<", ">>", ">>", "==", "!=", "<", "<", " as signed ", ","};
    uint64_t offset;
    const struct ir *base = ir_split(node, &offset);
    if (base->kind == IR_CELL && base->value == FETCH_BIAS) {
        text_add_hex(out, offset);
        return;
    }
    describe_operand(arch, node->a, out);
    if ((int64_t)offset < 0) {
        text_add_signed(out, (int64_t)offset);
        return;
    }
    text_add(out, signs[node->code]);
    describe_operand(arch, node->b, out);
}

static void describe_around(const struct arch *arch, const char *before, const struct ir *node,
                            const char *after, struct text *out)
{
    text_add(out, before);
    ir_describe(arch, node, out);
    text_add(out, after);
}

void ir_describe(const struct arch *arch, const struct ir *node, struct text *out)
{
    static const char *const contexts[] = {"time", "pid", "tid", "comm", "comm", "thread"};
    switch ((enum ir_kind)node->kind) {
    case IR_CONSTANT:
        describe_number(node->value, out);
        break;
    case IR_CELL:
        text_add(out, node->value < arch->register_count ? arch->register_names[node->value]
                      : node->value == FETCH_FLAGS       ? "flags"
                                                         : "base");
        break;
    case IR_CONTEXT:
        text_add(out, contexts[node->value]);
        break;
    case IR_ARITHMETIC:
        describe_arithmetic(arch, node, out);
        break;
    case IR_LOAD:
        describe_around(arch, "[", node->a, "]", out);
        break;
    case IR_SELECT:
        describe_operand(arch, node->a, out);
        describe_around(arch, " ? ", node->b, " : ", out);
        describe_operand(arch, node->c, out);
        break;
    case IR_KNOWN:
        describe_around(arch, "known(", node->a, ")", out);
        break;
    case IR_AT_ENTRY:
        describe_around(arch, "entry(", node->a, ")", out);
        break;
    case IR_SAVED:
        text_add(out, "saved");
        break;
    case IR_UNAVAILABLE:
        text_format(out, "<%s>", node->text);
        break;
    }
}
