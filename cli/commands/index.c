#include "cli/listing.h"
#include "symdb/files/inputs.h"
#include "symdb/query/query.h"
#include "symdb/sites/targets.h"

static void list_index(void *context, const struct module_info *info)
{
    struct listing *listing = context;
    if (listing->json) {
        json_open(listing, NULL, '{');
        json_string(listing, "path", info->path);
        json_string(listing, "build_id", info->build_id);
        json_string(listing, "dwarf", info->dwarf);
        json_number(listing, "functions", info->functions);
        json_number(listing, "files", info->files);
        json_number(listing, "index_bytes", info->index_size);
        json_bool(listing, "cached", info->was_cached);
        json_close(listing, '}');
        return;
    }
    table_cell(listing, info->path);
    table_cell(listing, info->was_cached ? "already indexed" : "indexed");
    table_format(listing, "%zu functions%s", info->functions,
                 info->dwarf ? "" : ", from symbols only");
    table_end_row(listing);
}

/* Each target has a handle of its own, so that any number of them fit in memory. */
static struct symdb_error *run(struct invocation *in)
{
    struct listing listing = listing_for(in);
    vec_each (target, &in->words) {
        struct symdb *db = symdb_open(&in->symdb);
        struct symdb_error *error = symdb_add_target(db, *target);
        if (!error)
            query_info(db, list_index, &listing);
        error = error ?: inputs_check(&db->env);
        if (error)
            console_error(error);
        in->status |= error_discard(error);
        symdb_close(db);
    }
    listing_end(&listing);
    return NULL;
}

const struct command INDEX_COMMAND = {
    "index",
    "TARGET...",
    "build indexes ahead of time",
    "Every command builds the index that it needs. This does so now, so that none has to wait.\n\n"
    "examples:\n"
    "  symtap index ./server libc\n"
    "  symtap index pid:4711",
    1,
    SIZE_MAX,
    .run = run,
};
