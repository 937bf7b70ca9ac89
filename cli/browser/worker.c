#include "cli/browser/worker.h"

#include <errno.h>
#include <locale.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "cli/browser/call_pages.h"
#include "cli/browser/catalog.h"
#include "cli/browser/code_pages.h"
#include "cli/browser/terminal.h"
#include "symdb/base/target_names.h"
#include "symdb/query/handle.h"

/* A process has many binaries, and a name is to mean only the one that is on the screen. */
struct binary_handle {
    char *path;
    struct symdb *db;
};

struct worker {
    pthread_t thread;
    int wake_up; /* an eventfd, for the other thread */

    /* Only the worker's thread uses these. */
    const struct invocation *in;
    const char *target;
    struct symdb_options options;
    struct symdb *db; /* of the whole target */
    VEC(struct binary_handle) binaries;
    const struct page *catalog;
    bool is_quiet;

    pthread_mutex_t lock; /* of all below */
    pthread_cond_t has_work;
    struct question *waiting, *answered;
    bool is_busy, must_stop;
    struct text messages, progress;
};

void question_destroy(struct question *question)
{
    error_discard(question->error);
    page_destroy(question->page);
    variables_deinit(&question->variables);
    arena_deinit(&question->arena);
    free(question);
}

static void append(struct question **list, struct question *question)
{
    while (*list)
        list = &(*list)->next;
    question->next = NULL;
    *list = question;
}

static struct question *take_first(struct question **list)
{
    struct question *first = *list;
    if (first)
        *list = first->next;
    return first;
}

/* The worker's thread */

static void on_message(void *context, enum symdb_level level, const char *text)
{
    struct worker *worker = context;
    if (worker->is_quiet || (level != SYMDB_WARNING && worker->in->verbosity != VERBOSITY_VERBOSE))
        return;

    pthread_mutex_lock(&worker->lock);
    text_format(&worker->messages, "%s%s\n", level == SYMDB_WARNING ? "warning: " : "", text);
    pthread_mutex_unlock(&worker->lock);
}

static bool on_progress(void *context, const char *what, uint64_t done, uint64_t total)
{
    struct worker *worker = context;
    pthread_mutex_lock(&worker->lock);
    worker->progress.length = 0;
    if (what)
        text_add(&worker->progress, what);
    if (what && total)
        text_format(&worker->progress, ": %u%%", (unsigned)(MIN(done, total) * 100 / total));

    bool goes_on = !worker->must_stop;
    pthread_mutex_unlock(&worker->lock);
    return goes_on;
}

static struct symdb_error *open_target(struct worker *worker, const char *target, struct symdb **db)
{
    *db = symdb_open(&worker->options);
    vec_each (pid, &worker->in->run.pids)
        handle_look_in_process(*db, *pid);
    return symdb_add_target(*db, target);
}

static struct symdb *handle_of(struct worker *worker, const char *path)
{
    if (!starts_with(worker->target, PROCESS_PREFIX))
        return worker->db;
    vec_each (binary, &worker->binaries)
        if (equal(binary->path, path))
            return binary->db;

    /* If the process has ended, the first handle still has its files. */
    struct symdb *db;
    if (error_discard(open_target(worker, path, &db))) {
        symdb_close(db);
        return worker->db;
    }

    vec_push(&worker->binaries, (struct binary_handle){.path = must_strdup(path), .db = db});
    return db;
}

static struct page *start_page(struct question *question, enum page_kind kind)
{
    struct page *page = page_create(kind);
    page->destination = destination_copy(&page->arena, &question->destination);
    question->page = page;
    return page;
}

static void ignore_site(void *context, const struct symdb_site *site)
{
    (void)context, (void)site;
}

static struct symdb_error *check_probe(struct symdb *db, struct question *question)
{
    const char *probe =
        arena_format(&question->arena, "%s %s", question->point, question->expression ?: "");
    return symdb_resolve(db, &probe, 1, ignore_site, NULL);
}

static struct symdb_error *ask(struct worker *worker, struct symdb *db, struct question *question)
{
    switch (question->kind) {
    case ASK_CATALOG:
        TRY(open_target(worker, worker->target, &worker->db));
        worker->catalog = start_page(question, PAGE_CATALOG);
        return catalog_load(worker->db, question->page);
    case ASK_SOURCE:
        return load_source(db, worker->catalog, start_page(question, PAGE_SOURCE));
    case ASK_DISASSEMBLY:
        return load_disassembly(db, start_page(question, PAGE_DISASSEMBLY));
    case ASK_CALLEES:
        return load_callees(db, worker->catalog, start_page(question, PAGE_CALLS));
    case ASK_CALLERS:
        return load_callers(db, start_page(question, PAGE_CALLS));
    case ASK_VARIABLES:
    case ASK_MEMBERS:
        return variables_load(db, question->point, question->expression, &question->variables);
    case ASK_PROBE:
        return check_probe(db, question);
    }
    return NULL;
}

