#include "symdb/index/spelling.h"

#include <ctype.h>
#include <libiberty/demangle.h>

#include "symdb/base/text.h"
#include "symdb/probe/operators.h"

static const char ANONYMOUS[] = "(anonymous namespace)::";
/* The demangler recurses on the stack. */
enum {
    LONGEST_MANGLED = 8192
};

static bool is_word(char c)
{
    return isalnum((uint8_t)c) || c == '_';
}

static bool follows_operator(const char *name, const char *at)
{
    return at - name >= 8 && starts_with(at - 8, "operator") &&
           (at - name == 8 || !is_word(at[-9]));
}

/* Just past the bracket that closes the one at `at`. */
static const char *skip_group(const char *at)
{
    char open = *at, close = open == '<' ? '>' : ']';
    for (int depth = 0; *at; at++) {
        depth += (*at == open) - (*at == close && at[-1] != '-');
        if (!depth)
            return at + 1;
    }
    return at;
}

/* Where the template arguments after an operator's signs end, if it has some. */
static const char *skip_operator_arguments(const char *at)
{
    const char *open = at + (*at == ' ');
    return *open == '<' ? skip_group(open) : at;
}

char *name_key(const char *name)
{
    struct text key = {0};
    bool has_operator = strstr(name, "operator") != NULL;
    for (const char *at = name; *at;) {
        size_t plain = strcspn(at, has_operator ? "<[(>+-*/%^&|~!=," : "<[(");
        size_t signs = plain || !has_operator ? 0 : operator_sign_length(name, at);
        if (signs) {
            text_add_bytes(&key, at, signs);
            at = skip_operator_arguments(at + signs);
        } else if (!plain && starts_with(at, ANONYMOUS)) {
            at += strlen(ANONYMOUS);
        } else if (!plain && strchr("<[", *at) && at > name && (is_word(at[-1]) || at[-1] == ']') &&
                   !follows_operator(name, at) && !starts_with(at, "[]")) {
            at = skip_group(at);
        } else {
            text_add_bytes(&key, at, MAX(plain, 1));
            at += MAX(plain, 1);
        }
    }
    return text_release(&key);
}

char *symbol_without_suffix(const char *symbol)
{
    static const char *const marks[] = {".constprop.", ".isra.",   ".part.",      ".cold",
                                        ".lto_priv.",  ".llvm.",   ".localalias", ".specialized.",
                                        ".__uniq.",    ".argprom", ".__part."};
    size_t length = strcspn(symbol + (*symbol != 0), "@") + (*symbol != 0);
    const char *dot = strchr(symbol, '.');
    for (size_t i = 0; dot && i < COUNT_OF(marks); i++)
        if (starts_with(dot, marks[i]) && !isalpha((uint8_t)dot[strlen(marks[i])]))
            length = MIN(length, (size_t)(dot - symbol));
    return must_strndup(symbol, length);
}

static char *demangle(const char *name, int options)
{
    if ((!starts_with(name, "_Z") && !starts_with(name, "_R")) || strlen(name) > LONGEST_MANGLED)
        return NULL;
    return rust_demangle(name, options) ?: cplus_demangle_v3(name, options);
}

char *symbol_plain_name(const char *symbol)
{
    char *bare = symbol_without_suffix(symbol), *plain = demangle(bare, DMGL_ANSI);
    if (!plain)
        return bare;
    free(bare);
    return plain;
}

char *symbol_signature(const char *symbol)
{
    AUTO_FREE char *bare = symbol_without_suffix(symbol);
    char *signature = demangle(bare, DMGL_ANSI | DMGL_PARAMS | DMGL_RET_DROP);
    if (!signature || find_parameters(signature))
        return signature;
    free(signature);
    return NULL;
}

const char *find_parameters(const char *name)
{
    const char *close = strrchr(name, ')');
    if (!close || close[1 + strspn(close + 1, " &constvlaie")])
        return NULL;
    int depth = 0;
    for (const char *at = close; at > name; at--) {
        depth += (*at == ')') - (*at == '(');
        if (!depth)
            return follows_operator(name, at) ? NULL : at;
    }
    return NULL;
}

size_t symbol_owner_length(const char *symbol)
{
    static const char *const kinds[] = {".cold", ".__part", ".eh", ".warm"};
    const char *end = symbol + strlen(symbol), *dot = strrchr(symbol, '.');
    if (dot && isdigit((uint8_t)dot[1])) {
        end = dot;
        dot = memrchr(symbol, '.', (size_t)(end - symbol));
    }

    for (size_t i = 0; dot && i < COUNT_OF(kinds); i++)
        if (starts_with(dot, kinds[i]) && dot + strlen(kinds[i]) == end)
            return (size_t)(dot - symbol);
    return 0;
}

bool symbol_continues_call(const char *symbol)
{
    if (strstr(symbol, ".__part."))
        return true;
    const char *cold = strstr(symbol, ".cold"), *part = strstr(symbol, ".part.");
    return (cold && (!cold[5] || cold[5] == '.')) || (part && isdigit((uint8_t)part[6]));
}

bool symbol_is_clone(const char *symbol)
{
    return strstr(symbol, ".isra.") || strstr(symbol, ".constprop.") || strstr(symbol, ".part.");
}
