#include "fast/work.h"

#include "core/integer.h"
#include "support/memory.h"
#include "support/parallel.h"

#include <stdlib.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

enum { CACHE_LINE = 64 };

void counters_add(struct counters *counters, struct counters more)
{
    counters->elements += more.elements;
    counters->redone += more.redone;
    counters->plain += more.plain;
}

static bool comes_before(const int64_t *a, const int64_t *b)
{
    for (int axis = 0; axis < REFOPS_MAX_RANK; axis++)
        if (a[axis] != b[axis])
            return a[axis] < b[axis];
    return false;
}

void record_fault(struct work_record *record, enum fault fault, const int64_t *at)
{
    if (fault == FAULT_NONE)
        return;
    if (record->fault == FAULT_NONE || comes_before(at, record->fault_at)) {
        record->fault = fault;
        memcpy(record->fault_at, at, sizeof record->fault_at);
    }
}

void work_put(const struct work *work, struct work_record *record, const int64_t *at,
              struct result result)
{
    if (work_judges(work))
        tally_result(&record->tally, work->judging, at, result);
    else
        targets_store(&work->targets, at, result);
}

int work_workers(const struct work *work, double seconds)
{
    return parallel_workers(work->problem->options.threads, work->route->shrink ? 1 : seconds);
}

int64_t work_budget(const struct work *work, int64_t usual)
{
    return max64(usual / max64(work->route->shrink, 1), 1);
}

void *allocator_take(struct allocator *allocator, int64_t count, size_t size)
{
    char *taken = allocator->memory ? allocator->memory + allocator->used : NULL;
    const size_t bytes = (size_t)count * size;
    size_t gap = -bytes % CACHE_LINE;
#ifdef __SANITIZE_ADDRESS__ /* which would not see one buffer run into the next */
    gap += 4 * CACHE_LINE;
    if (taken)
        ASAN_POISON_MEMORY_REGION(taken + bytes, gap);
#endif
    allocator->used += bytes + gap;
    return taken;
}

double *allocator_cells(struct allocator *allocator, int64_t count)
{
    return allocator_take(allocator, count, sizeof(double));
}

struct runs allocator_runs(struct allocator *allocator, int64_t cells)
{
    return (struct runs){allocator_take(allocator, cells, sizeof(struct run)), 0};
}

struct team_job {
    const struct team *team;
    const struct work *work;
    char *memory;
    size_t bytes_each;
};

static void *worker_at(const struct team_job *job, int worker)
{
    return job->memory + (size_t)worker * job->bytes_each;
}

static void run_task(void *job, int worker, int64_t task)
{
    ((const struct team_job *)job)->team->run(worker_at(job, worker), task);
}

static void report_part(void *job, double done)
{
    const struct work *work = ((const struct team_job *)job)->work;
    const struct progress *progress = work->route->progress;
    progress->report(progress->user, work->progress_from + done * work->progress_share);
}

/* Returns the bytes of a worker and its buffers. */
static size_t init(const struct team *team, void *worker, char *memory)
{
    struct allocator allocator = {memory, 0};
    allocator_take(&allocator, 1, team->worker_bytes);
    memset(worker, 0, team->worker_bytes);
    team->init(worker, team->plan, &allocator);
    return allocator.used;
}

int64_t team_bytes_each(const struct team *team, void *model)
{
    return (int64_t)init(team, model, NULL);
}

enum fast_status team_run(const struct team *team, const struct work *work)
{
    struct team_job job = {.team = team, .work = work};
    void *model = malloc(team->worker_bytes);
    if (!model)
        return FAST_NO_MEMORY;
    job.bytes_each = init(team, model, NULL);
    free(model);
    const int64_t affordable = max64(MOST_TEAM_BYTES / (int64_t)job.bytes_each, 1);
    const int workers = (int)min64(min64(team->workers, team->tasks), affordable);
    const struct scratch memory = scratch_memory((size_t)workers * job.bytes_each);
    if (!memory.block)
        return FAST_NO_MEMORY;
    job.memory = memory.start;
    for (int i = 0; i < workers; i++) {
        struct work_record *record = worker_at(&job, i);
        init(team, record, worker_at(&job, i));
        if (work_judges(work))
            tally_start(&record->tally, work->judging);
    }

    const struct progress part = {report_part, &job};
    parallel_run(
        &(struct job){team->tasks, workers, run_task, &job, work->route->progress ? &part : NULL});

    for (int i = 0; i < workers; i++) {
        const struct work_record *record = worker_at(&job, i);
        counters_add(&work->record->counters, record->counters);
        work->record->steps += record->steps;
        record_fault(work->record, record->fault, record->fault_at);
        if (work_judges(work))
            tally_merge(&work->record->tally, &record->tally);
    }
    free(memory.block);
    return FAST_DONE;
}
