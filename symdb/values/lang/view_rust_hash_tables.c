/* Rust's HashMap and HashSet, which wrap those of the hashbrown crate.
 *
 * A table has a control byte for each bucket, whose top bit is clear if the bucket is full. The
 * buckets lie before the control bytes, in reverse order. Each is a tuple of a key and a value. */
#include "symdb/values/lang/rust_library.h"
#include "symdb/values/lang/walker.h"

enum {
    GROUP = 8 /* control bytes that are read at once; a smaller table is padded with empty ones */
};

static const uint64_t TOP_BITS = 0x8080808080808080;

struct hash_table {
    struct type *bucket;
    const struct ir *controls, *last_index, *length;
    bool is_set;
};

static bool find_table(struct context *cx, struct place container, struct hash_table *table)
{
    struct place raw, controls, part;
    table->is_set = find_member(cx, container, "map", &raw);
    if (!find_member(cx, table->is_set ? raw : container, "table", &raw) ||
        !rust_find_path(cx, raw, "table.ctrl.pointer", &controls))
        return false;

    table->controls = place_number(cx, controls);
    table->bucket = type_parameter(raw.type, "T");
    if (!table->bucket)
        return false;

    struct place sample = place_memory(table->bucket, table->controls, NULL);
    return find_member(cx, sample, "0", &part) && find_member(cx, sample, "1", &part) &&
           rust_find_number(cx, raw, "table.bucket_mask", &table->last_index) &&
           rust_find_number(cx, raw, "table.items", &table->length);
}

/* Which is the lowest byte of `flags` whose top bit is set. Multiplying by that bit alone shifts
 * the answer into the top byte. */
static const struct ir *lowest_flagged(struct arena *arena, const struct ir *flags)
{
    const struct ir *negated = ir_binary(arena, FETCH_SUB, ir_constant(arena, 0), flags);
    const struct ir *lowest = ir_binary(arena, FETCH_AND, flags, negated);
    const struct ir *unit = ir_with(arena, FETCH_SHR, lowest, 7);
    return ir_with(arena, FETCH_SHR, ir_with(arena, FETCH_MUL, unit, 0x0001020304050607), 56);
}

static void visit_bucket(struct walker *walker, const struct hash_table *table,
                         const struct ir *index)
{
    struct context *cx = walker->cx;
    const struct ir *count = ir_with(cx->arena, FETCH_ADD, index, 1);
    const struct ir *distance = ir_with(cx->arena, FETCH_MUL, count, table->bucket->size);
    const struct ir *address = ir_binary(cx->arena, FETCH_SUB, table->controls, distance);

    struct place key, value;
    struct place bucket = place_memory(table->bucket, walk_variable(walker, address), NULL);
    find_member(cx, bucket, "0", &key);
    find_member(cx, bucket, "1", &value);
    if (table->is_set)
        walk_element(walker, key);
    else
        walk_entry(walker, key, value);
}

static void walk_table(struct walker *walker, struct place container)
{
    struct arena *arena = walker->cx->arena;
    struct hash_table table;
    if (!find_table(walker->cx, container, &table))
        return;

    table.controls = walk_variable(walker, table.controls);
    const struct ir *left = walk_variable(walker, table.length);
    const struct ir *group = walk_variable(walker, ir_constant(arena, 0));
    const struct ir *is_in_table =
        ir_not(arena, ir_binary(arena, FETCH_LT_U, table.last_index, group));

    walk_while(walker, ir_and(arena, left, is_in_table));
    const struct ir *address = ir_binary(arena, FETCH_ADD, table.controls, group);
    const struct ir *inverted =
        ir_with(arena, FETCH_XOR, ir_load(arena, address, GROUP, NULL), TOP_BITS);
    const struct ir *full = walk_variable(walker, ir_with(arena, FETCH_AND, inverted, TOP_BITS));

    walk_while(walker, full);
    visit_bucket(walker, &table, ir_binary(arena, FETCH_ADD, group, lowest_flagged(arena, full)));
    walk_assign(walker, full,
                ir_binary(arena, FETCH_AND, full, ir_with(arena, FETCH_SUB, full, 1)));
    walk_advance(walker, left, -1);
    walk_end(walker);

    walk_advance(walker, group, GROUP);
    walk_end(walker);
}

static struct type_view view_table(struct context *cx, struct place container)
{
    struct hash_table table;
    if (!find_table(cx, container, &table))
        return view_plain();
    return view_walk(container, table.length, walk_table);
}

static struct type_view view_wrapper(struct context *cx, struct place wrapper)
{
    struct place base;
    return find_member(cx, wrapper, "base", &base) ? view_table(cx, base) : view_plain();
}

RUST_VIEWER(HASH_MAP, "std::collections::hash::map::HashMap<", view_wrapper);
RUST_VIEWER(HASH_SET, "std::collections::hash::set::HashSet<", view_wrapper);
RUST_VIEWER(HASHBROWN_MAP, "hashbrown::map::HashMap<", view_table);
RUST_VIEWER(HASHBROWN_SET, "hashbrown::set::HashSet<", view_table);
