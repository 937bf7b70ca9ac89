/* The folder of downloads that libdebuginfod shares among its clients, such as gdb. The library
 * checks nothing that it stores there, and reads it only when it has a server to ask. */
#pragma once

#include "symdb/files/elf_file.h"

enum download_kind {
    DOWNLOAD_DEBUGINFO,
    DOWNLOAD_EXECUTABLE,
    DOWNLOAD_SOURCE,
};

/* A file that is wanted and, once it is taken, the file itself, which the caller then owns. */
struct download {
    enum download_kind kind;
    const char *build_id;
    const char *source_path; /* absolute, without "." or ".." */
    struct elf_file *elf;
    int source_fd;
};

/* The folder that the library would choose, unless another user can write to it. NULL if there is
 * no home. The caller frees it. */
char *downloads_choose_folder(void);
/* Takes the file if the folder has a sound copy. Anything else under its name is deleted. That
 * includes the empty file which the library leaves after a miss, a server's error or a cancelled
 * download, and then takes for "no server has it", whichever servers are named later. */
bool downloads_take(const char *folder, struct download *download);
/* Clears away what killed downloads have left of this build. Fails if another user can write to
 * the build's folder. */
struct symdb_error *downloads_prepare(const char *folder, const char *build_id);
