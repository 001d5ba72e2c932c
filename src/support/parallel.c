#define _GNU_SOURCE /* sched_getaffinity */
#include "support/parallel.h"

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

/* Linux often queues a new thread behind its maker, and moves it to an idle processor only some
 * milliseconds later. So threads are made on the other processors, and then let go anywhere. */
struct placing {
    pthread_attr_t attributes;
#ifdef __GLIBC__
    bool narrowed;
    cpu_set_t allowed;
#endif
};

static void place_elsewhere(struct placing *placing)
{
    pthread_attr_init(&placing->attributes);
#ifdef __GLIBC__
    placing->narrowed = false;
    if (sched_getaffinity(0, sizeof placing->allowed, &placing->allowed) != 0)
        return;
    cpu_set_t others = placing->allowed;
    CPU_CLR((size_t)sched_getcpu(), &others);
    placing->narrowed =
        CPU_COUNT(&others) > 0 &&
        pthread_attr_setaffinity_np(&placing->attributes, sizeof others, &others) == 0;
#endif
}

static void let_go(const struct placing *placing)
{
    (void)placing;
#ifdef __GLIBC__
    if (placing->narrowed)
        sched_setaffinity(0, sizeof placing->allowed, &placing->allowed);
#endif
}

struct worker {
    const struct job *job;
    _Atomic int64_t *next_task;
    const struct placing *placing;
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
    let_go(((const struct worker *)worker)->placing);
    take_tasks(worker);
    return NULL;
}

/* Returns how many workers there are then. A sandbox may refuse to place threads. */
static int start_others(struct worker *workers, int wanted, struct placing *placing)
{
    place_elsewhere(placing);
    int started = 1;
    for (; started < wanted; started++) {
        struct worker *worker = &workers[started];
        *worker = workers[0];
        worker->number = started;
        if (pthread_create(&worker->thread, &placing->attributes, thread_main, worker) != 0 &&
            pthread_create(&worker->thread, NULL, thread_main, worker) != 0)
            break;
    }
    pthread_attr_destroy(&placing->attributes);
    return started;
}

void parallel_run(const struct job *job)
{
    _Atomic int64_t next_task = 0;
    struct placing placing;
    struct worker workers[MAX_WORKERS];
    workers[0] = (struct worker){.job = job, .next_task = &next_task, .placing = &placing};
    const int wanted = (int)min64(job->workers, job->tasks);
    const int started = wanted > 1 ? start_others(workers, wanted, &placing) : 1;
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
