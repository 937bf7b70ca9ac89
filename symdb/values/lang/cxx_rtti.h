/* Trees that read C++'s run-time type information. The Itanium C++ ABI fixes its layout, for every
 * compiler and library on Linux, so they need no DWARF. Each takes and gives run-time addresses. */
#pragma once

#include "symdb/ir/ir.h"

/* Of a vtable, as an object points to it. The type_info is 0 in a build without RTTI. */
const struct ir *rtti_type_info(struct arena *arena, const struct ir *vtable);
const struct ir *rtti_offset_to_top(struct arena *arena, const struct ir *vtable);

/* Of a type_info. */

/* The mangled name, as a C string. */
const struct ir *rtti_name(struct arena *arena, const struct ir *type);
/* Whether that is `name`. */
const struct ir *rtti_is_named(struct arena *arena, const struct ir *type, const char *name);
const struct ir *rtti_is_class(struct arena *arena, const struct ir *type);

/* A class may have one base, which is at its start. */
const struct ir *rtti_has_sole_base(struct arena *arena, const struct ir *type);
const struct ir *rtti_sole_base(struct arena *arena, const struct ir *type);

/* Or it may have a list of them. */
enum {
    RTTI_BASE_ENTRY_SIZE = 16
};
const struct ir *rtti_has_base_list(struct arena *arena, const struct ir *type);
const struct ir *rtti_base_count(struct arena *arena, const struct ir *type);
const struct ir *rtti_first_base_entry(struct arena *arena, const struct ir *type);
const struct ir *rtti_base_type(struct arena *arena, const struct ir *entry);
/* Where that base is within `object`. */
const struct ir *rtti_base_object(struct arena *arena, const struct ir *entry,
                                  const struct ir *object);

/* Whether it is std::runtime_error or std::logic_error. */
const struct ir *rtti_stores_message(struct arena *arena, const struct ir *type);
/* The C string that an object of those two has stored, in libstdc++ as in libc++. */
const struct ir *stored_message(struct arena *arena, const struct ir *object);
