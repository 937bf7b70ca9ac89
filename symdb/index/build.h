/* Builds an index on all cores. */
#pragma once

#include "symdb/files/debug_files.h"

/* `source` is as debug_files_load left it. The result is from malloc. */
struct bytes index_build(struct debug_files *files, const struct dw_source *source);
