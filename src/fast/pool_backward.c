/* The gradient of pooling: for each pixel, a sum over the windows that hold it. */
#include "core/integer.h"
#include "fast/operators.h"
#include "fast/pool_forward.h"
#include "fast/pool_keys.h"
#include "fast/pool_regions.h"
#include "fast/slabs.h"

#include <math.h>

enum { TABLE_DIVISORS };
enum { PLANE_GRADIENTS, PLANE_KEYS, PLANE_DIVISORS = PLANE_KEYS, PLANE_MAXIMA, PLANE_TIED };
/* The first of each set of five rows of sums; the pixels; and two spare rows. */
enum { ROWS_TAKEN = 0, ROWS_CANDIDATES = 5, ROWS_TIED = 10, ROW_PIXELS = 15, ROWS_RESULTS = 16 };

static const int64_t DIVISOR_LIMIT = 1 << 19; /* see struct sums */

static struct reading gradient_reading(const struct pool_worker *worker)
{
    return reading_of(&worker->plan->pool->numerics, &worker->plan->pool->dst_grad);
}

static struct sum_rows gradient_rows(const struct pool_worker *worker, int first)
{
    const struct reading reading = gradient_reading(worker);
    return pool_sum_rows(worker, first, !reading_is_exact(&reading));
}

static void sum_gradients(struct pool_worker *worker, struct taps taps,
                          const struct selection *selection, int first_row)
{
    const struct reading reading = gradient_reading(worker);
    const struct sum_rows rows = gradient_rows(worker, first_row);
    worker->plan->kernels->sum_taps(&taps, selection, &reading, &rows);
}

static struct sums gradient_sums(const struct pool_worker *worker, int first_row)
{
    const struct pool *pool = worker->plan->pool;
    const double taps = (double)pool_window_taps(pool);
    return (struct sums){.rows = gradient_rows(worker, first_row),
                         .depth =
                             (double)pool_windows_on_pixel(pool), /* the other taps add zeros */
                         .most_terms = taps,
                         .divisors = pool_averages(pool) ? worker->tables[TABLE_DIVISORS] : NULL};
}

static void finish_sums(const struct pool_worker *worker, struct sums sums,
                        const struct result_row *results)
{
    const struct narrowing how = pool_narrowing(worker->plan, &worker->plan->pool->src_grad);
    worker->plan->kernels->finish_sums(&sums, &how, results);
}

static void finish_gradient(struct pool_worker *worker, const struct result_row *results)
{
    finish_sums(worker, gradient_sums(worker, ROWS_TAKEN), results);
}

static struct result settle(const struct pool_worker *worker, const int64_t *at)
{
    return pool_backward_result(worker->plan->pool, at, NULL);
}

static enum fast_status gather(const struct work *work, const struct pool_pass *pass,
                               const struct view *beside, const void *context)
{
    struct pool_plan plan = {.work = work,
                             .pass = pass,
                             .inputs = {&work->problem->pool.dst_grad, beside},
                             .backward = true,
                             .context = context};
    return pool_run(&plan);
}

/* Averages. Where the windows over a pixel have different divisors, their gradients are brought to
 * the least common one. That is a power of two just if they all are. */

static double common_divisor_term(const struct pool_plan *plan, int axis, int64_t coordinate)
{
    /* So far in, every window over the pixel is whole. If there is none, any divisor will do. */
    const refops_axis *geometry = pool_axis(plan->pool, axis);
    const int64_t reach = (geometry->taps - 1) * geometry->dilation;
    if (plan->pool->params.divisor)
        return pool_divisor_term(plan, axis, 0);
    if (coordinate >= reach && coordinate + reach < geometry->input)
        return (double)geometry->taps;

    const struct sweep sweep = window_sweep_at(&plan->window, axis, coordinate);
    int64_t common = 1;
    for (int64_t tap = 0; tap < sweep.taps && common < DIVISOR_LIMIT; tap++) {
        const int64_t output = sweep.origin + tap * sweep.dilation;
        if (output < 0 || output >= geometry->output)
            continue;
        const int64_t divisor = (int64_t)pool_divisor_term(plan, axis, output);
        if (common % divisor != 0)
            common *= divisor / common_divisor(common, divisor);
    }
    return (double)common;
}

static void begin_average(struct pool_worker *worker)
{
    pool_fill_table(worker, TABLE_DIVISORS, common_divisor_term, true);
    double *divisors = worker->tables[TABLE_DIVISORS];
    for (int column = 0; column < worker->tiling.columns; column++)
        if (divisors[column] >= (double)DIVISOR_LIMIT)
            divisors[column] = NAN;
}

