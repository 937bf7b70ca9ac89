#include "symdb/index/cxx_names.h"

#include <ctype.h>

#include "symdb/base/text.h"
#include "symdb/dwarf/names.h"
#include "symdb/index/shorthand.h"

enum {
    DEEPEST = 64
};

static const char ANONYMOUS[] = "(anonymous namespace)::";

/* As on 64-bit Linux, with or without "std::". The types are in canonical form: no spaces. */
static const struct {
    const char *name, *type;
} TYPEDEFS[] = {
    {"string", "std::basic_string<char>"},
    {"wstring", "std::basic_string<wchar_t>"},
    {"u8string", "std::basic_string<char8_t>"},
    {"u16string", "std::basic_string<char16_t>"},
    {"u32string", "std::basic_string<char32_t>"},
    {"string_view", "std::basic_string_view<char>"},
    {"wstring_view", "std::basic_string_view<wchar_t>"},
    {"ios", "std::basic_ios<char>"},
    {"istream", "std::basic_istream<char>"},
    {"ostream", "std::basic_ostream<char>"},
    {"iostream", "std::basic_iostream<char>"},
    {"wistream", "std::basic_istream<wchar_t>"},
    {"wostream", "std::basic_ostream<wchar_t>"},
    {"ifstream", "std::basic_ifstream<char>"},
    {"ofstream", "std::basic_ofstream<char>"},
    {"fstream", "std::basic_fstream<char>"},
    {"istringstream", "std::basic_istringstream<char>"},
    {"ostringstream", "std::basic_ostringstream<char>"},
    {"stringstream", "std::basic_stringstream<char>"},
    {"streambuf", "std::basic_streambuf<char>"},
    {"nullptr_t", "decltype(nullptr)"},
    {"FILE", "_IO_FILE"},
    {"size_t", "unsignedlong"},
    {"uintptr_t", "unsignedlong"},
    {"ssize_t", "long"},
    {"ptrdiff_t", "long"},
    {"intptr_t", "long"},
    {"streamsize", "long"},
    {"off_t", "long"},
    {"time_t", "long"},
    {"int8_t", "signedchar"},
    {"int16_t", "short"},
    {"int32_t", "int"},
    {"int64_t", "long"},
    {"uint8_t", "unsignedchar"},
    {"uint16_t", "unsignedshort"},
    {"uint32_t", "unsignedint"},
    {"uint64_t", "unsignedlong"},
};

/* How the default arguments of the standard library's templates start. */
static const char *const DEFAULT_ARGUMENTS[] = {
    "std::allocator<", "std::char_traits<", "std::default_delete<",
    "std::equal_to<",  "std::hash<",        "std::less<",
};

struct parser {
    const char *at;
    unsigned depth;
};

/* The words that make a type, in any order. */
struct specifiers {
    bool is_const, is_volatile, is_signed, is_unsigned, is_short;
    unsigned longs;
    struct text name; /* "int" and "char" too */
};

static void add_type(struct parser *parser, struct text *out, bool is_parameter);

/* The next character, once spaces and anonymous namespaces are skipped. */
static char peek(struct parser *parser)
{
    for (;;) {
        parser->at += strspn(parser->at, " ");
        if (!starts_with(parser->at, ANONYMOUS))
            return *parser->at;
        parser->at += strlen(ANONYMOUS);
    }
}

static bool take(struct parser *parser, const char *token)
{
    if (!peek(parser) || !starts_with(parser->at, token))
        return false;

    size_t length = strlen(token);
    bool is_start_of_longer_word = is_word_char(*token) && is_word_char(parser->at[length]);
    if (is_start_of_longer_word)
        return false;

    parser->at += length;
    return true;
}

/* A destructor's '~' is part of its word. */
static size_t word_length(struct parser *parser)
{
    size_t length = peek(parser) == '~' ? 1 : 0;
    while (is_word_char(parser->at[length]))
        length++;
    return length;
}

static void add_rest(struct parser *parser, struct text *out)
{
    while (peek(parser))
        text_add_char(out, *parser->at++);
}

static bool is_default_argument(const char *argument)
{
    for (size_t i = 0; i < COUNT_OF(DEFAULT_ARGUMENTS); i++)
        if (starts_with(argument, DEFAULT_ARGUMENTS[i]))
            return true;
    return false;
}

