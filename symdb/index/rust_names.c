#include "symdb/index/rust_names.h"

#include "symdb/base/text.h"
#include "symdb/dwarf/names.h"
#include "symdb/index/shorthand.h"
#include "symdb/index/spelling.h"

/* A legacy name ends in the length 17, an "h", the digits of a hash, and an "E". */
static const char HASH_START[] = "17h";
enum {
    HASH_DIGITS = 16
};

/* Where each segment of a path starts. */
typedef VEC(const char *) segment_list;

/* The arguments in "f::<u8>" belong to f, but "m::<impl T>" is two segments. */
static void split_path(const char *path, segment_list *segments)
{
    vec_push(segments, path);

    const char *at = find_unbracketed(path, ":");
    while (starts_with(at, "::")) {
        at += strlen("::");
        if (*at != '<' || starts_with(at, "<impl "))
            vec_push(segments, at);
        at = find_unbracketed(at, ":");
    }
}

/* With spaces only between words, and "f<u8>" for "f::<u8>". */
static char *tidy(const char *name)
{
    struct text out = {0};
    for (const char *at = name; *at; at++) {
        if (starts_with(at, "::<") && !starts_with(at, "::<impl "))
            at += strlen("::");

        bool is_between_words =
            out.length && is_word_char(out.at[out.length - 1]) && is_word_char(at[1]);
        if (*at != ' ' || is_between_words)
            text_add_char(&out, *at);
    }
    return text_release(&out);
}

/* The tidy path made of the text from `start` to `end`, and `rest`. */
static char *join(const char *start, const char *end, const char *rest)
{
    AUTO_FREE char *joined = must_format("%.*s%s", (int)(end - start), start, rest);
    return tidy(joined);
}

/* Where " as " or " for " stands in the bracket that `at` is in, or NULL. */
static const char *find_keyword(const char *at, const char *keyword)
{
    for (at = find_unbracketed(at, " "); *at == ' '; at = find_unbracketed(at + 1, " "))
        if (starts_with(at, keyword))
            return at;
    return NULL;
}

/* The last segment that is "<...>", or NULL. */
static const char *find_qualifier(const char *name)
{
    AUTO_VEC segment_list segments = {0};
    split_path(name, &segments);

    const char *qualifier = NULL;
    vec_each (segment, &segments)
        if (**segment == '<' && *find_unbracketed(*segment + 1, "") == '>')
            qualifier = *segment;
    return qualifier;
}

struct rust_path rust_path_parse(const char *name)
{
    const char *open = find_qualifier(name);
    if (!open)
        return (struct rust_path){.by_type = tidy(name)};

    /* <TYPE>, <TYPE as TRAIT>, <impl TYPE> or <impl TRAIT for TYPE> */
    bool is_impl = starts_with(open, "<impl ");
    const char *first = open + strlen(is_impl ? "<impl " : "<");
    const char *close = find_unbracketed(first, "");
    const char *rest = close + 1;
    const char *keyword = is_impl ? " for " : " as ";
    const char *middle = find_keyword(first, keyword);
    if (!middle)
        return (struct rust_path){.by_type = join(first, close, rest), .is_qualified = true};

    char *before = join(first, middle, rest);
    char *after = join(middle + strlen(keyword), close, rest);
    return (struct rust_path){
        .by_type = is_impl ? after : before,
        .by_trait = is_impl ? before : after,
        .is_qualified = true,
    };
}

void rust_path_deinit(struct rust_path *path)
{
    free(path->by_type);
    free(path->by_trait);
}

/* How many segments follow the last {impl#N}; 0 if there is none. */
static size_t count_after_impl(const segment_list *segments)
{
    for (size_t i = segments->count; i > 0; i--)
        if (starts_with(segments->at[i - 1], "{impl#"))
            return segments->count - i;
    return 0;
}

/* v0 writes <shop::Cart>::add for shop::Cart::add. */
static bool has_needless_brackets(const char *name)
{
    return *name == '<' && is_word_char(name[1]) && *find_unbracketed(name + 1, " ") == '>';
}

