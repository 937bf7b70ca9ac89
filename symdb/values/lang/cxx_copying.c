#include "symdb/values/lang/cxx_copying.h"

#include "symdb/base/text.h"
#include "symdb/dwarf/names.h"

enum {
    MOST_CLASSES = 256
};

/* Of a copy or move constructor whose body the programmer has not written. */
enum declaration {
    UNDECLARED,
    DEFAULTED,
    DELETED,
};

enum special_member {
    DESTRUCTOR = 1,
    COPY_CONSTRUCTOR = 2,
    MOVE_CONSTRUCTOR = 4,
};

/* The special members that a class declares. */
struct declarations {
    enum declaration copy, move;
    bool has_move_assignment, has_copy_assignment, has_destructor;
    /* A bit for each enum special_member. One is user-provided if it is neither deleted nor
     * defaulted in the class. */
    unsigned provided, not_provided;
    enum copying copying; /* as far as these alone decide */
};

/* What a class's constructors come to, with those that are implicit. */
struct abilities {
    enum copying copying;
    bool can_copy;        /* from an lvalue */
    bool can_move;        /* from an rvalue, if only by a copy */
    bool has_constructor; /* either kind, and not deleted */
};

/* How a member function takes an object of its own class. */
struct signature {
    bool takes_self;   /* its first parameter is a reference to the class */
    bool takes_rvalue; /* that is an rvalue reference */
    bool has_more;     /* parameters */
    bool is_template;
};

/* A class is passed by address if any one thing in it demands that. */
static enum copying stricter(enum copying a, enum copying b)
{
    if (a == PASSED_BY_ADDRESS || b == PASSED_BY_ADDRESS)
        return PASSED_BY_ADDRESS;
    if (a == COPYING_UNSURE || b == COPYING_UNSURE)
        return COPYING_UNSURE;
    return COPIED_BY_BITS;
}

static struct signature signature_of(struct type *owner, struct die method)
{
    struct signature signature = {0};
    bool is_first = true;

    die_each_child (child, method) {
        unsigned tag = die_tag(child);
        signature.is_template |= tag == DW_TAG_template_type_parameter ||
                                 tag == DW_TAG_template_value_parameter ||
                                 tag == DW_TAG_GNU_template_parameter_pack;
        if (tag != DW_TAG_formal_parameter || die_attr(child, DW_AT_artificial).value)
            continue;

        struct type *taken = type_of(owner->module, child);
        if (is_first && taken->kind == TYPE_REFERENCE) {
            signature.takes_self = equal(type_core_name(type_target(taken)), type_core_name(owner));
            signature.takes_rvalue = die_tag(taken->die) == DW_TAG_rvalue_reference_type;
        }
        signature.has_more |= !is_first;
        is_first = false;
    }
    return signature;
}

/* A class's name has its template arguments, and its constructor's does not. */
static bool is_constructor_name(const char *name, const char *class_name)
{
    if (!*name || !starts_with(class_name, name))
        return false;

    char next = class_name[strlen(name)];
    return next == '\0' || next == '<';
}

static bool is_deleted(struct die method)
{
    return die_attr(method, DW_AT_deleted).value;
}

static bool is_user_provided(struct die method)
{
    return !is_deleted(method) && die_attr(method, DW_AT_defaulted).value != DW_DEFAULTED_in_class;
}

static void add_destructor(struct declarations *declared, struct die method)
{
    declared->has_destructor = true;
    if (is_user_provided(method))
        declared->provided |= DESTRUCTOR;
    else
        declared->not_provided |= DESTRUCTOR;
}

static void add_constructor(struct declarations *declared, struct die method,
                            struct signature signature)
{
    /* It copies or moves only if the other parameters have defaults, which DWARF does not say. */
    if (signature.has_more) {
        declared->copying = stricter(declared->copying, COPYING_UNSURE);
        return;
    }

    enum special_member kind = signature.takes_rvalue ? MOVE_CONSTRUCTOR : COPY_CONSTRUCTOR;
    if (is_user_provided(method)) {
        declared->provided |= kind;
        return;
    }

    /* Of several overloads, one that is defaulted is enough. */
    enum declaration *own = signature.takes_rvalue ? &declared->move : &declared->copy;
    if (*own != DEFAULTED)
        *own = is_deleted(method) ? DELETED : DEFAULTED;
    declared->not_provided |= kind;
}

