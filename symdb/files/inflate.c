#include "symdb/files/inflate.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <lzma.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <zstd.h>

#include "symdb/base/parallel.h"
#include "symdb/base/path.h"
#include "symdb/base/text.h"
#include "symdb/files/bus_guard.h"
#include "symdb/files/cache.h"
#include "symdb/files/inputs.h"

enum packing {
    STORED,
    ZLIB,
    ZSTD,
    UNKNOWN_PACKING
};

enum {
    /* Real debug information shrinks to between a third and a twentieth. */
    MOST_RATIO = 128,
    ALWAYS_INFLATED = 64 << 20,
    SMALLEST_DRAFT = 16 << 20, /* less is copied into the cache as quickly as it is mapped */
    PREPARED_AT_ONCE = 2 << 20,
    FIRST_MINIDEBUG_ROOM = 64 << 10,
    LARGEST_MINIDEBUG = 256 << 20,
    COMPRESSION_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older elf.h lacks */
};
static const uint64_t MOST_INFLATED = UINT64_C(16) << 30;

/* One ELF section. A .dwo has one for each type unit, so several pieces may make up one DWARF
 * section. */
struct piece {
    enum dw_section section;
    enum packing packing;
    struct bytes stored;
    uint64_t size;     /* once inflated */
    uint64_t position; /* in the output */
    bool failed;
};

/* The work of inflating a file's pieces into one block of memory. */
struct inflation {
    VEC(struct piece) pieces;
    struct range places[SECTION_COUNT]; /* in the output; empty for a section that is not there */
    uint8_t *out;
    uint64_t total;
    unsigned threads;
    bool from_file, to_file;
    atomic_bool largest_is_done;
};

static const char *const SECTION_NAMES[SECTION_COUNT] = {
    [SECTION_INFO] = "info",         [SECTION_TYPES] = "types",
    [SECTION_ABBREV] = "abbrev",     [SECTION_STR] = "str",
    [SECTION_LINE_STR] = "line_str", [SECTION_STR_OFFSETS] = "str_offsets",
    [SECTION_ADDR] = "addr",         [SECTION_LINE] = "line",
    [SECTION_RANGES] = "ranges",     [SECTION_RNGLISTS] = "rnglists",
    [SECTION_LOC] = "loc",           [SECTION_LOCLISTS] = "loclists",
    [SECTION_FRAME] = "frame",       [SECTION_CU_INDEX] = "cu_index",
    [SECTION_TU_INDEX] = "tu_index", [SECTION_MACRO] = "macro",
    [SECTION_MACINFO] = "macinfo",
};

/* Whether an ELF section of this name holds that DWARF section: .debug_X or .zdebug_X, with or
 * without .dwo. */
static bool holds_section(const char *name, enum dw_section section)
{
    if (!starts_with(name, ".debug_") && !starts_with(name, ".zdebug_"))
        return false;

    const char *rest = strchr(name, '_') + 1;
    if (!starts_with(rest, SECTION_NAMES[section]))
        return false;

    rest += strlen(SECTION_NAMES[section]);
    return !*rest || equal(rest, ".dwo");
}

bool elf_has_dwarf(const struct elf_file *file)
{
    return elf_section(file, ".debug_info") || elf_section(file, ".zdebug_info");
}

static enum packing packing_of(uint32_t compression)
{
    switch (compression) {
    case ELFCOMPRESS_ZLIB:
        return ZLIB;
    case COMPRESSION_ZSTD:
        return ZSTD;
    default:
        return UNKNOWN_PACKING;
    }
}

static struct piece describe(const struct section *section, enum dw_section kind)
{
    struct piece piece = {.section = kind, .packing = STORED, .size = section->bytes.size};
    struct cursor c = cursor_at(section->bytes, 0);

    if (section->header.sh_flags & SHF_COMPRESSED) {
        /* An Elf64_Chdr: the type and 4 reserved bytes, the size, and the alignment. */
        piece.packing = packing_of((uint32_t)cursor_uint(&c, 8));
        piece.size = cursor_uint(&c, 8);
        cursor_take(&c, 8);
    } else if (starts_with(section->name, ".zdebug_")) {
        /* "ZLIB", and the size in big-endian. */
        cursor_take(&c, 4);
        piece.packing = ZLIB;
        piece.size = __builtin_bswap64(cursor_uint(&c, 8));
    }
    piece.stored = cursor_take(&c, cursor_left(&c));

