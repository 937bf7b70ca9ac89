/* Rc, Arc, Pin and the guards of locks and cells are shown as what they point to. So are references
 * and boxes of trait objects, paths and C strings.
 *
 * A pointer to a type without a fixed size is *wide*: a struct of the address and either a length
 * or a vtable. */
#include "symdb/values/lang/rust_library.h"
#include "symdb/values/lang/rust_vtables.h"

enum {
    MOST_HOLDERS = 8, /* one within the other, as in Arc<Mutex<T>> */
    VTABLE_ALIGNMENT_OFFSET = 16,
    MANY_IMPLEMENTORS = 64,
    DEEPEST_OF_MANY = 1,
};

/* Slices, strings and paths. */

/* How the name of a wide pointer or a holder spells the type within. Other text may follow. */
static const char *inner_spelling(const struct type *outer)
{
    static const char *const POINTERS[] = {"&mut ", "&", "*const ", "*mut "};

    const char *name = type_core_name(outer);
    for (size_t i = 0; i < COUNT_OF(POINTERS); i++)
        if (starts_with(name, POINTERS[i]))
            return name + strlen(POINTERS[i]);

    const char *arguments = strchr(name, '<');
    return arguments ? arguments + 1 : "";
}

static bool spells(const char *spelling, const char *name)
{
    return starts_with(spelling, name) && strchr(",>", spelling[strlen(name)]);
}

/* DWARF describes a [T] as one T, and a str as one byte, so only `spelling` tells what it is. */
static struct type_view view_unsized(struct context *cx, const char *spelling, struct place first,
                                     const struct ir *length)
{
    struct place pointer = place_value(type_pointer_to(first.type), place_address(cx, first));
    if (*spelling == '[')
        return view_sequence(cx, first.type, pointer, length);

    if (spells(spelling, "str") || spells(spelling, "std::path::Path") ||
        spells(spelling, "std::ffi::os_str::OsStr"))
        return view_text(cx, pointer, length);
    if (spells(spelling, "core::ffi::c_str::CStr"))
        return view_text(cx, pointer, rust_length_without_nul(cx, length));
    return view_plain();
}

static struct type_view view_with_length(struct context *cx, struct place wide)
{
    struct place data;
    const struct ir *length;
    if (!find_member(cx, wide, "data_ptr", &data) || data.type->kind != TYPE_POINTER ||
        !rust_find_number(cx, wide, "length", &length))
        return view_plain();

    const char *spelling = inner_spelling(wide.type);
    struct place target = place_dereference(cx, data, NULL);
    for (int i = 0; i < MOST_HOLDERS; i++) {
        struct type_view view = view_unsized(cx, spelling, target, length);
        if (view.kind != VIEW_PLAIN)
            return view;

        spelling = inner_spelling(target.type);
        if (!rust_find_content(cx, target, &target))
            break;
    }
    return view_plain();
}

/* Trait objects. */

static bool is_trait_object(const struct type *type)
{
    const char *name = type_core_name(type);
    return starts_with(name, "dyn ") || starts_with(name, "(dyn ");
}

/* DWARF places a trait object in its holder as if it had an alignment of 1. The true one is in the
 * vtable. */
static const struct ir *aligned_offset(struct arena *arena, const struct ir *offset,
                                       const struct ir *vtable)
{
    const struct ir *slot = ir_with(arena, FETCH_ADD, vtable, VTABLE_ALIGNMENT_OFFSET);
    const struct ir *mask = ir_with(arena, FETCH_SUB, ir_load(arena, slot, 8, NULL), 1);
    const struct ir *beyond = ir_binary(arena, FETCH_ADD, offset, mask);
    return ir_binary(arena, FETCH_AND, beyond, ir_with(arena, FETCH_XOR, mask, UINT64_MAX));
}

/* Finds the object within its holders. Its type is the `dyn Trait`. */
static bool find_object(struct context *cx, struct place wide, struct place *object,
                        const struct ir **vtable)
{
    struct place pointer, table;
    if (!find_member(cx, wide, "pointer", &pointer) || pointer.type->kind != TYPE_POINTER ||
        !find_member(cx, wide, "vtable", &table) || table.type->kind != TYPE_POINTER)
        return false;

    *vtable = place_number(cx, table);
    *object = place_dereference(cx, pointer, NULL);
    for (int i = 0; i < MOST_HOLDERS && !is_trait_object(object->type); i++) {
        struct place content;
        struct place at_zero = place_memory(object->type, ir_constant(cx->arena, 0), NULL);
        if (!rust_find_content(cx, at_zero, &content))
            return false;

        const struct ir *offset = aligned_offset(cx->arena, content.ir, *vtable);
        const struct ir *start = place_address(cx, *object);
        *object = place_memory(content.type, ir_binary(cx->arena, FETCH_ADD, start, offset), NULL);
    }
    return is_trait_object(object->type);
}

static view_cases_fn list_implementors;

