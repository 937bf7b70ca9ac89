#include "symdb/files/env.h"

#include "symdb/base/parallel.h"
#include "symdb/base/text.h"
#include "symdb/files/debuginfod.h"

enum {
    DEFAULT_STRING = 256,
    DEFAULT_ARRAY = 32,
    DEFAULT_DEPTH = 4,
    MOST_STRING = 32768,
    MOST_ARRAY = 32768,
    MOST_DEPTH = 32,
};

void env_init(struct env *env, const struct symdb_options *options)
{
    static const char *const none[] = {NULL};
    struct symdb_options *own = &env->options;
    *env = (struct env){.cache_fd = -1};
    if (options)
        memcpy(own, options, MIN(options->size, sizeof(*own)));
    own->debug_dirs = own->debug_dirs ?: none;
    own->source_dirs = own->source_dirs ?: none;
    own->jobs = parallel_threads(own->jobs);
    own->max_string = own->max_string ?: DEFAULT_STRING;
    own->max_array = own->max_array ?: DEFAULT_ARRAY;
    own->max_depth = own->max_depth ?: DEFAULT_DEPTH;
}

static struct symdb_error *check_limit(const char *name, unsigned value, unsigned most)
{
    if (value <= most)
        return NULL;
    return error_new(SYMDB_USAGE, "%s is %u, but may be %u at most; 0 gives the default", name,
                     value, most);
}

struct symdb_error *env_check_limits(const struct env *env)
{
    TRY(check_limit("max_string", env->options.max_string, MOST_STRING));
    TRY(check_limit("max_array", env->options.max_array, MOST_ARRAY));
    return check_limit("max_depth", env->options.max_depth, MOST_DEPTH);
}

void env_deinit(struct env *env)
{
    debuginfod_release(env);
    string_set_deinit(&env->said);
    close_pointee(&env->cache_fd);
    free(env->cache_path);
    free(env->mapped_entries.at);
    free(env->watched.at);
}

static void say(struct env *env, enum symdb_level level, const char *message)
{
    if (env->options.message && string_set_add(&env->said, message))
        env->options.message(env->options.context, level, message);
}

PRINTF(3, 0)
static void say_formatted(struct env *env, enum symdb_level level, const char *format, va_list args)
{
    AUTO_FREE char *line = must_vformat(format, args);
    AUTO_TEXT struct text text = {0};
    text_add_printable(&text, line);
    say(env, level, text_string(&text));
}

void env_warn(struct env *env, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say_formatted(env, SYMDB_WARNING, format, args);
    va_end(args);
}

void env_warn_of(struct env *env, struct symdb_error *error)
{
    if (error)
        say(env, SYMDB_WARNING, error->message);
    error_discard(error);
}

void env_detail(struct env *env, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say_formatted(env, SYMDB_DETAIL, format, args);
    va_end(args);
}

bool env_progress(struct env *env, const char *what, uint64_t done, uint64_t total)
{
    return !env->options.progress || env->options.progress(env->options.context, what, done, total);
}
