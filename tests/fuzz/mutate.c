/* libFuzzer's own mutations insert and erase bytes, which would move every section of an ELF file
 * and leave nothing to read. These apply them to a few bytes of one part. */
#include "symdb/base/text.h"
#include "tests/fuzz/fuzz.h"

enum {
    WIDEST_CHANGE = 16,
    NEARBY = 96
};

typedef VEC(struct range) part_list;

static void add_part(part_list *parts, size_t file_size, uint64_t offset, uint64_t size)
{
    if (size && offset < file_size && size <= file_size - offset)
        vec_push(parts, (struct range){offset, offset + size});
}

static void list_parts(struct bytes image, bool in_dwarf, part_list *parts)
{
    struct elf_file *elf;
    if (error_discard(elf_file_from_memory(copy_of(image), "fuzzed", &elf)))
        return;
    const Elf64_Ehdr *header = &elf->header;
    vec_each (section, &elf->sections) {
        size_t weight = starts_with(section->name, ".debug_") != in_dwarf ? 0
                        : equal(section->name, ".debug_info")             ? 8
                                                                          : 1;
        while (weight--)
            add_part(parts, image.size, section->header.sh_offset, section->bytes.size);
        if (!in_dwarf && section->bytes.size)
            add_part(parts, image.size,
                     header->e_shoff + (uint64_t)(section - elf->sections.at) * sizeof(Elf64_Shdr),
                     sizeof(Elf64_Shdr));
    }
    if (!in_dwarf) {
        add_part(parts, image.size, 0, sizeof(*header));
        for (size_t i = 0; i < elf->segments.count; i++)
            add_part(parts, image.size, header->e_phoff + i * sizeof(Elf64_Phdr),
                     sizeof(Elf64_Phdr));
    }
    elf_file_close(elf);
}

void mutate_elf(uint8_t *image, size_t size, unsigned seed, bool in_dwarf)
{
    AUTO_VEC part_list parts = {0};
    list_parts((struct bytes){image, size}, in_dwarf, &parts);
    if (!parts.count) {
        LLVMFuzzerMutate(image, size, size);
        return;
    }
    struct range part = parts.at[rand_r(&seed) % parts.count];
    uint64_t at = part.low + rand_r(&seed) % (part.high - part.low);
    size_t width = 1 + rand_r(&seed) % MIN(part.high - at, WIDEST_CHANGE);
    /* Where it lands on a reference, an offset nearby is likely to close a cycle. */
    uint16_t nearby = (uint16_t)(at - part.low + NEARBY / 4 - rand_r(&seed) % NEARBY);
    unsigned kind = rand_r(&seed) % 8;
    if (kind == 0)
        image[EI_NIDENT - 1] = (uint8_t)rand_r(&seed);
    else if (kind == 1 && width >= sizeof(nearby))
        memcpy(image + at, &nearby, sizeof(nearby));
    else
        LLVMFuzzerMutate(image + at, width, width);
}
