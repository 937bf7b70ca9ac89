/* USDT markers, from the notes that <sys/sdt.h> leaves. */
#pragma once

#include "symdb/index/module.h"

struct marker {
    link_addr address, semaphore; /* the semaphore is 0 if there is none */
    const char *provider, *name;
    const char *const *arguments; /* as written: "-4@%edi" */
    size_t argument_count;
};

struct marker_list {
    const struct marker *at;
    size_t count;
};

/* By provider, name and address. Markers in code that the linker dropped are left out. */
const struct marker_list *module_markers(struct module *module);
