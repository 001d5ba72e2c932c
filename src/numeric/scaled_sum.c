#include "numeric/scaled_sum.h"

/* An exact real: doubles that do not overlap, smallest first (Shewchuk's expansions). */
struct expansion {
    int length;
    double parts[12];
};

static void expansion_add(struct expansion *expansion, double x)
{
    int kept = 0;
    for (int i = 0; i < expansion->length; i++) {
        const struct pair sum = pair_sum(x, expansion->parts[i]);
        x = sum.high;
        if (sum.low != 0)
            expansion->parts[kept++] = sum.low;
    }
    if (x != 0)
        expansion->parts[kept++] = x;
    expansion->length = kept;
}

static void expansion_add_pair(struct expansion *expansion, struct pair x)
{
    expansion_add(expansion, x.low);
    expansion_add(expansion, x.high);
}

static double expansion_estimate(const struct expansion *expansion)
{
    double estimate = 0;
    for (int i = 0; i < expansion->length; i++)
        estimate += expansion->parts[i];
    return estimate;
}

static double expansion_sign(const struct expansion *expansion)
{
    return expansion->length ? copysign(1, expansion->parts[expansion->length - 1]) : 0;
}

double round_scaled(struct pair v, struct act act, double dst_scale, enum rounding rule)
{
    const double v_odd = add_to_odd(v.high, v.low);

    struct expansion numerator = {0};
    double denominator = dst_scale;
    if (act.fn == REFOPS_HSWISH && fabs(v_odd) < 3) { /* (v^2 + 3v) / 6, which may be a tie */
        expansion_add_pair(&numerator, pair_product(v.high, v.high));
        expansion_add_pair(&numerator, pair_product(2 * v.high, v.low));
        expansion_add_pair(&numerator, pair_product(v.low, v.low));
        expansion_add_pair(&numerator, pair_product(3, v.high));
        expansion_add_pair(&numerator, pair_product(3, v.low));
        denominator *= 6;
    } else {
        expansion_add_pair(&numerator, fn_is_inexact(act.fn) ? activation_formula(act, v) : v);
    }

    const double estimate = expansion_estimate(&numerator) / denominator;
    if (fabs(estimate) > 0x1p40)
        return round_to_integer(estimate, rule);
    /* Every rule changes its answer only at multiples of 1/2. Find the nearest one, and on which
     * side of it the quotient lies. */
    const double mark = round_to_integer(2 * estimate, TIES_AWAY) / 2;
    expansion_add_pair(&numerator, pair_product(-mark, denominator));
    return round_to_integer(mark + expansion_sign(&numerator) / 4, rule);
}
