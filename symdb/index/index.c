#include "symdb/index/index.h"

const size_t IX_ITEM_SIZES[IX_TABLES] = {
    [IX_STRINGS] = 1,
    [IX_UNITS] = sizeof(struct dw_place),
    [IX_FUNCTIONS] = sizeof(struct ix_function),
    [IX_INSTANCES] = sizeof(struct ix_instance),
    [IX_BODIES] = sizeof(struct ix_body),
    [IX_SYMBOLS] = sizeof(struct ix_symbol),
    [IX_EXTENTS] = sizeof(struct range),
    [IX_SEQUENCES] = sizeof(struct ix_sequence),
    [IX_PARTS] = sizeof(struct ix_part),
    [IX_FILES] = sizeof(struct ix_file),
    [IX_USES] = sizeof(struct ix_use),
    [IX_GLOBALS] = sizeof(struct ix_name),
    [IX_TYPES] = sizeof(struct ix_name),
    [IX_MISSING] = sizeof(uint32_t),
};

static bool table_is_sound(struct bytes bytes, enum ix_table table)
{
    const struct ix_header *header = (const void *)bytes.data;
    uint64_t offset = header->tables[table].offset;
    uint64_t count = header->tables[table].count;
    if (offset % IX_ALIGNMENT || count > UINT32_MAX)
        return false;

    return bytes_part(bytes, offset, count * IX_ITEM_SIZES[table]).data != NULL;
}

static bool is_sound(struct bytes bytes)
{
    const struct ix_header *header = (const void *)bytes.data;
    if (bytes.size < sizeof(*header) || header->version != INDEX_VERSION ||
        header->main_units > header->tables[IX_UNITS].count)
        return false;

    for (enum ix_table table = 0; table < IX_TABLES; table++)
        if (!table_is_sound(bytes, table))
            return false;
    return true;
}

bool index_init(struct index *index, struct bytes bytes)
{
    const struct ix_header *header = (const void *)bytes.data;
    if (!is_sound(bytes))
        return false;

#define TABLE(which)                                                                               \
    {(const void *)(bytes.data + header->tables[which].offset), header->tables[which].count}
    *index = (struct index){
        .bytes = bytes,
        .header = header,
        .strings = TABLE(IX_STRINGS),
        .units = TABLE(IX_UNITS),
        .functions = TABLE(IX_FUNCTIONS),
        .instances = TABLE(IX_INSTANCES),
        .bodies = TABLE(IX_BODIES),
        .symbols = TABLE(IX_SYMBOLS),
        .extents = TABLE(IX_EXTENTS),
        .sequences = TABLE(IX_SEQUENCES),
        .parts = TABLE(IX_PARTS),
        .files = TABLE(IX_FILES),
        .uses = TABLE(IX_USES),
        .globals = TABLE(IX_GLOBALS),
        .types = TABLE(IX_TYPES),
        .missing = TABLE(IX_MISSING),
    };
#undef TABLE
    return true;
}

const char *index_string(const struct index *index, uint32_t offset)
{
    return bytes_string(index->strings, offset) ?: "";
}

/* A search in a table that is sorted by the string which each item starts with. */
struct name_search {
    enum ix_table table;
    const char *name;
    size_t length; /* how many bytes are compared */
};

