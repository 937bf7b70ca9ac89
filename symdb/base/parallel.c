#include "symdb/base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "symdb/base/mem.h"

enum {
    MOST_THREADS = 64
};

struct queue {
    atomic_size_t next;
    size_t jobs;
    parallel_fn *run;
    void *context;
};

struct worker {
    pthread_t thread;
    struct queue *queue;
    unsigned number;
};

unsigned parallel_threads(unsigned asked)
{
    if (asked)
        return MIN(asked, MOST_THREADS);

    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof(cpus), &cpus) != 0)
        return MOST_THREADS;
    return MIN((unsigned)CPU_COUNT(&cpus), MOST_THREADS);
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    struct queue *queue = worker->queue;

    for (;;) {
        size_t job = atomic_fetch_add(&queue->next, 1);
        if (job >= queue->jobs)
            return NULL;
        queue->run(queue->context, job, worker->number);
    }
}

void parallel_run(unsigned threads, size_t jobs, parallel_fn *run, void *context)
{
    struct queue queue = {.jobs = jobs, .run = run, .context = context};
    struct worker workers[MOST_THREADS] = {{.queue = &queue}};

    unsigned started = 1; /* the calling thread is worker 0 */
    for (; started < MIN(threads, MOST_THREADS) && started < jobs; started++) {
        workers[started] = (struct worker){.queue = &queue, .number = started};
        if (pthread_create(&workers[started].thread, NULL, work, &workers[started]))
            break;
    }

    work(&workers[0]);
    for (unsigned i = 1; i < started; i++)
        pthread_join(workers[i].thread, NULL);
}
