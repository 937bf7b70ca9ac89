#include "symdb/base/path.h"

#include <fnmatch.h>

#include "symdb/base/text.h"

/* `floor` is the length of the leading "/" or "../../", which ".." cannot take away. */
static void add_components(struct text *out, size_t *floor, const char *path)
{
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        bool up = length == 2 && starts_with(path, "..");
        if (length == 0 || (length == 1 && *path == '.'))
            continue;
        if (up && out->length > *floor) {
            do
                out->length--;
            while (out->length > *floor && out->at[out->length - 1] != '/');
        } else if (!up || *floor != 1) {
            text_add_bytes(out, path, length);
            text_add_char(out, '/');
            *floor = up ? out->length : *floor;
        }
    }
}

char *path_join(const char *directory, const char *name)
{
    struct text out = {0};
    if (!directory || *name == '/')
        directory = "";
    size_t floor = *name == '/' || *directory == '/';
    text_repeat(&out, '/', floor);
    add_components(&out, &floor, directory);
    add_components(&out, &floor, name);
    if (out.length > 1)
        out.length--;
    return text_release(&out);
}

char *path_beneath(const char *directory, const char *name)
{
    AUTO_FREE char *rooted = path_join("/", name);
    return must_format("%s%s", directory, rooted);
}

char *path_directory(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? must_strndup(path, MAX((size_t)(slash - path), 1)) : must_strdup(".");
}

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_matches(const char *pattern, const char *path)
{
    bool glob = is_glob(pattern);
    for (const char *tail = path;; tail++) {
        if (equal(pattern, tail) || (glob && glob_matches(pattern, tail)))
            return true;
        if (!(tail = strchr(tail, '/')))
            return false;
    }
}

bool is_glob(const char *pattern)
{
    return strpbrk(pattern, "*?[") != NULL;
}

bool glob_matches(const char *pattern, const char *string)
{
    return equal(pattern, "*") || fnmatch(pattern, string, 0) == 0;
}
