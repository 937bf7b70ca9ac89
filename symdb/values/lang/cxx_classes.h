/* C++ classes that have a vtable, as DWARF and the symbols describe them. */
#pragma once

#include "symdb/values/type.h"

struct cxx_class {
    /* Of its type_info. In a build without RTTI, it is what its objects' vtable pointers hold. */
    link_addr identity;
    const char *name; /* as the demangler spells it */
    struct type *type;
};

struct cxx_classes {
    const struct cxx_class *at;
    size_t count;
};

/* Those that have a symbol and one definition; one may be listed with both identities. The module
 * owns them. */
const struct cxx_classes *cxx_classes_of(struct module *module);

/* Whether its objects start with a vtable pointer. False if DWARF does not tell. */
bool cxx_has_vtable(struct type *type);
/* A class counts as derived from itself. */
bool cxx_derives_from(struct type *type, struct type *base);
/* Whether it is std::exception, or derived from that. */
bool cxx_is_exception(struct type *type);

/* The library's exceptions are known by name, since only its own debug file defines them. */
enum standard_exception {
    NO_STANDARD_EXCEPTION,
    EXCEPTION_WITHOUT_MEMBERS,
    EXCEPTION_WITH_ONLY_A_MESSAGE,
    EXCEPTION_WITH_MEMBERS,
};
enum standard_exception standard_exception_of(const struct type *type);
