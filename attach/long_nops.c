#include "attach/long_nops.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "attach/kernel.h"
#include "attach/procfs.h"
#include "symdb/base/long_nop.h"
#include "symdb/files/open.h"

enum {
    WINDOW = 2 * PAGE, /* holds a nop and the byte after it, wherever in a page it starts */
    OPCODE_RETURN = 0xc3,
};

/* Past what a call with a 32-bit displacement can reach, in either direction. */
static const size_t OUT_OF_REACH = (size_t)2 << 30 | (size_t)16 << 20;

bool is_on_long_nop(const struct hook *hook)
{
    return is_long_nop((struct bytes){hook->site->bytes, hook->site->length});
}

/* Maps the nop at `window`, puts a return behind it, and runs it. True if it is
 * a trap afterwards. */
static bool hit_once(uint8_t *window, int file, struct file_offset offset)
{
    off_t page = (off_t)(offset.bytes / PAGE * PAGE);
    volatile uint8_t *nop = window + offset.bytes % PAGE;

    /* The kernel sets no breakpoint in a mapping that starts out writable. */
    if (mmap(window, WINDOW, PROT_READ, MAP_PRIVATE | MAP_FIXED, file, page) == MAP_FAILED ||
        mprotect(window, WINDOW, PROT_READ | PROT_WRITE))
        return false;
    nop[LONG_NOP_LENGTH] = OPCODE_RETURN;
    if (mprotect(window, WINDOW, PROT_READ | PROT_EXEC))
        return false;

    ((void (*)(void))(uintptr_t)nop)();
    /* Mapping something over code would get this process stopped: see remaps.h. */
    mprotect(window, WINDOW, PROT_READ);
    return *nop == BREAKPOINT;
}

/* NULL if there is no room for it. */
static uint8_t *reserve(size_t size)
{
    void *at = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return at == MAP_FAILED ? NULL : at;
}

static void take_both_hits(int file, const hook_list *hooks, bool *stays_trap)
{
    uint8_t *crowded = reserve(2 * OUT_OF_REACH);
    for (size_t i = 0; crowded && i < hooks->count; i++)
        hit_once(crowded + OUT_OF_REACH, file, hooks->at[i]->site->attach_offset);

    if (crowded)
        munmap(crowded, 2 * OUT_OF_REACH);
    uint8_t *roomy = reserve(WINDOW);
    for (size_t i = 0; roomy && i < hooks->count; i++)
        stays_trap[i] = hit_once(roomy, file, hooks->at[i]->site->attach_offset);
}

/* Starts once the parent has closed its end of the pipe. */
static _Noreturn void be_child(const int go[2], int file, const hook_list *hooks, bool *stays_trap)
{
    char nothing;
    close(go[1]);
    /* The kernel never rewrites a nop in a process with a shadow stack, so that proves nothing. */
    if (TEMP_FAILURE_RETRY(read(go[0], &nothing, 1)) == 0 && !has_shadow_stack(getpid()))
        take_both_hits(file, hooks, stays_trap);
    _exit(0);
}

/* The kernel allows one semaphore for an instruction, so this link names those of the real one. */
static int link_idle(int file, const hook_list *hooks, pid_t pid)
{
    AUTO_CLOSE int program = kernel_load_idle_program();
    AUTO_FREE uint64_t *offsets = must_calloc(hooks->count, sizeof(*offsets));
    AUTO_FREE uint64_t *semaphores = must_calloc(hooks->count, sizeof(*semaphores));
    for (size_t i = 0; i < hooks->count; i++) {
        offsets[i] = hooks->at[i]->site->attach_offset.bytes;
        semaphores[i] = hooks->at[i]->semaphore.bytes;
    }

    struct fd_path path = fd_path(file);
    return kernel_link_multi(&(struct multi_request){.program = program,
                                                     .path = path.text,
                                                     .offsets = offsets,
                                                     .semaphores = semaphores,
                                                     .count = (uint32_t)hooks->count,
                                                     .pid = pid});
}

static int try_in_child(int file, const hook_list *hooks, bool *stays_trap)
{
    int go[2];
    if (pipe2(go, O_CLOEXEC))
        return -1;
    pid_t child = fork();
    if (child == 0)
        be_child(go, file, hooks, stays_trap);

    int link = child < 0 ? -1 : link_idle(file, hooks, child);
    close(go[0]);
    close(go[1]);
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    return link;
}

int long_nops_keep_as_traps(int file, hook_list *hooks)
{
    size_t size = hooks->count * sizeof(bool), kept = 0;
    bool *stays_trap = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int link = stays_trap == MAP_FAILED ? -1 : try_in_child(file, hooks, stays_trap);

    for (size_t i = 0; link >= 0 && i < hooks->count; i++)
        if (stays_trap[i])
            hooks->at[kept++] = hooks->at[i];
    hooks->count = kept;
    if (stays_trap != MAP_FAILED)
        munmap(stays_trap, size);
    return link;
}
