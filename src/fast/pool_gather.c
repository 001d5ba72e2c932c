#include "fast/pool_gather.h"

#include "core/integer.h"

#include <math.h>

enum { MOST_SLOTS = 1 << 17 }; /* some 20 MiB */

/* At least the distance between the first and the last output that hold one input. */
static int64_t output_span(const refops_axis *axis)
{
    const int64_t span = axis_is_uneven(axis) ? ceil_div(axis->output, axis->input) + 1
                                              : ceil_div(axis_extent(axis), axis->stride);
    return min64(span, axis->output);
}

/* Pixels are taken in row-major order, so these windows are all that can be wanted again. */
static int64_t count_slots(const struct pool *pool)
{
    if (pool->d.input > 1)
        return output_span(&pool->d) * pool->h.output * pool->w.output;
    return pool->h.input > 1 ? output_span(&pool->h) * pool->w.output : output_span(&pool->w);
}

void gatherer_init(struct gatherer *gatherer, struct allocator *allocator)
{
    const struct pool *pool = gatherer->pool;
    gatherer->slots = pool_searches(pool) ? min64(count_slots(pool), MOST_SLOTS) : 1;
    gatherer->numbers = allocator_take(allocator, gatherer->slots, sizeof *gatherer->numbers);
    gatherer->rivals = allocator_take(allocator, gatherer->slots, sizeof *gatherer->rivals);
    for (int64_t slot = 0; allocator->memory && slot < gatherer->slots; slot++)
        gatherer->numbers[slot] = -1;
}

struct rivals *gatherer_rivals(struct gatherer *gatherer, const int64_t *window)
{
    int64_t number = 0;
    for (int axis = AXIS_N; axis <= AXIS_W; axis++)
        number = number * gatherer->pool->dst_grad.dims.size[axis] + window[axis];
    const int64_t slot = number % gatherer->slots;
    if (gatherer->numbers[slot] != number) {
        gatherer->numbers[slot] = number;
        gatherer->rivals[slot] = pool_find_rivals(gatherer->pool, window);
        gatherer->record->steps += gatherer->rivals[slot].maximum.taps;
    }
    return &gatherer->rivals[slot];
}

double gatherer_key(const struct gatherer *gatherer, const int64_t *window)
{
    const struct pool *pool = gatherer->pool;
    const bool spreads_nan =
        pool->params.ties == REFOPS_TIES_SPLIT && !isfinite(view_get(&pool->dst_grad, window));
    return gatherer->keys && !spreads_nan ? view_get(gatherer->keys, window) : NAN;
}

static enum fault add_window(struct gatherer *gatherer, struct sum *sum, struct operand gradient,
                             const int64_t *at)
{
    const struct pool *pool = gatherer->pool;
    const int64_t position = pool_position(pool, gradient.at, at[AXIS_D], at[AXIS_H], at[AXIS_W]);
    gatherer->record->steps++;
    if (!pool_searches(pool))
        return pool_add_window(pool, sum, gradient, position);
    const double key = gatherer_key(gatherer, gradient.at);
    if (isnan(key))
        pool_add_rival(pool, sum, gradient, position, gatherer_rivals(gatherer, gradient.at));
    else if (key == (double)position && pool->params.ties == REFOPS_TIES_SPLIT)
        sum_add_quotient(sum, gradient, 1);
    else if (key == (double)position)
        sum_add(sum, gradient);
    return FAULT_NONE;
}

struct result gatherer_result(struct gatherer *gatherer, const int64_t *at)
{
    const struct pool *pool = gatherer->pool;
    const struct progression d = axis_outputs_on(&pool->d, at[AXIS_D]),
                             h = axis_outputs_on(&pool->h, at[AXIS_H]),
                             w = axis_outputs_on(&pool->w, at[AXIS_W]);
    struct sum sum;
    sum_start(&sum, &pool->numerics, NULL);
    counters_add(&gatherer->record->counters, (struct counters){0, 1, 1});
    for (int64_t od = d.first; od <= d.last; od += d.step)
        for (int64_t oh = h.first; oh <= h.last; oh += h.step)
            for (int64_t ow = w.first; ow <= w.last; ow += w.step) {
                const enum fault fault =
                    add_window(gatherer, &sum,
                               read_at(&pool->dst_grad, at[AXIS_N], at[AXIS_C], od, oh, ow), at);
                if (fault != FAULT_NONE)
                    return pool_backward_finish(pool, &sum, fault);
            }
    return pool_backward_finish(pool, &sum, FAULT_NONE);
}
