#include "attach/remaps.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "attach/procfs.h"

enum {
    COMPARED = 32, /* bytes, from a breakpoint on, that tell a copy from other code */
    START_UP_SECONDS = 60,
    STOP_PATIENCE_MS = 2000,
};

/* One look into a stopped process. */
struct inspection {
    const struct displaced_code *code;
    int memory;
    const mapping_list *mappings;
    mapping_list originals; /* those of probed files, whose breakpoints the kernel knows */
    hook_list copied;       /* the hooks whose code has turned up at this look */
    bool awaits_more;       /* the code of others is gone, and has not */
    int failure;            /* the errno of a breakpoint that could not be taken out, or 0 */
};

/* Whether `code` is the file's bytes from `offset` on, but for breakpoints. */
static bool is_copy_of(const struct probed_file *file, struct file_offset offset, struct bytes code)
{
    AUTO_FREE uint8_t *original = must_calloc(code.size, 1);
    if (pread(file->fd, original, code.size, (off_t)offset.bytes) != (ssize_t)code.size)
        return false;

    size_t same = 0;
    for (size_t i = 0; i < code.size; i++) {
        if (code.data[i] != original[i] && code.data[i] != BREAKPOINT)
            return false;
        same += code.data[i] == original[i] && original[i] != BREAKPOINT;
    }
    /* Memory that is filled with breakpoints is no copy of anything. */
    return same > 0;
}

static bool is_hugified(const struct probed_file *file)
{
    struct elf_file *elf;
    if (error_discard(elf_file_adopt(fcntl(file->fd, F_DUPFD_CLOEXEC, 0), file->path, &elf)))
        return false;
    /* BOLT records its own command line. */
    struct bytes note = elf_section_bytes(elf, ".note.bolt_info");
    bool is_found = note.size && memmem(note.data, note.size, "-hugify", strlen("-hugify"));
    elf_file_close(elf);
    return is_found;
}

void remaps_announce(const struct links *links)
{
    vec_each (file, &links->files)
        if (is_hugified(*file))
            run_say(links->options, RUN_NOTE,
                    "%s was built with BOLT's -hugify: a process that copies its hot code to huge "
                    "pages loses the probes there",
                    (*file)->path);
}

bool is_past_start_up(pid_t pid)
{
    return age_of(pid) > START_UP_SECONDS;
}

void remaps_stop_if_settled(const struct links *links)
{
    bool has_settled = links->pid && is_past_start_up(links->pid);
    vec_each (file, &links->files)
        has_settled &= (*file)->was_mapped;
    if (has_settled)
        loader_watch_system_calls(links->loader, false);
}

static const struct mapping *mapping_at(const mapping_list *mappings, uint64_t address)
{
    vec_each (mapping, mappings)
        if (address >= mapping->start.value && address < mapping->end.value)
            return mapping;
    return NULL;
}

/* A file on hugetlbfs can be written only through a mapping. */
static bool write_to_backing_file(pid_t pid, const struct mapping *mapping, uint64_t address,
                                  uint8_t byte)
{
    size_t size = mapping->end.value - mapping->start.value;
    AUTO_FREE char *path = must_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
                                       mapping->start.value, mapping->end.value);
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CLOEXEC);
    uint8_t *copy = fd < 0 ? MAP_FAILED
                           : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
                                  (off_t)mapping->offset.bytes);
    if (copy == MAP_FAILED)
        return false;
    copy[address - mapping->start.value] = byte;
    munmap(copy, size);
    return true;
}

/* The kernel writes to read-only memory for us only if that is the process's own. */
static bool restore_byte(const struct inspection *inspection, uint64_t address, uint8_t byte)
{
    const struct mapping *mapping = mapping_at(inspection->mappings, address);
    return pwrite(inspection->memory, &byte, 1, (off_t)address) == 1 ||
           (mapping && write_to_backing_file((pid_t)inspection->code->pid, mapping, address, byte));
}

/* Compares the 32 bytes that end with the instruction, since a copy may end there. Near the start
 * of a page, it takes those that begin with it. Sets `*first_byte` to what the
 * process has there. */
static bool has_copy_at(const struct inspection *inspection, const struct probed_file *file,
                        const struct plan_site *site, uint64_t address, uint8_t *first_byte)
{
    uint8_t bytes[COMPARED];
    uint64_t lead = address % PAGE >= COMPARED ? COMPARED - site->length : 0;
    if (pread(inspection->memory, bytes, sizeof(bytes), (off_t)(address - lead)) != sizeof(bytes))
        return false;
    *first_byte = bytes[lead];
    return is_copy_of(file, (struct file_offset){site->attach_offset.bytes - lead},
                      (struct bytes){bytes, sizeof(bytes)});
}

static void clean_hook(struct inspection *inspection, const struct probed_file *file,
                       struct hook *hook)
{
    const struct displaced_code *code = inspection->code;
    uint64_t address = code->bias + hook->site->attach_offset.bytes;
    uint8_t first_byte;
    if (address < code->start || address >= code->end ||
        mapping_at(&inspection->originals, address))
        return;
    if (!has_copy_at(inspection, file, hook->site, address, &first_byte)) {
        inspection->awaits_more = true;
        return;
    }

    if (first_byte == BREAKPOINT && !restore_byte(inspection, address, hook->site->bytes[0]))
        inspection->failure = errno;
    if (first_byte == BREAKPOINT || (code->is_traced && hook->state != HOOK_MOVED))
        vec_push(&inspection->copied, hook);
}

