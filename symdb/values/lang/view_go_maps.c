/* Go's maps. A map is a pointer to a header, and DWARF has a copy of the runtime's structs for each
 * pair of a key and an element type. Up to Go 1.23 the entries are in chains of buckets, and from
 * then on in Swiss tables. Both keep eight slots together, with a byte for each that says whether
 * it is in use. */
#include "symdb/values/lang/go_kinds.h"
#include "symdb/values/lang/type_view.h"
#include "symdb/values/lang/walker.h"

enum {
    SLOTS = 8,
    BYTE_BITS = 8,
    LARGEST_IN_SLOT = 128, /* bytes; a slot has a pointer to a larger key or element */

    /* Buckets. A lower top hash marks a slot that is empty, or has been evacuated. */
    LEAST_TOP_HASH = 5,
    FLAG_WRITING = 4,
    FLAG_SAME_SIZE_GROWTH = 8,

    /* Swiss tables. The bit is set in the control byte of a slot that is empty or deleted. */
    CONTROL_FREE_BIT = 7,
};

static const uint64_t EACH_BYTE = 0x0101010101010101;
static const uint64_t BYTE_POSITIONS = 0x0001020304050607;

/* Where a bucket or a group has its keys, or its elements. */
struct column {
    struct type *type;
    uint64_t offset, stride;
};

/* A bucket or a group. Its first word has the bytes that describe the slots. */
struct slot_block {
    struct type *type;
    struct column keys, elements;
};

/* NULL if there is no such member, or no record. */
static const struct member *member_of(struct type *record, const char *name)
{
    if (record)
        vec_each (member, &type_record(record)->members)
            if (equal(member->name, name))
                return member;
    return NULL;
}

/* The same for what a member points to. */
static struct type *target_of(struct type *record, const char *name)
{
    const struct member *member = member_of(record, name);
    return member && member->type->kind == TYPE_POINTER ? type_target(member->type) : NULL;
}

static bool has_members(struct type *record, const char *const *names)
{
    while (*names && member_of(record, *names))
        names++;
    return !*names;
}

/* A member that is known to be there, of the record at an address. */
static const struct ir *load_member(struct context *cx, struct type *record,
                                    const struct ir *address, const char *name)
{
    struct place whole = place_memory(record, address, NULL);
    return place_number(cx, member_place(cx, whole, member_of(record, name)));
}

static const struct ir *load_from_header(struct context *cx, struct place map, const char *name)
{
    return load_member(cx, type_target(map.type), place_number(cx, map), name);
}

/* Gives the column the map's key or element type. False unless `stored` can hold that. */
static bool set_column_type(struct column *column, struct type *map, enum go_attribute which,
                            const struct type *stored)
{
    column->type = type_from_die(map->module, attr_die(die_attr(go_kind_entry(map), which)));
    if (column->type->size > LARGEST_IN_SLOT)
        return stored->kind == TYPE_POINTER;
    return stored->size == column->type->size;
}

static bool starts_with_slot_bytes(struct type *block, const char *name)
{
    const struct member *bytes = member_of(block, name);
    return bytes && !bytes->bit_offset && bytes->type->size == SLOTS;
}

static bool is_array_of_slots(const struct member *member)
{
    return member && member->type->kind == TYPE_ARRAY && member->type->count == SLOTS;
}

static const struct ir *column_start(struct arena *arena, struct column column,
                                     const struct ir *block)
{
    return ir_with(arena, FETCH_ADD, block, column.offset);
}

/* The key or element that a slot has at that address. */
static struct place slot_content(struct context *cx, struct column column, const struct ir *address)
{
    if (column.type->size > LARGEST_IN_SLOT)
        address = ir_load(cx->arena, address, sizeof(uint64_t), NULL);
    return place_memory(column.type, address, NULL);
}

/* A nil map is an empty one, as Go prints it. Slots can't be believed in the middle of a write. */
static const struct ir *length_of(struct context *cx, struct place map, const char *count,
                                  const struct ir *is_written)
{
    struct arena *arena = cx->arena;
    const struct ir *changing = ir_unavailable(arena, "another goroutine is writing to the map");
    const struct ir *length =
        ir_select(arena, is_written, changing, load_from_header(cx, map, count));
    return ir_select(arena, place_number(cx, map), length, ir_constant(arena, 0));
}

/* Begins a block that is skipped for an empty map, which may still have many slots. */
static void walk_if_filled(struct walker *walker, struct place map, const char *count)
{
    walk_if(walker, ir_and(walker->cx->arena, place_number(walker->cx, map),
                           load_from_header(walker->cx, map, count)));
}

