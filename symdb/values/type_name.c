/* Types as a programmer writes them. C's declarators are built from the inside out.
 *
 * `inner` is the declarator so far. For a pointer to an array of three ints it is "" at the
 * pointer,
 * "*" at the array and "(*)[3]" at the int. */
#include "symdb/values/type.h"

enum {
    MOST_PARTS = 128
};

struct speller {
    struct module *module;
    int parts_left;
};

static const char *spell_die(struct speller *s, struct die die, const char *inner);

static const char *join(struct speller *s, const char *name, const char *inner)
{
    if (!*inner)
        return name;

    const char *space = *inner == '[' ? "" : " ";
    return arena_format(&s->module->arena, "%s%s%s", name, space, inner);
}

/* [] and () bind more tightly than * and &. */
static const char *parenthesized(struct speller *s, const char *inner)
{
    return *inner == '*' || *inner == '&' ? arena_format(&s->module->arena, "(%s)", inner) : inner;
}

static const char *spell_target(struct speller *s, struct die die, const char *inner)
{
    struct attr target = die_attr(die, DW_AT_type);
    return target.form ? spell_die(s, attr_die(target), inner) : join(s, "void", inner);
}

static const char *spell_type(struct speller *s, struct type *type, const char *inner);

static const char *spell_array(struct speller *s, struct type *type, const char *inner)
{
    struct arena *arena = &s->module->arena;
    const char *count =
        type->has_count ? arena_format(arena, "%llu", (unsigned long long)type->count) : "";
    struct type *element = type_target(type);

    if (type->die.unit && unit_language(type->die.unit)->has_bracketed_array_types)
        return arena_format(arena, "[%s; %s]", spell_type(s, element, ""), count);
    return spell_type(s, element, arena_format(arena, "%s[%s]", parenthesized(s, inner), count));
}

static const char *spell_function(struct speller *s, struct die die, const char *inner)
{
    AUTO_TEXT struct text parameters = {0};
    die_each_child (child, die) {
        bool is_parameter = die_tag(child) == DW_TAG_formal_parameter;
        text_separate(&parameters, ", ");
        text_add(&parameters, is_parameter ? spell_target(s, child, "") : "...");
    }

    inner = arena_format(&s->module->arena, "%s(%s)", parenthesized(s, inner),
                         text_string(&parameters));
    return spell_target(s, die, inner);
}

static const char *spell_qualified(struct speller *s, struct die die, const char *word,
                                   const char *inner)
{
    /* A pointer's qualifier follows its star. */
    struct die target = attr_die(die_attr(die, DW_AT_type));
    if (die_tag(target) == DW_TAG_pointer_type)
        return spell_target(s, die, join(s, word, inner));

    /* gcc qualifies both an array and its elements. */
    const char *rest = spell_target(s, die, inner);
    return starts_with(rest, word) ? rest : join(s, word, rest);
}

static const char *spell_tagged(struct speller *s, struct die die, const char *keyword,
                                const char *inner)
{
    const char *name = die_qualified_name(die);
    enum tag_keyword rule = unit_language(die.unit)->tag_keyword;
    bool needs_keyword = !name || rule == TAG_KEYWORD_ALWAYS ||
                         (rule == TAG_KEYWORD_UNLESS_QUALIFIED && !strpbrk(name, ":<"));
    if (needs_keyword)
        name = join(s, keyword, name ?: "{...}");
    return join(s, name, inner);
}

/* NULL for a type that has none. */
static const char *keyword_of(unsigned tag)
{
    switch (tag) {
    case DW_TAG_structure_type:
        return "struct";
    case DW_TAG_class_type:
        return "class";
    case DW_TAG_union_type:
        return "union";
    case DW_TAG_enumeration_type:
        return "enum";
    default:
        return NULL;
    }
}

static const char *spell_die(struct speller *s, struct die die, const char *inner)
{
    struct arena *arena = &s->module->arena;
    if (!die.abbrev || --s->parts_left < 0)
        return join(s, "?", inner);

    const char *keyword = keyword_of(die_tag(die));
    if (keyword)
        return spell_tagged(s, die, keyword, inner);
    if (die_name(die) && die_tag(die) == DW_TAG_base_type)
        return join(s, die_name(die), inner);
    if (die_name(die))
        return join(s, die_qualified_name(die), inner);

    switch (die_tag(die)) {
    case DW_TAG_pointer_type:
        return spell_target(s, die, arena_format(arena, "*%s", inner));
    case DW_TAG_reference_type:
        return spell_target(s, die, arena_format(arena, "&%s", inner));
    case DW_TAG_rvalue_reference_type:
        return spell_target(s, die, arena_format(arena, "&&%s", inner));
    case DW_TAG_ptr_to_member_type:
        return spell_target(s, die, arena_format(arena, "::*%s", inner));
    case DW_TAG_const_type:
        return spell_qualified(s, die, "const", inner);
    case DW_TAG_volatile_type:
        return spell_qualified(s, die, "volatile", inner);
    case DW_TAG_atomic_type:
        return spell_qualified(s, die, "_Atomic", inner);
    case DW_TAG_subroutine_type:
        return spell_function(s, die, inner);
    case DW_TAG_array_type: {
        struct type *array = type_from_die(s->module, die);
        return array->kind == TYPE_ARRAY ? spell_array(s, array, inner) : join(s, "?", inner);
    }
    default:
        return spell_target(s, die, inner);
    }
}

static const char *spell_type(struct speller *s, struct type *type, const char *inner)
{
    if (type->declared.abbrev)
        return spell_die(s, type->declared, inner);
    if (type->kind == TYPE_POINTER)
        return spell_type(s, type_target(type), arena_format(&s->module->arena, "*%s", inner));
    if (type->kind == TYPE_ARRAY)
        return spell_array(s, type, inner);
    return join(s, type->name ?: "?", inner);
}

const char *type_name(struct type *type)
{
    struct speller speller = {.module = type->module, .parts_left = MOST_PARTS};
    if (!type->name)
        type->name = spell_type(&speller, type, "");
    return type->name;
}
