/* What each tracer's writer provides. Its functions return NULL, or why the tracer can't do it. */
#pragma once

#include "symdb/export/bpftrace_target.h"
#include "symdb/values/place.h"

struct export_value {
    const char *name;    /* an identifier, unique at its site */
    const struct ir *ir; /* the number, extended to 64 bits, or the address of the text */
    enum {
        EXPORT_UNSIGNED,
        EXPORT_SIGNED,
        EXPORT_HEX,
        EXPORT_STRING
    } style;
};

/* What the writers read once for all the sites of a file. */
struct export_file {
    const struct module *module;
    struct symbol_table symbols;
    struct bpftrace_hosts bpftrace_hosts;
};

struct export_site {
    const struct site *site;
    const struct module *module;
    const struct export_file *file;
    const char *path, *event; /* the event is an identifier, unique in the output */
    unsigned number;          /* in the output, from 1 */
    struct file_offset offset;
    unsigned value_count, string_count;       /* so far; strings are values too */
    struct text values, arguments, condition; /* the writer's own, for `finish` */
};

struct export_format {
    const char *name;
    const char *unquotable; /* the characters that a path can't have */
    bool has_semaphores;
    /* NULL if it needs no symbols. */
    void (*read_symbols)(struct export_file *file, const char *path);
    /* NULL if there are no values. Leaves the site as it was if it refuses. */
    const char *(*add_value)(struct export_site *at, const struct export_value *value);
    /* NULL if there are no conditions. */
    const char *(*add_condition)(struct export_site *at, const struct ir *truth);
    const char *(*finish)(struct export_site *at, struct text *out);
};

extern const struct export_format EXPORT_TRACEFS, EXPORT_PERF, EXPORT_BPFTRACE, EXPORT_WPROF,
    EXPORT_OTEL;

/* A value as `bits` bits of `source`, from bit `shift` on. */
struct export_field {
    const struct ir *source;
    unsigned bits, shift;
    char letter;   /* 'u', 's' or 'x' */
    bool is_whole; /* the low 1, 2, 4 or 8 bytes */
};

/* pieces.c */
struct export_field export_field_of(const struct export_value *value);
/* As the kernel's pt_regs has it, or NULL if the tree is no general register. */
const char *export_register(const struct arch *arch, const struct ir *node);
void export_shell_word(struct text *out, const char *word);