/* Buckets. */

static bool read_bucket_column(struct type *map, const struct member *array,
                               enum go_attribute which, struct column *column)
{
    if (!is_array_of_slots(array))
        return false;

    struct type *stored = type_target(array->type);
    *column = (struct column){.offset = array->bit_offset / BYTE_BITS, .stride = stored->size};
    return set_column_type(column, map, which, stored);
}

static bool read_bucket(struct type *map, struct slot_block *bucket)
{
    static const char *const IN_HEADER[] = {"count", "flags", "B", "oldbuckets", "nevacuate", NULL};
    struct type *header = type_target(map);
    struct type *type = bucket->type = target_of(header, "buckets");

    return has_members(header, IN_HEADER) && starts_with_slot_bytes(type, "tophash") &&
           target_of(type, "overflow") &&
           read_bucket_column(map, member_of(type, "keys"), AT_GO_KEY, &bucket->keys) &&
           read_bucket_column(map, member_of(type, "values"), AT_GO_ELEMENT, &bucket->elements);
}

/* The bucket at `first`, and those that it has overflowed into. */
static void walk_chain(struct walker *walker, const struct slot_block *bucket,
                       const struct ir *first)
{
    struct context *cx = walker->cx;
    struct arena *arena = cx->arena;
    const struct ir *link = walk_variable(walker, first);
    walk_while(walker, link);

    const struct ir *hashes = walk_variable(walker, ir_load(arena, link, SLOTS, NULL));
    const struct ir *key = walk_variable(walker, column_start(arena, bucket->keys, link));
    const struct ir *element = walk_variable(walker, column_start(arena, bucket->elements, link));
    walk_while(walker, hashes);

    /* The quotient is 0 for a lower hash, and takes one operation less than a comparison. */
    const struct ir *hash = ir_narrow(arena, hashes, BYTE_BITS, false);
    walk_if(walker, ir_with(arena, FETCH_DIV_U, hash, LEAST_TOP_HASH));
    walk_entry(walker, slot_content(cx, bucket->keys, key),
               slot_content(cx, bucket->elements, element));
    walk_end(walker);

    walk_assign(walker, hashes, ir_with(arena, FETCH_SHR, hashes, BYTE_BITS));
    walk_advance(walker, key, (int64_t)bucket->keys.stride);
    walk_advance(walker, element, (int64_t)bucket->elements.stride);
    walk_end(walker);

    walk_assign(walker, link, load_member(cx, bucket->type, link, "overflow"));
    walk_end(walker);
}

/* Moves the two cursors to the old buckets that may not have been evacuated yet. There are half as
 * many old ones as new ones, unless the map only grows to get rid of overflow buckets. */
static void move_to_old_buckets(struct walker *walker, struct place map, uint64_t bucket_size,
                                const struct ir *next, const struct ir *end)
{
    struct context *cx = walker->cx;
    struct arena *arena = cx->arena;
    const struct ir *old = walk_variable(walker, load_from_header(cx, map, "oldbuckets"));
    const struct ir *done =
        ir_with(arena, FETCH_MUL, load_from_header(cx, map, "nevacuate"), bucket_size);
    walk_assign(walker, next, ir_binary(arena, FETCH_ADD, old, done));

    const struct ir *keeps_size =
        ir_with(arena, FETCH_AND, load_from_header(cx, map, "flags"), FLAG_SAME_SIZE_GROWTH);
    const struct ir *order =
        ir_binary(arena, FETCH_SUB, load_from_header(cx, map, "B"), ir_not(arena, keeps_size));
    const struct ir *size = ir_binary(arena, FETCH_SHL, ir_constant(arena, bucket_size), order);
    walk_assign(walker, end, ir_binary(arena, FETCH_ADD, old, size));
}

