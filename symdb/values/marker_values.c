#include "symdb/values/marker_values.h"

#include "symdb/sites/code.h"
#include "symdb/values/marker_syntax.h"
#include "symdb/values/statics.h"

/* An operand that names a symbol is being read. */
struct symbol_search {
    struct context *cx;
    const char *doubted; /* a name that may be a static's, whose symbol is gone */
};

static bool has_symbols_of_statics(const struct module *module)
{
    vec_each (symbol, &module->index.symbols)
        if (!(symbol->flags & (SYMBOL_CODE | SYMBOL_GLOBAL)) && symbol->size)
            return true;
    return false;
}

/* Whether an instruction of the subprogram has an address in these bytes. */
static bool subprogram_uses_data(struct subprogram *subprogram, link_addr address, uint64_t size)
{
    const struct arch *arch = subprogram->module->arch;
    const struct code *code = subprogram_code(subprogram);
    for (size_t i = 0; i < code->count; i++) {
        const struct insn *insn = &code->insns[i];
        if (arch->named_address(insn, i ? insn - 1 : NULL) - address < size ||
            (arch->accessed_address && arch->accessed_address(insn) - address < size))
            return true;
    }
    return false;
}

/* The name is as the marker's source file sees it. Once the statics are stripped, a global of that
 * name is the one meant only if the code around the marker uses it. */
static bool find_operand_symbol(void *context, const char *name, link_addr *address)
{
    struct symbol_search *search = context;
    const struct module *module = search->cx->module;
    const struct ix_symbol *symbol = find_data_symbol(module, name);
    if (!symbol)
        return false;

    if (!has_symbols_of_statics(module) &&
        !subprogram_uses_data(search->cx->site->subprogram, symbol->address, symbol->size))
        search->doubted = name;

    if (symbol->flags & SYMBOL_THREAD)
        *address = (link_addr)executable_thread_offset(module, symbol->address);
    else
        *address = symbol->address;
    return true;
}

static struct type *float_of_size(struct module *module, uint64_t size)
{
    switch (size) {
    case 2:
        return type_builtin(module, "_Float16");
    case 4:
        return type_builtin(module, "float");
    case 8:
        return type_builtin(module, "double");
    default:
        return type_unknown(module);
    }
}

/* "-4@OPERAND": a signed integer of 4 bytes. "8f@OPERAND": a double. */
static struct type *take_type(struct module *module, const char **text)
{
    char *rest;
    long size = strtol(*text, &rest, 10);
    bool is_float = *rest == 'f';
    if (is_float)
        rest++;
    if (*rest != '@')
        return type_integer(module, sizeof(uint64_t), false);

    /* The remainder keeps an absurd size from overflowing. */
    uint64_t width = (uint64_t)labs(size % 64);
    *text = rest + 1;
    return is_float ? float_of_size(module, width) : type_integer(module, width, size < 0);
}

struct place marker_argument(struct context *cx, const char *text)
{
    struct type *type = take_type(cx->module, &text);
    if (cx->module->arch->machine == EM_X86_64)
        text = operand_in_att_syntax(cx->arena, cx->module, text);
    if (!text)
        return place_missing(
            cx, type, "unsupported: the marker's operand may be in AT&T's or Intel's syntax");

    bool in_memory;
    struct symbol_search search = {.cx = cx};
    struct operand_symbols symbols = {.find = find_operand_symbol, .context = &search};
    const struct ir *operand =
        cx->module->arch->parse_operand(cx->arena, text, &symbols, &in_memory);
    if (!cx->reads_vectors && ir_contains(operand, IR_VECTOR))
        return place_missing(cx, type, IN_VECTOR_REGISTER);
    if (search.doubted)
        return place_missing(
            cx, type,
            arena_format(cx->arena, "the marker's operand names %s, which may be a stripped static",
                         search.doubted));
    return in_memory ? place_memory(type, operand, NULL) : place_value(type, operand);
}
