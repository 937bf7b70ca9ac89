/* Sorts findings into the index's tables. Every order is total, so that the bytes do not depend on
 * which thread found what. */
#include "symdb/base/text.h"
#include "symdb/index/findings.h"

struct writer {
    struct text out, strings;
    struct table string_offsets;
    struct ix_header header;
};

static uint32_t add_string(struct writer *w, const char *string)
{
    if (!*string)
        return 0;
    size_t size = strlen(string) + 1;
    for (uint64_t key = hash_bytes(string, size, 0);; key++) {
        union table_value *slot = table_slot(&w->string_offsets, key);
        if (!slot->number) {
            slot->number = w->strings.length;
            text_add_bytes(&w->strings, string, size);
        } else if (strcmp(w->strings.at + slot->number, string) != 0) {
            continue;
        }
        return (uint32_t)slot->number;
    }
}

/* A table's items must be added without another table's in between. */
static void add_items(struct writer *w, enum ix_table table, const void *items, size_t count)
{
    if (!w->header.tables[table].count) {
        text_repeat(&w->out, 0, -w->out.length % 8);
        w->header.tables[table].offset = w->out.length;
    }
    w->header.tables[table].count += count;
    text_add_bytes(&w->out, items, count * IX_ITEM_SIZES[table]);
}

static int compare_strings(const char *a, const char *b)
{
    return a == b ? 0 : strcmp(a, b);
}

static int compare_functions(const void *a, const void *b)
{
    const struct found_function *x = a, *y = b;
    return strcmp(x->key, y->key) ?: strcmp(x->name, y->name) ?: compare_strings(x->file, y->file) ?: ORDER(x->line, y->line) ?: ORDER(x->flags, y->flags);
}

static int compare_places(const void *a, const void *b)
{
    const struct ix_instance *x = a, *y = b;
    return ORDER(x->inlined > 0, y->inlined > 0) ?: ORDER(x->entry, y->entry);
}

static int compare_instances(const void *a, const void *b)
{
    return compare_places(a, b)
               ?: ORDER(((const struct ix_instance *)a)->inlined,
                        ((const struct ix_instance *)b)->inlined);
}

/* Merges equal functions, and renumbers what refers to them. */
static void merge_functions(struct findings *found)
{
    AUTO_FREE uint32_t *numbers = must_calloc(found->functions.count, sizeof(*numbers));
    size_t kept = 0;
    vec_each (function, &found->functions)
        function->number = (uint32_t)(function - found->functions.at);
    vec_sort(&found->functions, compare_functions);
    vec_each (function, &found->functions) {
        if (!kept || compare_functions(&found->functions.at[kept - 1], function))
            found->functions.at[kept++] = *function;
        function_add_die(&found->functions.at[kept - 1], function->die);
        numbers[function->number] = (uint32_t)kept - 1;
    }
    found->functions.count = kept;
    vec_each (instance, &found->instances)
        instance->function = numbers[instance->function];
    vec_each (body, &found->bodies)
        body->function = numbers[body->function];
}

static void write_functions(struct writer *w, struct findings *found)
{
    size_t count = found->functions.count;
    AUTO_FREE struct ix_function *functions = must_calloc(count, sizeof(*functions));
    AUTO_FREE struct ix_instance *instances =
        must_calloc(found->instances.count, sizeof(*instances));
    vec_each (instance, &found->instances)
        functions[instance->function].first++;
    for (size_t i = 1; i < count; i++)
        functions[i].first += functions[i - 1].first;
    vec_each (instance, &found->instances) {
        functions[instance->function].count++;
        instances[--functions[instance->function].first] =
            (struct ix_instance){instance->entry, instance->inlined};
    }
    for (size_t i = 0; i < count; i++) {
        const struct found_function *from = &found->functions.at[i];
        struct ix_instance *own = instances + functions[i].first;
        sort_items(own, functions[i].count, sizeof(*own), compare_instances);
        size_t distinct = unique_items(own, functions[i].count, sizeof(*own), compare_places);
        functions[i] = (struct ix_function){.line = from->line,
                                            .flags = from->flags,
                                            .first = (uint32_t)w->header.tables[IX_INSTANCES].count,
                                            .count = (uint32_t)distinct,
                                            .die = from->die};
        w->header.rust_functions += (from->flags & FUNCTION_RUST) != 0;
        functions[i].key = add_string(w, from->key);
        functions[i].name = from->name == from->key ? functions[i].key : add_string(w, from->name);
        functions[i].file = add_string(w, from->file);
        add_items(w, IX_INSTANCES, own, distinct);
    }
    add_items(w, IX_FUNCTIONS, functions, count);
}

struct numbered_sequence {
    struct ix_sequence sequence;
    size_t number;
};

