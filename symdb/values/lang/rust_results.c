/* Where a Rust function leaves its result.
 *
 * rustc returns a scalar or a pair in registers, other types of up to 8 bytes as one integer, and
 * the rest in memory. But DWARF shows neither `extern "C"` nor `repr(C)`. Where these would change
 * the answer, the machine code decides, or the result is withheld. */
#include "symdb/values/lang/rust_results.h"

#include "symdb/sites/exits.h"
#include "symdb/sites/producer.h"
#include "symdb/sites/register_flow.h"
#include "symdb/sites/results.h"
#include "symdb/values/lang/convention.h"
#include "symdb/values/lang/rust_layout.h"
#include "symdb/values/lang/rust_parameters.h"
#include "symdb/values/location.h"

enum {
    OLDEST_KNOWN_RUSTC = 63,
    /* DWARF's numbers on x86-64. */
    RAX = 0,
    RDX = 1,
    RDI = 5
};

static const char UNKNOWN[] = "unsupported: the code does not show how this type is returned";
static const char DROPPED[] = "optimized out: no caller uses all of the result";
static const char TAIL_CALLED[] = "not seen: it is written by a function that was tail-called";
static const char PADDING[] = "optimized out: this part of it is not returned";

static unsigned integer_words(const struct rust_layout *layout)
{
    unsigned count = 0;
    for (unsigned i = 0; i < layout->count; i++)
        if (layout->scalars[i].primitive != RUST_FLOAT)
            count += layout->scalars[i].size > 8 ? 2 : 1;
    return count;
}

static struct place in_registers(struct context *cx, struct subprogram *function, struct type *type,
                                 const struct rust_layout *layout)
{
    /* On both processors they are numbered from 0 on. */
    if (!subprogram_delivers(function, low_mask(integer_words(layout))))
        return place_missing(cx, type, DROPPED);

    AUTO_VEC VEC(struct piece) pieces = {0};
    uint64_t end = 0;
    unsigned next = 0;
    for (const struct rust_scalar *scalar = layout->scalars;
         scalar < layout->scalars + layout->count; scalar++) {
        if (scalar->offset > end)
            vec_push(&pieces,
                     (struct piece){place_missing(cx, type, PADDING), 8 * (scalar->offset - end)});
        for (uint64_t done = 0; done < scalar->size; done += 8) {
            const struct ir *word = scalar->primitive == RUST_FLOAT
                                        ? ir_unavailable(cx->arena, IN_VECTOR_REGISTER)
                                        : ir_cell(cx->arena, next++);
            if (scalar->is_flag && layout->count == 2)
                word = ir_with(cx->arena, FETCH_AND, word, 1);
            vec_push(&pieces,
                     (struct piece){place_value(type, word), 8 * MIN(scalar->size - done, 8)});
        }
        end = scalar->offset + scalar->size;
    }

    if (pieces.count == 1)
        return pieces.at->place;
    return (struct place){PLACE_PIECES, type, .pieces = vec_keep(cx->arena, &pieces),
                          .piece_count = pieces.count};
}

/* A function that need not return the address may end in a tail call, such as one of free. Its
 * result is complete by then, unless the callee is told where that is. */
static const struct ir *if_not_passed_on(struct context *cx, const struct ir *address,
                                         uint64_t size)
{
    struct register_list arguments = cx->module->arch->arguments;
    const struct ir *is_passed = ir_constant(cx->arena, 0);
    for (size_t i = 0; i < arguments.count; i++) {
        const struct ir *offset =
            ir_binary(cx->arena, FETCH_SUB, ir_cell(cx->arena, arguments.at[i]), address);
        is_passed =
            ir_binary(cx->arena, FETCH_OR, is_passed, ir_with(cx->arena, FETCH_LT_U, offset, size));
    }
    return ir_select(cx->arena, is_passed, ir_unavailable(cx->arena, TAIL_CALLED), address);
}

