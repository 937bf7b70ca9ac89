/* For tracers that find a site by a symbol of the file itself, and take the kernel's return probe
 * for a return: wprof and the OpenTelemetry profiler. */
#pragma once

#include "symdb/export/format.h"

/* Whether the tracer, given the symbol's name, would find that very symbol. */
typedef bool symbol_test(const struct symbol_table *table, const struct table_symbol *symbol);

/* For export_format.read_symbols. */
void read_own_symbols(struct export_file *file, const char *path);
/* The test that both tracers need at least. They look only at plain functions, so not at an
 * IFUNC's symbol, and they know no versions. */
bool is_unique_function(const struct symbol_table *table, const struct table_symbol *symbol);

/* The name of the site's function if that passes the test, else an alias that does, or NULL. It
 * belongs to the event's file. */
const char *find_entry_name(const struct export_event *event, symbol_test *suits);
/* Why find_entry_name has found none. */
const char *explain_no_entry_name(const struct export_event *event);

/* For a probe that the tracer puts on the function's first instruction, wherever the site is: why
 * that would go wrong, or NULL. */
const char *check_first_instruction(const struct site *site);
/* One return probe stands for all the exits of a function, so only the first is written. */
bool is_further_exit(const struct site *site);
