/* std::variant and std::expected.
 *
 * A variant has an index and a union. That holds the first alternative, or a union of the others.
 */
#include "symdb/values/lang/cxx_library.h"

enum {
    MOST_ALTERNATIVES = 1024
};

static const struct layout {
    const char *index, *all;    /* in the variant */
    const char *first, *others; /* in each union */
    unsigned argument;          /* of the template that wraps the first, which is its type */
} LAYOUTS[] = {
    {"_M_index", "_M_u", "_M_first", "_M_rest", 0},               /* libstdc++ */
    {"__impl.__index", "__impl.__data", "__head", "__tail", 1},   /* libc++ 14 */
    {"__impl_.__index", "__impl_.__data", "__head", "__tail", 1}, /* libc++ 19 */
};

struct variant {
    const struct layout *layout;
    struct place index, all;
};

static bool read_variant(struct context *cx, struct place place, struct variant *variant)
{
    for (const struct layout *layout = LAYOUTS; layout < LAYOUTS + COUNT_OF(LAYOUTS); layout++) {
        variant->layout = layout;
        if (find_path(cx, place, layout->index, &variant->index) &&
            find_path(cx, place, layout->all, &variant->all))
            return variant->index.type->kind == TYPE_INTEGER && variant->index.type->size <= 4;
    }
    return false;
}

static const char *short_name(struct type *type)
{
    if (is_std_string(type))
        return "std::string";

    bool has_tag = type->kind == TYPE_RECORD || type->kind == TYPE_ENUM;
    return has_tag && *type_core_name(type) ? type_core_name(type) : type_name(type);
}

static struct type_view view_alternative(struct context *cx, const struct layout *layout,
                                         struct place wrapper)
{
    struct type *type = template_type(wrapper.type, layout->argument);
    if (!type)
        return view_missing("unsupported: the debug information lacks this alternative's type");

    struct place value = place_part(cx, wrapper, 0, 0, with_size(type));
    return view_typed(cx, view_label(short_name(type)), view_referent(value), view_plain());
}

static void list_alternatives(struct context *cx, struct place place, struct view_cases *cases)
{
    struct variant variant;
    if (!read_variant(cx, place, &variant))
        return;

    struct place rest = variant.all, first;
    for (uint64_t i = 0; i < MOST_ALTERNATIVES; i++) {
        if (!find_member(cx, rest, variant.layout->first, &first))
            break;

        struct type_view view = view_alternative(cx, variant.layout, first);
        view_add_case(cases, i, view);
        if (!find_member(cx, rest, variant.layout->others, &rest))
            break;
    }
    if (rest.type->is_incomplete)
        cases->otherwise =
            view_missing("unsupported: the debug information lacks its alternatives");

    uint64_t no_index = low_mask(8 * (unsigned)variant.index.type->size);
    view_add_case(cases, no_index, view_label("valueless"));
}

static struct type_view view_variant(struct context *cx, struct place place)
{
    struct variant variant;
    if (!read_variant(cx, place, &variant))
        return view_plain();

    const struct ir *index = place_bits(cx, variant.index, 0, 8 * variant.index.type->size);
    return view_choice(place, index, list_alternatives);
}

STD_VIEWER(VARIANT, "variant<", view_variant);

struct expected {
    const struct ir *has_value;
    struct type_view value, error;
};

static bool read_expected(struct context *cx, struct place place, struct expected *expected)
{
    /* Of libstdc++ and of libc++. */
    static const struct {
        const char *has_value, *value, *error;
    } PATHS[] = {
        {"_M_has_value", "_M_val", "_M_unex"},
        {"__repr_.__v.__has_val_", "__repr_.__v.__union_.__v.__val_",
         "__repr_.__v.__union_.__v.__unex_"},
    };

    const char *name = type_core_name(place.type);
    bool is_void = starts_with(strchr(name, '<'), "<void,");
    for (size_t i = 0; i < COUNT_OF(PATHS); i++) {
        struct place value, error;
        expected->has_value = number_at(cx, place, PATHS[i].has_value);
        if (!expected->has_value || !find_path(cx, place, PATHS[i].error, &error))
            continue;
        if (!is_void && !find_path(cx, place, PATHS[i].value, &value))
            continue;

        expected->value = is_void ? view_tuple(cx, NULL, 0) : view_referent(value);
        expected->error = view_referent(error);
        return true;
    }
    return false;
}

static void list_outcomes(struct context *cx, struct place place, struct view_cases *cases)
{
    struct expected expected;
    if (!read_expected(cx, place, &expected))
        return;

    struct view_part error = {.name = "error", .view = expected.error};
    struct view_part value = {.name = "value", .view = expected.value};
    view_add_case(cases, 0, view_struct(cx, &error, 1));
    view_add_case(cases, 1, view_struct(cx, &value, 1));
}

static struct type_view view_expected(struct context *cx, struct place place)
{
    struct expected expected;
    if (!read_expected(cx, place, &expected))
        return view_plain();
    return view_choice(place, expected.has_value, list_outcomes);
}

STD_VIEWER(EXPECTED, "expected<", view_expected);
