#include "cli/commands/commands.h"
#include "cli/listing.h"
#include "symdb/query/handle.h"

static double mebibytes(uint64_t bytes)
{
    return (double)bytes / (1 << 20);
}

/* An item is named BUILD_ID-HASH.KIND */
static const char *kind_of(const struct cache_item *item)
{
    return strrchr(item->name, '.') + 1;
}

static void json_item(struct listing *listing, const struct cache_item *item)
{
    struct json *json = listing_begin_object(listing);
    json_string(json, "name", item->name);
    json_string(json, "kind", kind_of(item));
    json_string(json, "path", item->origin);
    json_number(json, "bytes", item->bytes);
    json_number(json, "last_used", (uint64_t)item->last_used);
    listing_end_object(listing);
}

static void list_item(void *context, const struct cache_item *item)
{
    struct listing *listing = context;
    if (listing->is_json) {
        json_item(listing, item);
        return;
    }

    char used[32] = "";
    struct tm parts;
    if (localtime_r(&item->last_used, &parts))
        strftime(used, sizeof(used), "%F %R", &parts);

    table_format(listing, "%8.1f MiB", mebibytes(item->bytes));
    table_cell(listing, used);
    table_cell(listing, kind_of(item));
    table_format(listing, "%.*s", (int)strcspn(item->name, "-"), item->name);
    table_cell(listing, item->origin);
    table_end_row(listing);
}

static void list_usage(struct listing *listing, enum cache_action action,
                       const struct cache_usage *usage)
{
    if (!listing->is_json) {
        table_heading(listing, "%.1f MiB of at most %.0f MiB in %s%s", mebibytes(usage->bytes),
                      mebibytes(usage->limit), usage->folder,
                      usage->freed_bytes ? ", after removing the rest" : "");
    } else if (action != CACHE_LIST) {
        struct json *json = listing_begin_object(listing);
        json_number(json, "freed_bytes", usage->freed_bytes);
        json_number(json, "bytes", usage->bytes);
        listing_end_object(listing);
    }
}

static struct symdb_error *read_action(const char *word, enum cache_action *action)
{
    if (!word || equal(word, "list"))
        *action = CACHE_LIST;
    else if (equal(word, "prune"))
        *action = CACHE_PRUNE;
    else if (equal(word, "clear"))
        *action = CACHE_CLEAR;
    else
        return error_new(SYMDB_USAGE, "cache takes list, prune or clear, not '%s'", word);
    return NULL;
}

static struct symdb_error *run(struct invocation *in)
{
    enum cache_action action = CACHE_LIST;
    TRY(read_action(word_at(in, 0), &action));

    struct listing listing = listing_for(in);
    struct cache_usage usage;
    struct symdb_error *error = query_cache(in->db, action, list_item, &listing, &usage);
    if (!error)
        list_usage(&listing, action, &usage);
    listing_end(&listing);
    return error;
}

static const char HELP[] =
    "The cache holds indexes and inflated debug sections, in SYMTAP_CACHE_DIR or else\n"
    "$XDG_CACHE_HOME/symtap. It is kept under SYMTAP_CACHE_SIZE (default "
    "2G) by removing what was\n"
    "used longest ago. prune does that now, and clear removes all.\n"
    "\n"
    "examples:\n"
    "  symtap cache\n"
    "  SYMTAP_CACHE_SIZE=200M symtap cache prune";

const struct command CACHE_COMMAND = {
    .name = "cache",
    .arguments = "[list|prune|clear]",
    .summary = "list or remove cached indexes",
    .help = HELP,
    .least_words = 0,
    .most_words = 1,
    .run = run,
};