static int compare_sequences(const void *a, const void *b)
{
    const struct ix_sequence *x = a, *y = b;
    return ORDER(x->range.low, y->range.low) ?: ORDER(x->unit, y->unit) ?: ORDER(x->position, y->position);
}

static int compare_uses(const void *a, const void *b)
{
    const struct found_use *x = a, *y = b;
    return compare_strings(x->path, y->path) ?: ORDER(x->use.sequence, y->use.sequence) ?: memcmp(&x->use, &y->use, sizeof(x->use));
}

static void write_sequences(struct writer *w, struct findings *found)
{
    AUTO_VEC VEC(struct numbered_sequence) sorted = {0};
    AUTO_FREE uint32_t *numbers = must_calloc(found->sequences.count, sizeof(*numbers));
    vec_each (sequence, &found->sequences)
        vec_push(&sorted, (struct numbered_sequence){*sequence, sorted.count});
    vec_sort(&sorted, compare_sequences);
    vec_each (item, &sorted) {
        numbers[item->number] = (uint32_t)(item - sorted.at);
        add_items(w, IX_SEQUENCES, &item->sequence, 1);
    }
    vec_each (use, &found->uses)
        use->use.sequence = numbers[use->use.sequence];
}

static void write_files(struct writer *w, struct findings *found)
{
    AUTO_VEC VEC(struct ix_file) files = {0};
    vec_sort(&found->uses, compare_uses);
    vec_each (use, &found->uses) {
        if (!files.count || compare_strings(use[-1].path, use->path))
            vec_push(&files, (struct ix_file){add_string(w, use->path),
                                              (uint32_t)(use - found->uses.at), 0});
        files.at[files.count - 1].count++;
        add_items(w, IX_USES, &use->use, 1);
    }
    add_items(w, IX_FILES, files.at, files.count);
}

static int compare_namesakes(const void *a, const void *b)
{
    const struct found_name *x = a, *y = b;
    return strcmp(x->name, y->name) ?: ORDER(x->may_repeat, y->may_repeat) ?: ORDER(x->record.size, y->record.size) ?: ORDER(x->record.line, y->record.line);
}

static int compare_names(const void *a, const void *b)
{
    const struct die_ref *x = &((const struct found_name *)a)->record.die,
                         *y = &((const struct found_name *)b)->record.die;
    return compare_namesakes(a, b) ?: ORDER(x->unit, y->unit) ?: ORDER(x->offset, y->offset);
}

static void write_names(struct writer *w, enum ix_table table, found_names *names)
{
    vec_sort(names, compare_names);
    vec_each (name, names) {
        if (name > names->at && name->may_repeat && !compare_namesakes(name - 1, name))
            continue;
        name->record.name = add_string(w, name->name);
        add_items(w, table, &name->record, 1);
    }
}

static int compare_numbers(const void *a, const void *b)
{
    return ORDER(*(const uint32_t *)a, *(const uint32_t *)b);
}

struct bytes findings_write(struct findings *found, const dw_places *units, uint32_t main_units)
{
    struct writer w = {.header = {.version = INDEX_VERSION,
                                  .main_units = main_units,
                                  .damaged_units = found->damaged_units,
                                  .has_stale_minidebug = found->has_stale_minidebug,
                                  .go_verdict = found->go_verdict,
                                  .go = found->go}};
    text_repeat(&w.out, 0, sizeof(w.header));
    text_add_char(&w.strings, 0);
    add_items(&w, IX_UNITS, units->at, units->count);
    merge_functions(found);
    write_functions(&w, found);
    add_items(&w, IX_BODIES, found->bodies.at, found->bodies.count);
    vec_each (from, &found->symbols) {
        struct ix_symbol symbol = {from->address, from->size, add_string(&w, from->name),
                                   .flags = from->flags};
        symbol.version = add_string(&w, from->version);
        add_items(&w, IX_SYMBOLS, &symbol, 1);
    }
    add_items(&w, IX_PARTS, found->parts.at, found->parts.count);
    vec_sort(&found->extents, compare_leading_u64);
    add_items(&w, IX_EXTENTS, found->extents.at, found->extents.count);
    write_sequences(&w, found);
    write_files(&w, found);
    write_names(&w, IX_GLOBALS, &found->globals);
    write_names(&w, IX_TYPES, &found->types);
    vec_sort(&found->missing, compare_numbers);
    add_items(&w, IX_MISSING, found->missing.at, found->missing.count);
    add_items(&w, IX_STRINGS, w.strings.at, w.strings.length);
    memcpy(w.out.at, &w.header, sizeof(w.header));
    free(w.strings.at);
    table_deinit(&w.string_offsets);
    return (struct bytes){(const uint8_t *)w.out.at, w.out.length};
}
