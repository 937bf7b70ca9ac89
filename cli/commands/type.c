#include <inttypes.h>

#include "cli/listing.h"
#include "symdb/query/query.h"

static bool has_offset(const struct type_member *member)
{
    return !equal(member->kind, "static") && !equal(member->kind, "virtual base");
}

static char *enumerator_text(const struct type_layout *type, uint64_t value)
{
    return type->is_signed ? must_format("%" PRId64, (int64_t)value)
                           : must_format("%" PRIu64, value);
}

static void json_member(struct listing *listing, const struct type_layout *type,
                        const struct type_member *member)
{
    json_open(listing, NULL, '{');
    json_string(listing, "name", member->name);
    json_string(listing, "kind", member->kind);
    if (equal(member->kind, "enumerator")) {
        AUTO_FREE char *value = enumerator_text(type, member->offset);
        json_raw(listing, "value", value);
    } else {
        json_string(listing, "type", member->type);
        json_optional(listing, "offset", member->offset, has_offset(member));
        json_number(listing, "size", member->size);
        json_number(listing, "depth", member->depth);
    }
    if (member->bit_size) {
        json_number(listing, "bit_offset", member->bit_offset);
        json_number(listing, "bit_size", member->bit_size);
    }
    json_close(listing, '}');
}

static void json_type(struct listing *listing, const struct type_layout *type)
{
    json_open(listing, NULL, '{');
    json_string(listing, "name", type->name);
    json_string(listing, "resolved", type->resolved);
    json_number(listing, "size", type->size);
    json_string(listing, "file", type->file);
    json_optional(listing, "line", type->line, type->line);
    json_open(listing, "members", '[');
    for (size_t i = 0; i < type->member_count; i++)
        json_member(listing, type, &type->members[i]);
    json_close(listing, ']');
    json_string(listing, "path", type->path);
    json_close(listing, '}');
}

static void list_member(struct listing *listing, const struct type_layout *type,
                        const struct type_member *member)
{
    if (equal(member->kind, "enumerator")) {
        AUTO_FREE char *value = enumerator_text(type, member->offset);
        table_format(listing, "  %s", member->name ?: "");
        table_cell(listing, value);
        return;
    }
    if (has_offset(member))
        table_format(listing, "%" PRIu64, member->offset);
    else
        table_cell(listing, "");
    table_format(listing, "%" PRIu64, member->size);
    table_format(listing, "%*s%s", 2 * (int)member->depth, "", member->type);
    table_cell(listing, member->name);
    if (member->bit_size)
        table_format(listing, "%u bit%s from bit %u", member->bit_size, plural(member->bit_size),
                     member->bit_offset);
    else if (!equal(member->kind, "member"))
        table_cell(listing, member->kind);
}

static void list_type(void *context, const struct type_layout *type)
{
    struct listing *listing = context;
    AUTO_TEXT struct text heading = {0};
    if (listing->json) {
        json_type(listing, type);
        return;
    }
    table_file(listing, type->path);
    text_add(&heading, type->name);
    if (!equal(type->name, type->resolved))
        text_format(&heading, " = %s", type->resolved);
    text_format(&heading, ", %" PRIu64 " byte%s", type->size, plural(type->size));
    if (type->file)
        text_format(&heading, ", at %s:%u", type->file, type->line);
    table_heading(listing, "%s", text_string(&heading));
    if (type->member_count && !equal(type->members->kind, "enumerator")) {
        for (const char *const *title = (const char *[]){"  offset", "size", "type", "name", NULL};
             *title; title++)
            table_cell(listing, *title);
        table_end_row(listing);
    }
    for (size_t i = 0; i < type->member_count; i++) {
        list_member(listing, type, &type->members[i]);
        table_end_row(listing);
    }
}

static struct symdb_error *run(struct invocation *in)
{
    struct listing listing = listing_for(in);
    AUTO_FREE char *name = word_at(in, 2) ? must_format("%s %s", word_at(in, 1), word_at(in, 2))
                                          : must_strdup(word_at(in, 1));
    struct symdb_error *error = query_type(in->db, name, list_type, &listing);
    listing_end(&listing);
    return error;
}

const struct command TYPE_COMMAND = {
    "type",
    "TARGET NAME",
    "show a type's members, offsets and sizes",
    "Shows the layout of a struct, class, union, enum or typedef. Where files define one name\n"
    "differently, it shows each.\n\n"
    "examples:\n"
    "  symtap type ./server 'struct request'\n"
    "  symtap type libc FILE",
    2,
    3,
    .has_target = true,
    .run = run,
};
