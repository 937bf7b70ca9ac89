#include "attach/values.h"

#include "attach/numbers.h"

/* A plan from a file may share shapes so that a small one stands for a vast value. */
enum {
    MOST_SHAPES_SHOWN = 1 << 18,
    DEEPEST = 256
};

static const char NO_ROOM[] = "the event had no room for it; lower --max-string or --max-array";
static const char NO_START[] = "not seen: the call began before tracing did, or too long ago";

/* The way from a value to one of its parts, spelled out only when that part is missing or cut. */
struct trail {
    const struct trail *parent;
    const char *name; /* NULL for an element */
    uint64_t index;
};

struct printing {
    struct value_printer *printer;
    const struct plan *plan;
    const struct chunks *chunks;
    struct text *out;
    bool json;
    int budget, nesting;
};

static void print_shape(struct printing *p, uint32_t position, struct bytes window,
                        const struct trail *trail);

void add_colored(struct text *out, const char *color, const char *text)
{
    text_add(out, color ?: "");
    text_add_printable(out, text);
    text_add(out, color ? COLOR_OFF : "");
}

static void spell(const struct trail *trail, struct text *out)
{
    if (trail->parent)
        spell(trail->parent, out);
    if (trail->name)
        text_format(out, "%s%s", trail->parent ? "." : "", trail->name);
    else
        text_format(out, "[%llu]", (unsigned long long)trail->index);
}

static void list_trail(struct text *list, const struct trail *trail)
{
    AUTO_TEXT struct text path = {0};
    spell(trail, &path);
    text_separate(list, ",");
    text_add_json(list, text_string(&path));
}

static void print_missing(struct printing *p, const char *why, const struct trail *trail)
{
    if (p->json) {
        text_add(p->out, "null");
        list_trail(&p->printer->unavailable, trail);
        text_add_char(&p->printer->unavailable, ':');
        text_add_json(&p->printer->unavailable, why);
        return;
    }
    AUTO_FREE char *marked = must_format("<%s>", why);
    add_colored(p->out, p->printer->color ? COLOR_TROUBLE : NULL, marked);
}

static void print_fault(struct printing *p, const struct fetch_chunk *chunk,
                        const struct trail *trail)
{
    AUTO_TEXT struct text why = {0};
    const char *tag = plan_string(p->plan, chunk->status >> FETCH_TAG_SHIFT);
    struct cursor address = cursor_at(chunk_bytes(chunk), 0);
    bool is_itself = !*tag || (trail->name && ends_with(tag, trail->name) && !p->json);
    switch (chunk->status & FETCH_FAULT_MASK) {
    case FETCH_NULL:
        text_format(&why, "null pointer%s%s", is_itself ? "" : ": ", is_itself ? "" : tag);
        break;
    case FETCH_UNREADABLE:
        text_add(&why, "unreadable memory at ");
        text_add_hex(&why, cursor_uint(&address, 8));
        text_format(&why, "%s%s", is_itself ? "" : ", through ", is_itself ? "" : tag);
        break;
    case FETCH_NOT_SAVED:
        text_add(&why, NO_START);
        break;
    case FETCH_DIVISION:
        text_add(&why, "division by zero");
        break;
    default:
        text_add(&why, tag);
    }
    print_missing(p, text_string(&why), trail);
}

static void print_cut(struct printing *p, const char *mark, const struct trail *trail)
{
    if (p->json)
        list_trail(&p->printer->truncated, trail);
    else
        text_add(p->out, mark);
}

static void print_word(struct printing *p, const char *word)
{
    (p->json ? text_add_json : text_add_printable)(p->out, word);
}

static void print_string(struct printing *p, struct bytes bytes, bool is_cut,
                         const struct trail *trail)
{
    if (p->json)
        text_add_json_bytes(p->out, bytes.data, bytes.size);
    else
        text_add_quoted(p->out, bytes.data, bytes.size, '"');
    if (is_cut)
        print_cut(p, "...", trail);
}

static void print_hex(struct printing *p, wide value)
{
    text_repeat(p->out, '"', p->json);
    add_wide_hex(p->out, value);
    text_repeat(p->out, '"', p->json);
}

static const struct plan_field *find_link(const struct plan *plan, const struct shape *shape,
                                          uint64_t value)
{
    const struct plan_field *otherwise = NULL;
    for (uint32_t i = 0; i < shape->count; i++) {
        const struct plan_field *link = &plan->fields.at[shape->first_field + i];
        if (link->name && link->value == value)
            return link;
        otherwise = link->name ? otherwise : link;
    }
    return otherwise;
}

