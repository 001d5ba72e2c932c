/* One pass over an output, and the team of workers that makes it. */
#ifndef REFOPS_FAST_WORK_H
#define REFOPS_FAST_WORK_H

#include "fast/route.h"
#include "fast/tally.h"

enum fast_status {
    FAST_DONE, /* perhaps with a fault in the record */
    FAST_DECLINED,
    FAST_NO_MEMORY
};

/* What a pass, or one of its workers, leaves besides the results. */
struct work_record {
    struct counters counters;
    int64_t steps;    /* as in struct route */
    enum fault fault; /* the first in logical order */
    int64_t fault_at[REFOPS_MAX_RANK];
    struct tally tally; /* of a pass that judges */
};

void counters_add(struct counters *counters, struct counters more);
void record_fault(struct work_record *record, enum fault fault, const int64_t *at);

/* Some channels of some images. */
struct slab {
    int64_t first_image, images, first_channel, channels;
};

struct work {
    const struct route *route;
    const struct problem *problem;
    struct targets targets;
    struct slab slab;
    bool carry;  /* lo and hi are to hold result.carried */
    bool stores; /* problem_stored comes last, and takes those */
    double progress_from, progress_share;
    struct work_record *record;
    const struct judging *judging; /* may be NULL */
};

/* The pass whose targets are the judging's dense view, which has no data, stores nothing. It holds
 * its results against the kernel's instead. */
static inline bool work_judges(const struct work *work)
{
    return work->judging && work->targets.value == &work->judging->dense;
}

/* Stores or judges one result, for a worker that has no sink. */
void work_put(const struct work *work, struct work_record *record, const int64_t *at,
              struct result result);

typedef enum fast_status fast_operator(const struct work *work);

/* `seconds` is about how long one worker would take. */
int work_workers(const struct work *work, double seconds);

/* A tile's usual size, or less if the route says so. */
int64_t work_budget(const struct work *work, int64_t usual);

/* Hands out a worker's memory, which is not cleared. It is gone through twice: first with no
 * memory behind it, to learn the size. */
struct allocator {
    char *memory;
    size_t used;
};

void *allocator_take(struct allocator *allocator, int64_t count, size_t size);
double *allocator_cells(struct allocator *allocator, int64_t count);
struct runs allocator_runs(struct allocator *allocator, int64_t cells);

/* Fewer workers start if they would take more than this together. With a slab and the stacks it
 * stays below 64 MiB. */
static const int64_t MOST_TEAM_BYTES = (int64_t)28 << 20;

/* A worker is a struct of `worker_bytes` that starts with its own struct work_record. */
struct team {
    const void *plan;
    int workers;
    int64_t tasks;
    size_t worker_bytes;
    void (*init)(void *worker, const void *plan, struct allocator *allocator);
    void (*run)(void *worker, int64_t task);
};

/* The memory of one worker. It overwrites `model`, a worker's struct. */
int64_t team_bytes_each(const struct team *team, void *model);

enum fast_status team_run(const struct team *team, const struct work *work);

#endif
