#include "symdb/values/lang/cxx_rtti.h"

enum {
    WORD = 8,

    /* Offsets from where a vtable pointer points. */
    OFFSET_TO_TOP = -16,
    TYPE_INFO = -8,

    /* Offsets in a type_info. */
    NAME = 8,
    SOLE_BASE = 16,
    BASE_COUNT = 20,
    BASE_LIST = 24,

    /* An entry of that list is a type_info, and a word with an offset above some flags. */
    BASE_OFFSET_AND_FLAGS = 8,
    BASE_FLAG_BITS = 8,
    BASE_IS_VIRTUAL = 1,

    MESSAGE = 8, /* after the vtable pointer */
};

/* Compares `size` bytes, and stops at the first word that differs. */
static const struct ir *has_bytes(struct arena *arena, const struct ir *address, const char *bytes,
                                  size_t size)
{
    const struct ir *so_far = NULL;
    for (size_t i = 0; i < size; i += WORD) {
        unsigned step = (unsigned)MIN(size - i, WORD);
        uint64_t wanted = 0;
        memcpy(&wanted, bytes + i, step);

        const struct ir *read = ir_load_at(arena, address, i, step);
        const struct ir *is_equal = ir_with(arena, FETCH_EQ, read, wanted);
        so_far = so_far ? ir_and(arena, so_far, is_equal) : is_equal;
    }
    return so_far;
}

const struct ir *rtti_type_info(struct arena *arena, const struct ir *vtable)
{
    return ir_word_at(arena, vtable, TYPE_INFO);
}

const struct ir *rtti_offset_to_top(struct arena *arena, const struct ir *vtable)
{
    return ir_word_at(arena, vtable, OFFSET_TO_TOP);
}

const struct ir *rtti_name(struct arena *arena, const struct ir *type)
{
    return ir_word_at(arena, type, NAME);
}

const struct ir *rtti_is_named(struct arena *arena, const struct ir *type, const char *name)
{
    return has_bytes(arena, rtti_name(arena, type), name, strlen(name) + 1);
}

/* A type_info is an object of a class such as __cxxabiv1::__si_class_type_info, and that class says
 * what it describes. `kind` is eight bytes from the middle of its mangled name. */
static const struct ir *is_of_kind(struct arena *arena, const struct ir *type, const char *kind)
{
    const struct ir *name = rtti_name(arena, rtti_type_info(arena, ir_word_at(arena, type, 0)));
    return has_bytes(arena, ir_with(arena, FETCH_ADD, name, strlen("N10__cxxabiv1")), kind, WORD);
}

const struct ir *rtti_has_sole_base(struct arena *arena, const struct ir *type)
{
    /* libstdc++'s ios_base::failure is thrown with a subclass, St19__iosfail_type_info. */
    return ir_or(arena, is_of_kind(arena, type, "20__si_c"), is_of_kind(arena, type, "_type_in"));
}

const struct ir *rtti_sole_base(struct arena *arena, const struct ir *type)
{
    return ir_word_at(arena, type, SOLE_BASE);
}

const struct ir *rtti_has_base_list(struct arena *arena, const struct ir *type)
{
    return is_of_kind(arena, type, "21__vmi_");
}

const struct ir *rtti_is_class(struct arena *arena, const struct ir *type)
{
    const struct ir *has_bases =
        ir_or(arena, rtti_has_sole_base(arena, type), rtti_has_base_list(arena, type));
    return ir_or(arena, has_bases, is_of_kind(arena, type, "17__clas"));
}

const struct ir *rtti_base_count(struct arena *arena, const struct ir *type)
{
    return ir_load_at(arena, type, BASE_COUNT, sizeof(uint32_t));
}

const struct ir *rtti_first_base_entry(struct arena *arena, const struct ir *type)
{
    return ir_with(arena, FETCH_ADD, type, BASE_LIST);
}

const struct ir *rtti_base_type(struct arena *arena, const struct ir *entry)
{
    return ir_word_at(arena, entry, 0);
}

const struct ir *rtti_base_object(struct arena *arena, const struct ir *entry,
                                  const struct ir *object)
{
    const struct ir *word = ir_word_at(arena, entry, BASE_OFFSET_AND_FLAGS);
    const struct ir *stated = ir_with(arena, FETCH_SAR, word, BASE_FLAG_BITS);
    const struct ir *is_virtual = ir_with(arena, FETCH_AND, word, BASE_IS_VIRTUAL);

    /* For a virtual base, the entry says where in the vtable the offset is. */
    const struct ir *slot = ir_binary(arena, FETCH_ADD, ir_word_at(arena, object, 0), stated);
    const struct ir *offset = ir_select(arena, is_virtual, ir_word_at(arena, slot, 0), stated);
    return ir_binary(arena, FETCH_ADD, object, offset);
}

const struct ir *rtti_stores_message(struct arena *arena, const struct ir *type)
{
    return ir_or(arena, rtti_is_named(arena, type, "St13runtime_error"),
                 rtti_is_named(arena, type, "St11logic_error"));
}

const struct ir *stored_message(struct arena *arena, const struct ir *object)
{
    return ir_word_at(arena, object, MESSAGE);
}
