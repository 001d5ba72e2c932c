/* From sums computed in double to the bytes of sum_result (numeric/interval.c).
 *
 * Terms are exact in a double, and nothing overflows or underflows there. With u = 2^-53, a sum in
 * which no term passes through more than `depth` additions is therefore within
 * depth * u * A / (1 - depth * u) of S, where A is the sum of the terms' sizes; and so is the
 * computed A of the true one. Here
 *
 *     rho = (depth + 16) * u * 1.01
 *
 * The 16 pays for the two addends, for a division, for the roundings of the bounds themselves,
 * and for the plain path's two in S - E. The 1.01 pays for the denominator and for using the
 * computed A, since depth is below 2^40. tests/unit/test_fast_edges.c has sums that would catch a
 * smaller rho. */
#ifndef REFOPS_FAST_SIMD_FINISH_H
#define REFOPS_FAST_SIMD_FINISH_H

#include "fast/simd/round.h"

/* The facts of a vector of sums, addends and division included. */
struct sum_vector {
    doubles total, total_without_bias;
    doubles size; /* A; without a row of sizes, a bound on it */
    doubles unit; /* q; without a row of units, a bound on it */
    doubles count, error;
    doubles divisor;
    masks exact;
    /* For a kernel that adds them to a stored sum. */
    doubles total_without_addends, residual, residual_error;
    double bias_error;
    bool only_exact_bias; /* no residual, and no error in the bias */
};

/* What is the same along a row. */
struct sum_setting {
    double rho;
    double margin; /* M and E are known within this part of themselves */
    double bias_unit, tiny;
    double steps;      /* k of the `depth` key; 0 without it */
    struct format acc; /* with the adder's eps */
    double alignment_eps;
};

INLINE bool has_errors(const struct sums *sums)
{
    return sums->rows.errors || sums->bias_error != 0 || !reading_is_exact(&sums->residual_reading);
}

INLINE struct sum_setting setting_of(const struct sums *sums, const struct numerics *numerics)
{
    struct sum_setting setting = {.rho = (sums->depth + 16) * 0x1p-53 * 1.01,
                                  .bias_unit = lowest_bits(splat(sums->bias))[0],
                                  .tiny = numerics->ftz ? numerics->acc->least_normal
                                                        : numerics->acc->least_subnormal,
                                  .acc = *numerics->acc};
    const struct adder adder = adder_of(numerics, sums->is_scaled);
    setting.acc.eps = adder.eps;
    setting.alignment_eps = adder.alignment_eps;
    /* A <= 2M, so M is off by at most 2 rho of itself, which leaves rho for E's own dozen
     * roundings. D is two sums here, and one of 3 roundings a term in the plain loop. */
    setting.margin = 3 * setting.rho;
    if (has_errors(sums))
        setting.margin += 2 * setting.rho + (sums->most_terms + 8) * 0x1p-52;
    if (numerics->depth)
        setting.steps = (double)(numerics->depth + (sums->divisors ? DIVISION_STEPS : 0));
    return setting;
}

/* A total that equals this is exact. */
INLINE doubles exact_zero(const struct sums *sums)
{
    return splat(sums->zeros_are_exact ? 0 : NAN);
}

/* Constants that make a quicker copy of the code. */
struct variant {
    bool intervals;
    bool simple; /* f32 results, from only totals, sizes, counts and a bias */
    bool sized;  /* there is a row of sizes */
};

INLINE struct sum_vector gather_sums(const struct sums *sums, const struct sum_setting *setting,
                                     int64_t column, struct variant variant)
{
    const bool simple = variant.simple, intervals = variant.intervals;
    const struct sum_rows *rows = &sums->rows;
    struct sum_vector v = {.total_without_bias = load(rows->totals + column), .divisor = splat(1)};
    v.total_without_addends = v.total_without_bias;
    v.bias_error = simple ? 0 : sums->bias_error;
    v.only_exact_bias = simple || (!sums->residuals && sums->bias_error == 0);
    v.size =
        (variant.sized ? load(rows->sizes + column) : splat(sums->bounds.size)) + fabs(sums->bias);
    v.unit = !simple && rows->units ? load(rows->units + column) : splat(sums->bounds.unit);
    v.unit = lesser(splat(setting->bias_unit), v.unit);
    if (intervals && variant.sized)
        v.count = load(rows->counts + column) + (double)(sums->bias != 0);
    if (!simple && intervals)
        v.error = (rows->errors ? load(rows->errors + column) : splat(0)) + sums->bias_error;
    if (!simple && sums->residuals) {
        const doubles residual = load(sums->residuals + column), size = magnitude(residual);
        v.total_without_bias += residual;
        v.size += size;
        v.unit = lesser(lowest_bits(residual), v.unit);
        v.count += only_if(residual != splat(0), splat(1));
        v.residual = residual;
        if (!reading_is_exact(&sums->residual_reading))
            v.residual_error = uncertainty_of(&sums->residual_reading, residual);
        v.error += v.residual_error;
    }
    v.total = v.total_without_bias + sums->bias;

    /* Every partial sum is a multiple of q, so it is a double if it is below 2^53 * q. */
    v.exact = (v.size < v.unit * 0x1p51) | (v.total == exact_zero(sums));

    /* An exact sum's quotient, rounded to a double, narrows as the true one does. For let t be a
     * value or tie of the dtype. Then t * divisor is a double, so a sum that differs from it does
     * so by more than 2^-53 of it, and the quotient cannot round onto t. */
    if (!simple && sums->divisors) {
        v.divisor = load(sums->divisors + column);
        v.total = v.total_without_bias = v.total / v.divisor;
        v.size /= v.divisor;
        v.unit /= v.divisor;
        v.error /= v.divisor;
        v.count += only_if(v.count > splat(0), splat(DIVISION_STEPS));
    }
    return v;
}

