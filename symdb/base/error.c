#include "symdb/base/error.h"

#include <errno.h>

#include "symdb/base/text.h"

/* Names from a binary end up in messages, so each line is made safe for a terminal. */
static void add_line(struct symdb_error *error, const char *line)
{
    struct text text = {0};
    if (error->message)
        text_format(&text, "%s\n  ", error->message);
    text_add_printable(&text, line);

    free(error->message);
    error->message = text_release(&text);
}

struct symdb_error *error_new(enum symdb_code code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *line = must_vformat(format, args);
    va_end(args);

    struct symdb_error *error = must_calloc(1, sizeof(*error));
    error->code = code;
    add_line(error, line);
    return error;
}

struct symdb_error *error_errno(const char *format, ...)
{
    int cause = errno;
    va_list args;
    va_start(args, format);
    AUTO_FREE char *line = must_vformat(format, args);
    va_end(args);

    return error_new(SYMDB_FAILED, "%s: %s", line, strerror(cause));
}

struct symdb_error *error_hint(struct symdb_error *error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *line = must_vformat(format, args);
    va_end(args);

    add_line(error, line);
    return error;
}

struct symdb_error *error_underline(struct symdb_error *error, const char *input, size_t start,
                                    size_t length, const char *remark)
{
    enum {
        CONTEXT = 60 /* the most bytes that are shown before, of and after the wrong part */
    };
    size_t skip = start > CONTEXT ? start - CONTEXT : 0;
    length = MIN(MAX(length, 1), CONTEXT);
    error_hint(error, "%.*s", (int)(start - skip + length + CONTEXT), input + skip);

    AUTO_TEXT struct text marks = {0};
    for (size_t i = skip; i < start; i++) {
        bool continues_character = (input[i] & 0xc0) == 0x80;
        if (!continues_character)
            text_add_char(&marks, ' ');
    }
    text_repeat(&marks, '^', length);
    if (remark)
        text_format(&marks, " %s", remark);

    return error_hint(error, "%s", text_string(&marks));
}

bool error_discard(struct symdb_error *error)
{
    if (!error)
        return false;

    free(error->message);
    free(error);
    return true;
}

struct symdb_error *error_first(struct symdb_error *first, struct symdb_error *second)
{
    if (!first)
        return second;

    error_discard(second);
    return first;
}

enum symdb_code symdb_error_code(const struct symdb_error *error)
{
    return error->code;
}

const char *symdb_error_message(const struct symdb_error *error)
{
    return error->message;
}

void symdb_error_free(struct symdb_error *error)
{
    error_discard(error);
}
