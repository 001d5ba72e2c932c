/* Picks the quickest code that can finish a row of sums. The bounds are those of finish.h. */
#ifndef REFOPS_FAST_SIMD_FINISH_ROWS_H
#define REFOPS_FAST_SIMD_FINISH_ROWS_H

#include "fast/simd/finish.h"

/* The commonest rows, f32 from totals and bounds alone, with all that is the same along the row
 * decided once. False if it could not settle them all. */
INLINE bool finish_at_once(const struct sums *sums, const struct sum_setting *setting,
                           struct result_row results, bool intervals)
{
    const double *totals = sums->rows.totals;
    const double bias = sums->bias, size = sums->bounds.size + fabs(bias);
    const double unit =
        sums->bounds.unit < setting->bias_unit ? sums->bounds.unit : setting->bias_unit;
    const double doubt = size < unit * 0x1p51 ? 0 : size * setting->rho;
    const double most_m = size * (1 + setting->margin);
    const bool collapses = unit >= setting->tiny && most_m < unit * (2 / setting->acc.eps) &&
                           most_m <= setting->acc.largest;
    /* A larger doubt cannot have its bounds round to -0 and +0, which compare equal. */
    if (intervals ? !collapses : doubt != 0 && doubt < 0x1p-140)
        return false;

    ints differences = {0};
    for (int64_t column = 0; column < results.count; column += LANES) {
        const doubles total = load(totals + column) + bias;
        if (intervals) {
            differences |= (ints)(to_floats(total * 0.0) != (floats){0});
            store(results.value + column, total);
            store(results.lo + column, total);
            store(results.hi + column, total);
        } else {
            const floats value = to_floats(total - doubt);
            differences |= (ints)(value != to_floats(total + doubt));
            store(results.value + column, from_floats(value));
        }
    }
    return !any(from_ints(differences) != splat(0));
}

INLINE bool finish_simply(const struct sums *sums, const struct sum_setting *setting,
                          const struct result_row *results, bool intervals)
{
    if (sums->rows.sizes)
        return finish_row(*sums, *setting, &SIMPLE_ROUNDER, *results,
                          (struct variant){intervals, true, true});
    return !finish_at_once(sums, setting, *results, intervals) &&
           finish_row(*sums, *setting, &SIMPLE_ROUNDER, *results,
                      (struct variant){intervals, true, false});
}

static bool finish_sums(const struct sums *sums, const struct narrowing *how,
                        const struct result_row *results)
{
    const struct numerics *numerics = how->numerics;
    const bool has_errors = sums->rows.errors || sums->bias_error != 0 ||
                            (sums->residuals && sums->flush_residuals_below != 0);
    struct sum_setting setting = {.rho = (sums->depth + 16) * 0x1p-53 * 1.01,
                                  .bias_unit = lowest_bits(splat(sums->bias))[0],
                                  .tiny = numerics->ftz ? numerics->acc->least_normal
                                                        : numerics->acc->least_subnormal,
                                  .acc = *numerics->acc};
    /* A <= 2M, so M is off by at most 2 rho of itself, which leaves rho for E's own dozen
     * roundings. D is two sums here, and one of 3 roundings a term in the plain loop. */
    setting.margin = 3 * setting.rho;
    if (has_errors)
        setting.margin += 2 * setting.rho + (sums->most_terms + 8) * 0x1p-52;

    const struct rounder rounder = rounder_of(how);
    const bool simple = is_simple(&rounder) && !has_errors && !sums->rows.units &&
                        !sums->residuals && !sums->transform_errors && !sums->divisors;
    if (simple)
        return results->lo ? finish_simply(sums, &setting, results, true)
                           : finish_simply(sums, &setting, results, false);
    const bool sized = sums->rows.sizes != NULL;
    if (results->lo)
        return finish_row(*sums, setting, &rounder, *results, (struct variant){true, false, sized});
    return finish_row(*sums, setting, &rounder, *results, (struct variant){false, false, sized});
}

#endif
