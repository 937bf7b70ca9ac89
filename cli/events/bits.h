/* Numbers of up to 128 bits, from the bytes of the traced program. */
#pragma once

#include "symdb/base/cursor.h"

/* `offset` is in bits. False if they are not all there. */
bool read_bits(struct bytes bytes, uint64_t offset, unsigned bits, unsigned __int128 *value);
unsigned __int128 extend_sign(unsigned __int128 value, unsigned bits);
/* An IEEE float of 16, 32, 64 or 128 bits, or the x87's of 80. NaN for any other size. */
long double float_from_bits(unsigned __int128 value, unsigned bits);
