/* Types, read from DWARF as they are needed. They belong to their module. */
#pragma once

#include "symdb/dwarf/names.h"
#include "symdb/index/module.h"

enum {
    /* The longest chain of typedefs that is followed. Damaged DWARF may have a cycle. */
    MOST_TYPEDEFS = 16
};

enum type_kind {
    TYPE_UNKNOWN,
    TYPE_VOID,
    TYPE_INTEGER,
    TYPE_BOOL,
    TYPE_ENUM,
    TYPE_FLOAT,
    TYPE_COMPLEX,
    TYPE_POINTER,
    TYPE_REFERENCE,
    TYPE_ARRAY,
    TYPE_RECORD,
    TYPE_FUNCTION,
};

enum character {
    NOT_A_CHARACTER,
    CHARACTER_TEXT, /* char */
    CHARACTER_BYTE, /* signed or unsigned char: text behind a pointer, numbers in an array */
    CHARACTER_WIDE,
};

/* Whether an integer is shown as the name of an error, such as ENOENT. */
enum errno_naming {
    ERRNO_UNNAMED,
    ERRNO_NAMED,
    ERRNO_NAMED_IF_RICH, /* symtap 0.1.0 showed the number */
};

struct member {
    const char *name; /* NULL if it is anonymous */
    struct die die;
    struct type *type;
    uint64_t bit_offset, bit_size; /* the size is 0 unless it is a bit-field */
    struct bytes virtual_location; /* of a virtual base: the DWARF expression that finds it */
    bool is_base, is_static;

    /* Of a variant of a Rust enum: */
    bool is_default; /* it has no discriminant, and is live when no other variant is */
    uint64_t discriminant, discriminant_high; /* the second is for a tag of 128 bits */
};

struct members {
    const struct member *at;
    size_t count;
};

struct record {
    struct members members;

    /* Of a Rust enum: */
    struct members variants;
    const struct member *discriminant; /* the tag, or NULL */
};

struct type {
    enum type_kind kind;
    struct module *module;
    struct die declared; /* with its typedefs and qualifiers */
    struct die die;      /* without them */
    uint64_t size;       /* 0 if it is unknown or varies */
    bool is_signed, is_incomplete;
    bool is_x87; /* an 80-bit float */
    enum character character;
    enum errno_naming errno_naming;

    const char *withheld; /* why no value of it is read, or NULL */
    bool is_big_endian;   /* withheld too, until place_part has put its bytes in order */
    bool is_fortran;      /* an array that fortran_elements must turn into a plain one */

    /* An array has one of these three lengths, or none. */
    bool has_count;
    uint64_t count;          /* a constant */
    struct attr bound;       /* the DW_AT_count or DW_AT_upper_bound of a variable-length array */
    const struct ir *length; /* of a slice */

    const struct type_view *view; /* of a type that is made for one value, such as head-->next */
    bool has_no_user_view;        /* as for `this` in the user's view of it */

    /* Use the functions below. */
    const char *name;
    struct type *target;
    struct record *record;
};

/* The type of a variable, member or function: void if it has none. */
struct type *type_of(struct module *module, struct die owner);
struct type *type_from_die(struct module *module, struct die die);

/* Types that DWARF does not describe. */

/* A copy of `type` that the module owns. */
struct type *type_new(struct module *module, struct type type);
struct type *type_integer(struct module *module, uint64_t size, bool is_signed);
/* One of C's own, such as "unsigned long" or "uint8_t", or NULL. */
struct type *type_builtin(struct module *module, const char *name);
struct type *type_unknown(struct module *module);
struct type *type_pointer_to(struct type *target);
struct type *type_slice_of(struct type *element, const struct ir *length);

/* What a pointer or reference points to, or an array's element. */
struct type *type_target(struct type *type);
/* Empty unless the type is a record. */
const struct record *type_record(struct type *type);
/* Whether it holds a type without values, as the Err of Result<T, Infallible> does. The tag that
 * DWARF gives such a variant means nothing. */
bool variant_is_impossible(const struct member *variant);
/* The type's own name without typedefs, with its namespaces; "" if it has none. */
const char *type_core_name(const struct type *type);
/* The type that a template parameter of a record stands for, or NULL. */
struct type *type_parameter(struct type *type, const char *name);
/* An enumerator's value as the enum's type holds it. */
uint64_t enumerator_value(const struct type *type, struct die enumerator);
/* An enumerator of `type`, by its name with or without qualifiers. False if it is no enum. */
bool find_enumerator(const struct type *type, const char *name, uint64_t *value);
/* As it would be written in its language. */
const char *type_name(struct type *type);

static inline bool type_is_integral(const struct type *type)
{
    return type->kind == TYPE_INTEGER || type->kind == TYPE_BOOL || type->kind == TYPE_ENUM;
}

static inline bool type_is_scalar(const struct type *type)
{
    return type_is_integral(type) || type->kind == TYPE_POINTER || type->kind == TYPE_FLOAT;
}