/* While a map grows, each entry is in use in either the new buckets or the old ones. */
static void walk_buckets(struct walker *walker, struct place map)
{
    struct context *cx = walker->cx;
    struct arena *arena = cx->arena;
    struct slot_block bucket;
    if (!read_bucket(map.type, &bucket))
        return;

    walk_if_filled(walker, map, "count");
    const struct ir *size = ir_binary(arena, FETCH_SHL, ir_constant(arena, bucket.type->size),
                                      load_from_header(cx, map, "B"));
    const struct ir *next = walk_variable(walker, load_from_header(cx, map, "buckets"));
    const struct ir *end = walk_variable(walker, ir_binary(arena, FETCH_ADD, next, size));
    const struct ir *is_growing =
        ir_with(arena, FETCH_NE, load_from_header(cx, map, "oldbuckets"), 0);
    const struct ir *arrays_left = walk_variable(walker, ir_with(arena, FETCH_ADD, is_growing, 1));
    walk_while(walker, arrays_left);

    walk_while(walker, ir_binary(arena, FETCH_LT_U, next, end));
    walk_chain(walker, &bucket, next);
    walk_advance(walker, next, (int64_t)bucket.type->size);
    walk_end(walker);

    walk_advance(walker, arrays_left, -1);
    walk_if(walker, arrays_left);
    move_to_old_buckets(walker, map, bucket.type->size, next, end);
    walk_end(walker);

    walk_end(walker);
    walk_end(walker);
}

/* Swiss tables. */

struct swiss_layout {
    struct type *table;
    const struct member *groups; /* of a table: where they are, and how many */
    struct slot_block group;
};

static bool read_group_column(struct type *map, const struct member *slots, const char *name,
                              enum go_attribute which, struct column *column)
{
    struct type *slot = type_target(slots->type);
    const struct member *stored = member_of(slot, name);
    if (!stored)
        return false;

    uint64_t offset = (slots->bit_offset + stored->bit_offset) / BYTE_BITS;
    *column = (struct column){.offset = offset, .stride = slot->size};
    return set_column_type(column, map, which, stored->type);
}

static bool read_swiss_layout(struct type *map, struct swiss_layout *layout)
{
    static const char *const IN_HEADER[] = {"used", "dirLen", "globalDepth", "writing", NULL};
    struct type *header = type_target(map);
    struct type *directory_entry = target_of(header, "dirPtr");
    if (!has_members(header, IN_HEADER) || !directory_entry ||
        directory_entry->kind != TYPE_POINTER)
        return false;

    layout->table = type_target(directory_entry);
    layout->groups = member_of(layout->table, "groups");
    if (!layout->groups || !member_of(layout->table, "localDepth") ||
        !member_of(layout->groups->type, "lengthMask"))
        return false;

    struct slot_block *group = &layout->group;
    group->type = target_of(layout->groups->type, "data");
    const struct member *slots = member_of(group->type, "slots");
    return starts_with_slot_bytes(group->type, "ctrl") && is_array_of_slots(slots) &&
           read_group_column(map, slots, "key", AT_GO_KEY, &group->keys) &&
           read_group_column(map, slots, "elem", AT_GO_ELEMENT, &group->elements);
}

/* The position of the lowest byte that is not 0, in a word whose bytes are 0 or 1. Multiplying
 * `positions`, which holds BYTE_POSITIONS, by the word's lowest set bit moves the answer into the
 * top byte. This multiplies by twice that bit, and so shifts the product by one bit more. */
static const struct ir *lowest_byte(struct arena *arena, const struct ir *word,
                                    const struct ir *positions)
{
    const struct ir *up_to_bit =
        ir_binary(arena, FETCH_XOR, word, ir_with(arena, FETCH_ADD, word, UINT64_MAX));
    const struct ir *product =
        ir_binary(arena, FETCH_MUL, positions, ir_with(arena, FETCH_ADD, up_to_bit, 1));
    return ir_with(arena, FETCH_SHR, product, (SLOTS - 1) * BYTE_BITS + 1);
}

/* The loop visits only the slots that are in use, of which a large table may have few. */
static void walk_group(struct walker *walker, const struct slot_block *group,
                       const struct ir *address, const struct ir *positions)
{
    struct context *cx = walker->cx;
    struct arena *arena = cx->arena;
    const struct ir *control = ir_load(arena, address, SLOTS, NULL);
    const struct ir *free_bits = ir_with(arena, FETCH_SHR, control, CONTROL_FREE_BIT);
    const struct ir *used =
        walk_variable(walker, ir_with(arena, FETCH_AND,
                                      ir_with(arena, FETCH_XOR, free_bits, UINT64_MAX), EACH_BYTE));
    walk_while(walker, used);

    const struct ir *offset =
        ir_with(arena, FETCH_MUL, lowest_byte(arena, used, positions), group->keys.stride);
    const struct ir *key = walk_variable(
        walker, ir_binary(arena, FETCH_ADD, offset, column_start(arena, group->keys, address)));
    const struct ir *element =
        ir_with(arena, FETCH_ADD, key, group->elements.offset - group->keys.offset);
    walk_entry(walker, slot_content(cx, group->keys, key),
               slot_content(cx, group->elements, element));

    walk_assign(walker, used,
                ir_binary(arena, FETCH_AND, used, ir_with(arena, FETCH_ADD, used, UINT64_MAX)));
    walk_end(walker);
}