/* Where the sum surely does not collapse. If it did, q would be at least `quantum`, since
 * M < 2^p * q; and the sums in double would be exact, and so multiples of that. */
INLINE masks cannot_collapse(const struct sum_vector *v, const struct sum_setting *setting,
                             doubles least_m)
{
    const doubles quantum = greater(highest_bits(least_m) * setting->acc.eps, splat(setting->tiny));
    const doubles total = magnitude(v->total);
    return (nearest_multiple(total, quantum) != total) |
           (nearest_multiple(v->size, quantum) != v->size) |
           (least_m > splat(setting->acc.largest));
}

/* Where a sum whose M is at most `most_m` surely collapses, if it has no D and no odd divisor. */
INLINE masks must_collapse(const struct sums *sums, const struct sum_vector *v,
                           const struct sum_setting *setting, doubles most_m)
{
    return (v->unit >= splat(setting->tiny)) & (most_m < v->unit * (2 / setting->acc.eps)) &
           (splat(sums->alignment) < v->unit * (2 / setting->alignment_eps)) &
           (most_m * v->divisor <= splat(setting->acc.largest));
}

/* cannot_collapse, and what a row of units adds to that. */
INLINE masks never_collapses(const struct sums *sums, const struct sum_vector *v,
                             const struct sum_setting *setting, doubles least_m, bool simple)
{
    const masks never = cannot_collapse(v, setting, least_m);
    if (simple || !sums->rows.units)
        return never;
    return never | (v->unit < splat(setting->tiny)) | (least_m >= v->unit * (2 / setting->acc.eps));
}

/* E of a sum that does not collapse, and whose A is at most M. */
INLINE doubles sum_error(const struct sum_vector *v, const struct sum_setting *setting, doubles m,
                         bool simple)
{
    const double eps = setting->acc.eps;
    const doubles n = v->count;
    doubles error = multiply_add((n + 1) * eps * m, multiply_add(n, splat(eps), splat(1)),
                                 n * (2 * setting->tiny));
    if (!simple && setting->steps != 0) {
        const double k = setting->steps, part = (k + 1) * eps * (1 + k * eps);
        error = lesser(part * (v->size + v->error) + n * (2 * setting->tiny), error);
    }
    return (simple ? error : error + v->error) * BOUND_SLACK;
}

/* What a residual adds to one end of finite_result(), for a 16-bit sum. */
static doubles end_with_residual(const struct rounder *rounder, const struct sum_vector *v,
                                 double bias, doubles move, bool upper)
{
    const doubles far_bias = splat(upper ? bias + v->bias_error : bias - v->bias_error);
    const doubles far_residual =
        upper ? v->residual + v->residual_error : v->residual - v->residual_error;
    const doubles bare = stored_end(rounder, v->total_without_addends + move, upper);
    if (bias == 0)
        return result_end(rounder, sum_to_odd(bare, far_residual), upper);

    struct rounder carrier = *rounder;
    carrier.carries = true;
    const doubles before_residual =
        outermost(stored_end(rounder, v->total_without_addends + bias + move, upper),
                  result_end(&carrier, sum_to_odd(bare, far_bias), upper), upper);
    const doubles before_bias = result_end(&carrier, sum_to_odd(bare, far_residual), upper);
    return outermost(result_end(rounder, sum_to_odd(before_residual, far_residual), upper),
                     result_end(rounder, sum_to_odd(before_bias, far_bias), upper), upper);
}

