/* Other tools' spellings of points. */
#pragma once

#include "symdb/probe/probe.h"

/* If `*text` is one, replaces it by symtap's own, and sets what that can't say in `point`. */
struct symdb_error *dialect_translate(struct arena *arena, const char **text, struct point *point);
