#include "symdb/base/table.h"

enum {
    FIRST_ROOM = 32 /* a power of two, as every room is */
};

uint64_t hash_bytes(const void *bytes, size_t size, uint64_t seed)
{
    const uint8_t *at = bytes;
    uint64_t hash = hash_mix(seed, size);

    for (; size >= 8; at += 8, size -= 8) {
        uint64_t word;
        memcpy(&word, at, 8);
        hash += hash_mix(hash, word);
    }

    uint64_t tail = 0;
    for (size_t i = 0; i < size; i++)
        tail = tail << 8 | at[i];
    return hash + hash_mix(hash, tail);
}

static size_t first_position(const struct table *table, uint64_t key)
{
    return (key * HASH_GOLDEN_RATIO) >> 32 & (table->room - 1);
}

void table_prefetch(const struct table *table, uint64_t key)
{
    if (table->room)
        __builtin_prefetch(&table->entries[first_position(table, key)]);
}

/* The key's entry, or the empty one where it belongs. */
static struct table_entry *find_entry(const struct table *table, uint64_t key)
{
    if (!key)
        return &table->entries[table->room];

    for (size_t i = first_position(table, key);; i++) {
        struct table_entry *entry = &table->entries[i & (table->room - 1)];
        if (!entry->key || entry->key == key)
            return entry;
    }
}

union table_value table_get(const struct table *table, uint64_t key)
{
    return table->room ? find_entry(table, key)->value : (union table_value){0};
}

static void resize(struct table *table, size_t room)
{
    struct table old = *table;
    table->room = room;
    table->entries = must_calloc(room + 1, sizeof(*table->entries));
    prefer_huge_pages(table->entries, room * sizeof(*table->entries));

    table->count = 0;
    table_each (entry, &old) {
        *find_entry(table, entry->key) = *entry;
        table->count++;
    }
    free(old.entries);
}

static bool is_crowded(size_t count, size_t room)
{
    return count * 3 >= room * 2;
}

void table_reserve(struct table *table, size_t count)
{
    size_t room = MAX(table->room, FIRST_ROOM);
    while (is_crowded(count, room))
        room *= 2;

    if (room > table->room)
        resize(table, room);
}

union table_value *table_slot(struct table *table, uint64_t key)
{
    if (is_crowded(table->count, table->room))
        table_reserve(table, table->count);

    struct table_entry *entry = find_entry(table, key);
    bool is_new = !entry->key && !entry->value.number;
    if (is_new)
        table->count++;
    entry->key = key;
    return &entry->value;
}

void table_deinit(struct table *table)
{
    free(table->entries);
    *table = (struct table){0};
}

uint32_t string_set_number(struct string_set *set, const char *string)
{
    /* A slot holds the string's number plus one. Strings with one hash take the keys after it. */
    for (uint64_t key = hash_string(string, 0);; key++) {
        union table_value *slot = table_slot(&set->numbers, key);
        if (!slot->number) {
            vec_push(&set->strings, arena_strdup(&set->arena, string));
            slot->number = set->strings.count;
            return (uint32_t)(slot->number - 1);
        }

        if (strcmp(set->strings.at[slot->number - 1], string) == 0)
            return (uint32_t)(slot->number - 1);
    }
}

const char *string_set_keep(struct string_set *set, const char *string)
{
    uint32_t number = string_set_number(set, string);
    return set->strings.at[number];
}

bool string_set_add(struct string_set *set, const char *string)
{
    size_t before = set->strings.count;
    return string_set_number(set, string) == before;
}

void string_set_deinit(struct string_set *set)
{
    table_deinit(&set->numbers);
    free(set->strings.at);
    arena_deinit(&set->arena);
    *set = (struct string_set){0};
}
