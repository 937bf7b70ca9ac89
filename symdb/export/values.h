/* Evaluates a probe's condition and values at one site, and hands the trees to the writer. */
#pragma once

#include "symdb/export/format.h"
#include "symdb/probe/probe.h"

/* A value that the probe names must be exported, or this fails. One that comes with a group such as
 * $vars, or by default, is left out with a warning. The trees and names belong to `arena`. */
struct symdb_error *export_condition_and_values(struct export_event *event,
                                                const struct probe *probe, struct arena *arena);
