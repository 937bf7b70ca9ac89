/* Go's function values. Each points to a closure, which starts with the address of its code. */
#include "symdb/values/lang/go_kinds.h"
#include "symdb/values/lang/type_view.h"

static void list_nil_or_name(struct context *cx, struct place function, struct view_cases *cases)
{
    const struct ir *code = ir_load(cx->arena, place_number(cx, function), sizeof(uint64_t), NULL);
    view_add_case(cases, 0, view_label("nil"));
    cases->otherwise = view_function(code);
}

static struct type_view view_closure(struct context *cx, struct place function)
{
    if (go_kind_of(function.type) != GO_FUNCTION)
        return view_plain();

    const struct ir *is_set = ir_with(cx->arena, FETCH_NE, place_number(cx, function), 0);
    return view_choice(function, is_set, list_nil_or_name);
}

TYPE_VIEWER(FUNCTION, .language = &GO_LANGUAGE, .kind = TYPE_POINTER, .view = view_closure,
            .is_rich = true);
