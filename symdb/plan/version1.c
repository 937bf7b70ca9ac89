/* Version 1 is frozen: released plans use the records and numbers of this file, so they must never
 * change. When the model in plan.h does, only the conversions follow it. */
#include "symdb/plan/version1.h"

/* The records. Strings are numbers, and so are references to other records. */

struct v1_file {
    uint32_t path, build_id;
    uint64_t code_hash;
    uint32_t machine, has_late_semaphores;
};

struct v1_probe {
    uint32_t text, point, measure, is_by_line;
};

struct v1_site {
    uint64_t address, attach_address;
    uint64_t offset, attach_offset, semaphore;
    uint8_t bytes[15], length;
    uint32_t file, probe, flags;
    uint32_t function, source, line, marker;
    uint32_t first_caller, caller_count;
    uint32_t first_op, op_count;
    uint32_t first_value, value_count;
    uint32_t payload, slots;
    uint32_t approximate; /* symtap 0.1.0 ignores this word */
};

struct v1_caller {
    uint32_t function, source, line;
};

struct v1_op {
    uint8_t code, dst, a, b;
    uint16_t slot, size;
    uint32_t tag, span;
    uint64_t imm;
};

struct v1_shape {
    uint8_t kind, flags, format, unused;
    uint32_t slot, offset, size;
    uint32_t reference; /* a string, a shape, a first field or a position, by its kind */
    uint32_t count;
};

struct v1_field {
    uint32_t name, shape;
    uint64_t value;
};

_Static_assert(sizeof(struct v1_file) == 24 && sizeof(struct v1_probe) == 16 &&
                   sizeof(struct v1_site) == 120 && sizeof(struct v1_caller) == 12 &&
                   sizeof(struct v1_op) == 24 && sizeof(struct v1_shape) == 24 &&
                   sizeof(struct v1_field) == 16,
               "the records have no padding");
_Static_assert(FETCH_FLAGS == 33 && FETCH_ZERO == 34 && FETCH_BIAS == 35 && FETCH_FIRST_FREE == 36,
               "cells keep their numbers; to move one, convert them in write_op and read_op");

/* The numbers. Each table gives the model's constant for a number in the file. */

// clang-format off
static const uint8_t MODES[] = {[0] = PLAN_EVENTS, [1] = PLAN_COUNT, [2] = PLAN_HISTOGRAM};

static const uint8_t OPERATIONS[] = {
    [0] = FETCH_ADD,           [1] = FETCH_SUB,             [2] = FETCH_MUL,
    [3] = FETCH_DIV_U,         [4] = FETCH_DIV_S,           [5] = FETCH_MOD_U,
    [6] = FETCH_AND,           [7] = FETCH_OR,              [8] = FETCH_XOR,
    [9] = FETCH_SHL,           [10] = FETCH_SHR,            [11] = FETCH_SAR,
    [12] = FETCH_EQ,           [13] = FETCH_NE,             [14] = FETCH_LT_U,
    [15] = FETCH_LT_S,         [16] = FETCH_SIGN_EXTEND,    [17] = FETCH_SECOND,
    [18] = FETCH_LOAD,         [19] = FETCH_CONTEXT,        [20] = FETCH_FAIL,
    [21] = FETCH_KNOWN,        [22] = FETCH_SKIP_UNLESS,    [23] = FETCH_STOP_UNLESS,
    [24] = FETCH_REQUIRE,      [25] = FETCH_COUNT,          [26] = FETCH_FRAME,
    [27] = FETCH_SAVE,         [28] = FETCH_RECALL,         [29] = FETCH_FORGET,
    [30] = FETCH_SAVE_CHUNKS,  [31] = FETCH_RESTORE_CHUNKS, [32] = FETCH_PUT_WORDS,
    [33] = FETCH_PUT_MEMORY,   [34] = FETCH_PUT_STRING,     [35] = FETCH_MEASURE,
    [36] = FETCH_PAUSE,
};

static const uint8_t CONTEXTS[] = {
    [0] = FETCH_TIME,     [1] = FETCH_PID,       [2] = FETCH_TID,
    [3] = FETCH_COMM_LOW, [4] = FETCH_COMM_HIGH, [5] = FETCH_THREAD_POINTER,
};

