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

/* Where a file lies in an overlay. */
struct overlay_place {
    char *options;    /* of the mount, which name the layers; NULL if it is in none */
    const char *path; /* inside each layer */
};

bool is_on_overlay(int fd)
{
    struct statfs system;
    return fstatfs(fd, &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC;
}

/* The rest of `path`, from a slash on, if it lies in the folder; else NULL. */
static const char *path_inside(const char *folder, const char *path)
{
    size_t length = equal(folder, "/") ? 0 : strlen(folder);
    bool is_inside = strncmp(path, folder, length) == 0 && path[length] == '/';
    return is_inside ? path + length : NULL;
}

/* Finds the innermost overlay around a process's path. The caller frees the options. */
static struct overlay_place find_overlay(pid_t pid, const char *path)
{
    struct overlay_place place = {.path = path};
    AUTO_FREE char *table = must_format("/proc/%d/mounts", pid);
    FILE *mounts = setmntent(table, "re");
    if (!mounts)
        return place;

    AUTO_FREE char *line = must_calloc(LONGEST_MOUNT_LINE, 1);
    struct mntent mount;
    while (getmntent_r(mounts, &mount, line, LONGEST_MOUNT_LINE)) {
        const char *inside = path_inside(mount.mnt_dir, path);
        if (!equal(mount.mnt_type, "overlay") || !inside || strlen(inside) > strlen(place.path))
            continue;

        free(place.options);
        place = (struct overlay_place){.options = must_strdup(mount.mnt_opts), .path = inside};
    }

    endmntent(mounts);
    return place;
}

/* A layer's path is the host's if the host mounted the overlay, and else the process's own. */
static int open_in_layer(int root, const char *layer, const char *path)
{
    AUTO_FREE char *candidate = path_beneath(layer, path);
    int fd = open_recorded(HOST_ROOT, candidate);
    return fd >= 0 ? fd : open_recorded(root, candidate);
}

/* `layers` has colons between its folders, and is cut up at them. */
static int open_in_first_layer(int root, char *layers, const char *path)
{
    int fd = -1;
    while (fd < 0 && layers)
        fd = open_in_layer(root, strsep(&layers, ":"), path);
    return fd;
}

/* Looks in the layers of each option that starts with `key`, as in "lowerdir=/a:/b". */
static int open_by_option(int root, const struct overlay_place *place, const char *key)
{
    AUTO_FREE char *options = must_strdup(place->options);
    char *rest = options;

    int fd = -1;
    while (fd < 0 && rest) {
        char *option = strsep(&rest, ",");
        char *equals_sign = strchr(option, '=');
        if (equals_sign && starts_with(option, key))
            fd = open_in_first_layer(root, equals_sign + 1, place->path);
    }
    return fd;
}

static bool was_copied_up(int root, const struct overlay_place *place)
{
    AUTO_CLOSE int copy = open_by_option(root, place, "upperdir");
    return copy >= 0;
}

int overlay_open_original(pid_t pid, const struct mapping *mapping)
{
    AUTO_CLOSE int root = process_open_root(pid);
    struct overlay_place place = find_overlay(pid, path_in_root(root, mapping->path));

    int original = -1;
    if (place.options && was_copied_up(root, &place))
        original = open_by_option(root, &place, "lowerdir");

    free(place.options);
    return original;
}
