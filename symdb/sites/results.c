#include "symdb/sites/results.h"

#include "symdb/index/spelling.h"
#include "symdb/sites/mentions.h"
#include "symdb/sites/producer.h"
#include "symdb/sites/register_flow.h"

enum {
    MOST_FORWARDERS = 16,
    /* The first releases that are sure to have an LLVM that writes DW_CC_nocall. */
    CLANG_WITH_NOCALL = 16,
    RUSTC_WITH_NOCALL = 76
};

/* As in a vtable. Only a position-independent file says where its data has addresses. */
static bool address_is_in_data(const struct routine *routine)
{
    const struct module *module = routine->module;
    return elf_has_relocation(module->elf, module->arch->relocations.relative,
                              (int64_t)routine->entry);
}

/* A function that nothing calls directly is reached through a pointer. */
static bool address_is_taken(const struct routine *routine)
{
    bool is_called = false;
    for (struct mention mention = {0}; next_mention(routine, &mention);) {
        if (mention.insn->target != routine->entry)
            return true;
        is_called = true;
    }
    return !is_called || address_is_in_data(routine);
}

/* ThinLTO makes a local function global after it has changed it, and adds to its name. */
static bool is_exported(const struct routine *routine)
{
    ix_symbols symbols = index_symbols_at(&routine->module->index, routine->entry);
    vec_each (symbol, &symbols)
        if (symbol->flags & SYMBOL_GLOBAL &&
            !strstr(index_string(&routine->module->index, symbol->name), ".llvm."))
            return true;
    return false;
}

static bool may_be_optimized(const struct routine *routine)
{
    if (routine->language == LANGUAGE_RUST)
        return !routine_is_unoptimized_rust(routine);
    return routine->is_optimized;
}

/* All that can be told without reading the callers. */
static bool is_beyond_optimizer(const struct routine *routine)
{
    if (symbol_is_clone(routine->symbol))
        return false;
    return routine_is_by_gcc(routine) || routine->language == LANGUAGE_GO || is_exported(routine) ||
           !may_be_optimized(routine);
}

static bool is_marked_nocall(const struct routine *routine)
{
    return routine->scopes &&
           die_inherited(routine->scopes->die, DW_AT_calling_convention).value == DW_CC_nocall;
}

bool routine_keeps_signature(struct routine *routine)
{
    if (is_marked_nocall(routine) || symbol_is_clone(routine->symbol))
        return false;
    return is_beyond_optimizer(routine) || address_is_taken(routine);
}

/* LLVM marks a function from which it has removed anything, unless that has a declaration apart,
 * as a method does. */
static bool is_known_to_keep_result(const struct routine *routine)
{
    bool would_be_marked = routine_clang_version(routine) >= CLANG_WITH_NOCALL ||
                           routine_rustc_version(routine) >= RUSTC_WITH_NOCALL;
    return would_be_marked && !is_marked_nocall(routine) &&
           !die_inherited(routine->scopes->die, DW_AT_specification).form;
}

/* A question about one register, on its way from a function to those that return its result. */
struct question {
    unsigned number;
    int forwarders_left;
    bool needs_reader; /* that the result is returned further is not enough */
};

static enum result_use use_by_callers(struct routine *routine, struct question *question);

static bool have_same_result_type(const struct routine *a, const struct routine *b)
{
    if (!a->scopes || !b->scopes)
        return false;
    struct die first = attr_die(die_inherited(a->scopes->die, DW_AT_type)),
               second = attr_die(die_inherited(b->scopes->die, DW_AT_type));
    if (!first.abbrev || !second.abbrev)
        return false;
    return die_same(first, second) ||
           (die_name(first) && equal(die_qualified_name(first), die_qualified_name(second)));
}

/* Whether all that follows the call is an epilogue that leaves the result as it is. */
static bool returns_at_once(struct routine *caller, const struct insn *call)
{
    const struct arch *arch = caller->module->arch;
    const struct insn *insn = code_next(caller->code, call);
    for (struct register_access access; insn && insn->flow == FLOW_NEXT;
         insn = code_next(caller->code, insn))
        if (!decoder_register_access(&caller->module->decoder, insn, &access) ||
            access.writes >> arch->results.at[0] & 1)
            return false;
    return insn && insn->flow == FLOW_RETURN;
}

/* The caller returns with the register as the callee left it. */
static enum result_use use_by_returning(struct routine *callee, const struct mention *call,
                                        struct question *question)
{
    struct routine *caller = call->in;
    if (caller == callee || --question->forwarders_left < 0)
        return RESULT_UNUSED;

