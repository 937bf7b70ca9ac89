/* Probes as other tracers take them. What a tracer can't express is refused, never approximated. */
#pragma once

#include "symdb/sites/targets.h"

struct export_format;

struct symdb_error *export_find_format(const char *name, const struct export_format **format);
/* Appends to `out`, which is of no use after an error. */
struct symdb_error *export_probes(struct symdb *db, const struct export_format *format,
                                  const char *const *probes, size_t count, struct text *out);
