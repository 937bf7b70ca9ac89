/* What each debuginfod server answered. libdebuginfod returns one errno for all its servers, and
 * that is ENOENT for a refusal, a server's error or a cut download as much as for a miss. Only its
 * verbose log tells them apart. */
#pragma once

#include "symdb/base/text.h"

enum answer_kind {
    ANSWER_NONE, /* it was not asked, or had not finished */
    ANSWER_MISS,
    ANSWER_HTTP_ERROR,
    ANSWER_TOO_LARGE,
    ANSWER_NO_FILE, /* neither a file nor an error */
    ANSWER_CUT,
    ANSWER_WRONG_FILE,
    ANSWER_UNREACHABLE,
    ANSWER_BAD_URL,
    ANSWER_TLS_FAILURE,
    ANSWER_REDIRECT_LOOP,
    ANSWER_TIMEOUT,
    ANSWER_OUT_OF_TIME, /* of DEBUGINFOD_MAXTIME */
    ANSWER_FAILED,      /* in any other way */
};

struct answer {
    enum answer_kind kind;
    unsigned http_status;
    char detail[256]; /* in curl's words */
};

/* A server in a race. */
struct contender {
    char *url; /* of its "buildid" folder */
    struct answer answer;
    bool has_won;
};

/* One request, which the library sends to its servers at once. The first to send data wins, and
 * the others are dropped. */
struct race {
    VEC(struct contender) contenders; /* empty if no server was asked */
    bool has_winner;
    unsigned redirects;
    struct answer anonymous; /* a failure that the log gives without its server's number */
};

struct race race_from_log(const char *log);
void race_deinit(struct race *race);
/* By the server's word in DEBUGINFOD_URLS. NULL if it was not asked. */
const struct contender *race_find(const struct race *race, const char *url);
/* Whether asking the server for another file would end the same way. */
bool answer_holds_for_any_file(const struct answer *answer);
/* Adds the words that follow the server's URL: what happened, and what to try. */
void answer_describe(const struct answer *answer, bool is_for_source, struct text *out);
