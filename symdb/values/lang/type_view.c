#include "symdb/values/lang/type_view.h"

#include "symdb/values/errno_names.h"
#include "symdb/values/user_views.h"

/* The linker defines these at the two ends of the section that TYPE_VIEWER fills. */
extern const struct type_viewer *const __start_symdb_type_viewers[]
    __attribute__((visibility("hidden")));
extern const struct type_viewer *const __stop_symdb_type_viewers[]
    __attribute__((visibility("hidden")));

/* The type for which a viewer is sought. */
struct subject {
    const struct type *type;
    const struct language *language;
    bool takes_rich;
    const char *name; /* use subject_name: it is slow to make, and most types never need it */
};

/* The name that `typedef struct { ... } name` gives, or "". */
static const char *innermost_typedef_name(const struct type *type)
{
    struct die innermost = {0};
    struct die die = type->declared;
    for (int i = 0; i < MOST_TYPEDEFS && die.abbrev && !die_same(die, type->die); i++) {
        if (die_tag(die) == DW_TAG_typedef)
            innermost = die;
        die = attr_die(die_attr(die, DW_AT_type));
    }

    if (!innermost.abbrev)
        return "";
    return die_qualified_name(innermost) ?: "";
}

static const char *subject_name(struct subject *subject)
{
    if (!subject->name) {
        const char *own = type_core_name(subject->type);
        subject->name = *own ? own : innermost_typedef_name(subject->type);
    }
    return subject->name;
}

static bool fits(const struct type_viewer *viewer, struct subject *subject)
{
    enum type_kind kind = viewer->kind == TYPE_UNKNOWN ? TYPE_RECORD : viewer->kind;
    if (kind != subject->type->kind || (viewer->is_rich && !subject->takes_rich))
        return false;
    if (viewer->language && viewer->language != subject->language)
        return false;

    if (viewer->name)
        return equal(subject_name(subject), viewer->name);
    return !viewer->prefix || starts_with(type_core_name(subject->type), viewer->prefix);
}

/* How much of a type's name the viewer fixes. */
static size_t specificity(const struct type_viewer *viewer)
{
    if (viewer->name)
        return SIZE_MAX;
    return viewer->prefix ? strlen(viewer->prefix) : 0;
}

static bool is_preferred(const struct type_viewer *viewer, const struct type_viewer *other)
{
    if (specificity(viewer) != specificity(other))
        return specificity(viewer) > specificity(other);
    if (viewer->language != other->language)
        return viewer->language != NULL;
    return strcmp(viewer->id, other->id) < 0;
}

/* The best of those that come after `previous`, which may be NULL. */
static const struct type_viewer *next_viewer(struct subject *subject,
                                             const struct type_viewer *previous)
{
    const struct type_viewer *best = NULL;
    const struct type_viewer *const *entry = __start_symdb_type_viewers;
    for (; entry < __stop_symdb_type_viewers; entry++) {
        if (!fits(*entry, subject) || (previous && !is_preferred(previous, *entry)))
            continue;
        if (!best || is_preferred(*entry, best))
            best = *entry;
    }
    return best;
}

static struct type_view first_view(struct context *cx, struct place place, bool takes_rich)
{
    if (place.type->view)
        return *place.type->view;

    const struct dw_unit *unit = place.type->die.unit;
    if (!unit)
        return view_plain();

    struct type_view users = user_view_of(cx, place);
    if (users.kind != VIEW_PLAIN)
        return users;

    /* The units that dwz makes have no language, so the site's stands in. */
    struct subject subject = {
        .type = place.type, .language = unit_language(unit), .takes_rich = takes_rich};
    if (subject.language == &UNSTATED_LANGUAGE)
        subject.language = cx->site->subprogram->language;

    for (const struct type_viewer *viewer = NULL; (viewer = next_viewer(&subject, viewer));) {
        struct type_view view = viewer->view(cx, place);
        if (view.kind != VIEW_PLAIN) {
            view.is_rich = viewer->is_rich;
            return view;
        }
    }
    return view_plain();
}

struct type_view type_view_of(struct context *cx, struct place place)
{
    return first_view(cx, place, true);
}

struct type_view released_view_of(struct context *cx, struct place place)
{
    return first_view(cx, place, false);
}

struct type_view view_plain(void)
{
    return (struct type_view){.kind = VIEW_PLAIN};
}

static struct place slice_at(struct context *cx, struct type *element, struct place pointer,
                             const struct ir *count)
{
    struct type *slice = type_slice_of(element, count);
    if (pointer.kind == PLACE_IMPLICIT_POINTER)
        return place_part(cx, *pointer.pointee, 0, 0, slice);
    return place_memory(slice, place_bits(cx, pointer, 0, 64), NULL);
}

const struct ir *place_count(struct context *cx, struct place count)
{
    const struct ir *number = place_number(cx, count);
    if (!count.type->is_signed)
        return number;

    const struct ir *is_negative = ir_with(cx->arena, FETCH_LT_S, number, 0);
    return ir_select(cx->arena, is_negative, ir_unavailable(cx->arena, "its length is negative"),
                     number);
}

