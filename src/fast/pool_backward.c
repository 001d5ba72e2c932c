/* The gradient of pooling. For a maximum, a first pass gives each window a key: the position of
 * the pixel that gets its gradient, or under ties=all the value of those that do. The key is NaN
 * where a pixel's share is not as plain as that. */
#include "fast/operators.h"
#include "fast/pool_tiles.h"
#include "fast/slabs.h"

#include <math.h>

enum { TABLE_DIVISORS = 0, TABLE_FIRST_INDEX = 0, TABLE_PIXELS };
enum { ROW_PIXELS = 5 };

static bool keys_are_values(const struct pool *pool)
{
    return pool->params.ties == REFOPS_TIES_ALL && !view_present(&pool->index);
}

/* Whether the gradient's intervals are wanted. The keys themselves have none. */
static bool wants_intervals(const struct pool_worker *worker)
{
    return *(const bool *)worker->plan->context;
}

static void add_found_keys(struct pool_worker *worker, struct taps taps)
{
    pool_add_labelled(worker, taps, wants_intervals(worker));
}

static void finish_found_keys(struct pool_worker *worker, const struct result_row *results)
{
    const refops_ties ties = worker->plan->pool->params.ties;
    const double *maxima = worker->rows[0], *first = worker->rows[1], *last = worker->rows[2];
    const double *keys = ties == REFOPS_TIES_ALL ? maxima : ties == REFOPS_TIES_LAST ? last : first;
    const bool choice_matters = ties == REFOPS_TIES_ANY && wants_intervals(worker);
    results_doubt(results);
    for (int column = 0; column < results->count && !worker->doubts_row; column++)
        if (maxima[column] > -INFINITY && !(choice_matters && first[column] != last[column]))
            results->value[column] = keys[column];
}

static struct result settle_found_key(const struct pool_worker *worker, const int64_t *at)
{
    (void)worker;
    (void)at;
    return result_single(NAN);
}

static void begin_saved_keys(struct pool_worker *worker)
{
    pool_fill_table(worker, TABLE_FIRST_INDEX, pool_first_index_term, false);
    pool_fill_table(worker, TABLE_PIXELS, pool_pixels_term, true);
}

static void add_no_taps(struct pool_worker *worker, struct taps taps)
{
    worker->doubts_row = taps.continues; /* the labels of earlier chunks are gone */
}

/* In a window that meets no padding the labels rise, and an index is good if it is one of them. */
static void finish_saved_keys(struct pool_worker *worker, const struct result_row *results)
{
    const struct pool *pool = worker->plan->pool;
    const int taps = (int)pool_window_taps(pool);
    const double *labels = worker->labels;
    pool_load_row(worker, &pool->index, worker->rows[0]);
    results_doubt(results);
    for (int column = 0; column < results->count && !worker->doubts_row; column++) {
        const double label = worker->rows[0][column] - worker->tables[TABLE_FIRST_INDEX][column];
        int position = 0;
        for (int tap = 1; tap < taps; tap++)
            position += labels[tap] <= label;
        if (labels[position] == label && worker->tables[TABLE_PIXELS][column] == taps)
            results->value[column] = position;
    }
}

static struct result settle_saved_key(const struct pool_worker *worker, const int64_t *at)
{
    const struct pool *pool = worker->plan->pool;
    const int64_t position = pool_index_position(pool, at, view_get(&pool->index, at));
    return result_single(position < 0 ? NAN : (double)position);
}

static enum ending find_keys(const struct work *work, bool intervals)
{
    static const struct pool_pass FOUND = {NULL, add_found_keys, finish_found_keys,
                                           settle_found_key};
    static const struct pool_pass SAVED = {begin_saved_keys, add_no_taps, finish_saved_keys,
                                           settle_saved_key};
    const struct pool *pool = &work->problem->pool;
    const bool saved = view_present(&pool->index);
    struct pool_plan plan = {.work = work,
                             .pass = saved ? &SAVED : &FOUND,
                             .inputs = {saved ? &pool->src_grad : &pool->src},
                             .labels_in_image = saved && pool->params.index == REFOPS_INDEX_IMAGE,
                             .context = &intervals};
    return pool_run(&plan);
}

static enum ending find_keys_for_values(const struct work *work)
{
    return find_keys(work, false);
}

