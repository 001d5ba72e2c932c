#include "fast/compute.h"

#include "core/error.h"
#include "fast/operators.h"

/* Below this many terms the plain loops are done before the tiles are planned. */
enum { FEWEST_TERMS = 100 };

static refops_status run_pass(const struct route *route, const struct problem *problem,
                              const struct targets *targets, const struct judging *judging,
                              struct work_record *record, refops_error *error)
{
    const struct shape *dims = &problem_view(problem, targets->role)->dims;
    const bool stores = problem_stores(problem) && targets->role != ROLE_INDEX;
    const struct work work = {.route = route,
                              .problem = problem,
                              .targets = *targets,
                              .slab = {0, dims->size[AXIS_N], 0, dims->size[AXIS_C]},
                              .carry = stores,
                              .stores = stores,
                              .progress_share = 1,
                              .record = record,
                              .judging = judging};
    fast_operator *const accelerated = fast_operator_for(problem);
    if (judging)
        tally_start(&record->tally, judging);
    enum fast_status status = accelerated ? accelerated(&work) : FAST_DECLINED;
    if (status == FAST_DECLINED) {
        record->fault = FAULT_NONE;
        if (judging)
            tally_start(&record->tally, judging);
        status = fast_elements(&work);
    }
    if (status == FAST_NO_MEMORY)
        return no_memory(error, "the fast path's tiles");
    if (record->fault != FAULT_NONE)
        return problem_fault(problem, record->fault_at, record->fault, error);
    return REFOPS_OK;
}

static bool goes_plain(const struct route *route, const struct problem *problem, enum role role)
{
    const bool is_tiny = !route->shrink && view_count(problem_view(problem, role)) < 16 &&
                         problem_plain_steps(problem) < FEWEST_TERMS;
    return problem->options.plain || is_tiny;
}

static void report_end(const struct route *route, const struct work_record *record)
{
    if (route->counters)
        counters_add(route->counters, record->counters);
    if (route->steps)
        *route->steps += record->steps;
    if (route->progress)
        route->progress->report(route->progress->user, 1);
}

refops_status route_compute(const struct route *route, const struct problem *problem,
                            const struct targets *targets, refops_error *error)
{
    struct work_record record = {0};
    refops_status status = REFOPS_OK;
    if (goes_plain(route, problem, targets->role)) {
        const int64_t elements = view_count(problem_view(problem, targets->role));
        record.counters = (struct counters){elements, elements, elements};
        status = plain_compute(problem, targets, error);
    } else {
        targets_store_padding(targets, problem);
        status = run_pass(route, problem, targets, NULL, &record, error);
    }
    report_end(route, &record);
    return status;
}

bool fast_can_judge(const struct problem *problem)
{
    return !problem->options.plain;
}

refops_status route_judge(const struct route *route, const struct judging *judging,
                          struct tally *tally, refops_error *error)
{
    const struct view *dense = &judging->dense;
    const struct targets targets = {dense->role, dense, dense, dense};
    struct work_record record = {0};
    const refops_status status =
        run_pass(route, judging->problem, &targets, judging, &record, error);
    *tally = record.tally;
    report_end(route, &record);
    return status;
}

refops_status fast_compute(const struct problem *problem, const struct targets *targets,
                           const struct progress *progress, refops_error *error)
{
    const struct route route = {.kernels = kernels_best(), .progress = progress};
    return route_compute(&route, problem, targets, error);
}
