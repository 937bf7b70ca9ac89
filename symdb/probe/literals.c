#include "symdb/probe/literals.h"

#include <ctype.h>
#include <errno.h>

#include "symdb/base/text.h"
#include "symdb/probe/lexing.h"

enum {
    LONGEST_STRING = 255,
    LAST_CODE_POINT = 0x10ffff,
    FIRST_SURROGATE = 0xd800,
    LAST_SURROGATE = 0xdfff,
};

static const char OCTAL_DIGITS[] = "01234567";
static const char DIGITS[] = "0123456789";
static const char HEX_DIGITS[] = "0123456789abcdefABCDEF";

bool starts_numeral(const char *text)
{
    if (*text == '.')
        text++;
    return isdigit((uint8_t)*text);
}

static bool has_prefix(const char *text, char letter)
{
    return text[0] == '0' && tolower((uint8_t)text[1]) == letter;
}

/* The dots in a[1..n] are not a fraction's. */
static bool is_real(const char *text)
{
    bool is_hex = has_prefix(text, 'x');
    const char *digits = is_hex ? text + strlen("0x") : text;
    const char *end = digits + strspn(digits, is_hex ? HEX_DIGITS : DIGITS);

    bool has_fraction = end[0] == '.' && end[1] != '.';
    bool has_exponent = tolower((uint8_t)*end) == (is_hex ? 'p' : 'e');
    return has_fraction || has_exponent;
}

static struct literal read_real(const char *text)
{
    char *end;
    struct expr node = {.kind = EXPR_REAL, .real = strtod(text, &end), .type = "double"};

    int suffix = tolower((uint8_t)*end);
    if (suffix == 'f') {
        node.real = strtof(text, NULL);
        node.type = "float";
    }
    if (suffix == 'f' || suffix == 'l')
        end++;
    return (struct literal){.node = node, .length = (size_t)(end - text)};
}

/* The first type that holds the value, among those that its base and suffix allow. */
static const char *integer_type(uint64_t value, bool is_decimal, bool is_unsigned, bool is_long)
{
    if (!is_long && !is_unsigned && value <= INT32_MAX)
        return "int";
    if (!is_long && (is_unsigned || !is_decimal) && value <= UINT32_MAX)
        return "unsigned int";
    return !is_unsigned && value <= INT64_MAX ? "long" : "unsigned long";
}

static struct literal read_integer(const char *text)
{
    char *end;
    bool is_binary = has_prefix(text, 'b') && (text[2] == '0' || text[2] == '1');
    errno = 0;
    uint64_t value = is_binary ? strtoull(text + 2, &end, 2) : strtoull(text, &end, 0);
    if (errno)
        return (struct literal){
            .node = {.kind = EXPR_NUMBER},
            .mistake = "the number does not fit in 64 bits",
        };

    size_t suffix = strspn(end, "uUlL");
    bool is_unsigned = strcspn(end, "uU") < suffix;
    bool is_long = strcspn(end, "lL") < suffix;
    bool is_decimal = *text != '0';

    struct expr node = {
        .kind = EXPR_NUMBER,
        .number = value,
        .type = integer_type(value, is_decimal, is_unsigned, is_long),
    };
    return (struct literal){.node = node, .length = (size_t)(end - text) + suffix};
}

/* In nanoseconds or bytes. 0 if the word is no unit. */
static uint64_t size_of_unit(const char *word, size_t length)
{
    static const struct {
        const char *name;
        uint64_t size;
    } UNITS[] = {
        {"ns", 1},           {"us", 1000},        {"\xc2\xb5s", 1000},
        {"ms", 1000000},     {"s", 1000000000},   {"KiB", 1ULL << 10},
        {"MiB", 1ULL << 20}, {"GiB", 1ULL << 30}, {"TiB", 1ULL << 40},
    };

    for (size_t i = 0; i < COUNT_OF(UNITS); i++)
        if (strlen(UNITS[i].name) == length && starts_with(word, UNITS[i].name))
            return UNITS[i].size;
    return 0;
}

/* "5ms" or "1.5KiB". The digits are decimal, and nothing is rounded. */
static struct literal read_quantity(const char *text, size_t digits, uint64_t unit)
{
    unsigned __int128 value = 0, divisor = 1;
    bool is_in_fraction = false;
    for (size_t i = 0; i < digits && value <= UINT64_MAX && divisor <= UINT64_MAX; i++) {
        if (text[i] == '.') {
            is_in_fraction = true;
            continue;
        }
        value = value * 10 + (unsigned)(text[i] - '0');
        divisor *= is_in_fraction ? 10 : 1;
    }