/* Moves the cursors `next` and `end` to the groups of the table at `entry` of the directory, and
 * `entry` to the next table. A table that is less deep than the directory has several entries. */
static void move_to_table(struct walker *walker, struct place map,
                          const struct swiss_layout *layout, const struct ir *entry,
                          const struct ir *next, const struct ir *end)
{
    struct context *cx = walker->cx;
    struct arena *arena = cx->arena;
    const struct ir *table = walk_variable(walker, ir_load(arena, entry, sizeof(uint64_t), NULL));
    const struct ir *groups =
        ir_with(arena, FETCH_ADD, table, layout->groups->bit_offset / BYTE_BITS);

    const struct ir *last = load_member(cx, layout->groups->type, groups, "lengthMask");
    const struct ir *size =
        ir_with(arena, FETCH_MUL, ir_with(arena, FETCH_ADD, last, 1), layout->group.type->size);
    walk_assign(walker, next, load_member(cx, layout->groups->type, groups, "data"));
    walk_assign(walker, end, ir_binary(arena, FETCH_ADD, next, size));

    const struct ir *order = ir_binary(arena, FETCH_SUB, load_from_header(cx, map, "globalDepth"),
                                       load_member(cx, layout->table, table, "localDepth"));
    const struct ir *step =
        ir_binary(arena, FETCH_SHL, ir_constant(arena, sizeof(uint64_t)), order);
    walk_assign(walker, entry, ir_binary(arena, FETCH_ADD, entry, step));
}

/* A small map has no directory: `dirLen` is 0, and `dirPtr` points to its one group. */
static void walk_tables(struct walker *walker, struct place map)
{
    struct context *cx = walker->cx;
    struct arena *arena = cx->arena;
    struct swiss_layout layout;
    if (!read_swiss_layout(map.type, &layout))
        return;

    walk_if_filled(walker, map, "used");
    const struct ir *size =
        ir_with(arena, FETCH_MUL, load_from_header(cx, map, "dirLen"), sizeof(uint64_t));
    const struct ir *entry = walk_variable(walker, load_from_header(cx, map, "dirPtr"));
    const struct ir *directory_end =
        walk_variable(walker, ir_binary(arena, FETCH_ADD, entry, size));

    const struct ir *next = walk_variable(walker, entry);
    const struct ir *end =
        walk_variable(walker, ir_with(arena, FETCH_ADD, entry, layout.group.type->size));

    /* As a constant it would take an operation for each entry. */
    const struct ir *positions = walk_variable(walker, ir_constant(arena, BYTE_POSITIONS));
    const struct ir *has_more = walk_variable(walker, ir_constant(arena, 1));
    walk_while(walker, has_more);

    walk_if(walker, ir_binary(arena, FETCH_LT_U, entry, directory_end));
    move_to_table(walker, map, &layout, entry, next, end);
    walk_end(walker);

    walk_while(walker, ir_binary(arena, FETCH_LT_U, next, end));
    walk_group(walker, &layout.group, next, positions);
    walk_advance(walker, next, (int64_t)layout.group.type->size);
    walk_end(walker);

    walk_assign(walker, has_more, ir_binary(arena, FETCH_LT_U, entry, directory_end));
    walk_end(walker);
    walk_end(walker);
}

static struct type_view view_map(struct context *cx, struct place map)
{
    if (go_kind_of(map.type) != GO_MAP)
        return view_plain();

    struct swiss_layout layout;
    if (read_swiss_layout(map.type, &layout)) {
        const struct ir *is_written = load_from_header(cx, map, "writing");
        return view_walk(map, length_of(cx, map, "used", is_written), walk_tables);
    }

    struct slot_block bucket;
    if (read_bucket(map.type, &bucket)) {
        const struct ir *is_written =
            ir_with(cx->arena, FETCH_AND, load_from_header(cx, map, "flags"), FLAG_WRITING);
        return view_walk(map, length_of(cx, map, "count", is_written), walk_buckets);
    }
    return view_plain();
}

TYPE_VIEWER(MAP, .language = &GO_LANGUAGE, .kind = TYPE_POINTER, .view = view_map, .is_rich = true);
