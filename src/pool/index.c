/* Which pixel of a window is its maximum, and how an index names it. */
#include "pool/pool.h"

#include <math.h>

int64_t pool_window_taps(const struct pool *pool)
{
    return pool->d.taps * pool->h.taps * pool->w.taps;
}

void pool_start_maximum(const struct pool *pool, struct maximum *maximum, struct trace *trace)
{
    const struct dtype *type = pool->src.type;
    maximum_start(maximum, &pool->numerics, pool->params.ties, trace);
    if (pool->params.max_init == REFOPS_MAX_INIT_LOWEST && !type->is_integer)
        maximum->lowest = type->lowest;
}

struct maximum pool_find_maximum(const struct pool *pool, const int64_t *window,
                                 struct trace *trace)
{
    struct maximum maximum;
    pool_start_maximum(pool, &maximum, trace);
    pool_max_element(pool, &maximum, window[0], window[1], window[2], window[3], window[4]);
    return maximum;
}

struct pixel {
    int64_t d, h, w;
};

static struct pixel window_size(const struct pool *pool, const int64_t *window)
{
    return (struct pixel){axis_window(&pool->d, window[AXIS_D]).taps,
                          axis_window(&pool->h, window[AXIS_H]).taps,
                          axis_window(&pool->w, window[AXIS_W]).taps};
}

int64_t pool_taps_of(const struct pool *pool, const int64_t *window)
{
    const struct pixel size = window_size(pool, window);
    return size.d * size.h * size.w;
}

int64_t pool_position(const struct pool *pool, const int64_t *window, int64_t id, int64_t ih,
                      int64_t iw)
{
    const struct pixel size = window_size(pool, window);
    const int64_t kd = axis_tap_on(&pool->d, window[AXIS_D], id);
    const int64_t kh = axis_tap_on(&pool->h, window[AXIS_H], ih);
    const int64_t kw = axis_tap_on(&pool->w, window[AXIS_W], iw);
    return (kd * size.h + kh) * size.w + kw;
}

static struct pixel pixel_under(const struct pool *pool, const int64_t *window, int64_t position)
{
    const struct pixel size = window_size(pool, window);
    return (struct pixel){
        axis_input(&pool->d, window[AXIS_D], position / size.w / size.h),
        axis_input(&pool->h, window[AXIS_H], position / size.w % size.h),
        axis_input(&pool->w, window[AXIS_W], position % size.w),
    };
}

struct operand pool_read_tap(const struct pool *pool, const int64_t *window, int64_t position)
{
    const struct pixel pixel = pixel_under(pool, window, position);
    return read_padded(&pool->src, window[AXIS_N], window[AXIS_C], pixel.d, pixel.h, pixel.w);
}

struct operand pool_locate_tap(const struct pool *pool, const int64_t *window, int64_t position)
{
    const struct pixel pixel = pixel_under(pool, window, position);
    return (struct operand){.at = {window[AXIS_N], window[AXIS_C], pixel.d, pixel.h, pixel.w}};
}

static double index_of(const struct pool *pool, const int64_t *window, int64_t position)
{
    if (pool->params.index == REFOPS_INDEX_WINDOW)
        return (double)position;
    const struct pixel pixel = pixel_under(pool, window, position);
    return (double)((pixel.d * pool->h.input + pixel.h) * pool->w.input + pixel.w);
}

/* The tap of output o that lies on input i, or -1. */
static int64_t tap_on(const refops_axis *axis, int64_t o, int64_t i)
{
    const int64_t distance = i - axis_input(axis, o, 0);
    const int64_t tap = distance / axis->dilation;
    const bool lands = i >= 0 && i < axis->input && distance >= 0 && distance % axis->dilation == 0;
    return lands && tap < axis_window(axis, o).taps ? tap : -1;
}

