/* The DWARF reader, the scanner, and all that is built on entries, lists and line tables. */
#include "tests/fuzz/fuzz.h"

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    (void)room;
    mutate_elf(data, size, seed, true);
    return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ask_image((struct bytes){data, size});
    return 0;
}
