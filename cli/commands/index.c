#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/listing.h"
#include "symdb/query/handle.h"
#include "symdb/query/query.h"

static void list_index(void *context, const struct module_info *info)
{
    struct listing *listing = context;
    if (listing->is_json) {
        struct json *json = listing_begin_object(listing);
        json_string(json, "path", info->path);
        json_string(json, "build_id", info->build_id);
        json_string(json, "dwarf", info->dwarf);
        json_number(json, "functions", info->functions);
        json_number(json, "files", info->files);
        json_number(json, "index_bytes", info->index_size);
        json_bool(json, "cached", info->was_cached);
        listing_end_object(listing);
        return;
    }

    table_cell(listing, info->path);
    table_cell(listing, info->was_cached ? "already indexed" : "indexed");
    table_format(listing, "%zu functions%s", info->functions,
                 info->dwarf ? "" : ", from symbols only");
    table_end_row(listing);
}

static struct symdb_error *index_target(struct symdb *db, const char *target,
                                        struct listing *listing)
{
    TRY(symdb_add_target(db, target));
    query_info(db, list_index, listing);
    return handle_check_inputs(db);
}

/* Each target has a handle of its own, so that any number of them fit in memory. */
static struct symdb_error *run(struct invocation *in)
{
    struct listing listing = listing_for(in);
    vec_each (target, &in->words) {
        struct symdb *db = symdb_open(&in->symdb);
        struct symdb_error *error = index_target(db, *target, &listing);
        symdb_close(db);

        if (error) {
            console_error(error);
            error_discard(error);
            in->status = 1;
        }
    }

    listing_end(&listing);
    return NULL;
}

static const char HELP[] =
    "Every command builds the index that it needs. This does so now, so that none has to wait.\n"
    "\n"
    "examples:\n"
    "  symtap index ./server libc\n"
    "  symtap index pid:4711";

const struct command INDEX_COMMAND = {
    .name = "index",
    .arguments = "TARGET...",
    .summary = "build indexes ahead of time",
    .help = HELP,
    .least_words = 1,
    .most_words = SIZE_MAX,
    .run = run,
};
