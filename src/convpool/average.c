#include "convpool/average.h"

#include <math.h>

void staged_average_start(struct staged_average *average, const struct numerics *numerics,
                          struct trace *trace)
{
    sum_start(&average->values, numerics, trace);
    sum_start(&average->los, numerics, NULL);
    sum_start(&average->his, numerics, NULL);
    average->terms = 0;
    average->uncertain = average->may_be_nan = average->unjudged = false;
}

void staged_average_add(struct staged_average *average, struct operand pixel, struct result stage)
{
    sum_add(&average->values, pixel);
    if (pixel.padding)
        return;
    /* math=sequential always narrows between stages; other kernels need not. */
    const struct range range = average->values.numerics->sequential ? stage.stored : stage.carried;
    sum_add(&average->los, (struct operand){.value = range_has_numbers(range) ? range.lo : NAN});
    sum_add(&average->his, (struct operand){.value = range_has_numbers(range) ? range.hi : NAN});
    average->terms += range.lo != 0 || range.hi != 0;
    average->uncertain |= range.lo < range.hi;
    average->may_be_nan |= range.nan;
    average->unjudged |= range_is_unjudged(range);
}

/* [mean of the los - E, mean of the his + E], where E holds for any values in between: its M
 * comes from the positive his and the negative los, and nothing is known of their low bits. */
static struct range uncertain_range(struct staged_average *average, const struct pool *pool,
                                    const int64_t *at)
{
    struct sum_facts lo = pool_avg_facts(pool, &average->los, at);
    struct sum_facts hi = pool_avg_facts(pool, &average->his, at);
    lo.positive = hi.positive;
    hi.negative = lo.negative;
    lo.undivided = hi.undivided = fmax(lo.undivided, hi.undivided);
    lo.terms = hi.terms = average->terms;
    lo.unit = hi.unit = 0;

    const struct range least = pool_avg_finish(pool, &lo).stored;
    struct range range = range_join(least, pool_avg_finish(pool, &hi).stored);
    range.nan |= lo.has_minus_inf && hi.has_plus_inf;
    return range;
}

struct result staged_average_finish(struct staged_average *average, const struct pool *pool,
                                    const int64_t *at)
{
    const struct sum_facts facts = pool_avg_facts(pool, &average->values, at);
    trace_sum(average->values.trace, &facts);
    struct result result = pool_avg_finish(pool, &facts);
    if (average->uncertain)
        result.stored = range_join(result.stored, uncertain_range(average, pool, at));
    result.stored.nan |= average->may_be_nan;
    if (average->unjudged)
        result.stored = range_unjudged();
    result.carried = result.stored;
    return result;
}
