#include "numeric/round.h"

#include "numeric/pair.h"

#include <math.h>
#include <string.h>

static uint64_t bits_of(double x)
{
    uint64_t bits = 0;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static bool rounds_outward(enum rounding rule, bool negative, double whole, double fraction)
{
    switch (rule) {
    case TIES_TO_EVEN: return fraction > 0.5 || (fraction == 0.5 && fmod(whole, 2) == 1);
    case TIES_AWAY: return fraction >= 0.5;
    case TIES_UP: return fraction > 0.5 || (fraction == 0.5 && !negative);
    case TIES_DOWN: return fraction > 0.5 || (fraction == 0.5 && negative);
    case DOWNWARD: return fraction > 0 && negative;
    case UPWARD: return fraction > 0 && !negative;
    case TOWARD_ZERO: break;
    }
    return false;
}

double round_to_integer(double x, enum rounding rule)
{
    const double whole = floor(fabs(x));
    const double fraction = fabs(x) - whole; /* exact */
    return copysign(whole + rounds_outward(rule, x < 0, whole, fraction), x);
}

double format_ulp(const struct format *format, double x)
{
    return ldexp(format->eps, fabs(x) > format->least_normal ? ilogb(x) : format->min_exponent);
}

double round_to_format(double x, const struct format *format, enum rounding rule)
{
    if (!isfinite(x) || x == 0)
        return x;
    const double spacing = format_ulp(format, x);
    const double rounded = round_to_integer(x / spacing, rule) * spacing;
    if (fabs(rounded) <= format->largest)
        return rounded;
    const bool inward = rule == TOWARD_ZERO || rule == (x > 0 ? DOWNWARD : UPWARD);
    return copysign(inward ? format->largest : INFINITY, x);
}

double add_to_odd(double a, double b)
{
    const struct pair sum = pair_sum(a, b);
    if (!isfinite(sum.high) || sum.low == 0 || (bits_of(sum.high) & 1))
        return sum.high;
    return nextafter(sum.high, sum.low > 0 ? INFINITY : -INFINITY);
}

double lowest_bit(double x)
{
    const uint64_t hidden_bit = (uint64_t)1 << 52;
    const uint64_t significand = (bits_of(x) & (hidden_bit - 1)) | hidden_bit;
    const uint64_t odd_part = significand >> __builtin_ctzll(significand);
    return fabs(x) / (double)(int64_t)odd_part;
}