static bool leads_to_trait_object(struct context *cx, struct place place)
{
    struct type_view view = view_referent(place);
    for (int i = 0; i < MOST_HOLDERS && view.kind == VIEW_REFERENT; i++)
        view = type_view_of(cx, view.inner);
    return view.kind == VIEW_CHOICE && view.list_cases == list_implementors;
}

/* Each implementor takes operations of its own, for each depth at which it may be met. A trait such
 * as Debug has hundreds, and some of those hold a `dyn Debug` again. */
static struct type_view view_value(struct context *cx, struct place value, size_t implementors,
                                   unsigned depth)
{
    if (implementors > MANY_IMPLEMENTORS &&
        (depth > DEEPEST_OF_MANY || leads_to_trait_object(cx, value)))
        return view_missing("unsupported: it is nested, and its trait has too many implementors");
    return view_referent(value);
}

static void list_implementors(struct context *cx, struct place object, struct view_cases *cases)
{
    cases->otherwise =
        view_missing("unsupported: the debug information does not say whose vtable it has");

    const struct rust_vtables *vtables = rust_vtables_of(cx, object.type);
    vec_each (vtable, vtables) {
        struct view_case one = {.number = vtable->address, .view = view_missing(vtable->doubt)};
        if (!vtable->doubt) {
            struct place value = place_part(cx, object, 0, 0, vtable->type);
            one.view =
                view_typed(cx, view_label(vtable->type_name),
                           view_value(cx, value, vtables->count, cases->depth), view_plain());
        }
        vec_push(&cases->list, one);
    }
}

static struct type_view view_with_vtable(struct context *cx, struct place wide)
{
    struct place object;
    const struct ir *vtable;
    if (!find_object(cx, wide, &object, &vtable))
        return view_plain();
    return view_choice(object, ir_link_address(cx->arena, vtable), list_implementors);
}

/* Any pointer. */

static struct type_view view_wide(struct context *cx, struct place wide)
{
    struct type_view view = view_with_length(cx, wide);
    return view.kind == VIEW_PLAIN ? view_with_vtable(cx, wide) : view;
}

static struct type_view view_target(struct context *cx, struct place pointer)
{
    if (starts_with(type_core_name(pointer.type), "core::ptr::non_null::NonNull<") &&
        !find_member(cx, pointer, "pointer", &pointer))
        return view_plain();

    if (pointer.type->kind == TYPE_POINTER)
        return view_referent(place_dereference(cx, pointer, NULL));
    return view_wide(cx, pointer);
}

/* The pointer is to a lock, or to an allocation with counts. A wide one is followed through those
 * already. */
static struct type_view view_content(struct context *cx, struct place pointer)
{
    struct type_view view = view_target(cx, pointer);
    if (view.kind == VIEW_REFERENT && !rust_find_content(cx, view.inner, &view.inner))
        return view_plain();
    return view;
}

static struct type_view view_counted(struct context *cx, struct place counted)
{
    struct place pointer;
    return find_member(cx, counted, "ptr", &pointer) ? view_content(cx, pointer) : view_plain();
}

/* A guard points to its lock, or straight to the data. */
static struct type_view view_guard(struct context *cx, struct place guard)
{
    struct place pointer;
    if (find_member(cx, guard, "data", &pointer) || find_member(cx, guard, "value", &pointer))
        return view_target(cx, pointer);
    return find_member(cx, guard, "lock", &pointer) ? view_content(cx, pointer) : view_plain();
}

static struct type_view view_pin(struct context *cx, struct place pin)
{
    struct place pointer;
    if (!find_member(cx, pin, "pointer", &pointer) && !find_member(cx, pin, "__pointer", &pointer))
        return view_plain();
    return view_referent(pointer);
}

RUST_VIEWER(WIDE_REFERENCE, "&", view_wide);
RUST_VIEWER(WIDE_BOX, "alloc::boxed::Box<", view_wide);
RUST_VIEWER(RC, "alloc::rc::Rc<", view_counted);
RUST_VIEWER(ARC, "alloc::sync::Arc<", view_counted);
RUST_VIEWER(PIN, "core::pin::Pin<", view_pin);

RUST_VIEWER(REF, "core::cell::Ref<", view_guard);
RUST_VIEWER(REF_MUT, "core::cell::RefMut<", view_guard);
RUST_VIEWER(MUTEX_GUARD, "std::sync::poison::mutex::MutexGuard<", view_guard);
RUST_VIEWER(READ_GUARD, "std::sync::poison::rwlock::RwLockReadGuard<", view_guard);
RUST_VIEWER(WRITE_GUARD, "std::sync::poison::rwlock::RwLockWriteGuard<", view_guard);
RUST_VIEWER(OLD_MUTEX_GUARD, "std::sync::mutex::MutexGuard<", view_guard);
RUST_VIEWER(OLD_READ_GUARD, "std::sync::rwlock::RwLockReadGuard<", view_guard);
RUST_VIEWER(OLD_WRITE_GUARD, "std::sync::rwlock::RwLockWriteGuard<", view_guard);
