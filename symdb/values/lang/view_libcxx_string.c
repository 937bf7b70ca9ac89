/* std::string and std::string_view of libc++.
 *
 * A string has three words. In its long form they are a capacity, whose lowest bit is set, a length
 * and a pointer. In its short form the first byte is twice the length, and the text follows it. */
#include "symdb/values/lang/cxx_library.h"

enum {
    LONG_LENGTH_OFFSET = 8,
    LONG_DATA_OFFSET = 16,
    SHORT_DATA_OFFSET = 1,
    LONGEST_SHORT = 22,
};

static bool is_at_offset(struct place member, uint64_t expected)
{
    uint64_t offset;
    return offset_in_sample(member, &offset) && offset == expected;
}

/* libc++ can be configured to put the pointer first. Where clang has left the definition to the
 * library's own debug file, only the name says what the layout is. */
static bool has_usual_layout(struct context *cx, struct type *string)
{
    if (string->is_incomplete)
        return is_std_string(string);

    struct place sample = sample_of(cx, string);
    struct place data, length;
    return find_pointer_at(cx, sample, "__r_.__l.__data_", &data) &&
           find_path(cx, sample, "__r_.__l.__size_", &length) &&
           is_at_offset(data, LONG_DATA_OFFSET) && is_at_offset(length, LONG_LENGTH_OFFSET);
}

static const struct ir *short_length(struct arena *arena, const struct ir *first_byte)
{
    const struct ir *length = ir_with(arena, FETCH_SHR, first_byte, 1);
    const struct ir *fits = ir_with(arena, FETCH_LT_U, length, LONGEST_SHORT + 1);
    return ir_select(arena, fits, length,
                     ir_unavailable(arena, "not initialized here: no short string is that long"));
}

static struct type_view view_string(struct context *cx, struct place string)
{
    struct arena *arena = cx->arena;
    if (!has_usual_layout(cx, string.type))
        return view_plain();

    const struct ir *first_byte = place_bits(cx, string, 0, 8);
    const struct ir *is_long = ir_with(arena, FETCH_AND, first_byte, 1);

    const struct ir *long_data = place_bits(cx, string, 8 * (uint64_t)LONG_DATA_OFFSET, 64);
    const struct ir *short_data =
        ir_with(arena, FETCH_ADD, place_address(cx, string), SHORT_DATA_OFFSET);
    const struct ir *data = ir_select(arena, is_long, long_data, short_data);

    const struct ir *long_length = place_bits(cx, string, 8 * (uint64_t)LONG_LENGTH_OFFSET, 64);
    const struct ir *length =
        ir_select(arena, is_long, long_length, short_length(arena, first_byte));

    struct type *address = type_builtin(cx->module, "uintptr_t");
    return view_text(cx, place_value(address, data), length);
}

/* libc++ 14 has no underscores at the ends of these names. */
static struct type_view view_string_view(struct context *cx, struct place string)
{
    struct place data;
    if (!find_pointer_at(cx, string, "__data_", &data) &&
        !find_pointer_at(cx, string, "__data", &data))
        return view_plain();

    const struct ir *length = number_at(cx, string, "__size_") ?: number_at(cx, string, "__size");
    return length ? view_text(cx, data, length) : view_plain();
}

CXX_VIEWER(STRING, LIBCXX "basic_string<char,", view_string);
CXX_VIEWER(STRING_VIEW, LIBCXX "basic_string_view<char,", view_string_view);
