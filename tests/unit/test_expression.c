/* Synthetic DWARF expressions. The right answers are those of DWARF 5, sections 2.5 and 2.6. */
#include "bpf/arithmetic.h"
#include "symdb/values/expression.h"
#include "tests/unit/unit.h"

#define OPS(...) ((struct bytes){(const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})})
/* Registers, so that nothing is folded: they hold 7, -3 and 0. */
#define SEVEN DW_OP_breg0, 0
#define MINUS_THREE DW_OP_breg1, 0
#define NOUGHT DW_OP_breg2, 0

static const int64_t REGISTERS[] = {7, -3, 0};
static struct module module;
static struct context cx = {.module = &module, .arena = &module.arena};

/* Each byte of memory holds the low byte of its address. */
static uint64_t load(uint64_t address, uint64_t size)
{
    uint64_t value = 0;
    while (size--)
        value = value << 8 | (uint8_t)(address + size);
    return value;
}

static uint64_t value_of(const struct ir *node)
{
    switch (node->kind) {
    case IR_CONSTANT:
        return node->value;
    case IR_CELL:
        assert_true(node->value < COUNT_OF(REGISTERS));
        return (uint64_t)REGISTERS[node->value];
    case IR_ARITHMETIC:
        return fetch_arithmetic(node->code, value_of(node->a), value_of(node->b));
    case IR_LOAD:
        return load(value_of(node->a), node->value);
    case IR_SELECT:
        return value_of(value_of(node->a) ? node->b : node->c);
    default:
        fail_msg("no value: %s", node->text ?: "an unexpected node");
        return 0;
    }
}

static struct place compile(struct bytes expression)
{
    return expression_place(&cx, NULL, expression, NULL);
}

#define assert_gives(expected, ...)                                                                \
    assert_int_equal(value_of(compile(OPS(__VA_ARGS__)).ir), (uint64_t)(expected))
#define assert_refused(words, ...)                                                                 \
    assert_non_null(strstr(place_failure(compile(OPS(__VA_ARGS__))) ?: "", words))

TEST(constants_of_every_width)
{
    assert_gives(31, DW_OP_lit31);
    assert_gives(255, DW_OP_const1u, 0xff);
    assert_gives(-1, DW_OP_const1s, 0xff);
    assert_gives(0x8001, DW_OP_const2u, 1, 0x80);
    assert_gives(-32767, DW_OP_const2s, 1, 0x80);
    assert_gives(0x80000000, DW_OP_const4u, 0, 0, 0, 0x80);
    assert_gives(INT32_MIN, DW_OP_const4s, 0, 0, 0, 0x80);
    assert_gives(0x0807060504030201, DW_OP_const8u, 1, 2, 3, 4, 5, 6, 7, 8);
    assert_gives(12857, DW_OP_constu, 0x80 + 57, 100);
    assert_gives(-129, DW_OP_consts, 0xff, 0x7e);
}

TEST(operators_take_their_operands_in_order)
{
    static const struct {
        uint8_t code;
        int64_t of_seven_and_minus_three, of_minus_three_and_two;
    } rows[] = {
        {DW_OP_plus, 4, -1},
        {DW_OP_minus, 10, -5},
        {DW_OP_mul, -21, -6},
        {DW_OP_div, -2, -1},
        {DW_OP_mod, 7, 1},
        {DW_OP_and, 5, 0},
        {DW_OP_or, -1, -1},
        {DW_OP_xor, -6, -1},
        {DW_OP_shl, 0, -12},
        {DW_OP_shra, 0, -1},
        {DW_OP_shr, 0, INT64_MAX / 2},
        {DW_OP_lt, 0, 1},
        {DW_OP_le, 0, 1},
        {DW_OP_gt, 1, 0},
        {DW_OP_ge, 1, 0},
        {DW_OP_eq, 0, 0},
        {DW_OP_ne, 1, 1},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        uint8_t code = rows[i].code;
        assert_gives(rows[i].of_seven_and_minus_three, SEVEN, MINUS_THREE, code);
        assert_gives(rows[i].of_seven_and_minus_three, DW_OP_lit7, DW_OP_const1s, 0xfd, code);
        assert_gives(rows[i].of_minus_three_and_two, MINUS_THREE, DW_OP_lit2, code);
    }
    assert_gives(1, SEVEN, DW_OP_lit7, DW_OP_le);
    assert_gives(1, SEVEN, DW_OP_lit7, DW_OP_ge);
    assert_gives(3, MINUS_THREE, DW_OP_abs);
    assert_gives(-7, SEVEN, DW_OP_neg);
    assert_gives(2, MINUS_THREE, DW_OP_not);
    assert_gives(135, SEVEN, DW_OP_plus_uconst, 0x80, 1);
}

/* Turns the top three entries into decimal digits, the top one last. */
#define DIGITS                                                                                     \
    DW_OP_swap, DW_OP_lit10, DW_OP_mul, DW_OP_plus, DW_OP_swap, DW_OP_const1u, 100, DW_OP_mul,     \
        DW_OP_plus

TEST(stack_operations)
{
    assert_gives(123, DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_nop, DIGITS);
    assert_gives(312, DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DIGITS);
    assert_gives(231, DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_pick, 2, DIGITS);
    assert_gives(121, DW_OP_lit1, DW_OP_lit2, DW_OP_over, DIGITS);
    assert_gives(122, DW_OP_lit1, DW_OP_lit2, DW_OP_dup, DIGITS);
    assert_gives(1, DW_OP_lit1, DW_OP_lit2, DW_OP_drop);
    struct place member =
        expression_place(&cx, NULL, OPS(DW_OP_plus_uconst, 8), ir_cell(cx.arena, 0));
    assert_int_equal(value_of(member.ir), 15);
}

