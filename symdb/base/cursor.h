/* The bounds-checked reader behind every binary parser. Little-endian only.
 *
 * A read past the end yields zero, moves to the end and sets `failed`, so a parser may read a
 * whole record and check once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Borrowed memory. */
struct bytes {
    const uint8_t *data;
    size_t size;
};

struct cursor {
    const uint8_t *at, *end;
    bool failed;
};

/* Empty unless the whole part lies inside. */
static inline struct bytes bytes_part(struct bytes whole, uint64_t offset, uint64_t size)
{
    if (!whole.data || offset > whole.size || size > whole.size - offset)
        return (struct bytes){0};
    return (struct bytes){.data = whole.data + offset, .size = size};
}

static inline struct cursor cursor_at(struct bytes bytes, uint64_t offset)
{
    if (!bytes.data || offset > bytes.size)
        return (struct cursor){.failed = true};
    return (struct cursor){.at = bytes.data + offset, .end = bytes.data + bytes.size};
}

static inline size_t cursor_left(const struct cursor *c)
{
    return (size_t)(c->end - c->at);
}

static inline void cursor_fail(struct cursor *c)
{
    c->at = c->end;
    c->failed = true;
}

static inline struct bytes cursor_take(struct cursor *c, uint64_t size)
{
    if (!c->at || size > cursor_left(c)) {
        cursor_fail(c);
        return (struct bytes){0};
    }

    struct bytes taken = {.data = c->at, .size = size};
    c->at += size;
    return taken;
}

/* An unsigned integer of at most 8 bytes. */
static inline uint64_t cursor_uint(struct cursor *c, unsigned size)
{
    uint64_t value = 0;

    /* With 8 bytes left, one load and a mask are quicker than a copy of variable size. */
    if (cursor_left(c) >= 8 && size >= 1 && size <= 8) {
        memcpy(&value, c->at, 8);
        c->at += size;
        return value & (UINT64_MAX >> (64 - 8 * size));
    }

    struct bytes bytes = cursor_take(c, size);
    if (bytes.size && bytes.size <= 8)
        memcpy(&value, bytes.data, bytes.size);
    return value;
}

static inline uint8_t cursor_u8(struct cursor *c)
{
    if (c->at && c->at < c->end)
        return *c->at++;

    c->failed = true;
    return 0;
}

static inline int64_t sign_extend(uint64_t value, unsigned bits)
{
    if (bits == 0 || bits >= 64)
        return (int64_t)value;
    return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

/* The lowest `bits` bits set. */
static inline uint64_t low_mask(unsigned bits)
{
    return bits >= 64 ? UINT64_MAX : (UINT64_C(1) << bits) - 1;
}

static inline int64_t cursor_int(struct cursor *c, unsigned size)
{
    return sign_extend(cursor_uint(c, size), 8 * size);
}

/* LEB128: seven bits a byte, lowest first; a clear top bit ends it. Bits past 64 are dropped. */
static inline uint64_t cursor_leb(struct cursor *c, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;

    for (;;) {
        uint8_t byte = cursor_u8(c);
        if (shift < 64)
            value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return is_signed ? (uint64_t)sign_extend(value, shift + 7) : value;
        if (shift < 64)
            shift += 7;
    }
}

static inline uint64_t cursor_uleb(struct cursor *c)
{
    return cursor_leb(c, false);
}

static inline int64_t cursor_sleb(struct cursor *c)
{
    return (int64_t)cursor_leb(c, true);
}

/* A NUL-terminated string; "" on failure. */
static inline const char *cursor_string(struct cursor *c)
{
    const uint8_t *nul = c->at ? memchr(c->at, 0, cursor_left(c)) : NULL;
    if (!nul) {
        cursor_fail(c);
        return "";
    }

    const char *text = (const char *)c->at;
    c->at = nul + 1;
    return text;
}

/* The string at an offset of a string table, or NULL. */
static inline const char *bytes_string(struct bytes table, uint64_t offset)
{
    if (offset >= table.size)
        return NULL;

    bool table_ends_in_nul = table.data[table.size - 1] == 0;
    if (!table_ends_in_nul && !memchr(table.data + offset, 0, table.size - offset))
        return NULL;
    return (const char *)table.data + offset;
}
