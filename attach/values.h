/* Shows a record's values, by the plan's shapes. */
#pragma once

#include "attach/record.h"
#include "symdb/base/text.h"

/* Set `plan`, and `json` or `color`; leave the rest zero. */
struct value_printer {
    const struct plan *plan;
    bool json, color;
    struct text unavailable, truncated;
};

/* As text:  n=130 req->path="/cart"
 * As JSON:  "values":{...},"unavailable":{...}  and, if anything was cut,  ,"truncated":[...] */
void print_values(struct value_printer *printer, const struct record_view *record,
                  struct text *out);
/* Only the names and values, and how many. The printer is left with the other two lists. */
size_t print_bare_values(struct value_printer *printer, const struct record_view *record,
                         struct text *out);
void value_printer_deinit(struct value_printer *printer);

#define COLOR_DIM "\033[2m"
#define COLOR_NAME "\033[36m"
#define COLOR_PLACE "\033[32m"
#define COLOR_BOLD "\033[1m"
#define COLOR_TROUBLE "\033[33m"
#define COLOR_OFF "\033[0m"

/* Adds foreign text, escaped, in a colour if `color` is not NULL. */
void add_colored(struct text *out, const char *color, const char *text);
