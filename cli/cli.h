/* The command line: what was asked, and the commands that answer. */
#pragma once

#include <stdio.h>

#include "attach/run.h"
#include "symdb/base/text.h"

typedef VEC(const char *) word_list;

/* A probe that was read from a file. */
struct probe_line {
    char *text;
    const char *path;
    size_t number;
};

struct invocation {
    const struct command *command;
    word_list words;     /* the arguments that are no options */
    char **after_dashes; /* what follows "--", or NULL */
    bool wants_help, wants_version;

    bool json;
    enum {
        COLOR_AUTO,
        COLOR_ALWAYS,
        COLOR_NEVER
    } color;
    int verbosity; /* -1 under -q */
    word_list debug_dirs, source_dirs;
    struct symdb_options symdb;

    /* Of trace. */
    word_list targets, probe_files;
    VEC(struct probe_line) probe_lines;
    const char *output_path, *plan_path;
    enum plan_mode mode;
    bool wants_stack;
    struct run_options run;

    struct symdb *db;
    int status; /* a command may set it */
};

enum option_group {
    OPTIONS_COMMON = 1,
    OPTIONS_POINT = 2,
    OPTIONS_PROBE = 4,
    OPTIONS_TRACE = 8,
    OPTIONS_RESULT = 16
};

struct command {
    const char *name, *arguments, *summary;
    const char *help; /* details and examples */
    size_t least_words, most_words;
    unsigned options;
    bool has_target; /* its first word */
    struct symdb_error *(*run)(struct invocation *in);
};

extern const struct command FUNCS_COMMAND, FILES_COMMAND, LINES_COMMAND, VARS_COMMAND, USDT_COMMAND,
    TYPE_COMMAND, DISASM_COMMAND, INFO_COMMAND, RESOLVE_COMMAND, EXPORT_COMMAND, PLAN_COMMAND,
    TRACE_COMMAND, INDEX_COMMAND, CACHE_COMMAND, DOCTOR_COMMAND;
/* Ends with NULL. */
extern const struct command *const COMMANDS[];

/* arguments.c */
struct symdb_error *parse_arguments(int argc, char **argv, struct invocation *in);
void invocation_deinit(struct invocation *in);
void print_options(unsigned groups);
/* The word at a position, or NULL. */
const char *word_at(const struct invocation *in, size_t position);

/* help.c. `command` may be NULL. */
void print_help(const struct command *command);

/* console.c: all that goes to stderr. */
void console_init(const struct invocation *in);
bool wants_color(const struct invocation *in, int fd);
void console_error(const struct symdb_error *error);
void console_say(enum run_level level, const char *text);
void console_progress(const char *what, uint64_t done, uint64_t total);

/* probe_files.c */
/* Appends the probes in the -f files, which then belong to the invocation. */
struct symdb_error *read_probe_files(struct invocation *in, word_list *probes);
/* If the error is about a probe from a file, makes it start with the file and line. */
void add_probe_line(const struct invocation *in, struct symdb_error *error);
