#include "symdb/files/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symdb/base/text.h"
#include "symdb/files/cache.h"

#define LIBRARY_FUNCTION(library, name) ((__typeof__(name) *)dlsym(library, #name))

struct debuginfod {
    void *library;
    debuginfod_client *client;
    char *folder;
    int server_failure; /* once a server has failed to answer it is not asked again */
    bool cancelled;
};

/* The progress callback gets only the client, and fetches are not concurrent within a thread. */
static _Thread_local struct env *fetching_for;

static char *choose_folder(void)
{
    const char *named = getenv("DEBUGINFOD_CACHE_PATH");
    if (named && *named && is_private_folder(named))
        return must_strdup(named);
    AUTO_FREE char *home = user_cache_home();
    char *folder = home ? must_format("%s/debuginfod_client", home) : NULL;
    if (!folder || is_private_folder(folder))
        return folder;
    free(folder);
    return NULL;
}

static struct debuginfod *state_of(struct env *env)
{
    if (!env->debuginfod) {
        env->debuginfod = must_calloc(1, sizeof(*env->debuginfod));
        env->debuginfod->folder = choose_folder();
    }
    return env->debuginfod;
}

static int on_progress(debuginfod_client *client, long done, long total)
{
    struct env *env = fetching_for;
    (void)client;
    env->debuginfod->cancelled |=
        !env_progress(env, "downloading from debuginfod", total > 0 ? (uint64_t)done : 0,
                      (uint64_t)MAX(total, 0));
    return env->debuginfod->cancelled;
}

static struct symdb_error *start_client(struct env *env)
{
    struct debuginfod *state = state_of(env);
    const char *urls = getenv("DEBUGINFOD_URLS");
    if (env->options.offline)
        return error_new(SYMDB_FAILED, "debuginfod: not asked, because of --offline");
    if (!urls || !*urls)
        return error_new(SYMDB_FAILED, "debuginfod: not asked, since DEBUGINFOD_URLS is not set");
    if (!state->folder)
        return error_new(SYMDB_FAILED,
                         "debuginfod: no private folder for downloads; set DEBUGINFOD_CACHE_PATH");
    if (!state->library && (state->library = dlopen("libdebuginfod.so.1", RTLD_LAZY)))
        state->client = LIBRARY_FUNCTION(state->library, debuginfod_begin)();
    if (!state->client)
        return error_new(SYMDB_FAILED,
                         "debuginfod: libdebuginfod.so.1 can't be loaded; install libdebuginfod1");
    LIBRARY_FUNCTION(state->library, debuginfod_set_progressfn)(state->client, on_progress);
    return NULL;
}

/* The library is set up only through the environment, which a traced command must get unchanged. */
static int ask_server(struct env *env, const char *kind, const char *build_id, const char *source)
{
    struct debuginfod *state = env->debuginfod;
    const char *names[] = {"DEBUGINFOD_CACHE_PATH", "DEBUGINFOD_TIMEOUT", "DEBUGINFOD_RETRY_LIMIT"};
    const char *values[] = {state->folder, "10", "0"};
    const unsigned char *id = (const unsigned char *)build_id;
    char *before[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = getenv(names[i]);
        before[i] = value ? must_strdup(value) : NULL;
        setenv(names[i], values[i], i == 0);
    }
    fetching_for = env;
    int fd = source ? LIBRARY_FUNCTION(state->library, debuginfod_find_source)(state->client, id, 0,
                                                                               source, NULL)
             : equal(kind, "executable")
                 ? LIBRARY_FUNCTION(state->library, debuginfod_find_executable)(state->client, id,
                                                                                0, NULL)
                 : LIBRARY_FUNCTION(state->library, debuginfod_find_debuginfo)(state->client, id, 0,
                                                                               NULL);
    env_progress(env, NULL, 0, 0);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (before[i])
            setenv(names[i], before[i], 1);
        else
            unsetenv(names[i]);
        free(before[i]);
    }
    if (fd < 0 && fd != -ENOENT && fd != -EFBIG && fd != -EINVAL)
        state->server_failure = fd;
    return fd;
}

static struct symdb_error *explain(const struct debuginfod *state, int failure)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    if (state->cancelled)
        return error_new(SYMDB_FAILED, "debuginfod: the download was cancelled");
    if (failure == -ENOENT)
        return error_new(SYMDB_FAILED, "debuginfod: %s answered, but does not have this build-id",
                         urls);
    if (failure == -EFBIG)
        return error_new(SYMDB_FAILED, "debuginfod: the file is larger than DEBUGINFOD_MAXSIZE");
    if (failure == -ETIME)
        return error_new(SYMDB_FAILED,
                         "debuginfod: %s timed out; DEBUGINFOD_TIMEOUT gives it longer", urls);
    return error_new(SYMDB_FAILED, "debuginfod: %s can't be reached: %s", urls, strerror(-failure));
}

/* The library checks nothing that it downloads. */
static bool take_download(const char *path, const char *build_id, struct elf_file **file)
{
    if (!error_discard(elf_file_open(path, file)) && equal((*file)->build_id, build_id) &&
        !(*file)->is_cut)
        return true;
    elf_file_close(*file);
    *file = NULL;
    return false;
}

struct symdb_error *debuginfod_fetch(struct env *env, const char *kind, const char *build_id,
                                     struct elf_file **file)
{
    struct debuginfod *state = state_of(env);
    AUTO_FREE char *path = must_format("%s/%s/%s", state->folder ?: "", build_id, kind);
    if (state->folder && take_download(path, build_id, file))
        return NULL;
    TRY(start_client(env));
    if (state->server_failure || state->cancelled)
        return explain(state, state->server_failure);
    /* The library remembers a cancelled download or a server's error as "no such file", even when
     * the list of servers has changed since. Asking again is cheap. */
    unlink(path);
    AUTO_CLOSE int fd = ask_server(env, kind, build_id, NULL);
    if (fd >= 0 && take_download(path, build_id, file))
        return NULL;
    unlink(path);
    if (fd < 0)
        return explain(state, fd);
    return error_new(
        SYMDB_FAILED,
        "debuginfod: the download was rejected: it is not a whole ELF file with this build-id");
}

int debuginfod_fetch_source(struct env *env, const char *build_id, const char *path)
{
    if (!build_id || *path != '/' || error_discard(start_client(env)) ||
        env->debuginfod->server_failure || env->debuginfod->cancelled)
        return -1;
    int fd = ask_server(env, "source", build_id, path);
    if (fd >= 0)
        lseek(fd, 0, SEEK_SET);
    return MAX(fd, -1);
}

void debuginfod_release(struct env *env)
{
    struct debuginfod *state = env->debuginfod;
    if (!state)
        return;
    if (state->client)
        LIBRARY_FUNCTION(state->library, debuginfod_end)(state->client);
    free(state->folder);
    free(state);
}
