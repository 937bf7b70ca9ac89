#include <unistd.h>

#include "cli/cli.h"
#include "symdb/compile/planner.h"
#include "symdb/plan/file.h"

static struct symdb_error *run(struct invocation *in)
{
    if (!in->output_path || (equal(in->output_path, "-") && isatty(STDOUT_FILENO)))
        return error_hint(
            error_new(SYMDB_USAGE, "a plan is binary, and needs a file or a pipe to go to"),
            "add -o FILE");

    AUTO_VEC word_list probes = {0};
    for (size_t i = 1; i < in->words.count; i++)
        vec_push(&probes, word_at(in, i));
    TRY(read_probe_files(in, &probes));

    struct plan plan = {0};
    struct plan_request request = {
        .probes = probes.at, .count = probes.count, .mode = in->mode, .is_portable = true};
    struct symdb_error *error = plan_build(in->db, &request, &plan);
    if (!error)
        error = plan_save(&plan, in->output_path);
    plan_deinit(&plan);
    return error;
}

const struct command PLAN_COMMAND = {
    "plan",
    "TARGET PROBE... -o FILE",
    "save resolved probes, to run where there is no debug information",
    "Writes all that trace needs to one small file. trace --plan finds the binaries by build-id, "
    "and\n"
    "uses no DWARF, cache or network.\n\n"
    "examples:\n"
    "  symtap plan ./server 'server.c:42 n, req->path if n > 100' -o cart.plan\n"
    "  ssh web1 sudo symtap trace --plan - -p 4711 -d 60 < cart.plan",
    1,
    SIZE_MAX,
    OPTIONS_POINT | OPTIONS_PROBE | OPTIONS_RESULT,
    true,
    run,
};
