#include "symdb/files/downloads.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "symdb/base/path.h"
#include "symdb/base/text.h"
#include "symdb/files/private_folder.h"

enum {
    ABANDONED_AFTER = 3600,                 /* seconds */
    LONGEST_HASHED_TAIL = NAME_MAX / 2 - 10 /* of a source path, in a hashed name */
};

/* Older clients made this folder, and the library goes on using it where it exists. */
static char *find_old_folder(void)
{
    const char *home = getenv("HOME");
    if (!home || *home != '/')
        return NULL;

    AUTO_FREE char *path = must_format("%s/.debuginfod_client_cache", home);
    AUTO_CLOSE int fd = open_private_folder(path, false);
    return fd >= 0 ? must_strdup(path) : NULL;
}

char *downloads_choose_folder(void)
{
    const char *named = getenv("DEBUGINFOD_CACHE_PATH");
    if (named && *named && may_be_private(named))
        return must_strdup(named);
    return find_old_folder() ?: user_cache_path("debuginfod_client");
}

/* Up to elfutils 0.191, /src/a.c is stored as "source##src##a.c". */
static char *escaped_source_name(const char *path)
{
    struct text name = {0};
    text_add(&name, "source");
    for (const char *c = path; *c; c++) {
        if (*c == '/')
            text_add(&name, "##");
        else if (*c == '#')
            text_add(&name, "#_");
        else
            text_add_char(&name, *c);
    }
    return text_release(&name);
}

/* From 0.192 it is "source-HASH-#src#a.c", with the path's djb2 hash. */
static char *hashed_source_name(const char *path)
{
    uint32_t hash = 5381;
    for (const char *c = path; *c; c++)
        hash = hash * 33 + (uint32_t)*c;

    struct text name = {0};
    size_t length = strlen(path);
    text_format(&name, "source-%08x-", hash);
    for (const char *c = path + length - MIN(length, LONGEST_HASHED_TAIL); *c; c++) {
        bool is_kept = isascii(*c) && (isalnum((unsigned char)*c) || strchr(".-_", *c));
        text_add_char(&name, is_kept ? *c : '#');
    }
    return text_release(&name);
}

/* A proxy or a login gateway may answer every request with a page of its own. */
static bool is_web_page(int fd)
{
    char start[256] = "";
    if (pread(fd, start, sizeof(start) - 1, 0) < 0)
        return false;

    const char *tag = start + strspn(start, " \t\r\n");
    return !strncasecmp(tag, "<!doctype html", strlen("<!doctype html")) ||
           !strncasecmp(tag, "<html", strlen("<html"));
}

/* take_source and take_elf take over `fd`. */
static bool take_source(int fd, struct download *download)
{
    if (fd >= 0 && is_web_page(fd)) {
        close(fd);
        return false;
    }

    download->source_fd = fd;
    return fd >= 0;
}

static bool take_elf(int fd, const char *path, struct download *download)
{
    struct elf_file *elf = NULL;
    if (error_discard(elf_file_adopt(fd, path, &elf)))
        return false;

    if (!equal(elf->build_id, download->build_id) || elf->is_cut) {
        elf_file_close(elf);
        return false;
    }

    download->elf = elf;
    return true;
}

static bool take_or_delete(const char *directory, const char *name, struct download *download)
{
    AUTO_CLOSE int folder = open_private_folder(directory, false);
    struct stat status;
    if (folder < 0 || fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW))
        return false;

    if (status.st_size && is_private(&status)) {
        AUTO_FREE char *path = must_format("%s/%s", directory, name);
        int fd = open_regular(folder, name);
        /* Running out of descriptors or memory says nothing against the file. */
        if (fd < 0 && errno != EINVAL)
            return false;

        bool is_source = download->kind == DOWNLOAD_SOURCE;
        bool is_taken = is_source ? take_source(fd, download) : take_elf(fd, path, download);
        if (is_taken)
            return true;
    }

    unlinkat(folder, name, 0);
    return false;
}

bool downloads_take(const char *folder, struct download *download)
{
    AUTO_FREE char *directory = must_format("%s/%s", folder, download->build_id);
    if (download->kind == DOWNLOAD_DEBUGINFO)
        return take_or_delete(directory, "debuginfo", download);
    if (download->kind == DOWNLOAD_EXECUTABLE)
        return take_or_delete(directory, "executable", download);

    AUTO_FREE char *escaped = escaped_source_name(download->source_path);
    AUTO_FREE char *hashed = hashed_source_name(download->source_path);
    return take_or_delete(directory, escaped, download) ||
           take_or_delete(directory, hashed, download);
}

static bool is_abandoned(int folder, const char *name)
{
    if (!glob_matches("debuginfo.??????", name) && !glob_matches("executable.??????", name))
        return false;

    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW))
        return false;
    return status.st_mtime + ABANDONED_AFTER < time(NULL);
}

/* The library never removes the partial file of a download that was killed. */
static void delete_abandoned(int folder)
{
    DIR *listing = open_listing(folder);
    if (!listing)
        return;

    for (struct dirent *entry = readdir(listing); entry; entry = readdir(listing))
        if (is_abandoned(folder, entry->d_name))
            unlinkat(folder, entry->d_name, 0);
    closedir(listing);
}

struct symdb_error *downloads_prepare(const char *folder, const char *build_id)
{
    AUTO_FREE char *directory = must_format("%s/%s", folder, build_id);
    AUTO_CLOSE int fd = open_private_folder(directory, false);
    if (fd >= 0)
        delete_abandoned(fd);
    else if (errno == EPERM)
        return error_new(SYMDB_FAILED, "debuginfod: not asked, since %s is open to another user",
                         directory);
    return NULL;
}
