#include "symdb/probe/glob.h"

/* Reads what follows a '[', and returns the position after the ']'. NULL if there is none. */
static const uint8_t *read_set(const uint8_t *at, const uint8_t *end, struct glob_item *item)
{
    bool is_inverted = at < end && (*at == '!' || *at == '^');
    if (is_inverted)
        at++;

    /* A ']' that comes first is a member. */
    for (const uint8_t *first = at; at < end && (*at != ']' || at == first);) {
        bool is_range = end - at > 2 && at[1] == '-' && at[2] != ']';
        unsigned last = is_range ? at[2] : at[0];
        for (unsigned byte = at[0]; byte <= last; byte++)
            item->accepts[byte] = true;
        at += is_range ? strlen("a-z") : 1;
    }
    if (at == end)
        return NULL;

    for (size_t byte = 0; is_inverted && byte < COUNT_OF(item->accepts); byte++)
        item->accepts[byte] = !item->accepts[byte];
    return at + 1;
}

/* Returns the position after the item. */
static const uint8_t *read_item(const uint8_t *at, const uint8_t *end, struct glob_item *item)
{
    const uint8_t *after_set = *at == '[' ? read_set(at + 1, end, item) : NULL;
    if (after_set)
        return after_set;

    *item = (struct glob_item){.is_star = *at == '*'};
    if (*at == '?')
        memset(item->accepts, true, sizeof(item->accepts));
    else if (*at == '\\' && at + 1 < end)
        item->accepts[*++at] = true;
    else
        item->accepts[*at] = true;
    return at + 1;
}

const struct glob *glob_parse(struct arena *arena, const char *pattern, size_t length)
{
    AUTO_VEC VEC(struct glob_item) items = {0};
    const uint8_t *end = (const uint8_t *)pattern + length;
    for (const uint8_t *at = (const uint8_t *)pattern; at < end;) {
        struct glob_item item = {0};
        at = read_item(at, end, &item);

        bool follows_star = items.count && items.at[items.count - 1].is_star;
        if (!(item.is_star && follows_star))
            vec_push(&items, item);
    }

    struct glob glob = {.items = vec_keep(arena, &items), .count = items.count};
    return arena_copy(arena, &glob, 1, sizeof(glob));
}

int glob_only_byte(const struct glob_item *item)
{
    const bool *first = memchr(item->accepts, true, sizeof(item->accepts));
    const bool *last = memrchr(item->accepts, true, sizeof(item->accepts));
    return first && first == last ? (int)(first - item->accepts) : -1;
}

size_t glob_next_star(const struct glob *glob, size_t start)
{
    while (start < glob->count && !glob->items[start].is_star)
        start++;
    return start;
}
