/* A type view shows a library's type as its programmers think of it: a std::string as text, not as
 * a pointer, a length and a buffer. It only says where the contents are. Fetching, limits,
 * subscripts, conditions and printing follow from that.
 *
 * To add one, write a file view_NAME.c in this folder. The build finds it, and nothing else needs
 * to change. This is all that `struct buffer { char *data; size_t used; }` takes:
 *
 *     #include "symdb/values/lang/type_view.h"
 *
 *     static struct type_view view_buffer(struct context *cx, struct place buffer)
 *     {
 *         struct place data, used;
 *         if (!find_inner_pointer(cx, buffer, "data", &data) ||
 *             !find_member(cx, buffer, "used", &used))
 *             return view_plain();
 *         return view_text(cx, data, place_count(cx, used));
 *     }
 *
 *     TYPE_VIEWER(BUFFER, .kind = TYPE_RECORD, .name = "buffer", .view = view_buffer,
 *                 .is_rich = true);
 *
 * The function runs while a plan is made, not at a hit, so it sees no values. It gets a place
 * (values/place.h), selects members of it (values/members.h), and computes with trees (ir/ir.h).
 * It must find each member by name, and return view_plain() for a layout that it does not know.
 * `symtap type BINARY TYPE` shows a type's full name and its members. */
#pragma once

#include "symdb/values/members.h"
#include "symdb/values/place.h"

enum view_kind {
    VIEW_PLAIN,    /* shown as DWARF describes it */
    VIEW_TEXT,     /* `inner` is a slice of bytes */
    VIEW_SEQUENCE, /* `inner` is a slice */
    VIEW_POINTER,  /* a smart pointer: `inner` is the plain one */
    VIEW_REFERENT, /* shown as `inner`, which it refers to or wraps */
    VIEW_OPTIONAL, /* `inner`, if `present` */

    /* Only rich viewers give these. The functions that make them say what they are. */
    VIEW_WALK,
    VIEW_CHOICE,
    VIEW_STRUCT,
    VIEW_TUPLE,
    VIEW_TYPED,
    VIEW_DURATION,
    VIEW_TIME,
    VIEW_FUNCTION,
    VIEW_IP_ADDRESS,
    VIEW_C_STRING,
    VIEW_WIDE_TEXT,
    VIEW_MANGLED_TYPE,
    VIEW_EXCEPTION,
    VIEW_LABEL,
    VIEW_MISSING,
};

struct view_cases;
struct walker;
typedef void view_walk_fn(struct walker *walker, struct place container);
typedef struct place view_subscript_fn(struct context *cx, struct place container,
                                       const struct ir *index);
typedef void view_cases_fn(struct context *cx, struct place value, struct view_cases *cases);

/* Its places and trees belong to the context's arena. */
struct type_view {
    enum view_kind kind;
    bool is_rich; /* set by type_view_of, as the viewer says */
    char format;  /* for `inner`, in place of the one that the user has asked for; or 0 */
    struct place inner;
    const struct ir *length; /* that len() gives, or NULL. Text and sequences have it in `inner`. */
    union {
        const struct ir *present; /* VIEW_OPTIONAL */
        uint32_t size;            /* VIEW_IP_ADDRESS, VIEW_C_STRING */
        const struct ir *address; /* VIEW_FUNCTION, VIEW_MANGLED_TYPE */
        const char *text;         /* VIEW_LABEL, VIEW_MISSING */
        struct {                  /* VIEW_WALK */
            view_walk_fn *walk;
            view_subscript_fn *subscript; /* may be NULL */
        };
        struct { /* VIEW_CHOICE */
            const struct ir *selector;
            view_cases_fn *list_cases;
            bool needs_own_place; /* its cases depend on more than the type: no routine fits */
        };
        struct { /* VIEW_STRUCT, VIEW_TUPLE, VIEW_TYPED */
            const struct view_part *parts;
            size_t part_count;
            const struct ir *type_info, *object; /* VIEW_EXCEPTION, which has parts too */
        };
        struct { /* VIEW_DURATION, VIEW_TIME */
            const struct ir *seconds, *nanoseconds;
        };
    };
};

struct view_part {
    const char *name; /* NULL in a tuple */
    struct type_view view;
};

struct view_case {
    uint64_t number;
    struct type_view view;
};

struct view_cases {
    unsigned depth;             /* given: how many levels the value lies within the one shown */
    VEC(struct view_case) list; /* in any order */
    struct type_view otherwise; /* for all other numbers; at first it says "not initialized" */
};

/* By the viewer that fits the place's type best. VIEW_PLAIN if none fits. */
struct type_view type_view_of(struct context *cx, struct place place);
/* The same among the viewers that are not rich, which JSON and plans use without --rich. */
struct type_view released_view_of(struct context *cx, struct place place);

/* What a viewer may return. */

