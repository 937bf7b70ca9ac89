/* The three kinds of address. Nearly all of symdb counts in link-time addresses, so those are a
 * plain integer; the other two are structs, and the compiler rejects any mixing. */
#pragma once

#include <stdint.h>

/* As in symbols, DWARF and objdump. */
typedef uint64_t link_addr;

/* A position in the file that runs: what the kernel attaches to. */
struct file_offset {
    uint64_t bytes;
};

/* An address in a live process. */
struct run_addr {
    uint64_t value;
};

/* [low, high) */
struct range {
    link_addr low, high;
};
