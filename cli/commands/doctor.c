#include <fcntl.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "attach/kernel.h"
#include "cli/listing.h"
#include "symdb/compile/planner.h"
#include "symdb/files/open.h"

struct checkup {
    struct listing listing;
    bool has_failed;
};

/* `fix` is shown if the check fails. Tracing works without what is not `needed`. */
static void report(struct checkup *checkup, const char *check, bool passed, bool needed,
                   const char *detail, const char *fix)
{
    struct listing *listing = &checkup->listing;
    checkup->has_failed |= needed && !passed;
    if (listing->json) {
        json_open(listing, NULL, '{');
        json_string(listing, "check", check);
        json_bool(listing, "ok", passed);
        json_bool(listing, "needed", needed);
        json_string(listing, "detail", passed ? detail : NULL);
        json_string(listing, "fix", passed ? NULL : fix);
        json_close(listing, '}');
        return;
    }
    table_cell(listing, passed ? "ok" : needed ? "FAILED" : "missing");
    table_cell(listing, check);
    table_cell(listing, passed ? detail : fix);
    table_end_row(listing);
}

static void say_only_warnings(enum run_level level, const char *text)
{
    if (level == RUN_WARNING)
        console_say(level, text);
}

/* The probe is on the ELF entry point, which needs no symbols, and reads the first argument. */
static struct symdb_error *trace_self(struct invocation *in, struct plan *plan)
{
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    AUTO_CLOSE int output = memfd_create("doctor", MFD_CLOEXEC);
    if (!self || output < 0)
        return error_errno("can't find symtap's own file; is /proc mounted?");
    TRY(symdb_add_target(in->db, self));
    AUTO_FREE char *probe =
        must_format("0x%llx word=((char **)$rsp)[2]",
                    (unsigned long long)in->db->targets.at[0]->elf->header.e_entry);
    const char *probes[] = {probe}, *command[] = {self, "doctor", "--version", NULL};
    struct run_options options = {(char *const *)command, .output = output, .format = FORMAT_JSON,
                                  .say = say_only_warnings};
    struct run_result result;
    TRY(plan_build(in->db, &(struct plan_request){probes, 1}, plan));
    /* The child's own output goes to the same place as the hits. */
    AUTO_CLOSE int terminal = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    fflush(stdout);
    dup2(output, STDOUT_FILENO);
    struct symdb_error *error = run_plan(plan, &options, &result);
    dup2(terminal, STDOUT_FILENO);
    TRY(error);
    AUTO_FREE char *seen = lseek(output, 0, SEEK_SET) ? NULL : read_all(output);
    if (result.hits != 1 || !seen || !strstr(seen, "{\"word\":\"doctor\"}"))
        return error_new(SYMDB_FAILED, "the probe attached, but did not read what it should have");
    return NULL;
}

static struct symdb_error *run(struct invocation *in)
{
    struct checkup checkup = {listing_for(in)};
    struct utsname system = {0};
    struct plan plan = {0};
    bool is_privileged = !missing_capabilities();
    uname(&system);
    report(&checkup, "processor", equal(system.machine, "x86_64"), true, system.machine,
           "only x86-64 can be traced");
    /* Distributions add features to kernels with old numbers, so only a trial tells. */
    if (is_privileged)
        report(&checkup, "kernel", kernel_has_sleepable_uprobes(), true, system.release,
               "it loads no sleepable uprobe program; Linux 6.1 or later does");
    else
        report(&checkup, "kernel", false, false, NULL, "not tried: that takes root");
    report(&checkup, "BTF", kernel_has_btf(), true, "/sys/kernel/btf/vmlinux",
           "mount /sys, or use a kernel with CONFIG_DEBUG_INFO_BTF");
    report(&checkup, "uprobes", kernel_uprobe_type() >= 0, true, "as perf events",
           "mount /sys, or use a kernel with CONFIG_UPROBE_EVENTS");
    report(&checkup, "privileges", is_privileged, true, "may load BPF programs",
           "tracing needs root (CAP_BPF and CAP_PERFMON): run it with sudo");
    if (is_privileged) {
        report(&checkup, "uprobe_multi", kernel_has_multi_links(), false,
               "many probes come and go quickly",
               "each probe takes about 0.1 s to remove; Linux 6.10 or later has it");
        struct symdb_error *error = trace_self(in, &plan);
        report(&checkup, "tracing itself", !error, true, "a probe fired and read its string",
               error ? error->message : NULL);
        error_discard(error);
    }
    const char *servers = getenv("DEBUGINFOD_URLS");
    report(&checkup, "debuginfod", servers && *servers, false, servers,
           "set DEBUGINFOD_URLS to download debug information; sudo needs -E to keep it");
    listing_end(&checkup.listing);
    plan_deinit(&plan);
    in->status = checkup.has_failed;
    return NULL;
}

const struct command DOCTOR_COMMAND = {
    "doctor",
    "",
    "check that this kernel and user can trace",
    "Checks privileges and kernel features, says how to get what is missing, and proves the rest "
    "by\n"
    "tracing symtap itself. The status is 1 if tracing would not work.\n\n"
    "example:\n"
    "  sudo symtap doctor",
    0,
    0,
    .run = run,
};
