/* A local of an async fn that lives across an await is *saved*: its only home is a slot in the
 * future. Optimizing, newer versions of rustc give such a local no location, but the future's type
 * still lists its slot. */
#pragma once

#include "symdb/values/place.h"

/* `place` is what DWARF says of the variable. If that is nothing, gives its slot where it has one.
 * Either way, withholds a slot that the code around the site shows may be out of date. */
struct place rust_saved_local(struct context *cx, struct die variable, struct place place);
