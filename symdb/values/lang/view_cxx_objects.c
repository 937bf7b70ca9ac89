/* What a pointer or reference to a class with a vtable leads to, and what is being thrown.
 *
 * The vtable leads to the start of the whole object, and to its type_info. That selects among the
 * derived classes that the site's file defines. Of any other class, the type_info has the name. */
#include "symdb/values/lang/view_cxx_objects.h"

#include "symdb/values/abi.h"
#include "symdb/values/lang/cxx_classes.h"
#include "symdb/values/lang/cxx_library.h"
#include "symdb/values/lang/cxx_rtti.h"

/* The most cases at each depth. A class may refer to others, so the cases would multiply. */
static const size_t MOST_CASES[] = {2048, 64, 16};

struct object {
    const struct ir *vtable, *type_info;
    const struct ir *start; /* of the most derived object */
};

static struct object object_at(struct context *cx, struct place place)
{
    struct arena *arena = cx->arena;
    const struct ir *vtable = place_bits(cx, place, 0, 64);
    return (struct object){
        .vtable = vtable,
        .type_info = rtti_type_info(arena, vtable),
        .start = ir_binary(arena, FETCH_ADD, place.ir, rtti_offset_to_top(arena, vtable)),
    };
}

/* The `identity` of its struct cxx_class. 0 if the vtable pointer is junk, as it is before a
 * constructor has run. */
static const struct ir *identity_of(struct arena *arena, struct object object)
{
    const struct ir *first_vtable = ir_load(arena, object.start, sizeof(uint64_t), NULL);
    const struct ir *address = ir_select(arena, object.type_info, object.type_info, first_vtable);
    const struct ir *identity = ir_select(arena, ir_known(arena, address),
                                          ir_link_address(arena, address), ir_constant(arena, 0));
    return ir_after(arena, object.vtable, identity);
}

static struct type_view view_name(struct arena *arena, const struct ir *type_info)
{
    const struct ir *none = ir_unavailable(arena, "its class was built without RTTI");
    return view_mangled_type(ir_select(arena, type_info, rtti_name(arena, type_info), none));
}

static struct type_view view_no_members(struct context *cx)
{
    return view_struct(cx, NULL, 0);
}

static bool has_room(const struct view_cases *cases)
{
    return cases->list.count < MOST_CASES[MIN(cases->depth, COUNT_OF(MOST_CASES) - 1)];
}

static struct type_view view_members(struct context *cx, struct place object)
{
    enum standard_exception standard = standard_exception_of(object.type);
    if (standard == EXCEPTION_WITHOUT_MEMBERS || standard == EXCEPTION_WITH_ONLY_A_MESSAGE)
        return view_no_members(cx);

    object.pointed_to = NULL;
    return view_referent(object);
}

/* Classes that are no exceptions. */

static void list_derived_classes(struct context *cx, struct place base, struct view_cases *cases)
{
    struct object object = object_at(cx, base);
    vec_each (class, cxx_classes_of(cx->module)) {
        if (!has_room(cases) || !cxx_derives_from(class->type, base.type))
            continue;

        struct type_view value = view_members(cx, place_memory(class->type, object.start, NULL));
        struct type_view typed = view_typed(cx, view_label(class->name), value, view_plain());
        view_add_case(cases, class->identity, typed);
    }

    struct type_view name = view_name(cx->arena, object.type_info);
    cases->otherwise = view_typed(cx, name, view_members(cx, base), view_plain());
}

/* Exceptions. DWARF lacks the library's classes, and so does not say which derives from which. */

static void add_exception_classes(struct context *cx, const struct ir *start,
                                  struct view_cases *cases)
{
    vec_each (class, cxx_classes_of(cx->module)) {
        if (!has_room(cases) || !cxx_is_exception(class->type))
            continue;

        struct type_view value = view_members(cx, place_memory(class->type, start, NULL));
        view_add_case(cases, class->identity, value);
    }
}

static void list_caught_classes(struct context *cx, struct place base, struct view_cases *cases)
{
    add_exception_classes(cx, object_at(cx, base).start, cases);
    cases->otherwise = view_members(cx, base);
}

static struct type_view view_pointee(struct context *cx, struct place place)
{
    struct object object = object_at(cx, place);
    const struct ir *identity = identity_of(cx->arena, object);
    if (!cxx_is_exception(place.type))
        return view_choice(place, identity, list_derived_classes);