static const uint8_t COUNTERS[] = {
    [0] = FETCH_LOST,   [1] = FETCH_UNDECIDED,  [2] = FETCH_UNPAIRED,
    [3] = FETCH_UNSEEN, [4] = FETCH_TABLE_FULL, [5] = FETCH_UNMEASURED,
};

static const uint8_t SHAPES[] = {
    [0] = SHAPE_MISSING, [1] = SHAPE_ELIDED,   [2] = SHAPE_LABEL,   [3] = SHAPE_LITERAL,
    [4] = SHAPE_SIGNED,  [5] = SHAPE_UNSIGNED, [6] = SHAPE_BOOL,    [7] = SHAPE_POINTER,
    [8] = SHAPE_FLOAT,   [9] = SHAPE_ENUM,     [10] = SHAPE_CHARS,  [11] = SHAPE_TEXT,
    [12] = SHAPE_ARRAY,  [13] = SHAPE_STRUCT,  [14] = SHAPE_TUPLE,  [15] = SHAPE_LIST,
    [16] = SHAPE_CHOICE, [17] = SHAPE_VARIANT, [18] = SHAPE_ORIGIN,
};

/* These two are by the position of a bit in the file. Other bits are ignored. */
static const uint8_t SHAPE_FLAGS[] = {[0] = SHAPE_IS_CUT, [1] = SHAPE_IS_SIGNED};
static const uint8_t SITE_FLAGS[] = {
    [0] = SITE_REPORTS,       [1] = SITE_ENDS_SPAN,  [2] = SITE_ENDS_CALL, [3] = SITE_PAUSES,
    [4] = SITE_MEASURES_TIME, [5] = SITE_ENDS_EARLY, [6] = SITE_IN_CALLER,
};
// clang-format on

enum {
    /* What a number or a constant becomes if its table lacks it. plan_flaw refuses it. */
    UNKNOWN = UINT8_MAX
};

#define TABLE(array) ((struct bytes){.data = array, .size = sizeof(array)})

static uint8_t to_number(struct bytes table, unsigned constant)
{
    const uint8_t *found = memchr(table.data, (int)constant, table.size);
    return found ? (uint8_t)(found - table.data) : UNKNOWN;
}

static uint8_t to_constant(struct bytes table, uint64_t number)
{
    return number < table.size ? table.data[number] : UNKNOWN;
}

static uint32_t to_bits(struct bytes table, uint32_t flags)
{
    uint32_t bits = 0;
    for (unsigned bit = 0; bit < table.size; bit++)
        if (flags & table.data[bit])
            bits |= 1U << bit;
    return bits;
}

static uint32_t to_flags(struct bytes table, uint32_t bits)
{
    uint32_t flags = 0;
    for (unsigned bit = 0; bit < table.size; bit++)
        if (bits & 1U << bit)
            flags |= table.data[bit];
    return flags;
}

/* The conversions, a pair for each record. */

static struct v1_file write_file(const struct plan_file *file)
{
    return (struct v1_file){
        .path = file->path,
        .build_id = file->build_id,
        .code_hash = file->code_hash,
        .machine = file->machine,
        .has_late_semaphores = file->has_late_semaphores,
    };
}

static struct plan_file read_file(const struct v1_file *record)
{
    return (struct plan_file){
        .path = record->path,
        .build_id = record->build_id,
        .code_hash = record->code_hash,
        .machine = record->machine,
        .has_late_semaphores = record->has_late_semaphores != 0,
    };
}

static struct v1_probe write_probe(const struct plan_probe *probe)
{
    return (struct v1_probe){
        .text = probe->text,
        .point = probe->point,
        .measure = probe->measure,
        .is_by_line = probe->is_by_line,
    };
}

static struct plan_probe read_probe(const struct v1_probe *record)
{
    return (struct plan_probe){
        .text = record->text,
        .point = record->point,
        .measure = record->measure,
        .is_by_line = record->is_by_line != 0,
    };
}

