/* Rust promises no convention. The other rust_*.c files have what rustc does. */
#include "symdb/values/lang/convention.h"
#include "symdb/values/lang/rust_doubts.h"
#include "symdb/values/lang/rust_futures.h"
#include "symdb/values/lang/rust_parameters.h"
#include "symdb/values/lang/rust_results.h"
#include "symdb/values/lang/rust_saved_locals.h"
#include "symdb/values/lang/rust_stack_arguments.h"
#include "symdb/values/lang/view_rust_io_error.h"
#include "symdb/values/released_frame.h"
#include "symdb/values/stale_vectors.h"
#include "symdb/values/unwritten_slots.h"

static struct place variable(struct context *cx, struct die die, struct place by_dwarf)
{
    struct place place = without_stale_vectors(cx, die, by_dwarf);
    place = without_released_frame(cx, die, place);
    place = rust_with_future_found(cx, place);
    place = rust_with_address_loaded(cx, place);
    place = rust_without_unused_arguments(cx, place);
    place = rust_without_doubtful_parts(cx, die, place);
    place = without_unwritten_slots(cx, place);
    place = rust_saved_local(cx, die, place);
    return rust_parameter(cx, die, place);
}

const struct convention RUST_CONVENTION = {
    .result = rust_result,
    .variable = variable,
    .argument = c_argument_word,
    .result_vectors = 2,
    .member = rust_io_error_member,
    .futures = &RUST_FUTURES,
    .checks_results_at_tail_calls = true,
};