static void print_number(struct printing *p, const struct shape *shape, wide value)
{
    bool is_signed = shape->kind == SHAPE_SIGNED || shape->flags & SHAPE_IS_SIGNED;
    wide number = is_signed ? extend_sign(value, shape->size) : value;
    const struct plan_field *named =
        shape->kind == SHAPE_ENUM ? find_link(p->plan, shape, (uint64_t)number) : NULL;
    if (named && named->name) {
        print_word(p, plan_string(p->plan, named->name));
    } else if (shape->kind == SHAPE_POINTER || shape->format == 'x') {
        print_hex(p, value);
    } else if (shape->kind == SHAPE_FLOAT) {
        add_float(p->out, value, shape->size, p->json);
    } else if (shape->kind == SHAPE_BOOL && value <= 1) {
        text_add(p->out, value ? "true" : "false");
    } else {
        add_integer(p->out, number, is_signed);
    }
    if (shape->format == 'c' && !p->json && (shape->size <= 8 || number < 0x80)) {
        text_add_char(p->out, ' ');
        text_add_quoted(p->out, &(uint8_t){(uint8_t)number}, 1, '\'');
    }
}

static struct trail step_into(const struct trail *trail, const char *name, uint64_t index)
{
    return (struct trail){trail, name, index};
}

static void print_separator(struct printing *p, uint64_t index)
{
    if (index)
        text_add(p->out, p->json ? "," : ", ");
}

static void print_array(struct printing *p, const struct shape *shape, struct bytes window,
                        bool is_cut, const struct trail *trail)
{
    uint64_t i = 0;
    text_add_char(p->out, '[');
    for (struct bytes element;
         i < shape->count && p->budget > 0 &&
         (element = bytes_part(window, shape->offset / 8 + i * shape->size, shape->size)).data;
         i++) {
        struct trail inner = step_into(trail, NULL, i);
        print_separator(p, i);
        print_shape(p, shape->element, element, &inner);
    }
    if (is_cut)
        print_cut(p, i ? ", ..." : "...", trail);
    text_add_char(p->out, ']');
}

static void print_links(struct printing *p, const struct shape *shape, uint64_t count,
                        struct bytes window, const struct trail *trail)
{
    const char *brackets = shape->kind == SHAPE_STRUCT              ? "{}"
                           : shape->kind == SHAPE_TUPLE && !p->json ? "()"
                                                                    : "[]";
    text_add_char(p->out, brackets[0]);
    for (uint32_t i = 0; i < MIN(count, shape->count) && p->budget > 0; i++) {
        const struct plan_field *link = &p->plan->fields.at[shape->first_field + i];
        struct trail inner = step_into(
            trail, shape->kind == SHAPE_STRUCT ? plan_string(p->plan, link->name) : NULL, i);
        print_separator(p, i);
        if (inner.name) {
            print_word(p, inner.name);
            text_add_char(p->out, p->json ? ':' : '=');
        }
        print_shape(p, link->shape, window, &inner);
    }
    if (count > shape->count || shape->flags & SHAPE_IS_CUT)
        print_cut(p, shape->count ? ", ..." : "...", trail);
    text_add_char(p->out, brackets[1]);
}

/* Some(5), or in JSON {"Some":5}. */
static void print_variant(struct printing *p, const struct shape *shape, struct bytes window,
                          const struct trail *trail)
{
    const struct plan_field *link = &p->plan->fields.at[shape->first_field];
    const struct shape *fields = &p->plan->shapes.at[link->shape];
    struct trail inner = step_into(trail, plan_string(p->plan, link->name), 0);
    bool has_one = p->json && fields->kind == SHAPE_TUPLE && fields->count == 1;
    text_repeat(p->out, '{', p->json);
    print_word(p, inner.name);
    text_repeat(p->out, ':', p->json);
    print_shape(p, has_one ? p->plan->fields.at[fields->first_field].shape : link->shape, window,
                &inner);
    text_repeat(p->out, '}', p->json);
}

static bool has_more_after(struct bytes text, size_t end)
{
    for (size_t i = end; i < text.size; i++)
        if (text.data[i])
            return true;
    return false;
}

static void print_text(struct printing *p, const struct shape *shape, struct bytes window,
                       bool is_cut, const struct trail *trail)
{
    size_t skip = MIN(shape->offset / 8, window.size);
    struct bytes text = {window.data ? window.data + skip : (const uint8_t *)"",
                         window.size - skip};
    if (shape->count || shape->kind == SHAPE_CHARS)
        text.size = MIN(text.size, shape->count);
    size_t length =
        shape->kind == SHAPE_CHARS ? strnlen((const char *)text.data, text.size) : text.size;
    is_cut = length == text.size ? is_cut : has_more_after(text, length);
    print_string(p, (struct bytes){text.data, length}, is_cut, trail);
}