static struct symdb_error *answer(struct worker *worker, struct question *question)
{
    /* A mere move of the cursor is no reason for a warning: the screen has the same in its marks.
     */
    worker->is_quiet = question->kind == ASK_VARIABLES || question->kind == ASK_MEMBERS;
    if (question->kind == ASK_CATALOG)
        return ask(worker, NULL, question);

    struct symdb *db = handle_of(worker, question->destination.binary);
    TRY(handle_check_inputs(db));
    struct symdb_error *error = ask(worker, db, question);
    return error_first(handle_check_inputs(db), error);
}

/* NULL when it is time to stop. */
static struct question *await_question(struct worker *worker)
{
    pthread_mutex_lock(&worker->lock);
    while (!worker->waiting && !worker->must_stop)
        pthread_cond_wait(&worker->has_work, &worker->lock);

    struct question *question = worker->must_stop ? NULL : take_first(&worker->waiting);
    worker->is_busy = question != NULL;
    pthread_mutex_unlock(&worker->lock);
    return question;
}

static void *work(void *context)
{
    struct worker *worker = context;
    void *crash_stack = terminal_guard_thread();

    /* Names must match as they do in the other commands, which set no locale. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    uselocale(plain);

    for (struct question *question; (question = await_question(worker));) {
        question->error = answer(worker, question);

        pthread_mutex_lock(&worker->lock);
        append(&worker->answered, question);
        worker->is_busy = false;
        pthread_mutex_unlock(&worker->lock);
        eventfd_write(worker->wake_up, 1);
    }

    uselocale(LC_GLOBAL_LOCALE);
    freelocale(plain);
    terminal_unguard_thread();
    free(crash_stack);
    return NULL;
}

/* The browser's thread */

struct symdb_error *worker_start(const struct invocation *in, const char *target,
                                 struct worker **result)
{
    struct worker *worker = must_calloc(1, sizeof(*worker));
    *worker = (struct worker){.in = in,
                              .target = target,
                              .options = in->symdb,
                              .wake_up = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .has_work = PTHREAD_COND_INITIALIZER};
    worker->options.message = on_message;
    worker->options.progress = on_progress;
    worker->options.context = worker;

    int failure = worker->wake_up < 0 ? errno : pthread_create(&worker->thread, NULL, work, worker);
    if (failure) {
        close_pointee(&worker->wake_up);
        free(worker);
        return error_new(SYMDB_FAILED, "can't start a thread: %s", strerror(failure));
    }

    *result = worker;
    return NULL;
}

bool worker_stop(struct worker *worker)
{
    pthread_mutex_lock(&worker->lock);
    worker->must_stop = true;
    bool is_busy = worker->is_busy;
    pthread_cond_signal(&worker->has_work);
    pthread_mutex_unlock(&worker->lock);
    if (is_busy)
        return false;

    pthread_join(worker->thread, NULL);
    while (worker->waiting)
        question_destroy(take_first(&worker->waiting));
    while (worker->answered)
        question_destroy(take_first(&worker->answered));

    vec_each (binary, &worker->binaries) {
        symdb_close(binary->db);
        free(binary->path);
    }
    symdb_close(worker->db);
    close(worker->wake_up);
    free(worker->binaries.at);
    free(worker->messages.at);
    free(worker->progress.at);
    free(worker);
    return true;
}

const struct question *worker_ask(struct worker *worker, struct question question)
{
    struct question *copy = must_calloc(1, sizeof(*copy));
    copy->kind = question.kind;
    copy->destination = destination_copy(&copy->arena, &question.destination);
    copy->point = question.point ? arena_strdup(&copy->arena, question.point) : NULL;
    copy->expression = question.expression ? arena_strdup(&copy->arena, question.expression) : NULL;

    pthread_mutex_lock(&worker->lock);
    append(&worker->waiting, copy);
    pthread_cond_signal(&worker->has_work);
    pthread_mutex_unlock(&worker->lock);
    return copy;
}

void worker_withdraw(struct worker *worker, const struct question *question)
{
    pthread_mutex_lock(&worker->lock);
    struct question **link = &worker->waiting;
    while (*link && *link != question)
        link = &(*link)->next;

    if (*link)
        question_destroy(take_first(link));
    pthread_mutex_unlock(&worker->lock);
}

int worker_descriptor(const struct worker *worker)
{
    return worker->wake_up;
}

struct question *worker_take_answer(struct worker *worker)
{
    eventfd_t ignored;
    eventfd_read(worker->wake_up, &ignored);

    pthread_mutex_lock(&worker->lock);
    struct question *question = take_first(&worker->answered);
    pthread_mutex_unlock(&worker->lock);
    return question;
}

char *worker_take_messages(struct worker *worker)
{
    pthread_mutex_lock(&worker->lock);
    char *messages = worker->messages.length ? text_release(&worker->messages) : NULL;
    pthread_mutex_unlock(&worker->lock);
    return messages;
}

char *worker_progress(struct worker *worker)
{
    pthread_mutex_lock(&worker->lock);
    char *progress = worker->progress.length ? must_strdup(text_string(&worker->progress)) : NULL;
    pthread_mutex_unlock(&worker->lock);
    return progress;
}
