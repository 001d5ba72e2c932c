#include "chain/pooled.h"

#include "numeric/interval.h"

#include <math.h>

struct pooling pooling_of(const struct pool *pool, int64_t od, int64_t oh, int64_t ow)
{
    return (struct pooling){.numerics = &pool->numerics,
                            .type = pool->dst.type,
                            .extreme = pool->params.mode == REFOPS_POOL_MAX,
                            .pool = pool,
                            .window = {0, 0, od, oh, ow}};
}

void pooled_start(struct pooled *pooled, struct pooling how, struct trace *trace)
{
    pooled->how = how;
    pooled->fault = FAULT_NONE;
    if (how.extreme) {
        if (how.pool)
            pool_start_maximum(how.pool, &pooled->stored, trace);
        else
            maximum_start(&pooled->stored, how.numerics, REFOPS_TIES_FIRST, trace);
        pooled->carried = pooled->stored;
        pooled->carried.trace = NULL;
        return;
    }
    sum_start(&pooled->values, how.numerics, trace);
    sum_start(&pooled->los, how.numerics, NULL);
    sum_start(&pooled->his, how.numerics, NULL);
    pooled->terms = 0;
    pooled->uncertain = pooled->may_be_nan = pooled->unjudged = false;
}

/* min(x) = -max(-x) */
static void add_candidate(struct pooled *pooled, struct operand pixel, struct result earlier)
{
    const int sign = pooled->how.extreme;
    pixel.value *= sign;
    maximum_add_range(&pooled->stored, pixel, range_times_sign(earlier.stored, sign));
    maximum_add_range(&pooled->carried, pixel, range_times_sign(earlier.carried, sign));
}

static void add_term(struct pooled *pooled, struct operand pixel, struct result earlier)
{
    sum_add(&pooled->values, pixel);
    if (pixel.padding)
        return;
    /* math=sequential always narrows between stages; other kernels need not. */
    const struct range range = pooled->how.numerics->sequential ? earlier.stored : earlier.carried;
    sum_add(&pooled->los, (struct operand){.value = range_has_numbers(range) ? range.lo : NAN});
    sum_add(&pooled->his, (struct operand){.value = range_has_numbers(range) ? range.hi : NAN});
    pooled->terms += range.lo != 0 || range.hi != 0;
    pooled->uncertain |= range.lo < range.hi;
    pooled->may_be_nan |= range.nan;
    pooled->unjudged |= range_is_unjudged(range);
}

void pooled_add(struct pooled *pooled, struct operand pixel, struct result earlier)
{
    pixel.value = pixel.padding ? 0 : earlier.value;
    if (pooled->fault == FAULT_NONE)
        pooled->fault = earlier.fault;
    if (pooled->how.extreme)
        add_candidate(pooled, pixel, earlier);
    else
        add_term(pooled, pixel, earlier);
}

/* Narrowing rises with its argument, so it does not matter whether it comes before or after. */
static struct result finish_extreme(const struct pooled *pooled)
{
    const struct pooling *how = &pooled->how;
    struct result result =
        result_narrow(how->numerics, how->type, how->extreme * pooled->stored.value,
                      range_times_sign(pooled->stored.range, how->extreme));
    result.carried =
        range_join(result.carried, range_times_sign(pooled->carried.range, how->extreme));
    return result;
}

static struct sum_facts facts_of(const struct pooling *how, struct sum *sum)
{
    if (how->pool)
        return pool_avg_facts(how->pool, sum, how->window);
    return how->divisor ? sum_average_facts(sum, how->divisor) : sum_facts(sum);
}

static struct result result_of(const struct pooling *how, const struct sum_facts *facts)
{
    return how->pool ? pool_avg_finish(how->pool, facts)
                     : sum_result(how->numerics, how->type, facts);
}

static void widen(struct result *result, struct result other)
{
    result->stored = range_join(result->stored, other.stored);
    result->carried = range_join(result->carried, other.carried);
}

/* [sum of the los - E, sum of the his + E], where E holds for any values in between: its M
 * comes from the positive his and the negative los, and nothing is known of their low bits. */
static void allow_for_uncertainty(struct pooled *pooled, struct result *result)
{
    struct sum_facts lo = facts_of(&pooled->how, &pooled->los);
    struct sum_facts hi = facts_of(&pooled->how, &pooled->his);
    lo.positive = hi.positive;
    hi.negative = lo.negative;
    lo.undivided = hi.undivided = fmax(lo.undivided, hi.undivided);
    lo.terms = hi.terms = pooled->terms;
    lo.unit = hi.unit = 0;

    widen(result, result_of(&pooled->how, &lo));
    widen(result, result_of(&pooled->how, &hi));
    pooled->may_be_nan |= lo.has_minus_inf && hi.has_plus_inf;
}

static struct result finish_sum(struct pooled *pooled)
{
    const struct sum_facts facts = facts_of(&pooled->how, &pooled->values);
    trace_sum(pooled->values.trace, &facts);
    struct result result = result_of(&pooled->how, &facts);
    if (pooled->uncertain)
        allow_for_uncertainty(pooled, &result);
    result.stored.nan |= pooled->may_be_nan;
    result.carried.nan |= pooled->may_be_nan;
    if (pooled->unjudged)
        result.stored = result.carried = range_unjudged();
    return result;
}

struct result pooled_finish(struct pooled *pooled)
{
    struct result result = pooled->how.extreme ? finish_extreme(pooled) : finish_sum(pooled);
    result.fault = pooled->fault;
    return result;
}
