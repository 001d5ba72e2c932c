/* The fused operator: a slab is convolved, with the intervals that the pooling takes, and then
 * pooled. */
#include "convpool/convpool.h"
#include "fast/operators.h"
#include "fast/pool_forward.h"
#include "fast/slabs.h"

#include <math.h>

/* The first of each set of four rows of sums; and three rows of results. */
enum { ROWS_VALUES = 0, ROWS_LOS = 4, ROWS_HIS = 8, ROWS_REACHES = 12, ROWS_WIDTHS = 16 };
enum { ROWS_RESULTS = 20 };
enum { PLANE_VALUES, PLANE_LOS, PLANE_HIS };

static const struct targets *intermediate(const struct pool_worker *worker)
{
    return worker->plan->context;
}

/* Ends that allow NaN become NaN, and so put their windows in doubt. */
static void load_ends(struct pool_worker *worker, double absent)
{
    pool_load_plane(worker, 0, intermediate(worker)->lo, PLANE_LOS, absent);
    pool_load_plane(worker, 0, intermediate(worker)->hi, PLANE_HIS, absent);
    double *los = worker->planes[PLANE_LOS];
    const double *his = worker->planes[PLANE_HIS];
    for (int cell = 0; cell < worker->tiling.plane_cells; cell++)
        if (los[cell] > his[cell])
            los[cell] = NAN;
}

static void add_maxima(struct pool_worker *worker, struct taps taps)
{
    const struct pool_plan *plan = worker->plan;
    pool_load_plane(worker, 0, intermediate(worker)->value, PLANE_VALUES, -INFINITY);
    if (intermediate(worker)->lo)
        load_ends(worker, -INFINITY);
    for (int i = 0; i < (intermediate(worker)->lo ? TARGET_COUNT : 1); i++) {
        taps.plane = worker->planes[i];
        plan->kernels->max_taps(&taps, plan->pool->params.ties == REFOPS_TIES_LAST,
                                &(struct maximum_rows){.values = worker->sink.cells[i]});
    }
}

/* The ends were narrowed, and flushed, when they were stored. */
static void finish_maxima(struct pool_worker *worker, const struct result_row *results)
{
    stage_clamp(worker->plan->kernels, &worker->plan->pool->params.clamp, results);
}

static void sum_plane(struct pool_worker *worker, struct taps taps, int plane, int first_row)
{
    const struct sum_rows rows = pool_sum_rows(worker, first_row, false);
    taps.plane = worker->planes[plane];
    worker->plan->kernels->sum_taps(&taps, NULL, NULL, &rows);
}

static void add_averages(struct pool_worker *worker, struct taps taps)
{
    pool_load_plane(worker, 0, intermediate(worker)->value, PLANE_VALUES, 0);
    sum_plane(worker, taps, PLANE_VALUES, ROWS_VALUES);
    if (!intermediate(worker)->lo)
        return;
    load_ends(worker, 0);
    sum_plane(worker, taps, PLANE_LOS, ROWS_LOS);
    sum_plane(worker, taps, PLANE_HIS, ROWS_HIS);

    /* These are zero where a pixel is surely zero, and where it is certain. */
    double *los = worker->planes[PLANE_LOS], *his = worker->planes[PLANE_HIS];
    for (int cell = 0; cell < worker->tiling.plane_cells; cell++) {
        const double lo = los[cell], hi = his[cell];
        los[cell] = fabs(lo) + fabs(hi);
        his[cell] = hi - lo;
    }
    sum_plane(worker, taps, PLANE_LOS, ROWS_REACHES);
    sum_plane(worker, taps, PLANE_HIS, ROWS_WIDTHS);
}

/* The facts of allow_for_uncertainty in chain/pooled.c: both sums take M from the positive his and
 * the negative los, and neither collapses. finish_sums finds M as (A + |S|) / 2. */
static void share_facts(struct pool_worker *worker, int columns)
{
    const struct sum_rows los = pool_sum_rows(worker, ROWS_LOS, false);
    const struct sum_rows his = pool_sum_rows(worker, ROWS_HIS, false);
    const double *terms = pool_sum_rows(worker, ROWS_REACHES, false).counts;
    for (int column = 0; column < columns; column++) {
        const double positive = his.sizes[column] + his.totals[column];
        const double negative = los.sizes[column] - los.totals[column];
        const double twice_m = !isfinite(positive + negative) ? NAN
                               : positive > negative          ? positive
                                                              : negative;
        los.sizes[column] = twice_m - fabs(los.totals[column]);
        his.sizes[column] = twice_m - fabs(his.totals[column]);
        los.counts[column] = his.counts[column] = terms[column];
        los.units[column] = his.units[column] = 0;
    }
}

