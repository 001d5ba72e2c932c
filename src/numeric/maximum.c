#include "numeric/maximum.h"

#include <math.h>

void maximum_start(struct maximum *maximum, const struct numerics *numerics, refops_ties ties,
                   struct trace *trace)
{
    *maximum = (struct maximum){.numerics = numerics, .trace = trace, .ties = ties, .position = -1};
    maximum->value = maximum->lowest = -INFINITY;
    maximum->range = range_of(-INFINITY);
    maximum->first_at_least = -1;
}

static double as_compared(const struct maximum *maximum, double x)
{
    const bool is_ignored = isnan(x) && maximum->numerics->nan == REFOPS_NAN_IGNORE;
    return is_ignored || x < maximum->lowest ? maximum->lowest : x;
}

static struct range range_as_compared(const struct maximum *maximum, struct range x)
{
    x = range_under_nan_rule(maximum->numerics, x);
    if (!range_has_numbers(x) || range_is_unjudged(x))
        return x;
    return (struct range){as_compared(maximum, x.lo), as_compared(maximum, x.hi), x.nan};
}

/* NaN is above every number, and equal to itself. */
static bool is_above(double a, double b)
{
    return a > b || (isnan(a) && !isnan(b));
}

static bool take_value(struct maximum *maximum, double x, int64_t position)
{
    const bool is_tie = !is_above(x, maximum->value) && !is_above(maximum->value, x);
    const bool wins = maximum->position < 0 || is_above(x, maximum->value) ||
                      (is_tie && maximum->ties == REFOPS_TIES_LAST);
    if (wins)
        maximum->position = position;
    if (wins || (is_tie && maximum->numerics->sequential)) /* there the later of +0 and -0 stays */
        maximum->value = x;
    maximum->has_nan |= isnan(x);
    return wins;
}

/* The maximum lies between the greatest lo and the greatest hi. */
static void take_range(struct maximum *maximum, struct range x, int64_t position)
{
    struct range *range = &maximum->range;
    if (range_is_unjudged(*range) || range_is_unjudged(x)) {
        *range = range_unjudged();
    } else if (!range_has_numbers(*range) || !range_has_numbers(x)) {
        *range = range_of(NAN);
    } else {
        if (x.lo > range->lo || maximum->first_at_least < 0)
            maximum->first_at_least = position;
        if (x.lo >= range->lo)
            maximum->last_at_least = position;
        *range = (struct range){fmax(range->lo, x.lo), fmax(range->hi, x.hi), range->nan || x.nan};
    }
}

void maximum_add_range(struct maximum *maximum, struct operand x, struct range range)
{
    const int64_t position = maximum->taps++;
    bool wins = false;
    if (!x.padding) {
        wins = take_value(maximum, as_compared(maximum, x.value), position);
        take_range(maximum, range_as_compared(maximum, range), position);
    }
    if (maximum->trace)
        maximum->trace->record(maximum->trace,
                               &(struct event){.kind = EVENT_CANDIDATE, .x = x, .taken = wins});
}

void maximum_add(struct maximum *maximum, struct operand x)
{
    maximum_add_range(maximum, x, operand_range(maximum->numerics, x));
}

bool maximum_may_choose(const struct maximum *maximum, struct operand x, int64_t position)
{
    if (x.padding)
        return false;
    if (maximum->has_nan)
        return isnan(x.value) || maximum->numerics->nan == REFOPS_NAN_ANY;

    /* It may win if it does at its highest, with all the others at their lowest. */
    const double highest = range_as_compared(maximum, operand_range(maximum->numerics, x)).hi;
    if (highest != maximum->range.lo)
        return highest > maximum->range.lo;
    if (maximum->ties == REFOPS_TIES_FIRST)
        return position <= maximum->first_at_least;
    return maximum->ties != REFOPS_TIES_LAST || position >= maximum->last_at_least;
}

bool maximum_reaches(const struct maximum *maximum, struct operand x, int64_t position)
{
    if (ties_compare(maximum->ties)) /* by comparison, so never a NaN */
        return as_compared(maximum, x.value) == maximum->value;
    return position == maximum->position;
}
