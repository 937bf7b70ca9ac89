#include "symdb/files/inflate.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <lzma.h>
#include <sys/mman.h>
#include <zstd.h>

#include "symdb/base/parallel.h"
#include "symdb/base/text.h"
#include "symdb/files/cache.h"
#include "symdb/files/inputs.h"

enum packing {
    STORED,
    ZLIB,
    ZSTD,
    UNKNOWN_PACKING
};
/* Real debug information shrinks to between a third and a twentieth. */
enum {
    MOST_RATIO = 128,
    ALWAYS_INFLATED = 64 << 20,
    LARGEST_MINIDEBUG = 256 << 20
};
static const uint64_t MOST_INFLATED = UINT64_C(16) << 30;

/* A .dwo has a section for each type unit, so several pieces may make up one section. */
struct piece {
    enum dw_section section;
    enum packing packing;
    struct bytes stored;
    uint64_t size, position;
    bool failed;
};

struct inflation {
    VEC(struct piece) pieces;
    uint8_t *out;
    uint64_t total;
    bool from_file;
};

static enum dw_section section_named(const char *name)
{
    static const char *const names[SECTION_COUNT] = {
        "info",   "types",    "abbrev", "str",      "line_str", "str_offsets", "addr",     "line",
        "ranges", "rnglists", "loc",    "loclists", "frame",    "cu_index",    "tu_index",
    };
    if (!starts_with(name, ".debug_") && !starts_with(name, ".zdebug_"))
        return SECTION_COUNT;
    name = strchr(name, '_') + 1;
    size_t length = strlen(name) - (ends_with(name, ".dwo") ? 4 : 0), i = 0;
    while (i < SECTION_COUNT && (strlen(names[i]) != length || !starts_with(name, names[i])))
        i++;
    return (enum dw_section)i;
}

bool elf_has_dwarf(const struct elf_file *file)
{
    return elf_section(file, ".debug_info") || elf_section(file, ".zdebug_info");
}

static struct piece describe(const struct section *section)
{
    struct piece piece = {.section = section_named(section->name), .size = section->bytes.size};
    struct cursor c = cursor_at(section->bytes, 0);
    if (section->header.sh_flags & SHF_COMPRESSED) {
        uint64_t type = cursor_uint(&c, 8) & UINT32_MAX;
        piece.packing = type == ELFCOMPRESS_ZLIB ? ZLIB : type == 2 ? ZSTD : UNKNOWN_PACKING;
        piece.size = cursor_uint(&c, 8);
        cursor_take(&c, 8);
    } else if (starts_with(section->name, ".zdebug_")) {
        cursor_take(&c, 4);
        piece.packing = ZLIB;
        piece.size = __builtin_bswap64(cursor_uint(&c, 8));
    }
    piece.stored = cursor_take(&c, cursor_left(&c));
    /* So that no sum of sizes overflows. */
    piece.size = MIN(piece.size, MOST_INFLATED + 1);
    return piece;
}

static bool unpack(const struct piece *piece, uint8_t *out)
{
    if (piece->packing == STORED)
        return memcpy(out, piece->stored.data, piece->size);
    if (piece->packing == ZSTD)
        return ZSTD_decompress(out, piece->size, piece->stored.data, piece->stored.size) ==
               piece->size;
    struct libdeflate_decompressor *zlib =
        piece->packing == ZLIB ? libdeflate_alloc_decompressor() : NULL;
    bool whole = zlib && !libdeflate_zlib_decompress(zlib, piece->stored.data, piece->stored.size,
                                                     out, piece->size, NULL);
    libdeflate_free_decompressor(zlib);
    return whole;
}

static void inflate_piece(void *context, size_t job, unsigned worker)
{
    struct inflation *work = context;
    struct piece *piece = &work->pieces.at[job];
    (void)worker;
    piece->failed = !unpack(piece, work->out + piece->position);
    if (work->from_file)
        release_pages(piece->stored);
}

static int largest_first(const void *a, const void *b)
{
    return ORDER(((const struct piece *)b)->size, ((const struct piece *)a)->size);
}

/* Sections that can be read in place are set; the others get a place in the output. */
static void lay_out(struct debug_sections *debug, const struct elf_file *file,
                    struct inflation *work, struct range *places)
{
    for (enum dw_section kind = 0; kind < SECTION_COUNT; kind++) {
        size_t first = work->pieces.count;
        places[kind].low = work->total;
        vec_each (section, &file->sections) {
            if (!section->bytes.size || section_named(section->name) != kind)
                continue;
            struct piece piece = describe(section);
            piece.position = work->total;
            work->total += piece.size;
            vec_push(&work->pieces, piece);
        }
        if (work->pieces.count == first + 1 && work->pieces.at[first].packing == STORED) {
            debug->sections.at[kind] = work->pieces.at[--work->pieces.count].stored;
            work->total = places[kind].low;
        }
        places[kind].high = work->total;
    }
}

