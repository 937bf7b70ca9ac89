#include "symdb/files/elf_file.h"

#include <errno.h>
#include <gelf.h>
#include <pthread.h>

#include "symdb/base/table.h"
#include "symdb/base/text.h"

enum {
    SHORTEST_BUILD_ID = 2, /* in bytes */
    LONGEST_BUILD_ID = 64,
    NOTE_HEADER_SIZE = 12,
    LONGEST_SHOWN_LINE = 80, /* of a script */
};

static struct symdb_error *not_elf(const struct elf_file *file)
{
    struct bytes image = file->image;
    if (image.size > 2 && !memcmp(image.data, "#!", 2)) {
        AUTO_FREE char *line =
            must_strndup((const char *)image.data, MIN(image.size, LONGEST_SHOWN_LINE));
        line[strcspn(line, "\r\n")] = 0;
        return error_hint(
            error_new(SYMDB_FAILED, "%s is a script (%s), not an ELF file", file->path, line),
            "name the program that it runs instead; to trace through the script, use -x PROGRAM");
    }

    const char *what = image.size ? "not an ELF file" : "empty, not an ELF file";
    return error_hint(error_new(SYMDB_FAILED, "%s is %s", file->path, what),
                      "a target is a Linux executable or shared library");
}

char *hex_of(struct bytes bytes)
{
    struct text text = {0};
    for (size_t i = 0; i < bytes.size; i++)
        text_format(&text, "%02x", bytes.data[i]);
    return text_release(&text);
}

static uint64_t padding_after(uint64_t size, unsigned alignment)
{
    return -size % alignment;
}

bool elf_next_note(struct cursor *notes, unsigned alignment, struct elf_note *note)
{
    uint64_t owner_size = cursor_uint(notes, 4);
    uint64_t body_size = cursor_uint(notes, 4);
    note->type = (uint32_t)cursor_uint(notes, 4);

    note->owner = bytes_string(cursor_take(notes, owner_size), 0) ?: "";
    cursor_take(notes, padding_after(NOTE_HEADER_SIZE + owner_size, alignment));
    note->body = cursor_take(notes, body_size);
    if (notes->failed)
        return false;

    /* The last note may lack its padding. */
    cursor_take(notes, MIN(padding_after(body_size, alignment), cursor_left(notes)));
    return true;
}

static bool is_build_id(const struct elf_note *note)
{
    return note->type == NT_GNU_BUILD_ID && equal(note->owner, "GNU") &&
           note->body.size >= SHORTEST_BUILD_ID && note->body.size <= LONGEST_BUILD_ID;
}

static void find_build_id(struct elf_file *file, struct bytes notes, uint64_t stated_alignment)
{
    unsigned alignment = stated_alignment == 8 ? 8 : 4;
    struct cursor c = cursor_at(notes, 0);
    struct elf_note note;

    while (!file->build_id && elf_next_note(&c, alignment, &note))
        if (is_build_id(&note))
            file->build_id = hex_of(note.body);
}

/* All but its name, which is in another section. */
static struct section read_section(struct elf_file *file, size_t index)
{
    struct section section = {0};
    const Elf64_Shdr *header = gelf_getshdr(elf_getscn(file->elf, index), &section.header);
    if (!header || index == SHN_UNDEF || header->sh_type == SHT_NOBITS)
        return section;

    section.bytes = bytes_part(file->image, header->sh_offset, header->sh_size);
    if (section.bytes.size != header->sh_size)
        file->is_cut = true;
    return section;
}

/* Empty if there is no such section. */
static struct bytes bytes_of_section(const struct elf_file *file, size_t index)
{
    return index < file->sections.count ? file->sections.at[index].bytes : (struct bytes){0};
}

static void read_sections(struct elf_file *file)
{
    size_t count = 0, names_index = 0;
    if (elf_getshdrnum(file->elf, &count) || elf_getshdrstrndx(file->elf, &names_index))
        count = 0;
    if (count < file->header.e_shnum)
        file->is_cut = true;

    for (size_t i = 0; i < count; i++)
        vec_push(&file->sections, read_section(file, i));

    struct bytes names = bytes_of_section(file, names_index);
    vec_each (section, &file->sections) {
        const Elf64_Shdr *header = &section->header;
        section->name = bytes_string(names, header->sh_name) ?: "";
        if (header->sh_type == SHT_NOTE)
            find_build_id(file, section->bytes, header->sh_addralign);

        bool is_code = header->sh_flags & SHF_EXECINSTR;
        if (is_code && (!file->first_code || header->sh_addr < file->first_code))
            file->first_code = header->sh_addr;
    }
}

static struct bytes bytes_of_segment(const struct elf_file *file, const Elf64_Phdr *segment)
{
    return bytes_part(file->image, segment->p_offset, segment->p_filesz);
}

static void read_segments(struct elf_file *file)
{
    size_t count = 0;
    if (elf_getphdrnum(file->elf, &count))
        return;

    Elf64_Phdr segment;
    for (int i = 0; i < (int)count && gelf_getphdr(file->elf, i, &segment); i++) {
        vec_push(&file->segments, segment);
        if (segment.p_type == PT_NOTE && !file->sections.count)
            find_build_id(file, bytes_of_segment(file, &segment), segment.p_align);
    }
}

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

