/* The activations of numeric/function.c in double, between bounds. */
#ifndef REFOPS_FAST_SIMD_CURVES_H
#define REFOPS_FAST_SIMD_CURVES_H

#include "fast/simd/round.h"
#include "numeric/activation.h"

/* The series below leaves out 2^-50 of e^r - 1, r is off by 2^-52 of itself, and some 20 roundings
 * of 2^-53 follow, most of them damped. So sigmoid and tanh are good to 2^-48. */
static const double ACTIVATION_MARGIN = 0x1p-46;

/* e^x = power + scaled, for -400 <= x <= 0. */
struct exponential {
    doubles power;  /* 2^k */
    doubles scaled; /* 2^k * (e^r - 1), where x = k ln 2 + r */
};

INLINE struct exponential exponential_of(doubles x)
{
    /* The high part has 32 bits, so its product with k is exact. */
    const double ln_2_high = 0x1.62e42feep-1, ln_2_low = 0x1.a39ef35793c76p-33;
    /* Adding this leaves k, with the exponent's bias, in the low bits. */
    const double anchor = 0x1.8p52 + 1023;
    const doubles biased = multiply_add(x, splat(0x1.71547652b82fep0), splat(anchor));
    const doubles k = biased - anchor;
    const doubles r = multiply_add(k, splat(-ln_2_low), multiply_add(k, splat(-ln_2_high), x));

    static const double INVERSE_FACTORIALS[] = {
        1.0 / 479001600, 1.0 / 39916800, 1.0 / 3628800, 1.0 / 362880, 1.0 / 40320, 1.0 / 5040,
        1.0 / 720,       1.0 / 120,      1.0 / 24,      1.0 / 6,      1.0 / 2,     1};
    /* The even and the odd terms apart, which halves the chain of dependent steps. */
    const doubles square = r * r;
    doubles even = splat(INVERSE_FACTORIALS[0]), odd = splat(INVERSE_FACTORIALS[1]);
    UNROLL
    for (int i = 2; i < 12; i += 2) {
        even = multiply_add(even, square, splat(INVERSE_FACTORIALS[i]));
        odd = multiply_add(odd, square, splat(INVERSE_FACTORIALS[i + 1]));
    }
    const doubles power = (doubles)((words)biased << 52);
    return (struct exponential){power, power * r * multiply_add(even, r, odd)};
}

/* For an f32 x this narrows as the true value does: both products are exact, their sum is rounded
 * to odd, and finish.h says why the division is harmless. */
INLINE doubles hswish_of(doubles x)
{
    const doubles curve = sum_to_odd(x * x, x * 3) / 6;
    return choose((x >= splat(3)) | (x == splat(0)), x, only_if(~(x <= splat(-3)), curve));
}

INLINE struct ends hswish_bounds(doubles x)
{
    const doubles y = hswish_of(x);
    const doubles margin = only_if(magnitude(x) < splat(3), magnitude(y) * ACTIVATION_MARGIN);
    return (struct ends){y - margin, y + margin};
}

/* Round the size of sigmoid(x) or tanh(x). Neither reaches 1, and rounding to odd keeps them below
 * it. */
INLINE struct ends below_one(doubles x, doubles size)
{
    const doubles margin = only_if(x != splat(0), size * ACTIVATION_MARGIN);
    return (struct ends){size - margin, lesser(splat(1 - 0x1p-53), size + margin)};
}

INLINE struct ends sigmoid_bounds(doubles x)
{
    const struct exponential e = exponential_of(-lesser(splat(400), magnitude(x)));
    const doubles falling = e.power + e.scaled; /* e^-|x| */
    return below_one(x, choose(x < splat(0), falling, splat(1)) / (1 + falling));
}

INLINE struct ends tanh_bounds(doubles x)
{
    const struct exponential e = exponential_of(-lesser(splat(400), magnitude(x) * 2));
    const doubles shortfall = (1 - e.power) - e.scaled; /* 1 - e^-2|x| */
    const struct ends size = below_one(x, shortfall / (2 - shortfall));
    const masks negative = x < splat(0);
    return (struct ends){with_sign(choose(negative, size.hi, size.lo), x),
                         with_sign(choose(negative, size.lo, size.hi), x)};
}

/* For a y that is good to `margin` of itself. */
INLINE struct ends within(doubles y, double margin)
{
    const doubles width = magnitude(y) * margin;
    return (struct ends){y - width, -(-y - width)}; /* a zero keeps its sign */
}

