/* Numbers of up to 128 bits as text that loses nothing. */
#pragma once

#include "symdb/base/text.h"

void add_integer(struct text *out, unsigned __int128 value, bool is_signed);
/* With "0x". */
void add_wide_hex(struct text *out, unsigned __int128 value);
/* With the fewest digits that read back as the same float of so many bits; or nan, inf or -inf. */
void add_float(struct text *out, long double value, unsigned bits);
/* "1.25 ms" */
void add_duration(struct text *out, long double nanoseconds);
