#include "symdb/index/shorthand.h"

#include <ctype.h>

#include "symdb/base/text.h"

/* Each scope that may be left out is a choice, so a crafted name could take forever. */
enum {
    MOST_CHOICES = 1000
};

struct matcher {
    struct shorthand rules;
    const char *typed, *full; /* the starts of the two names */
    unsigned choices;         /* how many have been tried */
};

bool is_word_char(char c)
{
    return isalnum((uint8_t)c) || c == '_' || (uint8_t)c >= 0x80;
}

const char *find_unbracketed(const char *at, const char *stops)
{
    for (int depth = 0; *at; at++) {
        if (starts_with(at, "->")) {
            at++;
        } else if (depth == 0 && strchr(stops, *at)) {
            break;
        } else if (strchr("<([{", *at)) {
            depth++;
        } else if (strchr(">)]}", *at)) {
            if (depth == 0)
                break;
            depth--;
        }
    }
    return at;
}

/* Past the end of the list of arguments that `at` is in. */
static const char *after_list(const char *at)
{
    const char *close = find_unbracketed(at, "");
    return *close ? close + 1 : close;
}

/* Past "shop::" or "Shelf<u8>::", or NULL if no scope starts here. */
static const char *after_scope(const char *at)
{
    const char *end = find_unbracketed(at, ":,&* ");
    return end > at && starts_with(end, "::") ? end + strlen("::") : NULL;
}

static bool starts_path(const struct matcher *matcher, const char *typed)
{
    return typed == matcher->typed || strchr("<,&*[( ", typed[-1]);
}

static bool may_omit_scope(const struct matcher *matcher, const char *typed, const char *full)
{
    bool follows_scope = typed > matcher->typed && typed[-1] == ':' && *typed != ':';
    /* The inline namespaces of libstdc++ and libc++. */
    if (follows_scope && (starts_with(full, "__cxx11::") || starts_with(full, "__1::")))
        return true;
    if (!matcher->rules.omits_scopes)
        return false;

    /* A crate exports its types from private modules: regex::Regex is regex::re_unicode::Regex. */
    if (follows_scope && matcher->rules.is_rust)
        return isupper((uint8_t)*typed) && islower((uint8_t)*full);
    return starts_path(matcher, typed);
}

static bool omits_rust_scopes(const struct matcher *matcher)
{
    return matcher->rules.is_rust && matcher->rules.omits_scopes;
}

/* Rust's std exports what is in core and alloc. Returns the length of that crate's name, or 0. */
static size_t crate_behind_std(const struct matcher *matcher, const char *typed, const char *full)
{
    if (!omits_rust_scopes(matcher) || !starts_with(typed, "std::") || !starts_path(matcher, typed))
        return 0;
    if (!starts_with(full, "core::") && !starts_with(full, "alloc::"))
        return 0;
    return strcspn(full, ":");
}

/* The T of Vec<T>, or the _ of Vec<_>. */
static bool is_placeholder(const struct matcher *matcher, const char *typed)
{
    if (!omits_rust_scopes(matcher) || typed == matcher->typed || !*typed)
        return false;

    bool is_whole_argument = strchr("<,", typed[-1]) && (typed[1] == ',' || typed[1] == '>');
    return is_whole_argument && strchr("_TUKVEF", *typed);
}

static bool opens_arguments(const struct matcher *matcher, const char *full)
{
    return *full == '<' && full > matcher->full && is_word_char(full[-1]);
}

static bool rest_matches(struct matcher *matcher, const char *typed, const char *full)
{
    for (;;) {
        /* Try first without the scope that starts here. If that fails, it must match. */
        const char *inner = may_omit_scope(matcher, typed, full) ? after_scope(full) : NULL;
        if (inner && matcher->choices < MOST_CHOICES) {
            matcher->choices++;
            if (rest_matches(matcher, typed, inner))
                return true;
        }

        size_t crate = crate_behind_std(matcher, typed, full);
        if (crate) {
            typed += strlen("std");
            full += crate;
        } else if (is_placeholder(matcher, typed)) {
            typed++;
            full = find_unbracketed(full, ",");
        } else if (*typed != '<' && opens_arguments(matcher, full)) {
            full = after_list(full + 1);
        } else if (matcher->rules.is_rust && *typed == '>' && *full == ',') {
            /* The arguments that have defaults, such as Vec's allocator. */
            typed++;
            full = after_list(full);
        } else if (*typed && *typed == *full) {
            typed++;
            full++;
        } else {
            return !*typed && !*full;
        }
    }
}

bool is_short_for(const char *typed, const char *full, struct shorthand rules)
{
    struct matcher matcher = {.rules = rules, .typed = typed, .full = full};
    return rest_matches(&matcher, typed, full);
}
