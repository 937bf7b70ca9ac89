#include "symdb/values/arrays.h"

#include "symdb/sites/entry.h"
#include "symdb/values/expression.h"
#include "symdb/values/location.h"
#include "symdb/values/understood.h"

enum {
    MOST_DIMENSIONS = 15 /* Fortran's limit */
};

/* A bound may name a variable of the abstract function; its instance here has the location. */
static struct die concrete_variable(const struct context *cx, struct die variable)
{
    if (!variable.abbrev || variable.abbrev->has_location)
        return variable;

    for (const struct scope *scope = cx->site->scope; scope; scope = scope->parent)
        die_each_child (child, scope->die)
            if (die_same(die_origin(child), variable))
                return child;
    return variable;
}

/* Unoptimized gcc stores the bounds of parameters after what it calls the prologue, in code that
 * has the line of the function's head. */
static bool is_before_bounds_are_stored(const struct site *site)
{
    return !site->subprogram->is_optimized && !site_is_inlined(site) &&
           site->line <= subprogram_first_line(site->subprogram);
}

/* A bound, stride or other property of an array: a constant, an expression or a variable.
 * `descriptor` is the address of the array's descriptor, or NULL. */
static const struct ir *property(struct context *cx, struct attr attr, const struct ir *descriptor)
{
    if (attr_is_constant(attr))
        return ir_constant(cx->arena, attr.value);
    if (is_before_bounds_are_stored(cx->site))
        return ir_unavailable(cx->arena, "not live here: the array's bounds are not stored yet");

    const struct ir *value;
    if (attr_is_block(attr)) {
        struct expression expression = {
            .unit = attr.unit, .bytes = attr.block, .object = descriptor};
        value = expression_compile(cx, expression).ir;
    } else {
        struct die variable = concrete_variable(cx, attr_die(attr));
        value = place_number(cx, variable_place(cx, variable));
    }

    if (value && !ir_failed(value))
        return value;
    if (descriptor)
        return ir_unavailable(cx->arena, "optimized out: its bounds are gone");
    return ir_unavailable(cx->arena,
                          "optimized out: its length is gone; read a slice such as a[0..4]");
}

const struct ir *array_length(struct context *cx, const struct type *array)
{
    if (array->has_count)
        return ir_constant(cx->arena, array->count);
    if (!array->bound.form)
        return array->length;

    const struct ir *bound = property(cx, array->bound, NULL);
    bool is_last_index = array->bound.name == DW_AT_upper_bound;
    return is_last_index ? ir_with(cx->arena, FETCH_ADD, bound, 1) : bound;
}

const struct ir *type_size_at(struct context *cx, struct type *type)
{
    bool is_varying_array = type->kind == TYPE_ARRAY && !type->size;
    const struct ir *length = is_varying_array ? array_length(cx, type) : NULL;
    if (length)
        return ir_binary(cx->arena, FETCH_MUL, length, type_size_at(cx, type_target(type)));

    /* clang gives no length for the rows of a parameter, and gcc no size for a varying struct. */
    bool is_varying_record = die_tag(type->die) == DW_TAG_structure_type &&
                             !attr_is_constant(die_attr(type->die, DW_AT_byte_size));
    if (is_varying_array || is_varying_record || type->is_incomplete || type->kind == TYPE_UNKNOWN)
        return ir_unavailable(cx->arena,
                              type->withheld ?: "unsupported: the size of its type is not known");
    return ir_constant(cx->arena, type->kind == TYPE_VOID ? 1 : type->size);
}

