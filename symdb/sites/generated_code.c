#include "symdb/sites/generated_code.h"

#include "symdb/sites/coroutines.h"
#include "symdb/sites/entry.h"
#include "symdb/sites/step_walks.h"

/* Go's wrapper of a deferred call, or of a new goroutine's, has the line of the statement. */
static bool is_go_wrapper(const struct subprogram *subprogram)
{
    return strstr(subprogram->name, ".deferwrap") || strstr(subprogram->name, ".gowrap") ||
           die_attr(subprogram->scopes->die, DW_AT_trampoline).value;
}

/* A thunk adjusts `this`. A deleting destructor calls the plain one and frees the object. */
static bool is_cxx_helper(const char *symbol)
{
    return starts_with(symbol, "_ZTh") || starts_with(symbol, "_ZTv") ||
           (starts_with(symbol, "_ZN") && ends_with(symbol, "D0Ev"));
}

static bool is_same_function(const struct scope *a, const struct scope *b)
{
    return a && b && a->line == b->line && a->file == b->file;
}

/* If not, the helper is a copy of the function, and its lines are the only ones that run. */
static bool calls_own_function(struct subprogram *subprogram)
{
    const struct scope *own = subprogram->scopes;
    for (const struct scope *scope = own + 1; scope < own->end; scope++)
        if (scope->instance == scope && is_same_function(own, scope))
            return true;

    const struct code *code = subprogram->code;
    code_each (insn, code) {
        if (!subprogram_is_left_by(subprogram, insn))
            continue;
        const struct subprogram *callee = subprogram_at(subprogram->module, insn->target);
        if (callee && is_same_function(own, callee->scopes))
            return true;
    }
    return false;
}

/* Whether the line is the one that declares the instance's function. */
static bool is_heading(struct subprogram *subprogram, const struct scope *instance, uint32_t line)
{
    /* gcc does not say where the functions that resume a coroutine are declared. */
    if (!instance->line && !instance->parent)
        return line == subprogram_first_line(subprogram);
    return line == instance->line;
}

static bool is_resumed(struct subprogram *subprogram, const struct outline *outline)
{
    struct instance instance = {.subprogram = subprogram, .scope = outline->instance};
    return instance_resumes(&instance);
}

bool line_is_generated(struct subprogram *subprogram, const struct outline *outline,
                       const struct outline_line *line)
{
    const struct scope *instance = outline->instance;
    if (!instance)
        return false;
    if (is_resumed(subprogram, outline))
        return subprogram->language->has_coroutines && is_heading(subprogram, instance, line->line);
    if (instance->parent)
        return false;

    if (subprogram->language->has_goroutines)
        return is_go_wrapper(subprogram);
    return is_cxx_helper(subprogram->symbol) && calls_own_function(subprogram);
}

/* A coroutine finds its place by a jump table, or by tests that have the line of its heading. */
static bool follows_dispatch(const struct step_filter *filter, const struct step *step)
{
    AUTO_VEC neighbor_list before = {0};
    steps_before(filter, step, &before);
    vec_each (neighbor, &before)
        if (!neighbor->step ||
            is_heading(filter->subprogram, filter->instance, neighbor->step->line))
            return true;
    return false;
}

/* In code that was not optimized: whether paths join within the line, as at a loop's test. */
static bool has_joining_paths(const struct subprogram *subprogram, const struct outline_line *line)
{
    if (line->first_count < 2)
        return false;

    for (size_t i = 0; i < line->first_count; i++)
        if (code_block_of(subprogram->code, line->firsts[i]->insn)->predecessor_count > 1)
            return true;
    return false;
}

const char *doubt_of_resuming(struct subprogram *subprogram, const struct outline *outline,
                              const struct outline_line *line)
{
    static const char RESUMED[] = "resuming the coroutine may count as a run";
    const struct scope *instance = outline->instance;
    if (!instance || !is_resumed(subprogram, outline))
        return NULL;

    /* Each suspension leaves by the closing brace. And a loop that is resumed has two heads. */
    bool is_last = line == &outline->at[outline->count - 1];
    if (is_heading(subprogram, instance, line->line) || is_last ||
        has_joining_paths(subprogram, line))
        return RESUMED;

    struct step_filter filter = step_filter_for(subprogram, outline, line);
    size_t ways_in = 0;
    for (size_t i = 0; i < line->step_count; i++)
        ways_in += follows_dispatch(&filter, line->steps[i]);

    /* The dispatch also leads to the first statement, once for each call. */
    bool is_first = line == outline->at || is_heading(subprogram, instance, line[-1].line);
    size_t expected = is_first ? 1 : 0;
    return ways_in > expected ? RESUMED : NULL;
}
