/* sum_scaled_facts (numeric/scales.c), on the rows of facts that finish.h takes. */
#ifndef REFOPS_FAST_SIMD_SCALES_H
#define REFOPS_FAST_SIMD_SCALES_H

#include "fast/simd/finish.h"

/* Where a sum whose M is at most `most_m` may overflow before it is scaled. */
INLINE masks may_overflow_unscaled(const struct sums *inner, const struct sum_setting *setting,
                                   doubles most_m)
{
    const double n = inner->most_terms, eps = setting->acc.eps;
    const doubles reach = (most_m + inner->alignment) * (3 + 2 * (n + 1) * eps * (1 + n * eps));
    return ~(reach + 4 * n * setting->tiny <= splat(setting->acc.largest));
}

/* Its D, or its E if the scale says so. NaN where that is not known, or where it may overflow. */
INLINE doubles unscaled_error(const struct sums *inner, const struct sum_setting *setting,
                              const struct sum_vector *v, const struct sum_scale *scale)
{
    const doubles m = (v->size + magnitude(v->total)) * 0.5 + v->error;
    const doubles least_m = m * (1 - setting->margin), most_m = m * (1 + setting->margin);
    const masks may_overflow = may_overflow_unscaled(inner, setting, most_m);
    if (!scale->is_lossier_unscaled)
        return nan_if(may_overflow, v->error);

    const masks possible = v->error == splat(0);
    const masks collapses = possible & must_collapse(inner, v, setting, most_m);
    if (!inner->rows.sizes)
        return nan_if(~collapses, splat(0));
    const masks is_known = (~possible | never_collapses(inner, v, setting, least_m, false)) &
                           (least_m >= splat(inner->alignment)) & ~may_overflow;
    return only_if(~collapses, nan_if(~is_known, sum_error(v, setting, m, false)));
}

/* What scales that are no powers of two add to D. */
struct losses {
    double of_operands, of_sum, bias_size;
    const double *residuals;
};

INLINE struct losses losses_of(const struct sums *sums, const struct sum_scale *scale)
{
    return (struct losses){scale->operand_loss, scale->loss, fabs(sums->bias), sums->residuals};
}

/* `size` is scaled. Without a row of sizes this is only a bound, but it is not 0, and so leaves the
 * ends in doubt. */
INLINE doubles with_losses(doubles error, doubles size, const struct losses *losses, int column)
{
    if (losses->of_sum == 0)
        return error;
    const doubles residual = losses->residuals ? load(losses->residuals + column) : splat(0);
    return error + losses->of_operands * size +
           losses->of_sum * (size + (magnitude(residual) + losses->bias_size));
}

/* For sums whose unscaled_error is 0 throughout. */
static void scale_plainly(struct sum_rows rows, double m, struct losses losses,
                          struct sum_rows room, int count)
{
    for (int column = 0; column < count; column += LANES) {
        const doubles size = load(rows.sizes + column) * m;
        store(room.totals + column, load(rows.totals + column) * m);
        store(room.sizes + column, size);
        store(room.errors + column, with_losses(splat(0), size, &losses, column));
    }
}

/* Returns whether the row of errors has more than the losses. */
static bool scale_floats(const struct sums *sums, const struct sum_scale *scale,
                         const struct numerics *numerics, bool intervals,
                         const struct sum_rows *room, int count)
{
    const struct sums inner = {.rows = sums->rows,
                               .bounds = sums->bounds,
                               .depth = sums->depth,
                               .most_terms = sums->most_terms,
                               .alignment = sums->alignment};
    const struct sum_setting setting = setting_of(&inner, numerics);
    const double m = scale->factor, m_unit = lowest_bits(splat(m))[0];
    const struct losses losses = losses_of(sums, scale);
    const bool sized = inner.rows.sizes != NULL;
    const doubles largest_m = splat(inner.bounds.size * (1 + setting.margin));
    if (sized && !inner.rows.errors && !inner.rows.units && !scale->is_lossier_unscaled &&
        !any(may_overflow_unscaled(&inner, &setting, largest_m))) {
        scale_plainly(inner.rows, m, losses, *room, count);
        return false;
    }
    masks has_error = {0};
    for (int column = 0; column < count; column += LANES) {
        const struct sum_vector v =
            gather_sums(&inner, &setting, column, (struct variant){intervals, false, sized});
        doubles total = v.total * m;
        if (intervals) {
            const doubles error = m * unscaled_error(&inner, &setting, &v, scale);
            total = nan_if(is_nan(error), total);
            has_error |= error > splat(0);
            store(room->errors + column,
                  with_losses(only_if(error > splat(0), error), v.size * m, &losses, column));
        }
        store(room->totals + column, total);
        store(room->sizes + column, v.size * m);
        store(room->units + column, v.unit * m_unit);
    }
    return any(has_error);
}

static void scale_integers(const struct sums *sums, const struct sum_scale *scale,
                           const struct sum_rows *room, int count)
{
    const double bias = scale->holds_bias ? sums->bias : 0;
    struct losses losses = losses_of(sums, scale);
    losses.bias_size = scale->holds_bias ? 0 : losses.bias_size;
    losses.residuals = scale->holds_residual ? NULL : losses.residuals;
    for (int column = 0; column < count; column += LANES) {
        doubles x = load(sums->rows.totals + column) + bias;
        if (scale->holds_residual)
            x += load(sums->residuals + column);
        const doubles total = nan_if(~(magnitude(x) <= splat(INT32_MAX)), x * scale->factor);
        store(room->totals + column, total);
        store(room->sizes + column, magnitude(total));
        store(room->counts + column, only_if(x != splat(0), splat(1)));
        store(room->errors + column, with_losses(splat(0), magnitude(total), &losses, column));
    }
}

static void scale_products(struct sums *sums, const struct sum_scale *scale,
                           const struct numerics *numerics, bool intervals,
                           const struct sum_rows *room, int count)
{
    struct sum_rows rows = {room->totals, room->sizes, room->counts, NULL, NULL};
    bool has_error = false;
    if (scale->of_integers) {
        scale_integers(sums, scale, room, count);
        sums->bounds.unit = 1;
        sums->bias = scale->holds_bias ? 0 : sums->bias;
        sums->residuals = scale->holds_residual ? NULL : sums->residuals;
    } else {
        has_error = scale_floats(sums, scale, numerics, intervals, room, count);
        rows.sizes = sums->rows.sizes ? room->sizes : NULL;
        rows.counts = sums->rows.counts;
        rows.units = sums->rows.units ? room->units : NULL;
    }
    if (intervals && (has_error || scale->loss != 0))
        rows.errors = room->errors;

    sums->rows = rows;
    sums->zeros_are_exact =
        sums->bias == 0 && !sums->residuals && sums->bounds.size < sums->bounds.unit * 0x1p51;
    sums->bounds.size *= scale->factor;
    sums->bounds.unit *= lowest_bits(splat(scale->factor))[0];
    sums->alignment *= scale->factor;
    sums->depth = 2 * sums->depth + 16; /* for the roundings here, and for the E that D may hold */
    sums->is_scaled = true;
}

#endif
