/* Activations (numeric/activation.c), and the scaling of integer sums. */
#ifndef REFOPS_FAST_SIMD_ACTIVATE_H
#define REFOPS_FAST_SIMD_ACTIVATE_H

#include "fast/simd/round.h"
#include "numeric/function.h"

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
    const doubles biased = x * 0x1.71547652b82fep0 + anchor;
    const doubles k = biased - anchor;
    const doubles r = (x - k * ln_2_high) - k * ln_2_low;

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

/* Bounds on activation_exact(act, x), for finite x. Where it is exact, so are they. */
INLINE struct ends activation_bounds(refops_fn act, doubles x)
{
    switch (act) {
    case REFOPS_SIGMOID: return sigmoid_bounds(x);
    case REFOPS_TANH: return tanh_bounds(x);
    case REFOPS_HSWISH: return hswish_bounds(x);
    default: return (struct ends){splat(NAN), splat(NAN)}; /* in doubt */
    }
}

/* Bounds on each end of a range. */
struct range_bounds {
    struct ends lo, hi;
};

/* Of the function's exact values over x. */
INLINE struct range_bounds image_bounds(refops_fn act, struct ends x)
{
    const struct activation *f = &FUNCTIONS[act].activation;
    const struct ends a = activation_bounds(act, x.lo);
    const struct ends b = any(x.lo != x.hi) ? activation_bounds(act, x.hi) : a;
    if (!f->minimum.exists)
        return (struct range_bounds){a, b};
    const masks dips = (x.lo < splat(f->minimum.x)) & (x.hi > splat(f->minimum.x));
    const doubles floor = choose(dips, splat(f->minimum.y), splat(INFINITY));
    return (struct range_bounds){
        {lesser(floor, lesser(a.lo, b.lo)), lesser(floor, lesser(a.hi, b.hi))},
        {greater(a.lo, b.lo), greater(a.hi, b.hi)}};
}

/* How far activation_range() moves each end outward. */
INLINE struct ends allowances(refops_fn act, const struct format *acc, struct ends x)
{
    const struct activation *f = &FUNCTIONS[act].activation;
    const double allowance = ACTIVATION_EPS * acc->eps, underflow = 2 * acc->least_normal;
    const doubles lo_size = magnitude(x.lo), hi_size = magnitude(x.hi);
    switch (f->kernel_error) {
    case KERNEL_ABSOLUTE: return (struct ends){splat(allowance), splat(allowance)};
    case KERNEL_PROPORTIONAL:
        return (struct ends){allowance * greater(lo_size, lesser(hi_size, splat(3))) + underflow,
                             choose(x.hi * f->intermediate > splat(acc->largest), splat(INFINITY),
                                    allowance * greater(lo_size, hi_size) + underflow)};
    default: return (struct ends){splat(NAN), splat(NAN)}; /* in doubt */
    }
}

/* Of activation_range(). The steps after the function are the plain path's own, and monotone, so
 * they need no margin. */
INLINE struct range_bounds range_bounds_of(refops_fn act, const struct format *acc, struct ends x)
{
    const masks wild = ~(is_finite(x.lo) & is_finite(x.hi));
    const struct range_bounds y = image_bounds(act, x);
    const struct ends by = allowances(act, acc, x);
    return (struct range_bounds){{nan_if(wild, y.lo.lo - by.lo), y.lo.hi - by.lo},
                                 {y.hi.lo + by.hi, nan_if(wild, y.hi.hi + by.hi)}};
}

INLINE doubles end_between(const struct rounder *rounder, struct ends real, bool upper)
{
    if (is_simple(rounder))
        return value_between(&SIMPLE_ROUNDER, real.lo, real.hi);
    return agreed(result_end(rounder, real.lo, upper), result_end(rounder, real.hi, upper));
}

INLINE void activate_row(refops_fn act, const struct rounder *rounder, struct format acc,
                         struct result_row results)
{
    for (int column = 0; column < results.count; column += LANES) {
        const doubles x = load(results.value + column);
        const doubles curve = act == REFOPS_HSWISH ? hswish_of(x) : x;
        const struct ends y =
            act == REFOPS_HSWISH ? (struct ends){curve, curve} : activation_bounds(act, x);
        store(results.value + column, nan_if(~is_finite(x), value_between(rounder, y.lo, y.hi)));
    }
    for (int column = 0; results.lo && column < results.count; column += LANES) {
        const struct ends x = load_ends(&results, column);
        const struct range_bounds y = range_bounds_of(act, &acc, x);
        const struct ends ends = {end_between(rounder, y.lo, false),
                                  end_between(rounder, y.hi, true)};
        store_ends(&results, column, ends, x.lo > x.hi);
    }
}

