/* What the listing commands print with: an aligned table, or under --json an object on each line.
 */
#pragma once

#include "cli/cli.h"
#include "cli/print/json.h"

enum {
    MOST_COLUMNS = 8
};

/* Initialize it with listing_for; listing_end prints what is left and frees it. */
struct listing {
    bool is_json, uses_color;
    struct json json;
    struct text scratch; /* for the object or the cell in hand */

    struct text cells; /* of the table, each ending in NUL, and each row in a newline */
    size_t widths[MOST_COLUMNS];
    size_t column, rows;

    bool has_several_files;
    const char *last_path;
};

struct listing listing_for(const struct invocation *in);
void listing_end(struct listing *listing);

/* Returns the writer to add the members with. */
struct json *listing_begin_object(struct listing *listing);
/* Prints it. */
void listing_end_object(struct listing *listing);
/* "function", "file" and "line". */
void json_frame(struct json *json, struct symdb_frame frame);

/* Foreign text is escaped. Numbers align right. NULL is an empty cell. */
void table_cell(struct listing *listing, const char *text);
void table_format(struct listing *listing, const char *format, ...) PRINTF(2, 3);
/* "0x1f" */
void table_hex(struct listing *listing, uint64_t number);
/* "file:line", or an empty cell. */
void table_source(struct listing *listing, const char *file, unsigned line);
void table_end_row(struct listing *listing);
/* Ends the table so far, and prints a line above the next. */
void table_heading(struct listing *listing, const char *format, ...) PRINTF(2, 3);
/* A heading wherever the rows move on to another binary, if there are several. */
void table_file(struct listing *listing, const char *path);
