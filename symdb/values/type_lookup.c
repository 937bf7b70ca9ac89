#include "symdb/values/type_lookup.h"

#include "symdb/values/spellings.h"

enum {
    ANY_TAG = 0
};

struct type_search {
    struct module *module;
    const char *name; /* qualified, without a keyword */
    unsigned tag;     /* what the keyword asks for, or ANY_TAG */
};

/* The type that C's specifiers name in any order, as in "long unsigned int". NULL if there are
 * other words. */
static struct type *specified_type(struct module *module, const char *name)
{
    AUTO_FREE char *copy = must_strdup(name);
    const char *sign = NULL, *width = NULL;
    bool has_int = false;
    for (char *rest, *word = strtok_r(copy, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        if (equal(word, "signed") || equal(word, "unsigned"))
            sign = word;
        else if (equal(word, "char") || equal(word, "short") || equal(word, "long"))
            width = word;
        else if (equal(word, "int"))
            has_int = true;
        else if (!equal(word, "const") && !equal(word, "volatile"))
            return NULL;
    }
    if (!sign && !width && !has_int)
        return NULL;

    /* Only for a char does "signed" make a difference. */
    if (!sign || (equal(sign, "signed") && !equal(width, "char")))
        return type_builtin(module, width ?: "int");

    AUTO_FREE char *usual = must_format("%s %s", sign, width ?: "int");
    return type_builtin(module, usual);
}

/* Skips the qualifiers and the keyword. The keyword, if any, sets `*tag`. */
static const char *without_keyword(const char *name, unsigned *tag)
{
    static const struct {
        const char *word;
        unsigned tag;
    } KEYWORDS[] = {
        {"const ", ANY_TAG},
        {"volatile ", ANY_TAG},
        {"struct ", DW_TAG_structure_type},
        {"class ", DW_TAG_structure_type},
        {"union ", DW_TAG_union_type},
        {"enum ", DW_TAG_enumeration_type},
    };

    for (size_t i = 0; i < COUNT_OF(KEYWORDS); i++) {
        if (!starts_with(name, KEYWORDS[i].word))
            continue;
        name += strlen(KEYWORDS[i].word);
        name += strspn(name, " ");
        *tag = KEYWORDS[i].tag;
    }
    return name;
}

static struct die defined_in_unit(struct dw_unit *unit, const struct type_search *search)
{
    if (!unit)
        return (struct die){0};

    unsigned tag = search->tag == ANY_TAG ? DW_TAG_typedef : search->tag;
    die_each_child (child, unit_root(unit))
        if (die_tag(child) == tag && !child.abbrev->is_declaration &&
            equal(die_name(child), search->name))
            return child;
    return (struct die){0};
}

/* With DW_TAG_typedef, only a typedef matches. With ANY_TAG, everything else does. */
static bool has_tag(struct die die, unsigned tag)
{
    unsigned own = die_tag(die) == DW_TAG_class_type ? DW_TAG_structure_type : die_tag(die);
    if (tag == ANY_TAG)
        return own && own != DW_TAG_typedef;
    return own == tag;
}

/* Many files may repeat a typedef, but a struct has one definition. */
static bool are_same_type(const struct type *a, const struct type *b, unsigned tag)
{
    if (a->size != b->size)
        return false;
    return tag == DW_TAG_typedef || equal(declared_file(a->die), declared_file(b->die));
}

/* `*type` starts as NULL. Fails unless all the candidates with the tag are one type. */
static struct symdb_error *choose_type(const struct type_search *search, ix_names candidates,
                                       unsigned tag, struct type **type)
{
    vec_each (candidate, &candidates) {
        struct die die = dwarf_die(&search->module->dwarf, candidate->die);
        if (!has_tag(die, tag))
            continue;

        struct type *other = type_from_die(search->module, die);
        if (!*type)
            *type = other;
        else if (!are_same_type(*type, other, tag))
            return error_new(SYMDB_NO_MATCH, "there are several types called '%s': in %s and in %s",
                             search->name, declared_file((*type)->declared), declared_file(die));
    }
    return NULL;
}

static struct symdb_error *find_qualified(const struct type_search *search, const struct site *near,
                                          struct type **type)
{
    /* The index has one of each repeated definition, so the site's own unit is searched apart. */
    ix_names candidates = index_types(&search->module->index, search->name);
    if (candidates.count > 1) {
        struct die own = defined_in_unit(home_unit(near), search);
        if (own.abbrev) {
            *type = type_from_die(search->module, own);
            return NULL;
        }
    }

    /* In C a bare name is a typedef before it is a struct. */
    if (search->tag == ANY_TAG)
        TRY(choose_type(search, candidates, DW_TAG_typedef, type));
    if (*type)
        return NULL;
    return choose_type(search, candidates, search->tag, type);
}

struct symdb_error *find_type(struct module *module, const struct site *near, const char *name,
                              struct type **type)
{
    struct type_search search = {.module = module, .tag = ANY_TAG};
    const char *bare = without_keyword(name, &search.tag);

    *type = NULL;
    if (search.tag == ANY_TAG)
        *type = type_builtin(module, bare) ?: specified_type(module, bare);
    if (*type)
        return NULL;

    struct spellings spellings = spellings_at(near, bare);
    while (!*type && (search.name = spellings_next(&spellings, &module->arena)))
        TRY(find_qualified(&search, near, type));
    return NULL;
}

void offer_types(const struct module *module, struct similar *similar)
{
    vec_each (known, &module->index.types)
        similar_offer(similar, index_string(&module->index, known->name));
}

const char *last_word_of(const char *name)
{
    const char *space = strrchr(name, ' ');
    return space ? space + 1 : name;
}