/* `is_sure` is false if the type is small enough for registers. */
static struct place in_memory(struct context *cx, struct subprogram *function, struct type *type,
                              bool is_sure)
{
    const struct ir *returned = ir_cell(cx->arena, RAX);
    const struct ir *given = value_at_entry(cx, ir_cell(cx->arena, RDI));
    bool is_own_exit = !site_is_after_tail_call(cx->site);
    if (subprogram_keeps_signature(function)) {
        if (!is_sure && is_own_exit)
            returned = ir_select(cx->arena, ir_binary(cx->arena, FETCH_EQ, returned, given),
                                 returned, ir_unavailable(cx->arena, UNKNOWN));
        return place_memory(type, returned, NULL);
    }

    /* A local function need not return the address, and loses it if it stores nothing there. */
    if (!subprogram_reads_argument(function, RDI) || rust_parameter_registers(function) >> RDI & 1)
        return place_missing(cx, type, DROPPED);
    if (!is_own_exit)
        given = ir_unary(cx->arena, IR_AT_ENTRY, ir_cell(cx->arena, RDI));
    if (cx->site->exit->kind != EXIT_RETURN)
        given = if_not_passed_on(cx, given, type->size);
    return place_memory(type, given, NULL);
}

/* What the function's own code says of rdx at its returns, from the least telling on. */
enum second_register {
    SECOND_CLOBBERED, /* a call was the last to change it */
    SECOND_UNCLEAR,
    SECOND_FORWARDED, /* one call gave both rax and rdx */
    SECOND_SET,       /* it is written for no other use */
};

static bool is_only_returned(struct subprogram *function, const struct insn *writer)
{
    AUTO_VEC insn_refs consumers = {0};
    struct register_access access;
    /* mul and div write rdx in passing. */
    if (!decoder_register_access(&function->module->decoder, writer, &access) ||
        access.writes != UINT64_C(1) << RDX)
        return false;

    register_consumers(function, code_next(function->code, writer), RDX, &consumers);
    vec_each (consumer, &consumers)
        if ((*consumer)->flow != FLOW_RETURN)
            return false;
    return true;
}

static bool gives_first_register(struct subprogram *function, const struct insn *call,
                                 const struct insn *exit)
{
    AUTO_VEC insn_refs producers = {0};
    register_producers(function, exit, RAX, &producers);
    vec_each (producer, &producers)
        if (*producer == call)
            return true;
    return false;
}

static enum second_register second_register_at(struct subprogram *function, const struct insn *exit)
{
    AUTO_VEC insn_refs producers = {0};
    enum second_register most =
        register_producers(function, exit, RDX, &producers) ? SECOND_CLOBBERED : SECOND_UNCLEAR;
    vec_each (producer, &producers) {
        enum second_register own = SECOND_UNCLEAR;
        if (*producer && (*producer)->flow == FLOW_CALL)
            own = gives_first_register(function, *producer, exit) ? SECOND_FORWARDED
                                                                  : SECOND_CLOBBERED;
        else if (*producer && is_only_returned(function, *producer))
            own = SECOND_SET;
        most = MAX(most, own);
    }
    return most;
}

static enum second_register second_register(struct subprogram *function)
{
    const struct code *code = subprogram_code(function);
    enum second_register most = SECOND_CLOBBERED;
    for (const struct insn *insn = code->insns; insn < code->insns + code->count; insn++) {
        enum second_register own = SECOND_CLOBBERED;
        if (insn->flow == FLOW_RETURN)
            own = second_register_at(function, insn);
        else if (insn->flow == FLOW_JUMP && !subprogram_holds(function, insn->target))
            own = SECOND_FORWARDED;
        most = MAX(most, own);
    }
    return most;
}

/* A pair of at most 8 bytes takes two registers, where C or plain bytes take one. */
static struct place small_pair(struct context *cx, struct subprogram *function, struct type *type,
                               const struct rust_layout *pair)
{
    /* A float would be elsewhere too, but an integer before it is in the same place. */
    if (integer_words(pair) < 2)
        return pair->scalars[1].primitive == RUST_FLOAT ? in_registers(cx, function, type, pair)
                                                        : place_missing(cx, type, UNKNOWN);

    bool may_be_packed = pair->is_doubtful || !subprogram_has_rust_symbol(function);
    enum second_register second = second_register(function);
    enum result_use by_callers = subprogram_result_reading(function, RDX);
    if (by_callers == RESULT_USED || (by_callers && second == SECOND_SET))
        return in_registers(cx, function, type, pair);

    /* rustc warns of an `extern "C"` function that returns an Option of a number, or the like. */
    bool is_unfit_for_c = rust_is_library_type(type);
    bool has_witness = second == SECOND_SET || (second == SECOND_FORWARDED && is_unfit_for_c) ||
                       (second != SECOND_CLOBBERED && by_callers);
    if (has_witness && !may_be_packed)
        return in_registers(cx, function, type, pair);

    struct rust_layout packed = rust_layout_in_c(type);
    if (second == SECOND_CLOBBERED && !by_callers && may_be_packed)
        return in_registers(cx, function, type, &packed);
    return place_missing(cx, type, subprogram_keeps_signature(function) ? UNKNOWN : DROPPED);
}

