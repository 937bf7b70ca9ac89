/* Hash tables. A zeroed table is empty. */
#pragma once

#include "symdb/base/mem.h"

uint64_t hash_bytes(const void *bytes, size_t size, uint64_t seed);

static inline uint64_t hash_string(const char *string, uint64_t seed)
{
    return hash_bytes(string, strlen(string), seed);
}

/* An odd constant whose bits look random: 2^64 divided by the golden ratio. */
#define HASH_GOLDEN_RATIO 0x9e3779b97f4a7c15

static inline uint64_t hash_mix(uint64_t a, uint64_t b)
{
    unsigned __int128 product =
        (unsigned __int128)(a ^ HASH_GOLDEN_RATIO) * (b ^ 0xd1b54a32d192ed03);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* A number or a pointer; zero means "absent". */
union table_value {
    uint64_t number;
    void *pointer;
};

/* From 64-bit keys to values, with linear probing. An entry is empty if its key is 0. So that 0 can
 * be a key too, it has an extra entry of its own, entries[room]. */
struct table {
    struct table_entry {
        uint64_t key;
        union table_value value;
    } * entries;
    size_t count; /* may include keys whose value is zero, until the table grows */
    size_t room;
};

union table_value table_get(const struct table *table, uint64_t key);
/* The key's value, zero if it is new. Valid until the next call. Setting it to zero makes the key
 * absent. */
union table_value *table_slot(struct table *table, uint64_t key);
/* Makes room for so many keys in all, so that the table need not grow step by step. */
void table_reserve(struct table *table, size_t count);
/* Starts to bring the key's entry into the processor's cache, for a lookup that comes soon. */
void table_prefetch(const struct table *table, uint64_t key);
void table_deinit(struct table *table);

/* In no particular order. The loop's body may not add keys to the table. */
#define table_each(entry, table)                                                                   \
    for (const struct table_entry *entry = (table)->entries;                                       \
         entry && entry <= (table)->entries + (table)->room; entry++)                              \
        if (entry->value.number)

/* Keeps one copy of each string, and numbers them from 0 in order of arrival. */
struct string_set {
    struct table numbers;
    VEC(const char *) strings;
    struct arena arena;
};

uint32_t string_set_number(struct string_set *set, const char *string);
/* The set's own copy: equal strings give equal pointers. */
const char *string_set_keep(struct string_set *set, const char *string);
/* Whether the string was new. */
bool string_set_add(struct string_set *set, const char *string);
void string_set_deinit(struct string_set *set);
