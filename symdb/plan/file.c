#include "symdb/plan/file.h"

#include <elf.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symdb/base/text.h"
#include "symdb/files/open.h"

static const char MAGIC[8] = "symtap\0P";

/* Records are stored as they lie in memory. Changing one needs a new version, and a reader of the
 * old. */
_Static_assert(sizeof(struct plan_file) == 24 && sizeof(struct plan_probe) == 16 &&
                   sizeof(struct plan_site) == 120 && sizeof(struct plan_caller) == 12 &&
                   sizeof(struct fetch_op) == 24 && sizeof(struct shape) == 24 &&
                   sizeof(struct plan_field) == 16,
               "the records of version 1");

#define EACH_TABLE(DO) DO(files) DO(probes) DO(sites) DO(callers) DO(ops) DO(shapes) DO(fields)

static void add_word(struct text *out, size_t value)
{
    uint32_t word = (uint32_t)value;
    text_add_bytes(out, &word, sizeof(word));
}

/* The same plan always gives the same bytes. They are from malloc. */
static struct bytes plan_encode(const struct plan *plan)
{
    struct text out = {0};
    text_add_bytes(&out, MAGIC, sizeof(MAGIC));
    add_word(&out, PLAN_VERSION);
    add_word(&out, plan->mode);
    add_word(&out, plan->strings.strings.count);
    vec_each (string, &plan->strings.strings)
        text_add_bytes(&out, *string, strlen(*string) + 1);
#define WRITE(table)                                                                               \
    add_word(&out, plan->table.count);                                                             \
    text_add_bytes(&out, plan->table.at, plan->table.count * sizeof(*plan->table.at));
    EACH_TABLE(WRITE)
#undef WRITE
    add_word(&out, libdeflate_crc32(0, out.at, out.length));
    return (struct bytes){(const uint8_t *)out.at, out.length};
}

static void *read_table(struct cursor *c, size_t size, size_t *count, size_t *room)
{
    struct bytes bytes = cursor_take(c, cursor_uint(c, 4) * size);
    void *items = must_calloc(bytes.size, 1);
    *room = *count = bytes.size / size;
    return bytes.size ? memcpy(items, bytes.data, bytes.size) : items;
}

static const char *read_body(struct cursor *c, struct plan *plan)
{
    uint64_t mode = cursor_uint(c, 4), strings = cursor_uint(c, 4);
    plan->mode = (enum plan_mode)MIN(mode, PLAN_HISTOGRAM);
    for (uint64_t i = 0; i < strings && !c->failed; i++)
        if (plan_add_string(plan, cursor_string(c)) != i)
            return "a string is there twice";
#define READ(table)                                                                                \
    plan->table.at = read_table(c, sizeof(*plan->table.at), &plan->table.count, &plan->table.room);
    EACH_TABLE(READ)
#undef READ
    return c->failed || cursor_left(c) || mode > PLAN_HISTOGRAM ? "its tables don't add up"
                                                                : plan_flaw(plan);
}

struct symdb_error *plan_decode(struct bytes bytes, const char *name, struct plan *plan)
{
    struct bytes body = bytes_part(bytes, 0, bytes.size - 4);
    struct cursor c = cursor_at(body, sizeof(MAGIC)), sum = cursor_at(bytes, body.size);
    plan_init(plan, PLAN_EVENTS);
    if (c.failed || memcmp(bytes.data, MAGIC, sizeof(MAGIC)) != 0)
        return error_hint(error_new(SYMDB_FAILED, "%s is not a plan", name),
                          "symtap plan makes one; for a file of probes, use -f");
    uint64_t version = cursor_uint(&c, 4);
    if (version > PLAN_VERSION)
        return error_hint(error_new(SYMDB_FAILED,
                                    "%s is a plan of version %u, and this symtap reads up to %d",
                                    name, (unsigned)version, PLAN_VERSION),
                          "use a newer symtap here");
    const char *flaw = !version || cursor_uint(&sum, 4) != libdeflate_crc32(0, body.data, body.size)
                           ? "its checksum is wrong"
                           : read_body(&c, plan);
    return flaw ? error_hint(error_new(SYMDB_FAILED, "%s is damaged: %s", name, flaw),
                             "copy it again as binary, or make it again with symtap plan")
                : NULL;
}

struct symdb_error *plan_load(const char *path, struct plan *plan)
{
    AUTO_CLOSE int fd = equal(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                         : open(path, O_RDONLY | O_CLOEXEC);
    size_t size = 0;
    AUTO_FREE char *bytes = fd < 0 ? NULL : read_counted(fd, &size);
    if (!bytes)
        return error_errno("can't read the plan in %s", path);
    return plan_decode((struct bytes){(const uint8_t *)bytes, size},
                       equal(path, "-") ? "standard input" : path, plan);
}

struct symdb_error *plan_save(const struct plan *plan, const char *path)
{
    struct bytes bytes = plan_encode(plan);
    AUTO_FREE void *owner = (void *)bytes.data;
    struct stat status;
    if (equal(path, "-"))
        return write_all(STDOUT_FILENO, owner, bytes.size) ? NULL
                                                           : error_errno("can't write the plan");
    AUTO_CLOSE int old = open_regular(HOST_ROOT, path);
    char start[SELFMAG];
    if (old >= 0 && read(old, start, sizeof(start)) == sizeof(start) &&
        !memcmp(start, ELFMAG, sizeof(start)))
        return error_hint(
            error_new(SYMDB_USAGE, "%s is a program, and the plan would replace it", path),
            "give -o another name");
    /* A device or a link is written through, not replaced. */
    bool in_place = !lstat(path, &status) && !S_ISREG(status.st_mode);
    AUTO_FREE char *temporary =
        in_place ? must_strdup(path) : must_format("%s.%d.partial", path, getpid());
    AUTO_CLOSE int fd =
        open(temporary, O_WRONLY | O_CREAT | O_CLOEXEC | (in_place ? O_TRUNC : O_EXCL), 0666);
    if (fd >= 0 && write_all(fd, owner, bytes.size) && (in_place || !rename(temporary, path)))
        return NULL;
    struct symdb_error *error = error_errno("can't write the plan to %s", path);
    if (fd >= 0 && !in_place)
        unlink(temporary);
    return error;
}
