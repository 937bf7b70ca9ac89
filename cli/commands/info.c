#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/listing.h"
#include "symdb/query/query.h"

static void json_info(struct listing *listing, const struct module_info *info)
{
    struct json *json = listing_begin_object(listing);
    json_string(json, "path", info->path);
    json_string(json, "kind", info->kind);
    json_string(json, "architecture", info->architecture);
    json_string(json, "build_id", info->build_id);

    json_string(json, "symbols", info->symbols);
    json_string(json, "dwarf", info->dwarf);
    json_string(json, "dwz", info->alt);
    json_string(json, "dwp", info->package);
    json_begin_array(json, "tried");
    for (size_t i = 0; i < info->tried_count; i++)
        json_string(json, NULL, info->tried[i]);
    json_end_array(json);

    json_number(json, "functions", info->functions);
    json_number(json, "inlined", info->inlined);
    json_number(json, "files", info->files);
    json_number(json, "units", info->units);
    json_number(json, "types", info->types);
    json_number(json, "globals", info->globals);
    json_number(json, "markers", info->markers);
    json_number(json, "index_bytes", info->index_size);
    json_bool(json, "cached", info->was_cached);
    listing_end_object(listing);
}

static void list_text(struct listing *listing, const char *title, const char *value)
{
    table_format(listing, "  %s", title);
    table_cell(listing, value ?: "none");
    table_end_row(listing);
}

static void list_count(struct listing *listing, const char *title, size_t count, const char *what)
{
    AUTO_FREE char *text = must_format("%zu %s", count, what);
    list_text(listing, title, text);
}

static void list_sources(struct listing *listing, const struct module_info *info)
{
    list_text(listing, "symbols", info->symbols);
    list_text(listing, "DWARF", info->dwarf);
    if (info->alt)
        list_text(listing, "dwz file", info->alt);
    if (info->package)
        list_text(listing, "DWARF package", info->package);

    for (size_t i = 0; i < info->tried_count; i++)
        list_text(listing, i ? "" : "tried", info->tried[i]);
}

static void list_index(struct listing *listing, const struct module_info *info)
{
    list_count(listing, "index", info->functions, "functions");
    list_count(listing, "", info->inlined, "inlined instances");
    list_count(listing, "", info->files, "source files");
    list_count(listing, "", info->units, "DWARF units");
    list_count(listing, "", info->types, "types");
    list_count(listing, "", info->globals, "globals");
    list_count(listing, "", info->markers, "USDT markers");
    list_count(listing, "", info->index_size,
               info->was_cached ? "bytes, from the cache" : "bytes, just built");
}

static void show_info(void *context, const struct module_info *info)
{
    struct listing *listing = context;
    if (listing->is_json) {
        json_info(listing, info);
        return;
    }

    table_heading(listing, "%s", info->path);
    list_text(listing, "kind", info->kind);
    list_text(listing, "architecture", info->architecture);
    list_text(listing, "build-id", info->build_id);
    list_sources(listing, info);
    list_index(listing, info);

    if (!info->dwarf)
        console_say(RUN_NOTE, "without debug information only symbols can be probed; for lines and "
                              "variables install its\n"
                              "  -dbgsym or -dbg package, set DEBUGINFOD_URLS, pass --debug-dir, "
                              "or build with -g");
}

static struct symdb_error *run(struct invocation *in)
{
    struct listing listing = listing_for(in);
    query_info(in->db, show_info, &listing);
    listing_end(&listing);
    return NULL;
}

static const char HELP[] =
    "Shows the build-id, the architecture, the files that symbols and DWARF were read from, each\n"
    "place that was tried in vain, and what the index holds.\n"
    "\n"
    "examples:\n"
    "  symtap info libc\n"
    "  symtap info pid:4711";

const struct command INFO_COMMAND = {
    .name = "info",
    .arguments = "TARGET",
    .summary = "show where a target's symbols and DWARF come from",
    .help = HELP,
    .least_words = 1,
    .most_words = 1,
    .has_target = true,
    .run = run,
};
