#include "numeric/transcendental.h"

static const struct pair LN_2 = {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56};
static const struct pair ONE = {1, 0}, TWO = {2, 0};

/* e^r - 1 for |r| <= ln(2) / 2. */
static struct pair small_expm1(struct pair r)
{
    enum { HALVINGS = 5, TERMS = 12 }; /* the first term left out is 2^-110 of the sum */
    const struct pair s = pair_scale(r, 1.0 / (1 << HALVINGS));

    /* The sum of s^k / k!, times TERMS! so that the coefficients are integers. */
    struct pair series = pair_of(0);
    double coefficient = 1;
    for (int k = TERMS; k >= 1; k--) {
        series = pair_multiply(pair_add(series, pair_of(coefficient)), s);
        coefficient *= k;
    }
    struct pair result = pair_divide(series, pair_of(coefficient));

    /* e^2s - 1 = (e^s - 1)(e^s - 1 + 2) */
    for (int i = 0; i < HALVINGS; i++)
        result = pair_multiply(result, pair_add(result, TWO));
    return result;
}

struct pair pair_exp(struct pair x)
{
    if (fabs(x.high) > 400)
        x = pair_of(copysign(400, x.high));
    /* e^x = 2^k * e^(x - k ln 2) */
    const double k = floor(x.high / LN_2.high + 0.5);
    const struct pair r = pair_add(x, pair_multiply(LN_2, pair_of(-k)));
    return pair_scale(pair_add(small_expm1(r), ONE), ldexp(1, (int)k));
}

struct pair pair_expm1(struct pair x)
{
    if (fabs(x.high) < 0x1p-60) /* x + x^2/2 */
        return pair_add(x, pair_of(x.high * x.high / 2));
    return fabs(x.high) < 0.25 ? small_expm1(x) : pair_add(pair_exp(x), pair_of(-1));
}

/* 2 (s + s^3/3 + s^5/5 + ...), where s = u / (2 + u) is at most 1/3. */
struct pair pair_log1p(struct pair u)
{
    const struct pair s = pair_divide(u, pair_add(u, TWO)), square = pair_multiply(s, s);
    struct pair sum = s, power = s;
    for (int k = 3; power.high > s.high * 0x1p-106; k += 2) {
        power = pair_multiply(power, square);
        sum = pair_add(sum, pair_divide(power, pair_of(k)));
    }
    return pair_scale(sum, 2);
}

/* 1 / (1 + e^x) */
static struct pair falling_sigmoid(struct pair x)
{
    return pair_divide(ONE, pair_add(pair_exp(x), ONE));
}

struct pair pair_tanh(struct pair x)
{
    const double sign = x.high < 0 ? -1 : 1;
    const struct pair size = pair_scale(x, sign);
    if (size.high < 0x1p-30) /* x - x^3/3; the next term is 2^-120 of x */
        return pair_add(x, pair_of(-x.high * x.high * x.high / 3));
    if (size.high < 0.125) { /* (e^2x - 1) / (e^2x + 1), without cancellation */
        const struct pair grown = small_expm1(pair_scale(size, 2));
        return pair_scale(pair_divide(grown, pair_add(grown, TWO)), sign);
    }
    /* 1 - 2 / (1 + e^2x) */
    return pair_scale(pair_add(ONE, pair_scale(falling_sigmoid(pair_scale(size, 2)), -2)), sign);
}

struct pair pair_sigmoid(struct pair x)
{
    if (x.high < -1)
        return falling_sigmoid(pair_scale(x, -1));
    /* (1 + tanh(x/2)) / 2 keeps the small distance from 1/2, and from 1. */
    return pair_scale(pair_add(ONE, pair_tanh(pair_scale(x, 0.5))), 0.5);
}

/* With z = |x| and the density f = e^(-z^2/2) / sqrt(2 pi), the tail beyond z is
 *
 *     1/2 - f (z + z^3/3 + z^5/(3 5) + ...)     which cancels 15 bits at z = 4
 *     f / (z + 1/(z + 2/(z + 3/(z + ...))))     good to 2^-105 with 20 + 1500 / z^2 levels */
struct pair pair_normal_cdf(struct pair x)
{
    static const struct pair PEAK = {0x1.9884533d43651p-2, -0x1.cbc0d30ebfd15p-56};
    const double sign = x.high < 0 ? -1 : 1;
    const struct pair z = pair_scale(x, sign), square = pair_multiply(z, z);
    const struct pair density = pair_multiply(PEAK, pair_exp(pair_scale(square, -0.5)));
    if (z.high < 4) {
        struct pair sum = z, term = z;
        for (int k = 3; term.high > sum.high * 0x1p-106; k += 2) {
            term = pair_divide(pair_multiply(term, square), pair_of(k));
            sum = pair_add(sum, term);
        }
        return pair_add(pair_of(0.5), pair_scale(pair_multiply(density, sum), sign));
    }
    struct pair fraction = z;
    for (int k = 20 + (int)(1500 / square.high); k >= 1; k--)
        fraction = pair_add(z, pair_divide(pair_of(k), fraction));
    const struct pair tail = pair_divide(density, fraction);
    return sign < 0 ? tail : pair_add(ONE, pair_scale(tail, -1));
}
