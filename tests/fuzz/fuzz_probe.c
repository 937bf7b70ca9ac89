/* The probe language: parsed, and then planned for a real program. The first byte picks the
 * program, the mode and the format of the export. */
#include "tests/fuzz/fuzz.h"

/* A handle keeps what it has looked up and said, so it is renewed now and then. */
enum {
    PROBES_PER_HANDLE = 2000
};

static struct symdb *handle_for(unsigned choice)
{
    static const char *const programs[] = {"c", "cxx"};
    static struct symdb *handles[COUNT_OF(programs)];
    static unsigned uses[COUNT_OF(programs)];
    size_t which = choice % COUNT_OF(programs);
    if (uses[which]++ % PROBES_PER_HANDLE == 0) {
        if (handles[which])
            symdb_close(handles[which]);
        handles[which] = open_target(sound_program(programs[which]));
    }
    return handles[which];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    AUTO_FREE char *text = must_strndup((const char *)data + 1, size - 1);
    struct arena arena = {0};
    struct probe probe;
    /* A point that names its own target would open some file of this machine. */
    if (!error_discard(probe_parse(&arena, text, &probe)) && !probe.point.target &&
        !(probe.until && probe.until->target))
        try_probe(handle_for(data[0]), text, data[0] / 2);
    arena_deinit(&arena);
    return 0;
}
