#include "verify/statistics.h"

#include "core/integer.h"
#include "numeric/interval.h"
#include "verdict/sample.h"

#include <math.h>

/* The plain loop computes the sample, so a layer with long sums gets a smaller one. */
enum { LARGEST_SAMPLE = 4096, SMALLEST_SAMPLE = 512, SAMPLE_TERMS = 2000000 };

/* Correct kernels have stayed below 1.2 and 0.35. */
enum { FEWEST_ELEMENTS = 256 };
static const double RMS_LIMIT = 2, DRIFT_LIMIT = 0.5;

static bool applies(const struct problem *problem)
{
    const struct numerics *numerics = &problem->numerics;
    const struct dtype *type = problem_output(problem)->type;
    const bool told_to_truncate = numerics->round == TOWARD_ZERO && type->format != &FORMAT_F32;
    return problem->op->convolves && !problem->op->pools && !type->is_integer &&
           problem->conv.params.act == REFOPS_IDENTITY && !numerics->sequential &&
           numerics->acc == &FORMAT_F32 && !numerics->operands &&
           numerics->transform == REFOPS_TRANSFORM_NONE && !told_to_truncate;
}

static double ulp(const struct format *format, double x)
{
    return ldexp(format->eps, ilogb(fmax(fabs(x), format->least_normal)));
}

/* V = 2^-48 * n * (sum t^2 + S^2), plus (ulp(S)^2 + ulp(S0)^2) / 12 for a 16-bit output. */
static double variance(const struct dtype *type, const struct sum_facts *facts, double tiny)
{
    const double n = (double)facts->terms, total = facts->total;
    const double summing = n * (0x1p-48 * (facts->squares + total * total) + tiny * tiny);
    if (type->format == &FORMAT_F32)
        return summing;
    const double with_bias = ulp(type->format, total);
    const double without = ulp(type->format, facts->total_without_bias);
    return summing + (with_bias * with_bias + without * without) / 12;
}

/* z = (got - S) / sqrt(V), with the sign that is positive away from zero. NaN for an element that
 * says nothing about rounding errors: exact, not finite, clamped or flushed. */
static double standard_error(const struct conv *conv, const struct view *got, const int64_t *at)
{
    const struct dtype *type = conv_output(conv)->type;
    const struct sum_facts facts = conv_facts(conv, at, NULL);
    const struct error_bound bound = sum_error_bound(&conv->numerics, &facts);
    const refops_clamp *clamp = &conv->params.clamp;
    const double result = view_get(got, at);
    const bool clamped = (clamp->has_min && fmin(facts.total, result) <= clamp->min) ||
                         (clamp->has_max && fmax(facts.total, result) >= clamp->max);
    const bool flushed = conv->numerics.ftz && (facts.operand_error > 0 ||
                                                fabs(facts.total) < type->format->least_normal);
    if (!isfinite(result) || facts.has_nan || facts.has_plus_inf || facts.has_minus_inf ||
        bound.overflows || bound.error == 0 || clamped || flushed)
        return NAN;
    const double z = (result - facts.total) / sqrt(variance(type, &facts, bound.tiny));
    return facts.total < 0 ? -z : z;
}

struct statistics statistics_measure(const struct problem *problem, const struct view *got,
                                     int64_t most)
{
    const int64_t total = view_count(got);
    const int64_t affordable =
        max64(SAMPLE_TERMS / sample_terms_per_element(problem), SMALLEST_SAMPLE);
    const int64_t count = min64(min64(total, most), min64(affordable, LARGEST_SAMPLE));
    if (!applies(problem) || count < FEWEST_ELEMENTS)
        return (struct statistics){0};

    int64_t used = 0;
    double sum = 0, squares = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t at[REFOPS_MAX_RANK] = {0};
        shape_unravel(&got->dims, sample_position(total, count, i), at);
        const double z = standard_error(&problem->conv, got, at);
        if (isnan(z))
            continue;
        used++;
        sum += z;
        squares += z * z;
    }
    if (used < FEWEST_ELEMENTS)
        return (struct statistics){0};
    const double rms = sqrt(squares / (double)used), drift = sum / (double)used;
    return (struct statistics){used, rms, drift, rms > RMS_LIMIT || fabs(drift) > DRIFT_LIMIT};
}

bool statistics_intervals_are_weak(const struct problem *problem, int64_t most)
{
    /* Only long sums get wide intervals. A maximum's gradient may be 0 by a legal choice. */
    if (!problem->op->convolves &&
        !(problem->op->pools && problem->pool.params.mode != REFOPS_POOL_MAX))
        return false;
    const struct view *output = problem_output(problem);
    const int64_t total = view_count(output), count = min64(min64(total, most), 32);
    int64_t non_zero = 0, may_be_zero = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t at[REFOPS_MAX_RANK] = {0};
        shape_unravel(&output->dims, sample_position(total, count, i), at);
        const struct result result = problem_element(problem, output->role, at, NULL);
        non_zero += result.value != 0;
        may_be_zero += result.value != 0 && range_accepts(result.stored, 0);
    }
    return 2 * may_be_zero > non_zero;
}
