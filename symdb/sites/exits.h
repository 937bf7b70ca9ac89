/* Where a call ends.
 *
 * The kernel's return probe replaces the return address. That kills a program that throws through
 * the function or moves its stack, which no reading of one file can rule out, and it stops at 64
 * nested calls. So the return instructions themselves are probed, and a tail call is followed into
 * the functions that it reaches. */
#pragma once

#include "symdb/sites/site.h"

enum exit_kind {
    EXIT_RETURN,
    EXIT_TO_ENTRY,  /* a tail call that is followed */
    EXIT_TO_MIDDLE, /* a jump into code that is shared with another routine, also followed */
    EXIT_UNFOLLOWED,
};

struct exit {
    struct routine *in;
    const struct insn *insn;
    enum exit_kind kind;
    const char *callee; /* of an unfollowed one */
};

struct exits {
    struct routine *of;
    const struct exit *at;
    size_t count;
    struct routine *const *callees; /* that are followed; never `of` itself */
    size_t callee_count;
    bool is_incomplete;        /* some code could not be decoded */
    const char *unread_target; /* why the target of some indirect jump can't be read, or NULL */
};

/* Owned by the module. */
const struct exits *routine_exits(struct routine *routine);
/* Appends a site for each exit that ends the call, named as `entry` is. */
void return_sites(const struct site *entry, site_list *sites);
void warn_of_missed_exits(const struct exits *exits);
