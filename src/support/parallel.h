/* Independent tasks, shared among threads. */
#ifndef REFOPS_SUPPORT_PARALLEL_H
#define REFOPS_SUPPORT_PARALLEL_H

#include "core/progress.h"

#include <stdbool.h>
#include <stdint.h>

enum { MAX_WORKERS = 256 };

struct job {
    int64_t tasks;
    int workers; /* the calling thread is worker 0 */
    void (*run)(void *context, int worker, int64_t task);
    void *context;
    const struct progress *progress; /* may be NULL */
};

/* How many workers are worth starting for work that takes one about `seconds`. `threads` is the
 * most that the user allows, or 0 for one per processor. */
int parallel_workers(int threads, double seconds);

/* Runs every task once, in any order. If a thread cannot be started, the others do its share. */
void parallel_run(const struct job *job);

#endif
