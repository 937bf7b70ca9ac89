/* One pass over a unit's entries: functions and where they are inlined, globals and types. */
#include "symdb/dwarf/lines.h"
#include "symdb/dwarf/lists.h"
#include "symdb/dwarf/names.h"
#include "symdb/index/findings.h"

/* What the entries at one depth stand in. */
struct level {
    link_addr subprogram; /* the entry of the function with code, or 0 */
    uint64_t scope;       /* a hash of the qualified name */
    bool in_function, in_record;
};

struct scan {
    struct findings *found;
    const struct elf_file *binary;
    struct table by_origin;
    range_list ranges;
    range_list unit_ranges; /* sorted, and each reaches as far as any before it */
    bool has_unit_ranges, has_scopes;
};

enum {
    NO_FUNCTION = UINT32_MAX >> 1
};

static uint32_t add_function(struct scan *scan, struct die die)
{
    const char *name = die_qualified_name(die);
    if (!name)
        return NO_FUNCTION;

    const char *file = attr_path(die_inherited(die, DW_AT_decl_file));
    uint32_t line = (uint32_t)die_inherited(die, DW_AT_decl_line).value;
    uint32_t flags = unit_language(die.unit)->has_impl_blocks ? FUNCTION_RUST : 0;
    uint32_t number = findings_function(scan->found, name, file, line, flags);
    function_add_die(&scan->found->functions.at[number], die_ref_of(die));
    return number;
}

static void read_unit_ranges(struct scan *scan, struct dw_unit *unit)
{
    struct die root = unit_root(unit_home(unit));
    range_list *ranges = &scan->unit_ranges;
    scan->has_unit_ranges = die_attr(root, DW_AT_ranges).form || die_attr(root, DW_AT_high_pc).form;

    die_ranges(root, ranges);
    vec_sort(ranges, compare_leading_u64);
    for (size_t i = 1; i < ranges->count; i++)
        ranges->at[i].high = MAX(ranges->at[i].high, ranges->at[i - 1].high);
}

/* gold gives a function of a dropped section its offset in that section for an address, which may
 * fall in other code. The unit's range for the section starts at 0, and so is known as dropped. */
static bool is_linked(const struct scan *scan, link_addr entry)
{
    const range_list *ranges = &scan->unit_ranges;
    if (!elf_is_code(scan->binary, entry))
        return false;
    size_t after = count_below(ranges->at, ranges->count, sizeof(struct range), entry + 1);
    return !scan->has_unit_ranges || (after && entry <= ranges->at[after - 1].high);
}

static link_addr add_subprogram(struct scan *scan, struct die die)
{
    scan->ranges.count = 0;
    if (die.abbrev->has_code)
        die_ranges(die, &scan->ranges);
    else if (die_attr(die, DW_AT_inline).form)
        return 0;
    link_addr entry = die_entry(die, scan->ranges.at, scan->ranges.count);
    uint32_t function = add_function(scan, die);
    if (function == NO_FUNCTION || !is_linked(scan, entry))
        return 0;
    vec_push(&scan->found->instances, (struct found_instance){entry, function, 0});
    vec_each (range, &scan->ranges)
        if (range->low < range->high && elf_is_code(scan->binary, range->low))
            vec_push(&scan->found->bodies,
                     (struct ix_body){range->low,
                                      (uint32_t)MIN(range->high - range->low, UINT32_MAX), function,
                                      die_ref_of(die)});
    return entry;
}

static void add_inlined(struct scan *scan, struct die die, link_addr subprogram)
{
    struct findings *found = scan->found;
    struct attr origin = die_attr(die, DW_AT_abstract_origin);
    if (!origin.form)
        return;
    union table_value *slot = table_slot(&scan->by_origin, origin.value << 16 ^ origin.form);
    if (!slot->number)
        slot->number = 1 + add_function(scan, attr_die(origin));
    uint32_t number = (uint32_t)slot->number - 1;
    if (number == NO_FUNCTION)
        return;
    struct found_function *function = &found->functions.at[number];
    if (!function->last_instance ||
        found->instances.at[function->last_instance - 1].entry != subprogram) {
        vec_push(&found->instances, (struct found_instance){subprogram, number, 0});
        function->last_instance = (uint32_t)found->instances.count;
    }
    found->instances.at[function->last_instance - 1].inlined++;
}

