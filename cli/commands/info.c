#include "cli/listing.h"
#include "symdb/query/query.h"

static void show_text(struct listing *listing, const char *key, const char *title,
                      const char *value)
{
    if (listing->json) {
        json_string(listing, key, value);
    } else if (title) {
        table_format(listing, "  %s", title);
        table_cell(listing, value ?: "none");
        table_end_row(listing);
    }
}

static void show_count(struct listing *listing, const char *key, const char *title, size_t count)
{
    AUTO_FREE char *text = must_format("%zu %s", count, title);
    if (listing->json)
        json_number(listing, key, count);
    else
        show_text(listing, key, equal(key, "functions") ? "index" : "", text);
}

static void show_info(void *context, const struct module_info *info)
{
    struct listing *listing = context;
    if (listing->json)
        json_open(listing, NULL, '{');
    else
        table_heading(listing, "%s", info->path);
    show_text(listing, "path", NULL, info->path);
    show_text(listing, "kind", "kind", info->kind);
    show_text(listing, "architecture", "architecture", info->architecture);
    show_text(listing, "build_id", "build-id", info->build_id);
    show_text(listing, "symbols", "symbols", info->symbols);
    show_text(listing, "dwarf", "DWARF", info->dwarf);
    show_text(listing, "dwz", info->alt ? "dwz file" : NULL, info->alt);
    show_text(listing, "dwp", info->package ? "DWARF package" : NULL, info->package);
    if (listing->json)
        json_open(listing, "tried", '[');
    for (size_t i = 0; i < info->tried_count; i++)
        show_text(listing, NULL, i ? "" : "tried", info->tried[i]);
    if (listing->json)
        json_close(listing, ']');
    show_count(listing, "functions", "functions", info->functions);
    show_count(listing, "inlined", "inlined instances", info->inlined);
    show_count(listing, "files", "source files", info->files);
    show_count(listing, "units", "DWARF units", info->units);
    show_count(listing, "types", "types", info->types);
    show_count(listing, "globals", "globals", info->globals);
    show_count(listing, "markers", "USDT markers", info->markers);
    show_count(listing, "index_bytes",
               info->was_cached ? "bytes, from the cache" : "bytes, just built", info->index_size);
    if (listing->json) {
        json_bool(listing, "cached", info->was_cached);
        json_close(listing, '}');
    } else if (!info->dwarf) {
        console_say(
            RUN_NOTE,
            "without debug information only symbols can be probed; for lines and variables install "
            "its\n"
            "  -dbgsym or -dbg package, set DEBUGINFOD_URLS, pass --debug-dir, or build with -g");
    }
}

static struct symdb_error *run(struct invocation *in)
{
    struct listing listing = listing_for(in);
    query_info(in->db, show_info, &listing);
    listing_end(&listing);
    return NULL;
}

const struct command INFO_COMMAND = {
    "info",
    "TARGET",
    "show where a target's symbols and DWARF come from",
    "Shows the build-id, the architecture, the files that symbols and DWARF were read from, each\n"
    "place that was tried in vain, and what the index holds.\n\n"
    "examples:\n"
    "  symtap info libc\n"
    "  symtap info pid:4711",
    1,
    1,
    .has_target = true,
    .run = run,
};
