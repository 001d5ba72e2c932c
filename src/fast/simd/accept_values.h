/* Accepting results of 16 bits or fewer without their intervals.
 *
 * Nearly every such result of a right kernel is the value itself, which its interval holds. All
 * that is then left to learn is whether the interval holds another number. Narrowing is monotone,
 * and changes only at ties. So it does not if E is less than the gap from S to the nearest tie, and
 * it does if E is more. A store may take another value, since it rounds to f32 first; but the
 * interval then holds this one too, and the own-data rule, which alone would care, is off. Without
 * that rule, any other result will do that is narrowed from a number within E of S.
 *
 * tests/unit/test_fast_ties.c puts sums on both sides of each limit. */
#ifndef REFOPS_FAST_SIMD_ACCEPT_VALUES_H
#define REFOPS_FAST_SIMD_ACCEPT_VALUES_H

#include "fast/simd/judge.h"

/* Totals among the numbers of the output, in its units. */
struct placing {
    doubles size, value;
    doubles gap;   /* to the nearest tie that changes the value */
    doubles doubt; /* in the gap; it pays for an f32 number's underflow too */
};

INLINE struct placing place_totals(const struct narrow_output *output, const struct sum_vector *v,
                                   double rho)
{
    const struct format *format = &output->format;
    const doubles x = v->total * output->factor, size = magnitude(x);
    const doubles power = greater(highest_bits(size), splat(format->least_normal));
    const doubles spacing = power * format->eps, nearest = nearest_multiple(size, spacing);
    /* Below a normal power of two, numbers lie twice as close. */
    const doubles to_finer = nan_if(power == splat(format->least_normal),
                                    multiply_add(spacing, splat(0.25), size - power));
    struct placing placing = {
        .size = size,
        .value = with_sign(nearest, x),
        .gap = lesser(to_finer, multiply_add(spacing, splat(0.5), -magnitude(size - nearest))),
        .doubt = multiply_add(v->size, splat(2 * rho * output->factor),
                              splat(FORMAT_F32.least_subnormal * output->factor))};
    if (output->has_relu) {
        placing.value = greater(placing.value, splat(0));
        placing.gap = choose(x < splat(0), size + format->least_subnormal / 2, placing.gap);
    }
    return placing;
}

/* Where the interval surely holds that value alone, and where surely others too. */
struct widths {
    masks single, open;
    doubles least; /* every number so near the total is within E of S */
};

/* For an E between `error.lo` and `error.hi`, give or take the margin. A total that may be on the
 * wrong side of a tie is left in doubt, since its value may not be that of S. */
INLINE struct widths compare_gaps(const struct narrow_output *output, double margin,
                                  const struct placing *at, struct ends error, masks is_exact)
{
    const double up = output->factor * (1 + margin) * (1 + output->slack);
    const doubles reach =
        multiply_add(error.hi, splat(up), multiply_add(at->size, splat(output->slack), at->doubt));
    const doubles least = multiply_add(error.lo, splat(output->factor * (1 - margin)), -at->doubt);
    const masks finite = at->size + reach < splat(output->format.largest);
    return (struct widths){finite & (reach < at->gap),
                           finite & (least > at->gap) & (is_exact | (at->doubt < at->gap)), least};
}

/* Whether some number within `least` of the total narrows to `got`. Those do that are less than
 * half a spacing from it, and between the two the spacing is finest at the smaller one. */
INLINE masks is_within_reach(const struct narrow_output *output, const struct placing *at,
                             doubles got, doubles least)
{
    const struct format *format = &output->format;
    const doubles size = magnitude(got);
    const doubles power =
        greater(highest_bits(lesser(size, at->size)), splat(format->least_normal));
    return (got * at->value > splat(0)) &
           (magnitude(size - at->size) < multiply_add(power, splat(format->eps / 2), least));
}

/* What a first look at a row's E takes from its most terms. */
struct first_look {
    double growth; /* E is at most D + growth * M + underflow + cut */
    double underflow, cut;
    bool uses_counts;
};

/* Ties are so close that an E twice too large would often leave a doubt, if n^1.5 eps is above a
 * hundredth of the output's own eps. */
INLINE struct first_look first_look_at(const struct sums *sums, const struct sum_setting *setting,
                                       const struct narrow_output *output)
{
    const double n = sums->most_terms, eps = setting->acc.eps;
    return (struct first_look){.growth = BOUND_SLACK * (n + 1) * eps * (1 + n * eps),
                               .underflow = BOUND_SLACK * n * 2 * setting->tiny,
                               .cut = BOUND_SLACK * n * setting->alignment_eps * sums->alignment,
                               .uses_counts = sums->rows.errors && !output->lacks_counts &&
                                              100 * n * sqrt(n) * eps > output->format.eps};
}

