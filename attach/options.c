#include "attach/options.h"

void run_say(const struct run_options *options, enum run_level level, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = must_vformat(format, args);
    va_end(args);

    /* A name from a binary must not start a line of its own. */
    for (char *at = text; *at; at++)
        if (*at == '\n')
            *at = ' ';
    options->say(level, text);
}