static struct v1_site write_site(const struct plan_site *site)
{
    struct v1_site record = {
        .address = site->address,
        .attach_address = site->attach_address,
        .offset = site->offset.bytes,
        .attach_offset = site->attach_offset.bytes,
        .semaphore = site->semaphore.bytes,
        .length = site->length,
        .file = site->file,
        .probe = site->probe,
        .flags = to_bits(TABLE(SITE_FLAGS), site->flags),
        .function = site->function,
        .source = site->source,
        .line = site->line,
        .marker = site->marker,
        .first_caller = site->first_caller,
        .caller_count = site->caller_count,
        .first_op = site->first_op,
        .op_count = site->op_count,
        .first_value = site->first_value,
        .value_count = site->value_count,
        .payload = site->payload,
        .slots = site->slots,
        .approximate = site->approximate,
    };
    memcpy(record.bytes, site->bytes, sizeof(record.bytes));
    return record;
}

static struct plan_site read_site(const struct v1_site *record)
{
    struct plan_site site = {
        .address = record->address,
        .attach_address = record->attach_address,
        .offset.bytes = record->offset,
        .attach_offset.bytes = record->attach_offset,
        .semaphore.bytes = record->semaphore,
        .length = record->length,
        .file = record->file,
        .probe = record->probe,
        .flags = to_flags(TABLE(SITE_FLAGS), record->flags),
        .function = record->function,
        .source = record->source,
        .line = record->line,
        .marker = record->marker,
        .first_caller = record->first_caller,
        .caller_count = record->caller_count,
        .first_op = record->first_op,
        .op_count = record->op_count,
        .first_value = record->first_value,
        .value_count = record->value_count,
        .payload = record->payload,
        .slots = record->slots,
        .approximate = record->approximate,
    };
    memcpy(site.bytes, record->bytes, sizeof(record->bytes));
    return site;
}

static struct v1_caller write_caller(const struct plan_caller *caller)
{
    return (struct v1_caller){
        .function = caller->function,
        .source = caller->source,
        .line = caller->line,
    };
}

static struct plan_caller read_caller(const struct v1_caller *record)
{
    return (struct plan_caller){
        .function = record->function,
        .source = record->source,
        .line = record->line,
    };
}

static struct v1_op write_op(const struct fetch_op *op)
{
    struct v1_op record = {
        .code = to_number(TABLE(OPERATIONS), op->code),
        .dst = op->dst,
        .a = op->a,
        .b = op->b,
        .slot = op->slot,
        .size = op->size,
        .tag = op->tag,
        .span = op->span,
        .imm = op->imm,
    };

    if (op->code == FETCH_CONTEXT)
        record.size = to_number(TABLE(CONTEXTS), op->size);
    if (op->code == FETCH_COUNT)
        record.size = to_number(TABLE(COUNTERS), op->size);
    return record;
}

static struct fetch_op read_op(const struct v1_op *record)
{
    struct fetch_op op = {
        .code = to_constant(TABLE(OPERATIONS), record->code),
        .dst = record->dst,
        .a = record->a,
        .b = record->b,
        .slot = record->slot,
        .size = record->size,
        .tag = record->tag,
        .span = record->span,
        .imm = record->imm,
    };

    if (op.code == FETCH_CONTEXT)
        op.size = to_constant(TABLE(CONTEXTS), record->size);
    if (op.code == FETCH_COUNT)
        op.size = to_constant(TABLE(COUNTERS), record->size);
    return op;
}

static struct v1_shape write_shape(const struct shape *shape)
{
    return (struct v1_shape){
        .kind = to_number(TABLE(SHAPES), shape->kind),
        .flags = (uint8_t)to_bits(TABLE(SHAPE_FLAGS), shape->flags),
        .format = (uint8_t)shape->format,
        .slot = shape->slot,
        .offset = shape->offset,
        .size = shape->size,
        .reference = shape->string /* or another member of its union */,
        .count = shape->count,
    };
}

static struct shape read_shape(const struct v1_shape *record)
{
    return (struct shape){
        .kind = to_constant(TABLE(SHAPES), record->kind),
        .flags = (uint8_t)to_flags(TABLE(SHAPE_FLAGS), record->flags),
        .format = (char)record->format,
        .slot = record->slot,
        .offset = record->offset,
        .size = record->size,
        .string = record->reference,
        .count = record->count,
    };
}

