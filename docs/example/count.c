/* Counts how often a line runs: libsymdb finds its sites, and libbpf attaches count.bpf.o there.
 * docs/library.md says how to build it. */
#include <bpf/libbpf.h>
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <symdb.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static struct bpf_program *program;
static pid_t child;

static void check(struct symdb_error *error)
{
    if (error)
        errx(1, "%s", symdb_error_message(error));
}

/* A line has several sites if it was inlined or copied. */
static void attach(void *context, const struct symdb_site *site)
{
    (void)context;
    if (!bpf_program__attach_uprobe(program, false, child, site->path, site->offset))
        err(1, "can't attach to %s", site->path);
    printf("attached in %s at offset %#llx\n", site->at.function, (unsigned long long)site->offset);
}

int main(int argc, char **argv)
{
    if (argc < 4)
        errx(2, "usage: count count.bpf.o FILE:LINE PROGRAM [ARGUMENT...]");
    struct bpf_object *object = bpf_object__open(argv[1]);
    if (!object || bpf_object__load(object))
        err(1, "can't load %s", argv[1]);
    program = bpf_object__find_program_by_name(object, "count");

    if ((child = fork()) < 0)
        err(1, "can't fork");
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        raise(SIGSTOP); /* until the probes are in place */
        execvp(argv[3], argv + 3);
        err(127, "can't run %s", argv[3]);
    }
    waitpid(child, NULL, WUNTRACED);

    const char *point = argv[2];
    struct symdb *db = symdb_open(NULL);
    check(symdb_add_target(db, argv[3]));
    check(symdb_resolve(db, &point, 1, attach, NULL));
    symdb_close(db);

    kill(child, SIGCONT);
    waitpid(child, NULL, 0);
    __u32 key = 0;
    __u64 hits;
    struct bpf_map *globals = bpf_object__find_map_by_name(object, ".bss");
    if (bpf_map__lookup_elem(globals, &key, sizeof(key), &hits, sizeof(hits), 0))
        err(1, "can't read the count");
    printf("%s ran %llu times\n", point, (unsigned long long)hits);
    return 0;
}