static void print_in_window(struct printing *p, const struct shape *shape, struct bytes window,
                            bool is_cut, const struct trail *trail)
{
    struct cursor word = cursor_at(window, 0);
    const char *string = plan_string(p->plan, shape->string);
    const struct plan_field *chosen;
    wide value;
    switch ((enum shape_kind)shape->kind) {
    case SHAPE_MISSING:
        print_missing(p, string, trail);
        break;
    case SHAPE_ELIDED:
        text_add(p->out, p->json ? "\"...\"" : "");
        print_cut(p, "...", trail);
        break;
    case SHAPE_LABEL:
        print_word(p, string);
        break;
    case SHAPE_LITERAL:
        print_string(p, (struct bytes){(const uint8_t *)string, strlen(string)}, is_cut, trail);
        break;
    case SHAPE_CHARS:
    case SHAPE_TEXT:
        print_text(p, shape, window, is_cut, trail);
        break;
    case SHAPE_ARRAY:
        print_array(p, shape, window, is_cut, trail);
        break;
    case SHAPE_STRUCT:
    case SHAPE_TUPLE:
        print_links(p, shape, shape->count, window, trail);
        break;
    case SHAPE_LIST:
        print_links(p, shape, shape->slot ? cursor_uint(&word, 8) : shape->count, window, trail);
        break;
    case SHAPE_VARIANT:
        print_variant(p, shape, window, trail);
        break;
    case SHAPE_CHOICE:
        if ((chosen = find_link(p->plan, shape, cursor_uint(&word, 8))))
            print_shape(p, chosen->shape, window, trail);
        else
            print_missing(p, "not initialized here: it is none of its variants", trail);
        break;
    case SHAPE_ORIGIN:
        print_missing(p, NO_START, trail);
        break;
    default:
        if (read_bits(window, shape->offset, shape->size, &value))
            print_number(p, shape, value);
        else
            print_missing(p, NO_ROOM, trail);
    }
}

static void print_shape(struct printing *p, uint32_t position, struct bytes window,
                        const struct trail *trail)
{
    static const struct shape elided = {SHAPE_ELIDED};
    const struct shape *shape =
        --p->budget > 0 && p->nesting < DEEPEST ? &p->plan->shapes.at[position] : &elided;
    const struct fetch_chunk *chunk = shape->slot ? chunk_in_slot(p->chunks, shape->slot) : NULL;
    p->nesting++;
    if (shape->slot && !chunk)
        print_missing(p, NO_ROOM, trail);
    else if (chunk && chunk->status & FETCH_FAULT_MASK)
        print_fault(p, chunk, trail);
    else
        print_in_window(p, shape, chunk ? chunk_bytes(chunk) : window,
                        shape->flags & SHAPE_IS_CUT || (chunk && chunk->status & FETCH_CUT), trail);
    p->nesting--;
}

static void print_named(struct printing *p, const struct chunks *chunks,
                        const struct plan_field *link, size_t *shown)
{
    struct trail trail = {.name = plan_string(p->plan, link->name)};
    text_repeat(p->out, p->json ? ',' : ' ', (*shown)++ > 0);
    if (p->json)
        text_add_json(p->out, trail.name);
    else
        add_colored(p->out, p->printer->color ? COLOR_NAME : NULL, trail.name);
    text_add_char(p->out, p->json ? ':' : '=');
    p->chunks = chunks;
    print_shape(p, link->shape, (struct bytes){0}, &trail);
}

size_t print_bare_values(struct value_printer *printer, const struct record_view *record,
                         struct text *out)
{
    const struct plan *plan = printer->plan;
    const struct plan_site *site = record->own.site, *origin = record->origin.site;
    struct printing p = {printer, plan, NULL, out, printer->json, MOST_SHAPES_SHOWN};
    size_t shown = 0;
    printer->unavailable.length = printer->truncated.length = 0;
    for (uint32_t i = 0; i < site->value_count; i++) {
        const struct plan_field *link = &plan->fields.at[site->first_value + i];
        const struct shape *shape = &plan->shapes.at[link->shape];
        if (shape->kind != SHAPE_ORIGIN || !origin)
            print_named(&p, &record->own, link, &shown);
        for (uint32_t j = 0; shape->kind == SHAPE_ORIGIN && origin && j < origin->value_count; j++)
            if (plan->fields.at[origin->first_value + j].value == shape->position)
                print_named(&p, &record->origin, &plan->fields.at[origin->first_value + j], &shown);
    }
    return shown;
}

void print_values(struct value_printer *printer, const struct record_view *record, struct text *out)
{
    text_add(out, printer->json ? "\"values\":{" : "");
    print_bare_values(printer, record, out);
    if (!printer->json)
        return;
    text_add(out, "},\"unavailable\":{");
    text_add(out, text_string(&printer->unavailable));
    text_add_char(out, '}');
    if (printer->truncated.length)
        text_format(out, ",\"truncated\":[%s]", text_string(&printer->truncated));
}

void value_printer_deinit(struct value_printer *printer)
{
    free(printer->unavailable.at);
    free(printer->truncated.at);
}