static void add_method(struct declarations *declared, struct type *owner, struct die method)
{
    const char *name = die_name(method) ?: "";
    if (*name == '~') {
        add_destructor(declared, method);
        return;
    }

    bool is_assignment = equal(name, "operator=");
    if (!is_assignment && !is_constructor_name(name, die_name(owner->die) ?: ""))
        return;

    struct signature signature = signature_of(owner, method);
    if (!signature.takes_self || signature.is_template)
        return;

    if (!is_assignment)
        add_constructor(declared, method, signature);
    else if (signature.takes_rvalue)
        declared->has_move_assignment = true;
    else
        declared->has_copy_assignment = true;
}

static struct declarations declarations_of(struct type *type)
{
    struct declarations declared = {0};
    die_each_child (child, type->die) {
        if (die_attr(child, DW_AT_virtuality).value)
            declared.copying = PASSED_BY_ADDRESS;
        else if (die_tag(child) == DW_TAG_subprogram && !die_attr(child, DW_AT_artificial).value)
            add_method(&declared, type, child);
    }

    /* C++20 may declare a member twice, with constraints. DWARF does not say which is chosen.
     * The standard library does so to be trivial whenever its members are. */
    if (declared.provided & ~declared.not_provided)
        declared.copying = PASSED_BY_ADDRESS;
    else if (declared.provided && !starts_with(die_qualified_name(type->die) ?: "", "std::"))
        declared.copying = stricter(declared.copying, COPYING_UNSURE);
    return declared;
}

static struct abilities abilities_of(struct type *type, int *budget);

static struct abilities all_abilities(enum copying copying)
{
    return (struct abilities){
        .copying = copying, .can_copy = true, .can_move = true, .has_constructor = true};
}

/* What the language declares where the class does not. */
static void add_implicit_constructors(struct declarations *declared)
{
    if (declared->copy != UNDECLARED)
        return;

    if (declared->move != UNDECLARED || declared->has_move_assignment)
        declared->copy = DELETED;
    else if (!declared->has_copy_assignment && !declared->has_destructor)
        declared->move = DEFAULTED;
}

static struct abilities abilities_of_members(struct type *type, int *budget)
{
    struct abilities all = {.can_copy = true, .can_move = true};
    vec_each (member, &type_record(type)->members) {
        if (member->is_static)
            continue;

        struct abilities own = abilities_of(member->type, budget);
        all.copying = stricter(all.copying, own.copying);
        all.can_copy &= own.can_copy && die_tag(member->type->die) != DW_TAG_rvalue_reference_type;
        all.can_move &= own.can_move;
    }
    return all;
}

static struct abilities abilities_of(struct type *type, int *budget)
{
    while (type->kind == TYPE_ARRAY && --*budget > 0)
        type = type_target(type);

    if (type->kind != TYPE_RECORD)
        return all_abilities(COPIED_BY_BITS);
    if (--*budget < 0 || type->is_incomplete)
        return all_abilities(COPYING_UNSURE);

    struct declarations declared = declarations_of(type);
    struct abilities members = abilities_of_members(type, budget);
    add_implicit_constructors(&declared);

    /* A defaulted move constructor that can't be defined is left out, and the copy serves. */
    bool has_copy = declared.copy != DELETED && members.can_copy;
    bool has_move = declared.move == DEFAULTED && members.can_move;
    return (struct abilities){
        .copying = stricter(declared.copying, members.copying),
        .can_copy = has_copy,
        .can_move = has_move || (has_copy && declared.move != DELETED),
        .has_constructor = has_copy || has_move,
    };
}

enum copying cxx_copying(struct type *type)
{
    struct attr convention = die_attr(type->die, DW_AT_calling_convention);
    if (type->kind == TYPE_RECORD && convention.form)
        return convention.value == DW_CC_pass_by_reference ? PASSED_BY_ADDRESS : COPIED_BY_BITS;

    int budget = MOST_CLASSES;
    struct abilities abilities = abilities_of(type, &budget);
    return abilities.has_constructor ? abilities.copying : PASSED_BY_ADDRESS;
}
