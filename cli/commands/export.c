#include "symdb/export/export.h"

#include "cli/commands/commands.h"
#include "cli/probe_files.h"

static struct symdb_error *run(struct invocation *in)
{
    const struct export_format *format;
    TRY(export_find_format(word_at(in, 0), &format));
    if (in->json)
        return error_hint(error_new(SYMDB_USAGE, "export has no JSON output"),
                          "for sites and locations as JSON, use symtap resolve --json");

    AUTO_VEC word_list probes = {0};
    TRY(gather_probes(in, 2, &probes));
    TRY(symdb_add_target(in->db, word_at(in, 1)));

    AUTO_TEXT struct text out = {0};
    TRY(export_probes(in->db, format, probes.at, probes.count, &out));
    fputs(text_string(&out), stdout);
    return NULL;
}

static const char HELP[] =
    "FORMAT is tracefs, perf, bpftrace, wprof or otel. Variables become that tool's register and\n"
    "memory expressions. What it can't express is refused, and then nothing is printed.\n"
    "\n"
    "examples:\n"
    "  symtap export bpftrace ./server 'server.c:42 n, req->path' > probe.bt\n"
    "  symtap export perf libc malloc";

const struct command EXPORT_COMMAND = {
    .name = "export",
    .arguments = "FORMAT TARGET PROBE...",
    .summary = "print probes for another tracer",
    .help = HELP,
    .least_words = 2,
    .most_words = SIZE_MAX,
    .options = OPTIONS_POINT | OPTIONS_PROBE,
    .run = run,
};