static struct v1_field write_field(const struct plan_field *field)
{
    return (struct v1_field){
        .name = field->name,
        .shape = field->shape,
        .value = field->value,
    };
}

static struct plan_field read_field(const struct v1_field *record)
{
    return (struct plan_field){
        .name = record->name,
        .shape = record->shape,
        .value = record->value,
    };
}

/* The file. Each table is a count, and then so many records. */

static void write_word(struct text *out, size_t value)
{
    uint32_t word = (uint32_t)value;
    text_add_bytes(out, &word, sizeof(word));
}

static uint64_t read_word(struct cursor *body)
{
    return cursor_uint(body, sizeof(uint32_t));
}

#define WRITE_TABLE(out, table, record_type, convert)                                              \
    do {                                                                                           \
        write_word(out, (table)->count);                                                           \
        vec_each (item, table) {                                                                   \
            record_type record = convert(item);                                                    \
            text_add_bytes(out, &record, sizeof(record));                                          \
        }                                                                                          \
    } while (0)

/* The records are copied out because they are not aligned in the file. */
#define READ_TABLE(body, table, record_type, convert)                                              \
    do {                                                                                           \
        record_type record;                                                                        \
        struct bytes records = cursor_take(body, read_word(body) * sizeof(record));                \
        (table)->room = records.size / sizeof(record);                                             \
        (table)->at = must_calloc((table)->room, sizeof(*(table)->at));                            \
        for (size_t at = 0; at < records.size; at += sizeof(record)) {                             \
            memcpy(&record, records.data + at, sizeof(record));                                    \
            vec_push(table, convert(&record));                                                     \
        }                                                                                          \
    } while (0)

bool version1_can_hold(const struct plan *plan)
{
    vec_each (op, &plan->ops) {
        struct v1_op record = write_op(op);
        if (record.code == UNKNOWN || (op->code == FETCH_CONTEXT && record.size == UNKNOWN))
            return false;
    }

    vec_each (site, &plan->sites)
        if (to_flags(TABLE(SITE_FLAGS), to_bits(TABLE(SITE_FLAGS), site->flags)) != site->flags)
            return false;

    vec_each (shape, &plan->shapes) {
        struct v1_shape record = write_shape(shape);
        if (record.kind == UNKNOWN || read_shape(&record).flags != shape->flags)
            return false;
    }
    return true;
}

void version1_write(const struct plan *plan, struct text *out)
{
    write_word(out, to_number(TABLE(MODES), plan->mode));

    write_word(out, plan->strings.strings.count);
    vec_each (string, &plan->strings.strings)
        text_add_bytes(out, *string, strlen(*string) + 1);

    WRITE_TABLE(out, &plan->files, struct v1_file, write_file);
    WRITE_TABLE(out, &plan->probes, struct v1_probe, write_probe);
    WRITE_TABLE(out, &plan->sites, struct v1_site, write_site);
    WRITE_TABLE(out, &plan->callers, struct v1_caller, write_caller);
    WRITE_TABLE(out, &plan->ops, struct v1_op, write_op);
    WRITE_TABLE(out, &plan->shapes, struct v1_shape, write_shape);
    WRITE_TABLE(out, &plan->fields, struct v1_field, write_field);
}

const char *version1_read(struct cursor *body, struct plan *plan)
{
    uint8_t mode = to_constant(TABLE(MODES), read_word(body));

    uint64_t string_count = read_word(body);
    for (uint64_t i = 0; i < string_count && !body->failed; i++)
        if (plan_add_string(plan, cursor_string(body)) != i)
            return "a string is there twice";

    READ_TABLE(body, &plan->files, struct v1_file, read_file);
    READ_TABLE(body, &plan->probes, struct v1_probe, read_probe);
    READ_TABLE(body, &plan->sites, struct v1_site, read_site);
    READ_TABLE(body, &plan->callers, struct v1_caller, read_caller);
    READ_TABLE(body, &plan->ops, struct v1_op, read_op);
    READ_TABLE(body, &plan->shapes, struct v1_shape, read_shape);
    READ_TABLE(body, &plan->fields, struct v1_field, read_field);

    if (body->failed || cursor_left(body) || mode == UNKNOWN)
        return "its tables don't add up";
    plan->mode = mode;
    return NULL;
}