static void inflate_all(struct debug_sections *debug, struct inflation *work, unsigned threads,
                        struct range *places)
{
    size_t size = MAX(work->total, 1);
    work->out = mmap(NULL, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    debug->damaged = work->out == MAP_FAILED;
    if (debug->damaged)
        return;
    madvise(work->out, size, MADV_HUGEPAGE);
    debug->mapping = (struct bytes){work->out, size};
    vec_sort(&work->pieces, largest_first);
    parallel_run(threads, work->pieces.count, inflate_piece, work);
    vec_each (piece, &work->pieces) {
        debug->damaged |= piece->failed;
        if (piece->failed)
            places[piece->section] = (struct range){0};
    }
}

static void inflate_or_load(struct debug_sections *debug, struct env *env,
                            const struct elf_file *file, struct inflation *work,
                            struct range *places)
{
    AUTO_FREE char *name =
        must_format("%s-%016" PRIx64 ".dwarf", file->build_id ?: "0", input_fingerprint(env, file));
    struct cached cached = {0};
    if (cache_load(env, name, &cached) && cached.content.size == work->total) {
        debug->mapping = cached.mapping;
        return;
    }
    unmap(&cached.mapping);
    env_progress(env, "inflating debug information", 0, 0);
    inflate_all(debug, work, env->options.jobs, places);
    if (!debug->damaged)
        cache_store(env, name, file->path, debug->mapping);
    env_progress(env, NULL, 0, 0);
}

static bool is_within_limit(struct env *env, const struct elf_file *file, uint64_t total)
{
    uint64_t limit = MIN(MOST_INFLATED, ALWAYS_INFLATED + (uint64_t)file->image.size * MOST_RATIO);
    if (total > limit && env)
        env_warn(env,
                 "%s claims more than %" PRIu64 " MiB of inflated debug information, the limit for "
                 "a file of its size; if that is true, objcopy --decompress-debug-sections makes "
                 "a copy that symtap reads",
                 file->path, limit >> 20);
    return total <= limit;
}

void debug_sections_init(struct debug_sections *debug, struct env *env, const struct elf_file *file)
{
    struct inflation work = {.from_file = file->is_mapped};
    struct range places[SECTION_COUNT];
    *debug = (struct debug_sections){0};
    lay_out(debug, file, &work, places);
    if (!is_within_limit(env, file, work.total))
        *debug = (struct debug_sections){.damaged = true};
    else if (work.pieces.count && env)
        inflate_or_load(debug, env, file, &work, places);
    else if (work.pieces.count)
        inflate_all(debug, &work, 1, places);
    for (enum dw_section kind = 0; kind < SECTION_COUNT; kind++)
        if (places[kind].high > places[kind].low)
            debug->sections.at[kind] =
                bytes_part(debug->mapping, places[kind].low, places[kind].high - places[kind].low);
    free(work.pieces.at);
}

void debug_sections_deinit(struct debug_sections *debug)
{
    unmap(&debug->mapping);
}

struct elf_file *elf_open_minidebug(const struct elf_file *file)
{
    struct bytes packed = elf_section_bytes(file, ".gnu_debugdata");
    lzma_stream stream = LZMA_STREAM_INIT;
    if (!packed.size || lzma_stream_decoder(&stream, LARGEST_MINIDEBUG, 0) != LZMA_OK)
        return NULL;
    stream.next_in = packed.data;
    stream.avail_in = packed.size;
    uint8_t *image = NULL;
    lzma_ret result = LZMA_OK;
    for (size_t room = 1 << 16; result == LZMA_OK && room <= LARGEST_MINIDEBUG; room *= 2) {
        image = must_realloc(image, room, 1);
        stream.next_out = image + stream.total_out;
        stream.avail_out = room - stream.total_out;
        result = lzma_code(&stream, LZMA_FINISH);
    }
    struct bytes whole = {image, result == LZMA_STREAM_END ? stream.total_out : 0};
    struct elf_file *inner;
    lzma_end(&stream);
    error_discard(elf_file_from_memory(whole, ".gnu_debugdata", &inner));
    return inner;
}
