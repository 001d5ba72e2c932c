#include "fast/pool_regions.h"

#include "core/integer.h"
#include "fast/operators.h"
#include "fast/pool_gather.h"
#include "fast/pool_tiles.h"

#include <math.h>
#include <string.h>

enum { ROW_CELLS = 1024, TASK_PIXELS = 16384, WORD_BITS = 64 };

/* Costs in nanoseconds, which only choose between routes that give the same bytes. */
static const double SUM_COST = 250, TERM_COST = 60, LINE_COST = 100, FAR_PIXEL_COST = 8;
static const double TILE_COST = 700, TILED_PIXEL_COST = 4, TILED_TAP_COST = 0.7;

struct region_plan {
    const struct work *work;
    const struct pool *pool;
    const struct view *keys;
    int64_t planes, task_planes;
    int64_t pixels; /* in a plane */
    int row_cells;
};

struct region_worker {
    struct sink sink;
    const struct region_plan *plan;
    struct gatherer gatherer;
    /* A bit for each pixel of the plane that needs a sum of its own; or under an average, for each
     * column whose windows are not those of the one before. */
    uint64_t *marks;
    bool has_column_marks;
    struct result_row line; /* what all lines have, until the next one that differs */
};

static int64_t mark_words(const struct region_plan *plan)
{
    return ceil_div(pool_averages(plan->pool) ? plan->pool->w.input : plan->pixels, WORD_BITS);
}

static void clear_marks(struct region_worker *worker)
{
    memset(worker->marks, 0, (size_t)mark_words(worker->plan) * sizeof *worker->marks);
}

static void mark(struct region_worker *worker, int64_t bit)
{
    worker->marks[bit / WORD_BITS] |= (uint64_t)1 << bit % WORD_BITS;
}

/* The first mark from `bit` on, or `end`. */
static int64_t next_mark(const struct region_worker *worker, int64_t bit, int64_t end)
{
    while (bit < end) {
        const uint64_t rest = worker->marks[bit / WORD_BITS] >> bit % WORD_BITS;
        if (rest & 1)
            return bit;
        bit += rest ? 1 : WORD_BITS - bit % WORD_BITS;
    }
    return end;
}

static bool starts_region(const refops_axis *axis, int64_t i)
{
    if (i == 0)
        return true;
    const struct progression here = axis_outputs_on(axis, i), before = axis_outputs_on(axis, i - 1);
    return here.first != before.first || here.last != before.last;
}

static void mark_columns(struct region_worker *worker)
{
    const refops_axis *w = &worker->plan->pool->w;
    clear_marks(worker);
    for (int64_t i = 0; i < w->input; i++)
        if (starts_region(w, i))
            mark(worker, i);
    worker->has_column_marks = true;
}

static void mark_tap(struct region_worker *worker, const int64_t *window, int64_t position)
{
    const struct pool *pool = worker->plan->pool;
    const struct operand tap = pool_locate_tap(pool, window, position);
    int64_t pixel = 0;
    for (int axis = AXIS_D; axis <= AXIS_W; axis++) {
        const int64_t size = pool_axis(pool, axis)->input;
        if (tap.at[axis] < 0 || tap.at[axis] >= size)
            return;
        pixel = pixel * size + tap.at[axis];
    }
    mark(worker, pixel);
}

/* Marks the pixels on whose sums the window has any effect. */
static void mark_window(struct region_worker *worker, const int64_t *window)
{
    const struct pool *pool = worker->plan->pool;
    if (!pool_searches(pool)) {
        const int64_t named = pool_index_position(pool, window, view_get(&pool->index, window));
        if (named >= 0)
            mark_tap(worker, window, named);
        for (int64_t k = 0; named < 0 && k < pool_taps_of(pool, window); k++)
            mark_tap(worker, window, k); /* each has a fault */
        return;
    }
    const double key = gatherer_key(&worker->gatherer, window);
    if (!isnan(key)) {
        mark_tap(worker, window, (int64_t)key);
        return;
    }
    const struct rivals *rivals = gatherer_rivals(&worker->gatherer, window);
    for (int64_t k = 0; k < rivals->maximum.taps; k++)
        if (rivals->spreads_nan ||
            maximum_may_choose(&rivals->maximum, pool_read_tap(pool, window, k), k))
            mark_tap(worker, window, k);
}

