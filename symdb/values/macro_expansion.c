/* Prosser's algorithm: each token has the set of macros that it came from, and none of those is
 * expanded in it again. What constants seldom need, # and variable arguments, is refused. */
#include "symdb/values/macro_expansion.h"

#include <ctype.h>

#include "symdb/base/text.h"
#include "symdb/probe/lexing.h"
#include "symdb/values/type_lookup.h"

enum {
    MOST_TOKENS = 1 << 16, /* that are made on the way; each macro may double them */
    DEEPEST_ARGUMENTS = 64,
};

struct origin {
    const char *macro;
    const struct origin *outer;
};

struct token {
    const char *text;
    const struct origin *origin;
};
typedef VEC(struct token) token_list;

struct parameter {
    const char *name;
    token_list argument;
};
typedef VEC(struct parameter) parameter_list;

struct expander {
    struct arena *arena;
    struct macro_scope scope;
    const char *failure;
    size_t tokens_made;
    unsigned depth;
};

static void fail(struct expander *x, const char *why)
{
    x->failure = x->failure ?: why;
}

static void add_token(struct expander *x, token_list *list, struct token token)
{
    if (++x->tokens_made > MOST_TOKENS)
        fail(x, "it is too long");
    else
        vec_push(list, token);
}

/* Tokens. */

static size_t quoted_length(const char *text)
{
    size_t length = 1;
    while (text[length] && text[length] != *text)
        length += text[length] == '\\' && text[length + 1] ? 2 : 1;
    return length + (text[length] != 0);
}

static size_t number_length(const char *text)
{
    for (size_t length = 1;; length++) {
        char next = text[length];
        bool is_exponent_sign = (next == '+' || next == '-') && strchr("eEpP", text[length - 1]);
        if (!is_exponent_sign && next != '.' && next != '_' && !isalnum((unsigned char)next))
            return length;
    }
}

static size_t token_length(const char *text)
{
    static const char *const PAIRS[] = {
        "##", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "->", "::", "++", "--"};
    if (*text == '"' || *text == '\'')
        return quoted_length(text);
    if (isdigit((unsigned char)text[*text == '.']))
        return number_length(text);

    for (size_t i = 0; i < COUNT_OF(PAIRS); i++)
        if (starts_with(text, PAIRS[i]))
            return 2;
    return word_length(text) ?: 1;
}

static void split_into_tokens(struct expander *x, const char *text, const struct origin *origin,
                              token_list *tokens)
{
    for (text += strspn(text, " \t"); *text && !x->failure; text += strspn(text, " \t")) {
        size_t length = token_length(text);
        add_token(x, tokens, (struct token){arena_strndup(x->arena, text, length), origin});
        text += length;
    }
}

/* The input is a stack, with the next token on top. */
static void put_back(struct expander *x, token_list *input, const token_list *tokens)
{
    for (size_t i = tokens->count; i-- > 0;)
        add_token(x, input, tokens->at[i]);
}

/* Macros with parameters. */

/* `definition` starts with "(". Returns the body. */
static const char *read_parameters(struct expander *x, const char *definition,
                                   parameter_list *parameters)
{
    const char *at = definition + 1;
    while (word_length(at)) {
        struct parameter parameter = {.name = arena_strndup(x->arena, at, word_length(at))};
        vec_push(parameters, parameter);
        at += word_length(at);
        at += strspn(at, ", ");
    }

    if (*at == ')')
        return at + 1;
    fail(x, "it uses a macro with variable arguments");
    return "";
}

/* Takes from the "(" to its ")". */
static void take_arguments(struct expander *x, token_list *input, parameter_list *parameters)
{
    size_t position = 0, depth = 0;
    for (input->count--; input->count;) {
        struct token token = input->at[--input->count];
        if (!depth && equal(token.text, ")")) {
            if (position + 1 == MAX(parameters->count, 1))
                return;
            break;
        }

        depth += equal(token.text, "(");
        depth -= equal(token.text, ")");
        if (!depth && equal(token.text, ","))
            position++;
        else if (position < parameters->count)
            add_token(x, &parameters->at[position].argument, token);
        else
            break;
    }
    fail(x, "it gives a macro the wrong number of arguments");
}

static void expand_tokens(struct expander *x, const token_list *tokens, token_list *output);

/* What a token of the body stands for. Beside ##, an argument is not expanded first. */
static void replace_token(struct expander *x, struct token token, const parameter_list *parameters,
                          bool is_pasted, token_list *output)
{
    vec_each (parameter, parameters) {
        if (!equal(parameter->name, token.text))
            continue;

        if (!is_pasted)
            expand_tokens(x, &parameter->argument, output);
        else if (!parameter->argument.count)
            add_token(x, output, (struct token){.text = ""});
        for (size_t i = 0; is_pasted && i < parameter->argument.count; i++)
            add_token(x, output, parameter->argument.at[i]);
        return;
    }
    add_token(x, output, token);
}

/* The origins of both. */
static const struct origin *join_origins(struct expander *x, const struct origin *some,
                                         const struct origin *others)
{
    for (; some && some != others && x->tokens_made++ < MOST_TOKENS; some = some->outer)
        others = arena_copy(x->arena, &(struct origin){some->macro, others}, 1, sizeof(*some));
    return others;
}

