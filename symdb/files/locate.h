/* From what a user calls a program or library to its path. Paths are the caller's to free. */
#pragma once

#include "symdb/base/error.h"

/* As a shell would find it; NULL if it would not. */
char *locate_command(const char *name);
/* A path, a command, or a library's short name or SONAME. */
struct symdb_error *locate_target(const char *name, char **path);
/* Whether a file such as libssl.so.3 goes by `name`: "libssl.so.3", "libssl.so", "libssl" or
 * "ssl". */
bool library_is_called(const char *file_name, const char *name);
