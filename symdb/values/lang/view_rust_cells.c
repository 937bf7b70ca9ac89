/* Rust's cells, locks and atomics are shown as what they hold. No lock is taken. */
#include "symdb/values/lang/rust_library.h"

static struct type_view view_cell(struct context *cx, struct place cell)
{
    struct place content;
    if (!rust_find_content(cx, cell, &content))
        return view_plain();
    return view_referent(content);
}

/* Since Rust 1.96 all are an Atomic<T>, which keeps its T as an integer of that size. Before that,
 * only AtomicBool kept another type than its own. */
static struct type *type_held(struct context *cx, struct type *atomic, struct type *stored)
{
    const char *name = type_core_name(atomic);
    if (starts_with(name, "core::sync::atomic::Atomic<"))
        return type_parameter(atomic, "T");
    if (equal(name, "core::sync::atomic::AtomicBool"))
        return type_builtin(cx->module, "bool");
    return stored;
}

static struct type_view view_atomic(struct context *cx, struct place atomic)
{
    struct place stored;
    if (!rust_find_path(cx, atomic, "v.value", &stored) &&
        !rust_find_path(cx, atomic, "p.value", &stored))
        return view_plain();

    struct type *type = type_held(cx, atomic.type, stored.type);
    if (!type || !type_is_scalar(type) || type->size != stored.type->size)
        return view_plain();
    return view_referent(place_part(cx, stored, 0, 0, type));
}

RUST_VIEWER(CELLS, "core::cell::", view_cell);
RUST_VIEWER(LOCKS, "std::sync::", view_cell);
RUST_VIEWER(ATOMICS, "core::sync::atomic::Atomic", view_atomic);