static void mark_pixels(struct region_worker *worker, const int64_t *plane)
{
    const struct pool *pool = worker->plan->pool;
    int64_t window[REFOPS_MAX_RANK] = {plane[AXIS_N], plane[AXIS_C]};
    clear_marks(worker);
    for (window[AXIS_D] = 0; window[AXIS_D] < pool->d.output; window[AXIS_D]++)
        for (window[AXIS_H] = 0; window[AXIS_H] < pool->h.output; window[AXIS_H]++)
            for (window[AXIS_W] = 0; window[AXIS_W] < pool->w.output; window[AXIS_W]++)
                mark_window(worker, window);
}

/* Gives the columns from `first` to `end` one result. */
static void fill_line(struct region_worker *worker, int first, int end, const int64_t *at,
                      struct result result)
{
    const struct result_row *line = &worker->line;
    double *const rows[] = {line->value, line->lo, line->hi};
    sink_put(&worker->sink, line, first, at, result);
    for (size_t i = 0; i < COUNT_OF(rows) && rows[i]; i++)
        cells_fill(rows[i] + first, end - first, rows[i][first]);
}

/* `at` is the first of the line's `count` pixels, here and below. */
static void sum_regions(struct region_worker *worker, const int64_t *at, int count)
{
    int64_t pixel[REFOPS_MAX_RANK];
    memcpy(pixel, at, sizeof pixel);
    for (int first = 0, end = 0; first < count; first = end) {
        pixel[AXIS_W] = at[AXIS_W] + first;
        end = (int)(next_mark(worker, pixel[AXIS_W] + 1, at[AXIS_W] + count) - at[AXIS_W]);
        fill_line(worker, first, end, pixel, gatherer_result(&worker->gatherer, pixel));
    }
}

static void sum_marked(struct region_worker *worker, const int64_t *at,
                       const struct result_row *row)
{
    const struct pool *pool = worker->plan->pool;
    const int64_t first = (at[AXIS_D] * pool->h.input + at[AXIS_H]) * pool->w.input + at[AXIS_W];
    const int64_t end = first + row->count;
    int64_t pixel[REFOPS_MAX_RANK];
    memcpy(pixel, at, sizeof pixel);
    for (int64_t bit = first - 1; (bit = next_mark(worker, bit + 1, end)) < end;) {
        pixel[AXIS_W] = at[AXIS_W] + bit - first;
        sink_put(&worker->sink, row, (int)(bit - first), pixel,
                 gatherer_result(&worker->gatherer, pixel));
    }
}

static void put_line(struct region_worker *worker, const int64_t *at, int count)
{
    struct sink *sink = &worker->sink;
    const struct result_row row = sink_row(sink, 0, count);
    const double *const from[] = {worker->line.value, worker->line.lo, worker->line.hi};
    const struct slice box[BOX_RANK] = {{AXIS_N, at[AXIS_N], 1, 1, count},
                                        {AXIS_D, at[AXIS_D], 1, 1, count},
                                        {AXIS_H, at[AXIS_H], 1, 1, count},
                                        {AXIS_W, at[AXIS_W], 1, count, 1}};
    for (int i = 0; i < TARGET_COUNT && from[i]; i++) {
        memcpy(sink->cells[i], from[i], (size_t)(count + ROW_SLACK - 1) * sizeof(double));
        sink->runs[i].count = 0;
        if (sink->views[i])
            runs_add_box(&sink->runs[i], sink->views[i], box, 0);
    }
    if (!pool_averages(worker->plan->pool))
        sum_marked(worker, at, &row);
    sink_flush(sink, AXIS_C, at[AXIS_C], 1);
}

