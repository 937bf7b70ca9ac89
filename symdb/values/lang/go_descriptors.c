#include "symdb/values/lang/go_descriptors.h"

#include "symdb/values/lang/go_ranks.h"
#include "symdb/values/statics.h"
#include "symdb/values/type_lookup.h"

enum {
    WORD = 8,
    POINTER_TO_THIS_OFFSET = 44, /* 32 bits, as GO_NAME_OFFSET */
    COMMON_SIZE = 48,

    /* With this flag, a part that says where the methods are follows the fields of the kind. */
    FLAG_UNCOMMON = 1,
    UNCOMMON_SIZE = 16,
    METHOD_COUNT_IN_UNCOMMON = 4,
    METHODS_IN_UNCOMMON = 8,

    /* A method starts with the offsets of its name and signature. An interface's has only those. */
    METHOD_SIZE = 16,
    WANTED_METHOD_SIZE = 8,
    WANTED_COUNT_OFFSET = 64,

    /* Go 1.26 has moved this bit from the kind to the flags. */
    DIRECT_BIT = 32,
};

typedef VEC(struct go_descriptor) descriptor_list;

struct reader {
    struct module *module;
    struct range range;
    uint64_t map_size; /* of a map's descriptor, which differs between versions; 0 if unknown */
};

static uint64_t field_of(struct bytes bytes, uint64_t offset, unsigned size)
{
    struct cursor cursor = cursor_at(bytes, offset);
    return cursor_uint(&cursor, size);
}

static uint64_t size_of_map_descriptor(struct module *module)
{
    static const char *const NAMES[] = {"internal/abi.MapType", "internal/abi.SwissMapType",
                                        "internal/abi.OldMapType", "runtime.maptype"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        struct type *type = NULL;
        if (!error_discard(find_type(module, NULL, NAMES[i], &type)) && type)
            return type->size;
    }
    return 0;
}

/* Up to the uncommon part. */
static uint64_t descriptor_size(const struct reader *reader, enum go_kind kind)
{
    switch (kind) {
    case GO_FUNCTION:
    case GO_POINTER:
    case GO_SLICE:
        return COMMON_SIZE + WORD;
    case GO_CHANNEL:
        return COMMON_SIZE + 2 * WORD;
    case GO_ARRAY:
        return COMMON_SIZE + 3 * WORD;
    case GO_INTERFACE:
    case GO_STRUCT:
        return COMMON_SIZE + 4 * WORD;
    case GO_MAP:
        return reader->map_size;
    default:
        return COMMON_SIZE;
    }
}

/* The tables are found by position, since a PIE leaves the pointers to them to the loader. */
static struct bytes methods_of(const struct reader *reader, struct bytes bytes, enum go_kind kind)
{
    uint64_t uncommon = descriptor_size(reader, kind);
    bool has_uncommon = field_of(bytes, GO_FLAGS_OFFSET, 1) & FLAG_UNCOMMON;
    if (kind == GO_INTERFACE) {
        uint64_t count = field_of(bytes, WANTED_COUNT_OFFSET, sizeof(uint32_t));
        uint64_t first = uncommon + (has_uncommon ? UNCOMMON_SIZE : 0);
        return bytes_part(bytes, first, count * WANTED_METHOD_SIZE);
    }
    if (!has_uncommon || !uncommon)
        return (struct bytes){0};

    uint64_t count = field_of(bytes, uncommon + METHOD_COUNT_IN_UNCOMMON, sizeof(uint16_t));
    uint64_t first = uncommon + field_of(bytes, uncommon + METHODS_IN_UNCOMMON, sizeof(uint32_t));
    return bytes_part(bytes, first, count * METHOD_SIZE);
}