/* How many items come before the matching ones, or if `with_matches`, before their end. */
static size_t count_before(const struct index *index, struct name_search search, bool with_matches)
{
    const uint8_t *items = index->bytes.data + index->header->tables[search.table].offset;
    size_t low = 0;
    size_t high = index->header->tables[search.table].count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        uint32_t string = *(const uint32_t *)(items + middle * IX_ITEM_SIZES[search.table]);
        int order = strncmp(index_string(index, string), search.name, search.length);
        if (order < 0 || (order == 0 && with_matches))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Some neighbouring items of a table. */
struct matches {
    size_t first, count;
};

static struct matches find_named(const struct index *index, enum ix_table table, const char *name,
                                 bool as_prefix)
{
    /* A whole name must match with its NUL. */
    size_t length = as_prefix ? strlen(name) : strlen(name) + 1;
    struct name_search search = {.table = table, .name = name, .length = length};

    size_t first = count_before(index, search, false);
    size_t end = count_before(index, search, true);
    return (struct matches){.first = first, .count = end > first ? end - first : 0};
}

ix_functions index_functions(const struct index *index, const char *key, bool as_prefix)
{
    struct matches found = find_named(index, IX_FUNCTIONS, key, as_prefix);
    return (ix_functions){.at = index->functions.at + found.first, .count = found.count};
}

ix_names index_globals(const struct index *index, const char *name)
{
    struct matches found = find_named(index, IX_GLOBALS, name, false);
    return (ix_names){.at = index->globals.at + found.first, .count = found.count};
}

ix_names index_globals_with_prefix(const struct index *index, const char *prefix)
{
    struct matches found = find_named(index, IX_GLOBALS, prefix, true);
    return (ix_names){.at = index->globals.at + found.first, .count = found.count};
}

ix_names index_types(const struct index *index, const char *name)
{
    struct matches found = find_named(index, IX_TYPES, name, false);
    return (ix_names){.at = index->types.at + found.first, .count = found.count};
}

ix_instances index_instances(const struct index *index, const struct ix_function *function)
{
    if ((uint64_t)function->first + function->count > index->instances.count)
        return (ix_instances){0};
    return (ix_instances){.at = index->instances.at + function->first, .count = function->count};
}

ix_uses index_uses(const struct index *index, const struct ix_file *file)
{
    if ((uint64_t)file->first + file->count > index->uses.count)
        return (ix_uses){0};
    return (ix_uses){.at = index->uses.at + file->first, .count = file->count};
}

ix_bodies index_bodies_at(const struct index *index, link_addr address)
{
    const struct ix_body *all = index->bodies.at;
    size_t end = count_below(all, index->bodies.count, sizeof(*all), address + 1);

    /* Bodies with one start are sorted by size, so those that reach the address come last. */
    size_t first = end;
    for (; first > 0; first--) {
        const struct ix_body *body = &all[first - 1];
        if (body->low != all[end - 1].low || address - body->low >= body->size)
            break;
    }
    return (ix_bodies){.at = all + first, .count = end - first};
}

ix_symbols index_symbols_at(const struct index *index, link_addr address)
{
    const struct ix_symbol *all = index->symbols.at;
    size_t first = count_below(all, index->symbols.count, sizeof(*all), address);

    size_t end = first;
    while (end < index->symbols.count && all[end].address == address)
        end++;
    return (ix_symbols){.at = all + first, .count = end - first};
}

ix_symbols index_symbols_before(const struct index *index, link_addr address)
{
    const struct ix_symbol *all = index->symbols.at;
    size_t end = count_below(all, index->symbols.count, sizeof(*all), address + 1);
    while (end && !(all[end - 1].flags & SYMBOL_CODE))
        end--;
    return end ? index_symbols_at(index, all[end - 1].address) : (ix_symbols){0};
}

ix_parts index_parts(const struct index *index, link_addr entry)
{
    const struct ix_part *all = index->parts.at;
    size_t first = count_below(all, index->parts.count, sizeof(*all), entry);

    size_t end = first;
    while (end < index->parts.count && all[end].entry == entry)
        end++;
    return (ix_parts){.at = all + first, .count = end - first};
}

uint32_t symbols_largest_size(ix_symbols symbols)
{
    uint32_t size = 0;
    vec_each (symbol, &symbols)
        size = MAX(size, symbol->size);
    return size;
}

const struct range *index_extent_at(const struct index *index, link_addr address)
{
    const struct range *all = index->extents.at;
    size_t end = count_below(all, index->extents.count, sizeof(*all), address + 1);
    return end && address < all[end - 1].high ? &all[end - 1] : NULL;
}
