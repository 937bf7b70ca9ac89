#include "cli/events/unicode.h"

enum {
    HIGH_SURROGATES = 0xd800,
    LOW_SURROGATES = 0xdc00,
    SURROGATE_BITS = 10,
    FIRST_OF_PAIRS = 0x10000,
    LAST_CHARACTER = 0x10ffff,
};

static void add_character(struct text *out, uint32_t code)
{
    static const struct {
        uint32_t end;
        uint8_t mark;
    } FORMS[] = {{0x80, 0}, {0x800, 0xc0}, {0x10000, 0xe0}, {LAST_CHARACTER + 1, 0xf0}};

    unsigned following = 0;
    while (code >= FORMS[following].end)
        following++;

    text_add_char(out, (char)(FORMS[following].mark | code >> (6 * following)));
    while (following--)
        text_add_char(out, (char)(0x80 | (code >> (6 * following) & 0x3f)));
}

static bool is_among_surrogates(uint64_t unit, uint32_t first)
{
    return unit >> SURROGATE_BITS == first >> SURROGATE_BITS;
}

bool add_as_utf8(struct text *out, struct bytes units, unsigned unit_size, bool is_cut)
{
    if (unit_size == 1) {
        text_add_bytes(out, (const char *)units.data ?: "", units.size);
        return true;
    }

    struct cursor cursor = cursor_at(units, 0);
    while (cursor_left(&cursor) >= unit_size) {
        uint64_t code = cursor_uint(&cursor, unit_size);
        if (code > LAST_CHARACTER)
            return false;

        bool starts_pair = unit_size == 2 && is_among_surrogates(code, HIGH_SURROGATES);
        if (starts_pair && is_cut && !cursor_left(&cursor))
            break;

        struct cursor ahead = cursor;
        uint64_t low = starts_pair ? cursor_uint(&ahead, unit_size) : 0;
        if (is_among_surrogates(low, LOW_SURROGATES)) {
            code = FIRST_OF_PAIRS + ((code - HIGH_SURROGATES) << SURROGATE_BITS);
            code += low - LOW_SURROGATES;
            cursor = ahead;
        }
        add_character(out, (uint32_t)code);
    }
    return true;
}