/* NULL if it can't be read. */
static const char *name_of(const struct reader *reader, struct bytes descriptor)
{
    link_addr address = reader->range.low + field_of(descriptor, GO_NAME_OFFSET, sizeof(uint32_t));
    struct cursor cursor = cursor_at(elf_bytes_at(reader->module->elf, address), 1);
    struct bytes text = cursor_take(&cursor, cursor_uleb(&cursor));

    size_t skipped = field_of(descriptor, GO_FLAGS_OFFSET, 1) & GO_FLAG_EXTRA_STAR ? 1 : 0;
    if (text.size <= skipped || (skipped && *text.data != '*'))
        return NULL;
    return arena_strndup(&reader->module->arena, (const char *)text.data + skipped,
                         text.size - skipped);
}

/* All but what DWARF adds. False if there is none at the address. */
static bool read_at(const struct reader *reader, link_addr address,
                    struct go_descriptor *descriptor)
{
    if (!ranges_hold(&reader->range, 1, address))
        return false;

    struct bytes bytes = elf_bytes_at(reader->module->elf, address);
    uint64_t kind_byte = field_of(bytes, GO_KIND_OFFSET, 1);
    enum go_kind kind = (enum go_kind)(kind_byte & GO_KIND_MASK);
    *descriptor = (struct go_descriptor){
        .address = address,
        .kind = kind,
        .name = name_of(reader, bytes),
        .methods = methods_of(reader, bytes, kind),
        .is_direct = (kind_byte | field_of(bytes, GO_FLAGS_OFFSET, 1)) & DIRECT_BIT,
    };
    return descriptor->name != NULL;
}

/* False if the entry has no descriptor, or the two disagree. */
static bool read_for_entry(const struct reader *reader, struct die die,
                           struct go_descriptor *descriptor)
{
    /* Some versions give an address for some types. */
    uint64_t offset = die_attr(die, AT_GO_RUNTIME_TYPE).value;
    uint64_t room = reader->range.high - reader->range.low;
    link_addr address = offset < room ? reader->range.low + offset : offset;
    if (!offset || !read_at(reader, address, descriptor))
        return false;

    descriptor->die = die;
    descriptor->rank = go_rank(die_name(die) ?: "", descriptor->kind);

    /* The pointer types that the linker makes up have no kind. */
    uint64_t kind = die_attr(die, AT_GO_KIND).value ?: GO_POINTER;
    struct attr size = die_attr(die, DW_AT_byte_size);
    uint64_t own_size = field_of(elf_bytes_at(reader->module->elf, address), 0, WORD);
    return descriptor->kind == kind && (!size.form || size.value == own_size);
}

/* Go 1.19 leaves *T out of DWARF unless a variable has that type, but T's descriptor leads to it.
 */
static bool read_pointer_to(const struct reader *reader, const struct go_descriptor *target,
                            struct go_descriptor *pointer)
{
    struct bytes bytes = elf_bytes_at(reader->module->elf, target->address);
    uint64_t offset = field_of(bytes, POINTER_TO_THIS_OFFSET, sizeof(uint32_t));
    if (!offset || !read_at(reader, reader->range.low + offset, pointer))
        return false;

    pointer->die = target->die;
    pointer->points_to_entry = true;
    pointer->rank = target->rank;
    return pointer->kind == GO_POINTER && equal(pointer->name + 1, target->name);
}

static void add_missing_pointers(const struct reader *reader, descriptor_list *list)
{
    struct table known = {0};
    vec_each (descriptor, list)
        table_slot(&known, descriptor->address)->number = 1;

    for (size_t i = 0, count = list->count; i < count; i++) {
        struct go_descriptor pointer;
        if (list->at[i].kind == GO_STRUCT && read_pointer_to(reader, &list->at[i], &pointer) &&
            !table_get(&known, pointer.address).number)
            vec_push(list, pointer);
    }
    table_deinit(&known);
}

static int compare_ranks(const void *a, const void *b)
{
    const struct go_descriptor *left = a, *right = b;
    return ORDER(left->rank, right->rank) ?: ORDER(left->address, right->address);
}

