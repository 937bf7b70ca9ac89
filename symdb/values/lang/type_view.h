/* Library and language types as their programmers think of them. Each language recognizes its own
 * by their DWARF, and leaves alone what has an unknown layout. */
#pragma once

#include "symdb/values/place.h"

enum view_kind {
    VIEW_PLAIN,
    VIEW_TEXT,     /* `inner` is a slice of bytes */
    VIEW_SEQUENCE, /* `inner` is a slice */
    VIEW_POINTER,  /* a smart pointer: `inner` is the plain one */
    VIEW_REFERENT, /* shown as `inner`, which it refers to */
    VIEW_OPTIONAL, /* `inner`, if `present` */
};

struct type_view {
    enum view_kind kind;
    struct place inner;
    const struct ir *present;
};

struct type_view type_view_of(struct context *cx, struct place place);
/* For the languages: `length` elements from where `pointer` points. */
struct type_view view_of_elements(struct context *cx, enum view_kind kind, struct type *element,
                                  struct place pointer, const struct ir *length);

struct type_view cxx_view(struct context *cx, struct place place);
struct type_view rust_view(struct context *cx, struct place place);
struct type_view go_view(struct context *cx, struct place place);