/* Where any pixel is uncertain, the interval of the los and his holds that of the values. */
static void widen_averages(struct pool_worker *worker, const struct narrowing *how,
                           const struct result_row *results)
{
    if (!how->type->is_integer)
        share_facts(worker, results->count);
    const double *widths = pool_sum_rows(worker, ROWS_WIDTHS, false).totals;
    double *const *spare = &worker->rows[ROWS_RESULTS];
    const struct result_row ends = {spare[0], spare[1], spare[2], results->count};
    for (int upper = 0; upper < 2; upper++) {
        struct sums sums =
            pool_average_sums(worker, pool_sum_rows(worker, upper ? ROWS_HIS : ROWS_LOS, false));
        sums.depth = 8 * (sums.depth + 2); /* A is made of three sums, each at most 2M */
        worker->plan->kernels->finish_sums(&sums, how, &ends);
        double *to = upper ? results->hi : results->lo;
        const double *from = upper ? ends.hi : ends.lo;
        for (int column = 0; column < results->count; column++)
            if (widths[column] != 0)
                to[column] = from[column];
    }
}

static void finish_averages(struct pool_worker *worker, const struct result_row *results)
{
    const struct pool_plan *plan = worker->plan;
    const struct sums sums = pool_average_sums(worker, pool_sum_rows(worker, ROWS_VALUES, false));
    const struct narrowing how = pool_narrowing(plan, &plan->pool->dst);
    plan->kernels->finish_sums(&sums, &how, results);
    if (results->lo)
        widen_averages(worker, &how, results);
    stage_clamp(plan->kernels, &plan->pool->params.clamp, results);
}

/* convpool_element, but from the slab. */
static struct result settle(const struct pool_worker *worker, const int64_t *at)
{
    const struct pool *pool = worker->plan->pool;
    struct pooled pooled;
    pooled_start(&pooled, pooling_of(pool, at[AXIS_D], at[AXIS_H], at[AXIS_W]), NULL);

    const struct shape taps = {3, {pool->d.taps, pool->h.taps, pool->w.taps}};
    int64_t tap[REFOPS_MAX_RANK] = {0};
    do {
        struct operand pixel = {.at = {at[AXIS_N], at[AXIS_C]}};
        for (int axis = AXIS_D; axis <= AXIS_W; axis++) {
            const refops_axis *geometry = pool_axis(pool, axis);
            pixel.at[axis] = axis_input(geometry, at[axis], tap[axis - AXIS_D]);
            pixel.padding |= pixel.at[axis] < 0 || pixel.at[axis] >= geometry->input;
        }
        const struct result stage =
            pixel.padding ? result_single(0)
                          : slab_read(intermediate(worker), worker->sink.carry, pixel.at);
        pooled_add(&pooled, pixel, stage);
    } while (shape_next(&taps, tap));
    return convpool_finish(pool, &pooled, NULL);
}

/* A fault counts only if a window holds its pixel, so that is left to the plain loops. */
static enum fast_status convolve(const struct work *work)
{
    struct work first = *work;
    first.carry = work->carry || pool_averages(&work->problem->pool);
    const enum fast_status status = fast_conv(&first);
    return work->record->fault == FAULT_NONE ? status : FAST_DECLINED;
}

enum fast_status fast_pool_results(const struct work *work, const struct targets *convolved)
{
    static const struct pool_pass MAXIMA = {NULL, add_maxima, finish_maxima, settle, NULL};
    static const struct pool_pass AVERAGES = {pool_begin_average, add_averages, finish_averages,
                                              settle, NULL};
    const struct pool *pool = &work->problem->pool;
    const struct pool_pass *pass = pool->params.mode == REFOPS_POOL_MAX ? &MAXIMA
                                   : pool_averages(pool)                ? &AVERAGES
                                                                        : NULL;
    struct pool_plan plan = {
        .work = work, .pass = pass, .inputs = {convolved->value}, .context = convolved};
    return pass ? pool_run(&plan) : FAST_DECLINED;
}

enum fast_status fast_convpool(const struct work *work)
{
    const struct conv *conv = &work->problem->conv;
    if (!pool_is_within_limits(&work->problem->pool))
        return FAST_DECLINED;
    const struct slab_passes passes = {
        .dims = &conv->dst.dims,
        .type = dtype_of(conv->dst.type->is_integer ? REFOPS_I32 : REFOPS_F32),
        .intervals = work->targets.lo != NULL,
        .group_size = conv->oc_per_group,
        .produce = convolve,
        .consume = fast_pool_results};
    return slabs_run(work, &passes);
}
