/* Maxima, their indices, and averages. */
#include "fast/pool_forward.h"

#include "fast/operators.h"

#include <math.h>
#include <string.h>

enum { TABLE_DIVISORS, TABLE_PADDING };
enum { ROW_SECONDS = 3, ROWS_READ = 4 }; /* after the maxima and their labels */

struct narrowing pool_narrowing(const struct pool_plan *plan, const struct view *output)
{
    return (struct narrowing){&plan->pool->numerics, output->type, plan->work->carry};
}

static struct result settle(const struct pool_worker *worker, const int64_t *at)
{
    const struct work *work = worker->plan->work;
    return problem_element(work->problem, work->targets.role, at, NULL);
}

static void add_maximum(struct pool_worker *worker, struct taps taps)
{
    const struct pool *pool = worker->plan->pool;
    pool_load_plane(worker, 0, &pool->src, 0, -INFINITY);
    worker->plan->kernels->max_taps(&taps, pool->params.ties == REFOPS_TIES_LAST,
                                    &(struct maximum_rows){.values = worker->rows[0]});
}

/* Both ends of operand_range rise with the operand, so the maximum's are the greatest. */
static void finish_maximum(struct pool_worker *worker, const struct result_row *results)
{
    const struct pool_plan *plan = worker->plan;
    const struct pool *pool = plan->pool;
    const struct reading reading = reading_of(&pool->numerics, &pool->src);
    const struct narrowing how = pool_narrowing(plan, &pool->dst);
    memcpy(results->value, worker->rows[0], (size_t)plan->out_pitch * sizeof(double));
    plan->kernels->read(&reading, results);
    if (pool->params.max_init == REFOPS_MAX_INIT_LOWEST && !pool->src.type->is_integer)
        plan->kernels->clamp(pool->src.type->lowest, INFINITY, -0.0, results);
    if (pool->dst.type != pool->src.type || !reading_is_exact(&reading))
        plan->kernels->narrow(&how, results);
    stage_clamp(plan->kernels, &pool->params.clamp, results);
}

/* Where NaN is ignored, the other pixels still count. */
static double maximum_decider(const struct pool_worker *worker, int column)
{
    const double maximum = worker->rows[0][column];
    return isnan(maximum) && worker->plan->pool->numerics.nan == REFOPS_NAN_IGNORE ? 0 : maximum;
}

/* Padding is loaded as -inf, and so would get the label of a window that holds nothing more. */
bool pool_is_labelled(const struct pool_worker *worker, int column)
{
    const double maximum = worker->rows[0][column];
    return maximum > -INFINITY ||
           (maximum == -INFINITY && worker->tables[POOL_TABLE_PIXELS][column] ==
                                        (double)pool_window_taps(worker->plan->pool));
}

void pool_add_labelled(struct pool_worker *worker, struct taps taps, bool intervals)
{
    const struct pool_plan *plan = worker->plan;
    const struct reading reading = reading_of(&plan->pool->numerics, &plan->pool->src);
    pool_load_plane(worker, 0, &plan->pool->src, 0, -INFINITY);
    plan->kernels->max_taps(&taps, false,
                            &(struct maximum_rows){worker->rows[0], worker->rows[1],
                                                   worker->rows[2], worker->rows[ROW_SECONDS]});
    if (intervals && !reading_is_exact(&reading))
        worker->doubts_row |=
            plan->kernels->map(MAP_UNCERTAINTY, &reading, worker->planes[0], worker->planes[1],
                               worker->tiling.plane_cells) != 0;
}

void pool_doubt_close_maxima(struct pool_worker *worker)
{
    const struct pool_plan *plan = worker->plan;
    if (!worker->doubts_row)
        return;
    const struct reading reading = reading_of(&plan->pool->numerics, &plan->pool->src);
    double *const *spare = &worker->rows[ROWS_READ];
    const struct result_row best = {worker->rows[0], spare[0], spare[1], worker->tiling.columns};
    const struct result_row second = {worker->rows[ROW_SECONDS], spare[2], spare[3], best.count};
    plan->kernels->read(&reading, &best);
    plan->kernels->read(&reading, &second);
    for (int column = 0; column < best.count; column++)
        if (isnan(second.value[column]) || !(second.hi[column] < best.lo[column]))
            best.value[column] = NAN;
}

void pool_begin_labels(struct pool_worker *worker)
{
    pool_fill_table(worker, POOL_TABLE_FIRST_INDEX, pool_first_index_term, false);
    pool_fill_table(worker, POOL_TABLE_PIXELS, pool_pixels_term, true);
}

static void add_index(struct pool_worker *worker, struct taps taps)
{
    pool_add_labelled(worker, taps, worker->plan->work->targets.lo != NULL);
}

