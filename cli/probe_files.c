/* Files of probes, as editors on any system save them. */
#include <fcntl.h>
#include <unistd.h>

#include "cli/cli.h"
#include "symdb/files/open.h"

/* A '#' starts a comment at the start of a line or after a space, outside quotes. */
static void cut_comment(char *line)
{
    char quote = 0;
    for (char *at = line; *at; at++) {
        if (quote && *at == '\\' && at[1])
            at++;
        else if (*at == quote || (!quote && strchr("\"'", *at)))
            quote = (char)(quote ? 0 : *at);
        else if (!quote && *at == '#' && (at == line || strchr(" \t", at[-1])))
            *at = 0;
        if (!*at)
            break;
    }
}

static struct symdb_error *read_probe_file(const char *path, struct arena *arena, word_list *probes)
{
    AUTO_CLOSE int fd = equal(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                         : open(path, O_RDONLY | O_CLOEXEC);
    AUTO_FREE char *text = fd < 0 ? NULL : read_all(fd);
    if (!text)
        return error_errno("can't read the probes in %s", path);
    if (starts_with(text, "\xff\xfe") || starts_with(text, "\xfe\xff"))
        return error_hint(error_new(SYMDB_USAGE, "%s is saved as UTF-16", path),
                          "save it as UTF-8");
    for (char *space = text; (space = strstr(space, "\xc2\xa0"));)
        memset(space, ' ', 2); /* a no-break space */
    for (char *rest = text + (starts_with(text, "\xef\xbb\xbf") ? 3 : 0), *line;
         (line = strsep(&rest, "\r\n"));) {
        cut_comment(line);
        if (line[strspn(line, " \t\x1a")])
            vec_push(probes, arena_strdup(arena, line));
    }
    return NULL;
}

struct symdb_error *read_probe_files(const struct invocation *in, struct arena *arena,
                                     word_list *probes)
{
    vec_each (path, &in->probe_files)
        TRY(read_probe_file(*path, arena, probes));
    if (probes->count)
        return NULL;
    return error_hint(
        error_new(SYMDB_USAGE, "there is no probe%s", in->probe_files.count ? " in the file" : ""),
        "usage: symtap %s %s", in->command->name, in->command->arguments);
}
