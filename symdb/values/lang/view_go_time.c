/* Go's time.Time and time.Duration. */
#include "symdb/values/lang/type_view.h"

/* The bits of `wall`. With a monotonic reading in `ext`, it has the seconds since 1885 too. Without
 * one, `ext` has those since the year 1. */
enum {
    NANOSECOND_BITS = 30,
    SECOND_BITS = 33,
    HAS_MONOTONIC_BIT = 63,
};

static const uint64_t SECONDS_FROM_1885_TO_1970 = 2682288000;
static const uint64_t SECONDS_FROM_1_TO_1970 = 62135596800;

static struct type_view view_moment(struct context *cx, struct place time)
{
    struct arena *arena = cx->arena;
    struct place wall, ext;
    if (!find_member(cx, time, "wall", &wall) || !find_member(cx, time, "ext", &ext))
        return view_plain();

    const struct ir *since_1885 = place_bits(cx, wall, NANOSECOND_BITS, SECOND_BITS);
    const struct ir *seconds =
        ir_select(arena, place_bits(cx, wall, HAS_MONOTONIC_BIT, 1),
                  ir_with(arena, FETCH_SUB, since_1885, SECONDS_FROM_1885_TO_1970),
                  ir_with(arena, FETCH_SUB, place_number(cx, ext), SECONDS_FROM_1_TO_1970));
    return view_time(seconds, place_bits(cx, wall, 0, NANOSECOND_BITS));
}

static struct type_view view_nanoseconds(struct context *cx, struct place duration)
{
    return view_duration(ir_constant(cx->arena, 0), place_number(cx, duration));
}

TYPE_VIEWER(TIME, .language = &GO_LANGUAGE, .kind = TYPE_RECORD, .name = "time.Time",
            .view = view_moment, .is_rich = true);
TYPE_VIEWER(DURATION, .language = &GO_LANGUAGE, .kind = TYPE_INTEGER, .name = "time.Duration",
            .view = view_nanoseconds, .is_rich = true);
