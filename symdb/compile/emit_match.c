/* A glob is a row of *segments* with stars between them. The first must be at the start of the text
 * and the last at its end. Each of the others is searched for in what is left between, and the
 * earliest place will do, so nothing is ever tried twice. */
#include "symdb/compile/emit_match.h"

#include "symdb/ir/matching.h"

struct segment {
    const struct glob_item *items;
    size_t length;
};

/* Variables of the program. */
struct matcher {
    struct emitter *e;
    const struct ir *matches;     /* so far */
    const struct ir *start, *end; /* of the text that is left */
};

/* Packs the plain bytes from `start` on into a word, as memory has them. Returns how many. */
static unsigned pack_plain_bytes(struct segment segment, size_t start, uint64_t *word)
{
    unsigned count = 0;
    *word = 0;
    for (; count < FETCH_ONE_WORD && start + count < segment.length; count++) {
        int byte = glob_only_byte(&segment.items[start + count]);
        if (byte < 0)
            break;
        *word |= (uint64_t)byte << 8 * count;
    }
    return count;
}

/* The caller has made sure that the text is long enough, so plain bytes are compared by words. */
static const struct ir *segment_is_at(struct arena *arena, struct segment segment,
                                      const struct ir *address)
{
    const struct ir *so_far = ir_constant(arena, 1);
    for (size_t i = 0; i < segment.length;) {
        uint64_t word;
        unsigned plain_count = pack_plain_bytes(segment, i, &word);

        const struct ir *matches;
        if (plain_count) {
            matches = ir_with(arena, FETCH_EQ, ir_load_at(arena, address, i, plain_count), word);
            i += plain_count;
        } else {
            matches = ir_accepts(arena, &segment.items[i], ir_load_at(arena, address, i, 1));
            i++;
        }
        so_far = ir_and(arena, so_far, matches);
    }
    return so_far;
}

static void require(const struct matcher *m, const struct ir *condition)
{
    emit_assign(m->e, m->matches, ir_and(m->e->arena, m->matches, condition));
}

/* One past the last address at which the segment still fits. */
static const struct ir *limit_for(const struct matcher *m, struct segment segment)
{
    return ir_with(m->e->arena, FETCH_SUB, m->end, segment.length - 1);
}

/* Moves `start` past the segment's first occurrence. */
static void search_for(const struct matcher *m, struct segment segment)
{
    struct emitter *e = m->e;
    struct arena *arena = e->arena;
    unsigned first_free_cell = e->next_cell;
    const struct ir *fits = ir_binary(arena, FETCH_LT_U, m->start, limit_for(m, segment));
    int first_byte = glob_only_byte(segment.items);

    size_t unless_failed = emit_if(e, m->matches);
    const struct ir *iterations = emit_variable(e, ir_constant(arena, FETCH_FUEL));

    size_t top = emit_position(e);
    if (first_byte >= 0)
        emit_assign(e, m->start,
                    ir_find(arena, m->start, limit_for(m, segment), (uint8_t)first_byte));
    emit_assign(e, m->matches, ir_and(arena, fits, segment_is_at(arena, segment, m->start)));

    size_t try_again = emit_if(e, ir_and(arena, ir_not(arena, m->matches), fits));
    emit_assign(e, m->start, ir_with(arena, FETCH_ADD, m->start, 1));
    emit_repeat(e, top, iterations, TOO_LONG_TO_SEARCH);
    emit_end_if(e, try_again);

    emit_assign(e, m->matches, ir_after(arena, iterations, m->matches));
    emit_assign(e, m->start, ir_with(arena, FETCH_ADD, m->start, segment.length));
    emit_end_if(e, unless_failed);
    e->next_cell = first_free_cell;
}

static struct segment segment_from(const struct glob *glob, size_t start)
{
    return (struct segment){.items = glob->items + start,
                            .length = glob_next_star(glob, start) - start};
}

static struct segment last_segment(const struct glob *glob)
{
    size_t start = glob->count;
    while (start && !glob->items[start - 1].is_star)
        start--;
    return segment_from(glob, start);
}

static size_t shortest_match(const struct glob *glob)
{
    size_t length = 0;
    for (size_t i = 0; i < glob->count; i++)
        if (!glob->items[i].is_star)
            length++;
    return length;
}

const struct ir *emit_match(struct emitter *e, const struct ir *match)
{
    struct arena *arena = e->arena;
    const struct glob *glob = match->glob;
    struct segment first = segment_from(glob, 0), last = last_segment(glob);

    struct matcher m = {.e = e, .matches = emit_variable(e, ir_constant(arena, 1))};
    m.start = emit_variable(e, match->a);
    const struct ir *length = emit_variable(e, match->b);
    if (first.length == glob->count) {
        require(&m, ir_with(arena, FETCH_EQ, length, first.length));
        require(&m, segment_is_at(arena, first, m.start));
        return m.matches;
    }

    require(&m, ir_not(arena, ir_with(arena, FETCH_LT_U, length, shortest_match(glob))));
    m.end = emit_variable(
        e, ir_with(arena, FETCH_SUB, ir_binary(arena, FETCH_ADD, m.start, length), last.length));
    require(&m, segment_is_at(arena, first, m.start));
    require(&m, segment_is_at(arena, last, m.end));
    emit_assign(e, m.start, ir_with(arena, FETCH_ADD, m.start, first.length));

    for (size_t at = first.length + 1; at < glob->count - last.length;) {
        struct segment segment = segment_from(glob, at);
        search_for(&m, segment);
        at += segment.length + 1;
    }
    return m.matches;
}