/* Errors are what programs most often pass to fmt, a logger or panic. */
static void promote_errors(descriptor_list *list)
{
    const struct go_descriptor *error = NULL;
    vec_each (one, list)
        if (equal(one->name, "error"))
            error = one;

    vec_each (one, list)
        if (error && one->rank > RANK_MAIN && one->kind != GO_INTERFACE &&
            go_implements(one, error))
            one->rank--;
}

/* Every program has these two, so they show whether the layout is still the known one. */
static bool is_layout_proven(const struct go_descriptors *descriptors)
{
    bool has_plain = false, has_direct = false;
    vec_each (one, descriptors) {
        if (!equal(one->name, die_name(one->die)))
            continue;
        has_plain |= equal(one->name, "string") && !one->is_direct;
        has_direct |= equal(one->name, "*string") && one->is_direct;
    }
    return has_plain && has_direct;
}

static struct go_descriptors read_descriptors(struct module *module, struct dw_unit *unit)
{
    const struct ix_symbol *start = find_data_symbol(module, "runtime.types");
    const struct ix_symbol *end = find_data_symbol(module, "runtime.etypes");
    if (!start || !end || end->address < start->address)
        return (struct go_descriptors){0};

    struct reader reader = {
        .module = module,
        .range = {.low = start->address, .high = end->address},
        .map_size = size_of_map_descriptor(module),
    };
    AUTO_VEC descriptor_list list = {0};
    die_each_child (die, unit_root(unit)) {
        struct go_descriptor descriptor;
        if (read_for_entry(&reader, die, &descriptor))
            vec_push(&list, descriptor);
    }
    add_missing_pointers(&reader, &list);
    promote_errors(&list);
    vec_sort(&list, compare_ranks);

    struct go_descriptors found = {
        .range = reader.range, .at = vec_keep(&module->arena, &list), .count = list.count};
    return is_layout_proven(&found) ? found : (struct go_descriptors){0};
}

const struct go_descriptors *go_descriptors_of(const struct type *some_type)
{
    struct module *module = some_type->module;
    struct dw_unit *unit = some_type->die.unit;

    /* The unit's own address is the key of something else. */
    uint64_t key = (uintptr_t)unit->bytes.data;
    struct go_descriptors *known = table_get(&module->derived, key).pointer;
    if (!known) {
        known = arena_new(&module->arena, struct go_descriptors);
        *known = read_descriptors(module, unit);
        table_slot(&module->derived, key)->pointer = known;
    }
    return known;
}

const struct go_descriptor *go_descriptor_of(const struct type *type)
{
    struct die die = go_kind_entry(type);
    if (!die.abbrev || !type->die.unit)
        return NULL;

    const struct go_descriptors *all = go_descriptors_of(type);
    vec_each (descriptor, all)
        if (die_same(descriptor->die, die) && !descriptor->points_to_entry)
            return descriptor;
    return NULL;
}

struct type *go_described_type(struct module *module, const struct go_descriptor *descriptor)
{
    struct type *type = type_from_die(module, descriptor->die);
    return descriptor->points_to_entry ? type_pointer_to(type) : type;
}

/* The linker keeps one copy of each name, so equal names have equal offsets. It drops the signature
 * of a method that nothing can call. */
static bool has_method(struct bytes methods, uint64_t wanted)
{
    for (uint64_t at = 0; at < methods.size; at += METHOD_SIZE) {
        uint64_t own = field_of(methods, at, WANTED_METHOD_SIZE);
        bool is_dropped = own >> 32 == UINT32_MAX;
        if (own == wanted || (is_dropped && (uint32_t)own == (uint32_t)wanted))
            return true;
    }
    return false;
}

bool go_implements(const struct go_descriptor *type, const struct go_descriptor *interface)
{
    for (uint64_t at = 0; at < interface->methods.size; at += WANTED_METHOD_SIZE)
        if (!has_method(type->methods, field_of(interface->methods, at, WANTED_METHOD_SIZE)))
            return false;
    return true;
}
