#include "symdb/values/marker_values.h"

#include "symdb/values/statics.h"

static bool find_operand_symbol(void *context, const char *name, link_addr *address)
{
    const struct module *module = context;
    const struct ix_symbol *symbol = find_data_symbol(module, name);
    if (symbol)
        *address = symbol->flags & SYMBOL_THREAD
                       ? (link_addr)executable_thread_offset(module, symbol->address)
                       : symbol->address;
    return symbol;
}

/* "-4@OPERAND": a signed integer of 4 bytes. "8f@OPERAND": a double. */
struct place marker_argument(struct context *cx, const char *text)
{
    char *rest;
    long size = strtol(text, &rest, 10);
    bool is_float = *rest == 'f', has_size = rest[is_float] == '@', in_memory;
    uint64_t width = has_size ? (uint64_t)labs(size % 64) : 8;
    struct type *type = !is_float || !has_size ? type_integer(cx->module, width, has_size && size < 0)
                        : type_builtin(cx->module, width == 2 ? "_Float16" : width == 4 ? "float" : width == 8 ? "double" : "") ?: type_unknown(cx->module);
    struct operand_symbols symbols = {find_operand_symbol, cx->module};
    const struct ir *operand = cx->module->arch->parse_operand(
        cx->arena, has_size ? rest + is_float + 1 : text, &symbols, &in_memory);
    return in_memory ? place_memory(type, operand, NULL) : place_value(type, operand);
}
