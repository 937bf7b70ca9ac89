#include "symdb/base/path.h"

#include <fnmatch.h>

#include "symdb/base/text.h"

/* A path that is being put together. Each of its components is followed by a slash. */
struct path_builder {
    struct text text;
    bool is_absolute;
    size_t floor; /* the length of the leading "/" or "../../", which ".." cannot take away */
};

static void go_up(struct path_builder *path)
{
    struct text *text = &path->text;

    if (text->length > path->floor) {
        text->length--;
        while (text->length > path->floor && text->at[text->length - 1] != '/')
            text->length--;
    } else if (!path->is_absolute) {
        text_add(text, "../");
        path->floor = text->length;
    }
}

static void add_components(struct path_builder *path, const char *rest)
{
    while (*rest) {
        size_t length = strcspn(rest, "/");
        bool stays_here = length == 0 || (length == 1 && *rest == '.');

        if (length == 2 && starts_with(rest, "..")) {
            go_up(path);
        } else if (!stays_here) {
            text_add_bytes(&path->text, rest, length);
            text_add_char(&path->text, '/');
        }

        rest += length;
        if (*rest == '/')
            rest++;
    }
}

char *path_join(const char *directory, const char *name)
{
    if (!directory || *name == '/')
        directory = "";

    struct path_builder path = {.is_absolute = *name == '/' || *directory == '/'};
    if (path.is_absolute) {
        text_add_char(&path.text, '/');
        path.floor = 1;
    }
    add_components(&path, directory);
    add_components(&path, name);

    /* Drop the last slash, unless it is the root. */
    if (path.text.length > 1)
        path.text.length--;
    return text_release(&path.text);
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

    for (const char *tail = path;;) {
        if (equal(pattern, tail) || (glob && glob_matches(pattern, tail)))
            return true;

        const char *slash = strchr(tail, '/');
        if (!slash)
            return false;
        tail = slash + 1;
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
