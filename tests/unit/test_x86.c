/* Single x86-64 instructions. The bytes are the GNU assembler's for the text beside them. */
#include "symdb/arch/accesses.h"
#include "symdb/arch/x86_64.h"
#include "tests/unit/unit.h"

#define BYTES(literal)                                                                             \
    {                                                                                              \
        (const uint8_t *)(literal), sizeof(literal) - 1                                            \
    }

/* With more bytes after it, so that a length is never just what was there. */
static struct insn decode(struct bytes code)
{
    static uint8_t padded[2 * LONGEST_INSTRUCTION];
    struct decoder decoder = {.arch = &ARCH_X86_64};
    struct insn insn;

    memset(padded, 0x90, sizeof(padded));
    memcpy(padded, code.data, code.size);
    assert_true(decoder_decode(&decoder, (struct bytes){padded, sizeof(padded)}, 0x1000, &insn));
    assert_int_equal(insn.length, code.size);
    decoder_deinit(&decoder);
    return insn;
}

TEST(apx_instructions_write_their_destinations)
{
    static const struct {
        struct bytes code;
        uint64_t writes; /* of rax to r15 */
        bool stores;
    } cases[] = {
        {BYTES("\xd5\x18\x89\xf8"), 0},                           /* mov %rdi,%r16 */
        {BYTES("\xd5\x4c\x89\xc0"), CELL_BIT(RAX)},               /* mov %r24,%rax */
        {BYTES("\xd5\x3a\x89\x44\x64\x08"), 0, true},             /* mov %rax,8(%r20,%r28,2) */
        {BYTES("\xd5\x19\xb9\x01\0\0\0\0\0\0\0"), 0},             /* movabs $1,%r25 */
        {BYTES("\xd5\x90\xb6\x09"), CELL_BIT(RCX)},               /* movzbl (%r17),%ecx */
        {BYTES("\xd5\x08\x53"), CELL_BIT(RSP), true},             /* pushp %rbx */
        {BYTES("\xd5\x08\x5b"), CELL_BIT(RSP) | CELL_BIT(RBX)},   /* popp %rbx */
        {BYTES("\xd5\x10\x5b"), CELL_BIT(RSP)},                   /* pop %r19 */
        {BYTES("\x62\xf4\x1c\x18\xff\xf3"), CELL_BIT(RSP), true}, /* push2 %rbx,%r12 */
        {BYTES("\x62\xd4\x64\x18\x8f\xc4"),
         CELL_BIT(RSP) | CELL_BIT(R12) | CELL_BIT(RBX)},                /* pop2 */
        {BYTES("\x62\xf4\xec\x18\x01\xf7"), CELL_BIT(RDX)},             /* add %rsi,%rdi,%rdx */
        {BYTES("\x62\xf4\xb4\x18\x01\x37"), CELL_BIT(R9)},              /* add %rsi,(%rdi),%r9 */
        {BYTES("\x62\xf4\x5d\x10\x81\xc6\x2c\x01"), 0},                 /* add $300,%si,%r20w */
        {BYTES("\x62\xf4\xfc\x0c\x81\xee\x2c\x01\0\0"), CELL_BIT(RSI)}, /* {nf} sub $300,%rsi */
        {BYTES("\x62\xf4\xfc\x0c\x83\x06\x03"), 0, true},               /* {nf} addq $3,(%rsi) */
        {BYTES("\x62\xf4\xac\x18\xc1\xe7\x05"), CELL_BIT(R10)},         /* shl $5,%rdi,%r10 */
        {BYTES("\x62\xf4\x7d\x18\x69\xd6\x2c\x01"), CELL_BIT(RDX)},     /* imulzu $300,%si,%dx */
        {BYTES("\x62\xf4\xf4\x18\x44\xfe"), CELL_BIT(RCX)},             /* cmove %rsi,%rdi,%rcx */
        {BYTES("\x62\xf4\x7f\x18\x44\xc3"), CELL_BIT(RBX)},             /* setzue %bl */
        {BYTES("\x62\xf4\x94\x04\x39\xf7"), 0},                         /* ccmpe %rsi,%rdi */
        {BYTES("\x62\xf4\x04\x05\xf7\xc6\x2c\x01\0\0"), 0},             /* ctestne $300,%esi */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct insn insn = decode(cases[i].code);
        struct effects effects = x86_effects(&insn);
        assert_true(insn.hazard && effects.known);
        assert_int_equal(effects.writes & low_mask(RIP), cases[i].writes);
        assert_int_equal(effects.stores, cases[i].stores);
    }
}

