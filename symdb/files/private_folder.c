#include "symdb/files/private_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <unistd.h>

#include "symdb/base/text.h"

enum {
    FINDING = O_PATH | O_NOFOLLOW | O_CLOEXEC,
    MOST_LINKS = 40
};

/* The kernel would follow anyone's link, so a path is walked one name at a time. */
struct walk {
    int at;
    bool may_make;
    unsigned links;
};

static bool is_trusted(uid_t user)
{
    return user == geteuid() || user == 0;
}

bool is_private(const struct stat *status)
{
    return is_trusted(status->st_uid) &&
           !(status->st_mode & (geteuid() ? S_IWOTH : S_IWGRP | S_IWOTH));
}

/* In a sticky folder such as /tmp, others can add names, but not take ours. */
static bool keeps_names_safe(int folder)
{
    struct stat status;
    return !fstat(folder, &status) &&
           (is_private(&status) || (is_trusted(status.st_uid) && status.st_mode & S_ISVTX));
}

/* These return 0 or an errno. */
static int walk_path(struct walk *walk, const char *path);

static int follow_link(struct walk *walk, int link, const struct stat *status)
{
    char target[PATH_MAX];
    if (!geteuid() && status->st_uid)
        return EPERM;
    ssize_t length = readlinkat(link, "", target, sizeof(target) - 1);
    if (length < 0)
        return errno;
    target[length] = 0;
    return ++walk->links > MOST_LINKS ? ELOOP : walk_path(walk, target);
}

static int walk_name(struct walk *walk, const char *name)
{
    struct stat status;
    AUTO_CLOSE int next = openat(walk->at, name, FINDING);
    if (next < 0 && errno == ENOENT) {
        if (!keeps_names_safe(walk->at))
            return EPERM;
        if (!walk->may_make)
            return ENOENT;
        if (!mkdirat(walk->at, name, 0700) || errno == EEXIST)
            next = openat(walk->at, name, FINDING);
    }
    if (next < 0 || fstat(next, &status))
        return errno;
    if (S_ISLNK(status.st_mode))
        return follow_link(walk, next, &status);
    if (!S_ISDIR(status.st_mode))
        return ENOTDIR;
    return dup3(next, walk->at, O_CLOEXEC) < 0 ? errno : 0;
}

static int walk_path(struct walk *walk, const char *path)
{
    AUTO_FREE char *names = must_strdup(path);
    int failure = *path == '/' ? walk_name(walk, "/") : 0;
    for (char *rest = names, *name; !failure && (name = strsep(&rest, "/"));)
        failure = *name ? walk_name(walk, name) : 0;
    return failure;
}

int open_private_folder(const char *path, bool may_make)
{
    struct stat status;
    struct walk walk = {open(*path == '/' ? "/" : ".", FINDING), may_make};
    if (walk.at < 0)
        return -1;
    int failure = walk_path(&walk, path);
    if (!failure && !fstat(walk.at, &status) && is_private(&status))
        return walk.at;
    close(walk.at);
    errno = failure ?: EPERM;
    return -1;
}

char *explain_folder(const char *path, int cause)
{
    return cause == EPERM ? must_format("%s is open to another user", path)
                          : must_format("%s can't be made: %s", path, strerror(cause));
}

bool may_be_private(const char *path)
{
    AUTO_CLOSE int fd = open_private_folder(path, false);
    return fd >= 0 || errno == ENOENT;
}

char *user_cache_path(const char *name)
{
    const char *xdg = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    char *path = xdg && *xdg == '/'     ? must_format("%s/%s", xdg, name)
                 : home && *home == '/' ? must_format("%s/.cache/%s", home, name)
                                        : NULL;
    if (path && (geteuid() || may_be_private(path)))
        return path;
    free(path);
    char buffer[4096];
    struct passwd entry, *found = NULL;
    getpwuid_r(geteuid(), &entry, buffer, sizeof(buffer), &found);
    return found && *entry.pw_dir == '/' ? must_format("%s/.cache/%s", entry.pw_dir, name) : NULL;
}