/* `move` is -E or E, give or take the doubt in the total. */
INLINE doubles sum_end(const struct rounder *rounder, const struct sum_vector *v, double bias,
                       doubles move, bool upper)
{
    doubles end = result_end(rounder, v->total + move, upper);
    if (rounder->is_f32)
        return end;
    if (bias != 0) {
        const doubles early = stored_end(rounder, v->total_without_bias + move, upper);
        const doubles far_bias = splat(upper ? bias + v->bias_error : bias - v->bias_error);
        end = outermost(result_end(rounder, sum_to_odd(early, far_bias), upper), end, upper);
    }
    const masks has_residual = v->residual != splat(0);
    if (!any(has_residual))
        return end;
    return choose(has_residual,
                  outermost(end_with_residual(rounder, v, bias, move, upper), end, upper), end);
}

static struct ends moved_ends(const struct rounder *rounder, const struct sum_vector *v,
                              double bias, doubles by)
{
    return (struct ends){sum_end(rounder, v, bias, -by, false),
                         sum_end(rounder, v, bias, by, true)};
}

/* Joins `ends` with those of a kernel that stores the 16-bit sum in `early` and then adds the bias.
 */
INLINE struct ends with_late_bias(const struct rounder *rounder, struct ends ends,
                                  struct ends early, double bias)
{
    const doubles lo = sum_to_odd(early.lo, splat(bias)), hi = sum_to_odd(early.hi, splat(bias));
    const bool are_f32 = !any((to_f32(lo) != lo) | (to_f32(hi) != hi)); /* so one rounding or two */
    const struct ends late =
        are_f32 ? (struct ends){to_format(lo, &rounder->format, TIES_TO_EVEN),
                                to_format(hi, &rounder->format, TIES_TO_EVEN)}
                : (struct ends){stored_end(rounder, lo, false), stored_end(rounder, hi, true)};
    return (struct ends){lesser(late.lo, ends.lo), greater(late.hi, ends.hi)};
}

/* The ends of sums that collapse, which are f32 numbers and so are rounded only once. */
INLINE struct ends collapsed_ends(const struct rounder *rounder, const struct sum_vector *v,
                                  double bias)
{
    if (rounder->is_f32 && !rounder->flushes)
        return (struct ends){v->total, v->total};
    if (!is_plain_half(rounder) || !v->only_exact_bias)
        return moved_ends(rounder, v, bias, splat(0));
    const doubles value = to_format(v->total, &rounder->format, TIES_TO_EVEN);
    if (bias == 0)
        return (struct ends){value, value};
    const doubles early = to_format(v->total_without_bias, &rounder->format, TIES_TO_EVEN);
    return with_late_bias(rounder, (struct ends){value, value}, (struct ends){early, early}, bias);
}

/* The 16-bit value that every real within `width` of x narrows to, directly or through f32, which
 * moves it by at most 2^-14 of the spacing. Notes in `unclear` where a tie or overflow is that
 * near. The factor 2 is for the finer spacing below a power of two. */
INLINE doubles clear_of_ties(const struct format *format, doubles x, doubles width, masks *unclear)
{
    const doubles size = magnitude(x);
    const doubles spacing = greater(highest_bits(size), splat(format->least_normal)) * format->eps;
    const doubles nearest = nearest_multiple(size, spacing);
    const doubles reach = multiply_add(width, splat(2), magnitude(size - nearest));
    *unclear |= ~((reach < spacing * (0.5 - 0x1p-11)) & (size < splat(format->largest)));
    return with_sign(nearest, x);
}

/* total - E and total + E, each taken outward to an f32 number. */
INLINE struct ends f32_ends_between(doubles total, doubles least, doubles most)
{
    return (struct ends){
        agreed(to_f32_toward(total - most, false), to_f32_toward(total - least, false)),
        agreed(to_f32_toward(total + least, true), to_f32_toward(total + most, true))};
}

/* The ends for an E that, with the doubt in the total, is between `least` and `most`. */
INLINE struct ends ends_between(const struct rounder *rounder, const struct sum_vector *v,
                                double bias, doubles least, doubles most)
{
    if (is_simple(rounder))
        return (struct ends){value_between(rounder, v->total - most, v->total - least),
                             value_between(rounder, v->total + least, v->total + most)};
    if (is_simple_carrier(rounder))
        return f32_ends_between(v->total, least, most);
    if (is_nearest_half(rounder) && v->only_exact_bias && (!rounder->carries || bias == 0)) {
        const struct format *format = &rounder->format;
        const doubles width = most - least;
        masks unclear = {0};
        struct ends ends = {clear_of_ties(format, v->total - most, width, &unclear),
                            clear_of_ties(format, v->total + most, width, &unclear)};
        if (bias != 0) {
            const struct ends early = {
                clear_of_ties(format, v->total_without_bias - most, width, &unclear),
                clear_of_ties(format, v->total_without_bias + most, width, &unclear)};
            ends = with_late_bias(rounder, ends, early, bias);
        }
        if (!any(unclear)) /* of two operands, `joined` keeps the second's NaN */
            return rounder->carries ? joined(ends, f32_ends_between(v->total, least, most)) : ends;
    }
    const struct ends outer = moved_ends(rounder, v, bias, most);
    const struct ends inner = moved_ends(rounder, v, bias, least);
    return (struct ends){agreed(outer.lo, inner.lo), agreed(outer.hi, inner.hi)};
}

