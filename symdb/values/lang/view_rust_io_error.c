/* Rust's io::Error: one word, whose two low bits say what the rest of it is. */
#include "symdb/values/lang/view_rust_io_error.h"

#include "symdb/values/errno_names.h"
#include "symdb/values/lang/rust_library.h"

static const char IO_ERROR_NAME[] = "std::io::error::Error";

enum io_error_tag {
    TAG_MESSAGE, /* the word points to a kind and a constant message */
    TAG_CUSTOM,  /* without the tag, it points to a kind and a Box<dyn Error> */
    TAG_OS,      /* its upper half is an errno */
    TAG_KIND,    /* its upper half is a kind */
    TAG_MASK = 3,
};

/* Each of these places means something only under its own tag. */
struct io_error {
    const struct ir *tag;
    struct place os, kind, message_kind, message, custom_kind, custom_error;
};

/* The library unpacks the word into an enum, which a PhantomData beside it names. */
static struct type *unpacked_field(struct context *cx, struct place error, const char *variant)
{
    struct place marker, field;
    if (!rust_find_path(cx, error, "repr.1", &marker))
        return NULL;

    struct type *unpacked = type_parameter(marker.type, "T");
    if (!unpacked ||
        !rust_find_path(cx, place_missing(cx, unpacked, OPTIMIZED_OUT), variant, &field))
        return NULL;
    return field.type;
}

static bool find_error(struct context *cx, struct place place, struct io_error *error)
{
    struct place repr;
    if (!find_member(cx, place, "repr", &repr) || repr.type->size != sizeof(uint64_t) ||
        !ends_with(type_core_name(repr.type), "::repr_bitpacked::Repr"))
        return false;

    struct type *kind = unpacked_field(cx, place, "Simple.0");
    struct type *to_message = unpacked_field(cx, place, "SimpleMessage.0");
    struct type *to_custom = unpacked_field(cx, place, "Custom.0");
    if (!kind || !to_message || to_message->kind != TYPE_POINTER || !to_custom ||
        to_custom->kind != TYPE_POINTER)
        return false;

    const struct ir *word = place_bits(cx, repr, 0, 64);
    const struct ir *upper_half = ir_with(cx->arena, FETCH_SHR, word, 32);
    error->tag = ir_with(cx->arena, FETCH_AND, word, TAG_MASK);
    error->os =
        place_as_errno(cx, place_value(type_integer(cx->module, 4, true), upper_half), ERRNO_NAMED);
    error->kind = place_value(kind, upper_half);

    const struct ir *untagged = ir_with(cx->arena, FETCH_SUB, word, TAG_CUSTOM);
    struct place message = place_memory(type_target(to_message), word, NULL);
    struct place custom = place_memory(type_target(to_custom), untagged, NULL);
    return find_member(cx, message, "kind", &error->message_kind) &&
           find_member(cx, message, "message", &error->message) &&
           find_member(cx, custom, "kind", &error->custom_kind) &&
           find_member(cx, custom, "error", &error->custom_error);
}

static void add_case(struct context *cx, struct view_cases *cases, enum io_error_tag tag,
                     const struct view_part *parts, size_t count)
{
    view_add_case(cases, tag, view_struct(cx, parts, count));
}

static void list_forms(struct context *cx, struct place place, struct view_cases *cases)
{
    struct io_error error;
    if (!find_error(cx, place, &error))
        return;

    const struct view_part os[] = {{"os", view_referent(error.os)}};
    const struct view_part kind[] = {{"kind", view_referent(error.kind)}};
    const struct view_part message[] = {
        {"kind", view_referent(error.message_kind)},
        {"message", view_referent(error.message)},
    };
    const struct view_part custom[] = {
        {"kind", view_referent(error.custom_kind)},
        {"error", view_referent(error.custom_error)},
    };

    add_case(cx, cases, TAG_OS, os, COUNT_OF(os));
    add_case(cx, cases, TAG_KIND, kind, COUNT_OF(kind));
    add_case(cx, cases, TAG_MESSAGE, message, COUNT_OF(message));
    add_case(cx, cases, TAG_CUSTOM, custom, COUNT_OF(custom));
}

static const struct ir *has_tag(struct context *cx, const struct io_error *error,
                                enum io_error_tag tag)
{
    return ir_with(cx->arena, FETCH_EQ, error->tag, tag);
}

static struct place kind_of(struct context *cx, const struct io_error *error)
{
    struct arena *arena = cx->arena;
    const struct ir *kind = ir_unavailable(arena, "it is an OS error, which has `os` and no kind");
    kind = ir_select(arena, has_tag(cx, error, TAG_KIND), place_number(cx, error->kind), kind);
    kind = ir_select(arena, has_tag(cx, error, TAG_MESSAGE), place_number(cx, error->message_kind),
                     kind);
    kind = ir_select(arena, has_tag(cx, error, TAG_CUSTOM), place_number(cx, error->custom_kind),
                     kind);
    return place_value(error->kind.type, kind);
}

bool rust_io_error_member(struct context *cx, struct place place, const char *name,
                          struct place *part)
{
    struct io_error error;
    if (!equal(type_core_name(place.type), IO_ERROR_NAME) || !find_error(cx, place, &error))
        return false;

    if (equal(name, "kind"))
        *part = kind_of(cx, &error);
    else if (equal(name, "os"))
        *part = place_guarded(cx, error.os, has_tag(cx, &error, TAG_OS), "it is not an OS error");
    else if (equal(name, "message"))
        *part = place_guarded(cx, error.message, has_tag(cx, &error, TAG_MESSAGE),
                              "it has no constant message");
    else if (equal(name, "error"))
        *part = place_guarded(cx, error.custom_error, has_tag(cx, &error, TAG_CUSTOM),
                              "it wraps no other error");
    else
        return false;
    return true;
}

static struct type_view view_error(struct context *cx, struct place place)
{
    struct io_error error;
    if (!find_error(cx, place, &error))
        return view_plain();
    return view_choice(place, error.tag, list_forms);
}

TYPE_VIEWER(IO_ERROR, .language = &RUST_LANGUAGE, .kind = TYPE_RECORD, .name = IO_ERROR_NAME,
            .view = view_error, .is_rich = true);
