/* Paths and globs as text; nothing here touches the file system. Results are the caller's. */
#pragma once

#include <stdbool.h>

/* `name` under `directory` (which may be NULL) unless it is absolute, without "." and "..". */
char *path_join(const char *directory, const char *name);
/* `name` under `directory` even if it is absolute; no ".." in it leads out. */
char *path_beneath(const char *directory, const char *name);
/* All but the last component; "." if there is only one. */
char *path_directory(const char *path);
/* Points into `path`. */
const char *path_base(const char *path);
/* Whether `pattern`, which may be a glob, matches the last whole components of `path`. */
bool path_matches(const char *pattern, const char *path);

bool is_glob(const char *pattern);
bool glob_matches(const char *pattern, const char *string);
