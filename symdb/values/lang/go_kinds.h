/* What Go's linker adds to a type's entry. Types may have any name, so views go by this. */
#pragma once

#include "symdb/values/type.h"

enum go_attribute {
    AT_GO_KIND = 0x2900,
    AT_GO_KEY = 0x2901,          /* of a map */
    AT_GO_ELEMENT = 0x2902,      /* of a map, slice or channel */
    AT_GO_RUNTIME_TYPE = 0x2904, /* see go_descriptors.h */
};

/* As in reflect.Kind. */
enum go_kind {
    GO_NO_KIND = 0,
    GO_UINT8 = 8,
    GO_ARRAY = 17,
    GO_CHANNEL,
    GO_FUNCTION,
    GO_INTERFACE,
    GO_MAP,
    GO_POINTER,
    GO_SLICE,
    GO_STRING,
    GO_STRUCT,
};

/* The entry that has these attributes, or none. For an interface, a map or a channel it is a
 * typedef of what the runtime keeps. */
struct die go_kind_entry(const struct type *type);
enum go_kind go_kind_of(const struct type *type);
