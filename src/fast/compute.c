#include "fast/compute.h"

#include "core/error.h"
#include "fast/operators.h"

/* Below this many terms the plain loops are done before the tiles are planned. */
enum { FEWEST_TERMS = 100 };

static refops_status compute(const struct route *route, const struct problem *problem,
                             const struct targets *targets, struct work_record *record,
                             refops_error *error)
{
    const struct shape *dims = &problem_view(problem, targets->role)->dims;
    const int64_t elements = shape_count(dims);
    const bool is_tiny =
        !route->shrink && elements < 16 && problem_plain_steps(problem) < FEWEST_TERMS;
    if (problem->options.plain || is_tiny) {
        record->counters = (struct counters){elements, elements, elements};
        return plain_compute(problem, targets, error);
    }

    targets_store_padding(targets, problem);
    const bool stores = problem_stores(problem) && targets->role != ROLE_INDEX;
    const struct work work = {.route = route,
                              .problem = problem,
                              .targets = *targets,
                              .slab = {0, dims->size[AXIS_N], 0, dims->size[AXIS_C]},
                              .carry = stores,
                              .stores = stores,
                              .progress_share = 1,
                              .record = record};
    fast_operator *const accelerated = fast_operator_for(problem);
    enum fast_status status = accelerated ? accelerated(&work) : FAST_DECLINED;
    if (status == FAST_DECLINED) {
        record->fault = FAULT_NONE;
        status = fast_elements(&work);
    }
    if (status == FAST_NO_MEMORY)
        return no_memory(error, "the fast path's tiles");
    if (record->fault != FAULT_NONE)
        return problem_fault(problem, record->fault_at, record->fault, error);
    return REFOPS_OK;
}

refops_status route_compute(const struct route *route, const struct problem *problem,
                            const struct targets *targets, refops_error *error)
{
    struct work_record record = {0};
    const refops_status status = compute(route, problem, targets, &record, error);
    if (route->counters)
        counters_add(route->counters, record.counters);
    if (route->steps)
        *route->steps += record.steps;
    if (route->progress)
        route->progress->report(route->progress->user, 1);
    return status;
}

refops_status fast_compute(const struct problem *problem, const struct targets *targets,
                           const struct progress *progress, refops_error *error)
{
    const struct route route = {.kernels = kernels_best(), .progress = progress};
    return route_compute(&route, problem, targets, error);
}
