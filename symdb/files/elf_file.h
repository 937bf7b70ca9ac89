/* An open 64-bit little-endian ELF file: its segments, sections and identity. */
#pragma once

#include <elf.h>
#include <libelf.h>

#include "symdb/base/addr.h"
#include "symdb/base/error.h"
#include "symdb/files/open.h"

struct section {
    const char *name;
    Elf64_Shdr header;
    struct bytes bytes; /* as stored; empty if it has none, or if they lie outside the file */
};

struct elf_file {
    char *path;     /* for messages */
    int fd;         /* or -1 */
    bool is_mapped; /* else the image is from malloc */
    struct bytes image;
    Elf *elf;
    Elf64_Ehdr header;
    VEC(Elf64_Phdr) segments;
    VEC(struct section) sections;
    char *build_id;       /* in hex, or NULL */
    link_addr first_code; /* where the lowest executable section starts, or 0 */
    bool is_cut;          /* headers point past its end */
};

/* Takes over `fd`. If that is -1, the error is made from errno. */
struct symdb_error *elf_file_adopt(int fd, const char *path, struct elf_file **file);
struct symdb_error *elf_file_open(const char *path, struct elf_file **file);
/* Takes over `image`, which is from malloc. */
struct symdb_error *elf_file_from_memory(struct bytes image, const char *name,
                                         struct elf_file **file);
/* For files that come in thousands. The image stays mapped. */
void elf_file_drop_descriptor(struct elf_file *file);
void elf_file_close(struct elf_file *file);

/* NULL unless it is there and has bytes. */
const struct section *elf_section(const struct elf_file *file, const char *name);
struct bytes elf_section_bytes(const struct elf_file *file, const char *name);
/* The bytes of the section that this one's sh_link names. */
struct bytes elf_linked_bytes(const struct elf_file *file, const struct section *section);
const Elf64_Phdr *elf_segment_of_type(const struct elf_file *file, uint32_t type);
/* The loaded segment that takes this address from the file. */
const Elf64_Phdr *elf_segment_at(const struct elf_file *file, link_addr address);
/* From the address to the end of its segment. */
struct bytes elf_bytes_at(const struct elf_file *file, link_addr address);
bool elf_is_code(const struct elf_file *file, link_addr address);
bool section_is_plt(const struct section *section);
bool elf_is_plt(const struct elf_file *file, link_addr address);
/* 0 if the file does not hold that address. */
struct file_offset elf_offset_of(const struct elf_file *file, link_addr address);
/* False unless an executable segment holds that offset. */
bool elf_code_address_of(const struct elf_file *file, struct file_offset offset,
                         link_addr *address);
/* Stands in for a build-id: a hash of the code, which stripping does not change. */
uint64_t elf_code_hash(const struct elf_file *file);

struct elf_note {
    uint32_t type;
    const char *owner;
    struct bytes body;
};

/* False at the end of the notes. The note points into them. */
bool elf_next_note(struct cursor *notes, unsigned alignment, struct elf_note *note);
/* The caller frees the result. */
char *hex_of(struct bytes bytes);
