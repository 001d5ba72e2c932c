#include "numeric/arithmetic.h"

/* The function is monotone on each side of 0, so its extremes lie at the corners or at 0. */
static struct range at_corners(refops_fn fn, struct range a, struct range b)
{
    const double xs[] = {a.lo, a.hi, 0}, ys[] = {b.lo, b.hi, 0};
    struct range real = range_empty();
    for (int i = 0; i < (a.lo < 0 && a.hi > 0 ? 3 : 2); i++)
        for (int j = 0; j < (b.lo < 0 && b.hi > 0 ? 3 : 2); j++)
            real = range_with(real, FUNCTIONS[fn].arithmetic(xs[i], ys[j]));
    return real;
}

/* A kernel may multiply by a reciprocal, which is either neighbour of 1 / b in `acc`. */
static struct range quotients(const struct numerics *numerics, struct range a, struct range b)
{
    if (b.lo <= 0 && b.hi >= 0) { /* a computed zero may have either sign */
        const bool is_zero = b.lo == b.hi && !signbit(b.lo) == !signbit(b.hi);
        return is_zero ? at_corners(REFOPS_DIV, a, b) : range_unjudged();
    }
    const struct range exact = at_corners(REFOPS_DIV, range_of(1), b);
    struct range reciprocal = range_between(round_to_format(exact.lo, numerics->acc, DOWNWARD),
                                            round_to_format(exact.hi, numerics->acc, UPWARD));
    if (numerics->ftz && fmin(fabs(exact.lo), fabs(exact.hi)) < numerics->acc->least_normal)
        reciprocal = range_with(reciprocal, copysign(0, b.lo));
    return range_join(at_corners(REFOPS_DIV, a, b), at_corners(REFOPS_MUL, a, reciprocal));
}

struct range arithmetic_range(const struct numerics *numerics, refops_fn fn, struct range a,
                              struct range b)
{
    struct range real = range_empty();
    if (range_has_numbers(a) && range_has_numbers(b))
        real = fn == REFOPS_DIV ? quotients(numerics, a, b) : at_corners(fn, a, b);
    if (fn == REFOPS_PRELU && (b.nan || isinf(b.lo) || isinf(b.hi))) {
        /* From 0 up a kernel may select a, or add b * 0 to it. */
        real = a.hi >= 0 ? range_join(real, range_between(fmax(a.lo, 0), a.hi)) : real;
        real.nan = true;
    }
    real.nan |= a.nan || b.nan;
    return real;
}
