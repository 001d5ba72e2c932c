#include "pool/pool.h"

/* A window's gradient goes whole to its maximum. Where kernels may differ on which pixel that is,
 * the term is optional.
 *
 * Under ties=split each of a window's k maxima gets gradient / k. Where kernels may differ on which
 * pixels those are, any share is legal. */
void pool_add_rival(const struct pool *pool, struct sum *sum, struct operand gradient,
                    int64_t position, struct rivals *rivals)
{
    const struct operand pixel = pool_read_tap(pool, gradient.at, position);
    const bool splits = pool->params.ties == REFOPS_TIES_SPLIT;
    const bool is_reached = maximum_reaches(&rivals->maximum, pixel, position);
    sum->facts.may_be_nan |= rivals->spreads_nan;

    if (!maximum_may_choose(&rivals->maximum, pixel, position)) /* another pixel wins */
        sum_leave_out(sum, gradient);
    else if (splits && rivals->is_certain)
        sum_add_quotient(sum, gradient, rivals->equals);
    else if (splits)
        sum_add_optional_share(sum, gradient, is_reached ? rivals->equals : 0);
    else if (pool_must_reach(pool, gradient.at, rivals, pixel)) /* this one surely wins */
        sum_add(sum, gradient);
    else /* it ties */
        sum_add_optional(sum, gradient, is_reached);
}

/* The same, where the forward pass saved which pixel it chose. */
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
enum fault pool_add_window(const struct pool *pool, struct sum *sum, struct operand gradient,
                           int64_t position)
{
    const int64_t *window = gradient.at;
    if (pool->params.mode != REFOPS_POOL_MAX) {
        sum_add_quotient(sum, gradient,
                         pool_divisor(pool, window[AXIS_D], window[AXIS_H], window[AXIS_W]));
        return FAULT_NONE;
    }
    if (view_present(&pool->index))
        return add_if_named(pool, sum, gradient, position);
    struct rivals rivals = pool_find_rivals(pool, window);
    pool_add_rival(pool, sum, gradient, position, &rivals);
    return FAULT_NONE;
}

/* src_grad[n,c,id,ih,iw] is the sum, over the outputs od,oh,ow whose window has a tap on that
 * pixel, of
 *
 *     dst_grad[n, c, od, oh, ow] / divisor     for an average
 *     dst_grad[n, c, od, oh, ow]               for a maximum, if it is this pixel
 *     dst_grad[n, c, od, oh, ow] / k           under ties=split, if it is one of k maxima
 *
 * On each axis, axis_outputs_on solves input = output * stride - pad + tap * dilation for the
 * outputs. */
enum fault pool_backward_element(const struct pool *pool, struct sum *sum, int64_t n, int64_t c,
                                 int64_t id, int64_t ih, int64_t iw)
{
    const struct progression d = axis_outputs_on(&pool->d, id), h = axis_outputs_on(&pool->h, ih),
                             w = axis_outputs_on(&pool->w, iw);

    for (int64_t od = d.first; od <= d.last; od += d.step) {
        for (int64_t oh = h.first; oh <= h.last; oh += h.step) {
            for (int64_t ow = w.first; ow <= w.last; ow += w.step) {
                struct operand gradient = read_at(&pool->dst_grad, n, c, od, oh, ow);
                const int64_t position = pool_position(pool, gradient.at, id, ih, iw);
                if (pool_add_window(pool, sum, gradient, position) != FAULT_NONE)
                    return FAULT_BAD_INDEX;
            }
        }
    }
    return FAULT_NONE;
}