/* Template arguments or parameters, from their opening bracket on. */
static void add_list(struct parser *parser, struct text *out)
{
    bool is_template = *parser->at == '<';
    text_add_char(out, *parser->at++);
    size_t first = out->length;
    size_t needed = first; /* the end of the last item that is not a default argument */

    for (;;) {
        size_t start = out->length;
        add_type(parser, out, !is_template);
        if (!is_template || start == first || !is_default_argument(text_string(out) + start))
            needed = out->length;
        if (!take(parser, ","))
            break;
        text_add_char(out, ',');
    }

    bool is_void = !is_template && equal(text_string(out) + first, "void");
    out->length = is_void ? first : needed;
    if (peek(parser))
        text_add_char(out, *parser->at++);
}

static void expand_typedef(struct text *name)
{
    const char *bare = text_string(name);
    if (starts_with(bare, "std::"))
        bare += strlen("std::");
    if (starts_with(bare, "__cxx11::"))
        bare += strlen("__cxx11::");

    for (size_t i = 0; i < COUNT_OF(TYPEDEFS); i++) {
        if (equal(bare, TYPEDEFS[i].name)) {
            name->length = 0;
            text_add(name, TYPEDEFS[i].type);
            return;
        }
    }
}

/* A name with its scopes and template arguments, or a number. `name` starts empty. */
static void read_name(struct parser *parser, struct text *name)
{
    take(parser, "::");

    for (;;) {
        if (take(parser, "operator")) {
            text_add(name, "operator");
            add_rest(parser, name);
            return;
        }

        /* The demangler writes 3ul for 3. */
        size_t length = word_length(parser);
        size_t digits = strspn(parser->at, "0123456789");
        text_add_bytes(name, parser->at, digits ?: length);
        parser->at += length;
        if (peek(parser) == '<')
            add_list(parser, name);

        bool is_scope = take(parser, "::");
        /* ::string alone may be a function, but in std it is the typedef. */
        if (!is_scope || starts_with(text_string(name), "std::"))
            expand_typedef(name);
        if (!is_scope)
            return;
        text_add(name, "::");
    }
}

static bool has_size_or_sign(const struct specifiers *words)
{
    return words->is_signed || words->is_unsigned || words->is_short || words->longs;
}

static bool starts_type_name(struct parser *parser, const struct specifiers *words)
{
    if (words->name.length || has_size_or_sign(words))
        return false;
    return word_length(parser) || starts_with(parser->at, "::");
}

