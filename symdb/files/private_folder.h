/* Folders that no other user can write to, or steer a path into. */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <sys/stat.h>

/* Whether only this user and root can write to it. An ordinary user may share with a group. */
bool is_private(const struct stat *status);
/* An O_PATH descriptor of the folder, which stays the same folder whatever is renamed later. If
 * `may_make`, what is missing is made. Returns -1 with errno set. EPERM means that the folder is
 * not private, would be made in one that is not, or, for root, lies behind a user's symlink. */
int open_private_folder(const char *path, bool may_make);
/* The entries of a folder that was opened so, or NULL. The caller calls closedir. */
DIR *open_listing(int folder);
/* What `cause`, an errno of open_private_folder, says of the folder. The caller frees it. */
char *explain_folder(const char *path, int cause);
/* Whether the folder is private, or would be if it were made. */
bool may_be_private(const char *path);
/* The folder `name` among the user's caches, which the caller frees, or NULL if there is no home.
 * Root under sudo may have been left another user's HOME: it then gets its own. */
char *user_cache_path(const char *name);
