#include "work.h"

#include "geometry.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { CACHE_LINE = 64, MOST_THREADS = 64 };

/* Less work than this is done before a new thread has started. */
static const double TERMS_PER_THREAD = 1 << 18;

/* Counted once, or a core that came online after the workspace was sized would make it too small.
 */
static long processors;

static void count_processors(void)
{
    processors = sysconf(_SC_NPROCESSORS_ONLN);
}

static int64_t wanted_threads(const refops_call *call, double terms)
{
    if (call->options->threads > 0)
        return call->options->threads;
    const double worthwhile = terms / TERMS_PER_THREAD;
    if (worthwhile < 2)
        return 1;
    static pthread_once_t counted = PTHREAD_ONCE_INIT;
    pthread_once(&counted, count_processors);
    return worthwhile < (double)processors ? (int64_t)worthwhile : processors;
}

struct work work_plan(const refops_call *call, int64_t tasks, double terms, int64_t shared_bytes,
                      int64_t scratch_bytes)
{
    const int64_t threads = least(least(wanted_threads(call, terms), tasks), MOST_THREADS);
    return (struct work){.tasks = tasks,
                         .threads = (int)greatest(threads, 1),
                         .shared_bytes = round_up(shared_bytes, CACHE_LINE),
                         .scratch_bytes = round_up(scratch_bytes, CACHE_LINE)};
}

size_t work_bytes(const struct work *work)
{
    const int64_t used = work->shared_bytes + work->threads * work->scratch_bytes;
    return used ? (size_t)used + CACHE_LINE - 1 : 0;
}

int work_check(const struct work *work, const refops_call *call, refops_error *error)
{
    const size_t given = call->workspace ? call->workspace_bytes : 0;
    if (given >= work_bytes(work))
        return REFOPS_OK;
    if (error) {
        error->status = REFOPS_BAD_INPUT;
        snprintf(error->message, sizeof error->message, "workspace: %zu bytes, but %zu are needed",
                 given, work_bytes(work));
    }
    return REFOPS_BAD_INPUT;
}

void *work_shared(const refops_call *call)
{
    return (char *)call->workspace + (-(uintptr_t)call->workspace & (CACHE_LINE - 1));
}

struct share {
    work_fn *function;
    const void *plan;
    int64_t first, end;
    void *scratch;
    pthread_t thread;
    bool started;
};

static void *do_share(void *argument)
{
    const struct share *share = argument;
    share->function(share->plan, share->first, share->end, share->scratch);
    return NULL;
}

void work_run(const struct work *work, const refops_call *call, int64_t tasks, work_fn *function,
              const void *plan)
{
    struct share shares[MOST_THREADS];
    for (int i = 0; i < work->threads; i++) {
        struct share *share = &shares[i];
        *share = (struct share){.function = function,
                                .plan = plan,
                                .first = tasks * i / work->threads,
                                .end = tasks * (i + 1) / work->threads};
        if (work->scratch_bytes)
            share->scratch =
                (char *)work_shared(call) + work->shared_bytes + i * work->scratch_bytes;
        share->started = i > 0 && pthread_create(&share->thread, NULL, do_share, share) == 0;
    }
    /* The caller does the first share, and any whose thread the system refused. */
    for (int i = 0; i < work->threads; i++)
        if (shares[i].started)
            pthread_join(shares[i].thread, NULL);
        else
            do_share(&shares[i]);
}