    struct literal literal = {
        .node = {.kind = EXPR_NUMBER, .number = (uint64_t)(value * unit / divisor), .type = "long"},
        .length = digits + word_length(text + digits),
    };
    if (value > UINT64_MAX || divisor > UINT64_MAX || value * unit / divisor > INT64_MAX)
        literal.mistake = "the number does not fit in 64 bits";
    else if (value * unit % divisor)
        literal.mistake = "this is not a whole number of nanoseconds or bytes";
    return literal;
}

struct literal read_numeral(const char *text)
{
    size_t digits = strspn(text, DIGITS);
    if (text[digits] == '.' && isdigit((uint8_t)text[digits + 1]))
        digits += 1 + strspn(text + digits + 1, DIGITS);

    uint64_t unit = size_of_unit(text + digits, word_length(text + digits));
    if (unit)
        return read_quantity(text, digits, unit);
    return is_real(text) ? read_real(text) : read_integer(text);
}

/* Takes up to `most` digits of base 8 or 16, and returns how many there were. */
static size_t take_digits(const char **at, int base, size_t most, uint32_t *value)
{
    size_t count = MIN(strspn(*at, base == 8 ? OCTAL_DIGITS : HEX_DIGITS), most);
    AUTO_FREE char *digits = must_strndup(*at, count);
    *value = (uint32_t)strtoul(digits, NULL, base);
    *at += count;
    return count;
}

static void add_utf8(struct text *bytes, uint32_t code)
{
    if (code < 0x80) {
        text_add_char(bytes, (char)code);
        return;
    }

    /* The first byte tells how many follow, and each of those has six bits. */
    static const uint8_t LEADS[] = {[1] = 0xc0, [2] = 0xe0, [3] = 0xf0};
    int trailing = 1;
    if (code >= 0x800)
        trailing = 2;
    if (code >= 0x10000)
        trailing = 3;

    text_add_char(bytes, (char)(LEADS[trailing] | code >> 6 * trailing));
    for (int i = trailing - 1; i >= 0; i--)
        text_add_char(bytes, (char)(0x80 | (code >> 6 * i & 0x3f)));
}

static const char *take_code_point(const char **at, size_t digits, struct text *bytes)
{
    uint32_t code;
    if (take_digits(at, 16, digits, &code) < digits)
        return "\\u takes 4 hex digits, and \\U takes 8";
    if (code > LAST_CODE_POINT || (code >= FIRST_SURROGATE && code <= LAST_SURROGATE))
        return "the escape names no Unicode character";

    add_utf8(bytes, code);
    return NULL;
}

/* What a backslash makes of a letter. Any that is not listed stands for itself. */
static char escaped_char(char letter)
{
    static const char MEANINGS[UINT8_MAX + 1] = {
        ['a'] = '\a', ['b'] = '\b', ['e'] = '\033', ['f'] = '\f',
        ['n'] = '\n', ['r'] = '\r', ['t'] = '\t',   ['v'] = '\v',
    };
    return MEANINGS[(uint8_t)letter] ?: letter;
}

/* Takes what follows a backslash, and returns the mistake in it, if any. \x takes two digits at
 * most, so that a string that symtap has printed means the same when it is typed. */
static const char *take_escape(const char **at, struct text *bytes)
{
    uint32_t value;
    if (take_digits(at, 8, 3, &value)) {
        text_add_char(bytes, (char)value);
        return value > UINT8_MAX ? "an octal escape may be \\377 at most" : NULL;
    }

    char letter = *(*at)++;
    if (letter == 'u' || letter == 'U')
        return take_code_point(at, letter == 'u' ? 4 : 8, bytes);
    if (letter == 'x') {
        size_t digits = take_digits(at, 16, 2, &value);
        text_add_char(bytes, (char)value);
        return digits ? NULL : "\\x takes one or two hex digits";
    }

    text_add_char(bytes, escaped_char(letter));
    return NULL;
}

struct literal read_quoted(struct arena *arena, const char *text)
{
    char quote = *text;
    const char *at = text + 1;
    const char *mistake = NULL;
    AUTO_TEXT struct text bytes = {0};

    while (*at && *at != quote && !mistake) {
        char c = *at++;
        if (c == '\\' && *at)
            mistake = take_escape(&at, &bytes);
        else
            text_add_char(&bytes, c);
    }

    if (!mistake && !*at)
        mistake = "the closing quote is missing";
    if (!mistake && bytes.length > LONGEST_STRING)
        mistake = "a string may have 255 bytes at most";
    if (*at)
        at++;

    struct literal literal = {.length = (size_t)(at - text), .mistake = mistake};
    if (quote == '\'' && bytes.length == 1) {
        literal.node = (struct expr){
            .kind = EXPR_NUMBER,
            .number = (uint8_t)bytes.at[0],
            .type = "char",
        };
    } else {
        literal.node = (struct expr){
            .kind = EXPR_STRING,
            .text = arena_strndup(arena, text_string(&bytes), bytes.length),
            .length = bytes.length,
        };
    }
    return literal;
}
