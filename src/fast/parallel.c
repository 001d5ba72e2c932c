#define _GNU_SOURCE /* sched_getaffinity */
#include "fast/parallel.h"

#include "core/integer.h"

#include <fenv.h>

#if REFOPS_THREADS
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

/* Starting and joining a thread takes some tens of microseconds. */
static const double LEAST_SECONDS_PER_WORKER = 80e-6;

static int64_t processors(void)
{
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return CPU_COUNT(&allowed);
#endif
    return max64(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

int parallel_workers(int threads, double seconds)
{
    const double useful = seconds / LEAST_SECONDS_PER_WORKER;
    if (useful < 2)
        return 1;
    const int64_t allowed = min64(threads > 0 ? threads : processors(), MAX_WORKERS);
    return useful < (double)allowed ? (int)useful : (int)allowed;
}

struct worker {
    const struct job *job;
    _Atomic int64_t *next_task;
    int number;
    pthread_t thread;
};

static void take_tasks(const struct worker *worker)
{
    const struct job *job = worker->job;
    for (;;) {
        const int64_t task = atomic_fetch_add_explicit(worker->next_task, 1, memory_order_relaxed);
        if (task >= job->tasks)
            return;
        if (worker->number == 0 && job->progress)
            job->progress->report(job->progress->user, (double)task / (double)job->tasks);
        job->run(job->context, worker->number, task);
    }
}

static void *thread_main(void *worker)
{
    fesetenv(FE_DFL_ENV);
    take_tasks(worker);
    return NULL;
}

void parallel_run(const struct job *job)
{
    _Atomic int64_t next_task = 0;
    struct worker workers[MAX_WORKERS];
    workers[0] = (struct worker){.job = job, .next_task = &next_task};
    int started = 1;
    for (; started < min64(job->workers, job->tasks); started++) {
        struct worker *worker = &workers[started];
        *worker = (struct worker){.job = job, .next_task = &next_task, .number = started};
        if (pthread_create(&worker->thread, NULL, thread_main, worker) != 0)
            break;
    }
    take_tasks(&workers[0]);
    for (int i = 1; i < started; i++)
        pthread_join(workers[i].thread, NULL);
}

#else

int parallel_workers(int threads, double seconds)
{
    (void)threads;
    (void)seconds;
    return 1;
}

void parallel_run(const struct job *job)
{
    for (int64_t task = 0; task < job->tasks; task++) {
        if (job->progress)
            job->progress->report(job->progress->user, (double)task / (double)job->tasks);
        job->run(job->context, 0, task);
    }
}

#endif
