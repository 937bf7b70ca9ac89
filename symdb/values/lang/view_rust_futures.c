/* The future of an async fn or block: how far it has come, and the locals that it keeps there.
 *
 * rustc describes it as an enum with a variant for each await. Every variant also lists what the
 * future has captured, though an async fn moves that out at its first poll. */
#include "symdb/values/lang/rust_futures.h"
#include "symdb/values/lang/type_view.h"

typedef VEC(struct view_part) part_list;

static const char *describe_state(struct arena *arena, const struct member *state)
{
    switch (state->discriminant) {
    case RUST_UNRESUMED:
        return "unpolled";
    case RUST_RETURNED:
        return "returned";
    case RUST_PANICKED:
        return "panicked";
    default:
        return arena_format(arena, "await at line %" PRIu64,
                            die_attr(state->die, DW_AT_decl_line).value);
    }
}

static bool is_kept(struct type *future, const struct member *state, const struct member *member)
{
    if (!member->name || state->discriminant == RUST_RETURNED ||
        state->discriminant == RUST_PANICKED)
        return false;

    return state->discriminant == RUST_UNRESUMED || rust_is_async_block(future) ||
           !rust_is_captured(future, member);
}

/* LLVM describes all members of one name as the first of them. */
static bool is_repeated(const part_list *parts, const char *name)
{
    vec_each (part, parts)
        if (equal(part->name, name))
            return true;
    return false;
}

static struct type_view view_state(struct context *cx, struct place future,
                                   const struct member *state)
{
    AUTO_VEC part_list parts = {0};
    struct view_part progress = {"__state", view_label(describe_state(cx->arena, state))};
    vec_push(&parts, progress);

    struct place locals = member_place(cx, future, state);
    vec_each (member, &type_record(state->type)->members) {
        if (!is_kept(future.type, state, member) || is_repeated(&parts, member->name))
            continue;

        struct view_part local = {
            .name = member->name,
            .view = view_referent(member_place(cx, locals, member)),
        };
        vec_push(&parts, local);
    }
    return view_struct(cx, parts.at, parts.count);
}

static void list_states(struct context *cx, struct place future, struct view_cases *cases)
{
    vec_each (state, &type_record(future.type)->variants) {
        view_add_case(cases, variant_discriminant(future.type, state),
                      view_state(cx, future, state));
    }
}

static struct type_view view_future(struct context *cx, struct place future)
{
    if (!starts_with(die_name(future.type->die) ?: "", "{async_") || !rust_is_future(future.type))
        return view_plain();
    return view_choice(future, variant_selector(cx, future), list_states);
}

/* Before Rust 1.67 each future has this around it. */
static struct type_view view_wrapper(struct context *cx, struct place wrapper)
{
    struct place future;
    return find_member(cx, wrapper, "0", &future) ? view_referent(future) : view_plain();
}

TYPE_VIEWER(FUTURE, .language = &RUST_LANGUAGE, .kind = TYPE_RECORD, .view = view_future,
            .is_rich = true);
TYPE_VIEWER(GEN_FUTURE, .language = &RUST_LANGUAGE, .kind = TYPE_RECORD,
            .prefix = "core::future::from_generator::GenFuture<", .view = view_wrapper,
            .is_rich = true);