    return view_exception(cx, view_name(cx->arena, object.type_info),
                          view_choice(place, identity, list_caught_classes), object.type_info,
                          object.start);
}

/* One of the library's exceptions, as a variable or as the base of the program's own. */
static struct type_view view_standard_exception(struct context *cx, struct place place)
{
    struct type *string = type_pointer_to(type_builtin(cx->module, "char"));
    switch (standard_exception_of(place.type)) {
    case EXCEPTION_WITHOUT_MEMBERS:
        return view_no_members(cx);
    case EXCEPTION_WITH_ONLY_A_MESSAGE:
        return view_referent(place_value(string, stored_message(cx->arena, place.ir)));
    default:
        return view_plain();
    }
}

static struct type_view view_object(struct context *cx, struct place place)
{
    if (place.kind != PLACE_MEMORY)
        return view_plain();
    if (place.pointed_to == place.type)
        return cxx_has_vtable(place.type) ? view_pointee(cx, place) : view_plain();
    return place.type->is_incomplete ? view_standard_exception(cx, place) : view_plain();
}

TYPE_VIEWER(OBJECT, .language = &CXX_LANGUAGE, .kind = TYPE_RECORD, .view = view_object,
            .is_rich = true);

/* What is being thrown, which need not be of a class. */

enum thrown_kind {
    THROWN_OTHER,
    THROWN_CLASS,
    THROWN_INT,
    THROWN_C_STRING,
};

static const struct ir *throw_argument(struct context *cx, unsigned number)
{
    struct place argument;
    if (!abi_argument(cx, number, &argument))
        return ir_unavailable(cx->arena, OPTIMIZED_OUT);
    return place_number(cx, argument);
}

static const struct ir *thrown_kind_of(struct arena *arena, const struct ir *type_info)
{
    const struct ir *kind = ir_constant(arena, THROWN_OTHER);
    kind = ir_select(arena, rtti_is_named(arena, type_info, "PKc"),
                     ir_constant(arena, THROWN_C_STRING), kind);
    kind = ir_select(arena, rtti_is_named(arena, type_info, "i"), ir_constant(arena, THROWN_INT),
                     kind);
    return ir_select(arena, rtti_is_class(arena, type_info), ir_constant(arena, THROWN_CLASS),
                     kind);
}

static void list_thrown_kinds(struct context *cx, struct place thrown, struct view_cases *cases)
{
    struct type *integer = type_builtin(cx->module, "int");
    struct type *string = type_pointer_to(type_builtin(cx->module, "char"));
    const struct view_case kinds[] = {
        {.number = THROWN_CLASS, .view = view_no_members(cx)},
        {.number = THROWN_INT, .view = view_referent(place_memory(integer, thrown.ir, NULL))},
        {.number = THROWN_C_STRING, .view = view_referent(place_memory(string, thrown.ir, NULL))},
    };

    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        vec_push(&cases->list, kinds[i]);
    cases->otherwise = view_missing("unsupported: a thrown value of this type; cast $arg1");
}

static void list_thrown_classes(struct context *cx, struct place thrown, struct view_cases *cases)
{
    add_exception_classes(cx, thrown.ir, cases);
    const struct ir *kind = thrown_kind_of(cx->arena, throw_argument(cx, 2));
    cases->otherwise = view_choice(thrown, kind, list_thrown_kinds);
}

bool find_thrown_exception(struct context *cx, struct place *place)
{
    struct arena *arena = cx->arena;
    const char *function = cx->site->function;
    bool throws = equal(function, CXX_THROW_FUNCTION) || equal(function, CXX_THROW_FUNCTION "@plt");
    if (cx->site->role != SITE_ENTRY || !throws)
        return false;

    const struct ir *object = throw_argument(cx, 1), *type_info = throw_argument(cx, 2);
    struct type *type =
        type_new(cx->module, (struct type){.kind = TYPE_VOID, .name = "C++ exception"});
    *place = place_memory(type, object, NULL);

    struct type_view value =
        view_choice(*place, ir_link_address(arena, type_info), list_thrown_classes);
    struct type_view view = view_exception(cx, view_mangled_type(rtti_name(arena, type_info)),
                                           value, type_info, object);
    type->view = arena_copy(arena, &view, 1, sizeof(view));
    return true;
}
