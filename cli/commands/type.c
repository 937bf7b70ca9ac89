#include <inttypes.h>

#include "cli/commands/commands.h"
#include "cli/listing.h"
#include "symdb/query/query.h"

static const char *const KIND_NAMES[] = {
    [TYPE_MEMBER_DATA] = "member",
    [TYPE_MEMBER_BASE] = "base",
    [TYPE_MEMBER_VIRTUAL_BASE] = "virtual base",
    [TYPE_MEMBER_STATIC] = "static",
    [TYPE_MEMBER_VARIANT] = "variant",
    [TYPE_MEMBER_ENUMERATOR] = "enumerator",
};

static bool has_offset(const struct type_member *member)
{
    return member->kind != TYPE_MEMBER_STATIC && member->kind != TYPE_MEMBER_VIRTUAL_BASE;
}

static char *enumerator_text(const struct type_layout *type, uint64_t value)
{
    return type->is_signed ? must_format("%" PRId64, (int64_t)value)
                           : must_format("%" PRIu64, value);
}

static void json_member(struct json *json, const struct type_layout *type,
                        const struct type_member *member)
{
    json_begin_object(json, NULL);
    json_string(json, "name", member->name);
    json_string(json, "kind", KIND_NAMES[member->kind]);

    if (member->kind == TYPE_MEMBER_ENUMERATOR) {
        AUTO_FREE char *value = enumerator_text(type, member->value);
        text_add(json_begin_value(json, "value"), value);
    } else {
        json_string(json, "type", member->type);
        json_optional(json, "offset", member->offset, has_offset(member));
        json_number(json, "size", member->size);
        json_number(json, "depth", member->depth);
    }

    if (member->bit_size) {
        json_number(json, "bit_offset", member->bit_offset);
        json_number(json, "bit_size", member->bit_size);
    }
    json_end_object(json);
}

static void json_type(struct listing *listing, const struct type_layout *type)
{
    struct json *json = listing_begin_object(listing);
    json_string(json, "name", type->name);
    json_string(json, "resolved", type->resolved);
    json_number(json, "size", type->size);
    json_string(json, "file", type->file);
    json_optional(json, "line", type->line, type->line);

    json_begin_array(json, "members");
    for (size_t i = 0; i < type->member_count; i++)
        json_member(json, type, &type->members[i]);
    json_end_array(json);

    json_string(json, "path", type->path);
    listing_end_object(listing);
}

static void list_member(struct listing *listing, const struct type_layout *type,
                        const struct type_member *member)
{
    if (member->kind == TYPE_MEMBER_ENUMERATOR) {
        AUTO_FREE char *value = enumerator_text(type, member->value);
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
    else if (member->kind != TYPE_MEMBER_DATA)
        table_cell(listing, KIND_NAMES[member->kind]);
}

static void list_heading(struct listing *listing, const struct type_layout *type)
{
    AUTO_TEXT struct text heading = {0};
    text_add(&heading, type->name);
    if (!equal(type->name, type->resolved))
        text_format(&heading, " = %s", type->resolved);
    text_format(&heading, ", %" PRIu64 " byte%s", type->size, plural(type->size));
    if (type->file)
        text_format(&heading, ", at %s:%u", type->file, type->line);
    table_heading(listing, "%s", text_string(&heading));

    if (type->member_count && type->members->kind != TYPE_MEMBER_ENUMERATOR) {
        table_cell(listing, "  offset");
        table_cell(listing, "size");
        table_cell(listing, "type");
        table_cell(listing, "name");
        table_end_row(listing);
    }
}

static void list_type(void *context, const struct type_layout *type)
{
    struct listing *listing = context;
    if (listing->is_json) {
        json_type(listing, type);
        return;
    }

    table_file(listing, type->path);
    list_heading(listing, type);
    for (size_t i = 0; i < type->member_count; i++) {
        list_member(listing, type, &type->members[i]);
        table_end_row(listing);
    }
}

static struct symdb_error *run(struct invocation *in)
{
    /* `struct request` may be typed without quotes. */
    AUTO_FREE char *name = word_at(in, 2) ? must_format("%s %s", word_at(in, 1), word_at(in, 2))
                                          : must_strdup(word_at(in, 1));

    struct listing listing = listing_for(in);
    struct symdb_error *error = query_type(in->db, name, list_type, &listing);
    listing_end(&listing);
    return error;
}

static const char HELP[] =
    "Shows the layout of a struct, class, union, enum or typedef. Where files define one name\n"
    "differently, it shows each.\n"
    "\n"
    "examples:\n"
    "  symtap type ./server 'struct request'\n"
    "  symtap type libc FILE";

const struct command TYPE_COMMAND = {
    .name = "type",
    .arguments = "TARGET NAME",
    .summary = "show a type's members, offsets and sizes",
    .help = HELP,
    .least_words = 2,
    .most_words = 3,
    .has_target = true,
    .run = run,
};
