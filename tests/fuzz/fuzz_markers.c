/* USDT notes and their operands, for each architecture. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const programs[] = {"markers", "markers-arm64"};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        struct symdb *db = open_target(
            program_with_section(programs[i], ".note.stapsdt", (struct bytes){data, size}));
        ask_markers(db, (unsigned)size);
        symdb_close(db);
    }
    return 0;
}
