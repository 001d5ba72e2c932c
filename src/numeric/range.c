#include "numeric/range.h"

#include <math.h>

struct range range_empty(void)
{
    return (struct range){INFINITY, -INFINITY, false};
}

struct range range_unjudged(void)
{
    return (struct range){-INFINITY, INFINITY, true};
}

struct range range_of(double value)
{
    return isnan(value) ? (struct range){INFINITY, -INFINITY, true} : range_between(value, value);
}

struct range range_between(double lo, double hi)
{
    return (struct range){lo, hi, false};
}

struct range range_join(struct range a, struct range b)
{
    return (struct range){a.lo < b.lo ? a.lo : b.lo, a.hi > b.hi ? a.hi : b.hi, a.nan || b.nan};
}

struct range range_with(struct range range, double value)
{
    return range_join(range, range_of(value));
}

struct range range_times_sign(struct range range, double sign)
{
    return sign > 0 ? range : (struct range){-range.hi, -range.lo, range.nan};
}

bool range_has_numbers(struct range range)
{
    return range.lo <= range.hi;
}

bool range_is_unjudged(struct range range)
{
    return range.nan && range.lo == -INFINITY && range.hi == INFINITY;
}

bool range_is_single(struct range range)
{
    return range.nan ? !range_has_numbers(range) : range.lo == range.hi;
}

bool range_accepts(struct range range, double value)
{
    return isnan(value) ? range.nan : range.lo <= value && value <= range.hi;
}

void range_encode(struct range range, double *lo, double *hi)
{
    /* -0 + 0 is +0. */
    const double least = range.lo + 0.0, greatest = range.hi + 0.0;
    if (!range.nan) {
        *lo = least;
        *hi = greatest;
    } else {
        *lo = least < greatest ? greatest : NAN;
        *hi = least <= greatest ? least : NAN;
    }
}

struct range range_decode(double lo, double hi)
{
    if (isnan(lo))
        return range_with(range_of(hi), NAN);
    return lo <= hi ? range_between(lo, hi) : (struct range){hi, lo, true};
}