static const struct ir *fortran_length(struct context *cx, struct die dimension,
                                       const struct ir *descriptor)
{
    struct arena *arena = cx->arena;
    const char *why = die_tag(dimension) == DW_TAG_subrange_type
                          ? entry_not_understood(arena, dimension)
                          : type_not_understood(arena, dimension);
    if (why)
        return ir_unavailable(arena, why);

    struct attr count = die_attr(dimension, DW_AT_count);
    if (count.form)
        return property(cx, count, descriptor);

    struct attr lower = die_attr(dimension, DW_AT_lower_bound);
    struct attr upper = die_attr(dimension, DW_AT_upper_bound);
    if (!upper.form)
        return ir_unavailable(arena, "its length is not known");

    const struct ir *first = lower.form ? property(cx, lower, descriptor) : ir_constant(arena, 1);
    const struct ir *last = property(cx, upper, descriptor);
    const struct ir *distance = ir_binary(arena, FETCH_SUB, last, first);
    const struct ir *is_empty = ir_binary(arena, FETCH_LT_S, last, first);
    return ir_select(arena, is_empty, ir_constant(arena, 0),
                     ir_with(arena, FETCH_ADD, distance, 1));
}

/* The rest of a descriptor means nothing while the array has no storage. */
static struct place if_present(struct context *cx, struct place elements, struct die array,
                               const struct ir *descriptor)
{
    struct attr allocated = die_attr(array, DW_AT_allocated);
    struct attr associated = die_attr(array, DW_AT_associated);
    if (allocated.form)
        return place_guarded(cx, elements, property(cx, allocated, descriptor),
                             "it is not allocated");
    if (associated.form)
        return place_guarded(cx, elements, property(cx, associated, descriptor),
                             "it is not associated");
    return elements;
}

static struct place if_contiguous(struct context *cx, struct place elements, struct die dimension,
                                  const struct ir *descriptor)
{
    struct attr stride = die_attr(dimension, DW_AT_byte_stride);
    if (!stride.form)
        return elements;

    const struct ir *step = property(cx, stride, descriptor);
    const struct ir *size = type_size_at(cx, elements.type);
    const struct ir *is_contiguous = ir_binary(cx->arena, FETCH_EQ, step, size);
    return place_guarded(cx, elements, is_contiguous,
                         "unsupported: its elements are not contiguous");
}

/* The elements are where the descriptor says, or else in the array's own place. */
static struct place first_element(struct context *cx, struct place array,
                                  const struct ir *descriptor)
{
    struct die die = array.type->die;
    struct attr data = die_attr(die, DW_AT_data_location);
    struct place first = array;
    if (data.form)
        first = place_memory(NULL, property(cx, data, descriptor), NULL);

    first.type = type_from_die(cx->module, attr_die(die_attr(die, DW_AT_type)));
    return first;
}

struct place fortran_elements(struct context *cx, struct place array)
{
    struct die die = array.type->die;
    struct die dimensions[MOST_DIMENSIONS];
    size_t rank = 0;
    die_each_child (dimension, die) {
        if (rank == MOST_DIMENSIONS)
            return place_missing(cx, array.type, "unsupported: it has too many dimensions");
        dimensions[rank++] = dimension;
    }
    if (!rank)
        return place_missing(cx, array.type, "its length is not known");

    struct attr ordering = die_attr(die, DW_AT_ordering);
    bool is_by_rows = ordering.form && ordering.value == DW_ORD_row_major;
    const struct ir *descriptor = place_address(cx, array);

    /* Each dimension makes a slice of what there is so far. */
    struct place elements = first_element(cx, array, descriptor);
    for (size_t i = 0; i < rank; i++) {
        struct die dimension = dimensions[is_by_rows ? rank - 1 - i : i];
        elements = if_contiguous(cx, elements, dimension, descriptor);
        elements.type = type_slice_of(elements.type, fortran_length(cx, dimension, descriptor));
    }
    elements = if_present(cx, elements, die, descriptor);

    /* Where the address can't be had, neither can the length: it would show an empty array. */
    const struct ir *length = elements.type->length;
    if (elements.kind == PLACE_MEMORY && elements.ir->kind == IR_SELECT)
        elements.type->length = ir_select(cx->arena, elements.ir, length, length);

    if (rank > 1 && elements.kind != PLACE_MEMORY && !place_failure(elements))
        return place_missing(cx, array.type, "unsupported: it is not in memory");
    return elements;
}