/* e^-|x| */
INLINE doubles decay(doubles x)
{
    const struct exponential e = exponential_of(-lesser(splat(400), magnitude(x)));
    return e.power + e.scaled;
}

/* t is decay(x). */
INLINE doubles sigmoid_from(doubles x, doubles t)
{
    return choose(x < splat(0), t, splat(1)) / (1 + t);
}

INLINE doubles sigmoid_of(doubles x)
{
    return sigmoid_from(x, decay(x));
}

INLINE struct ends silu_bounds(doubles x, doubles t)
{
    return within(x * sigmoid_from(x, t), ACTIVATION_MARGIN);
}

/* With t = e^-|x|, tanh(softplus(x)) is n / (n + 2) for n = t (t + 2) below 0, and for
 * n = (1 + 2t) / t^2 above. */
INLINE doubles mish_of(doubles x)
{
    const doubles t = decay(x), n = choose(x < splat(0), t * (t + 2), 1 + 2 * t);
    return x * n / (n + 2 * choose(x < splat(0), splat(1), t * t));
}

/* As pair_log1p. The first term left out is below 2^-53 of the sum. */
INLINE doubles softplus_of(doubles x)
{
    const doubles t = decay(x), s = t / (2 + t), square = s * s;
    doubles series = splat(0);
    UNROLL
    for (int k = 31; k >= 1; k -= 2)
        series = multiply_add(series, square, splat(2.0 / k));
    return multiply_add(s, series, greater(splat(0), x));
}

/* As pair_normal_cdf. Below 3 the series leaves out 2^-60, and the subtraction costs 10 bits;
 * above, the fraction is good to 2^-52. The density's argument is off by up to 2^-44. */
static doubles normal_cdf(doubles x)
{
    const doubles z = lesser(splat(28), magnitude(x)), square = z * z;
    const doubles density = decay(square / 2) * 0x1.9884533d43651p-2;
    doubles series = splat(1);
    UNROLL
    for (int k = 71; k >= 3; k -= 2)
        series = multiply_add(series, square * (1.0 / k), splat(1));
    doubles tail = 0.5 - density * z * series;
    if (any(z >= splat(3))) {
        doubles numerator = z, denominator = splat(1);
        for (int k = 50; k >= 1; k--) {
            const doubles next = multiply_add(z, numerator, denominator * (double)k);
            denominator = numerator;
            numerator = next;
        }
        tail = choose(z >= splat(3), density * denominator / numerator, tail);
    }
    return choose(x < splat(0), tail, 1 - tail);
}

INLINE struct ends elu_bounds(doubles x, double alpha)
{
    const struct exponential e = exponential_of(-lesser(splat(400), magnitude(x)));
    const struct ends y = within(((e.power - 1) + e.scaled) * alpha, ACTIVATION_MARGIN);
    return (struct ends){choose(x < splat(0), y.lo, x), choose(x < splat(0), y.hi, x)};
}

/* The product is exact for an f32 number. */
INLINE struct ends leaky_relu_bounds(doubles x, double alpha)
{
    const doubles y = choose(x < splat(0), x * alpha, x);
    return within(y, any(to_f32(x) != x) ? 0x1p-51 : 0);
}

INLINE struct ends hardsigmoid_bounds(doubles x)
{
    const doubles y = lesser(splat(6), greater(splat(0), x + 3)) / 6;
    const doubles margin = only_if(magnitude(x) < splat(3), y * ACTIVATION_MARGIN);
    return (struct ends){y - margin, y + margin};
}

/* Bounds on activation_exact(act, x), for finite x, but for far less than any allowance where the
 * result underflows. Where it is exact, so are they. */
