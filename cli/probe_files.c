/* Files of probes, as editors on any system save them. */
#include <fcntl.h>
#include <iconv.h>
#include <unistd.h>

#include "cli/cli.h"
#include "symdb/files/open.h"

static const char NO_BREAK_SPACE[] = "\xc2\xa0", BYTE_ORDER_MARK[] = "\xef\xbb\xbf";
static const char BLANKS[] = " \t\f\x1a"; /* the last ends a file in DOS */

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

/* As Windows PowerShell and Notepad's "Unicode" save it. NULL if it is not well-formed. */
static char *from_utf16(char *bytes, size_t *size)
{
    size_t room = 2 * *size, left = room;
    char *text = must_calloc(room + 1, 1), *to = text;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    bool is_converted =
        (intptr_t)converter != -1 && iconv(converter, &bytes, size, &to, &left) == 0;
    if ((intptr_t)converter != -1)
        iconv_close(converter);
    *size = room - left;
    if (is_converted)
        return text;
    free(text);
    return NULL;
}

static struct symdb_error *read_text(const char *path, char **text, size_t *size)
{
    AUTO_CLOSE int fd = equal(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                         : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || !(*text = read_counted(fd, size)))
        return error_errno("can't read the probes in %s", path);
    if (!starts_with(*text, "\xff\xfe") && !starts_with(*text, "\xfe\xff"))
        return NULL;

    AUTO_FREE char *wide = *text;
    *text = from_utf16(wide, size);
    return *text ? NULL
                 : error_hint(error_new(SYMDB_USAGE, "%s is not well-formed UTF-16", path),
                              "save it as UTF-8");
}

static void take_line(struct invocation *in, struct probe_line line, word_list *probes)
{
    for (char *space = line.text; (space = strstr(space, NO_BREAK_SPACE));)
        memset(space, ' ', strlen(NO_BREAK_SPACE));
    /* Files that were joined with cat have a mark at the start of each. */
    line.text += starts_with(line.text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    cut_comment(line.text);
    if (!line.text[strspn(line.text, BLANKS)])
        return;

    line.text = must_strdup(line.text);
    vec_push(&in->probe_lines, line);
    vec_push(probes, line.text);
}

static struct symdb_error *read_probe_file(struct invocation *in, const char *path,
                                           word_list *probes)
{
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    TRY(read_text(path, &text, &size));

    struct probe_line line = {.path = equal(path, "-") ? "standard input" : path};
    for (char *at = text; at < text + size;) {
        char *end = at + strcspn(at, "\r\n");
        line.text = at;
        line.number++;
        if (!*end && end < text + size)
            return error_hint(
                error_new(SYMDB_USAGE, "%s:%zu: there is a NUL byte in this line", line.path,
                          line.number),
                "a file of probes is text: delete the byte, or save the file as UTF-8");
        at = end + (starts_with(end, "\r\n") ? 2 : 1);
        *end = 0;
        take_line(in, line, probes);
    }
    return NULL;
}

struct symdb_error *read_probe_files(struct invocation *in, word_list *probes)
{
    vec_each (path, &in->probe_files)
        TRY(read_probe_file(in, *path, probes));
    if (probes->count)
        return NULL;
    return error_hint(
        error_new(SYMDB_USAGE, "there is no probe%s", in->probe_files.count ? " in the file" : ""),
        "usage: symtap %s %s", in->command->name, in->command->arguments);
}

void add_probe_line(const struct invocation *in, struct symdb_error *error)
{
    vec_each (line, &in->probe_lines) {
        if (line->text != error->probe)
            continue;
        struct text located = {0};
        text_add_printable(&located, line->path);
        text_format(&located, ":%zu: %s", line->number, error->message);
        free(error->message);
        error->message = text_release(&located);
    }
}
