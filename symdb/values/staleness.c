#include "symdb/values/staleness.h"

#include "symdb/sites/frame_stores.h"
#include "symdb/values/location.h"

enum {
    LARGEST_CHECKED = 256, /* bytes, that are told apart one by one */
    FARTHEST_WRITER = 64   /* instructions back */
};

static const char UNWRITTEN[] = "not initialized here: nothing has been stored in its slot";
static const char OVERWRITTEN[] =
    "optimized out: its register has been overwritten, though DWARF does not say so";

static bool is_in_frame(const struct context *cx, const struct ir *address, uint64_t size,
                        struct frame_slot *slot)
{
    const struct arch *arch = cx->module->arch;
    uint64_t offset;
    const struct ir *base = ir_split(address, &offset);
    if (!base || base->kind != IR_CELL ||
        (base->value != arch->stack_pointer && base->value != arch->frame_pointer))
        return false;
    *slot =
        (struct frame_slot){.base = (unsigned)base->value, .offset = (int64_t)offset, .size = size};
    return true;
}

static bool loads_unwritten(struct context *cx, const struct ir *node)
{
    struct frame_slot slot;
    bool written[sizeof(uint64_t)];
    if (!node || node->kind == IR_AT_ENTRY)
        return false;
    if (node->kind == IR_LOAD && node->value <= sizeof(written) &&
        is_in_frame(cx, node->a, node->value, &slot)) {
        frame_written_bytes(cx->site->routine, cx->site->insn, slot, written);
        return !memchr(written, true, slot.size);
    }
    return loads_unwritten(cx, node->a) || loads_unwritten(cx, node->b) ||
           loads_unwritten(cx, node->c);
}

/* Padding is often left unwritten, and so is the end of a long double. */
static void mark_value_bytes(struct type *type, uint64_t offset, uint64_t size, bool *is_value)
{
    if (type->kind != TYPE_RECORD || type_record(type)->variants.count) {
        for (uint64_t i = offset;
             i < MIN(offset + (type->is_x87 && type->kind == TYPE_FLOAT ? 10 : type->size), size);
             i++)
            is_value[i] = true;
        return;
    }
    vec_each (member, &type_record(type)->members) {
        uint64_t first = offset + member->bit_offset / 8;
        if (member->is_static || first >= size || member->type->size > type->size ||
            member->type == type)
            continue;
        if (!member->bit_size)
            mark_value_bytes(member->type, first, size, is_value);
        for (uint64_t i = first;
             member->bit_size &&
             i < MIN(offset + (member->bit_offset + member->bit_size + 7) / 8, size);
             i++)
            is_value[i] = true;
    }
}

/* Runs of bytes that are written stay in memory, and the others go missing. */
static struct place split_slot(struct context *cx, struct place place, const bool *written,
                               uint64_t size)
{
    AUTO_VEC VEC(struct piece) pieces = {0};
    for (uint64_t start = 0, end = 0; start < size; start = end) {
        while (end < size && written[end] == written[start])
            end++;
        struct place part =
            written[start]
                ? place_memory(place.type, ir_with(cx->arena, FETCH_ADD, place.ir, start), NULL)
                : place_missing(cx, place.type, UNWRITTEN);
        vec_push(&pieces, (struct piece){part, 8 * (end - start)});
    }
    return (struct place){PLACE_PIECES, place.type, .pieces = vec_keep(cx->arena, &pieces),
                          .piece_count = pieces.count};
}

static struct place check_slot(struct context *cx, struct place place, uint64_t size, bool is_whole)
{
    struct frame_slot slot;
    if (loads_unwritten(cx, place.ir))
        return place_missing(cx, place.type, UNWRITTEN);
    if (place.kind != PLACE_MEMORY || !size || size > LARGEST_CHECKED ||
        !is_in_frame(cx, place.ir, size, &slot))
        return place;

    bool written[LARGEST_CHECKED], is_value[LARGEST_CHECKED] = {0}, lacks_value = false;
    frame_written_bytes(cx->site->routine, cx->site->insn, slot, written);
    if (!memchr(written, true, size))
        return place_missing(cx, place.type, UNWRITTEN);

    if (is_whole)
        mark_value_bytes(place.type, 0, size, is_value);
    for (uint64_t i = 0; i < size; i++)
        lacks_value |= !written[i] && (is_value[i] || !is_whole);
    /* A buffer or a library's class is filled bit by bit, and is shown from its address. */
    bool is_plain =
        !is_whole || (place.type->kind != TYPE_ARRAY && cx->site->routine->is_optimized);
    return lacks_value && is_plain ? split_slot(cx, place, written, size) : place;
}