/* `demangled` up to `head_end`, and then `tail`. */
static char *replace_tail(const char *demangled, const char *head_end, const char *tail)
{
    struct text out = {0};
    const char *head = demangled;
    if (has_needless_brackets(demangled)) {
        const char *close = find_unbracketed(demangled + 1, "");
        text_add_bytes(&out, demangled + 1, (size_t)(close - demangled - 1));
        head = MIN(close + 1, head_end);
    }

    text_add_bytes(&out, head, (size_t)(head_end - head));
    text_add(&out, tail);
    return text_release(&out);
}

/* The type and the trait come from the mangled name. What follows them comes from DWARF, which has
 * the generic arguments and the numbers of closures in both manglings. */
char *rust_readable_name(struct die function, const char *name)
{
    const char *linkage = strstr(name, "{impl#") ? die_linkage_name(function) : NULL;
    if (!linkage)
        return NULL;

    AUTO_FREE char *demangled = symbol_plain_name(linkage);
    AUTO_VEC segment_list described = {0};
    AUTO_VEC segment_list mangled = {0};
    split_path(name, &described);
    split_path(demangled, &mangled);

    size_t tail_count = count_after_impl(&described);
    if (!tail_count || mangled.count < 2)
        return NULL;
    if (tail_count >= mangled.count)
        return must_strdup(demangled);

    const char *tail = described.at[described.count - tail_count];
    const char *mangled_tail = mangled.at[mangled.count - tail_count];
    bool tails_agree = strncmp(tail, mangled_tail, strcspn(tail, "<:")) == 0;
    return tails_agree ? replace_tail(demangled, mangled_tail, tail) : must_strdup(demangled);
}

/* The type that a generic parameter has in this instance, or NULL. */
static const char *argument_for(struct die function, const char *parameter)
{
    die_each_child (child, die_declaration(function))
        if (die_tag(child) == DW_TAG_template_type_parameter && equal(die_name(child), parameter))
            return die_qualified_name(attr_die(die_attr(child, DW_AT_type)));
    return NULL;
}

/* A trait's own method is Priced::tax, whatever type it is made for. */
static char *provided_method_name(const char *demangled, const char *self)
{
    AUTO_VEC segment_list segments = {0};
    split_path(demangled, &segments);
    const char *method = segments.at[segments.count - 1];
    if (segments.count < 2 || *method == '{')
        return NULL;

    int trait_length = (int)(method - demangled - strlen("::"));
    return must_format("<%s as %.*s>::%s", self, trait_length, demangled, method);
}

char *rust_instance_name(struct die function, const char *demangled)
{
    const char *self = argument_for(function, "Self");
    if (self && !find_qualifier(demangled))
        return provided_method_name(demangled, self);

    AUTO_TEXT struct text out = {0};
    bool is_generic = false;
    for (const char *at = demangled; *at;) {
        size_t length = 0;
        while (is_word_char(at[length]))
            length++;

        bool stands_alone = length && at > demangled && at[-1] != ':' && at[length] != ':';
        AUTO_FREE char *word = must_strndup(at, MAX(length, 1));
        const char *argument = stands_alone ? argument_for(function, word) : NULL;
        if (argument)
            is_generic = true;

        text_add(&out, argument ?: word);
        at += strlen(word);
    }
    return is_generic ? text_release(&out) : NULL;
}

/* A v0 name starts with _R and the letter of a kind of path. A legacy name is mangled as C++'s are,
 * and its last segment is a hash. */
bool is_rust_symbol(const char *symbol)
{
    if (starts_with(symbol, "_R"))
        return symbol[2] && strchr("CMXYNI", symbol[2]);
    if (!starts_with(symbol, "_ZN"))
        return false;

    for (const char *at = strstr(symbol, HASH_START); at; at = strstr(at + 1, HASH_START)) {
        const char *digits = at + strlen(HASH_START);
        if (strspn(digits, "0123456789abcdef") == HASH_DIGITS && digits[HASH_DIGITS] == 'E')
            return true;
    }
    return false;
}
