/* The frame of the call in progress at a site. Trees belong to the context's arena. */
#pragma once

#include "symdb/values/place.h"

/* The reason for a value that is in a frame which is not yet, or no longer, there. */
extern const char NO_FRAME[];

/* The canonical frame address (CFA) of the subprogram: the stack pointer before it was called. */
const struct ir *context_cfa(struct context *cx);
/* The subprogram's DW_AT_frame_base, which DW_OP_fbreg counts from. */
const struct ir *context_frame_base(struct context *cx);
/* If the address is a fixed distance from the CFA at the site, gives that. */
bool frame_offset(struct context *cx, const struct ir *address, int64_t *offset);
/* Whether the address is a fixed distance from the stack pointer or the frame pointer. */
bool counts_from_frame_register(const struct arch *arch, const struct ir *address);
/* Whether the stack or frame pointer is where the body of the function has it. */
bool frame_register_is_set(struct context *cx, uint64_t number);
/* An argument that came on the stack is in place throughout, also where LLVM's frame base is not.
 * NULL unless `location` is the slot of such an argument. */
const struct ir *incoming_slot_address(struct context *cx, struct attr location);
/* What a tree over registers gave when the subprogram was entered. */
const struct ir *value_at_entry(struct context *cx, const struct ir *value);
