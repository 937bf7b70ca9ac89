/* The cache folder: immutable files, each written under another name and then renamed.
 *
 * A finished file is sealed with a fixed modification time, which any later write undoes, and
 * ends in a checksum. Its access time is its last use. Whatever goes wrong here costs time,
 * never an answer. */
#pragma once

#include <time.h>

#include "symdb/base/cursor.h"
#include "symdb/files/env.h"

/* `content` points into `mapping`, which the caller unmaps. */
struct cached {
    struct bytes mapping, content;
};

/* False if there is no sound entry of that name. */
bool cache_load(struct env *env, const char *name, struct cached *entry);
/* `origin` is what a listing shows for it. */
void cache_store(struct env *env, const char *name, const char *origin, struct bytes content);

struct cache_entry {
    char name[256], origin[256];
    uint64_t size;
    struct timespec used;
};
typedef VEC(struct cache_entry) cache_entries;

/* Least recently used first. */
struct symdb_error *cache_list(struct env *env, cache_entries *entries);
/* Removes the least recently used entries until `limit` bytes are left. Returns the bytes freed. */
uint64_t cache_trim(struct env *env, uint64_t limit);
/* From SYMTAP_CACHE_SIZE, or the default. */
uint64_t cache_limit(struct env *env);

/* The user's folder for caches, which the caller frees, or NULL. Root under sudo may have been
 * left another user's HOME: it then gets its own. */
char *user_cache_home(void);
/* Whether no other user could write to the folder, or to its nearest parent that exists. */
bool is_private_folder(const char *path);
