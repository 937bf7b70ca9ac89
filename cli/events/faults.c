#include "cli/events/decoding.h"

const char NO_ROOM[] = "the event had no room for it; lower --max-string or --max-array";
const char NO_START[] = "not seen: the call began before tracing did, or too long ago";

enum {
    LONGEST_PATH = 1024 /* a plan from a file could make one double at each level */
};

const char *keep_text(struct decoding *decoding, struct text *text)
{
    char *kept = text_release(text);
    vec_push(&decoding->pool->strings, kept);
    return kept;
}

void set_missing(struct value *value, const char *reason)
{
    value->kind = VALUE_MISSING;
    value->missing = (struct missing){.cause = MISSING_FOR_REASON, .reason = reason};
}

/* Adds the start of `path`, up to the index of the innermost loop, and returns the rest. */
static const char *add_start_of_path(struct text *out, const char *path,
                                     const struct enclosure *innermost)
{
    if (!innermost || out->length > LONGEST_PATH)
        return path;

    if (innermost->path) {
        if (!starts_with(path, PLAN_PATH_SELF))
            return path;
        text_add(out, add_start_of_path(out, innermost->path, innermost->outer));
        return path + strlen(PLAN_PATH_SELF);
    }

    const char *rest = add_start_of_path(out, path, innermost->outer);
    const char *index = strstr(rest, PLAN_PATH_INDEX);
    if (!index)
        return rest;

    text_add_bytes(out, rest, (size_t)(index - rest));
    text_add_char(out, '[');
    text_add_unsigned(out, innermost->index, 0);
    text_add_char(out, ']');
    return index + strlen(PLAN_PATH_INDEX);
}

static const char *completed_path(struct decoding *decoding, const char *path)
{
    if (!decoding->enclosure)
        return path;

    struct text completed = {0};
    const char *rest = add_start_of_path(&completed, path, decoding->enclosure);
    text_add(&completed, rest);
    return keep_text(decoding, &completed);
}

/* A faulted chunk holds the address that failed, and its status names the pointer or the reason. */
struct missing missing_for_fault(struct decoding *decoding, const struct fetch_chunk *chunk)
{
    const char *tag = plan_string(decoding->plan, chunk->status >> FETCH_TAG_SHIFT);
    struct cursor address = cursor_at(chunk_bytes(chunk), 0);

    switch (chunk->status & FETCH_FAULT_MASK) {
    case FETCH_NULL:
        return (struct missing){.cause = MISSING_NULL_POINTER,
                                .pointer = completed_path(decoding, tag)};
    case FETCH_UNREADABLE:
        return (struct missing){.cause = MISSING_MEMORY,
                                .pointer = completed_path(decoding, tag),
                                .address = cursor_uint(&address, 8)};
    case FETCH_NOT_SAVED:
        return (struct missing){.cause = MISSING_FOR_REASON, .reason = NO_START};
    case FETCH_DIVISION:
        return (struct missing){.cause = MISSING_FOR_REASON, .reason = "division by zero"};
    default:
        return (struct missing){.cause = MISSING_FOR_REASON, .reason = tag};
    }
}
