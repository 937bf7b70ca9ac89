/* Internet addresses as text. */
#pragma once

#include "symdb/base/cursor.h"
#include "symdb/base/text.h"

/* `bytes` are those of a SHAPE_IP_ADDRESS. False if there are not as many as one of its forms has.
 */
bool add_ip_address(struct text *out, struct bytes bytes);
