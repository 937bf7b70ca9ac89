/* The lines that matter, among others:
 *
 *     init server 0 http://a/buildid
 *     header Location: http://b/
 *     committed to url 0
 *     server response HTTP response code said error
 *     url 0 The requested URL returned error: 403
 */
#include "symdb/files/debuginfod_log.h"

#include <stdio.h>

enum {
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_NOT_ACCEPTABLE = 406, /* debuginfod's word for "over DEBUGINFOD_MAXSIZE" */
    HTTP_PROXY_UNAUTHORIZED = 407,
    HTTP_GONE = 410,
    HTTP_TOO_MANY_REQUESTS = 429,
    HTTP_SERVER_ERRORS = 500,
};

/* Words of curl_easy_strerror that are the same in curl 7 and 8. */
static const struct {
    const char *words;
    enum answer_kind kind;
} CURL_RESULTS[] = {
    {"HTTP response code", ANSWER_HTTP_ERROR},
    {"read a file:// file", ANSWER_MISS},
    {"partial file", ANSWER_CUT},
    {"connect to server", ANSWER_UNREACHABLE},
    {"resolve", ANSWER_UNREACHABLE},
    {"bad/illegal format", ANSWER_BAD_URL},
    {"SSL", ANSWER_TLS_FAILURE},
    {"Number of redirects", ANSWER_REDIRECT_LOOP},
    {"Timeout", ANSWER_TIMEOUT},
};

static enum answer_kind kind_of_result(const char *result)
{
    for (size_t i = 0; i < COUNT_OF(CURL_RESULTS); i++)
        if (strstr(result, CURL_RESULTS[i].words))
            return CURL_RESULTS[i].kind;
    return ANSWER_FAILED;
}

static struct answer make_answer(const char *result, const char *detail)
{
    struct answer answer = {.kind = kind_of_result(result)};
    snprintf(answer.detail, sizeof(answer.detail), "%s", detail);
    if (answer.kind != ANSWER_HTTP_ERROR)
        return answer;

    answer.http_status = (unsigned)strtoul(detail + strcspn(detail, "0123456789"), NULL, 10);
    if (answer.http_status == HTTP_NOT_FOUND || answer.http_status == HTTP_GONE)
        answer.kind = ANSWER_MISS;
    else if (answer.http_status == HTTP_NOT_ACCEPTABLE)
        answer.kind = ANSWER_TOO_LARGE;
    return answer;
}

/* What follows the prefix, or NULL if the line does not start with it. */
static const char *after(const char *line, const char *prefix)
{
    return starts_with(line, prefix) ? line + strlen(prefix) : NULL;
}

/* Reads a server's number, and moves `rest` past it. NULL if there is no such server. */
static struct contender *read_contender(struct race *race, const char **rest)
{
    size_t number = strtoul(*rest, NULL, 10);
    *rest += strspn(*rest, "0123456789");
    *rest += strspn(*rest, " ");
    return number < race->contenders.count ? &race->contenders.at[number] : NULL;
}

/* A retry lists the servers again, under the numbers that they have. */
static void read_server(struct race *race, const char *rest)
{
    if (read_contender(race, &rest))
        return;

    struct contender contender = {.url = must_strndup(rest, strcspn(rest, " "))};
    vec_push(&race->contenders, contender);
}

static void read_winner(struct race *race, const char *rest)
{
    struct contender *contender = read_contender(race, &rest);
    if (contender) {
        contender->has_won = true;
        race->has_winner = true;
    }
}

static void read_answer(struct race *race, const char *rest, const char *result)
{
    struct contender *contender = read_contender(race, &rest);
    if (contender)
        contender->answer = make_answer(result, rest);
}

/* `result` is from the line before, if that gave one. */
static void read_line(struct race *race, const char *line, const char *result)
{
    const char *server = after(line, "init server ");
    const char *winner = after(line, "committed to url ");
    const char *answer = after(line, "url ");

    if (server)
        read_server(race, server);
    else if (winner)
        read_winner(race, winner);
    else if (answer && result)
        read_answer(race, answer, result);
    else if (!strncasecmp(line, "header location:", strlen("header location:")))
        race->redirects++;

    if (result && !answer && !equal(result, "No error"))
        race->anonymous = make_answer(result, result);
}

