/* std::vector<bool>, which packs its elements into words, from the lowest bit up. */
#include "symdb/values/lang/cxx_library.h"
#include "symdb/values/lang/walker.h"

struct bits {
    const struct ir *words, *length;
};

/* Its end is a word and a bit in that. Its start is always a word's first bit. */
static bool read_libstdcxx_bits(struct context *cx, struct place vector, struct bits *bits)
{
    struct place start, finish;
    const struct ir *in_last_word = number_at(cx, vector, "_M_impl._M_finish._M_offset");
    if (!in_last_word || !find_pointer_at(cx, vector, "_M_impl._M_start._M_p", &start) ||
        !find_pointer_at(cx, vector, "_M_impl._M_finish._M_p", &finish))
        return false;

    bits->words = place_number(cx, start);
    const struct ir *bytes = ir_binary(cx->arena, FETCH_SUB, place_number(cx, finish), bits->words);
    const struct ir *in_full_words = ir_with(cx->arena, FETCH_MUL, bytes, 8);
    bits->length = ir_binary(cx->arena, FETCH_ADD, in_full_words, in_last_word);
    return true;
}

static bool read_libcxx_bits(struct context *cx, struct place vector, struct bits *bits)
{
    struct place begin;
    if (!find_pointer_at(cx, vector, "__begin_", &begin))
        return false;

    bits->words = place_number(cx, begin);
    bits->length = number_at(cx, vector, "__size_");
    return bits->length != NULL;
}

static bool read_bits(struct context *cx, struct place vector, struct bits *bits)
{
    return read_libstdcxx_bits(cx, vector, bits) || read_libcxx_bits(cx, vector, bits);
}

static struct place bit_at(struct context *cx, const struct ir *words, const struct ir *index)
{
    struct arena *arena = cx->arena;
    const struct ir *offset = ir_with(arena, FETCH_DIV_U, index, 8);
    const struct ir *byte = ir_load(arena, ir_binary(arena, FETCH_ADD, words, offset), 1, NULL);

    const struct ir *shifted =
        ir_binary(arena, FETCH_SHR, byte, ir_with(arena, FETCH_MOD_U, index, 8));
    return place_value(type_builtin(cx->module, "bool"), ir_with(arena, FETCH_AND, shifted, 1));
}

static struct place subscript_bits(struct context *cx, struct place vector, const struct ir *index)
{
    struct bits bits;
    if (!read_bits(cx, vector, &bits))
        abort();
    return bit_at(cx, bits.words, index);
}

static void walk_bits(struct walker *walker, struct place vector)
{
    struct context *cx = walker->cx;
    struct bits bits;
    if (!read_bits(cx, vector, &bits))
        return;

    const struct ir *words = walk_variable(walker, bits.words);
    const struct ir *length = walk_variable(walker, bits.length);
    const struct ir *index = walk_variable(walker, ir_constant(cx->arena, 0));

    walk_while(walker, ir_binary(cx->arena, FETCH_LT_U, index, length));
    walk_element(walker, bit_at(cx, words, index));
    walk_advance(walker, index, 1);
    walk_end(walker);
}

static struct type_view view_bits(struct context *cx, struct place vector)
{
    struct bits bits;
    if (!read_bits(cx, vector, &bits))
        return view_plain();
    return view_indexed(vector, bits.length, walk_bits, subscript_bits);
}

STD_VIEWER(BITS, "vector<bool,", view_bits);
