#include "symdb/sites/scopes.h"

#include "symdb/dwarf/lines.h"
#include "symdb/dwarf/lists.h"
#include "symdb/sites/lookup.h"

enum {
    DEEPEST_SCOPE = 512
};

/* A scope in an array that still grows, and so with positions in place of its pointers. */
struct draft {
    struct scope scope;
    size_t parent, end;
};

struct scope_reader {
    struct arena *arena;
    VEC(struct draft) drafts;
    range_list ranges; /* reused for each scope */
    bool has_location_lists;
};

/* Leaves out the pointers to other scopes. */
static struct scope scope_of_die(struct scope_reader *reader, struct die die)
{
    reader->ranges.count = 0;
    die_ranges(die, &reader->ranges);
    struct scope scope = {
        .die = die,
        .ranges = vec_keep(reader->arena, &reader->ranges),
        .range_count = reader->ranges.count,
    };

    if (die_tag(die) != DW_TAG_lexical_block) {
        scope.entry = die_entry(die, scope.ranges, scope.range_count);
        scope.file = attr_path(die_inherited(die, DW_AT_decl_file));
        scope.line = (uint32_t)die_inherited(die, DW_AT_decl_line).value;
    }
    return scope;
}

static bool has_location_list(struct die die)
{
    if (!die.abbrev->has_location)
        return false;
    struct attr location = die_attr(die, DW_AT_location);
    return location.form && !attr_is_block(location);
}

static void read_subtree(struct scope_reader *reader, struct die die, size_t parent, int depth)
{
    size_t position = reader->drafts.count;
    struct draft draft = {.scope = scope_of_die(reader, die), .parent = parent};
    vec_push(&reader->drafts, draft);

    die_each_child (child, die) {
        unsigned tag = die_tag(child);
        bool is_scope = tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine;
        if (is_scope && depth < DEEPEST_SCOPE)
            read_subtree(reader, child, position, depth + 1);
        if (!reader->has_location_lists)
            reader->has_location_lists = has_location_list(child);
    }

    reader->drafts.at[position].end = reader->drafts.count;
}

struct scope_tree read_scopes(struct arena *arena, struct die function)
{
    struct scope_reader reader = {.arena = arena};
    read_subtree(&reader, function, 0, 0);

    struct scope_tree tree = {
        .at = arena_alloc(arena, reader.drafts.count, sizeof(struct scope)),
        .has_location_lists = reader.has_location_lists,
    };
    vec_each (draft, &reader.drafts) {
        struct scope *scope = &tree.at[tree.count++];
        *scope = draft->scope;
        scope->parent = scope == tree.at ? NULL : &tree.at[draft->parent];
        scope->end = tree.at + draft->end;

        bool is_block = scope->parent && die_tag(scope->die) == DW_TAG_lexical_block;
        scope->instance = is_block ? scope->parent->instance : scope;
    }

    free(reader.drafts.at);
    free(reader.ranges.at);
    return tree;
}

bool ranges_hold(const struct range *ranges, size_t count, link_addr address)
{
    for (size_t i = 0; i < count; i++)
        if (address >= ranges[i].low && address < ranges[i].high)
            return true;
    return false;
}

struct scope *scope_descend(struct scope *from, link_addr address, bool into_inlined)
{
    for (struct scope *child = from + 1; child < from->end; child = child->end) {
        bool is_inlined = child->instance == child;
        if (is_inlined && !into_inlined)
            continue;
        if (scope_holds(child, address))
            return scope_descend(child, address, into_inlined);

        /* A block without ranges only groups what is in it. */
        if (!is_inlined && !child->die.abbrev->has_code) {
            struct scope *inner = scope_descend(child, address, into_inlined);
            if (inner != child)
                return inner;
        }
    }
    return from;
}

const char *scope_name(struct scope *instance)
{
    if (!instance->name)
        instance->name = described_name(instance->die, die_qualified_name(instance->die) ?: "?");
    return instance->name;
}

const char *scope_call_file(const struct scope *instance)
{
    return attr_path(die_attr(instance->die, DW_AT_call_file));
}

uint32_t scope_call_line(const struct scope *instance)
{
    return (uint32_t)die_attr(instance->die, DW_AT_call_line).value;
}

struct scope *inlined_callee(const struct scope *outer, struct scope *inner)
{
    for (; inner && inner->parent; inner = scope_caller(inner))
        if (scope_caller(inner) == outer)
            return inner;
    return NULL;
}

bool scopes_share_declaration(const struct scope *a, const struct scope *b)
{
    return die_same(die_declaration(a->die), die_declaration(b->die));
}

/* Whether the call has the position of the called function's own name. */
static bool is_called_at_own_name(const struct scope *instance, struct attr call_line)
{
    if (call_line.value != instance->line)
        return false;

    struct attr call_column = die_attr(instance->die, DW_AT_call_column);
    return call_column.form &&
           call_column.value == die_inherited(instance->die, DW_AT_decl_column).value &&
           scope_call_file(instance) == instance->file;
}

bool instance_continues_call(const struct scope *instance)
{
    /* Unlike a recursive call, that of the second part has no position of its own. */
    struct attr call_line = die_attr(instance->die, DW_AT_call_line);
    if (call_line.form && !is_called_at_own_name(instance, call_line))
        return false;
    return scopes_share_declaration(instance, scope_caller(instance));
}