static void report(const struct links *links, const struct probed_file *file,
                   const struct inspection *inspection)
{
    const struct displaced_code *code = inspection->code;
    AUTO_FREE char *names = name_functions(file, &inspection->copied);
    if (inspection->failure)
        run_say(links->options, RUN_WARNING,
                "process %u has copied its code with the breakpoint in %s, which can't be taken "
                "out (%s): "
                "it will die of SIGTRAP there; start it untraced, and then use -p",
                code->pid, names, strerror(inspection->failure));
    if (inspection->failure || !code->is_traced)
        return;

    vec_each (hook, &inspection->copied)
        (*hook)->state = HOOK_MOVED;
    run_say(links->options, RUN_WARNING,
            "%s can no longer fire in process %u: it has put a copy in place of that code of %s, "
            "as for huge pages; "
            "run it with that turned off",
            names, code->pid, file->path);
}

static bool is_of_probed_file(const struct links *links, pid_t pid, const struct mapping *mapping)
{
    vec_each (file, &links->files)
        if (is_mapping_of(*file, pid, mapping))
            return true;
    return false;
}

/* Sets how many more stops are worth while. */
static void clean_file(const struct links *links, struct probed_file *file,
                       struct displaced_code *code)
{
    pid_t pid = (pid_t)code->pid;
    mapping_list mappings = {0};
    AUTO_CLOSE int memory = open_memory(pid, O_RDWR);
    struct inspection inspection = {.code = code, .memory = memory, .mappings = &mappings};
    error_discard(process_mappings(pid, &mappings));
    vec_each (mapping, &mappings)
        if (is_of_probed_file(links, pid, mapping))
            vec_push(&inspection.originals, *mapping);

    vec_each (hook, &file->hooks)
        clean_hook(&inspection, file, hook);
    if (inspection.copied.count) {
        report(links, file, &inspection);
        code->stops_left = MOST_CODE_STOPS;
    }
    if (!inspection.awaits_more || inspection.failure || memory < 0)
        code->stops_left = 0;

    free(inspection.originals.at);
    free(inspection.copied.at);
    mappings_deinit(&mappings);
}

static void clean_process(const struct links *links, uint32_t key, struct displaced_code *code)
{
    for (int waited = 0; waited < STOP_PATIENCE_MS && thread_is_running((pid_t)code->tid); waited++)
        poll(NULL, 0, 1);
    bpf_map_lookup_elem(links->loader->displaced, &key, code);

    struct probed_file *moved = NULL;
    vec_each (file, &links->files)
        if (!memcmp(&(*file)->key, &code->file, sizeof(code->file)))
            moved = *file;
    if (moved)
        clean_file(links, moved, code);

    code->is_stopped = 0;
    if (code->stops_left)
        bpf_map_update_elem(links->loader->displaced, &key, code, BPF_EXIST);
    else
        bpf_map_delete_elem(links->loader->displaced, &key);
    kill((pid_t)code->pid, SIGCONT);
}

static void clean_stopped_processes(const struct links *links)
{
    int map = links->loader->displaced;
    AUTO_VEC VEC(uint32_t) keys = {0};
    for (uint32_t key;
         !bpf_map_get_next_key(map, keys.count ? &keys.at[keys.count - 1] : NULL, &key);)
        vec_push(&keys, key);

    struct displaced_code code;
    vec_each (key, &keys)
        if (!bpf_map_lookup_elem(map, key, &code) && code.is_stopped)
            clean_process(links, *key, &code);
}

static void explain_trap(const struct links *links, const struct last_trap *trap)
{
    struct bytes code = {trap->code, sizeof(trap->code)};
    vec_each (file, &links->files) {
        vec_each (hook, &(*file)->hooks) {
            const struct plan_site *site = hook->site;
            if (memcmp(site->bytes + 1, code.data + 1, site->length - 1U) != 0 ||
                !is_copy_of(*file, site->attach_offset, code))
                continue;
            hook->state = HOOK_MOVED;
            run_say(
                links->options, RUN_WARNING,
                "process %u got SIGTRAP from a copy of the breakpoint in %s: it copied its code "
                "while that was probed, and the kernel does not know the copy as a probe; start it "
                "untraced, and then use -p",
                trap->pid, plan_string((*file)->plan, site->function));
            return;
        }
    }
}

void remaps_poll(struct remaps *remaps, const struct links *links)
{
    const volatile struct probe_state *state = links->loader->state;
    if (state->code_stops != remaps->stops_seen) {
        remaps->stops_seen = state->code_stops;
        clean_stopped_processes(links);
    }

    if (state->last_trap.count != remaps->traps_seen) {
        struct last_trap trap = state->last_trap;
        remaps->traps_seen = trap.count;
        if (trap.code[0] == BREAKPOINT && trap.pid)
            explain_trap(links, &trap);
    }
}

struct symdb_error *remaps_restore_discarded(struct remaps *remaps, struct links *links)
{
    if (links->loader->state->code_discards == remaps->discards_seen)
        return NULL;
    remaps->discards_seen = links->loader->state->code_discards;

    vec_each (each, &links->files) {
        struct probed_file *file = *each;
        if (file->is_retired || file->awaits_writer ||
            !loader_take_discarding(links->loader, file->key))
            continue;
        probed_file_explain_miss(
            file, "a process discarded its code's pages, and the breakpoints with them");
        TRY(links_attach_again(links, file));
        run_say(links->options, RUN_WARNING,
                "a process discarded pages of %s with madvise, and their breakpoints with them; "
                "the probes are set again, and any hits in between are missing",
                file->path);
    }
    return NULL;
}