static struct symdb_error *read_headers(struct elf_file *file)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);

    const uint8_t *ident = file->image.data;
    if (file->image.size < EI_NIDENT || memcmp(ident, ELFMAG, SELFMAG) != 0)
        return not_elf(file);
    if (ident[EI_CLASS] != ELFCLASS64 || ident[EI_DATA] != ELFDATA2LSB) {
        const char *kind = ident[EI_CLASS] != ELFCLASS64 ? "32-bit" : "big-endian";
        return error_hint(error_new(SYMDB_FAILED, "%s is a %s ELF file", file->path, kind),
                          "symtap reads 64-bit little-endian programs");
    }

    file->elf = elf_memory((char *)file->image.data, file->image.size);
    if (!file->elf || !gelf_getehdr(file->elf, &file->header))
        return error_hint(error_new(SYMDB_FAILED, "%s is damaged: %s", file->path, elf_errmsg(-1)),
                          "copy or install it again");

    read_sections(file);
    read_segments(file);
    return NULL;
}

static struct symdb_error *create(int fd, struct bytes image, const char *path,
                                  struct elf_file **result)
{
    struct elf_file *file = must_calloc(1, sizeof(*file));
    *file = (struct elf_file){
        .path = must_strdup(path),
        .fd = fd,
        .is_mapped = fd >= 0,
        .image = image,
    };

    struct symdb_error *error = read_headers(file);
    if (error)
        elf_file_close(file);
    *result = error ? NULL : file;
    return error;
}

struct symdb_error *elf_file_adopt(int fd, const char *path, struct elf_file **file)
{
    *file = NULL;
    if (fd < 0 && errno == EINVAL)
        return error_new(SYMDB_FAILED, "%s is not a regular file", path);
    if (fd < 0)
        return error_errno("can't open %s", path);
    return create(fd, map_file(fd), path, file);
}

struct symdb_error *elf_file_open(const char *path, struct elf_file **file)
{
    return elf_file_adopt(open_regular(HOST_ROOT, path), path, file);
}

struct symdb_error *elf_file_from_memory(struct bytes image, const char *name,
                                         struct elf_file **file)
{
    return create(-1, image, name, file);
}

void elf_file_drop_descriptor(struct elf_file *file)
{
    close_pointee(&file->fd);
    file->fd = -1;
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;

    elf_end(file->elf);
    if (file->is_mapped)
        unmap(&file->image);
    else
        free((void *)file->image.data);
    close_pointee(&file->fd);

    free(file->segments.at);
    free(file->sections.at);
    free(file->build_id);
    free(file->path);
    free(file);
}

const struct section *elf_section(const struct elf_file *file, const char *name)
{
    vec_each (section, &file->sections)
        if (section->bytes.size && equal(section->name, name))
            return section;
    return NULL;
}

struct bytes elf_section_bytes(const struct elf_file *file, const char *name)
{
    const struct section *section = elf_section(file, name);
    return section ? section->bytes : (struct bytes){0};
}

struct bytes elf_linked_bytes(const struct elf_file *file, const struct section *section)
{
    return bytes_of_section(file, section->header.sh_link);
}

const Elf64_Phdr *elf_segment_of_type(const struct elf_file *file, uint32_t type)
{
    vec_each (segment, &file->segments)
        if (segment->p_type == type)
            return segment;
    return NULL;
}

const Elf64_Phdr *elf_segment_at(const struct elf_file *file, link_addr address)
{
    vec_each (segment, &file->segments)
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return segment;
    return NULL;
}

struct bytes elf_bytes_at(const struct elf_file *file, link_addr address)
{
    const Elf64_Phdr *segment = elf_segment_at(file, address);
    if (!segment)
        return (struct bytes){0};

    uint64_t skip = address - segment->p_vaddr;
    return bytes_part(bytes_of_segment(file, segment), skip, segment->p_filesz - skip);
}

bool elf_is_code(const struct elf_file *file, link_addr address)
{
    const Elf64_Phdr *segment = elf_segment_at(file, address);
    if (!segment || !(segment->p_flags & PF_X))
        return false;

    /* The first executable segment may start with the file's headers. */
    return address >= MAX(file->first_code, sizeof(Elf64_Ehdr));
}

bool section_is_plt(const struct section *section)
{
    return section->header.sh_flags & SHF_EXECINSTR &&
           (starts_with(section->name, ".plt") || equal(section->name, ".iplt"));
}

bool elf_is_plt(const struct elf_file *file, link_addr address)
{
    vec_each (section, &file->sections)
        if (address - section->header.sh_addr < section->header.sh_size && section_is_plt(section))
            return true;
    return false;
}

struct file_offset elf_offset_of(const struct elf_file *file, link_addr address)
{
    const Elf64_Phdr *segment = elf_segment_at(file, address);
    if (!segment)
        return (struct file_offset){0};
    return (struct file_offset){.bytes = address - segment->p_vaddr + segment->p_offset};
}

static bool is_code_segment(const Elf64_Phdr *segment)
{
    return segment->p_type == PT_LOAD && segment->p_flags & PF_X;
}

bool elf_code_address_of(const struct elf_file *file, struct file_offset offset, link_addr *address)
{
    vec_each (segment, &file->segments) {
        uint64_t within = offset.bytes - segment->p_offset;
        *address = segment->p_vaddr + within;
        if (is_code_segment(segment) && within < segment->p_filesz)
            return true;
    }
    return false;
}

uint64_t elf_code_hash(const struct elf_file *file)
{
    uint64_t hash = 0;
    vec_each (segment, &file->segments) {
        if (!is_code_segment(segment))
            continue;
        struct bytes code = elf_bytes_at(file, MAX(segment->p_vaddr, file->first_code));
        hash = hash_bytes(code.data, code.size, hash);
    }
    return hash;
}
