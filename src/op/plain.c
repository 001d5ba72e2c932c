#include "op/plain.h"

#include "core/block_padding.h"
#include "core/error.h"
#include "op/chained.h"

#include <stdlib.h>

void targets_store(const struct targets *targets, const int64_t *at, struct result result)
{
    if (targets->value)
        view_set(targets->value, at, result.value);
    if (targets->lo) {
        double lo = 0, hi = 0;
        stored_range_encode(targets->lo->type, result.stored, &lo, &hi);
        view_set(targets->lo, at, lo);
        view_set(targets->hi, at, hi);
    }
}

void targets_store_padding(const struct targets *targets, const struct problem *problem)
{
    if (targets->value)
        block_padding_fill(targets->value, 0);
    if (targets->lo) {
        double lo = 0, hi = 0;
        range_encode(problem_padding_range(problem), &lo, &hi);
        block_padding_fill(targets->lo, lo);
        block_padding_fill(targets->hi, hi);
    }
}

/* `plane` is a convpool's workspace, and otherwise NULL. */
static refops_status each_element(const struct problem *problem, const struct targets *targets,
                                  struct result *plane, refops_error *error)
{
    const struct shape *dims = &problem_view(problem, targets->role)->dims;
    int64_t at[REFOPS_MAX_RANK] = {0};
    do {
        if (plane && at[AXIS_D] == 0 && at[AXIS_H] == 0 && at[AXIS_W] == 0)
            convpool_fill_plane(&problem->conv, at[AXIS_N], at[AXIS_C], plane);
        const struct result result =
            plane ? problem_stored(
                        problem, convpool_element(&problem->conv, &problem->pool, plane, at, NULL))
                  : problem_element(problem, targets->role, at, NULL);
        if (result.fault != FAULT_NONE)
            return problem_fault(problem, at, result.fault, error);
        targets_store(targets, at, result);
    } while (shape_next(dims, at));
    return REFOPS_OK;
}

/* The tile of a chain that starts at `at`, which is left at the element with a fault. */
static enum fault plain_tile(const struct problem *problem, const struct targets *targets,
                             struct result *scratch, int64_t *at)
{
    const struct box tile = chained_tile(&problem->chain, at);
    const struct result *result = chained_compute(problem, &tile, scratch, NULL);
    int64_t i[REFOPS_MAX_RANK] = {0};
    do {
        box_locate(&tile, i, at);
        if (result->fault != FAULT_NONE)
            return result->fault;
        targets_store(targets, at, problem_stored(problem, *result++));
    } while (shape_next(&tile.count, i));
    return FAULT_NONE;
}

static refops_status each_tile(const struct problem *problem, const struct targets *targets,
                               struct result *scratch, refops_error *error)
{
    const struct shape tiles = chained_tiles(&problem->chain);
    for (int64_t tile = 0; tile < shape_count(&tiles); tile++) {
        int64_t at[REFOPS_MAX_RANK] = {0};
        shape_unravel(&tiles, tile, at);
        const enum fault fault = plain_tile(problem, targets, scratch, at);
        if (fault != FAULT_NONE)
            return problem_fault(problem, at, fault, error);
    }
    return REFOPS_OK;
}

static refops_status compute(const struct problem *problem, const struct targets *targets,
                             struct result *scratch, refops_error *error)
{
    return problem->chain.count ? each_tile(problem, targets, scratch, error)
                                : each_element(problem, targets, scratch, error);
}

refops_status plain_compute(const struct problem *problem, const struct targets *targets,
                            refops_error *error)
{
    targets_store_padding(targets, problem);
    const size_t bytes = (size_t)problem_workspace_bytes(problem);
    if (bytes == 0)
        return each_element(problem, targets, NULL, error);
    if (problem->workspace && problem->workspace_bytes >= bytes) {
        const size_t skip = -(uintptr_t)problem->workspace % _Alignof(struct result);
        return compute(problem, targets, (void *)((char *)problem->workspace + skip), error);
    }
    struct result *scratch = malloc(bytes);
    if (!scratch)
        return no_memory(error, "the workspace");
    const refops_status status = compute(problem, targets, scratch, error);
    free(scratch);
    return status;
}
