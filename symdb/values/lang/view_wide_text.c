/* Pointers to wchar_t, char16_t and char32_t, and arrays of them, in C and C++. */
#include "symdb/values/lang/type_view.h"

/* In C these are typedefs of integers. */
static bool is_wide_character(const struct type *type)
{
    if (type->kind != TYPE_INTEGER || type->withheld)
        return false;

    /* gcc 12 describes char8_t as a number. With other compilers it is text already. */
    if (type->size == 1)
        return type->character == NOT_A_CHARACTER && equal(die_name(type->die), "char8_t");
    if (type->size != 2 && type->size != 4)
        return false;

    struct die die = type->declared;
    for (int i = 0; i < MOST_TYPEDEFS && die.abbrev; i++) {
        const char *name = die_name(die);
        if (name && is_among(name, (const char *[]){"wchar_t", "char16_t", "char32_t", NULL}))
            return true;
        die = attr_die(die_attr(die, DW_AT_type));
    }
    return false;
}

static struct type_view view_wide_pointer(struct context *cx, struct place pointer)
{
    struct type *unit = type_target(pointer.type);
    if (!is_wide_character(unit) || pointer.is_address || pointer.kind == PLACE_IMPLICIT_POINTER)
        return view_plain();
    return view_wide_text_to_nul(cx, unit, pointer, NULL);
}

static struct type_view view_wide_array(struct context *cx, struct place array)
{
    struct type *unit = type_target(array.type);
    if (!is_wide_character(unit) || array.kind != PLACE_MEMORY || !array.type->count)
        return view_plain();

    struct place start = place_value(type_builtin(cx->module, "uintptr_t"), array.ir);
    return view_wide_text_to_nul(cx, unit, start, ir_constant(cx->arena, array.type->count));
}

TYPE_VIEWER(WIDE_POINTER, .kind = TYPE_POINTER, .view = view_wide_pointer, .is_rich = true);
TYPE_VIEWER(WIDE_ARRAY, .kind = TYPE_ARRAY, .view = view_wide_array, .is_rich = true);
