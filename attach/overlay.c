#include "attach/overlay.h"

#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "symdb/base/path.h"
#include "symdb/base/text.h"

enum {
    LONGEST_MOUNT_LINE = 1 << 17 /* an image may have 500 layers */
};

bool is_on_overlay(int fd)
{
    struct statfs system;
    return !fstatfs(fd, &system) && system.f_type == OVERLAYFS_SUPER_MAGIC;
}

/* The options of the overlay that a process's path is on, for the caller to free; or NULL.
 * `*path` becomes the part that is inside the overlay. */
static char *find_overlay(pid_t pid, const char **path)
{
    AUTO_FREE char *name = must_format("/proc/%d/mounts", pid);
    AUTO_FREE char *line = must_calloc(LONGEST_MOUNT_LINE, 1);
    FILE *mounts = setmntent(name, "re");
    if (!mounts)
        return NULL;

    char *options = NULL;
    size_t longest = 0;
    for (struct mntent mount; getmntent_r(mounts, &mount, line, LONGEST_MOUNT_LINE);) {
        size_t length = equal(mount.mnt_dir, "/") ? 0 : strlen(mount.mnt_dir);
        if (!equal(mount.mnt_type, "overlay") || length < longest ||
            strncmp(*path, mount.mnt_dir, length) != 0 || (*path)[length] != '/')
            continue;
        free(options);
        options = must_strdup(mount.mnt_opts);
        longest = length;
    }
    endmntent(mounts);
    *path += longest;
    return options;
}

/* The file in the first layer that has it, among those that the option `key` names. The paths of
 * layers are the host's if it mounted the overlay, and else the process's own. */
static int open_in_layers(int root, const char *options, const char *key, const char *path)
{
    AUTO_FREE char *copy = must_strdup(options);
    for (char *rest = copy, *option; (option = strsep(&rest, ","));) {
        char *layers = starts_with(option, key) ? strchr(option, '=') : NULL;
        for (char *more = layers ? layers + 1 : NULL, *layer; (layer = strsep(&more, ":"));) {
            AUTO_FREE char *candidate = path_beneath(layer, path);
            int fd = open_recorded(HOST_ROOT, candidate);
            if (fd >= 0 || (fd = open_recorded(root, candidate)) >= 0)
                return fd;
        }
    }
    return -1;
}

int overlay_open_original(pid_t pid, const struct mapping *mapping)
{
    AUTO_CLOSE int root = process_open_root(pid);
    const char *path = path_in_root(root, mapping->path);
    AUTO_FREE char *options = find_overlay(pid, &path);
    AUTO_CLOSE int copy = options ? open_in_layers(root, options, "upperdir", path) : -1;
    return copy < 0 ? -1 : open_in_layers(root, options, "lowerdir", path);
}
