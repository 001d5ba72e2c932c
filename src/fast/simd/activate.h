/* Activations (numeric/activation.c), and the scaling of integer sums. */
#ifndef REFOPS_FAST_SIMD_ACTIVATE_H
#define REFOPS_FAST_SIMD_ACTIVATE_H

#include "fast/simd/curves.h"
#include "numeric/requantise.h"

/* Bounds on each end of a range. */
struct range_bounds {
    struct ends lo, hi;
};

/* The function at the low end of a range takes the steepest alpha, and at the high the flattest. */
INLINE struct act act_at_end(struct act act, bool upper)
{
    return (struct act){.fn = act.fn, .alpha = upper ? act.least_alpha : act.most_alpha};
}

/* Of the function's exact values over x, from bounds a and b on those at its ends. */
INLINE struct range_bounds image_bounds(const struct activation *f, struct ends x, struct ends a,
                                        struct ends b)
{
    if (!f->minimum.exists)
        return (struct range_bounds){a, b};
    const masks dips = (x.lo < splat(f->minimum.x)) & (x.hi > splat(f->minimum.x));
    const doubles floor = choose(dips, splat(f->minimum.y), splat(INFINITY));
    return (struct range_bounds){
        {lesser(floor, lesser(a.lo, b.lo)), lesser(floor, lesser(a.hi, b.hi))},
        {greater(a.lo, b.lo), greater(a.hi, b.hi)}};
}

/* How far activation_range() moves each end outward. */
INLINE struct ends allowances(struct act act, const struct activation *f, const struct format *acc,
                              struct ends x)
{
    const double allowance = ACTIVATION_EPS * acc->eps, underflow = 2 * acc->least_normal;
    const doubles lo_size = magnitude(x.lo), hi_size = magnitude(x.hi);
    switch (f->kernel_error) {
    case KERNEL_EXACT: return (struct ends){splat(0), splat(0)};
    case KERNEL_ABSOLUTE: {
        const doubles constant = splat(allowance * (act.alpha > 1 ? act.alpha : 1));
        return (struct ends){constant, constant};
    }
    case KERNEL_RAMP: {
        const doubles largest = splat(FORMAT_F32.largest);
        return (struct ends){allowance * lesser(largest, greater(x.lo, splat(1))),
                             allowance * lesser(largest, greater(x.hi, splat(1)))};
    }
    case KERNEL_PROPORTIONAL:
        return (struct ends){allowance * greater(lo_size, lesser(hi_size, splat(3))) + underflow,
                             choose(x.hi * f->intermediate > splat(acc->largest), splat(INFINITY),
                                    allowance * greater(lo_size, hi_size) + underflow)};
    default: return (struct ends){splat(NAN), splat(NAN)}; /* in doubt */
    }
}

/* Of activation_range(). The steps after the function are the plain path's own, and monotone, so
 * they need no margin. */
INLINE struct range_bounds range_bounds_of(struct act act, const struct activation *f,
                                           const struct format *acc, struct ends x,
                                           struct ends at_lo, struct ends at_hi)
{
    const masks wild = ~(is_finite(x.lo) & is_finite(x.hi));
    const struct range_bounds y = image_bounds(f, x, at_lo, at_hi);
    const struct ends by = allowances(act, f, acc, x);
    return (struct range_bounds){{nan_if(wild, y.lo.lo - by.lo), y.lo.hi - by.lo},
                                 {y.hi.lo + by.hi, nan_if(wild, y.hi.hi + by.hi)}};
}

INLINE doubles end_between(const struct rounder *rounder, struct ends real, bool upper)
{
    if (is_simple(rounder))
        return value_between(&SIMPLE_ROUNDER, real.lo, real.hi);
    return agreed(result_end(rounder, real.lo, upper), result_end(rounder, real.hi, upper));
}

/* Bounds on the function at the values and the ends of a stretch. */
struct images {
    struct stretch value, lo, hi;
};

static void bound_images(struct act act, struct result_row x, struct images *y)
{
    if (act.fn == REFOPS_SILU && x.lo && bound_narrow_silu(x, &y->value, &y->lo, &y->hi))
        return;
    if (act.fn == REFOPS_HSWISH)
        for (int i = 0; i < x.count; i += LANES) {
            const doubles curve = hswish_of(load(x.value + i));
            stretch_put(&y->value, i, (struct ends){curve, curve});
        }
    else
        bound_stretch(act, x.value, x.count, &y->value);
    if (!x.lo)
        return;
    bound_stretch(act_at_end(act, false), x.lo, x.count, &y->lo);
    if (act.least_alpha == act.most_alpha &&
        memcmp(x.lo, x.hi, (size_t)x.count * sizeof *x.lo) == 0)
        y->hi = y->lo;
    else
        bound_stretch(act_at_end(act, true), x.hi, x.count, &y->hi);
}

INLINE void activate_stretch(struct act act, const struct rounder *rounder, struct format acc,
                             struct result_row results)
{
    const struct activation f = FUNCTIONS[act.fn].activation;
    struct images images;
    bound_images(act, results, &images);
    for (int i = 0; i < results.count; i += LANES) {
        const struct ends y = stretch_get(&images.value, i);
        store(results.value + i,
              nan_if(~is_finite(load(results.value + i)), value_between(rounder, y.lo, y.hi)));
    }
    for (int i = 0; results.lo && i < results.count; i += LANES) {
        const struct ends x = load_ends(&results, i);
        const struct range_bounds y = range_bounds_of(act, &f, &acc, x, stretch_get(&images.lo, i),
                                                      stretch_get(&images.hi, i));
        const struct ends ends = {end_between(rounder, y.lo, false),
                                  end_between(rounder, y.hi, true)};
        store_ends(&results, i, ends, x.lo > x.hi);
    }
}