struct place without_unwritten_slots(struct context *cx, struct place place)
{
    if (!cx->site->insn)
        return place;
    if (place.kind != PLACE_PIECES)
        return place.ir ? check_slot(cx, place, place.type->size, true) : place;

    struct piece *pieces = arena_copy(cx->arena, place.pieces, place.piece_count, sizeof(*pieces));
    for (size_t i = 0; i < place.piece_count; i++)
        if (pieces[i].place.ir && pieces[i].bits % 8 == 0 && !pieces[i].place.bit_offset)
            pieces[i].place = check_slot(cx, pieces[i].place, pieces[i].bits / 8, false);
    place.pieces = pieces;
    return place;
}

static uint64_t registers_of(const struct context *cx, const struct ir *node)
{
    if (!node || node->kind == IR_AT_ENTRY)
        return 0;
    if (node->kind == IR_CELL)
        return node->value < cx->module->arch->program_counter &&
                       node->value != cx->module->arch->stack_pointer
                   ? UINT64_C(1) << node->value
                   : 0;
    return registers_of(cx, node->a) | registers_of(cx, node->b) | registers_of(cx, node->c);
}

static bool writes(struct module *module, const struct insn *insn, unsigned number)
{
    struct effects effects = module->arch->effects(insn);
    struct register_access access;
    if (effects.known && !(effects.writes >> number & 1))
        return false;
    return decoder_register_access(&module->decoder, insn, &access) && access.writes >> number & 1;
}

/* The last instruction of the site's block before it that writes the register, or NULL. */
static const struct insn *last_writer(const struct site *site, unsigned number)
{
    const struct code *code = site->routine->code;
    const struct insn *first = &code->insns[code->blocks[site->insn->block].first];
    for (const struct insn *insn = site->insn; insn > first && site->insn - insn < FARTHEST_WRITER;)
        if ((--insn)->flow != FLOW_CALL && writes(site->routine->module, insn, number))
            return insn;
    return NULL;
}

/* Whether the scheduler has moved the instruction up from the site's own statement, or a later one.
 */
static bool runs_early(const struct site *site, const struct insn *insn)
{
    const struct routine *routine = site->routine;
    const struct row *own = routine_row_at(routine, insn->address);
    if (site->role != SITE_STATEMENT || !own || own->file != site->file || own->line < site->line)
        return false;

    link_addr block_start = routine->code->insns[routine->code->blocks[insn->block].first].address;
    for (const struct row *row = routine_row_at(routine, site->address);
         row && row >= routine->rows.at && row->address >= block_start; row--) {
        bool is_before_site = row->address < site->address || row->view < site->view;
        if (row->is_stmt && is_before_site && row->line == own->line && row->file == own->file)
            return false;
    }
    return true;
}

static bool holds_register(const struct context *cx, struct place place, unsigned number)
{
    for (size_t i = 0; i < place.piece_count; i++)
        if (holds_register(cx, place.pieces[i].place, number))
            return true;
    return registers_of(cx, place.ir) >> number & 1;
}

/* A variable may change in its register. But a statement that has not run yet can't have changed
 * it, and gcc does not follow the halves of a 128-bit integer at all. */
static bool is_overwritten(struct context *cx, struct die variable, bool is_wide, unsigned number)
{
    const struct insn *writer = last_writer(cx->site, number);
    if (!writer || !(is_wide || runs_early(cx->site, writer)))
        return false;

    struct site before = *cx->site;
    before.address = writer->address;
    before.insn = writer;
    before.view = LAST_VIEW;
    struct context earlier = context_at(&before, cx->arena);
    return holds_register(cx, variable_place_by_dwarf(&earlier, variable), number);
}

static struct place check_registers(struct context *cx, struct die variable, bool is_wide,
                                    struct place place)
{
    for (uint64_t rest = registers_of(cx, place.ir); rest; rest &= rest - 1)
        if (is_overwritten(cx, variable, is_wide, (unsigned)__builtin_ctzll(rest)))
            return place_missing(cx, place.type, OVERWRITTEN);
    if (place.kind != PLACE_PIECES)
        return place;

    struct piece *pieces = arena_copy(cx->arena, place.pieces, place.piece_count, sizeof(*pieces));
    for (size_t i = 0; i < place.piece_count; i++)
        pieces[i].place = check_registers(cx, variable, is_wide, pieces[i].place);
    place.pieces = pieces;
    return place;
}

struct place without_overwritten_registers(struct context *cx, struct die variable,
                                           struct place place)
{
    if (!cx->site->insn || !cx->site->routine->marks_statements)
        return place;
    return check_registers(cx, variable, place.type->size > 8 && place.type->kind == TYPE_INTEGER,
                           place);
}