TEST(no_site_moves_across_what_has_unnamed_results)
{
    struct insn divide = decode((struct bytes)BYTES("\x62\xf4\xfc\x0c\xf7\xf6"));
    struct insn urdmsr = decode((struct bytes)BYTES("\xc4\xe7\x7b\xf8\xc0\x05\0\0\0"));
    assert_false(x86_effects(&divide).known);
    assert_false(x86_effects(&urdmsr).known);
}

TEST(apx_jumps_and_calls)
{
    struct insn jump = decode((struct bytes)BYTES("\xd5\x10\xff\xe0"));
    assert_int_equal(jump.flow, FLOW_INDIRECT_JUMP);
    assert_false(jump.is_table_jump);

    struct insn call = decode((struct bytes)BYTES("\xd5\x10\xff\x51\x08"));
    assert_int_equal(call.flow, FLOW_CALL);
    assert_int_equal(call.target, 0);

    struct insn jmpabs = decode((struct bytes)BYTES("\xd5\0\xa1\x9a\x78\x56\x34\x12\0\0\0"));
    assert_int_equal(jmpabs.flow, FLOW_JUMP);
    assert_int_equal(jmpabs.target, 0x123456789a);
}

TEST(what_the_kernel_misreads_is_a_hazard)
{
    static const struct bytes misread[] = {
        BYTES("\xf2\x0f\x2b\x05\0\0\0\0"),     /* movntsd %xmm0,0(%rip) */
        BYTES("\x0f\x38\xfc\x05\0\0\0\0"),     /* aadd %eax,0(%rip) */
        BYTES("\xf3\x0f\x38\xdc\x05\0\0\0\0"), /* aesenc128kl 0(%rip),%xmm0 */
        BYTES("\x66\x0f\x38\x8b\x07"),         /* movrs (%rdi),%ax */
        BYTES("\x48\x48\x8b\x05\0\0\0\0"),     /* rex.W; mov 0(%rip),%rax */
        BYTES("\x66\xff\xd0"),                 /* callw *%ax */
    };
    static const struct bytes sound[] = {
        BYTES("\xf2\x0f\x2b\x07"),             /* movntsd %xmm0,(%rdi) */
        BYTES("\x66\x0f\x38\xdc\x05\0\0\0\0"), /* aesenc 0(%rip),%xmm0 */
        BYTES("\x66\x48\xff\x15\0\0\0\0"),     /* the padded call of __tls_get_addr */
    };
    for (size_t i = 0; i < COUNT_OF(misread); i++)
        assert_non_null(decode(misread[i]).hazard);
    for (size_t i = 0; i < COUNT_OF(sound); i++)
        assert_null(decode(sound[i]).hazard);
}

static struct accesses accesses_of(struct bytes code)
{
    struct insn insn = decode(code);
    struct decoder decoder = {.arch = &ARCH_X86_64};
    struct accesses accesses = decoder_accesses(&decoder, &insn);

    decoder_deinit(&decoder);
    return accesses;
}

/* Capstone 4 and 5 disagree on each of these. */
TEST(accesses_do_not_depend_on_capstones_version)
{
    /* cmove %rax,%rdi */
    struct accesses cmov = accesses_of((struct bytes)BYTES("\x48\x0f\x44\xf8"));
    assert_int_equal(cmov.reads, CELL_BIT(RAX) | CELL_BIT(RDI));
    assert_int_equal(cmov.writes, CELL_BIT(RDI));

    /* test %cl,(%rsi) */
    struct accesses test = accesses_of((struct bytes)BYTES("\x84\x0e"));
    assert_int_equal(test.reads, CELL_BIT(RCX) | CELL_BIT(RSI));
    assert_int_equal(test.writes, 0);

    /* notrack jmp *(%rax) */
    struct accesses jump = accesses_of((struct bytes)BYTES("\x3e\xff\x20"));
    assert_true(jump.loads);
    assert_false(jump.stores || jump.has_constant);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(apx_instructions_write_their_destinations),
        cmocka_unit_test(no_site_moves_across_what_has_unnamed_results),
        cmocka_unit_test(apx_jumps_and_calls),
        cmocka_unit_test(what_the_kernel_misreads_is_a_hazard),
        cmocka_unit_test(accesses_do_not_depend_on_capstones_version),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
