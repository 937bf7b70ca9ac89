#include "symdb/values/lang/cxx_library.h"

#include "symdb/values/lang/libstdcxx.h"

enum {
    LIBCXX_STRING_SIZE = 24
};

static const char LIBSTDCXX_STRING[] =
    STD_STRING_PREFIX " std::char_traits<char>, std::allocator<char> >";
static const char LIBCXX_STRING[] =
    LIBCXX "basic_string<char, " LIBCXX "char_traits<char>, " LIBCXX "allocator<char> >";

/* Each half is a base class, and both call their member __value_. */
static bool unwrap_compressed_pair(struct context *cx, struct place *place)
{
    if (!starts_with(type_core_name(place->type), LIBCXX "__compressed_pair<"))
        return true;

    const struct members *halves = &type_record(place->type)->members;
    return halves->count &&
           find_member(cx, member_place(cx, *place, halves->at), "__value_", place);
}

bool find_path(struct context *cx, struct place record, const char *path, struct place *place)
{
    *place = record;
    while (*path) {
        size_t length = strcspn(path, ".");
        const char *name = arena_strndup(cx->arena, path, length);
        if (!find_member(cx, *place, name, place) || !unwrap_compressed_pair(cx, place))
            return false;
        path += length + (path[length] == '.');
    }
    return true;
}

bool find_pointer_at(struct context *cx, struct place record, const char *path,
                     struct place *pointer)
{
    return find_path(cx, record, path, pointer) && pointer->type->kind == TYPE_POINTER;
}

const struct ir *number_at(struct context *cx, struct place record, const char *path)
{
    struct place number;
    if (!find_path(cx, record, path, &number) || !type_is_integral(number.type))
        return NULL;
    return place_number(cx, number);
}

static struct die template_argument(struct type *instance, unsigned position)
{
    if (instance->kind != TYPE_RECORD)
        return (struct die){0};

    die_each_child (child, instance->die) {
        unsigned tag = die_tag(child);
        if (tag != DW_TAG_template_type_parameter && tag != DW_TAG_template_value_parameter)
            continue;
        if (!position--)
            return child;
    }
    return (struct die){0};
}

struct type *template_type(struct type *instance, unsigned position)
{
    struct die argument = template_argument(instance, position);
    if (die_tag(argument) != DW_TAG_template_type_parameter)
        return NULL;
    return type_of(instance->module, argument);
}

bool template_number(struct type *instance, unsigned position, uint64_t *number)
{
    struct die argument = template_argument(instance, position);
    if (die_tag(argument) != DW_TAG_template_value_parameter)
        return false;

    struct attr value = die_attr(argument, DW_AT_const_value);
    *number = value.value;
    return attr_is_constant(value);
}

bool is_std_string(const struct type *type)
{
    const char *name = type_core_name(type);
    return equal(name, LIBSTDCXX_STRING) || equal(name, LIBCXX_STRING);
}

struct type *with_size(struct type *type)
{
    if (!type->is_incomplete || !is_std_string(type))
        return type;

    union table_value *known = table_slot(&type->module->derived, (uintptr_t)type);
    if (!known->pointer) {
        struct type sized = *type;
        bool is_of_libcxx = starts_with(type_core_name(type), LIBCXX);
        sized.size = is_of_libcxx ? LIBCXX_STRING_SIZE : STD_STRING_SIZE;
        known->pointer = type_new(type->module, sized);
    }
    return known->pointer;
}

struct place sample_of(struct context *cx, struct type *type)
{
    return place_memory(type, ir_constant(cx->arena, 0), NULL);
}

bool offset_in_sample(struct place member, uint64_t *offset)
{
    if (member.kind != PLACE_MEMORY || member.ir->kind != IR_CONSTANT)
        return false;

    *offset = member.ir->value;
    return true;
}