/* M is at most the sum of D and the size. Where there is a D the sum does not collapse, and with
 * its count E is known at once. */
INLINE struct ends rough_error(const struct first_look *look, const struct sum_setting *setting,
                               const struct sum_vector *v)
{
    if (look->uses_counts) {
        const doubles m = multiply_add(v->size + magnitude(v->total), splat(0.5), v->error);
        const doubles error = sum_error(v, setting, m, false);
        return (struct ends){only_if(v->error > splat(0), error), error + look->cut};
    }
    const doubles from_d = multiply_add(v->error, splat(BOUND_SLACK + look->growth),
                                        splat(look->underflow + look->cut));
    return (struct ends){v->error, multiply_add(v->size, splat(look->growth), from_d)};
}

/* With E as finish_ends has it. A sum that collapses is an f32 number with exact scales, so it has
 * one result even at a tie. Notes in `undecided` where it may collapse or not. */
INLINE struct widths look_closely(const struct sums *sums, const struct sum_setting *setting,
                                  const struct narrow_output *output, const struct sum_vector *v,
                                  const struct placing *at, masks *undecided)
{
    const doubles m = multiply_add(v->size + magnitude(v->total), splat(0.5), v->error);
    const doubles least_m = m * (1 - setting->margin), error = sum_error(v, setting, m, false);
    const doubles cut = v->count * (BOUND_SLACK * setting->alignment_eps) *
                        greater(sums->alignment - least_m, splat(0));
    const masks has_d = v->error > splat(0);
    const masks never = has_d | never_collapses(sums, v, setting, least_m, false);
    const masks always = ~has_d & must_collapse(sums, v, setting, m * (1 + setting->margin));
    struct widths widths = compare_gaps(
        output, setting->margin, at, (struct ends){only_if(never, error), error + cut}, v->exact);
    widths.single |= always;
    *undecided = ~(never | always);
    return widths;
}

INLINE struct acceptance accept_value_row(struct sums sums, struct sum_setting setting,
                                          struct narrow_output output, const double *got_cells,
                                          int count, int *columns)
{
    const struct first_look look = first_look_at(&sums, &setting, &output);
    struct acceptance found = {0};
    for (int column = 0; column < count; column += LANES) {
        const struct sum_vector v =
            gather_sums(&sums, &setting, column, (struct variant){true, false, true});
        const struct placing at = place_totals(&output, &v, setting.rho);
        const struct ends rough = rough_error(&look, &setting, &v);
        const doubles got = load(got_cells + column);
        /* This keeps M + E from overflowing `acc`. */
        const masks is_judged = v.size + rough.hi < splat(setting.acc.largest / 4);
        const masks right = (got == at.value) & is_judged;

        struct widths widths =
            compare_gaps(&output, setting.margin, &at, rough, v.total == exact_zero(&sums));
        unsigned single = lane_bits(right & widths.single), open = lane_bits(right & widths.open);
        const unsigned present = lane_bits(got != splat(ABSENT_RESULT));
        if (present & ~(single | open)) {
            masks undecided = {0};
            if (!output.lacks_counts)
                widths = look_closely(&sums, &setting, &output, &v, &at, &undecided);
            single |= lane_bits(right & widths.single);
            open |= lane_bits(right & widths.open);
            if (!output.is_screened)
                open |= lane_bits(is_judged & widths.open &
                                  is_within_reach(&output, &at, got, widths.least));
            undecided &= right;
            if (sums.is_scaled) /* where the unscaled sum may collapse or not */
                undecided |= is_nan(v.total);
            found.for_units += count_lanes(present & ~single & lane_bits(undecided));
            found.doubts = list_lanes(present & ~(single | open), column, columns, found.doubts);
        }
        found.single += count_lanes(single);
        found.open += count_lanes(open);
    }
    return found;
}

static struct acceptance accept_values(const struct sums *given, const struct numerics *numerics,
                                       const struct narrow_output *output, const double *got,
                                       int count, int *columns)
{
    const struct sum_setting setting = setting_of(given, numerics);
    if (given->residuals || given->rows.units || output->has_relu)
        return accept_value_row(*given, setting, *output, got, count, columns);
    /* A quicker copy of the code, in which these are constants. */
    struct sums sums = *given;
    struct narrow_output bare = *output;
    sums.residuals = sums.divisors = sums.rows.units = NULL;
    bare.has_relu = false;
    return accept_value_row(sums, setting, bare, got, count, columns);
}

#endif
