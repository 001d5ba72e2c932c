/* What follows a window's loop: the division, the rounding and the clamp. */
#include "pool/pool.h"

#include "numeric/interval.h"

struct result pool_max_finish(const struct pool *pool, const struct maximum *maximum)
{
    if (pool->numerics.sequential && range_is_single(maximum->range))
        return result_single(narrow(&pool->numerics, pool->dst.type, maximum->value));
    return result_narrow(&pool->numerics, pool->dst.type, maximum->value, maximum->range);
}

struct sum_facts pool_avg_facts(const struct pool *pool, struct sum *sum, const int64_t *at)
{
    const int64_t divisor = pool_divisor(pool, at[AXIS_D], at[AXIS_H], at[AXIS_W]);
    if (!pool->dst.type->is_integer)
        return sum_average_facts(sum, divisor);

    /* Integers average their stored values, and what else the divisor counts holds the zero point.
     */
    const int64_t padding = divisor - pool_pixels(pool, at[AXIS_D], at[AXIS_H], at[AXIS_W]);
    if (padding != 0 && pool->params.zero != 0)
        sum_add_product(sum, (struct operand){.value = (double)padding},
                        (struct operand){.value = pool->params.zero});
    struct sum_facts facts = sum_average_facts(sum, divisor);
    /* math=sequential truncates by an integer division, and otherwise divides in f32. */
    facts.running = pool->numerics.round == TOWARD_ZERO
                        ? facts.total
                        : (float)sum_facts(sum).total / (float)divisor;
    return facts;
}

struct result pool_avg_finish(const struct pool *pool, const struct sum_facts *facts)
{
    const struct numerics *numerics = &pool->numerics;
    if (!pool->dst.type->is_integer)
        return sum_result(numerics, pool->dst.type, facts);
    const double mean = numerics->sequential ? facts->running : facts->total;
    return result_narrow(numerics, pool->dst.type, mean, range_of(mean));
}

struct result pool_result(const struct pool *pool, const int64_t *at, struct trace *trace)
{
    struct result result;
    if (pool->params.mode == REFOPS_POOL_MAX) {
        const struct maximum maximum = pool_find_maximum(pool, at, trace);
        result = trace_stage(trace, "max", pool_max_finish(pool, &maximum));
    } else {
        struct sum sum;
        sum_start(&sum, &pool->numerics, trace);
        pool_avg_element(pool, &sum, at[0], at[1], at[2], at[3], at[4]);
        const struct sum_facts facts = pool_avg_facts(pool, &sum, at);
        trace_sum(trace, &facts);
        result = trace_stage(trace, "average", pool_avg_finish(pool, &facts));
    }
    return trace_clamp(trace, &pool->numerics, result, &pool->params.clamp);
}

enum fault pool_backward_sum(const struct pool *pool, struct sum *sum, const int64_t *at)
{
    return pool_backward_element(pool, sum, at[0], at[1], at[2], at[3], at[4]);
}

struct result pool_backward_finish(const struct pool *pool, const struct sum *sum, enum fault fault)
{
    const struct sum_facts facts = sum_facts(sum);
    trace_sum(sum->trace, &facts);

    const struct dtype *type = pool->src_grad.type;
    struct result result = type->is_integer
                               ? result_narrow(&pool->numerics, type, facts.total,
                                               range_between(facts.total - facts.may_lose,
                                                             facts.total + facts.may_gain))
                               : sum_result(&pool->numerics, type, &facts);
    result.fault = fault;
    return trace_stage(sum->trace, "sum", result);
}

struct result pool_backward_result(const struct pool *pool, const int64_t *at, struct trace *trace)
{
    struct sum sum;
    sum_start(&sum, &pool->numerics, trace);
    const enum fault fault = pool_backward_sum(pool, &sum, at);
    return pool_backward_finish(pool, &sum, fault);
}
