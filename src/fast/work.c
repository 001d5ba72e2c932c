#include "fast/work.h"

#include "core/integer.h"
#include "core/memory.h"
#include "support/parallel.h"

#include <stdlib.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

enum { CACHE_LINE = 64 };

void tally_add(struct tally *tally, struct tally more)
{
    tally->elements += more.elements;
    tally->redone += more.redone;
    tally->plain += more.plain;
}

static bool comes_before(const int64_t *a, const int64_t *b)
{
    for (int axis = 0; axis < REFOPS_MAX_RANK; axis++)
        if (a[axis] != b[axis])
            return a[axis] < b[axis];
    return false;
}

void outcome_note_fault(struct outcome *outcome, enum fault fault, const int64_t *at)
{
    if (fault == FAULT_NONE)
        return;
    if (outcome->fault == FAULT_NONE || comes_before(at, outcome->fault_at)) {
        outcome->fault = fault;
        memcpy(outcome->fault_at, at, sizeof outcome->fault_at);
    }
}

int work_workers(const struct work *work, double seconds)
{
    return parallel_workers(work->problem->options.threads, work->route->shrink ? 1 : seconds);
}

int64_t work_budget(const struct work *work, int64_t usual)
{
    return max64(usual / max64(work->route->shrink, 1), 1);
}

void *arena_take(struct arena *arena, int64_t count, size_t size)
{
    char *taken = arena->memory ? arena->memory + arena->used : NULL;
    const size_t bytes = (size_t)count * size;
    size_t gap = -bytes % CACHE_LINE;
#ifdef __SANITIZE_ADDRESS__ /* which would not see one buffer run into the next */
    gap += 4 * CACHE_LINE;
    if (taken)
        ASAN_POISON_MEMORY_REGION(taken + bytes, gap);
#endif
    arena->used += bytes + gap;
    return taken;
}

double *arena_cells(struct arena *arena, int64_t count)
{
    return arena_take(arena, count, sizeof(double));
}

struct runs arena_runs(struct arena *arena, int64_t cells)
{
    return (struct runs){arena_take(arena, cells, sizeof(struct run)), 0};
}

struct shift {
    const struct team *team;
    const struct work *work;
    char *memory;
    size_t bytes_each;
};

static void *worker_at(const struct shift *shift, int worker)
{
    return shift->memory + (size_t)worker * shift->bytes_each;
}

static void run_task(void *shift, int worker, int64_t task)
{
    ((const struct shift *)shift)->team->run(worker_at(shift, worker), task);
}

static void report_part(void *shift, double done)
{
    const struct work *work = ((const struct shift *)shift)->work;
    const struct progress *progress = work->route->progress;
    progress->report(progress->user, work->progress_from + done * work->progress_share);
}

/* Returns the bytes of a worker and its arena. */
static size_t init(const struct team *team, void *worker, char *memory)
{
    struct arena arena = {memory, 0};
    arena_take(&arena, 1, team->worker_bytes);
    memset(worker, 0, team->worker_bytes);
    team->init(worker, team->plan, &arena);
    return arena.used;
}

int64_t team_bytes_each(const struct team *team, void *model)
{
    return (int64_t)init(team, model, NULL);
}

enum fast_status team_run(const struct team *team, const struct work *work)
{
    struct shift shift = {.team = team, .work = work};
    void *model = malloc(team->worker_bytes);
    if (!model)
        return FAST_NO_MEMORY;
    shift.bytes_each = init(team, model, NULL);
    free(model);
    const int64_t affordable = max64(MOST_TEAM_BYTES / (int64_t)shift.bytes_each, 1);
    const int workers = (int)min64(min64(team->workers, team->tasks), affordable);
    const struct scratch memory = scratch_memory((size_t)workers * shift.bytes_each);
    if (!memory.block)
        return FAST_NO_MEMORY;
    shift.memory = memory.start;
    for (int i = 0; i < workers; i++)
        init(team, worker_at(&shift, i), worker_at(&shift, i));

    const struct progress part = {report_part, &shift};
    parallel_run(&(struct job){team->tasks, workers, run_task, &shift,
                               work->route->progress ? &part : NULL});

    for (int i = 0; i < workers; i++) {
        const struct outcome *outcome = worker_at(&shift, i);
        tally_add(&work->outcome->tally, outcome->tally);
        outcome_note_fault(work->outcome, outcome->fault, outcome->fault_at);
    }
    free(memory.block);
    return FAST_DONE;
}