static enum ending find_keys_for_intervals(const struct work *work)
{
    return find_keys(work, true);
}

/* What all the windows over a pixel divide by on this axis, or NaN if they differ. */
static double shared_divisor(const struct pool_plan *plan, int axis, int64_t coordinate)
{
    const struct sweep sweep = window_sweep_at(&plan->window, axis, coordinate);
    double shared = 0;
    for (int64_t tap = 0; tap < sweep.taps; tap++) {
        const int64_t output = sweep.origin + tap * sweep.dilation;
        if (output < 0 || output >= pool_axis(plan->pool, axis)->output)
            continue;
        const double divisor = pool_divisor_term(plan, axis, output);
        if (shared != 0 && divisor != shared)
            return NAN;
        shared = divisor;
    }
    return shared != 0 ? shared : 1;
}

static void begin_gradient(struct pool_worker *worker)
{
    if (worker->plan->pool->params.mode != REFOPS_POOL_MAX)
        pool_fill_table(worker, TABLE_DIVISORS, shared_divisor, true);
}

static struct sum_rows gradient_rows(const struct pool_worker *worker)
{
    const struct pool *pool = worker->plan->pool;
    const struct reading reading = reading_of(&pool->numerics, &pool->dst_grad);
    return pool_sum_rows(worker, 0, !reading_is_exact(&reading));
}

static void add_gradients(struct pool_worker *worker, struct taps taps)
{
    const struct pool_plan *plan = worker->plan;
    const struct pool *pool = plan->pool;
    const struct view *keys = plan->inputs[1];
    struct selection selection = {worker->planes[1], NULL};
    pool_load_plane(worker, 0, &pool->dst_grad, 0, 0);
    if (keys)
        pool_load_plane(worker, 1, keys, 1, 0);
    if (keys && keys_are_values(pool)) {
        pool_load_row(worker, &pool->src, worker->rows[ROW_PIXELS]);
        selection.wanted = worker->rows[ROW_PIXELS];
    }
    const struct reading reading = reading_of(&pool->numerics, &pool->dst_grad);
    const struct sum_rows rows = gradient_rows(worker);
    plan->kernels->sum_taps(&taps, keys ? &selection : NULL, &reading, &rows);
}

static void finish_gradient(struct pool_worker *worker, const struct result_row *results)
{
    const struct pool_plan *plan = worker->plan;
    const double taps = (double)pool_window_taps(plan->pool);
    const struct sums sums = {.rows = gradient_rows(worker),
                              .depth = taps,
                              .most_terms = taps,
                              .divisors = plan->inputs[1] ? NULL : worker->tables[TABLE_DIVISORS]};
    const struct narrowing how = pool_narrowing(plan, &plan->pool->src_grad);
    plan->kernels->finish_sums(&sums, &how, results);
}

static struct result settle_gradient(const struct pool_worker *worker, const int64_t *at)
{
    return pool_backward_result(worker->plan->pool, at, NULL);
}

/* `keys` is NULL for an average. */
static enum ending gather_gradients(const struct work *work, const struct targets *keys)
{
    static const struct pool_pass GRADIENT = {begin_gradient, add_gradients, finish_gradient,
                                              settle_gradient};
    struct pool_plan plan = {.work = work,
                             .pass = &GRADIENT,
                             .inputs = {&work->problem->pool.dst_grad, keys ? keys->value : NULL},
                             .backward = true};
    return pool_run(&plan);
}

enum ending fast_pool_backward(const struct work *work)
{
    const struct pool *pool = &work->problem->pool;
    if (!pool_is_supported(pool))
        return ENDING_DECLINED;
    if (pool->params.mode != REFOPS_POOL_MAX)
        return gather_gradients(work, NULL);
    if (keys_are_values(pool) && pool->src.type->id == REFOPS_I32) /* keys are f32 */
        return ENDING_DECLINED;
    const struct slab_passes passes = {.dims = &pool->dst_grad.dims,
                                       .type = dtype_of(REFOPS_F32),
                                       .group_size = 1,
                                       .produce = work->targets.lo ? find_keys_for_intervals
                                                                   : find_keys_for_values,
                                       .consume = gather_gradients};
    return slabs_run(work, &passes);
}