    /* So that no sum of sizes overflows. */
    piece.size = MIN(piece.size, MOST_INFLATED + 1);
    return piece;
}

static bool unpack_zlib(const struct piece *piece, uint8_t *out)
{
    struct libdeflate_decompressor *zlib = libdeflate_alloc_decompressor();
    if (!zlib)
        return false;

    enum libdeflate_result result = libdeflate_zlib_decompress(
        zlib, piece->stored.data, piece->stored.size, out, piece->size, NULL);
    libdeflate_free_decompressor(zlib);
    return result == LIBDEFLATE_SUCCESS;
}

static bool unpack(const struct piece *piece, uint8_t *out)
{
    struct bytes stored = piece->stored;

    switch (piece->packing) {
    case STORED:
        memcpy(out, stored.data, piece->size);
        return true;
    case ZLIB:
        return unpack_zlib(piece, out);
    case ZSTD:
        return ZSTD_decompress(out, piece->size, stored.data, stored.size) == piece->size;
    default:
        return false;
    }
}

static void inflate_piece(const struct inflation *work, struct piece *piece)
{
    uint8_t *out = work->out + piece->position;
    piece->failed = !unpack(piece, out);

    if (work->from_file)
        release_pages(piece->stored);
    if (work->to_file)
        release_pages((struct bytes){.data = out, .size = piece->size});
}

/* Takes the page faults of the largest piece, ahead of the thread that inflates it. It goes in
 * steps, since no other thread can map memory during one, and a damaged piece may end early. */
static void prepare_pages(struct inflation *work)
{
    const struct piece *largest = &work->pieces.at[0];
    uint64_t at = largest->position / PREPARED_AT_ONCE * PREPARED_AT_ONCE;
    uint64_t end = largest->position + largest->size;

    for (; at + PREPARED_AT_ONCE <= end && !work->largest_is_done; at += PREPARED_AT_ONCE)
        madvise(work->out + at, PREPARED_AT_ONCE, MADV_POPULATE_WRITE);
}

enum {
    JOB_LARGEST_PIECE,
    JOB_PREPARE_PAGES,
    JOB_SECOND_PIECE
};

/* The largest piece is one stream, and takes longer than all others together. So it starts first,
 * and the next job does for it what little another thread can. The other pieces follow. */
static void run_job(void *context, size_t job, unsigned worker)
{
    struct inflation *work = context;
    (void)worker;

    if (job == JOB_LARGEST_PIECE) {
        inflate_piece(work, &work->pieces.at[0]);
        work->largest_is_done = true;
    } else if (job == JOB_PREPARE_PAGES) {
        prepare_pages(work);
    } else {
        inflate_piece(work, &work->pieces.at[1 + job - JOB_SECOND_PIECE]);
    }
}

static int largest_first(const void *a, const void *b)
{
    const struct piece *x = a, *y = b;
    return ORDER(y->size, x->size);
}

/* A section that can be read in place is set in `debug`; any other gets a place in the output. */
static void lay_out(struct debug_sections *debug, const struct elf_file *file, enum dw_section kind,
                    struct inflation *work)
{
    size_t first = work->pieces.count;
    uint64_t start = work->total;

    vec_each (section, &file->sections) {
        if (!section->bytes.size || !holds_section(section->name, kind))
            continue;
        struct piece piece = describe(section, kind);
        piece.position = work->total;
        work->total += piece.size;
        vec_push(&work->pieces, piece);
    }

    bool is_readable = work->pieces.count == first + 1 && work->pieces.at[first].packing == STORED;
    if (is_readable) {
        debug->sections.at[kind] = work->pieces.at[first].stored;
        work->pieces.count = first;
        work->total = start;
    }
    work->places[kind] = (struct range){.low = start, .high = work->total};
}

/* False if a piece has failed. */
static bool inflate_pieces(struct inflation *work, struct bytes out)
{
    work->out = (uint8_t *)out.data;
    work->largest_is_done = false;
    vec_sort(&work->pieces, largest_first);
    parallel_run(work->threads, work->pieces.count + 1, run_job, work);

    vec_each (piece, &work->pieces)
        if (piece->failed)
            return false;
    return true;
}

