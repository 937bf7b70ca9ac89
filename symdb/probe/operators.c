#include "symdb/probe/operators.h"

#include <ctype.h>

#include "symdb/base/text.h"

static bool is_word(char c)
{
    return isalnum((uint8_t)c) || c == '_';
}

bool follows_operator(const char *name, const char *at)
{
    static const char WORD[] = "operator";
    if ((size_t)(at - name) < strlen(WORD))
        return false;

    const char *word = at - strlen(WORD);
    return starts_with(word, WORD) && (word == name || !is_word(word[-1]));
}

size_t operator_sign_length(const char *name, const char *at)
{
    /* Each comes before any that it starts with. */
    static const char *const with_brackets[] = {
        "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "()", "[]", "<", ">"};
    if (!follows_operator(name, at))
        return 0;

    /* clang writes operator<<int> for an instance of operator<. */
    if (starts_with(at, "<<") && is_word(at[2]))
        return 1;

    for (size_t i = 0; i < COUNT_OF(with_brackets); i++)
        if (starts_with(at, with_brackets[i]))
            return strlen(with_brackets[i]);
    return strspn(at, "+-*/%^&|~!=,");
}
