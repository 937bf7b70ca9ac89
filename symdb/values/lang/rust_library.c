#include "symdb/values/lang/rust_library.h"

bool rust_find_path(struct context *cx, struct place record, const char *path, struct place *place)
{
    *place = record;
    while (*path) {
        size_t length = strcspn(path, ".");
        if (!find_member(cx, *place, arena_strndup(cx->arena, path, length), place))
            return false;
        path += length + (path[length] == '.');
    }
    return true;
}

bool rust_find_number(struct context *cx, struct place record, const char *path,
                      const struct ir **number)
{
    struct place place;
    if (!rust_find_path(cx, record, path, &place))
        return false;
    if (type_record(place.type)->members.count == 1 && !find_member(cx, place, "0", &place))
        return false;

    *number = place_number(cx, place);
    return place.type->kind == TYPE_INTEGER;
}

bool rust_find_content(struct context *cx, struct place holder, struct place *content)
{
    static const struct {
        const char *prefix, *path;
    } HOLDERS[] = {
        {"core::cell::UnsafeCell<", "value"},
        {"core::cell::Cell<", "value.value"},
        {"core::cell::RefCell<", "value.value"},
        {"std::sync::mutex::Mutex<", "data.value"},
        {"std::sync::poison::mutex::Mutex<", "data.value"},
        {"std::sync::rwlock::RwLock<", "data.value"},
        {"std::sync::poison::rwlock::RwLock<", "data.value"},
        {"alloc::rc::RcBox<", "value"},
        {"alloc::rc::RcInner<", "value"},
        {"alloc::sync::ArcInner<", "data"},
    };

    const char *name = type_core_name(holder.type);
    for (size_t i = 0; i < COUNT_OF(HOLDERS); i++)
        if (starts_with(name, HOLDERS[i].prefix))
            return rust_find_path(cx, holder, HOLDERS[i].path, content);
    return false;
}

const struct ir *rust_length_without_nul(struct context *cx, const struct ir *length)
{
    return ir_select(cx->arena, length, ir_with(cx->arena, FETCH_SUB, length, 1),
                     ir_unavailable(cx->arena, "not initialized here: it lacks its final NUL"));
}
