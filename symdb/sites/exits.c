#include "symdb/sites/exits.h"

#include "symdb/index/frames.h"
#include "symdb/sites/stubs.h"

enum {
    MOST_FOLLOWED = 64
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
