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
 *         return view_text(cx, data, place_number(cx, used));
 *     }
 *
 *     TYPE_VIEWER(BUFFER, .kind = TYPE_RECORD, .name = "buffer", .view = view_buffer);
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
};

/* Its places and trees belong to the context's arena. */
struct type_view {
    enum view_kind kind;
    struct place inner;
    const struct ir *present;
};

/* By the viewer that fits the place's type best. VIEW_PLAIN if none fits. */
struct type_view type_view_of(struct context *cx, struct place place);

/* What a viewer may return. */

struct type_view view_plain(void);
/* `length` bytes, or `count` elements, from where `pointer` points. */
struct type_view view_text(struct context *cx, struct place pointer, const struct ir *length);
struct type_view view_sequence(struct context *cx, struct type *element, struct place pointer,
                               const struct ir *count);
struct type_view view_pointer(struct place pointer);
struct type_view view_referent(struct place referent);
/* `value` is there only if `present` is not 0. */
struct type_view view_optional(struct place value, const struct ir *present);

/* Says which types a function can view. Of several viewers that fit a type, only the most specific
 * is asked: one with a name, else the one with the longest prefix, else one with a language. */
struct type_viewer {
    const struct language *language; /* such as &CXX_LANGUAGE; NULL for all */
    enum type_kind kind;             /* TYPE_RECORD for a struct, class or union */
    /* The type's whole name, or else how it starts; with neither, any name fits. The name has its
     * namespaces and template arguments, but no "struct". A typedef counts only as the name of a
     * type that has none of its own. */
    const char *name, *prefix;
    struct type_view (*view)(struct context *cx, struct place place);
    const char *id; /* set by TYPE_VIEWER; breaks ties, so that link order never does */
};

/* Defines a viewer from the fields that follow its identifier, and registers it: the linker gathers
 * a pointer to each in one section. libsymdb.a is a single object, so none is left behind. */
#define TYPE_VIEWER(identifier, ...)                                                               \
    static const struct type_viewer identifier = {.id = __FILE__ ":" #identifier, __VA_ARGS__};    \
    static const struct type_viewer *const identifier##_ENTRY                                      \
        __attribute__((used, retain, section("symdb_type_viewers"))) = &identifier