struct race race_from_log(const char *log)
{
    struct race race = {0};
    AUTO_FREE char *lines = must_strdup(log);
    const char *result = NULL;

    for (char *rest = lines; rest;) {
        const char *line = strsep(&rest, "\n");
        read_line(&race, line, result);
        result = after(line, "server response ");
    }
    return race;
}

void race_deinit(struct race *race)
{
    vec_each (contender, &race->contenders)
        free(contender->url);
    free(race->contenders.at);
}

const struct contender *race_find(const struct race *race, const char *url)
{
    AUTO_FREE char *folder = must_format("%s%sbuildid", url, ends_with(url, "/") ? "" : "/");
    vec_each (contender, &race->contenders)
        if (equal(contender->url, folder))
            return contender;
    return NULL;
}

bool answer_holds_for_any_file(const struct answer *answer)
{
    switch (answer->kind) {
    case ANSWER_UNREACHABLE:
    case ANSWER_BAD_URL:
    case ANSWER_TLS_FAILURE:
    case ANSWER_REDIRECT_LOOP:
    case ANSWER_TIMEOUT:
    case ANSWER_OUT_OF_TIME:
        return true;
    default:
        return answer->http_status == HTTP_TOO_MANY_REQUESTS;
    }
}

static const char *meaning_of_status(unsigned status)
{
    switch (status) {
    case HTTP_UNAUTHORIZED:
        return "it wants credentials (name a file with an Authorization header in "
               "DEBUGINFOD_HEADERS_FILE)";
    case HTTP_FORBIDDEN:
        return "access is denied (check the credentials in DEBUGINFOD_HEADERS_FILE, or ask its "
               "owner)";
    case HTTP_PROXY_UNAUTHORIZED:
        return "the proxy wants credentials (put them in http_proxy or https_proxy)";
    case HTTP_TOO_MANY_REQUESTS:
        return "too many requests (wait, and try again)";
    default:
        if (status >= HTTP_SERVER_ERRORS)
            return "the server failed (try again later, or ask its owner)";
        return "it refused the request (check that this is a debuginfod's address)";
    }
}

void answer_describe(const struct answer *answer, bool is_for_source, struct text *out)
{
    switch (answer->kind) {
    case ANSWER_MISS:
        text_format(out, "answered, but does not have this %s",
                    is_for_source ? "source file" : "build-id");
        break;
    case ANSWER_HTTP_ERROR:
        text_format(out, "answered HTTP %u: %s", answer->http_status,
                    meaning_of_status(answer->http_status));
        break;
    case ANSWER_TOO_LARGE:
        text_add(out, "has the file, but it is larger than DEBUGINFOD_MAXSIZE (raise that)");
        break;
    case ANSWER_NONE:
    case ANSWER_NO_FILE:
        text_add(out, "answered with neither a file nor an error (check that this is a "
                      "debuginfod's address)");
        break;
    case ANSWER_CUT:
        text_format(out, "broke off the download: %s (try again)", answer->detail);
        break;
    case ANSWER_WRONG_FILE:
        text_format(out,
                    "sent a file that was rejected: it is %s (check for a login page or a "
                    "proxy in between)",
                    is_for_source ? "a web page" : "not a whole ELF file with this build-id");
        break;
    case ANSWER_FAILED:
        text_format(out, "failed: %s (check the address, and try again)", answer->detail);
        break;
    case ANSWER_UNREACHABLE:
        text_format(out, "can't be reached: %s (check the address and the network)",
                    answer->detail);
        break;
    case ANSWER_BAD_URL:
        text_add(out, "is not a URL (DEBUGINFOD_URLS takes URLs with spaces between them)");
        break;
    case ANSWER_TLS_FAILURE:
        text_format(out,
                    "has no trusted TLS connection: %s (check that it serves https, and that "
                    "this host trusts its certificate)",
                    answer->detail);
        break;
    case ANSWER_REDIRECT_LOOP:
        text_add(out, "redirects without end (it may want a login: see DEBUGINFOD_HEADERS_FILE)");
        break;
    case ANSWER_TIMEOUT:
        text_add(out, "timed out (DEBUGINFOD_TIMEOUT gives it longer)");
        break;
    case ANSWER_OUT_OF_TIME:
        text_add(out, "took longer than DEBUGINFOD_MAXTIME (raise that)");
        break;
    }
}
