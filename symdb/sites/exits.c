#include "symdb/sites/exits.h"

#include "symdb/index/frames.h"
#include "symdb/index/spelling.h"
#include "symdb/sites/stubs.h"

enum {
    MOST_FOLLOWED = 64,
    USE_WITHIN = 64
};

struct search {
    VEC(struct routine *) routines;
    VEC(struct exit) exits;
    const char *unread_target;
};

static bool follow(struct search *search, struct routine *routine)
{
    vec_each (known, &search->routines)
        if (*known == routine)
            return true;
    if (search->routines.count > MOST_FOLLOWED)
        return false;
    vec_push(&search->routines, routine);
    return true;
}

static struct exit direct_exit(struct search *search, struct routine *routine,
                               const struct insn *insn)
{
    struct module *module = routine->module;
    if (elf_is_plt(module->elf, insn->target))
        return (struct exit){routine, insn, EXIT_UNFOLLOWED,
                             stub_name(module, insn->target) ?: "another library"};
    struct routine *callee = routine_at(module, insn->target);
    if (!callee || !follow(search, callee))
        return (struct exit){routine, insn, EXIT_UNFOLLOWED,
                             callee ? callee->name : "unknown code"};
    return (struct exit){routine, insn,
                         callee->entry == insn->target ? EXIT_TO_ENTRY : EXIT_TO_MIDDLE};
}

/* While the frame is still there, the jump is through a switch's table. A notrack prefix
 * says so too. What is left is told apart at run time. */
static bool may_be_tail_call(struct routine *routine, const struct insn *insn)
{
    const struct arch *arch = routine->module->arch;
    unsigned base;
    int64_t offset;
    if (insn->is_table_jump)
        return false;
    return !module_frame_rule(routine->module, insn->address, &base, &offset) ||
           (base == arch->stack_pointer && offset == arch->entry_frame_size);
}

/* Only its target tells whether such a jump leaves, so without that it is no site. */
static void add_indirect_exit(struct search *search, struct routine *routine,
                              const struct insn *insn)
{
    struct module *module = routine->module;
    const struct ir *target = module->arch->jump_target(&module->arena, insn);
    if (ir_failed(target))
        search->unread_target = target->text;
    else
        vec_push(&search->exits,
                 (struct exit){routine, insn, EXIT_UNFOLLOWED, "a function pointer"});
}

static void add_exits(struct search *search, struct routine *routine)
{
    const struct code *code = routine_code(routine);
    for (const struct insn *insn = code->insns; insn < code->insns + code->count; insn++) {
        if (insn->flow == FLOW_RETURN)
            vec_push(&search->exits, (struct exit){routine, insn, EXIT_RETURN});
        else if (insn->flow == FLOW_INDIRECT_JUMP && may_be_tail_call(routine, insn))
            add_indirect_exit(search, routine, insn);
        else if ((insn->flow == FLOW_JUMP || insn->flow == FLOW_BRANCH) &&
                 !routine_holds(routine, insn->target))
            vec_push(&search->exits, direct_exit(search, routine, insn));
    }
}

const struct exits *routine_exits(struct routine *routine)
{
    struct arena *arena = &routine->module->arena;
    struct exits *exits = arena_new(arena, struct exits);
    struct search search = {0};
    follow(&search, routine);
    for (size_t i = 0; i < search.routines.count; i++) {
        add_exits(&search, search.routines.at[i]);
        exits->is_incomplete |= !search.routines.at[i]->code->is_whole;
    }

    exits->of = routine;
    exits->unread_target = search.unread_target;
    exits->at = vec_keep(arena, &search.exits);
    exits->count = search.exits.count;
    exits->callees = (struct routine **)vec_keep(arena, &search.routines) + 1;
    exits->callee_count = search.routines.count - 1;
    free(search.routines.at);
    free(search.exits.at);
    return exits;
}

void warn_of_missed_exits(const struct exits *exits)
{
    if (exits->is_incomplete)
        env_warn(exits->of->module->env,
                 "part of %s can't be decoded, so some of its returns may be missed",
                 exits->of->name);
    if (exits->unread_target)
        env_warn(exits->of->module->env,
                 "returns of %s by a tail call through a pointer are missed: the pointer is %s",
                 exits->of->name, exits->unread_target);
}

void return_sites(const struct site *entry, site_list *sites)
{
    const struct exits *exits = routine_exits(entry->routine);
    vec_each (exit, exits) {
        if (exit->kind != EXIT_RETURN && exit->kind != EXIT_UNFOLLOWED)
            continue;
        struct site site = site_at(exit->in, exit->insn->address, SITE_RETURN);
        bool is_own = exit->in == exits->of;
        if (!is_own || site_is_inlined(&site) || !site.file) {
            site.file = entry->file;
            site.line = entry->line;
        }
        site.scope = exit->in->scopes;
        site.function = entry->function;
        site.is_foreign = entry->is_foreign;
        site.exits = exits;
        site.exit = exit;
        vec_push(sites, site);
    }
}

static bool result_is_read(struct routine *caller, const struct insn *insn, int *budget)
{
    struct module *module = caller->module;
    for (; insn && insn->flow != FLOW_CALL && --*budget > 0; insn = code_next(caller->code, insn)) {
        bool reads = false, writes = false;
        if (insn->flow == FLOW_RETURN)
            return !caller->scopes || die_inherited(caller->scopes->die, DW_AT_type).form;
        if (!insn->is_padding &&
            !decoder_register_use(&module->decoder, insn, module->arch->results.at[0], &reads,
                                  &writes))
            return false;
        if (reads || writes)
            return reads;
        if (insn->target && result_is_read(caller, code_find(caller->code, insn->target), budget))
            return true;
    }
    return false;
}

/* 1 if this call's result is used, 0 if it is not, -1 if these bytes are no call. */
static int use_at(struct module *module, link_addr address, link_addr callee)
{
    struct routine *caller = routine_at(module, address);
    const struct insn *call = caller ? code_find(routine_code(caller), address) : NULL;
    int budget = USE_WITHIN;
    if (!call || call->target != callee || (caller->entry == callee && call->flow != FLOW_CALL))
        return -1;
    if (call->flow != FLOW_CALL)
        return !caller->scopes || die_inherited(caller->scopes->die, DW_AT_type).form;
    return result_is_read(caller, code_next(caller->code, call), &budget);
}

bool routine_result_is_used(struct routine *routine)
{
    struct module *module = routine->module;
    bool is_local = true, is_called = false;
    ix_symbols symbols = index_symbols_at(&module->index, routine->entry);
    vec_each (symbol, &symbols)
        is_local &= !(symbol->flags & SYMBOL_GLOBAL);
    /* gcc renames a function whose result it drops. LLVM does not. */
    bool may_be_dropped = symbol_is_clone(routine->symbol) ||
                          (is_local && routine->is_optimized && !routine->marks_statements &&
                           routine->language != LANGUAGE_GO);
    if (!may_be_dropped)
        return true;
    const Elf64_Phdr *segment = elf_segment_at(module->elf, routine->entry);
    struct bytes code = segment ? elf_bytes_at(module->elf, segment->p_vaddr) : (struct bytes){0};
    for (size_t at = 0;
         segment && module->arch->find_call(code, segment->p_vaddr, routine->entry, &at); at++) {
        int use = use_at(module, segment->p_vaddr + at, routine->entry);
        if (use > 0)
            return true;
        is_called |= use == 0;
    }
    return !is_called;
}
