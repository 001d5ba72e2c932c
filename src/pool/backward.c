#include "pool/pool.h"

#include "core/integer.h"

#include <math.h>

/* A window's gradient goes whole to its maximum. Where kernels may differ on which pixel that is,
 * the term is optional. */
static void add_if_maximum(const struct pool *pool, struct sum *sum, struct operand gradient,
                           int64_t position)
{
    const int64_t *window = gradient.at;
    const struct maximum maximum = pool_find_maximum(pool, window, NULL);
    const struct operand pixel = pool_read_tap(pool, window, position);
    if (!maximum_may_choose(&maximum, pixel, position)) /* another pixel wins */
        sum_leave_out(sum, gradient);
    else if (pool_must_reach(pool, window, &maximum, pixel)) /* this one surely does */
        sum_add(sum, gradient);
    else /* it ties */
        sum_add_optional(sum, gradient, maximum_reaches(&maximum, pixel, position));
}

/* Under ties=split each of a window's k maxima gets gradient / k. Where kernels may differ on which
 * pixels those are, any share is legal. */
static void add_share(const struct pool *pool, struct sum *sum, struct operand gradient,
                      int64_t position)
{
    const int64_t *window = gradient.at;
    const struct maximum maximum = pool_find_maximum(pool, window, NULL);
    int64_t equals = 0;
    bool is_certain = true;
    for (int64_t k = 0; k < maximum.taps; k++) {
        const struct operand tap = pool_read_tap(pool, window, k);
        equals += !tap.padding && maximum_reaches(&maximum, tap, k);
        if (is_certain && maximum_may_choose(&maximum, tap, k))
            is_certain = pool_must_reach(pool, window, &maximum, tap);
    }
    /* Kernels compute mask * gradient / k, which may be 0 * inf, or 0 / 0 if nothing is equal. */
    sum->facts.may_be_nan |= !isfinite(gradient.value) || maximum.has_nan ||
                             (!is_certain && maximum.value == maximum.lowest);

    const struct operand pixel = pool_read_tap(pool, window, position);
    if (!maximum_may_choose(&maximum, pixel, position))
        sum_leave_out(sum, gradient);
    else if (is_certain)
        sum_add_quotient(sum, gradient, equals);
    else
        sum_add_optional_share(sum, gradient,
                               maximum_reaches(&maximum, pixel, position) ? equals : 0);
}

/* As add_if_maximum, where the forward pass saved which pixel it chose. */
static enum fault add_if_named(const struct pool *pool, struct sum *sum, struct operand gradient,
                               int64_t position)
{
    const int64_t named =
        pool_index_position(pool, gradient.at, view_get(&pool->index, gradient.at));
    if (named == position)
        sum_add(sum, gradient);
    else
        sum_leave_out(sum, gradient);
    return named < 0 ? FAULT_BAD_INDEX : FAULT_NONE;
}

/* What a gradient's window gives to its pixel at `position`. */
static enum fault add_window(const struct pool *pool, struct sum *sum, struct operand gradient,
                             int64_t position)
{
    const int64_t *window = gradient.at;
    if (pool->params.mode != REFOPS_POOL_MAX)
        sum_add_quotient(sum, gradient,
                         pool_divisor(pool, window[AXIS_D], window[AXIS_H], window[AXIS_W]));
    else if (view_present(&pool->index))
        return add_if_named(pool, sum, gradient, position);
    else if (pool->params.ties == REFOPS_TIES_SPLIT)
        add_share(pool, sum, gradient, position);
    else
        add_if_maximum(pool, sum, gradient, position);
    return FAULT_NONE;
}

/* src_grad[n,c,id,ih,iw] is the sum, over the outputs od,oh,ow whose window has a tap kd,kh,kw on
 * that pixel, of
 *
 *     dst_grad[n, c, od, oh, ow] / divisor     for an average
 *     dst_grad[n, c, od, oh, ow]               for a maximum, if it is this pixel
 *     dst_grad[n, c, od, oh, ow] / k           under ties=split, if it is one of k maxima
 *
 * On each axis, axis_output solves input = output * stride - pad + tap * dilation for the output.
 * The tap falls as the output rises, so counting taps down takes the outputs in row-major order. */
enum fault pool_backward_element(const struct pool *pool, struct sum *sum, int64_t n, int64_t c,
                                 int64_t id, int64_t ih, int64_t iw)
{
    const refops_axis d = pool->d, h = pool->h, w = pool->w;

    for (int64_t kd = axis_last_tap(&d, id); kd >= axis_first_tap(&d, id); kd--) {
        int64_t od = axis_output(&d, id, kd);
        for (int64_t kh = axis_last_tap(&h, ih); kh >= axis_first_tap(&h, ih); kh--) {
            int64_t oh = axis_output(&h, ih, kh);
            for (int64_t kw = axis_last_tap(&w, iw); kw >= axis_first_tap(&w, iw); kw--) {
                int64_t ow = axis_output(&w, iw, kw);
                if (od == NO_OUTPUT || oh == NO_OUTPUT || ow == NO_OUTPUT)
                    continue;

                struct operand gradient = read_at(&pool->dst_grad, n, c, od, oh, ow);
                const int64_t position = (kd * h.taps + kh) * w.taps + kw; /* in its window */
                if (add_window(pool, sum, gradient, position) != FAULT_NONE)
                    return FAULT_BAD_INDEX;
            }
        }
    }
    return FAULT_NONE;
}

/* Adaptive windows are their own inverse: input i lies in those of the outputs from
 * floor(i * output / input) to ceil((i + 1) * output / input) - 1. */
static int64_t first_output(const refops_axis *axis, int64_t i)
{
    return i * axis->output / axis->input;
}

static int64_t last_output(const refops_axis *axis, int64_t i)
{
    return ceil_div((i + 1) * axis->output, axis->input) - 1;
}

/* The same sum, over those outputs. */
enum fault adaptive_pool_backward_element(const struct pool *pool, struct sum *sum, int64_t n,
                                          int64_t c, int64_t id, int64_t ih, int64_t iw)
{
    const refops_axis d = pool->d, h = pool->h, w = pool->w;

    for (int64_t od = first_output(&d, id); od <= last_output(&d, id); od++) {
        int64_t kd = id - axis_input(&d, od, 0);
        for (int64_t oh = first_output(&h, ih); oh <= last_output(&h, ih); oh++) {
            int64_t kh = ih - axis_input(&h, oh, 0);
            for (int64_t ow = first_output(&w, iw); ow <= last_output(&w, iw); ow++) {
                int64_t kw = iw - axis_input(&w, ow, 0);

                struct operand gradient = read_at(&pool->dst_grad, n, c, od, oh, ow);
                const int64_t position =
                    (kd * axis_window(&h, oh).taps + kh) * axis_window(&w, ow).taps + kw;
                if (add_window(pool, sum, gradient, position) != FAULT_NONE)
                    return FAULT_BAD_INDEX;
            }
        }
    }
    return FAULT_NONE;
}
