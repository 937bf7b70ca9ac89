#include "symdb/probe/operators.h"

#include <ctype.h>

#include "symdb/base/text.h"

static bool is_word(char c)
{
    return isalnum((uint8_t)c) || c == '_';
}

size_t operator_sign_length(const char *name, const char *at)
{
    static const char WORD[] = "operator";
    static const char *const with_brackets[] = {
        "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "()", "[]", "<", ">"};
    size_t before = (size_t)(at - name), length = strlen(WORD);
    if (before < length || !starts_with(at - length, WORD) ||
        (before > length && is_word(name[before - length - 1])))
        return 0;

    /* clang writes operator<<int> for an instance of operator<. */
    if (starts_with(at, "<<") && is_word(at[2]))
        return 1;
    for (size_t i = 0; i < COUNT_OF(with_brackets); i++)
        if (starts_with(at, with_brackets[i]))
            return strlen(with_brackets[i]);
    return strspn(at, "+-*/%^&|~!=,");
}
