/* Picks the quickest code that can finish a row of sums. The bounds are those of finish.h. */
#ifndef REFOPS_FAST_SIMD_FINISH_ROWS_H
#define REFOPS_FAST_SIMD_FINISH_ROWS_H

#include "fast/simd/round_bounds.h"

/* A row of the commonest kind: from only totals, sizes, counts and a bias, to nearest. With sizes
 * and intervals it may have errors too. */
struct common_row {
    const struct sums *sums;
    const struct sum_setting *setting;
    struct result_row results;
    bool intervals, sized;
    const struct format *half; /* NULL for f32 */
    bool carries; /* the ends go outward to f32 numbers; only with intervals, and not with `half` */
    bool adds_late; /* a 16-bit row with intervals has a bias, which a kernel could add late */
};

/* finish_exact and finish_inexact go on from `column`. They return the first column of a vector
 * that they cannot settle, or one past the row. */

/* For sums that are exact; and that collapse, if intervals are wanted. */
INLINE int finish_exact(struct common_row row, int column)
{
    const double *totals = row.sums->rows.totals, bias = row.sums->bias;
    const struct format half = row.half ? *row.half : (struct format){0};
    for (; column < row.results.count; column += LANES) {
        const doubles total = load(totals + column) + bias;
        if (any(~is_finite(total)))
            break;
        const doubles value = row.half        ? to_format(total, &half, TIES_TO_EVEN)
                              : row.intervals ? total
                                              : to_f32(total);
        store(row.results.value + column, value);
        if (row.intervals) {
            store(row.results.lo + column, row.half ? value + 0.0 : value);
            store(row.results.hi + column, row.half ? value + 0.0 : value);
        }
    }
    return column;
}

/* While a size plus twice D is at most this, neither M + E nor a value in f32 overflows. */
INLINE double largest_size_for(struct common_row row)
{
    const double n = row.sums->most_terms, eps = row.setting->acc.eps;
    return row.intervals ? (row.setting->acc.largest - 4 * n * row.setting->tiny) /
                               (2 + 2 * (n + 1) * eps * (1 + n * eps))
                         : 0x1p127;
}

/* For sums that are not known to be exact. Their bounds are never reached, since rho has room.
 *
 * Bounds are more than 2^-49 of the size apart. If they round alike in f32, they are therefore
 * above 2^-26 of it, and so normal from a size of 2^-99 on.
 *
 * E is that of finish_ends, unless the sum collapses. It does not if it has a D or the total is no
 * f32 number, and that makes no difference if both ends round alike. */
INLINE int finish_inexact(struct common_row row, int column)
{
    const struct sum_rows rows = row.sums->rows;
    const struct result_row results = row.results;
    const struct format half = row.half ? *row.half : (struct format){0};
    const uint64_t spare = spare_bits(row.half ? half.precision : 24);
    const double bias = row.sums->bias, bias_size = fabs(bias), rho = row.setting->rho;
    const double eps = row.setting->acc.eps, two_tiny = 2 * row.setting->tiny;
    const double up = BOUND_SLACK * (1 + row.setting->margin),
                 down = BOUND_SLACK * (1 - row.setting->margin);
    const double row_size = row.sums->bounds.size + bias_size, largest = largest_size_for(row);
    const double least_size = fmax(0x1p-99, 4 * row.sums->alignment); /* so that M is above A */
    const doubles zero = exact_zero(row.sums);
    if (!row.sized && !(row_size >= 0x1p-99 && row_size <= largest))
        return column;

    for (; column < results.count; column += LANES) {
        const doubles total = load(rows.totals + column) + bias;
        const doubles size = row.sized ? load(rows.sizes + column) + bias_size : splat(row_size);
        const doubles doubt = size * rho;
        words differences = {0};
        const masks is_zero = total == zero;
        const doubles by_value = only_if(~is_zero, doubt);
        const doubles value =
            round_patterns(total - by_value, total + by_value, spare, &differences);
        store(results.value + column, value);
        /* NaN if the total is not finite. One that scale_products left in doubt has a size. */
        differences |= (words)(total - total); /* NOLINT(misc-redundant-expression) */
        const doubles d = row.intervals && rows.errors ? load(rows.errors + column) : splat(0);
        const doubles reach = row.intervals ? multiply_add(d, splat(2), size) : size;
        masks fine =
            row.sized ? (size >= splat(least_size)) & (reach <= splat(largest)) : ~(masks){0};
        if (row.half)
            fine &= is_normal_in(&half, value) | is_zero;
        if (row.intervals) {
            const doubles n = load(rows.counts + column) + (double)(bias != 0);
            const doubles twice_m = reach + magnitude(total);
            const doubles error = multiply_add(
                multiply_add(n, splat(eps / 2), splat(eps / 2)) * twice_m,
                multiply_add(n, splat(eps), splat(1)), multiply_add(n, splat(two_tiny), d));
            const struct ends by = {error * down, error * up};
            const masks has_width = (masks)(((words)total & spare_bits(24)) != 0) | (d > splat(0));
            struct ends ends =
                row.half ? half_ends(&half, total, by, doubt, &differences, &fine)
                         : round_ends(total, loosened(by, doubt), spare, row.carries, &differences);
            fine &= row.half ? has_width | (ends.lo == ends.hi) : has_width;
            if (row.adds_late) {
                const struct ends early =
                    half_ends(&half, load(rows.totals + column), by, doubt, &differences, &fine);
                fine &= has_width | (early.lo == early.hi);
                ends = joined(ends,
                              (struct ends){add_late(&half, early.lo, bias, &differences, &fine),
                                            add_late(&half, early.hi, bias, &differences, &fine)});
            }
            store(results.lo + column, ends.lo);
            store(results.hi + column, ends.hi);
        }
        fine |= reach == splat(0); /* a sum with no terms, where all the above is 0 */
        if (lane_bits(fine & (masks)((differences & ~spare) == 0)) != (1U << LANES) - 1)
            break;
    }
    return column;
}

