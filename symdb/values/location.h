/* Where a variable is at one site. A location is never borrowed from another address. */
#pragma once

#include "symdb/values/place.h"

extern const char NO_FRAME[];

struct place variable_place(struct context *cx, struct die variable);
/* The same before the language's convention has had its say. */
struct place variable_place_by_dwarf(struct context *cx, struct die variable);
/* The same as it is just before another instruction of the subprogram runs. */
struct place variable_place_before(struct context *cx, struct die variable,
                                   const struct insn *insn);
/* The canonical frame address of the physical function. */
const struct ir *context_cfa(struct context *cx);
const struct ir *context_frame_base(struct context *cx);
/* Whether the stack or frame pointer is where the body of the function has it. */
bool frame_register_is_set(struct context *cx, uint64_t number);
/* What a tree over registers gave when the physical function was entered. */
const struct ir *value_at_entry(struct context *cx, const struct ir *value);
