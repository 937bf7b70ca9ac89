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
    PAGE = 4096,
    START_UP_SECONDS = 60,
    STOP_PATIENCE_MS = 2000,
};

/* One look into a stopped process. */
struct inspection {
    const struct displaced_code *code;
    int memory;
    const mapping_list *mappings;
    mapping_list originals; /* those that are still of the file */
    hook_list copied;
    int failure; /* the errno of a breakpoint that could not be taken out, or 0 */
};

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

void remaps_spare_the_machine(const struct links *links)
{
    bool has_settled = links->pid && age_of(links->pid) > START_UP_SECONDS;
    vec_each (file, &links->files)
        has_settled &= (*file)->was_mapped;
    if (has_settled)
        loader_stop_watching_code(links->loader);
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

static void mend_hook(struct inspection *inspection, const struct probed_file *file,
                      struct hook *hook)
{
    const struct displaced_code *code = inspection->code;
    struct file_offset offset = hook->site->attach_offset;
    uint64_t address = code->bias + offset.bytes;
    if (address < code->start || address >= code->end ||
        mapping_at(&inspection->originals, address))
        return;

    /* The copy may end right behind the instruction, so what is before it is compared, if possible.
     */
    uint8_t bytes[COMPARED];
    uint64_t before = address % PAGE >= COMPARED ? COMPARED - hook->site->length : 0;
    struct file_offset first = {offset.bytes - before};
    if (pread(inspection->memory, bytes, sizeof(bytes), (off_t)(address - before)) !=
            sizeof(bytes) ||
        !is_copy_of(file, first, (struct bytes){bytes, sizeof(bytes)}))
        return;

    vec_push(&inspection->copied, hook);
    if (bytes[before] == BREAKPOINT && !restore_byte(inspection, address, hook->site->bytes[0]))
        inspection->failure = errno;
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

/* True if the copy has arrived. */
static bool mend_file(const struct links *links, struct probed_file *file,
                      const struct displaced_code *code, const mapping_list *mappings)
{
    AUTO_CLOSE int memory = open_memory((pid_t)code->pid, O_RDWR);
    struct inspection inspection = {.code = code, .memory = memory, .mappings = mappings};
    vec_each (mapping, mappings)
        if (is_mapping_of(file, (pid_t)code->pid, mapping))
            vec_push(&inspection.originals, *mapping);

    vec_each (hook, &file->hooks)
        mend_hook(&inspection, file, hook);
    if (inspection.copied.count)
        report(links, file, &inspection);

    free(inspection.originals.at);
    free(inspection.copied.at);
    return inspection.copied.count;
}

static void mend_process(const struct links *links, uint32_t key, struct displaced_code *code)
{
    for (int waited = 0; waited < STOP_PATIENCE_MS && thread_is_running((pid_t)code->tid); waited++)
        poll(NULL, 0, 1);

    mapping_list mappings = {0};
    bool has_arrived = false;
    error_discard(process_mappings((pid_t)code->pid, &mappings));
    vec_each (file, &links->files)
        if (!has_arrived && !memcmp(&(*file)->key, &code->file, sizeof(code->file)))
            has_arrived = mend_file(links, *file, code, &mappings);
    mappings_deinit(&mappings);

    code->is_stopped = 0;
    if (has_arrived || !code->stops_left)
        bpf_map_delete_elem(links->loader->displaced, &key);
    else
        bpf_map_update_elem(links->loader->displaced, &key, code, BPF_EXIST);
    kill((pid_t)code->pid, SIGCONT);
}

static void mend_stopped_processes(const struct links *links)
{
    int map = links->loader->displaced;
    AUTO_VEC VEC(uint32_t) keys = {0};
    for (uint32_t key;
         !bpf_map_get_next_key(map, keys.count ? &keys.at[keys.count - 1] : NULL, &key);)
        vec_push(&keys, key);

    struct displaced_code code;
    vec_each (key, &keys)
        if (!bpf_map_lookup_elem(map, key, &code) && code.is_stopped)
            mend_process(links, *key, &code);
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

void remaps_attend(struct remaps *remaps, const struct links *links)
{
    const volatile struct probe_state *state = links->loader->state;
    if (state->code_stops != remaps->stops_seen) {
        remaps->stops_seen = state->code_stops;
        mend_stopped_processes(links);
    }

    if (state->last_trap.count != remaps->traps_seen) {
        struct last_trap trap = state->last_trap;
        remaps->traps_seen = trap.count;
        if (trap.code[0] == BREAKPOINT)
            explain_trap(links, &trap);
    }
}
