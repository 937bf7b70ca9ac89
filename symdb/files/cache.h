/* The cache folder: immutable files, each of which gets its name only once it is whole.
 *
 * An entry ends in a checksum. Summing a large one on every use would take time in proportion to
 * its size, so each use leaves a *seal*: a pattern in the file's times that any write breaks. The
 * entry is summed only if the seal is broken. Its access time is its last use. Whatever goes wrong
 * here costs time, and never changes an answer. */
#pragma once

#include <time.h>

#include "symdb/base/cursor.h"
#include "symdb/files/env.h"

/* Ends the name of an entry of a few bytes (a file's hash), which a listing leaves out. */
#define CACHE_MEMO ".memo"

/* `content` points into `mapping`, which the caller unmaps. */
struct cached {
    struct bytes mapping, content;
};

/* False under --no-cache, and, with a warning, if there is no folder to use. */
bool cache_is_usable(struct env *env);
/* False if there is no sound entry of that name. */
bool cache_load(struct env *env, const char *name, struct cached *entry);
/* `origin` is what a listing shows for it. */
void cache_store(struct env *env, const char *name, const char *origin, struct bytes content);
/* The path of an entry that was cut after it was loaded, or NULL. The caller frees it. */
char *cache_find_changed(struct env *env);

struct cache_entry {
    char name[256], origin[256];
    uint64_t size;
    struct timespec used, written;
};
typedef VEC(struct cache_entry) cache_entries;

/* Least recently used first. */
struct symdb_error *cache_list(struct env *env, cache_entries *entries);
/* Removes the least recently used entries until `limit` bytes are left. Returns the bytes freed. */
uint64_t cache_trim(struct env *env, uint64_t limit);
/* From SYMTAP_CACHE_SIZE, or the default. */
uint64_t cache_limit(struct env *env);