static void substitute(struct expander *x, const token_list *body, const parameter_list *parameters,
                       token_list *output)
{
    for (size_t i = 0; i < body->count && !x->failure; i++) {
        struct token token = body->at[i];
        if (equal(token.text, "#"))
            fail(x, "it makes a string with #, which is not supported");
        if (equal(token.text, "##"))
            continue;

        bool follows_paste = i > 0 && equal(body->at[i - 1].text, "##");
        bool precedes_paste = i + 1 < body->count && equal(body->at[i + 1].text, "##");
        AUTO_VEC token_list replacement = {0};
        replace_token(x, token, parameters, follows_paste || precedes_paste, &replacement);

        vec_each (part, &replacement) {
            if (follows_paste && part == replacement.at && output->count) {
                struct token *last = &output->at[output->count - 1];
                last->text = arena_format(x->arena, "%s%s", last->text, part->text);
                last->origin = token.origin;
                x->tokens_made += strlen(last->text);
            } else {
                part->origin = join_origins(x, part->origin, token.origin);
                add_token(x, output, *part);
            }
        }
    }
}

/* Expanding. */

/* NULL unless the token is a macro that is to be expanded before this input. */
static const char *definition_to_expand(struct expander *x, struct token token,
                                        const token_list *input)
{
    for (const struct origin *origin = token.origin; origin; origin = origin->outer)
        if (equal(origin->macro, token.text))
            return NULL;

    struct macro macro = find_macro(x->scope, token.text, strlen(token.text));
    if (macro.state == MACRO_AMBIGUOUS)
        fail(x,
             arena_format(x->arena, "%s has several definitions that may hold there", token.text));
    if (macro.state != MACRO_DEFINED)
        return NULL;

    bool has_arguments = input->count && equal(input->at[input->count - 1].text, "(");
    return *macro.definition != '(' || has_arguments ? macro.definition : NULL;
}

/* Puts the macro's body back on the input, where it is looked at again. */
static void expand_one(struct expander *x, struct token name, const char *definition,
                       token_list *input)
{
    AUTO_VEC parameter_list parameters = {0};
    if (*definition == '(') {
        definition = read_parameters(x, definition, &parameters);
        take_arguments(x, input, &parameters);
    }

    struct origin origin = {.macro = name.text, .outer = name.origin};
    AUTO_VEC token_list body = {0};
    AUTO_VEC token_list replacement = {0};
    split_into_tokens(x, definition, arena_copy(x->arena, &origin, 1, sizeof(origin)), &body);
    substitute(x, &body, &parameters, &replacement);
    put_back(x, input, &replacement);

    vec_each (parameter, &parameters)
        free(parameter->argument.at);
}

static void expand_tokens(struct expander *x, const token_list *tokens, token_list *output)
{
    if (++x->depth > DEEPEST_ARGUMENTS)
        fail(x, "it is nested too deeply");

    AUTO_VEC token_list input = {0};
    put_back(x, &input, tokens);
    while (input.count && !x->failure) {
        struct token token = input.at[--input.count];
        const char *definition = definition_to_expand(x, token, &input);
        if (definition)
            expand_one(x, token, definition, &input);
        else if (*token.text)
            add_token(x, output, token);
    }
    x->depth--;
}

/* Spaces keep tokens apart, but the parser wants none inside a qualified name. */
static bool needs_space(const char *left, const char *right)
{
    return !is_among(left, (const char *[]){"(", "::", NULL}) &&
           !is_among(right, (const char *[]){")", "::", NULL});
}

/* The parser knows no types, and takes (pid_t)-1 for a subtraction unless it has two words. */
static bool is_type_before_sign(struct context *cx, const token_list *tokens, size_t at)
{
    const struct token *token = &tokens->at[at];
    if (at == 0 || at + 2 >= tokens->count || !equal(token[-1].text, "(") ||
        !name_length(token->text) || !equal(token[1].text, ")") ||
        !is_among(token[2].text, (const char *[]){"-", "+", "~", NULL}))
        return false;

    struct type *type = NULL;
    return !error_discard(find_type(cx->module, cx->site, token->text, &type)) && type;
}

struct expansion expand_macro(struct context *cx, struct macro_scope scope, const char *name)
{
    struct arena *arena = cx->arena;
    struct expander x = {.arena = arena, .scope = scope};
    struct token start = {.text = name};
    AUTO_VEC token_list tokens = {0};
    expand_tokens(&x, &(token_list){.at = &start, .count = 1}, &tokens);

    AUTO_TEXT struct text text = {0};
    vec_each (token, &tokens) {
        if (token > tokens.at && needs_space(token[-1].text, token->text))
            text_add_char(&text, ' ');
        if (is_type_before_sign(cx, &tokens, (size_t)(token - tokens.at)))
            text_add(&text, "const ");
        text_add(&text, token->text);
    }
    return (struct expansion){.text = arena_strdup(arena, text_string(&text)),
                              .failure = x.failure};
}
