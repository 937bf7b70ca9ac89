/* Selecting inside records and arrays. Places and trees belong to the context's arena. */
#pragma once

#include "symdb/base/similar.h"
#include "symdb/values/place.h"

extern const char OUT_OF_RANGE[];

struct place member_place(struct context *cx, struct place record, const struct member *member);
/* By name, through anonymous members and base classes. */
bool find_member(struct context *cx, struct place record, const char *name, struct place *place);
/* The first member, at any depth, that has this name (any, if NULL) and is a pointer to data. */
bool find_inner_pointer(struct context *cx, struct place record, const char *name,
                        struct place *place);
/* The same for a member of any type. */
bool find_inner_member(struct context *cx, struct place record, const char *name,
                       struct place *place);
/* The base class with this qualified or plain name, at any depth. */
bool find_base(struct context *cx, struct place record, const char *name, struct place *place);
/* Offers each name that find_member would find as a suggestion. */
void offer_members(struct type *record, struct similar *similar);

/* Of an array; nothing is checked against its length. */
struct place element_place(struct context *cx, struct place array, const struct ir *index);

/* Which variant of a Rust enum is the live one: a number to compare with variant_discriminant. */
const struct ir *variant_selector(struct context *cx, struct place record);
uint64_t variant_discriminant(struct type *record, const struct member *variant);
const struct ir *variant_is_live(struct context *cx, struct place record,
                                 const struct member *variant);
