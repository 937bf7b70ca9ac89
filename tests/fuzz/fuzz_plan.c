/* Plan files: decoded, proven against their program, and run. */
#include <libdeflate.h>

#include "symdb/plan/file.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct symdb *db;
    struct plan plan;
    uint32_t sum;
    if (size < sizeof(sum))
        return 0;
    /* Whoever can change a plan can mend its checksum. */
    AUTO_FREE uint8_t *bytes = (uint8_t *)copy_of((struct bytes){data, size}).data;
    sum = libdeflate_crc32(0, bytes, size - sizeof(sum));
    memcpy(bytes + size - sizeof(sum), &sum, sizeof(sum));
    if (!error_discard(plan_decode((struct bytes){bytes, size}, "fuzzed", &plan))) {
        play_plan(&plan, (struct bytes){0});
        db = db ?: open_target(sound_program("c"));
        error_discard(plan_bind(db, &plan));
    }
    plan_deinit(&plan);
    return 0;
}
