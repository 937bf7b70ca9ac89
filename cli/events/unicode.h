/* UTF-16 and UTF-32 as UTF-8. */
#pragma once

#include "symdb/base/cursor.h"
#include "symdb/base/text.h"

/* `unit_size` is 1, 2 or 4. A surrogate without its partner is encoded as a character would be,
 * which is invalid UTF-8 and so gets escaped. False if a unit is past the last character. */
bool add_as_utf8(struct text *out, struct bytes units, unsigned unit_size, bool is_cut);
