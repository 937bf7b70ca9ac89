/* The function and line table of a stripped Go binary. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    struct symdb *db =
        open_target(program_with_section("go", ".gopclntab", (struct bytes){data, size}));
    ask_everything(db, data[size - 1]);
    symdb_close(db);
    return 0;
}
