/* Threads and workspace, as every algorithm uses them. */
#ifndef REFOPS_NEON_WORK_H
#define REFOPS_NEON_WORK_H

#include <refops/backend.h>

#include <stdbool.h>

/* Does tasks first .. end - 1. `scratch` is the calling thread's alone. */
typedef void work_fn(const void *plan, int64_t first, int64_t end, void *scratch);

/* The workspace is one shared part, then one scratch part per thread. Each starts a cache line. */
struct work {
    int64_t tasks;
    int threads;
    int64_t shared_bytes, scratch_bytes;
};

/* `terms` is the number of taps or products in the whole call. It limits the threads, unless
 * options->threads names their number. */
struct work work_plan(const refops_call *call, int64_t tasks, double terms, int64_t shared_bytes,
                      int64_t scratch_bytes);

size_t work_bytes(const struct work *work);

/* Refuses a workspace that is too small. */
int work_check(const struct work *work, const refops_call *call, refops_error *error);

void *work_shared(const refops_call *call);

/* Splits `tasks` evenly among the threads, and returns when all are done. */
void work_run(const struct work *work, const refops_call *call, int64_t tasks, work_fn *function,
              const void *plan);

#endif
