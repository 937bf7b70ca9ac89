/* What the listing commands print with: aligned tables, and JSON objects. */
#pragma once

#include "cli/cli.h"

/* Initialize it with listing_for; listing_end prints what is left and frees it. */
struct listing {
    bool json, color;
    struct text line;  /* of JSON */
    struct text cells; /* of the table, each ending in NUL, and each row in a newline */
    size_t widths[8], rows;
    size_t column; /* or in JSON, the depth */
    const char *last_path;
    bool has_several_files;
};

struct listing listing_for(const struct invocation *in);
void listing_end(struct listing *listing);

/* Foreign text is escaped. Numbers align right. */
void table_cell(struct listing *listing, const char *text);
void table_format(struct listing *listing, const char *format, ...) PRINTF(2, 3);
/* "file:line", or an empty cell. */
void table_source(struct listing *listing, const char *file, unsigned line);
void table_end_row(struct listing *listing);
/* Ends the table so far, and prints a line above the next. */
void table_heading(struct listing *listing, const char *format, ...) PRINTF(2, 3);
/* A heading wherever the rows move on to another binary, if there are several. */
void table_file(struct listing *listing, const char *path);

/* `key` is NULL inside an array and for the outermost object, whose end prints the line. */
void json_open(struct listing *listing, const char *key, char bracket);
void json_close(struct listing *listing, char bracket);
void json_string(struct listing *listing, const char *key, const char *value);
void json_number(struct listing *listing, const char *key, uint64_t value);
/* null unless `known`. */
void json_optional(struct listing *listing, const char *key, uint64_t value, bool known);
void json_bool(struct listing *listing, const char *key, bool value);
void json_raw(struct listing *listing, const char *key, const char *value);
/* function, file and line. */
void json_frame(struct listing *listing, struct symdb_frame frame);

/* sites.c: a site and its variables. */
void json_site(struct listing *listing, const struct symdb_site *site);
void list_site(void *listing, const struct symdb_site *site);