static void activate_results(refops_fn act, const struct narrowing *how,
                             const struct result_row *results)
{
    const struct rounder rounder = rounder_of(how);
    if (is_simple(&rounder))
        activate_row(act, &SIMPLE_ROUNDER, *how->numerics->acc, *results);
    else
        activate_row(act, &rounder, *how->numerics->acc, *results);
}

INLINE doubles integer_between(struct ends real, enum rounding rule)
{
    return agreed(to_integer(real.lo, rule), to_integer(real.hi, rule));
}

/* Bounds on act(v) / dst_scale. The argument is off by 2^-53 of itself, which moves sigmoid and
 * tanh by less than 2^-53, and hswish by less than 2^-52 of |v|. The margin also covers the
 * division, which may round even the exact sigmoid(0) onto a tie. */
static struct ends scaled_activation(refops_fn act, doubles v, double dst_scale)
{
    const struct ends y = activation_bounds(act, v);
    const doubles margin = (magnitude(v) + 1) * ACTIVATION_MARGIN;
    return (struct ends){(y.lo - margin) / dst_scale, (y.hi + margin) / dst_scale};
}

/* activate_scaled's last step, with `sign` -1 for the low end. It rises with y only up to its
 * roundings, which the margin covers. */
static struct ends widen_scaled(struct ends y, const refops_quant *quant, double sign)
{
    const double zero = fabs((double)quant->dst_zero);
    const doubles least = y.lo / (double)quant->dst_scale, most = y.hi / (double)quant->dst_scale;
    const doubles margin = (magnitude(least) + magnitude(most) + zero) * ACTIVATION_MARGIN;
    return (struct ends){least + sign * SCALING_ERROR * (magnitude(least) + zero) - margin,
                         most + sign * SCALING_ERROR * (magnitude(most) + zero) + margin};
}

static void scale_sums(const double *totals, const struct scaling *scaling,
                       const struct numerics *numerics, const struct result_row *results)
{
    const refops_quant *quant = scaling->quant;
    const enum rounding rule = numerics->round;
    const bool smooth = fn_is_inexact(scaling->act);
    const double unit = quant->dst_scale, m = scaling->scale / unit;
    /* A sum has 32 bits, so its product with an exact m of 21 is exact. Otherwise v has been
     * rounded twice. */
    const bool exact = m < lowest_bits(splat(m))[0] * 0x1p21 && m * unit == scaling->scale;

    const double step = quant->requant == REFOPS_REQUANT_FIXED ? highest_bits(splat(m))[0] : 0;

    for (int column = 0; column < results->count; column += LANES) {
        const doubles products = load(totals + column), x = products + scaling->bias, v = x * m;
        const doubles doubt = magnitude(v) * 0x1p-50;
        const doubles rounded =
            smooth
                ? integer_between(scaled_activation(scaling->act, x * scaling->scale, unit), rule)
            : exact ? to_integer(v, rule)
                    : integer_between((struct ends){v - doubt, v + doubt}, rule);
        const doubles value = nan_if(~(magnitude(x) <= splat(INT32_MAX)), rounded);
        store(results->value + column, value);
        if (!results->lo)
            continue;

        /* These are the plain path's own steps, in its order. */
        struct ends ends = {value, value};
        if (quant->requant != REFOPS_REQUANT_EXACT) {
            const doubles d = SCALING_ERROR * ((magnitude(products) + fabs(scaling->bias)) * m +
                                               fabs((double)quant->dst_zero)) +
                              step;
            if (smooth) {
                const struct range_bounds y = range_bounds_of(
                    scaling->act, numerics->acc, (struct ends){(v - d) * unit, (v + d) * unit});
                ends = (struct ends){integer_between(widen_scaled(y.lo, quant, -1), rule),
                                     integer_between(widen_scaled(y.hi, quant, 1), rule)};
            } else {
                ends = (struct ends){to_integer(v - d, rule), to_integer(v + d, rule)};
            }
        }
        store_ends(results, column, (struct ends){lesser(value, ends.lo), greater(value, ends.hi)},
                   (masks){0});
    }
}

#endif
