#include "symdb/files/cache.h"

#include "cli/listing.h"
#include "symdb/sites/targets.h"

static double mebibytes(uint64_t bytes)
{
    return (double)bytes / (1 << 20);
}

static void list_entry(struct listing *listing, const struct cache_entry *entry)
{
    const char *kind = strrchr(entry->name, '.') + 1;
    char used[32] = "";
    struct tm parts;
    if (listing->json) {
        json_open(listing, NULL, '{');
        json_string(listing, "name", entry->name);
        json_string(listing, "kind", kind);
        json_string(listing, "path", entry->origin);
        json_number(listing, "bytes", entry->size);
        json_number(listing, "last_used", (uint64_t)entry->used.tv_sec);
        json_close(listing, '}');
        return;
    }
    if (localtime_r(&entry->used.tv_sec, &parts))
        strftime(used, sizeof(used), "%F %R", &parts);
    table_format(listing, "%8.1f MiB", mebibytes(entry->size));
    table_cell(listing, used);
    table_cell(listing, kind);
    table_format(listing, "%.*s", (int)strcspn(entry->name, "-"), entry->name);
    table_cell(listing, entry->origin);
    table_end_row(listing);
}

static struct symdb_error *run(struct invocation *in)
{
    const char *action = word_at(in, 0) ?: "list";
    struct env *env = &in->db->env;
    AUTO_VEC cache_entries entries = {0};
    uint64_t total = 0;
    if (!is_among(action, (const char *[]){"list", "prune", "clear", NULL}))
        return error_new(SYMDB_USAGE, "cache takes list, prune or clear, not '%s'", action);
    TRY(cache_list(env, &entries));
    struct listing listing = listing_for(in);
    vec_each (entry, &entries) {
        total += entry->size;
        if (equal(action, "list") && !ends_with(entry->name, CACHE_MEMO))
            list_entry(&listing, entry);
    }
    uint64_t freed =
        equal(action, "list") ? 0 : cache_trim(env, equal(action, "prune") ? cache_limit(env) : 0);
    if (in->json && !equal(action, "list")) {
        json_open(&listing, NULL, '{');
        json_number(&listing, "freed_bytes", freed);
        json_number(&listing, "bytes", total - freed);
        json_close(&listing, '}');
    } else if (!in->json) {
        table_heading(&listing, "%.1f MiB of at most %.0f MiB in %s%s", mebibytes(total - freed),
                      mebibytes(cache_limit(env)), env->cache_path,
                      freed ? ", after removing the rest" : "");
    }
    listing_end(&listing);
    return NULL;
}

const struct command CACHE_COMMAND = {
    "cache",
    "[list|prune|clear]",
    "list or remove cached indexes",
    "The cache holds indexes and inflated debug sections, in SYMTAP_CACHE_DIR or else\n"
    "$XDG_CACHE_HOME/symtap. It is kept under SYMTAP_CACHE_SIZE (default 2G) by removing what was\n"
    "used longest ago. prune does that now, and clear removes all.\n\n"
    "examples:\n"
    "  symtap cache\n"
    "  SYMTAP_CACHE_SIZE=200M symtap cache prune",
    0,
    1,
    .run = run,
};
