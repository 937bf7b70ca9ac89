/* The mangled names of C++'s types. They may come from a traced program's memory. */
#pragma once

/* "std::exception" for "St9exception". NULL if it is no type, or a very long one. The result is the
 * caller's to free. */
char *demangle_type(const char *mangled);