    bool forwards = call->insn->flow != FLOW_CALL || returns_at_once(caller, call->insn);
    bool must_deliver = !question->needs_reader && have_same_result_type(caller, callee) &&
                        routine_keeps_signature(caller);
    enum result_use use = must_deliver ? RESULT_USED : use_by_callers(caller, question);
    return forwards ? use : MIN(use, RESULT_MAYBE_USED);
}

static bool comes_only_from(struct routine *callee, struct routine *caller,
                            const struct insn *consumer, unsigned number)
{
    AUTO_VEC insn_refs producers = {0};
    if (!register_producers(caller, consumer, number, &producers))
        return false;
    vec_each (producer, &producers)
        if (!*producer || (*producer)->target != callee->entry)
            return false;
    return true;
}

static bool carries_arguments(const struct arch *arch, unsigned number)
{
    return memchr(arch->arguments.at, (int)number, arch->arguments.count);
}

static enum result_use use_by_consumer(struct routine *callee, const struct mention *call,
                                       const struct insn *consumer, struct question *question)
{
    struct module *module = callee->module;
    unsigned number = question->number;
    if (consumer->flow == FLOW_RETURN)
        return use_by_returning(callee, call, question);

    bool is_read = insn_reads(call->in, consumer, number) ||
                   (carries_arguments(module->arch, number) &&
                    routine_reads_argument(routine_called_by(module, consumer), number));
    if (!is_read)
        return RESULT_UNUSED;
    return comes_only_from(callee, call->in, consumer, number) ? RESULT_USED : RESULT_MAYBE_USED;
}

static enum result_use use_at_call(struct routine *callee, const struct mention *call,
                                   struct question *question)
{
    if (call->insn->flow != FLOW_CALL)
        return use_by_returning(callee, call, question);

    AUTO_VEC insn_refs consumers = {0};
    enum result_use most = RESULT_UNUSED;
    register_consumers(call->in, code_next(call->in->code, call->insn), question->number,
                       &consumers);
    for (size_t i = 0; i < consumers.count && most != RESULT_USED; i++) {
        enum result_use use = use_by_consumer(callee, call, consumers.at[i], question);
        most = MAX(most, use);
    }
    return most;
}

static enum result_use use_by_callers(struct routine *routine, struct question *question)
{
    enum result_use most = RESULT_UNUSED;
    for (struct mention call = {0}; most != RESULT_USED && next_mention(routine, &call);) {
        if (call.insn->target != routine->entry)
            continue;
        enum result_use use = use_at_call(routine, &call, question);
        most = MAX(most, use);
    }
    return most;
}

enum result_use routine_result_reading(struct routine *routine, unsigned number)
{
    struct question question = {
        .number = number, .forwarders_left = MOST_FORWARDERS, .needs_reader = true};
    return use_by_callers(routine, &question);
}

static bool is_used(struct routine *routine, unsigned number)
{
    struct question question = {.number = number, .forwarders_left = MOST_FORWARDERS};
    return use_by_callers(routine, &question) == RESULT_USED;
}

/* gcc keeps a value of the caller's in a register that it knows the callee to leave alone. */
static bool may_change(struct routine *routine, unsigned number, int depth)
{
    const struct code *code = routine_code(routine);
    for (const struct insn *insn = code->insns; insn < code->insns + code->count; insn++) {
        struct register_access access;
        if (decoder_register_access(&routine->module->decoder, insn, &access) &&
            access.writes >> number & 1)
            return true;
        if (insn->flow != FLOW_CALL && (!insn->target || routine_holds(routine, insn->target)))
            continue;

        struct routine *callee = routine_called_by(routine->module, insn);
        if (!callee || !callee->scopes || (depth && may_change(callee, number, depth - 1)))
            return true;
    }
    return false;
}

static bool clone_delivers(struct routine *routine, uint64_t registers)
{
    for (unsigned number = 0; number < routine->module->arch->register_count; number++)
        if (registers >> number & 1 && is_used(routine, number) && may_change(routine, number, 2))
            return true;
    return false;
}

/* What is left of a result moves forward, so if the last register is in use, nothing is gone. */
static bool last_register_is_used(struct routine *routine, uint64_t registers)
{
    unsigned last = 63 - (unsigned)__builtin_clzll(registers);
    return is_used(routine, last);
}

bool routine_delivers(struct routine *routine, uint64_t registers)
{
    if (!registers)
        return true;
    if (symbol_is_clone(routine->symbol))
        return clone_delivers(routine, registers);
    return is_known_to_keep_result(routine) || routine_keeps_signature(routine) ||
           last_register_is_used(routine, registers);
}