/* The second input has no data. Its offsets number the windows of an image, row by row. */
static void fill_divisors(struct pool_worker *worker)
{
    const struct pool_plan *plan = worker->plan;
    const int64_t height = plan->pool->h.output, width = plan->pool->w.output;
    const struct runs *runs = &worker->input_runs[1];
    double *cells = worker->planes[PLANE_DIVISORS];
    cells_fill(cells, row_pitch(worker->tiling.plane_cells), 1);
    for (const struct run *run = runs->run; run < runs->run + runs->count; run++) {
        double outer = 0, divisor = 0;
        for (int64_t i = 0, last_line = -1; i < run->count; i++) {
            const int64_t window = run->offset + i * run->step, line = window / width;
            if (line != last_line)
                outer = pool_divisor_term(plan, AXIS_D, line / height) *
                        pool_divisor_term(plan, AXIS_H, line % height);
            if (i == 0 || run->step != 0)
                divisor = outer * pool_divisor_term(plan, AXIS_W, window % width);
            cells[run->cell + i] = divisor;
            last_line = line;
        }
    }
}

static void add_average(struct pool_worker *worker, struct taps taps)
{
    pool_load_plane(worker, 0, &worker->plan->pool->dst_grad, PLANE_GRADIENTS, 0);
    if (worker->plan->inputs[1]) {
        if (worker->runs_are_new)
            fill_divisors(worker);
        taps.divisors = worker->planes[PLANE_DIVISORS];
        taps.common = worker->tables[TABLE_DIVISORS];
    }
    sum_gradients(worker, taps, NULL, ROWS_TAKEN);
}

static bool divisors_differ(const struct pool_plan *plan)
{
    for (int axis = AXIS_D; axis <= AXIS_W; axis++)
        for (int64_t output = 1; output < pool_axis(plan->pool, axis)->output; output++)
            if (pool_divisor_term(plan, axis, output) != pool_divisor_term(plan, axis, 0))
                return true;
    return false;
}

static enum fast_status average_gradient(const struct work *work)
{
    static const struct pool_pass AVERAGE = {begin_average, add_average, finish_gradient, settle,
                                             NULL};
    const struct pool *pool = &work->problem->pool;
    const struct view windows = {
        .dims = pool->dst_grad.dims,
        .stride = {0, 0, pool->h.output * pool->w.output, pool->w.output, 1}};
    const bool differ = divisors_differ(&(struct pool_plan){.pool = pool});
    return gather(work, &AVERAGE, differ ? &windows : NULL, NULL);
}

/* Maxima. */

static void add_maximum(struct pool_worker *worker, struct taps taps)
{
    const struct pool *pool = worker->plan->pool;
    struct selection selection = {worker->planes[PLANE_KEYS], NULL};
    pool_load_plane(worker, 0, &pool->dst_grad, PLANE_GRADIENTS, 0);
    pool_load_plane(worker, 1, worker->plan->inputs[1], PLANE_KEYS, 0);
    if (pool->params.ties == REFOPS_TIES_ALL && pool_searches(pool)) { /* KEYS_MAXIMA */
        pool_load_row(worker, &pool->src, worker->rows[ROW_PIXELS]);
        selection.wanted = worker->rows[ROW_PIXELS];
    }
    sum_gradients(worker, taps, &selection, ROWS_TAKEN);
}

/* A pixel is a candidate in the windows whose maximum it equals. Those where it ties are optional.
 */
static void add_choices(struct pool_worker *worker, struct taps taps)
{
    const struct targets *keys = worker->plan->context;
    const struct view *maxima = keys->lo, *has_tie = keys->hi;
    add_maximum(worker, taps);
    pool_load_plane(worker, 1, maxima, PLANE_MAXIMA, 0);
    pool_load_plane(worker, 1, has_tie, PLANE_TIED, 0);
    pool_load_row(worker, &worker->plan->pool->src, worker->rows[ROW_PIXELS]);
    const struct selection candidates = {worker->planes[PLANE_MAXIMA], worker->rows[ROW_PIXELS]};
    sum_gradients(worker, taps, &candidates, ROWS_CANDIDATES);

    double *tied = worker->planes[PLANE_TIED];
    for (int cell = 0; cell < worker->tiling.plane_cells; cell++)
        tied[cell] *= worker->planes[PLANE_GRADIENTS][cell];
    taps.plane = tied;
    sum_gradients(worker, taps, &candidates, ROWS_TIED);
}

/* The least total leaves out the optional terms that are positive, and the greatest the others. E
 * is that of all the candidates, and finish_sums finds its M as (A + |S|) / 2. */