static void inflate_to_memory(struct debug_sections *debug, struct inflation *work)
{
    size_t size = MAX(work->total, 1);
    void *out = mmap(NULL, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (out == MAP_FAILED) {
        debug->damaged = true;
        return;
    }
    madvise(out, size, MADV_HUGEPAGE);

    work->to_file = false;
    debug->mapping = (struct bytes){.data = out, .size = size};
    debug->damaged = !inflate_pieces(work, debug->mapping);
}

/* Inflates straight into the file of the entry `name`. False if the cache can't take it so. */
static bool inflate_to_cache(struct debug_sections *debug, struct env *env, const char *name,
                             const char *origin, struct inflation *work)
{
    struct cache_draft draft;
    if (work->total < SMALLEST_DRAFT || !cache_draft_create(env, work->total, &draft))
        return false;

    AUTO_BUS_GUARD struct bus_guard guard = bus_guard_begin();
    work->to_file = true;
    bool is_sound = inflate_pieces(work, draft.content);

    struct cached entry = {0};
    if (!cache_draft_finish(env, &draft, is_sound ? name : NULL, origin, &entry))
        return false;

    debug->mapping = entry.mapping;
    debug->damaged = !is_sound;
    return true;
}

char *debug_sections_entry_name(struct env *env, const struct elf_file *file)
{
    return must_format("%s-%016" PRIx64 ".dwarf", file->build_id ?: "0",
                       input_fingerprint(env, file));
}

static void inflate_or_load(struct debug_sections *debug, struct env *env,
                            const struct elf_file *file, struct inflation *work)
{
    AUTO_FREE char *name = debug_sections_entry_name(env, file);
    AUTO_FREE char *task = must_format("inflating %s", path_base(file->path));
    struct cached cached = {0};
    if (cache_load_or_claim(env, name, task, &cached) && cached.content.size == work->total) {
        debug->mapping = cached.mapping;
        return;
    }
    unmap(&cached.mapping);
    if (env->failure) {
        cache_unclaim(env);
        debug->damaged = true;
        return;
    }

    env_progress(env, "inflating debug information", 0, 0);
    if (!inflate_to_cache(debug, env, name, file->path, work)) {
        inflate_to_memory(debug, work);
        if (!debug->damaged)
            cache_store(env, name, file->path, debug->mapping);
    }
    cache_unclaim(env);
    env_progress(env, NULL, 0, 0);
}

static bool is_within_limit(struct env *env, const struct elf_file *file, uint64_t total)
{
    uint64_t limit = MIN(MOST_INFLATED, ALWAYS_INFLATED + (uint64_t)file->image.size * MOST_RATIO);
    if (total <= limit)
        return true;

    if (env)
        env_warn(env,
                 "%s claims more than %" PRIu64 " MiB of inflated debug information, the limit for "
                 "a file of its size; if that is true, objcopy --decompress-debug-sections makes "
                 "a copy that symtap reads",
                 file->path, limit >> 20);
    return false;
}

void debug_sections_init(struct debug_sections *debug, struct env *env, const struct elf_file *file)
{
    struct inflation work = {.threads = env ? env->options.jobs : 1, .from_file = file->is_mapped};
    *debug = (struct debug_sections){0};
    for (enum dw_section kind = 0; kind < SECTION_COUNT; kind++)
        lay_out(debug, file, kind, &work);

    if (!is_within_limit(env, file, work.total))
        *debug = (struct debug_sections){.damaged = true};
    else if (work.pieces.count && env)
        inflate_or_load(debug, env, file, &work);
    else if (work.pieces.count)
        inflate_to_memory(debug, &work);

    vec_each (piece, &work.pieces)
        if (piece->failed)
            work.places[piece->section] = (struct range){0};
    free(work.pieces.at);

    for (enum dw_section kind = 0; kind < SECTION_COUNT; kind++) {
        struct range place = work.places[kind];
        if (place.high > place.low)
            debug->sections.at[kind] =
                bytes_part(debug->mapping, place.low, place.high - place.low);
    }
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
    for (size_t room = FIRST_MINIDEBUG_ROOM; result == LZMA_OK && room <= LARGEST_MINIDEBUG;
         room *= 2) {
        image = must_realloc(image, room, 1);
        stream.next_out = image + stream.total_out;
        stream.avail_out = room - stream.total_out;
        result = lzma_code(&stream, LZMA_FINISH);
    }
    struct bytes whole = {.data = image, .size = result == LZMA_STREAM_END ? stream.total_out : 0};
    lzma_end(&stream);

    struct elf_file *inner;
    error_discard(elf_file_from_memory(whole, ".gnu_debugdata", &inner));
    return inner;
}
