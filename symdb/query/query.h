/* The questions that only the command line asks. As in symdb.h, what a callback is given lives
 * until it returns. */
#pragma once

#include "symdb/base/error.h"

struct source_file {
    const char *path, *file;
};
struct symdb_error *query_files(struct symdb *db, const char *glob,
                                void (*visit)(void *, const struct source_file *), void *context);

/* One probeable line of one function. */
struct source_line {
    const char *path;
    struct symdb_frame at;
    const struct line_site {
        uint64_t offset, address;
    } * sites;
    size_t site_count;
    const char *approximate; /* as in a symdb_site */
    const char *source;      /* all of the file's text, or NULL */
};
/* `subject` is FUNC or FILE, perhaps with :A-B. Lines come by file and number. */
struct symdb_error *query_lines(struct symdb *db, const char *subject,
                                void (*visit)(void *, const struct source_line *), void *context);

struct marker_argument {
    const char *operand, *location;
    unsigned size;
    bool is_signed, is_float, readable;
    const char *variable, *type; /* that DWARF has in the same place, or NULL */
};

struct marker_site {
    const char *provider, *name;
    struct symdb_site site;
    const struct marker_argument *arguments;
    size_t argument_count;
};
struct symdb_error *query_markers(struct symdb *db, const char *glob,
                                  void (*visit)(void *, const struct marker_site *), void *context);

struct type_member {
    const char *name, *type;
    uint64_t offset, size; /* an enumerator's value is in `offset` */
    unsigned bit_offset, bit_size, depth;
    const char *kind; /* "member", "base", "virtual base", "static", "variant" or "enumerator" */
};

struct type_layout {
    const char *path, *name, *resolved, *file;
    unsigned line;
    uint64_t size;
    bool is_signed;
    const struct type_member *members;
    size_t member_count;
};
struct symdb_error *query_type(struct symdb *db, const char *name,
                               void (*visit)(void *, const struct type_layout *), void *context);

struct instruction {
    const char *path, *subprogram;
    struct symdb_frame at;
    uint64_t address, offset, entry;
    const uint8_t *bytes;
    unsigned length;
    const char *text;
    const char *refusal; /* why it can't be probed, or NULL */
    bool is_emulated;
};
struct symdb_error *query_instructions(struct symdb *db, const char *function,
                                       void (*visit)(void *, const struct instruction *),
                                       void *context);

struct module_info {
    const char *path, *build_id, *architecture, *kind;
    const char *symbols, *dwarf, *alt, *package; /* where each came from, or NULL */
    const char *const *tried;
    size_t tried_count;
    size_t units, functions, inlined, files, types, globals, markers, index_size;
    bool was_cached;
};
/* Loading a target is what builds its index. */
void query_info(struct symdb *db, void (*visit)(void *, const struct module_info *), void *context);
