/* An index of any content, as if it had passed the cache's checks, beside a sound program. The
 * linker sends calls of index_build here. */
#include "symdb/index/build.h"
#include "tests/fuzz/fuzz.h"

static struct bytes fuzzed;

struct bytes __real_index_build(struct debug_files *files, const struct dw_source *source);
struct bytes __wrap_index_build(struct debug_files *files, const struct dw_source *source);

struct bytes __wrap_index_build(struct debug_files *files, const struct dw_source *source)
{
    return fuzzed.size ? copy_of(fuzzed) : __real_index_build(files, source);
}

/* What is no index at all is replaced by the program's true one. Nothing is moved after that. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    struct index index;
    if (index_init(&index, (struct bytes){data, size})) {
        size_t at = rand_r(&seed) % size, width = 1 + rand_r(&seed) % MIN(size - at, 8);
        if (rand_r(&seed) % 8)
            LLVMFuzzerMutate(data + at, width, width);
        else
            data[size - 1] = (uint8_t)rand_r(&seed);
        return size;
    }
    fuzzed.size = 0;
    struct symdb *db = open_target(sound_program("c"));
    module_load(db->targets.at[0]);
    struct bytes whole = db->targets.at[0]->index.bytes;
    EXPECT(whole.size < room);
    memcpy(data, whole.data, whole.size);
    data[whole.size] = (uint8_t)seed;
    symdb_close(db);
    return whole.size + 1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct index index;
    fuzzed = (struct bytes){data, size};
    if (!index_init(&index, fuzzed))
        return 0;
    struct symdb *db = open_target(sound_program("c"));
    ask_everything(db, data[size - 1]);
    symdb_close(db);
    return 0;
}