/* Whether the row's bounds alone show what finish_exact needs. */
INLINE bool bounds_are_enough(struct common_row row)
{
    const struct sum_setting *setting = row.setting;
    const struct term_bounds bounds = row.sums->bounds;
    const double size = bounds.size + fabs(row.sums->bias), most_m = size * (1 + setting->margin);
    const double unit = bounds.unit < setting->bias_unit ? bounds.unit : setting->bias_unit;
    if (!row.intervals)
        return size < unit * 0x1p51;
    return unit >= setting->tiny && most_m < unit * (2 / setting->acc.eps) &&
           most_m <= setting->acc.largest &&
           row.sums->alignment < unit * (2 / setting->alignment_eps);
}

/* The code for any row, from column `first` on. */
static bool finish_any(const struct sums *sums, const struct sum_setting *setting,
                       const struct rounder *rounder, struct result_row results, int first)
{
    const bool sized = sums->rows.sizes != NULL;
    if (results.lo && sized && is_simple(rounder)) /* as for averages, and pooling's gradients */
        return finish_row(*sums, *setting, &SIMPLE_ROUNDER, results, first,
                          (struct variant){true, false, true});
    if (results.lo)
        return finish_row(*sums, *setting, rounder, results, first,
                          (struct variant){true, false, sized});
    return finish_row(*sums, *setting, rounder, results, first,
                      (struct variant){false, false, sized});
}

/* What the quick loops stop at goes to finish_row, in longer stretches while they get nowhere. */
INLINE bool finish_in_turns(struct common_row row, const struct rounder *rounder)
{
    const bool exact = !row.sized && bounds_are_enough(row);
    const int count = row.results.count;
    bool doubts = false;
    for (int column = 0, stretch = LANES; column < count;) {
        int stop = column;
        if (exact)
            stop = finish_exact(row, column);
        else if (row.sized || !row.intervals)
            stop = finish_inexact(row, column);
        if (stop >= count)
            break;
        stretch = stop < column + 4 * LANES ? 2 * stretch : LANES;
        struct result_row part = row.results;
        part.count = column = stop + stretch < count ? stop + stretch : count;
        doubts |= row.half || row.carries || row.sums->rows.errors
                      ? finish_any(row.sums, row.setting, rounder, part, stop)
                      : finish_row(*row.sums, *row.setting, &SIMPLE_ROUNDER, part, stop,
                                   (struct variant){row.intervals, true, row.sized});
    }
    return doubts;
}

INLINE bool finish_common(const struct sums *sums, const struct sum_setting *setting,
                          const struct rounder *rounder, struct result_row results, bool is_half)
{
    const struct format *half = is_half ? &rounder->format : NULL;
    if (results.lo && sums->rows.sizes)
        return finish_in_turns(
            (struct common_row){sums, setting, results, true, true, half, false, false}, rounder);
    if (results.lo)
        return finish_in_turns(
            (struct common_row){sums, setting, results, true, false, half, false, false}, rounder);
    if (sums->rows.sizes)
        return finish_in_turns(
            (struct common_row){sums, setting, results, false, true, half, false, false}, rounder);
    return finish_in_turns(
        (struct common_row){sums, setting, results, false, false, half, false, false}, rounder);
}

/* Before a chain's stages. Only the ends differ from those of finish_common. */
static bool finish_carried(const struct sums *sums, const struct sum_setting *setting,
                           const struct rounder *rounder, struct result_row results)
{
    if (sums->rows.sizes)
        return finish_in_turns(
            (struct common_row){sums, setting, results, true, true, NULL, true, false}, rounder);
    return finish_in_turns(
        (struct common_row){sums, setting, results, true, false, NULL, true, false}, rounder);
}

static bool finish_sums(const struct sums *sums, const struct narrowing *how,
                        const struct result_row *results)
{
    const struct numerics *numerics = how->numerics;
    const struct sum_setting setting = setting_of(sums, numerics);
    struct rounder rounder = rounder_of(how);
    rounder.carries &= results->lo != NULL; /* which changes only the ends */
    const bool sized_ends = results->lo && sums->rows.sizes;
    const bool common = (sized_ends || !sums->rows.errors) && sums->bias_error == 0 &&
                        reading_is_exact(&sums->residual_reading) && !numerics->depth &&
                        !sums->rows.units && !sums->residuals && !sums->transform_errors &&
                        !sums->divisors && !rounder.is_integer;
    /* The carried ends of an f32 sum that collapses are the stored ones. */
    const bool carries_nothing = rounder.is_f32 && !rounder.flushes && !sized_ends;
    if (common && (is_simple(&rounder) || carries_nothing))
        return finish_common(sums, &setting, &rounder, *results, false);
    if (common && is_simple_carrier(&rounder))
        return finish_carried(sums, &setting, &rounder, *results);
    if (common && is_plain_half(&rounder) && (!results->lo || sums->bias == 0))
        return finish_common(sums, &setting, &rounder, *results, true);
    if (common && is_plain_half(&rounder) && sized_ends)
        return finish_in_turns(
            (struct common_row){sums, &setting, *results, true, true, &rounder.format, false, true},
            &rounder);
    return finish_any(sums, &setting, &rounder, *results, 0);
}

#endif
