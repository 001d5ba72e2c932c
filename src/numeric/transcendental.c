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
