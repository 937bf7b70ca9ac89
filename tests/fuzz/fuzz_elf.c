/* Headers, symbols, relocations, compressed sections, unwind tables and the code itself. */
#include "tests/fuzz/fuzz.h"

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    (void)room;
    mutate_elf(data, size, seed, false);
    return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ask_image((struct bytes){data, size});
    return 0;
}
