/* In a set of flags, most enumerators are one bit each. The others are 0, or masks of those bits.
 * An enum that counts 1, 2, 3, 4 fits that too, and is told apart by having no gap. */
#include "symdb/values/flag_enums.h"

enum {
    FEWEST_FLAGS = 3 /* 1 and 2 are also how counting starts */
};

bool is_flag_enum(const struct type *type)
{
    AUTO_VEC VEC(uint64_t) values = {0};
    die_each_child (child, type->die) {
        if (die_tag(child) != DW_TAG_enumerator)
            continue;

        uint64_t value = enumerator_value(type, child) & low_mask(8 * (unsigned)type->size);
        if (value)
            vec_push(&values, value);
    }
    vec_sort(&values, compare_leading_u64);
    vec_unique(&values, compare_leading_u64);

    uint64_t flags = 0, all_bits = 0;
    vec_each (value, &values) {
        all_bits |= *value;
        if (__builtin_popcountll(*value) == 1)
            flags |= *value;
    }

    size_t flag_count = (size_t)__builtin_popcountll(flags);
    size_t mask_count = values.count - flag_count;
    if (flag_count < FEWEST_FLAGS || 2 * mask_count > flag_count || all_bits != flags)
        return false;
    return values.at[values.count - 1] > values.count;
}
