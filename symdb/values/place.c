#include "symdb/values/place.h"

static const char PARTLY_LOST[] = "optimized out: this part of it is gone";

struct context context_at(const struct site *site, struct arena *arena)
{
    return (struct context){site, site->subprogram->module, arena};
}

struct place place_value(struct type *type, const struct ir *value)
{
    return (struct place){PLACE_VALUE, type, value};
}

struct place place_memory(struct type *type, const struct ir *address, const char *pointer)
{
    return (struct place){PLACE_MEMORY, type, address, .pointer = pointer};
}

struct place place_missing(struct context *cx, struct type *type, const char *why)
{
    return place_value(type, ir_unavailable(cx->arena, why));
}

struct place place_words(struct context *cx, struct type *type, const struct ir *const *words,
                         size_t count)
{
    if (count == 1)
        return place_value(type, words[0]);
    struct piece *pieces = arena_alloc(cx->arena, count, sizeof(*pieces));
    for (size_t i = 0; i < count; i++)
        pieces[i] = (struct piece){place_value(type, words[i]), 64};
    return (struct place){PLACE_PIECES, type, .pieces = pieces, .piece_count = count};
}

static const char *withheld(struct place place)
{
    return place.type ? place.type->withheld : NULL;
}

/* gcc 12 gives the byte order of every number in a struct but its enums. */
static bool has_unstated_order(struct type *record, const struct type *type)
{
    if (type->kind != TYPE_ENUM || type->size == 1 || !record)
        return false;
    vec_each (member, &type_record(record)->members)
        if (member->type->is_big_endian && !member->is_static)
            return true;
    return false;
}

/* A big-endian number is its bytes, the last first. */
static struct place big_endian_part(struct context *cx, struct place whole, uint64_t bit_offset,
                                    const struct type *type)
{
    struct type *native = arena_copy(cx->arena, type, 1, sizeof(*type));
    native->is_big_endian = false;
    native->withheld = NULL;
    if (whole.type == type)
        whole.type = native;

    struct type *byte = type_integer(cx->module, 1, false);
    struct piece *pieces = arena_alloc(cx->arena, type->size, sizeof(*pieces));
    for (uint64_t i = 0; i < type->size; i++)
        pieces[type->size - 1 - i] =
            (struct piece){place_part(cx, whole, bit_offset + 8 * i, 0, byte), 8};
    return (struct place){PLACE_PIECES, native, .pieces = pieces, .piece_count = type->size};
}

struct place place_part(struct context *cx, struct place whole, uint64_t bit_offset,
                        uint64_t bit_size, struct type *type)
{
    if (type->is_big_endian && !bit_size)
        return big_endian_part(cx, whole, bit_offset, type);
    if (withheld(whole))
        return place_missing(cx, type, withheld(whole));
    if (has_unstated_order(whole.type, type))
        return place_missing(cx, type, "unsupported: it may be big-endian, as its neighbours are");

    struct place part = whole;
    uint64_t bits = bit_size ?: type->size * 8;
    part.type = type;
    part.bit_size = bit_size;
    part.bit_offset += bit_offset;
    if (part.kind == PLACE_MEMORY) {
        part.ir = ir_with(cx->arena, FETCH_ADD, part.ir, (uint64_t)((int64_t)part.bit_offset >> 3));
        part.bit_offset %= 8;
    }

    /* An array of no fixed length may go on into the next piece. */
    if (type->kind == TYPE_ARRAY && !bits)
        return part;
    uint64_t start = 0;
    for (size_t i = 0; part.kind == PLACE_PIECES && i < whole.piece_count;
         start += whole.pieces[i++].bits)
        if (part.bit_offset >= start &&
            part.bit_offset + MAX(bits, 1) <= start + whole.pieces[i].bits)
            return place_part(cx, whole.pieces[i].place, part.bit_offset - start, bit_size, type);
    return part;
}

static const struct ir *combine(struct context *cx, const struct ir *low, const struct ir *high,
                                uint64_t shift)
{
    return shift ? ir_binary(cx->arena, FETCH_OR, low, ir_with(cx->arena, FETCH_SHL, high, shift))
                 : high;
}

static const struct ir *memory_bits(struct context *cx, struct place place, uint64_t offset,
                                    uint64_t bits)
{
    uint64_t skip = offset % 8, size = (skip + bits + 7) / 8;
    if (size > 8)
        return combine(cx, memory_bits(cx, place, offset, 32),
                       memory_bits(cx, place, offset + 32, bits - 32), 32);
    const struct ir *word = ir_load(cx->arena, ir_with(cx->arena, FETCH_ADD, place.ir, offset / 8),
                                    (unsigned)size, place.pointer);
    return ir_narrow(cx->arena, ir_with(cx->arena, FETCH_SHR, word, skip), (unsigned)bits, false);
}

static const struct ir *constant_bits(struct context *cx, struct bytes bytes, uint64_t offset,
                                      uint64_t bits)
{
    uint64_t value = 0;
    if (offset > bytes.size * 8 || bits > bytes.size * 8 - offset)
        return ir_unavailable(cx->arena, PARTLY_LOST);
    for (uint64_t i = 0; i < bits; i++)
        value |= (uint64_t)(bytes.data[(offset + i) / 8] >> (offset + i) % 8 & 1) << i;
    return ir_constant(cx->arena, value);
}

