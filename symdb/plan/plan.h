/* The plan: all that passes from symdb to the runner. It is plain data with no need of DWARF.
 * Records refer to each other by position, and to strings by their number in `strings`. */
#pragma once

#include "bpf/fetch.h"
#include "symdb/base/addr.h"
#include "symdb/base/table.h"

enum plan_mode {
    PLAN_EVENTS,
    PLAN_COUNT,
    PLAN_HISTOGRAM
};

/* A shape says how to show a value. It reads from a window of bytes: the chunk in its own `slot`
 * if it has one, and else its parent's window. */
enum shape_kind {
    SHAPE_MISSING, /* `string` is the reason */
    SHAPE_ELIDED,  /* past a limit */
    SHAPE_LABEL,   /* `string` is a bare word */
    SHAPE_LITERAL, /* `string` is a constant string */
    /* `size` bits at `offset`: */
    SHAPE_SIGNED,
    SHAPE_UNSIGNED,
    SHAPE_BOOL,
    SHAPE_POINTER,
    SHAPE_FLOAT,
    SHAPE_ENUM,    /* fields give the names of values; signed if SHAPE_IS_SIGNED */
    SHAPE_CHARS,   /* at most `count` bytes at `offset`, up to a NUL */
    SHAPE_TEXT,    /* the whole window, or `count` bytes of it if that is not 0 */
    SHAPE_ARRAY,   /* at most `count` of shape `element`, `size` bytes apart from `offset` on */
    SHAPE_STRUCT,  /* fields */
    SHAPE_TUPLE,   /* fields */
    SHAPE_LIST,    /* fields; with a slot, its chunk says how many there are */
    SHAPE_CHOICE,  /* the field whose value is in the chunk, else one without a name */
    SHAPE_VARIANT, /* one field: its name, and what it holds */
    SHAPE_ORIGIN,  /* the values of the pair's start whose field has this `position` as its value */
    SHAPE_KINDS,
};

enum shape_flag {
    SHAPE_IS_CUT = 1,
    SHAPE_IS_SIGNED = 2
};

struct shape {
    uint8_t kind, flags;
    char format; /* 'x' or 'c' for a number, else 0 */
    uint8_t unused;
    uint32_t slot;   /* 0 for none */
    uint32_t offset; /* in bits */
    uint32_t size;
    union {
        uint32_t string;
        uint32_t element;     /* the shape of each */
        uint32_t first_field; /* of `count` */
        uint32_t position;    /* of an expression in its probe */
    };
    uint32_t count;
};

struct plan_field {
    uint32_t name, shape;
    uint64_t value;
};

struct plan_file {
    uint32_t path, build_id; /* the build-id is "" if it has none */
    uint64_t code_hash;      /* then this stands in for it */
    uint32_t machine;
    /* The semaphores' page is mapped twice until the file is relocated, and the kernel would raise
     * the wrong copy. They are attached when the process reaches the file's SITE_PAUSES site. */
    uint32_t has_late_semaphores;
};

enum plan_site_flag {
    SITE_REPORTS = 1, /* else it only prepares for another site */
    SITE_ENDS_SPAN = 2,
    SITE_ENDS_CALL = 4,
    SITE_PAUSES = 8,
    SITE_MEASURES_TIME = 16,
    SITE_ENDS_EARLY = 32, /* at a tail call that is not followed */
    SITE_IN_CALLER = 64,  /* at a return address: its first caller has really called it */
};

struct plan_site {
    link_addr address, attach_address;
    struct file_offset offset, attach_offset, semaphore;
    uint8_t bytes[15], length; /* of the instruction that is attached to */
    uint32_t file, probe, flags;
    uint32_t function, source, line;
    uint32_t marker;                     /* "provider:name", or "" */
    uint32_t first_caller, caller_count; /* that its function is inlined in, innermost first */
    uint32_t first_op, op_count;
    uint32_t first_value, value_count; /* fields, whose values are their expressions' positions */
    uint32_t payload;                  /* the most bytes that its chunks take */
    uint32_t slots;                    /* the highest that it uses */
    uint32_t approximate;              /* the reason, or "". The first release ignores this word */
};

struct plan_caller {
    uint32_t function, source, line;
};

struct plan_probe {
    uint32_t text, point; /* as typed: all of it, and its point */
    uint32_t measure;     /* what its histogram is of */
    uint32_t is_by_line;
};

struct plan {
    enum plan_mode mode;
    struct string_set strings; /* number 0 is "" */
    VEC(struct plan_file) files;
    VEC(struct plan_probe) probes;
    VEC(struct plan_site) sites; /* by file and attach_offset, and there in the order to run them */
    VEC(struct plan_caller) callers;
    VEC(struct fetch_op) ops;
    VEC(struct shape) shapes; /* each refers only to earlier ones */
    VEC(struct plan_field) fields;
    VEC(int) descriptors; /* of the very files that were resolved, by position in `files` */
};

void plan_init(struct plan *plan, enum plan_mode mode);
void plan_deinit(struct plan *plan);
/* NULL counts as "". */
uint32_t plan_add_string(struct plan *plan, const char *string);

static inline const char *plan_string(const struct plan *plan, uint32_t number)
{
    return number < plan->strings.strings.count ? plan->strings.strings.at[number] : "";
}