/* sum_error_bound at the least and the greatest that the facts can be. Both ends are monotone in
 * S and in E, so they are known where the two agree. */
INLINE struct ends finish_ends(const struct sums *sums, const struct sum_setting *setting,
                               const struct rounder *rounder, const struct sum_vector *v,
                               int64_t column, struct variant variant)
{
    const bool simple = variant.simple;
    const struct format *acc = &setting->acc;
    const double up = 1 + setting->margin, down = 1 - setting->margin;
    doubles m = (v->size + magnitude(v->total)) * 0.5; /* max(positive, negative) */
    masks possible = ~(masks){0};
    doubles transform_error = splat(0);
    if (!simple) {
        m += v->error;
        possible = (v->error == splat(0)) & (v->divisor == highest_bits(v->divisor));
        if (sums->transform_errors)
            transform_error = load(sums->transform_errors + column);
    }
    const doubles most_m = m * up;
    const masks collapses =
        possible & (transform_error == splat(0)) & must_collapse(sums, v, setting, most_m);
    if (!variant.sized || (!simple && !any(~collapses))) {
        const struct ends ends = collapsed_ends(rounder, v, sums->bias);
        return (struct ends){nan_if(~collapses, ends.lo), nan_if(~collapses, ends.hi)};
    }

    const doubles least_m = m * down, n = v->count;
    const masks never = ~possible | never_collapses(sums, v, setting, least_m, simple);
    const doubles error = sum_error(v, setting, m, simple);
    doubles least = only_if(never, error), most = only_if(~collapses, error);
    if (!simple) {
        least = greater(transform_error, least);
        most = greater(transform_error, most);
    }
    least *= down;
    most *= up;

    const doubles doubt = only_if(~collapses, v->size * setting->rho);
    struct ends ends = ends_between(rounder, v, sums->bias, least - doubt, most + doubt);

    /* A changes nothing while it is at most M. */
    const masks may_be_cut = ~collapses & (least_m < splat(sums->alignment)) & (n > splat(0));
    ends.lo = nan_if(may_be_cut, ends.lo);

    const masks may_overflow = ~((most_m + most) * v->divisor <= splat(acc->largest));
    if (!any(may_overflow))
        return ends;
    const masks unjudged = (least > splat(0)) & (least_m + least > splat(acc->largest));
    return (struct ends){choose(unjudged, splat(INFINITY), nan_if(may_overflow, ends.lo)),
                         choose(unjudged, splat(-INFINITY), nan_if(may_overflow, ends.hi))};
}

/* Sums of integers have no error, but their average may be a tie. */
INLINE struct ends integer_ends(const struct rounder *rounder, const struct sum_vector *v,
                                doubles value)
{
    if (!rounder->any_tie)
        return (struct ends){value, value};
    return (struct ends){nan_if(~v->exact, stored_end(rounder, v->total, false)),
                         stored_end(rounder, v->total, true)};
}

/* From column `first` on. The arguments are copies, which the stores cannot be thought to change.
 *
 * A total that is NaN leaves the value in doubt. One that is infinite is right, and leaves the ends
 * in doubt: without sizes because it does not collapse, and with them because its doubt is
 * infinite. */
INLINE bool finish_row(struct sums sums, struct sum_setting setting, const struct rounder *rounder,
                       struct result_row results, int first, struct variant variant)
{
    masks doubts = {0};
    for (int64_t column = first; column < results.count; column += LANES) {
        const struct sum_vector v = gather_sums(&sums, &setting, column, variant);
        const doubles doubt = only_if(~v.exact, v.size * setting.rho);
        const doubles value = value_between(rounder, v.total - doubt, v.total + doubt);
        store(results.value + column, value);
        doubts |= is_nan(value);
        if (!variant.intervals)
            continue;
        const struct ends ends = rounder->is_integer
                                     ? integer_ends(rounder, &v, value)
                                     : finish_ends(&sums, &setting, rounder, &v, column, variant);
        store(results.lo + column, ends.lo + 0.0);
        store(results.hi + column, ends.hi + 0.0);
        doubts |= is_nan(ends.lo) | is_nan(ends.hi);
    }
    return any(doubts);
}

#endif
