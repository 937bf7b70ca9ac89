/* Go's ABIInternal. */
#include "symdb/values/convention.h"
#include "symdb/values/location.h"
#include "symdb/values/names.h"

enum {
    MOST_PARTS = 256
};

/* Go gives each scalar of a value the next register, and an array of several elements none. */
struct go_assignment {
    VEC(struct piece) pieces;
    uint64_t bits;
    size_t next;
    int budget;
};

static bool go_assign(struct context *cx, struct go_assignment *to, struct type *type,
                      uint64_t offset)
{
    struct register_list registers = cx->module->arch->go_arguments;
    if (--to->budget < 0 || type->kind == TYPE_UNKNOWN || offset * 8 < to->bits)
        return false;
    if (type->kind == TYPE_ARRAY)
        return type->count == 0 ||
               (type->count == 1 && go_assign(cx, to, type_target(type), offset));
    vec_each (member, &type_record(type)->members)
        if (!go_assign(cx, to, member->type, offset + member->bit_offset / 8))
            return false;
    if (type->kind == TYPE_RECORD)
        return true;
    bool is_vector = type->kind == TYPE_FLOAT || type->kind == TYPE_COMPLEX;
    if (!is_vector && to->next == registers.count)
        return false;
    if (offset * 8 > to->bits)
        vec_push(&to->pieces,
                 (struct piece){place_missing(cx, type, OPTIMIZED_OUT), offset * 8 - to->bits});
    struct place place = is_vector
                             ? place_missing(cx, type, IN_VECTOR_REGISTER)
                             : place_value(type, ir_cell(cx->arena, registers.at[to->next++]));
    vec_push(&to->pieces, (struct piece){place, type->size * 8});
    to->bits = (offset + type->size) * 8;
    return true;
}

/* Several results are shown as one tuple. */
static struct place go_result(struct context *cx, const struct routine *routine)
{
    struct go_assignment all = {.budget = MOST_PARTS};
    AUTO_VEC VEC(struct member) members = {0};
    AUTO_VEC variable_list variables = {0};
    uint64_t size = 0;
    scope_variables(routine->scopes, &variables);
    vec_each (variable, &variables) {
        if (variable->kind != VARIABLE_RESULT)
            continue;
        struct type *type = type_of(cx->module, variable->die);
        struct go_assignment before = all;
        type = variable->is_escaped ? type_target(type) : type;
        if (!go_assign(cx, &all, type, size)) {
            all.pieces.count = before.pieces.count;
            all.next = before.next;
            all.bits = (size + type->size) * 8;
            vec_push(
                &all.pieces,
                (struct piece){
                    place_missing(cx, type, "unsupported: a result that Go returns on the stack"),
                    all.bits - before.bits});
        }
        vec_push(&members, (struct member){arena_format(cx->arena, "__%zu", members.count),
                                           .type = type, .bit_offset = size * 8});
        size += type->size;
    }
    struct place place = {PLACE_PIECES, .pieces = vec_keep(cx->arena, &all.pieces),
                          .piece_count = all.pieces.count};
    free(all.pieces.at);
    if (members.count < 2)
        return place_part(cx, place, 0, 0,
                          members.count ? members.at->type : type_builtin(cx->module, "void"));
    struct record record = {{vec_keep(cx->arena, &members), members.count}};
    struct type tuple = {TYPE_RECORD, cx->module, .size = size, .name = "(results)",
                         .record = arena_copy(cx->arena, &record, 1, sizeof(record))};
    place.type = arena_copy(cx->arena, &tuple, 1, sizeof(tuple));
    return place;
}

static struct place result(struct context *cx, struct routine *function)
{
    if (ends_with(function->symbol, ".abi0"))
        return place_missing(cx, type_unknown(cx->module),
                             "unsupported: a result that Go returns on the stack");
    return go_result(cx, function);
}

/* Go leaves out pieces that are dead, which shifts those after them. */
static bool pieces_fit(struct place place)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < place.piece_count; i++)
        bits += place.pieces[i].bits;
    return place.kind != PLACE_PIECES ||
           (bits <= place.type->size * 8 && bits + 64 > place.type->size * 8);
}

static struct place variable(struct context *cx, struct die die, struct place by_dwarf)
{
    (void)die;
    if (!pieces_fit(by_dwarf))
        return place_missing(cx, by_dwarf.type,
                             "optimized out: DWARF does not say which parts are left");
    return by_dwarf;
}

const struct convention GO_CONVENTION = {.result = result, .variable = variable};