int64_t pool_index_position(const struct pool *pool, const int64_t *window, double index)
{
    const bool in_window = pool->params.index == REFOPS_INDEX_WINDOW;
    const int64_t plane = pool->d.input * pool->h.input * pool->w.input;
    if (!(index >= 0 && index < (double)(in_window ? pool_window_taps(pool) : plane)) ||
        index != floor(index))
        return -1;

    const int64_t number = (int64_t)index;
    const struct pixel pixel =
        in_window ? pixel_under(pool, window, number)
                  : (struct pixel){number / pool->w.input / pool->h.input,
                                   number / pool->w.input % pool->h.input, number % pool->w.input};
    const int64_t kd = tap_on(&pool->d, window[AXIS_D], pixel.d);
    const int64_t kh = tap_on(&pool->h, window[AXIS_H], pixel.h);
    const int64_t kw = tap_on(&pool->w, window[AXIS_W], pixel.w);
    const struct pixel size = window_size(pool, window);
    return kd < 0 || kh < 0 || kw < 0 ? -1 : (kd * size.h + kh) * size.w + kw;
}

static bool may_choose(const struct pool *pool, const int64_t *window,
                       const struct maximum *maximum, int64_t position)
{
    return maximum_may_choose(maximum, pool_read_tap(pool, window, position), position);
}

struct result pool_index_result(const struct pool *pool, const int64_t *window, struct trace *trace)
{
    const struct maximum maximum = pool_find_maximum(pool, window, trace);
    struct result result = result_single(index_of(pool, window, maximum.position));
    for (int64_t position = 0; position < maximum.taps; position++)
        if (may_choose(pool, window, &maximum, position))
            result.stored = range_with(result.stored, index_of(pool, window, position));
    result.carried = result.stored;
    return trace_stage(trace, "index", result);
}

bool pool_index_is_legal(const struct pool *pool, const int64_t *window, double index)
{
    const int64_t position = pool_index_position(pool, window, index);
    if (position < 0)
        return false;
    const struct maximum maximum = pool_find_maximum(pool, window, NULL);
    return may_choose(pool, window, &maximum, position);
}

int64_t pool_count_choices(const struct pool *pool, const int64_t *window,
                           const struct maximum *maximum)
{
    int64_t choices = 0;
    for (int64_t position = 0; position < maximum->taps; position++)
        choices += may_choose(pool, window, maximum, position);
    return choices;
}

bool pool_must_reach(const struct pool *pool, const int64_t *window, struct rivals *rivals,
                     struct operand pixel)
{
    const struct maximum *maximum = &rivals->maximum;
    const struct numerics *numerics = &pool->numerics;
    if (ties_compare(pool->params.ties)) {
        /* Kernels of this kind compare with the maximum, and differ on whether NaN equals it,
         * or a pixel below where it started. */
        if (maximum->has_nan || isnan(pixel.value) || pixel.value < maximum->lowest)
            return false;
        if (operand_range(numerics, pixel).lo >= maximum->range.hi)
            return true;
    }
    if (maximum->has_nan && numerics->nan == REFOPS_NAN_ANY)
        return false;
    if (rivals->choices == 0)
        rivals->choices = pool_count_choices(pool, window, maximum);
    return rivals->choices == 1;
}

struct rivals pool_find_rivals(const struct pool *pool, const int64_t *window)
{
    struct rivals rivals = {.maximum = pool_find_maximum(pool, window, NULL), .is_certain = true};
    if (pool->params.ties != REFOPS_TIES_SPLIT)
        return rivals;

    const struct maximum *maximum = &rivals.maximum;
    for (int64_t k = 0; k < maximum->taps; k++) {
        const struct operand tap = pool_read_tap(pool, window, k);
        rivals.equals += !tap.padding && maximum_reaches(maximum, tap, k);
        if (rivals.is_certain && maximum_may_choose(maximum, tap, k))
            rivals.is_certain = pool_must_reach(pool, window, &rivals, tap);
    }
    /* Kernels compute mask * gradient / k, which may be 0 * inf, or 0 / 0 if nothing is equal. */
    rivals.spreads_nan = !isfinite(view_get(&pool->dst_grad, window)) || maximum->has_nan ||
                         (!rivals.is_certain && maximum->value == maximum->lowest);
    return rivals;
}