struct type_view view_plain(void);
/* The number in a member that holds a length. It is unavailable if it is negative. */
const struct ir *place_count(struct context *cx, struct place count);
/* `length` bytes, or `count` elements, from where `pointer` points. The elements' type is usually
 * type_target(pointer.type). */
struct type_view view_text(struct context *cx, struct place pointer, const struct ir *length);
struct type_view view_sequence(struct context *cx, struct type *element, struct place pointer,
                               const struct ir *count);
struct type_view view_pointer(struct place pointer);
struct type_view view_referent(struct place referent);
/* `value` is there only if `present` is not 0, and else it shows "nullopt". For another word, use
 * view_choice and view_label. */
struct type_view view_optional(struct place value, const struct ir *present);

/* A container whose elements a loop has to find: see walker.h. `length` is the one that it claims
 * to have, or NULL if it keeps none. */
struct type_view view_walk(struct place container, const struct ir *length, view_walk_fn *walk);
/* The same, if an element can also be found by its index. That is checked against the length. */
struct type_view view_indexed(struct place container, const struct ir *length, view_walk_fn *walk,
                              view_subscript_fn *subscript);
/* One of several views, by a number that is known only at the hit. There may be thousands of cases,
 * so they are listed only when the value is to be shown. */
struct type_view view_choice(struct place value, const struct ir *selector, view_cases_fn *list);
/* For the function that lists them. */
void view_add_case(struct view_cases *cases, uint64_t number, struct type_view view);
/* Made of other views; view_referent shows a place as it is. The parts are copied. */
struct type_view view_struct(struct context *cx, const struct view_part *parts, size_t count);
struct type_view view_tuple(struct context *cx, const struct view_part *parts, size_t count);
/* A value behind an interface or a base class, with the name of its type as a label or text.
 * `message` is that of an error, or view_plain(). */
struct type_view view_typed(struct context *cx, struct type_view type, struct type_view value,
                            struct type_view message);
/* The sum of the two, which are signed. A time counts from 1970, in UTC. */
struct type_view view_duration(const struct ir *seconds, const struct ir *nanoseconds);
struct type_view view_time(const struct ir *seconds, const struct ir *nanoseconds);
/* The name of the function that starts at this run-time address, if the site's file has one there.
 * Otherwise the address. */
struct type_view view_function(const struct ir *address);
/* The first `size` bytes of the place, in one of the forms of SHAPE_IP_ADDRESS. */
struct type_view view_ip_address(struct place place, uint32_t size);
/* The text in memory from the place on, up to a NUL or `most` bytes. */
struct type_view view_c_string(struct place first, uint32_t most);
/* UTF-16 or UTF-32, by the size of `unit`, from where `pointer` points. It has `length` units, or
 * ends at a 0. Then `room` is the most that it can have, or NULL. */
struct type_view view_wide_text(struct context *cx, struct type *unit, struct place pointer,
                                const struct ir *length);
struct type_view view_wide_text_to_nul(struct context *cx, struct type *unit, struct place pointer,
                                       const struct ir *room);
/* The name of a C++ type, whose mangled form is the C string at this address. */
struct type_view view_mangled_type(const struct ir *address);
/* As view_typed, with the message that the C++ object at `object` has stored, if any. */
struct type_view view_exception(struct context *cx, struct type_view type, struct type_view value,
                                const struct ir *type_info, const struct ir *object);
/* An integer as the name of an error, such as ENOENT. */
struct type_view view_errno(struct context *cx, struct place integer);
/* A bare word, such as nil. */
struct type_view view_label(const char *word);
struct type_view view_missing(const char *reason);

/* Says which types a function can view. Of several viewers that fit a type, the most specific is
 * asked first: one with a name, else the one with the longest prefix, else one with a language. If
 * it returns view_plain(), the next is asked. */
struct type_viewer {
    const struct language *language; /* such as &CXX_LANGUAGE; NULL for all */
    enum type_kind kind;             /* if it is left out, TYPE_RECORD: a struct, class or union */
    /* The type's whole name, or else how it starts; with neither, any name fits. The name has its
     * namespaces and template arguments, but no "struct". A typedef counts only as the whole name
     * of a type that has none of its own. */
    const char *name, *prefix;
    struct type_view (*view)(struct context *cx, struct place place);
    /* symtap 0.1.0 showed the type otherwise, and scripts may rely on that. So JSON and saved plans
     * have this view only with --rich. */
    bool is_rich;
    const char *id; /* set by TYPE_VIEWER; breaks ties, so that link order never does */
};

/* Defines a viewer from the fields that follow its identifier, and registers it: the linker gathers
 * a pointer to each in one section. libsymdb.a is a single object, so none is left behind. */
#define TYPE_VIEWER(identifier, ...)                                                               \
    static const struct type_viewer identifier = {.id = __FILE__ ":" #identifier, __VA_ARGS__};    \
    static const struct type_viewer *const identifier##_ENTRY                                      \
        __attribute__((used, retain, section("symdb_type_viewers"))) = &identifier