static bool take_specifier(struct parser *parser, struct specifiers *words)
{
    static const char *const ignored[] = {"struct", "class", "union", "enum", "typename"};
    static const char *const sized[] = {"int", "char", "double", "__int128"};

    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        if (take(parser, ignored[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(sized); i++) {
        if (take(parser, sized[i])) {
            text_add(&words->name, sized[i]);
            return true;
        }
    }

    if (take(parser, "const"))
        words->is_const = true;
    else if (take(parser, "volatile"))
        words->is_volatile = true;
    else if (take(parser, "signed"))
        words->is_signed = true;
    else if (take(parser, "unsigned"))
        words->is_unsigned = true;
    else if (take(parser, "short"))
        words->is_short = true;
    else if (take(parser, "long"))
        words->longs++;
    else if (starts_type_name(parser, words))
        read_name(parser, &words->name);
    else
        return false;
    return true;
}

/* Without const and volatile, and in the demangler's order. */
static void add_base_type(struct text *out, struct specifiers *words)
{
    const char *name = text_string(&words->name);
    if (has_size_or_sign(words) && (!*name || equal(name, "int")))
        name = words->is_short || words->longs ? "" : "int";

    if (words->is_unsigned)
        text_add(out, "unsigned");
    if (words->is_signed && equal(name, "char"))
        text_add(out, "signed");
    if (words->is_short)
        text_add(out, "short");
    for (unsigned i = 0; i < words->longs; i++)
        text_add(out, "long");
    text_add(out, name);
}

/* One piece of what follows the specifiers: "*", "(int)", "[3]" or the parameter's name. */
static void add_declarator(struct parser *parser, struct text *out, bool is_parameter)
{
    size_t length = word_length(parser);
    bool is_parameter_name = length && !isdigit((uint8_t)*parser->at) &&
                             parser->at[length] != ':' && !starts_with(parser->at, "noexcept");

    if (*parser->at == '(') {
        add_list(parser, out);
    } else if (is_parameter && take(parser, "[]")) {
        text_add_char(out, '*');
    } else if (is_parameter_name) {
        parser->at += length;
    } else {
        text_add_bytes(out, parser->at, MAX(length, 1));
        parser->at += MAX(length, 1);
    }
}

static void add_type(struct parser *parser, struct text *out, bool is_parameter)
{
    if (parser->depth == DEEPEST) {
        add_rest(parser, out);
        return;
    }
    parser->depth++;

    struct specifiers words = {0};
    while (take_specifier(parser, &words))
        continue;
    add_base_type(out, &words);
    free(words.name.at);

    size_t unqualified = out->length; /* the end of the type without its last qualifiers */
    if (words.is_const)
        text_add(out, "const");
    if (words.is_volatile)
        text_add(out, "volatile");

    while (peek(parser) && !strchr(",)>", *parser->at)) {
        if (take(parser, "const")) {
            text_add(out, "const");
        } else if (take(parser, "volatile")) {
            text_add(out, "volatile");
        } else {
            size_t before = out->length;
            add_declarator(parser, out, is_parameter);
            if (out->length > before)
                unqualified = out->length;
        }
    }

    /* f(const int) is f(int). */
    if (is_parameter)
        out->length = unqualified;
    parser->depth--;
}

char *cxx_canonical(const char *text)
{
    struct parser parser = {.at = text};
    struct text out = {0};

    if (peek(&parser) == '(')
        add_list(&parser, &out);
    else
        read_name(&parser, &out);
    add_rest(&parser, &out);
    return text_release(&out);
}

bool cxx_parameters_match(const char *typed, const char *actual, bool omits_scopes)
{
    AUTO_FREE char *wanted = cxx_canonical(typed);
    AUTO_FREE char *full = cxx_canonical(actual);

    char *close = strrchr(full, ')');
    if (close && ends_with(wanted, ")"))
        close[1] = 0;

    return is_short_for(wanted, full, (struct shorthand){.omits_scopes = omits_scopes});
}

static struct die type_of(struct die die)
{
    return attr_die(die_inherited(die, DW_AT_type));
}

/* What such an entry adds after the type that it refers to, or NULL. */
static const char *modifier_of(unsigned tag, bool keeps_typedefs)
{
    switch (tag) {
    case DW_TAG_const_type:
        return " const";
    case DW_TAG_volatile_type:
        return " volatile";
    case DW_TAG_pointer_type:
        return "*";
    case DW_TAG_reference_type:
        return "&";
    case DW_TAG_rvalue_reference_type:
        return "&&";
    case DW_TAG_restrict_type:
        return "";
    case DW_TAG_typedef:
        return keeps_typedefs ? NULL : "";
    default:
        return NULL;
    }
}

static bool add_described_type(struct text *out, struct die type, bool keeps_typedefs, int depth)
{
    const char *modifier = modifier_of(die_tag(type), keeps_typedefs);
    if (modifier) {
        if (depth == DEEPEST || !add_described_type(out, type_of(type), keeps_typedefs, depth + 1))
            return false;
        text_add(out, modifier);
        return true;
    }

    const char *name = type.abbrev ? die_qualified_name(type) : "void";
    if (name)
        text_add(out, name);
    return name != NULL;
}

static bool points_to_const(struct die pointer)
{
    if (die_tag(pointer) == DW_TAG_const_type)
        pointer = type_of(pointer);
    return die_tag(type_of(pointer)) == DW_TAG_const_type;
}

char *cxx_declared_parameters(struct die function, bool keeps_typedefs)
{
    AUTO_TEXT struct text list = {0};
    bool is_const = false;

    die_each_child (child, die_declaration(function)) {
        unsigned tag = die_tag(child);
        if (tag == DW_TAG_GNU_formal_parameter_pack)
            return NULL;

        if (tag == DW_TAG_unspecified_parameters) {
            text_separate(&list, ", ");
            text_add(&list, "...");
        } else if (tag == DW_TAG_formal_parameter && die_attr(child, DW_AT_artificial).form) {
            if (points_to_const(type_of(child))) /* this */
                is_const = true;
        } else if (tag == DW_TAG_formal_parameter) {
            text_separate(&list, ", ");
            if (!add_described_type(&list, type_of(child), keeps_typedefs, 0))
                return NULL;
        }
    }
    return must_format("(%s)%s", text_string(&list), is_const ? " const" : "");
}