static struct ends activation_bounds(struct act act, doubles x)
{
    switch (act.fn) {
    case REFOPS_SIGMOID: return sigmoid_bounds(x);
    case REFOPS_TANH: return tanh_bounds(x);
    case REFOPS_HSWISH: return hswish_bounds(x);
    case REFOPS_SILU: return silu_bounds(x, decay(x));
    case REFOPS_GELU: return within(x * normal_cdf(x), 0x1p-36);
    case REFOPS_GELU_TANH: /* the argument is off by 2^-50 of itself, and matters up to 400 */
        return within(x * sigmoid_of(x * (0x1.9884533d43651p+0 + 0x1.2444f2a4d8b4bp-4 * x * x)),
                      0x1p-40);
    case REFOPS_MISH: return within(mish_of(x), ACTIVATION_MARGIN);
    case REFOPS_SOFTPLUS: return within(softplus_of(x), ACTIVATION_MARGIN);
    case REFOPS_ELU: return elu_bounds(x, act.alpha);
    case REFOPS_LEAKY_RELU: return leaky_relu_bounds(x, act.alpha);
    case REFOPS_HARDSIGMOID: return hardsigmoid_bounds(x);
    case REFOPS_ROUND: {
        const doubles y = choose(magnitude(x) < splat(0x1p40), to_integer(x, TIES_TO_EVEN), x);
        return (struct ends){y, y};
    }
    default: return (struct ends){splat(NAN), splat(NAN)}; /* in doubt */
    }
}

/* The bounds for a stretch of a row. One loop from the argument to the rounded ends would be a
 * chain of steps so long that the processor could not overlap its turns, so each part has its own.
 */
enum { STRETCH = 128 };

struct stretch {
    double lo[STRETCH], hi[STRETCH];
};

INLINE struct ends stretch_get(const struct stretch *y, int i)
{
    return (struct ends){load(y->lo + i), load(y->hi + i)};
}

INLINE void stretch_put(struct stretch *y, int i, struct ends bounds)
{
    store(y->lo + i, bounds.lo);
    store(y->hi + i, bounds.hi);
}

static void bound_stretch(struct act act, const double *x, int count, struct stretch *y)
{
    switch (act.fn) {
    case REFOPS_SILU:
        for (int i = 0; i < count; i += LANES)
            store(y->lo + i, decay(load(x + i)));
        for (int i = 0; i < count; i += LANES)
            stretch_put(y, i, silu_bounds(load(x + i), load(y->lo + i)));
        break;
    case REFOPS_LEAKY_RELU:
        for (int i = 0; i < count; i += LANES)
            stretch_put(y, i, leaky_relu_bounds(load(x + i), act.alpha));
        break;
    default:
        for (int i = 0; i < count; i += LANES)
            stretch_put(y, i, activation_bounds(act, load(x + i)));
        break;
    }
}

/* SiLU at x + d, from its value and two derivatives at x. The third is below 0.31 in size, so the
 * rest is below |d|^3 / 16. The derivatives are good to the margin times 1 + |x|. */
struct parabola {
    doubles y, slope, half_bend;
    doubles y_margin, slope_margin;
};

INLINE struct ends parabola_bounds(const struct parabola *p, doubles d)
{
    const doubles y = multiply_add(multiply_add(p->half_bend, d, p->slope), d, p->y);
    const doubles width =
        multiply_add(multiply_add(d * (1.0 / 16), d, p->slope_margin), magnitude(d), p->y_margin);
    return (struct ends){y - width, y + width};
}

/* The bounds at the values and at both ends for the price of one exponential, if all the ends are
 * so near their values that the parabola leaves little in doubt. */
static bool bound_narrow_silu(struct result_row x, struct stretch *at_value, struct stretch *at_lo,
                              struct stretch *at_hi)
{
    doubles widest = splat(0);
    for (int i = 0; i < x.count; i += LANES)
        widest = greater(load(x.hi + i) - load(x.lo + i), widest);
    if (any(widest > splat(0x1p-11)))
        return false;

    for (int i = 0; i < x.count; i += LANES)
        store(at_value->lo + i, decay(load(x.value + i)));
    for (int i = 0; i < x.count; i += LANES) {
        const doubles v = load(x.value + i), t = load(at_value->lo + i), share = 1 / (1 + t);
        const doubles s = choose(v < splat(0), t * share, share); /* sigmoid(v) */
        const doubles rise = t * share * share;                   /* s (1 - s) */
        const doubles y = v * s;
        const struct parabola p = {
            y, multiply_add(v, rise, s), rise * multiply_add(v, 0.5 - s, splat(1)),
            magnitude(y) * ACTIVATION_MARGIN,
            multiply_add(magnitude(v), splat(ACTIVATION_MARGIN), splat(ACTIVATION_MARGIN))};
        stretch_put(at_value, i, within(y, ACTIVATION_MARGIN));
        stretch_put(at_lo, i, parabola_bounds(&p, load(x.lo + i) - v));
        stretch_put(at_hi, i, parabola_bounds(&p, load(x.hi + i) - v));
    }
    return true;
}

#endif
