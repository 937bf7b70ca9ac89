/* Go's channels: how many elements wait in the buffer, and how many it has room for. */
#include "symdb/values/lang/go_kinds.h"
#include "symdb/values/lang/type_view.h"

static bool find_sizes(struct context *cx, struct place channel, struct place *length,
                       struct place *capacity)
{
    struct place header = place_dereference(cx, channel, NULL);
    return find_member(cx, header, "qcount", length) &&
           find_member(cx, header, "dataqsiz", capacity);
}

static void list_nil_or_sizes(struct context *cx, struct place channel, struct view_cases *cases)
{
    struct place length, capacity;
    if (!find_sizes(cx, channel, &length, &capacity))
        return;

    const struct view_part sizes[] = {
        {.name = "len", .view = view_referent(length)},
        {.name = "cap", .view = view_referent(capacity)},
    };
    view_add_case(cases, 0, view_label("nil"));
    cases->otherwise = view_struct(cx, sizes, COUNT_OF(sizes));
}

static struct type_view view_channel(struct context *cx, struct place channel)
{
    struct place length, capacity;
    if (go_kind_of(channel.type) != GO_CHANNEL || !find_sizes(cx, channel, &length, &capacity))
        return view_plain();

    const struct ir *is_made = ir_with(cx->arena, FETCH_NE, place_number(cx, channel), 0);
    struct type_view view = view_choice(channel, is_made, list_nil_or_sizes);
    view.length = ir_select(cx->arena, is_made, place_number(cx, length), is_made);
    return view;
}

TYPE_VIEWER(CHANNEL, .language = &GO_LANGUAGE, .kind = TYPE_POINTER, .view = view_channel,
            .is_rich = true);
