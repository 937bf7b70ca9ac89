#include "symdb/base/similar.h"

#include <ctype.h>
#include <limits.h>

#include "symdb/base/text.h"

enum {
    LONGEST = 96, /* longer names are not compared letter by letter */
    MOST_EDITS = 3,
    SHORTEST_PART = 4, /* a shorter text occurs inside too many names */
};

#define NOT_SIMILAR UINT_MAX

/* Edits, with a swap of neighbours as one and case ignored. */
static unsigned edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    /* Only the last three rows of the usual table are needed. */
    unsigned rows[3][LONGEST + 1] = {{0}};
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = (unsigned)j;

    for (size_t i = 1; i <= a_length; i++) {
        unsigned *row = rows[i % 3];
        const unsigned *above = rows[(i + 2) % 3];
        const unsigned *two_above = rows[(i + 1) % 3];

        row[0] = (unsigned)i;
        for (size_t j = 1; j <= b_length; j++) {
            bool same = tolower((uint8_t)a[i - 1]) == tolower((uint8_t)b[j - 1]);
            unsigned by_change = same ? above[j - 1] : above[j - 1] + 1;
            unsigned by_gap = MIN(above[j], row[j - 1]) + 1;
            row[j] = MIN(by_change, by_gap);

            bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
            if (swapped)
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

/* Closest is the wanted name with a scope or folder before it. Then come mistypings, and then
 * names that contain it. */
static unsigned distance(const char *wanted, const char *name)
{
    size_t wanted_length = strlen(wanted);
    size_t name_length = strlen(name);
    if (name_length > wanted_length && ends_with(name, wanted) &&
        strchr(":./", name[name_length - wanted_length - 1]))
        return 0;

    size_t longer = MAX(wanted_length, name_length);
    size_t shorter = MIN(wanted_length, name_length);
    size_t allowed = MIN(wanted_length / 3 + 1, MOST_EDITS);
    if (longer <= LONGEST && longer - shorter <= allowed) {
        unsigned edits = edit_distance(wanted, wanted_length, name, name_length);
        if (edits <= allowed && edits < longer)
            return edits;
    }

    if (wanted_length >= SHORTEST_PART && strcasestr(name, wanted))
        return (unsigned)(MOST_EDITS + 1 + name_length - wanted_length);
    return NOT_SIMILAR;
}

void similar_offer(struct similar *similar, const char *name)
{
    unsigned away = distance(similar->wanted, name);
    if (away == NOT_SIMILAR || equal(similar->wanted, name))
        return;

    size_t place = 0;
    for (size_t i = 0; i < similar->count; i++) {
        if (equal(similar->names[i], name))
            return;
        if (similar->distances[i] <= away)
            place++;
    }
    if (place == SIMILAR_MOST)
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

    /* Offer only the names that are nearly as close as the best. */
    size_t count = 1;
    while (count < similar->count && similar->distances[count] <= similar->distances[0] + 1)
        count++;

    struct text text = {0};
    text_format(&text, "did you mean '%s'", similar->names[0]);
    for (size_t i = 1; i < count; i++)
        text_format(&text, "%s'%s'", i + 1 < count ? ", " : " or ", similar->names[i]);
    text_add_char(&text, '?');
    return text_release(&text);
}
