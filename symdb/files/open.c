#include "symdb/files/open.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "symdb/base/text.h"

enum {
    READ_FLAGS = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY,
    MOST_READ = 256 << 20
};

static bool is_regular(int fd)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status))
        return false;
    errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
    return S_ISREG(status.st_mode);
}

int open_regular(int root, const char *path)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    /* Merely opening a device can set something off, so look first. */
    AUTO_CLOSE int handle = root == HOST_ROOT
                                ? open(path, O_PATH | O_CLOEXEC)
                                : (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
    if (!is_regular(handle))
        return -1;
    char same[32];
    snprintf(same, sizeof(same), "/proc/self/fd/%d", handle);
    int fd = open(same, READ_FLAGS);
    return fd < 0 && errno == ENOENT && root == HOST_ROOT ? open(path, READ_FLAGS) : fd;
}

struct bytes map_file(int fd)
{
    struct stat status;
    if (fstat(fd, &status) || status.st_size <= 0)
        return (struct bytes){0};
    void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    return data == MAP_FAILED ? (struct bytes){0} : (struct bytes){data, (size_t)status.st_size};
}

void unmap(struct bytes *mapping)
{
    if (mapping->data)
        munmap((void *)mapping->data, mapping->size);
    *mapping = (struct bytes){0};
}

void release_pages(struct bytes part)
{
    size_t page = (size_t)getpagesize(), skip = -(uintptr_t)part.data % page;
    if (part.size >= skip + page)
        madvise((void *)(part.data + skip), (part.size - skip) / page * page, MADV_DONTNEED);
}

char *read_all(int fd)
{
    size_t size;
    return read_counted(fd, &size);
}

char *read_counted(int fd, size_t *size)
{
    AUTO_TEXT struct text text = {0};
    char buffer[16384];
    for (ssize_t got; (got = read(fd, buffer, sizeof(buffer)));) {
        errno = text.length > MOST_READ ? EFBIG : errno;
        if ((got < 0 && errno != EINTR) || text.length > MOST_READ)
            return NULL;
        text_add_bytes(&text, buffer, (size_t)MAX(got, 0));
    }
    *size = text.length;
    return text_release(&text);
}

bool write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t wrote = write(fd, (const char *)data + done, size - done);
        if (wrote < 0 && errno != EINTR)
            return false;
        done += (size_t)MAX(wrote, 0);
    }
    return true;
}