/* 9 to 16 plain bytes go to memory, where C or a pair takes registers. */
static struct place memory_or_registers(struct context *cx, struct subprogram *function,
                                        struct type *type, const struct rust_layout *otherwise)
{
    /* LLVM's callers never use the address that is returned. */
    bool is_read = subprogram_result_reading(function, RAX) == RESULT_USED ||
                   subprogram_result_reading(function, RDX) == RESULT_USED;
    bool has_no_address = rust_parameter_registers(function) >> RDI & 1;
    if (is_read || has_no_address)
        return in_registers(cx, function, type, otherwise);

    bool sets_second = second_register(function) == SECOND_SET;
    if (!subprogram_reads_argument(function, RDI) && sets_second)
        return in_registers(cx, function, type, otherwise);
    if (sets_second && !subprogram_keeps_signature(function))
        return place_missing(cx, type, UNKNOWN);
    return in_memory(cx, function, type, false);
}

static struct place plain_bytes(struct context *cx, struct subprogram *function, struct type *type)
{
    struct rust_layout in_c = rust_layout_in_c(type);
    if (type->size > 8)
        return in_c.count ? memory_or_registers(cx, function, type, &in_c)
                          : in_memory(cx, function, type, true);

    /* C has floats in a vector register, and misaligned fields in memory. */
    struct rust_layout integer = {.count = 1, .scalars = {{RUST_UNSIGNED, .size = type->size}}};
    bool is_same_in_c = integer_words(&in_c) == 1;
    if (is_same_in_c || subprogram_result_reading(function, RAX) == RESULT_USED ||
        (!in_c.count && !subprogram_reads_argument(function, RDI)))
        return in_registers(cx, function, type, &integer);
    return place_missing(cx, type, in_c.count ? IN_VECTOR_REGISTER : UNKNOWN);
}

/* Older versions return a pair with a 128-bit integer in three registers. */
static struct place large_pair(struct context *cx, struct subprogram *function, struct type *type,
                               const struct rust_layout *pair)
{
    unsigned words = integer_words(pair);
    if (words > 3)
        return in_memory(cx, function, type, true);
    if (subprogram_result_reading(function, words - 1) == RESULT_USED ||
        rust_parameter_registers(function) >> RDI & 1)
        return in_registers(cx, function, type, pair);

    /* Only a function that keeps its signature shows at its return that rdi was the address. */
    enum second_register second = second_register(function);
    bool may_use_registers =
        second == SECOND_SET || (rust_is_closure(function) && second != SECOND_CLOBBERED);
    if (may_use_registers && !subprogram_keeps_signature(function))
        return place_missing(cx, type, UNKNOWN);
    return in_memory(cx, function, type, false);
}

struct place rust_result(struct context *cx, struct subprogram *function, struct type *type)
{
    unsigned version = subprogram_rustc_version(function);
    struct rust_layout layout = rust_layout(type, version);
    if (!type->size && type->kind == TYPE_RECORD)
        return place_value(type, ir_constant(cx->arena, 0));

    /* Every version and convention agrees on these. */
    bool is_slice = layout.count == 2 && !layout.is_doubtful && type->size == 16;
    if ((type_is_scalar(type) && type->size <= 8) || is_slice)
        return in_registers(cx, function, type, &layout);
    if (cx->module->arch != &ARCH_X86_64 || version < OLDEST_KNOWN_RUSTC ||
        type->kind == TYPE_UNKNOWN || type->is_incomplete)
        return place_missing(cx, type, "unsupported: it is not known how this rustc returns it");

    if (!layout.count)
        return plain_bytes(cx, function, type);
    if (type->size > 16)
        return large_pair(cx, function, type, &layout);
    if (type->size > 8 && layout.is_doubtful)
        return memory_or_registers(cx, function, type, &layout);
    if (type->size <= 8 && layout.count == 2)
        return small_pair(cx, function, type, &layout);
    return in_registers(cx, function, type, &layout);
}