/* Headers repeat most names in every unit, so a name is spelled out only at its first sight. */
static void add_name(struct scan *scan, found_names *list, struct die die, uint64_t scope,
                     bool may_repeat)
{
    struct ix_name record = {.die = die_ref_of(die)};
    if (may_repeat) {
        record.size = (uint32_t)die_attr(die, DW_AT_byte_size).value;
        record.line = (uint32_t)die_attr(die, DW_AT_decl_line).value;
        union table_value *seen = table_slot(&scan->found->names_seen,
                                             hash_mix(scope + (list == &scan->found->types),
                                                      (uint64_t)record.size << 32 | record.line));
        if (seen->number++)
            return;
    }
    const char *name = die_qualified_name(die);
    if (name)
        vec_push(list, (struct found_name){arena_strdup(&scan->found->strings.arena, name), record,
                                           may_repeat});
}

/* 0 if the entry has no name. */
static uint64_t scope_hash(struct die die, const struct level *level)
{
    const char *name = attr_string(die_attr(die, DW_AT_name));
    if (!name || die_attr(die, DW_AT_specification).form)
        name = die_qualified_name(die);
    return name ? hash_string(name, level->scope) : 0;
}

static void add_variable(struct scan *scan, struct die die, const struct level *level)
{
    bool located = die.abbrev->has_location && die_attr(die, DW_AT_location).form;
    bool may_repeat = scan->has_scopes && !located;
    if (!level->in_function && (die.abbrev->has_location || !die.abbrev->is_declaration))
        add_name(scan, &scan->found->globals, die, may_repeat ? scope_hash(die, level) : 0,
                 may_repeat);
}

static void add_type(struct scan *scan, struct die die, struct level *level)
{
    bool is_typedef = die_tag(die) == DW_TAG_typedef;
    bool split_type_unit = die.unit->skeleton && die.unit->type_offset;
    if (level->in_function || (is_typedef && level->in_record) ||
        (die.abbrev->is_declaration && !die.abbrev->has_children))
        return;
    uint64_t scope = scope_hash(die, level);
    if (scope && !die.abbrev->is_declaration && !split_type_unit)
        add_name(scan, &scan->found->types, die, scope + is_typedef * UINT64_C(2), true);
    level->scope = scan->has_scopes ? scope : 0;
    level->in_record = true;
}

/* Notes the entry, and changes `level` to what its children stand in. */
static void visit(struct scan *scan, struct die die, struct level *level)
{
    switch (die_tag(die)) {
    case DW_TAG_subprogram:
        level->subprogram = die.abbrev->is_declaration ? 0 : add_subprogram(scan, die);
        level->in_function = true;
        break;
    case DW_TAG_inlined_subroutine:
        if (level->subprogram && die.abbrev->has_code)
            add_inlined(scan, die, level->subprogram);
        break;
    case DW_TAG_variable:
    case DW_TAG_constant:
        add_variable(scan, die, level);
        break;
    case DW_TAG_namespace:
        level->scope = scope_hash(die, level) ?: level->scope;
        break;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
    case DW_TAG_typedef:
        add_type(scan, die, level);
        break;
    default:
        break;
    }
}

/* Most entries are members, enumerators and parameters of declarations, which the
 * index leaves out. */
static bool holds_nothing(const struct scan *scan, struct die die)
{
    unsigned tag = die_tag(die);
    return tag == DW_TAG_enumeration_type || tag == DW_TAG_subroutine_type ||
           tag == DW_TAG_call_site || (tag == DW_TAG_subprogram && die.abbrev->is_declaration) ||
           (tag_is_record(tag) && !scan->has_scopes);
}

void scan_entries(struct findings *found, struct dw_unit *unit, const struct elf_file *binary)
{
    struct scan scan = {found, binary, .has_scopes = unit_language(unit)->has_qualified_names};
    AUTO_VEC VEC(struct level) levels = {0};
    struct die die = unit_root(unit);
    uint32_t next;

    read_unit_ranges(&scan, unit);
    vec_push(&levels, (struct level){0});
    do {
        next = die.attributes;
        if (!die.abbrev) {
            levels.count--;
        } else {
            struct level level = levels.at[levels.count - 1];
            bool is_skipped = die.abbrev->has_sibling && holds_nothing(&scan, die);
            visit(&scan, die, &level);
            next = is_skipped ? die_tree_end(die) : die_end(die);
            if (die.abbrev->has_children && !is_skipped)
                vec_push(&levels, level);
        }
        die = die_at(unit, next);
    } while (levels.count > 1 && die.attributes);
    if (levels.count > 1 || !dwarf_is_padding(cursor_at(unit->bytes, next)))
        dwarf_note_damage(unit->dwarf);
    table_deinit(&scan.by_origin);
    free(scan.ranges.at);
    free(scan.unit_ranges.at);
}
