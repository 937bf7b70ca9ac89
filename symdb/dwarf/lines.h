/* Line programs and their file tables. */
#pragma once

#include "symdb/dwarf/dwarf.h"

struct line_file {
    const char *name;
    const char *path;   /* made on first use */
    uint64_t directory; /* an index */
};

/* The header of a line program. */
struct line_table {
    struct dw_unit *unit;
    struct bytes program, operand_counts;
    uint8_t version;
    uint8_t address_step; /* minimum_instruction_length */
    uint8_t line_range, opcode_base;
    int8_t line_base;
    bool default_is_stmt;

    const char **directories;
    struct line_file *files;
    size_t directory_count, file_count;
};

struct line_row {
    link_addr address;
    uint32_t file, line, column;
    uint32_t view; /* its location view: how many rows came before it at this address */
    bool is_stmt, prologue_end, ends_sequence;
};

struct line_reader {
    const struct line_table *table;
    struct cursor program;
    struct line_row state;
};

/* Owned by the unit. NULL if it has none, or a damaged one. */
struct line_table *unit_lines(struct dw_unit *unit);
/* Normalized; within one handle, equal paths are equal pointers. NULL if there is no such file. */
const char *line_file_path(struct line_table *table, uint64_t index);
/* The path that a DW_AT_decl_file or DW_AT_call_file stands for. */
const char *attr_path(struct attr attr);

/* `position` is 0, or what lines_position gave between two sequences. */
struct line_reader lines_open(const struct line_table *table, uint64_t position);
uint64_t lines_position(const struct line_reader *reader);

/* False at the end of the program. If that is damaged, `reader->program` has failed. */
bool lines_next(struct line_reader *reader, struct line_row *row);
