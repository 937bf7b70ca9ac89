#include "symdb/values/macro_constants.h"

#include "symdb/values/macro_expansion.h"
#include "symdb/values/spellings.h"

struct unit_macros {
    const struct macro_table *table; /* NULL if there is none that can be read */
};

static struct macro_scope scope_at_site(struct context *cx)
{
    struct dw_unit *unit = home_unit(cx->site);
    if (!unit || !unit_has_macros(unit) || cx->site->is_foreign)
        return (struct macro_scope){0};

    /* The unit's own address is the key of other data. */
    struct module *module = cx->module;
    uint64_t key = hash_mix((uintptr_t)unit, DW_AT_macros);
    struct unit_macros *macros = table_get(&module->derived, key).pointer;
    if (!macros) {
        macros = arena_new(&module->arena, struct unit_macros);
        macros->table = unit_read_macros(unit);
        table_slot(&module->derived, key)->pointer = macros;
    }
    return (struct macro_scope){macros->table, cx->site->file, cx->site->line};
}

static bool is_comparison(const struct expr *expr)
{
    return expr->kind == EXPR_EQ || expr->kind == EXPR_NE || expr->kind == EXPR_LT ||
           expr->kind == EXPR_LE || expr->kind == EXPR_GT || expr->kind == EXPR_GE;
}

static bool is_bare_bit_and(const struct expr *expr)
{
    return expr->kind == EXPR_BIT_AND && expr->start == expr->a->start;
}

/* In a probe, & binds tighter than a comparison, and 'abcd' is a string and no number. */
static bool is_parsed_as_in_c(const char *text, const struct expr *expr)
{
    if (!expr)
        return true;
    if (expr->kind == EXPR_STRING)
        return text[expr->start + strspn(text + expr->start, "( ")] == '"';
    if (is_comparison(expr) && (is_bare_bit_and(expr->a) || is_bare_bit_and(expr->b)))
        return false;
    return is_parsed_as_in_c(text, expr->a) && is_parsed_as_in_c(text, expr->b) &&
           is_parsed_as_in_c(text, expr->c);
}

static struct parsed_macro failed_macro(const char *why)
{
    return (struct parsed_macro){.is_found = true, .failure = why};
}

struct parsed_macro parse_macro(struct context *cx, const char *name)
{
    struct macro_scope scope = scope_at_site(cx);
    struct macro macro = scope.table ? find_macro(scope, name, strlen(name)) : (struct macro){0};
    if (macro.state == MACRO_UNKNOWN || macro.state == MACRO_ELSEWHERE)
        return (struct parsed_macro){0};
    if (macro.state == MACRO_DEFINED && *macro.definition == '(')
        return failed_macro("it takes arguments");

    struct expansion expansion = expand_macro(cx, scope, name);
    if (expansion.failure)
        return failed_macro(expansion.failure);
    if (!*expansion.text)
        return failed_macro("it is empty");

    struct probe probe = {.text = arena_format(cx->arena, "(%s)", expansion.text)};
    bool is_parsed = !error_discard(probe_parse_values(cx->arena, 0, &probe));
    if (!is_parsed || probe.value_count != 1 || probe.condition ||
        !is_parsed_as_in_c(probe.text, probe.values->expr))
        return failed_macro(arena_format(cx->arena, "it stands for %.200s", expansion.text));
    return (struct parsed_macro){
        .is_found = true, .text = expansion.text, .parsed = probe.text, .expr = probe.values->expr};
}

static bool looks_like_macro(const char *name)
{
    return strlen(name) > 1 && !name[strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789")];
}

const char *explain_missing_macro(struct context *cx, const char *name)
{
    struct macro_scope scope = scope_at_site(cx);
    if (scope.table && find_macro(scope, name, strlen(name)).state == MACRO_ELSEWHERE)
        return "it is a macro elsewhere in the file, but is not defined at this line";

    struct dw_unit *unit = home_unit(cx->site);
    if (scope.table || !unit || !looks_like_macro(name) ||
        !cx->site->subprogram->language->has_preprocessor)
        return NULL;
    if (unit_has_macros(unit))
        return "if it is a #define: the macros of this file are incomplete, as lld and "
               "-gsplit-dwarf "
               "leave gcc's";
    return "if it is a #define, build with gcc -g3 or clang -g -fdebug-macro";
}
