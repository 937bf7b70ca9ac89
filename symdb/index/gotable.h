/* The function and line table that the Go runtime keeps in every binary, stripped or not.
 * This is the layout of Go 1.18 and later. */
#pragma once

#include "symdb/files/elf_file.h"

/* Where a table lies, and what its offsets of code count from: see gomodule.h. */
struct go_place {
    link_addr table, text;
};

struct go_table {
    uint64_t count;   /* of functions */
    unsigned quantum; /* the unit of differences between addresses */
    link_addr text;
    struct bytes names, units, files, values, functions;
};

struct go_function {
    struct range range;
    const char *name;
    uint32_t depths_at, files_at, lines_at; /* offsets into `values`, or 0 */
    uint32_t unit;                          /* where its file numbers start in `units` */
};

struct go_row {
    link_addr address;
    const char *file;
    uint32_t line;
};
typedef VEC(struct go_row) go_rows;

/* False if there is none at that place. All that follows points into the file. */
bool go_table_init(struct go_table *table, const struct elf_file *file, struct go_place place);
/* Where a function starts. An index of `count` gives the end of the last. */
link_addr go_table_entry(const struct go_table *table, uint64_t index);
bool go_table_function(const struct go_table *table, uint64_t index, struct go_function *function);
/* How far the stack pointer is below its value at the entry. */
bool go_table_depth(const struct go_table *table, const struct go_function *function,
                    link_addr address, uint32_t *depth);
/* Appends a row wherever the file or line changes. */
void go_table_rows(const struct go_table *table, const struct go_function *function, go_rows *rows);