static void finish_index(struct pool_worker *worker, const struct result_row *results)
{
    const refops_ties ties = worker->plan->pool->params.ties;
    const double *start = worker->tables[POOL_TABLE_FIRST_INDEX];
    const double *least = worker->rows[ties == REFOPS_TIES_LAST ? 2 : 1];
    const double *most = worker->rows[ties == REFOPS_TIES_FIRST ? 1 : 2];
    results_doubt(results);
    pool_doubt_close_maxima(worker);
    for (int column = 0; column < results->count; column++) {
        if (!pool_is_labelled(worker, column))
            continue;
        results->value[column] = start[column] + least[column];
        if (results->lo) {
            results->lo[column] = results->value[column];
            results->hi[column] = start[column] + most[column];
        }
    }
}

static bool pads_with_zero_point(const struct pool *pool)
{
    return pool->dst.type->is_integer && pool->params.zero != 0;
}

void pool_begin_average(struct pool_worker *worker)
{
    const struct pool *pool = worker->plan->pool;
    pool_fill_table(worker, TABLE_DIVISORS, pool_divisor_term, true);
    if (!pads_with_zero_point(pool))
        return;
    pool_fill_table(worker, TABLE_PADDING, pool_pixels_term, true);
    const double *divisors = worker->tables[TABLE_DIVISORS];
    double *padding = worker->tables[TABLE_PADDING];
    for (int column = 0; column < worker->tiling.columns; column++)
        padding[column] = (divisors[column] - padding[column]) * pool->params.zero;
}

struct sums pool_average_sums(const struct pool_worker *worker, struct sum_rows rows)
{
    const struct pool *pool = worker->plan->pool;
    const double taps = (double)pool_window_taps(pool);
    /* Along a chunk, across a vector's lanes, and from chunk to chunk. */
    const int64_t depth =
        worker->tiling.chunk_taps + ROW_SLACK + tiling_count_chunks(&worker->tiling, &worker->tile);
    return (struct sums){.rows = rows,
                         .depth = fmin(taps, (double)depth),
                         .most_terms = taps,
                         .residuals =
                             pads_with_zero_point(pool) ? worker->tables[TABLE_PADDING] : NULL,
                         .divisors = worker->tables[TABLE_DIVISORS]};
}

static struct sum_rows average_rows(const struct pool_worker *worker, const struct reading *reading)
{
    return pool_sum_rows(worker, 0, !reading_is_exact(reading));
}

static void add_average(struct pool_worker *worker, struct taps taps)
{
    const struct pool *pool = worker->plan->pool;
    const struct reading reading = reading_of(&pool->numerics, &pool->src);
    const struct sum_rows rows = average_rows(worker, &reading);
    pool_load_plane(worker, 0, &pool->src, 0, 0);
    worker->plan->kernels->sum_taps(&taps, NULL, &reading, &rows);
}

static void finish_average(struct pool_worker *worker, const struct result_row *results)
{
    const struct pool_plan *plan = worker->plan;
    const struct reading reading = reading_of(&plan->pool->numerics, &plan->pool->src);
    const struct sums sums = pool_average_sums(worker, average_rows(worker, &reading));
    const struct narrowing how = pool_narrowing(plan, &plan->pool->dst);
    plan->kernels->finish_sums(&sums, &how, results);
    stage_clamp(plan->kernels, &plan->pool->params.clamp, results);
}

/* Whether an infinite sum allows NaN too depends on its finite terms. */
static double average_decider(const struct pool_worker *worker, int column)
{
    return isnan(pool_sum_rows(worker, 0, false).totals[column]) ? NAN : 0;
}

enum fast_status fast_pool(const struct work *work)
{
    static const struct pool_pass MAXIMUM = {NULL, add_maximum, finish_maximum, settle,
                                             maximum_decider};
    static const struct pool_pass INDEX = {pool_begin_labels, add_index, finish_index, settle,
                                           NULL};
    static const struct pool_pass AVERAGE = {pool_begin_average, add_average, finish_average,
                                             settle, average_decider};
    const struct pool *pool = &work->problem->pool;
    const struct pool_pass *maximum = work->targets.role == ROLE_INDEX ? &INDEX : &MAXIMUM;
    const struct pool_pass *pass = pool->params.mode == REFOPS_POOL_MAX ? maximum
                                   : pool_averages(pool)                ? &AVERAGE
                                                                        : NULL;
    if (!pass || !pool_is_within_limits(pool))
        return FAST_DECLINED;
    struct pool_plan plan = {.work = work,
                             .pass = pass,
                             .inputs = {&pool->src},
                             .takes_lines = pool_averages(pool),
                             .labels_in_image = pool->params.index == REFOPS_INDEX_IMAGE};
    return pool_run(&plan);
}
