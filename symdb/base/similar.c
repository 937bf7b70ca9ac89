#include "symdb/base/similar.h"

#include <ctype.h>
#include <limits.h>

#include "symdb/base/text.h"

enum {
    LONGEST = 96
};

/* Edits, with a swap of neighbours as one and case ignored. */
static unsigned edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    unsigned rows[3][LONGEST + 1] = {{0}};
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = (unsigned)j;
    for (size_t i = 1; i <= a_length; i++) {
        unsigned *row = rows[i % 3], *above = rows[(i + 2) % 3], *second = rows[(i + 1) % 3];
        row[0] = (unsigned)i;
        for (size_t j = 1; j <= b_length; j++) {
            unsigned change =
                above[j - 1] + (tolower((uint8_t)a[i - 1]) != tolower((uint8_t)b[j - 1]));
            row[j] = MIN(change, MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = MIN(row[j], second[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

static unsigned distance(const char *wanted, const char *name)
{
    size_t a = strlen(wanted), b = strlen(name), allowed = MIN(a / 3 + 1, 3);
    if (b > a && ends_with(name, wanted) && strchr(":./", name[b - a - 1]))
        return 0;
    if (MAX(a, b) <= LONGEST && MAX(a, b) - MIN(a, b) <= allowed) {
        unsigned edits = edit_distance(wanted, a, name, b);
        if (edits <= allowed && edits < MAX(a, b))
            return edits;
    }
    return a >= 4 && strcasestr(name, wanted) ? (unsigned)(4 + b - a) : UINT_MAX;
}

void similar_offer(struct similar *similar, const char *name)
{
    unsigned away = distance(similar->wanted, name);
    size_t place = 0;
    for (size_t i = 0; i < similar->count; i++) {
        if (equal(similar->names[i], name))
            return;
        place += similar->distances[i] <= away;
    }
    if (away == UINT_MAX || place == SIMILAR_MOST || equal(similar->wanted, name))
        return;
    similar->count = MIN(similar->count + 1, SIMILAR_MOST);
    for (size_t i = similar->count - 1; i > place; i--) {
        similar->names[i] = similar->names[i - 1];
        similar->distances[i] = similar->distances[i - 1];
    }
    similar->names[place] = name;
    similar->distances[place] = away;
}

char *similar_question(const struct similar *similar)
{
    if (!similar->count)
        return NULL;
    struct text text = {0};
    size_t count = 1;
    while (count < similar->count && similar->distances[count] <= similar->distances[0] + 1)
        count++;
    for (size_t i = 0; i < count; i++)
        text_format(&text, "%s'%s'",
                    !i              ? "did you mean "
                    : i + 1 < count ? ", "
                                    : " or ",
                    similar->names[i]);
    text_add_char(&text, '?');
    return text_release(&text);
}