/* Column by column of stretches, so that a stretch can be kept from one line to the next. */
static void put_averages(struct region_worker *worker, int64_t *at)
{
    const struct pool *pool = worker->plan->pool;
    if (!worker->has_column_marks)
        mark_columns(worker);
    for (at[AXIS_W] = 0; at[AXIS_W] < pool->w.input; at[AXIS_W] += worker->plan->row_cells) {
        const int count = (int)min64(worker->plan->row_cells, pool->w.input - at[AXIS_W]);
        for (at[AXIS_D] = 0; at[AXIS_D] < pool->d.input; at[AXIS_D]++) {
            for (at[AXIS_H] = 0; at[AXIS_H] < pool->h.input; at[AXIS_H]++) {
                if (starts_region(&pool->h, at[AXIS_H]))
                    sum_regions(worker, at, count);
                put_line(worker, at, count);
            }
        }
    }
}

static void put_maxima(struct region_worker *worker, int64_t *at)
{
    const struct pool *pool = worker->plan->pool;
    const int cells = worker->plan->row_cells;
    struct sum nothing;
    sum_start(&nothing, &pool->numerics, NULL);
    fill_line(worker, 0, cells, at, pool_backward_finish(pool, &nothing, FAULT_NONE));
    mark_pixels(worker, at);
    for (at[AXIS_D] = 0; at[AXIS_D] < pool->d.input; at[AXIS_D]++)
        for (at[AXIS_H] = 0; at[AXIS_H] < pool->h.input; at[AXIS_H]++)
            for (at[AXIS_W] = 0; at[AXIS_W] < pool->w.input; at[AXIS_W] += cells)
                put_line(worker, at, (int)min64(cells, pool->w.input - at[AXIS_W]));
}

static void run(void *memory, int64_t task)
{
    struct region_worker *worker = memory;
    const struct region_plan *plan = worker->plan;
    const struct slab *slab = &plan->work->slab;
    const int64_t end = min64((task + 1) * plan->task_planes, plan->planes);
    for (int64_t plane = task * plan->task_planes; plane < end; plane++) {
        int64_t at[REFOPS_MAX_RANK] = {slab->first_image + plane / slab->channels,
                                       slab->first_channel + plane % slab->channels};
        (pool_averages(plan->pool) ? put_averages : put_maxima)(worker, at);
    }
}

static double *zeroed_cells(struct allocator *allocator, int count)
{
    double *cells = allocator_cells(allocator, count);
    if (allocator->memory)
        cells_fill(cells, count, 0);
    return cells;
}

static void init(void *memory, const void *given, struct allocator *allocator)
{
    struct region_worker *worker = memory;
    const struct region_plan *plan = worker->plan = given;
    const int pitch = row_pitch(plan->row_cells);
    sink_init(&worker->sink, plan->work, 1, pitch, allocator);
    worker->gatherer =
        (struct gatherer){.pool = plan->pool, .keys = plan->keys, .record = &worker->sink.record};
    gatherer_init(&worker->gatherer, allocator);
    worker->marks = allocator_take(allocator, mark_words(plan), sizeof *worker->marks);
    worker->line = (struct result_row){.value = zeroed_cells(allocator, pitch)};
    if (plan->work->targets.lo) {
        worker->line.lo = zeroed_cells(allocator, pitch);
        worker->line.hi = zeroed_cells(allocator, pitch);
    }
}

static bool interleaves_channels(const struct pool *pool)
{
    return axis_distance(&pool->src_grad, AXIS_C) < axis_distance(&pool->src_grad, AXIS_W);
}

static double count_regions(const refops_axis *axis)
{
    return (double)(axis->dilation > 1 ? axis->input : min64(2 * axis->output - 1, axis->input));
}

/* Of one plane, here and below. */
static double count_pixels(const struct pool *pool)
{
    return (double)(pool->d.input * pool->h.input * pool->w.input);
}

static double count_windows(const struct pool *pool)
{
    return (double)(pool->d.output * pool->h.output * pool->w.output);
}

static double count_terms(const struct pool *pool)
{
    return count_windows(pool) * (double)pool_window_taps(pool);
}

static double sums_cost(const struct pool *pool, double sums)
{
    return sums * (SUM_COST + TERM_COST * count_terms(pool) / count_pixels(pool));
}

