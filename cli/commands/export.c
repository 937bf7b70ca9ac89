#include "symdb/export/export.h"

#include "cli/cli.h"

static struct symdb_error *print_probes(struct invocation *in, const struct export_format *format,
                                        const word_list *probes)
{
    AUTO_TEXT struct text out = {0};
    if (!probes->count)
        return error_hint(error_new(SYMDB_USAGE, "there is no probe to export"),
                          "usage: symtap export FORMAT TARGET PROBE...");
    TRY(symdb_add_target(in->db, word_at(in, 1)));
    TRY(export_probes(in->db, format, probes->at, probes->count, &out));
    fputs(text_string(&out), stdout);
    return NULL;
}

static struct symdb_error *run(struct invocation *in)
{
    const struct export_format *format;
    TRY(export_find_format(word_at(in, 0), &format));
    if (in->json)
        return error_hint(error_new(SYMDB_USAGE, "export has no JSON output"),
                          "for sites and locations as JSON, use symtap resolve --json");

    AUTO_VEC word_list probes = {0};
    for (size_t i = 2; i < in->words.count; i++)
        vec_push(&probes, word_at(in, i));
    TRY(read_probe_files(in, &probes));
    return print_probes(in, format, &probes);
}

const struct command EXPORT_COMMAND = {
    "export",
    "FORMAT TARGET PROBE...",
    "print probes for another tracer",
    "FORMAT is tracefs, perf, bpftrace, wprof or otel. Variables become that tool's register and\n"
    "memory expressions. What it can't express is refused, and then nothing is printed.\n\n"
    "examples:\n"
    "  symtap export bpftrace ./server 'server.c:42 n, req->path' > probe.bt\n"
    "  symtap export perf libc malloc",
    2,
    SIZE_MAX,
    OPTIONS_POINT | OPTIONS_PROBE,
    false,
    run,
};
