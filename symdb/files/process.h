/* The files that a process maps, or that a command will map. */
#pragma once

#include <sys/types.h>

#include "symdb/files/elf_file.h"
#include "symdb/files/env.h"

/* One executable mapping of a file. */
struct mapping {
    struct run_addr start, end;
    struct file_offset offset;
    uint64_t device; /* the major number in the upper half, and the minor in the lower */
    uint64_t inode;
    char *path; /* as the process sees it, without " (deleted)" */
};
typedef VEC(struct mapping) mapping_list;

struct symdb_error *process_mappings(pid_t pid, mapping_list *mappings);
void mappings_deinit(mapping_list *mappings);
/* The very file that is mapped, even if it was deleted or replaced. -1 with errno on failure. */
int process_open_mapping(pid_t pid, const struct mapping *mapping);
/* A descriptor of the process's root, HOST_ROOT if that is ours, or LOST_ROOT. */
int process_open_root(pid_t pid);
/* The path that the kernel shows for a descriptor, or "". The caller frees it. */
char *shown_path(int fd);
/* A mapping's path without the folder that chroot has made its root. Points into `path`. */
const char *path_in_root(int root, const char *path);
/* The root that a mapped file's own paths belong to: its process's, unless the process took the
 * file from the host and changed its root later. */
int root_of_file(int root, const struct elf_file *file);

typedef VEC(struct elf_file *) elf_files;

/* The executable first. Warns of each that it leaves out. The caller closes the files. */
struct symdb_error *process_files(struct env *env, pid_t pid, elf_files *files);
/* The libraries that the program starts with, as its own loader lists them. This runs the loader,
 * so it is only for a program that is about to be run anyway. An error means that some may be
 * missing. */
struct symdb_error *command_libraries(const struct elf_file *program, elf_files *files);