static double regions_cost(const struct pool *pool)
{
    const double sums = pool_averages(pool) ? (double)pool->d.input * count_regions(&pool->h) *
                                                  count_regions(&pool->w)
                                            : fmin(count_windows(pool), count_pixels(pool));
    return sums_cost(pool, sums) + (double)(pool->d.input * pool->h.input) * LINE_COST +
           count_pixels(pool) * (interleaves_channels(pool) ? FAR_PIXEL_COST : 1);
}

static double tiles_cost(const struct pool *pool)
{
    enum { TILE_WIDTH = 32, FAR_STRIDE = 16 };
    double taps = 1, phases = 1;
    for (int axis = AXIS_D; axis <= AXIS_W; axis++) {
        const refops_axis *geometry = pool_axis(pool, axis);
        phases *= (double)min64(geometry->stride, geometry->input);
        taps *= (double)min64(
            ceil_div(axis_extent(geometry), geometry->stride),
            min64(geometry->taps, geometry->output + (axis == AXIS_W ? TILE_WIDTH : 0)));
    }
    const bool is_far = pool->w.stride >= FAR_STRIDE && !interleaves_channels(pool);
    return count_pixels(pool) *
               (TILED_PIXEL_COST + TILED_TAP_COST * taps + (is_far ? FAR_PIXEL_COST : 0)) +
           phases * TILE_COST / ((double)pool->batch * (double)pool->channels);
}

/* The part of the pixels whose windows have so many divisors that a tile leaves them in doubt. */
static double share_of_odd_divisors(const struct pool *pool)
{
    enum { MANY_WINDOWS = 8 };
    if (pool->params.mode != REFOPS_POOL_AVG_EXCLUDE_PAD ||
        pool_windows_on_pixel(pool) < MANY_WINDOWS)
        return 0;
    double inside = 1;
    for (int axis = AXIS_D; axis <= AXIS_W; axis++) {
        const refops_axis *geometry = pool_axis(pool, axis);
        if (geometry->pad_begin + geometry->pad_end > geometry->stride)
            inside *= fmax(1 - 2 * (double)axis_extent(geometry) / (double)geometry->input, 0);
    }
    return 1 - inside;
}

bool pool_takes_regions(const struct pool *pool)
{
    const refops_ties ties = pool_searches(pool) ? pool->params.ties : REFOPS_TIES_FIRST;
    if (ties == REFOPS_TIES_SPLIT) /* which the tiles do not know */
        return true;
    if (pool_window_taps(pool) < FEWEST_REGION_TAPS)
        return false;
    /* If ties matter and there are many, every window is searched here, in a few passes. */
    const double searches =
        ties == REFOPS_TIES_ALL || ties == REFOPS_TIES_ANY ? 2 * count_terms(pool) : 0;
    const double doubts = share_of_odd_divisors(pool) * sums_cost(pool, count_pixels(pool));
    return regions_cost(pool) + searches * TERM_COST < tiles_cost(pool) + doubts;
}

enum fast_status pool_regions_run(const struct work *work, const struct view *keys)
{
    const struct pool *pool = &work->problem->pool;
    struct region_plan plan = {.work = work,
                               .pool = pool,
                               .keys = keys,
                               .planes = work->slab.images * work->slab.channels,
                               .pixels = pool->d.input * pool->h.input * pool->w.input,
                               .row_cells =
                                   (int)min64(work_budget(work, ROW_CELLS), pool->w.input)};
    plan.task_planes = ceil_div(work_budget(work, TASK_PIXELS), plan.pixels);
    const double searches = pool_searches(pool) && !keys ? count_terms(pool) : 0;
    const double cost = (double)plan.planes * (regions_cost(pool) + searches * TERM_COST);
    const struct team team = {&plan,
                              work_workers(work, cost * 1e-9),
                              ceil_div(plan.planes, plan.task_planes),
                              sizeof(struct region_worker),
                              init,
                              run};
    return team_run(&team, work);
}

enum fast_status fast_pool_regions(const struct work *work)
{
    return pool_regions_run(work, NULL);
}