static void finish_choices(struct pool_worker *worker, const struct result_row *results)
{
    finish_sums(worker, gradient_sums(worker, ROWS_TAKEN),
                &(struct result_row){results->value, NULL, NULL, results->count});

    const struct sum_rows all = gradient_rows(worker, ROWS_CANDIDATES);
    const struct sum_rows tied = gradient_rows(worker, ROWS_TIED);
    struct sums sums = gradient_sums(worker, ROWS_CANDIDATES);
    sums.rows.totals = gradient_rows(worker, ROWS_TAKEN).totals;
    sums.rows.sizes = gradient_rows(worker, ROWS_TAKEN).sizes;
    sums.depth = 16 * (sums.depth + 2); /* the stand-in for A is made of four sums, each up to 2M */
    double *const *spare = &worker->rows[ROWS_RESULTS];
    for (int upper = 0; upper < 2; upper++) {
        const double sign = upper ? 1 : -1;
        for (int column = 0; column < results->count; column++) {
            const double left_out = (tied.totals[column] - sign * tied.sizes[column]) / 2;
            const double total = all.totals[column] - left_out;
            sums.rows.totals[column] = total;
            sums.rows.sizes[column] = all.sizes[column] + fabs(all.totals[column]) - fabs(total);
        }
        finish_sums(worker, sums,
                    &(struct result_row){spare[0], upper ? spare[1] : results->lo,
                                         upper ? results->hi : spare[1], results->count});
    }
}

static int64_t count_doubtful_keys(const struct work *work, const struct view *keys)
{
    const struct slab *slab = &work->slab;
    struct shape windows = keys->dims;
    windows.size[AXIS_N] = slab->images;
    windows.size[AXIS_C] = slab->channels;
    int64_t i[REFOPS_MAX_RANK] = {0}, count = 0;
    do {
        const int64_t at[REFOPS_MAX_RANK] = {slab->first_image + i[AXIS_N],
                                             slab->first_channel + i[AXIS_C], i[AXIS_D], i[AXIS_H],
                                             i[AXIS_W]};
        count += isnan(view_get(keys, at)) != 0;
    } while (shape_next(&windows, i));
    return count;
}

/* In a tile, each pixel of a window without a key searches all its own windows. */
static bool doubts_cost_much(const struct work *work, const struct view *keys, bool are_positions)
{
    enum { TERMS_PER_SUM = 8 };
    const struct pool *pool = &work->problem->pool;
    const double taps = (double)pool_window_taps(pool),
                 on_pixel = (double)pool_windows_on_pixel(pool);
    if (taps * on_pixel < FEWEST_REGION_TAPS || taps < TERMS_PER_SUM * 2)
        return false;
    const double windows = (double)(work->slab.images * work->slab.channels * pool->d.output *
                                    pool->h.output * pool->w.output);
    return (double)count_doubtful_keys(work, keys) * taps * on_pixel * taps >
           windows * (TERMS_PER_SUM + on_pixel + (are_positions ? 0 : 2 * taps));
}

static enum fast_status maximum_gradient(const struct work *work, const struct targets *keys)
{
    static const struct pool_pass ONE = {NULL, add_maximum, finish_gradient, settle, NULL};
    static const struct pool_pass CHOICES = {NULL, add_choices, finish_choices, settle, NULL};
    const struct pool *pool = &work->problem->pool;
    const bool are_positions = pool_key_kind(pool, work->targets.lo != NULL) == KEYS_POSITIONS;
    if (pool_takes_regions(pool) || doubts_cost_much(work, keys->value, are_positions))
        return pool_regions_run(work, are_positions ? keys->value : NULL);
    return gather(work, keys->lo ? &CHOICES : &ONE, keys->value, keys);
}

static bool fits_f32(const struct dtype *type)
{
    return type->is_integer ? type->highest < 0x1p24
                            : type->format->precision <= FORMAT_F32.precision;
}

enum fast_status fast_pool_backward(const struct work *work)
{
    const struct pool *pool = &work->problem->pool;
    if (!pool_is_within_limits(pool) || (pool_takes_regions(pool) && !pool_searches(pool)))
        return fast_pool_regions(work);
    if (pool_averages(pool))
        return average_gradient(work);
    if (pool->params.mode != REFOPS_POOL_MAX)
        return FAST_DECLINED;
    const enum key_kind kind = pool_key_kind(pool, work->targets.lo != NULL);
    if (kind != KEYS_POSITIONS && !fits_f32(pool->src.type)) /* keys are f32 */
        return fast_pool_regions(work);
    const struct slab_passes passes = {.dims = &pool->dst_grad.dims,
                                       .type = dtype_of(REFOPS_F32),
                                       .intervals = kind == KEYS_CHOICES,
                                       .group_size = 1,
                                       .produce = work->targets.lo ? pool_find_keys_for_intervals
                                                                   : pool_find_keys_for_values,
                                       .consume = maximum_gradient};
    return slabs_run(work, &passes);
}