INLINE void activate_row(struct act act, const struct rounder *rounder, struct format acc,
                         struct result_row row)
{
    for (int first = 0; first < row.count; first += STRETCH)
        activate_stretch(
            act, rounder, acc,
            (struct result_row){row.value + first, row.lo ? row.lo + first : NULL,
                                row.lo ? row.hi + first : NULL,
                                row.count - first < STRETCH ? row.count - first : STRETCH});
}

static void activate_results(struct act act, const struct narrowing *how,
                             const struct result_row *results)
{
    const struct rounder rounder = rounder_of(how);
    const struct rounder half = nearest_half(&rounder, false);
    if (is_simple(&rounder))
        activate_row(act, &SIMPLE_ROUNDER, *how->numerics->acc, *results);
    else if (is_plain_half(&rounder))
        activate_row(act, &half, *how->numerics->acc, *results);
    else
        activate_row(act, &rounder, *how->numerics->acc, *results);
}

/* round_range() */
INLINE struct ends integers_round(struct ends real, const struct numerics *numerics)
{
    if (numerics->any_tie)
        return (struct ends){to_integer(real.lo, TIES_DOWN), to_integer(real.hi, TIES_UP)};
    return (struct ends){to_integer(real.lo, numerics->round),
                         to_integer(real.hi, numerics->round)};
}

/* Under round=nearest a tie is left in doubt, since it has two integers. */
INLINE doubles integer_between(struct ends real, const struct numerics *numerics)
{
    const struct ends whole = integers_round(real, numerics);
    return agreed(whole.lo, whole.hi);
}

/* Bounds on act(v) / dst_scale. The argument is off by 2^-53 of itself, which moves each
 * function by less than 2^-52 of |v|, or of alpha |v|. The margin also covers the
 * division, which may round even the exact sigmoid(0) onto a tie. */
static struct ends scaled_activation(struct act act, doubles v, double dst_scale)
{
    const struct ends y = activation_bounds(act, v);
    const doubles margin =
        (magnitude(v) + 1) * (ACTIVATION_MARGIN * (act.alpha > 1 ? act.alpha : 1));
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

/* round_real's ends, where a kernel's v is anywhere in `near`. */
INLINE struct ends requantised_ends(struct act act, const refops_quant *quant,
                                    const struct numerics *numerics, struct ends near, bool smooth)
{
    if (!smooth)
        return integers_round(near, numerics);
    const double unit = quant->dst_scale;
    const struct ends real = {near.lo * unit, near.hi * unit};
    const struct range_bounds y =
        range_bounds_of(act, &FUNCTIONS[act.fn].activation, numerics->acc, real,
                        activation_bounds(act_at_end(act, false), real.lo),
                        activation_bounds(act_at_end(act, true), real.hi));
    return (struct ends){integer_between(widen_scaled(y.lo, quant, -1), numerics),
                         integer_between(widen_scaled(y.hi, quant, 1), numerics)};
}

static void scale_sums(const double *totals, const struct scaling *scaling,
                       const struct numerics *numerics, const struct result_row *results)
{
    const refops_quant *quant = scaling->quant;
    const bool smooth = fn_is_inexact(scaling->act.fn);
    const double unit = quant->dst_scale, m = scaling->scale / unit;
    /* A sum of 32 bits times an exact m of 21 is exact, as is one of 48 times 5. Otherwise v has
     * been rounded twice. */
    const double limit = sum_limit(scaling->sums);
    const bool exact =
        m < lowest_bits(splat(m))[0] * (0x1p52 / limit) && m * unit == scaling->scale;

    const double step = quant->requant == REFOPS_REQUANT_FIXED ? highest_bits(splat(m))[0] : 0;
    const double share = quant->requant == REFOPS_REQUANT_FIXED && scaling->sums->id == REFOPS_I64
                             ? SHORT_MULTIPLIER_ERROR
                             : 0;

    for (int column = 0; column < results->count; column += LANES) {
        const doubles products = load(totals + column), x = products + scaling->bias, v = x * m;
        const doubles doubt = magnitude(v) * (exact ? 0 : 0x1p-50);
        const doubles rounded =
            smooth ? integer_between(scaled_activation(scaling->act, x * scaling->scale, unit),
                                     numerics)
                   : integer_between((struct ends){v - doubt, v + doubt}, numerics);
        const doubles value = nan_if(~(magnitude(x) < splat(limit)), rounded);
        store(results->value + column, value);
        if (!results->lo)
            continue;

        /* These are the plain path's own steps, in its order. */
        struct ends ends = {value, value};
        if (quant->requant != REFOPS_REQUANT_EXACT) {
            const doubles d = SCALING_ERROR * ((magnitude(products) + fabs(scaling->bias)) * m +
                                               fabs((double)quant->dst_zero)) +
                              step + share * magnitude(v);
            ends = requantised_ends(scaling->act, quant, numerics, (struct ends){v - d, v + d},
                                    smooth);
        }
        store_ends(results, column, (struct ends){lesser(value, ends.lo), greater(value, ends.hi)},
                   (masks){0});
    }
}

#endif
