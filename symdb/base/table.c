#include "symdb/base/table.h"

uint64_t hash_bytes(const void *bytes, size_t size, uint64_t seed)
{
    const uint8_t *at = bytes;
    uint64_t hash = hash_mix(seed, size), word = 0;
    for (; size >= 8; at += 8, size -= 8) {
        memcpy(&word, at, 8);
        hash += hash_mix(hash, word);
    }
    for (word = 0; size; size--)
        word = word << 8 | *at++;
    return hash + hash_mix(hash, word);
}

static struct table_entry *probe(const struct table *table, uint64_t key)
{
    size_t i = (key * 0x9e3779b97f4a7c15) >> 32;
    for (;; i++) {
        struct table_entry *entry = &table->entries[i & (table->room - 1)];
        if (!entry->value.number || entry->key == key)
            return entry;
    }
}

union table_value table_get(const struct table *table, uint64_t key)
{
    return table->room ? probe(table, key)->value : (union table_value){0};
}

static void grow(struct table *table)
{
    struct table old = *table;
    table->room = MAX(old.room * 2, 32);
    table->entries = must_calloc(table->room, sizeof(*table->entries));
    for (size_t i = 0; i < old.room; i++)
        if (old.entries[i].value.number)
            *probe(table, old.entries[i].key) = old.entries[i];
    free(old.entries);
}

union table_value *table_slot(struct table *table, uint64_t key)
{
    if (table->count * 3 >= table->room * 2)
        grow(table);
    struct table_entry *entry = probe(table, key);
    table->count += !entry->value.number;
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
    for (uint64_t key = hash_string(string, 0);; key++) {
        union table_value *slot = table_slot(&set->numbers, key);
        if (!slot->number) {
            vec_push(&set->strings, arena_strdup(&set->arena, string));
            slot->number = set->strings.count;
        } else if (strcmp(set->strings.at[slot->number - 1], string) != 0) {
            continue;
        }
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