TEST(loads_are_not_sign_extended)
{
    assert_gives(0x0e0d0c0b0a090807, SEVEN, DW_OP_deref);
    assert_gives(0xfefd, MINUS_THREE, DW_OP_deref_size, 2);
    assert_gives(0x0b, SEVEN, DW_OP_deref_size, 1, DW_OP_plus_uconst, 4, DW_OP_deref_size, 1);
}

#define TWO_IF_TRUE_ELSE_ONE DW_OP_bra, 4, 0, DW_OP_lit1, DW_OP_skip, 1, 0, DW_OP_lit2

TEST(branches_go_both_ways)
{
    assert_gives(2, SEVEN, TWO_IF_TRUE_ELSE_ONE);
    assert_gives(1, NOUGHT, TWO_IF_TRUE_ELSE_ONE);
    assert_gives(2, DW_OP_lit5, TWO_IF_TRUE_ELSE_ONE);
    assert_gives(8, DW_OP_lit0, TWO_IF_TRUE_ELSE_ONE, SEVEN, DW_OP_plus, DW_OP_stack_value);
}

TEST(kinds_of_location)
{
    assert_int_equal(compile(OPS(SEVEN)).kind, PLACE_MEMORY);
    assert_int_equal(compile(OPS(SEVEN, DW_OP_stack_value)).kind, PLACE_VALUE);
    assert_int_equal(compile(OPS(DW_OP_reg1)).kind, PLACE_VALUE);
    assert_gives(-3, DW_OP_regx, 1);
    assert_gives(-5, DW_OP_bregx, 1, 0x7e);
    struct place constant = compile(OPS(DW_OP_implicit_value, 3, 1, 2, 3));
    assert_int_equal(constant.kind, PLACE_BYTES);
    assert_int_equal(constant.bytes.size, 3);
}

TEST(a_missing_piece_spares_the_others)
{
    struct place place = compile(OPS(DW_OP_reg0, DW_OP_piece, 1, DW_OP_reg1, DW_OP_bit_piece, 8, 1,
                                     SEVEN, DW_OP_piece, 2, DW_OP_piece, 4));
    assert_int_equal(value_of(place_bits(&cx, place, 0, 32)), 0x0807fe07);
    assert_int_equal(value_of(place_bits(&cx, place, 12, 8)), 0x7f);
    assert_true(ir_failed(place_bits(&cx, place, 24, 16)));
    assert_true(ir_failed(place_bits(&cx, place, 64, 8)));
}

TEST(what_cannot_be_computed_says_why)
{
    assert_string_equal(place_failure(compile((struct bytes){0})), OPTIMIZED_OUT);
    assert_refused("optimized out", DW_OP_addr, 0, 0, 0, 0, 0, 0, 0, 0);
    assert_refused("optimized out", DW_OP_GNU_parameter_ref, 1, 0, 0, 0, DW_OP_stack_value);
    assert_refused("vector register", DW_OP_reg17);
    assert_refused("not initialized", DW_OP_reg0, DW_OP_GNU_uninit);
    assert_refused("unsupported", DW_OP_lit1, DW_OP_skip, 100, 0, DW_OP_lit2);
    assert_refused("loop", SEVEN, DW_OP_skip, 0xfd, 0xff);
    assert_refused("malformed", DW_OP_lit1, DW_OP_call2, 1, 0);
    assert_refused("unsupported", SEVEN, SEVEN, DW_OP_xderef);
    assert_refused("unsupported", SEVEN, 0xff);
}

TEST(malformed_expressions_are_refused)
{
    uint8_t too_deep[1000];
    memset(too_deep, DW_OP_lit1, sizeof(too_deep));
    assert_non_null(place_failure(compile((struct bytes){too_deep, sizeof(too_deep)})));
    assert_refused("malformed", DW_OP_lit1, DW_OP_plus);
    assert_refused("malformed", DW_OP_lit1, DW_OP_pick, 1);
    assert_refused("malformed", DW_OP_lit1, DW_OP_lit1, DW_OP_rot);
    assert_refused("malformed", DW_OP_stack_value);
    assert_refused("malformed", DW_OP_lit1, DW_OP_stack_value, DW_OP_lit2);
    assert_refused("malformed", DW_OP_reg0, DW_OP_piece, 4, DW_OP_reg1);
    assert_refused("malformed", DW_OP_lit1, DW_OP_skip, 1, 0, DW_OP_const1u, 5, DW_OP_nop);
    assert_refused("malformed", DW_OP_lit1, DW_OP_skip, 1, 0, DW_OP_const1u, 5);
    assert_refused("malformed", DW_OP_lit1, DW_OP_skip, 3, 0, DW_OP_piece, 4, DW_OP_lit2,
                   DW_OP_piece, 4);
    assert_refused("unsupported", DW_OP_const4u, 1, 2);
    assert_refused("unsupported", DW_OP_implicit_value, 9, 1);
    assert_refused("unsupported", DW_OP_reg0, DW_OP_lit1, DW_OP_plus);
    assert_refused("unsupported", SEVEN, DW_OP_deref_size, 9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constants_of_every_width),
        cmocka_unit_test(operators_take_their_operands_in_order),
        cmocka_unit_test(stack_operations),
        cmocka_unit_test(loads_are_not_sign_extended),
        cmocka_unit_test(branches_go_both_ways),
        cmocka_unit_test(kinds_of_location),
        cmocka_unit_test(a_missing_piece_spares_the_others),
        cmocka_unit_test(what_cannot_be_computed_says_why),
        cmocka_unit_test(malformed_expressions_are_refused),
    };
    module.arch = arch_for(EM_X86_64);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
