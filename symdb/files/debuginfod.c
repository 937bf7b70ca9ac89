#include "symdb/files/debuginfod.h"

#include <dirent.h>
#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symdb/base/path.h"
#include "symdb/base/text.h"
#include "symdb/files/private_folder.h"

#define LIBRARY_FUNCTION(library, name) ((__typeof__(name) *)dlsym(library, #name))

enum {
    ABANDONED_AFTER = 3600
};

struct debuginfod {
    void *library;
    debuginfod_client *client;
    char *folder;
    int folder_fd;
    int server_failure; /* once a server has failed to answer it is not asked again */
    bool cancelled;
};

/* The progress callback gets only the client, and fetches are not concurrent within a thread. */
static _Thread_local struct env *fetching_for;

static char *choose_folder(void)
{
    const char *named = getenv("DEBUGINFOD_CACHE_PATH");
    return named && *named && may_be_private(named) ? must_strdup(named)
                                                    : user_cache_path("debuginfod_client");
}

static struct debuginfod *state_of(struct env *env)
{
    if (!env->debuginfod) {
        env->debuginfod = must_calloc(1, sizeof(*env->debuginfod));
        *env->debuginfod = (struct debuginfod){.folder = choose_folder(), .folder_fd = -1};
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

static struct symdb_error *open_folder(struct debuginfod *state)
{
    if (state->folder_fd < 0 && state->folder)
        state->folder_fd = open_private_folder(state->folder, true);
    if (state->folder_fd >= 0)
        return NULL;
    AUTO_FREE char *why = state->folder ? explain_folder(state->folder, errno)
                                        : must_strdup("there is no home folder");
    return error_new(SYMDB_FAILED, "debuginfod: not asked, since %s; set DEBUGINFOD_CACHE_PATH",
                     why);
}

static struct symdb_error *start_client(struct env *env)
{
    struct debuginfod *state = state_of(env);
    const char *urls = getenv("DEBUGINFOD_URLS");
    if (env->options.offline)
        return error_new(SYMDB_FAILED, "debuginfod: not asked, because of --offline");
    if (!urls || !*urls)
        return error_new(SYMDB_FAILED, "debuginfod: not asked, since DEBUGINFOD_URLS is not set");
    TRY(open_folder(state));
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
    /* It writes and deletes by path, so it gets one that nobody can turn elsewhere. */
    AUTO_FREE char *pinned = must_format("%s/.", fd_path(state->folder_fd).text);
    const char *values[] = {access(pinned, F_OK) ? state->folder : pinned, "10", "0"};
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
    if (failure == -ENOSPC || failure == -EDQUOT || failure == -EROFS || failure == -EIO)
        return error_new(SYMDB_FAILED,
                         "debuginfod: the download can't be saved in %s: %s; make room, or set "
                         "DEBUGINFOD_CACHE_PATH",
                         state->folder, strerror(-failure));
    if (failure == -ETIME)
        return error_new(SYMDB_FAILED,
                         "debuginfod: %s timed out; DEBUGINFOD_TIMEOUT gives it longer", urls);
    return error_new(SYMDB_FAILED, "debuginfod: %s can't be reached: %s", urls, strerror(-failure));
}

/* The library checks nothing that it downloads. */
static bool take_download(int fd, const char *path, const char *build_id, struct elf_file **file)
{
    if (!error_discard(elf_file_adopt(fd, path, file)) && equal((*file)->build_id, build_id) &&
        !(*file)->is_cut)
        return true;
    elf_file_close(*file);
    *file = NULL;
    return false;
}

/* Takes a sound download from its build's folder, and deletes any other. The library also leaves
 * an empty file for a cancelled download or a server's error, and reads it as "no such file" even
 * when the list of servers has changed since. Asking again is cheap. */
static bool take_or_delete(const char *path, const char *build_id, struct elf_file **file)
{
    AUTO_FREE char *directory = path_directory(path);
    AUTO_CLOSE int folder = open_private_folder(directory, false);
    struct stat status;
    if (folder < 0 || fstatat(folder, path_base(path), &status, AT_SYMLINK_NOFOLLOW))
        return false;
    if (is_private(&status) &&
        take_download(open_regular(folder, path_base(path)), path, build_id, file))
        return true;
    unlinkat(folder, path_base(path), 0);
    return false;
}

/* The library never removes what a killed download had got so far. */
static void delete_abandoned(int folder)
{
    int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    struct stat status;
    if (!listing)
        return;
    for (struct dirent *entry; (entry = readdir(listing));)
        if ((glob_matches("debuginfo.??????", entry->d_name) ||
             glob_matches("executable.??????", entry->d_name)) &&
            !fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) &&
            status.st_mtime + ABANDONED_AFTER < time(NULL))
            unlinkat(folder, entry->d_name, 0);
    closedir(listing);
}

/* An error unless the server can be asked about this build. */
static struct symdb_error *prepare(struct env *env, const char *build_id)
{
    TRY(start_client(env));
    struct debuginfod *state = env->debuginfod;
    if (state->server_failure || state->cancelled)
        return explain(state, state->server_failure);
    AUTO_FREE char *directory = must_format("%s/%s", state->folder, build_id);
    AUTO_CLOSE int folder = open_private_folder(directory, false);
    if (folder >= 0)
        delete_abandoned(folder);
    else if (errno == EPERM)
        return error_new(SYMDB_FAILED, "debuginfod: not asked, since %s is open to another user",
                         directory);
    return NULL;
}

struct symdb_error *debuginfod_fetch(struct env *env, const char *kind, const char *build_id,
                                     struct elf_file **file)
{
    struct debuginfod *state = state_of(env);
    *file = NULL;
    if (strlen(build_id) < 4)
        return error_new(SYMDB_FAILED, "debuginfod: not asked, since the build-id is too short");
    AUTO_FREE char *path = must_format("%s/%s/%s", state->folder ?: "", build_id, kind);
    if (state->folder && take_or_delete(path, build_id, file))
        return NULL;
    TRY(prepare(env, build_id));
    AUTO_CLOSE int fd = ask_server(env, kind, build_id, NULL);
    if (take_or_delete(path, build_id, file))
        return NULL;
    if (fd < 0)
        return explain(state, fd);
    return error_new(
        SYMDB_FAILED,
        "debuginfod: the download was rejected: it is not a whole ELF file with this build-id");
}

int debuginfod_fetch_source(struct env *env, const char *build_id, const char *path)
{
    if (!build_id || *path != '/' || error_discard(prepare(env, build_id)))
        return -1;
    /* A ".." would lead to another address on the server. */
    AUTO_FREE char *plain = path_join(NULL, path);
    int fd = ask_server(env, "source", build_id, plain);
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
    close_pointee(&state->folder_fd);
    free(state->folder);
    free(state);
}
