/* Numbers of up to 128 bits as text that loses nothing. */
#pragma once

#include "symdb/base/cursor.h"
#include "symdb/base/text.h"

typedef unsigned __int128 wide;

/* False if they are not all there. */
bool read_bits(struct bytes bytes, uint64_t offset, unsigned bits, wide *value);
wide extend_sign(wide value, unsigned bits);
void add_integer(struct text *out, wide value, bool is_signed);
void add_wide_hex(struct text *out, wide value);
/* With the fewest digits that read back the same. JSON has no NaN or infinity, so there they are
 * strings. */
void add_float(struct text *out, wide value, unsigned bits, bool json);
/* "1.25 ms" */
void add_duration(struct text *out, long double nanoseconds);