static const struct ir *piece_bits(struct context *cx, struct place place, uint64_t offset,
                                   uint64_t bits)
{
    const struct ir *value = NULL;
    uint64_t start = 0, got = 0;
    for (size_t i = 0; i < place.piece_count && got < bits; start += place.pieces[i++].bits) {
        uint64_t from = offset + got - start;
        if (from >= place.pieces[i].bits)
            continue;
        uint64_t taken = MIN(bits - got, place.pieces[i].bits - from);
        value = combine(cx, value, place_bits(cx, place.pieces[i].place, from, taken), got);
        got += taken;
    }
    return got == bits ? value : ir_unavailable(cx->arena, PARTLY_LOST);
}

const struct ir *place_bits(struct context *cx, struct place place, uint64_t offset, uint64_t bits)
{
    offset += place.bit_offset;
    if (place.ir && ir_failed(place.ir))
        return place.ir;
    if (withheld(place))
        return ir_unavailable(cx->arena, withheld(place));
    if (!bits || bits > 64)
        return ir_unavailable(cx->arena, "unsupported: not a number of at most 64 bits");
    switch (place.kind) {
    case PLACE_MEMORY:
        return memory_bits(cx, place, offset, bits);
    case PLACE_BYTES:
        return constant_bits(cx, place.bytes, offset, bits);
    case PLACE_PIECES:
        return piece_bits(cx, place, offset, bits);
    case PLACE_IMPLICIT_POINTER:
        return ir_unavailable(cx->arena, "optimized out: only what it points to can be read");
    default:
        if (offset > 64 - bits)
            return ir_unavailable(cx->arena, PARTLY_LOST);
        return ir_narrow(cx->arena, ir_with(cx->arena, FETCH_SHR, place.ir, offset), (unsigned)bits,
                         false);
    }
}

const struct ir *place_number(struct context *cx, struct place place)
{
    uint64_t bits = place.bit_size ?: place.type->size * 8;
    const struct ir *value = place_bits(cx, place, 0, bits);
    if (!place.type->is_signed)
        return value;
    bool is_masked = value->kind == IR_ARITHMETIC && value->code == FETCH_AND &&
                     value->b->kind == IR_CONSTANT && value->b->value == low_mask((unsigned)bits);
    return ir_narrow(cx->arena, is_masked ? value->a : value, (unsigned)bits, true);
}

const struct ir *place_address(struct context *cx, struct place place)
{
    if (place.kind == PLACE_MEMORY && !place.bit_size)
        return place.ir;
    return ir_unavailable(cx->arena,
                          place_failure(place) ?: "it has no address here: it is not in memory");
}

struct place place_dereference(struct context *cx, struct place pointer, const char *name)
{
    struct type *target = type_target(pointer.type);
    if (pointer.kind == PLACE_PIECES)
        pointer = place_part(cx, pointer, 0, 0, pointer.type);
    if (pointer.kind != PLACE_IMPLICIT_POINTER || withheld(pointer))
        return place_memory(target, place_bits(cx, pointer, 0, 64), name);

    /* All the pieces stay, since a subscript may lead from one to the next. */
    struct place pointee = *pointer.pointee;
    if (pointee.kind != PLACE_PIECES || withheld(pointee))
        return place_part(cx, pointee, 0, 0, target);
    pointee.type = target;
    return pointee;
}

const char *place_failure(struct place place)
{
    if (place.ir && ir_failed(place.ir))
        return place.ir->text;
    if (place.ir || withheld(place))
        return withheld(place);
    const char *failure = NULL;
    for (size_t i = 0; i < place.piece_count; i++) {
        const char *own = place_failure(place.pieces[i].place);
        if (!own)
            return NULL;
        failure = failure == IN_VECTOR_REGISTER ? failure : own;
    }
    return failure;
}

uint64_t place_registers(const struct arch *arch, struct place place)
{
    uint64_t registers = ir_cells(place.ir);
    for (size_t i = 0; i < place.piece_count; i++)
        registers |= place_registers(arch, place.pieces[i].place);
    return registers & low_mask(arch->program_counter) & ~(UINT64_C(1) << arch->stack_pointer);
}

void place_describe(const struct arch *arch, struct place place, struct text *out)
{
    switch (place.kind) {
    case PLACE_VALUE:
        text_add(out, place.ir->kind == IR_CONSTANT ? "constant " : "");
        ir_describe(arch, place.ir, out);
        break;
    case PLACE_MEMORY:
        text_add_char(out, '[');
        ir_describe(arch, place.ir, out);
        text_add_char(out, ']');
        break;
    case PLACE_BYTES:
        text_add(out, "constant");
        break;
    case PLACE_PIECES:
        for (size_t i = 0; i < place.piece_count; i++) {
            text_add(out, i ? ", " : "pieces: ");
            place_describe(arch, place.pieces[i].place, out);
        }
        break;
    case PLACE_IMPLICIT_POINTER:
        text_add(out, "points to ");
        place_describe(arch, *place.pointee, out);
        break;
    }
}
