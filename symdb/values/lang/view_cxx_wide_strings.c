/* std::wstring, u8string, u16string and u32string, and their string views. */
#include "symdb/values/lang/cxx_library.h"

enum {
    /* See view_libcxx_string.c. A short string's text starts one unit after its length. */
    LIBCXX_STRING_SIZE = 24,
    LONG_LENGTH_OFFSET = 8,
    LONG_DATA_OFFSET = 16,
};

static const struct unit {
    const char *name;
    unsigned size;
} UNITS[] = {{"wchar_t", 4}, {"char8_t", 1}, {"char16_t", 2}, {"char32_t", 4}};

/* By the name, which is all that DWARF may have of the class. NULL for other characters. */
static const struct unit *unit_of(struct type *string)
{
    const char *argument = strchr(type_core_name(string), '<') + 1;
    for (const struct unit *unit = UNITS; unit < UNITS + COUNT_OF(UNITS); unit++)
        if (starts_with(argument, unit->name) && argument[strlen(unit->name)] == ',')
            return unit;
    return NULL;
}

static bool has_usual_allocator(struct context *cx, struct type *string, const char *scope)
{
    const char *end = arena_format(cx->arena, ", %sallocator<%s> >", scope, unit_of(string)->name);
    return ends_with(type_core_name(string), end);
}

/* `data` points to the units, though its type may not say so. */
static struct type_view view_units(struct context *cx, struct type *string, struct place data,
                                   const struct ir *length)
{
    /* -fshort-wchar changes the size of a wchar_t. */
    bool has_type = data.type->kind == TYPE_POINTER;
    uint64_t size = has_type ? type_target(data.type)->size : unit_of(string)->size;

    if (size == 1)
        return view_text(cx, data, length);
    if (size != 2 && size != 4)
        return view_plain();
    return view_wide_text(cx, type_integer(cx->module, size, false), data, length);
}

static struct type_view view_libstdcxx_string(struct context *cx, struct place string)
{
    if (!unit_of(string.type))
        return view_plain();

    struct place data;
    const struct ir *length = number_at(cx, string, "_M_string_length");
    if (length && find_pointer_at(cx, string, "_M_dataplus._M_p", &data))
        return view_units(cx, string.type, data, length);
    if (!has_usual_allocator(cx, string.type, "std::"))
        return view_plain();

    /* DWARF lacks the members: the first word is the pointer, and the second the length. */
    data = place_part(cx, string, 0, 0, type_builtin(cx->module, "uintptr_t"));
    return view_units(cx, string.type, data, place_bits(cx, string, 64, 64));
}

/* The type of the pointer in the long form, or NULL if the layout is not the usual one. */
static struct type *libcxx_pointer_type(struct context *cx, struct type *string)
{
    if (string->is_incomplete)
        return has_usual_allocator(cx, string, LIBCXX) ? type_builtin(cx->module, "uintptr_t")
                                                       : NULL;

    struct place sample = sample_of(cx, string), data;
    if (!find_pointer_at(cx, sample, "__r_.__l.__data_", &data))
        return NULL;
    return ir_same(data.ir, ir_constant(cx->arena, LONG_DATA_OFFSET)) ? data.type : NULL;
}

static struct type_view view_libcxx_string(struct context *cx, struct place string)
{
    struct arena *arena = cx->arena;
    const struct unit *unit = unit_of(string.type);
    struct type *pointer = unit ? libcxx_pointer_type(cx, string.type) : NULL;
    if (!pointer || (pointer->kind == TYPE_POINTER && type_target(pointer)->size != unit->size))
        return view_plain();

    const struct ir *first_byte = place_bits(cx, string, 0, 8);
    const struct ir *is_long = ir_with(arena, FETCH_AND, first_byte, 1);

    const struct ir *short_data = ir_with(arena, FETCH_ADD, place_address(cx, string), unit->size);
    const struct ir *short_length = ir_with(arena, FETCH_SHR, first_byte, 1);
    const struct ir *fits =
        ir_with(arena, FETCH_LT_U, short_length, LIBCXX_STRING_SIZE / unit->size - 1);
    const struct ir *junk =
        ir_unavailable(arena, "not initialized here: no short string is that long");

    const struct ir *long_data = place_bits(cx, string, 8 * (uint64_t)LONG_DATA_OFFSET, 64);
    const struct ir *long_length = place_bits(cx, string, 8 * (uint64_t)LONG_LENGTH_OFFSET, 64);

    const struct ir *data = ir_select(arena, is_long, long_data, short_data);
    const struct ir *length =
        ir_select(arena, is_long, long_length, ir_select(arena, fits, short_length, junk));
    return view_units(cx, string.type, place_value(pointer, data), length);
}

static struct type_view view_string_view(struct context *cx, struct place string)
{
    /* Of libstdc++, libc++ 19 and libc++ 14. */
    static const struct {
        const char *data, *length;
    } MEMBERS[] = {{"_M_str", "_M_len"}, {"__data_", "__size_"}, {"__data", "__size"}};

    for (size_t i = 0; i < COUNT_OF(MEMBERS) && unit_of(string.type); i++) {
        struct place data;
        const struct ir *length = number_at(cx, string, MEMBERS[i].length);
        if (length && find_pointer_at(cx, string, MEMBERS[i].data, &data))
            return view_units(cx, string.type, data, length);
    }
    return view_plain();
}

CXX_VIEWER(LIBSTDCXX_STRING, "std::__cxx11::basic_string<", view_libstdcxx_string);
CXX_VIEWER(LIBCXX_STRING, LIBCXX "basic_string<", view_libcxx_string);
STD_VIEWER(STRING_VIEW, "basic_string_view<", view_string_view);
