/* The plain loops on threads, for whatever the vector code declines. */
#include "fast/operators.h"

#include "core/integer.h"
#include "op/chained.h"

#include <math.h>

static const double SECONDS_PER_TERM = 15e-9, SECONDS_PER_ELEMENT = 150e-9;
static const double SECONDS_PER_TASK = 50e-6;

struct element_plan {
    const struct work *work;
    const struct shape *dims;
    int64_t count, per_task;
    int64_t plane_bytes; /* of a convpool, whose tasks are whole planes, or of a tile; else 0 */
};

struct element_worker {
    struct work_record record;
    const struct element_plan *plan;
    struct result *plane;
};

static void init(void *memory, const void *plan, struct allocator *allocator)
{
    struct element_worker *worker = memory;
    worker->plan = plan;
    worker->plane = allocator_take(allocator, worker->plan->plane_bytes, 1);
}

static void run(void *memory, int64_t task)
{
    struct element_worker *worker = memory;
    const struct element_plan *plan = worker->plan;
    const struct problem *problem = plan->work->problem;
    const struct targets *targets = &plan->work->targets;
    if (worker->record.fault != FAULT_NONE) /* its tasks rise, so no later fault is the first */
        return;

    const int64_t count = min64(plan->per_task, plan->count - task * plan->per_task);
    int64_t at[REFOPS_MAX_RANK] = {0};
    shape_unravel(plan->dims, task * plan->per_task, at);
    if (plan->plane_bytes)
        convpool_fill_plane(&problem->conv, at[AXIS_N], at[AXIS_C], worker->plane);
    for (int64_t i = 0; i < count; i++, shape_next(plan->dims, at)) {
        const struct result result =
            plan->plane_bytes
                ? problem_stored(problem, convpool_element(&problem->conv, &problem->pool,
                                                           worker->plane, at, NULL))
                : problem_element(problem, targets->role, at, NULL);
        record_fault(&worker->record, result.fault, at);
        if (result.fault != FAULT_NONE)
            return;
        work_put(plan->work, &worker->record, at, result);
    }
    counters_add(&worker->record.counters, (struct counters){count, count, count});
}

/* plain_tile, for a pass that may be judging. */
static void run_tile(struct element_worker *worker, int64_t *at)
{
    const struct work *work = worker->plan->work;
    const struct box tile = chained_tile(&work->problem->chain, at);
    const struct result *result = chained_compute(work->problem, &tile, worker->plane, NULL);
    int64_t i[REFOPS_MAX_RANK] = {0};
    do {
        box_locate(&tile, i, at);
        record_fault(&worker->record, result->fault, at);
        if (result->fault != FAULT_NONE)
            return;
        work_put(work, &worker->record, at, problem_stored(work->problem, *result++));
    } while (shape_next(&tile.count, i));
}

/* The plan's elements are the chain's tiles. */
static void run_tiles(void *memory, int64_t task)
{
    struct element_worker *worker = memory;
    const struct element_plan *plan = worker->plan;
    const struct work *work = plan->work;
    const int64_t each = view_count(problem_output(work->problem)) / plan->count;
    const int64_t end = min64((task + 1) * plan->per_task, plan->count);
    for (int64_t tile = task * plan->per_task; tile < end && !worker->record.fault; tile++) {
        int64_t at[REFOPS_MAX_RANK] = {0};
        shape_unravel(plan->dims, tile, at);
        run_tile(worker, at);
        counters_add(&worker->record.counters, (struct counters){each, each, each});
    }
}

static bool weights_are_finite(const struct conv *conv)
{
    int64_t at[REFOPS_MAX_RANK] = {0};
    do {
        const struct operand weight = {.value = view_get(&conv->filter, at), .view = &conv->filter};
        if (!isfinite(weight.value + operand_error(&conv->numerics, &weight)))
            return false;
    } while (shape_next(&conv->filter.dims, at));
    return true;
}

static enum fast_status run_elements(const struct work *work)
{
    const struct problem *problem = work->problem;
    const bool is_chain = problem->chain.count > 0;
    const struct shape dims =
        is_chain ? chained_tiles(&problem->chain) : problem_view(problem, work->targets.role)->dims;
    struct element_plan plan = {.work = work, .dims = &dims};
    plan.count = shape_count(plan.dims);
    const double seconds = (double)problem_terms(problem) * SECONDS_PER_TERM +
                           (double)plan.count * SECONDS_PER_ELEMENT;
    const int workers = work_workers(work, seconds);
    plan.per_task = work_budget(work, (int64_t)(SECONDS_PER_TASK / seconds * (double)plan.count));
    if (is_chain) {
        plan.plane_bytes = problem_workspace_bytes(problem);
    } else if (problem->op->id == REFOPS_CONVPOOL) {
        plan.plane_bytes = convpool_plane_bytes(&problem->conv);
        plan.per_task = plan.count / plan.dims->size[AXIS_N] / plan.dims->size[AXIS_C];
    }
    const struct team team = {&plan,
                              workers,
                              ceil_div(plan.count, plan.per_task),
                              sizeof(struct element_worker),
                              init,
                              is_chain ? run_tiles : run};
    return team_run(&team, work);
}

enum fast_status fast_elements(const struct work *work)
{
    struct problem problem = *work->problem;
    problem.conv.skips_idle_weights =
        problem.op->direction == CONV_BACKWARD_DATA && weights_are_finite(&problem.conv);
    struct work own = *work;
    own.problem = &problem;
    return run_elements(&own);
}
