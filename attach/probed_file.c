#include "attach/probed_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/overlay.h"
#include "symdb/base/path.h"
#include "symdb/base/text.h"

enum {
    MOST_NAMED = 3
};

static struct symdb_error *compare_with_plan(const struct plan *plan,
                                             const struct plan_file *planned,
                                             const struct elf_file *elf)
{
    const char *build_id = plan_string(plan, planned->build_id);
    if (*build_id ? !equal(build_id, elf->build_id) : planned->code_hash != elf_code_hash(elf))
        return error_hint(error_new(SYMDB_FAILED,
                                    "%s is not the build that the probes were resolved for",
                                    elf->path),
                          "resolve them again");

    vec_each (site, &plan->sites) {
        struct bytes there = bytes_part(elf->image, site->attach_offset.bytes, site->length);
        if (&plan->files.at[site->file] == planned &&
            (!there.data || memcmp(there.data, site->bytes, site->length) != 0))
            return error_hint(error_new(SYMDB_FAILED,
                                        "%s has other bytes at offset 0x%" PRIx64
                                        " than when the probes were resolved",
                                        elf->path, site->attach_offset.bytes),
                              "the file has changed; resolve them again");
    }
    return NULL;
}

struct symdb_error *verify_file(const struct plan *plan, const struct plan_file *planned, int fd)
{
    struct elf_file *elf;
    TRY(elf_file_adopt(fcntl(fd, F_DUPFD_CLOEXEC, 0), plan_string(plan, planned->path), &elf));
    struct symdb_error *error = compare_with_plan(plan, planned, elf);
    elf_file_close(elf);
    return error;
}

struct probed_file *probed_file_create(const struct plan *plan, const struct plan_file *planned,
                                       int fd, const hook_array *hooks)
{
    struct probed_file *file = must_calloc(1, sizeof(*file));
    struct stat status = {0};
    fstat(fd, &status);
    *file = (struct probed_file){
        .plan = plan,
        .planned = planned,
        .path = plan_string(plan, planned->path),
        .fd = fcntl(fd, F_DUPFD_CLOEXEC, 0),
        .key = {(uint64_t)status.st_size, is_on_overlay(fd) ? 0 : status.st_ino},
        .changed = status.st_ctim};

    vec_each (hook, hooks) {
        if (&plan->files.at[hook->site->file] != planned)
            continue;
        vec_push(&file->hooks, *hook);
        file->hooks.at[file->hooks.count - 1].state = HOOK_UNSET;
    }
    return file;
}

void probed_file_destroy(struct probed_file *file)
{
    close_pointee(&file->fd);
    free(file->hooks.at);
    free(file->link_fds.at);
    free(file->miss_reason);
    free(file);
}

void probed_file_explain_miss(struct probed_file *file, const char *miss_reason)
{
    if (!file->miss_reason)
        file->miss_reason = must_strdup(miss_reason);
}

/* A mapping shows another device than its file does on btrfs, and another inode on an overlay. */
bool is_mapping_of(const struct probed_file *file, pid_t pid, const struct mapping *mapping)
{
    struct file_id id = file_id_of(file->fd);
    if (mapping->inode != id.inode && !equal(path_base(mapping->path), path_base(file->path)))
        return false;
    AUTO_CLOSE int mapped = process_open_mapping(pid, mapping);
    return mapped < 0 ? mapping->inode == id.inode : same_file(file_id_of(mapped), id);
}

char *name_functions(const struct probed_file *file, const hook_list *hooks)
{
    struct string_set names = {0};
    vec_each (hook, hooks)
        string_set_number(&names, plan_string(file->plan, (*hook)->site->function));

    struct text text = {0};
    size_t count = names.strings.count;
    for (size_t i = 0; i < MIN(count, MOST_NAMED); i++) {
        const char *separator = i + 1 == count ? " and " : ", ";
        text_format(&text, "%s%s", i ? separator : "", names.strings.at[i]);
    }
    if (count > MOST_NAMED)
        text_format(&text, " and %zu more", count - MOST_NAMED);
    string_set_deinit(&names);
    return text_release(&text);
}
