/* How to name a site so that bpftrace attaches there and nowhere else. */
#pragma once

#include "symdb/base/text.h"
#include "symdb/export/symbol_table.h"
#include "symdb/sites/site.h"

/* The symbols that bpftrace goes through on one host: a debug file's, and then the binary's. */
struct bpftrace_host {
    struct symbol_table symbols;
    /* The file that .gnu_debuglink names has the wrong CRC. bpftrace then still takes the bounds of
     * symbols from it, but looks their addresses up in the binary alone. */
    bool has_stale_debug_file;
};

/* A program may be run here, or on a host that has or lacks the debug package. */
struct bpftrace_hosts {
    struct bpftrace_host here, without_debug_file, with_debug_file;
};

/* `path` is the binary's, as the program will give it. */
void bpftrace_hosts_init(struct bpftrace_hosts *hosts, const struct module *module,
                         const char *path);
void bpftrace_hosts_deinit(struct bpftrace_hosts *hosts);
/* Writes what follows `uprobe:PATH:`, or returns why nothing leads bpftrace to the site. */
const char *bpftrace_write_target(const struct bpftrace_hosts *hosts, const struct site *site,
                                  struct text *out);
