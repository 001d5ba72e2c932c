/* Picks the quickest code that can finish a row of sums. The bounds are those of finish.h. */
#ifndef REFOPS_FAST_SIMD_FINISH_ROWS_H
#define REFOPS_FAST_SIMD_FINISH_ROWS_H

#include "fast/simd/finish.h"

/* The next two are for the commonest rows, those of a simple variant. Each goes on from `column`
 * and returns the first column of a vector that it cannot settle, or one past the row. */

/* For sums that are exact; and that collapse, if intervals are wanted. */
INLINE int finish_exact(const struct sums *sums, struct result_row results, int column,
                        bool intervals)
{
    const double *totals = sums->rows.totals, bias = sums->bias;
    for (; column < results.count; column += LANES) {
        const doubles total = load(totals + column) + bias;
        if (any(~is_finite(total)))
            break;
        store(results.value + column, intervals ? total : to_f32(total));
        if (intervals) {
            store(results.lo + column, total);
            store(results.hi + column, total);
        }
    }
    return column;
}

/* The bits that a double has beyond an f32's. */
static const uint64_t SPARE_BITS = ((uint64_t)1 << 29) - 1;

/* Rounds every real strictly between two bounds to f32, by their patterns. Notes in `differences`
 * the bits in which they round apart. It is for f32's normal range only. */
INLINE doubles round_patterns(doubles least, doubles most, words *differences)
{
    const words a = (words)least + (SPARE_BITS + 1) / 2, b = (words)most + (SPARE_BITS + 1) / 2;
    *differences |= a ^ b;
    return (doubles)(a & ~SPARE_BITS);
}

/* For sums that are not known to be exact. Their bounds are never reached, since rho has room.
 *
 * Bounds that round alike are more than 2^-49 of the size apart, and so above 2^-26 of it: from
 * a size of 2^-99 on they are normal in f32. A total with spare bits is no f32 number, and so does
 * not collapse. E is that of finish_ends. */
INLINE int finish_inexact(const struct sums *sums, const struct sum_setting *setting,
                          struct result_row results, int column, struct variant variant)
{
    const struct sum_rows rows = sums->rows;
    const double bias = sums->bias, bias_size = fabs(bias), rho = setting->rho;
    const double eps = setting->acc.eps, slack = 1 + 0x1p-20, two_tiny = 2 * setting->tiny;
    const double up = slack * (1 + setting->margin), down = slack * (1 - setting->margin);
    const double most_n = sums->most_terms;
    const double largest = variant.intervals ? (setting->acc.largest - 2 * most_n * two_tiny) /
                                                   (2 + 2 * (most_n + 1) * eps * (1 + most_n * eps))
                                             : 0x1p127;
    const double row_size = sums->bounds.size + bias_size;
    if (!variant.sized && !(row_size >= 0x1p-99 && row_size <= largest))
        return column;

    for (; column < results.count; column += LANES) {
        const doubles total = load(rows.totals + column) + bias;
        const doubles size =
            variant.sized ? load(rows.sizes + column) + bias_size : splat(row_size);
        const doubles doubt = size * rho;
        words differences = {0};
        masks fine =
            variant.sized ? (size >= splat(0x1p-99)) & (size <= splat(largest)) : is_finite(total);
        store(results.value + column, round_patterns(total - doubt, total + doubt, &differences));
        if (variant.intervals) {
            const doubles n = load(rows.counts + column) + (double)(bias != 0);
            const doubles twice_m = size + magnitude(total);
            const doubles error =
                multiply_add(multiply_add(n, splat(eps / 2), splat(eps / 2)) * twice_m,
                             multiply_add(n, splat(eps), splat(1)), n * two_tiny);
            const doubles least = multiply_add(error, splat(down), -doubt);
            const doubles most = multiply_add(error, splat(up), doubt);
            store(results.lo + column, round_patterns(total - most, total - least, &differences));
            store(results.hi + column, round_patterns(total + least, total + most, &differences));
            fine &= (masks)(((words)total & SPARE_BITS) != 0);
        }
        if (any(~(fine & (masks)((differences & ~SPARE_BITS) == 0))))
            break;
    }
    return column;
}

/* Whether the row's bounds alone show what finish_exact needs. */
INLINE bool row_is_exact(const struct sums *sums, const struct sum_setting *setting, bool intervals)
{
    const double size = sums->bounds.size + fabs(sums->bias), most_m = size * (1 + setting->margin);
    const double unit =
        sums->bounds.unit < setting->bias_unit ? sums->bounds.unit : setting->bias_unit;
    if (!intervals)
        return size < unit * 0x1p51;
    return unit >= setting->tiny && most_m < unit * (2 / setting->acc.eps) &&
           most_m <= setting->acc.largest;
}

/* What the quick loops stop at goes to finish_row, in longer spans while they get nowhere. */
INLINE bool finish_in_turns(const struct sums *sums, const struct sum_setting *setting,
                            const struct result_row *results, struct variant variant)
{
    const bool exact = !variant.sized && row_is_exact(sums, setting, variant.intervals);
    bool doubts = false;
    for (int column = 0, span = LANES; column < results->count;) {
        int stop = column;
        if (exact)
            stop = finish_exact(sums, *results, column, variant.intervals);
        else if (variant.sized || !variant.intervals)
            stop = finish_inexact(sums, setting, *results, column, variant);
        if (stop >= results->count)
            break;
        span = stop < column + 4 * LANES ? 2 * span : LANES;
        struct result_row part = *results;
        part.count = column = stop + span < part.count ? stop + span : part.count;
        doubts |= finish_row(*sums, *setting, &SIMPLE_ROUNDER, part, stop, variant);
    }
    return doubts;
}

INLINE bool finish_simply(const struct sums *sums, const struct sum_setting *setting,
                          const struct result_row *results, bool intervals)
{
    if (sums->rows.sizes)
        return finish_in_turns(sums, setting, results, (struct variant){intervals, true, true});
    return finish_in_turns(sums, setting, results, (struct variant){intervals, true, false});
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
        return finish_row(*sums, setting, &rounder, *results, 0,
                          (struct variant){true, false, sized});
    return finish_row(*sums, setting, &rounder, *results, 0, (struct variant){false, false, sized});
}

#endif