struct type_view view_text(struct context *cx, struct place pointer, const struct ir *length)
{
    struct type *byte = type_builtin(cx->module, "char");
    return (struct type_view){.kind = VIEW_TEXT, .inner = slice_at(cx, byte, pointer, length)};
}

struct type_view view_sequence(struct context *cx, struct type *element, struct place pointer,
                               const struct ir *count)
{
    struct place elements = slice_at(cx, element, pointer, count);
    return (struct type_view){.kind = VIEW_SEQUENCE, .inner = elements};
}

struct type_view view_pointer(struct place pointer)
{
    return (struct type_view){.kind = VIEW_POINTER, .inner = pointer};
}

struct type_view view_referent(struct place referent)
{
    return (struct type_view){.kind = VIEW_REFERENT, .inner = referent};
}

struct type_view view_optional(struct place value, const struct ir *present)
{
    return (struct type_view){.kind = VIEW_OPTIONAL, .inner = value, .present = present};
}

struct type_view view_walk(struct place container, const struct ir *length, view_walk_fn *walk)
{
    return (struct type_view){
        .kind = VIEW_WALK, .inner = container, .length = length, .walk = walk};
}

struct type_view view_indexed(struct place container, const struct ir *length, view_walk_fn *walk,
                              view_subscript_fn *subscript)
{
    struct type_view view = view_walk(container, length, walk);
    view.subscript = subscript;
    return view;
}

struct type_view view_choice(struct place value, const struct ir *selector, view_cases_fn *list)
{
    return (struct type_view){
        .kind = VIEW_CHOICE, .inner = value, .selector = selector, .list_cases = list};
}

static struct type_view view_of_parts(struct context *cx, enum view_kind kind,
                                      const struct view_part *parts, size_t count)
{
    const struct view_part *kept = arena_copy(cx->arena, parts, count, sizeof(*parts));
    return (struct type_view){.kind = kind, .parts = kept, .part_count = count};
}

void view_add_case(struct view_cases *cases, uint64_t number, struct type_view view)
{
    vec_push(&cases->list, (struct view_case){.number = number, .view = view});
}

struct type_view view_struct(struct context *cx, const struct view_part *parts, size_t count)
{
    return view_of_parts(cx, VIEW_STRUCT, parts, count);
}

struct type_view view_tuple(struct context *cx, const struct view_part *parts, size_t count)
{
    return view_of_parts(cx, VIEW_TUPLE, parts, count);
}

struct type_view view_typed(struct context *cx, struct type_view type, struct type_view value,
                            struct type_view message)
{
    const struct view_part parts[] = {
        {.name = "type", .view = type},
        {.name = "value", .view = value},
        {.name = "message", .view = message},
    };
    return view_of_parts(cx, VIEW_TYPED, parts, message.kind == VIEW_PLAIN ? 2 : 3);
}

struct type_view view_duration(const struct ir *seconds, const struct ir *nanoseconds)
{
    return (struct type_view){
        .kind = VIEW_DURATION, .seconds = seconds, .nanoseconds = nanoseconds};
}

struct type_view view_time(const struct ir *seconds, const struct ir *nanoseconds)
{
    return (struct type_view){.kind = VIEW_TIME, .seconds = seconds, .nanoseconds = nanoseconds};
}

struct type_view view_function(const struct ir *address)
{
    return (struct type_view){.kind = VIEW_FUNCTION, .address = address};
}

struct type_view view_ip_address(struct place place, uint32_t size)
{
    return (struct type_view){.kind = VIEW_IP_ADDRESS, .inner = place, .size = size};
}

struct type_view view_c_string(struct place first, uint32_t most)
{
    return (struct type_view){.kind = VIEW_C_STRING, .inner = first, .size = most};
}

struct type_view view_wide_text(struct context *cx, struct type *unit, struct place pointer,
                                const struct ir *length)
{
    struct place units = slice_at(cx, unit, pointer, length);
    return (struct type_view){.kind = VIEW_WIDE_TEXT, .inner = units, .length = length};
}

struct type_view view_wide_text_to_nul(struct context *cx, struct type *unit, struct place pointer,
                                       const struct ir *room)
{
    return (struct type_view){.kind = VIEW_WIDE_TEXT, .inner = slice_at(cx, unit, pointer, room)};
}

struct type_view view_mangled_type(const struct ir *address)
{
    return (struct type_view){.kind = VIEW_MANGLED_TYPE, .address = address};
}

struct type_view view_exception(struct context *cx, struct type_view type, struct type_view value,
                                const struct ir *type_info, const struct ir *object)
{
    struct type_view view = view_typed(cx, type, value, view_plain());
    view.kind = VIEW_EXCEPTION;
    view.type_info = type_info;
    view.object = object;
    return view;
}

struct type_view view_errno(struct context *cx, struct place integer)
{
    return view_referent(place_as_errno(cx, integer, ERRNO_NAMED));
}

struct type_view view_label(const char *word)
{
    return (struct type_view){.kind = VIEW_LABEL, .text = word};
}

struct type_view view_missing(const char *reason)
{
    return (struct type_view){.kind = VIEW_MISSING, .text = reason};
}
