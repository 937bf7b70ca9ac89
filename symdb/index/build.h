/* Builds an index on all cores. */
#pragma once

#include "symdb/files/debug_files.h"

/* `source` is as debug_files_load left it. The result is from malloc. */
struct bytes index_build(struct debug_files *files, const struct dw_source *source);
/* Of the `count` units, which are borrowed, the first `main_count` are the main file's and the rest
 * the supplementary file's. */
void source_set_units(struct dw_source *source, const struct dw_place *units, size_t count,
                      size_t main_count);
