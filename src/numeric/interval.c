#include "numeric/interval.h"

#include "numeric/margins.h"

#include <math.h>

/* With a depth of k, a term is rounded k + 1 times at most, its product included, and so the sum
 * loses no more than (k + 1) * eps * (1 + k * eps) of the terms' sizes. */
static double rounding_error(const struct numerics *numerics, const struct sum_facts *facts,
                             double eps, double m, double n)
{
    const double any_order = (n + 1) * eps * m * (1 + n * eps);
    if (!numerics->depth)
        return any_order;
    const double k = (double)(numerics->depth + (facts->largest_divisor ? DIVISION_STEPS : 0));
    const double size = facts->positive + facts->negative + facts->operand_error;
    return fmin(any_order, (k + 1) * eps * size * (1 + k * eps));
}

/* In any order, fused or not, rounded or truncated, one addition loses at most
 * eps * M * (1 + n * eps), the products together 2 * eps * M, and underflow `tiny` a step:
 *
 *     E = D + H + (n + 1) * eps * M * (1 + n * eps) + 2 * n * tiny
 *
 * That covers an adder that aligns a block of terms to M or less. One that aligns them to A cuts
 * up to 2^-23 * A from each, which is more by H = n * 2^-23 * max(A - M, 0) in all.
 *
 * tests/unit/oracle/test_interval.c sums in many orders and ways, and would catch a smaller E. */
struct error_bound sum_error_bound(const struct numerics *numerics, const struct sum_facts *facts)
{
    const struct format *acc = numerics->acc;
    const double d = facts->operand_error;
    struct error_bound bound = {
        .magnitude = fmax(facts->positive, facts->negative) + d,
        .terms = facts->terms + (facts->largest_divisor && facts->terms ? DIVISION_STEPS : 0),
        .adder = adder_of(numerics, facts->scale != 0),
        .tiny = numerics->ftz ? acc->least_normal : acc->least_subnormal,
    };
    const double m = bound.magnitude, n = (double)bound.terms;
    const double eps = bound.adder.eps, alignment_eps = bound.adder.alignment_eps;
    bound.cut = n * alignment_eps * fmax(facts->alignment - m, 0);

    /* Every partial sum is a multiple of q below 2^p * q, and so a number of the format.
     * At equality an adder that aligns its terms would drop a bit, and likewise at A. */
    bound.collapses = d == 0 && !facts->inexact_divisor && facts->unit >= bound.tiny &&
                      fmax(m, facts->undivided) <= acc->largest && m < 2 / eps * facts->unit &&
                      facts->alignment < 2 / alignment_eps * facts->unit;
    if (!bound.collapses)
        bound.error = BOUND_SLACK * (d + bound.cut + rounding_error(numerics, facts, eps, m, n) +
                                     2 * n * bound.tiny);

    /* A kernel that may use a transform may also sum directly. */
    if (facts->transform_error > bound.error) {
        bound.error = facts->transform_error;
        bound.collapses = false;
    }

    const double undivided = facts->undivided + bound.error * (double)facts->largest_divisor;
    bound.overflows = bound.error > 0 && fmax(m + bound.error, undivided) > acc->largest;
    if (numerics->error_cap > 0)
        bound.error = fmin(bound.error, numerics->error_cap);
    return bound;
}

static struct range around(double total, const struct sum_facts *facts, double error)
{
    return range_between(total - facts->may_lose - error, total + facts->may_gain + error);
}

/* A sum that was stored as `early`, plus an addend that a kernel may misread by `error`. */
static struct result add_late(const struct numerics *numerics, const struct dtype *type,
                              struct range early, double addend, double error)
{
    return result_narrow(
        numerics, type, 0,
        range_between(add_to_odd(early.lo, addend - error), add_to_odd(early.hi, addend + error)));
}

static struct result with_ends_of(struct result result, struct result other)
{
    result.stored = range_join(result.stored, other.stored);
    result.carried = range_join(result.carried, other.carried);
    return result;
}

/* Many kernels store a 16-bit sum, and add the bias or the residual to that. With both they may
 * take either last, and store before the other too. */
static struct result finite_result(const struct numerics *numerics, const struct dtype *type,
                                   const struct sum_facts *facts, const struct error_bound *bound)
{
    if (bound->overflows)
        return result_narrow(numerics, type, facts->total, range_unjudged());

    struct result result =
        result_narrow(numerics, type, facts->total, around(facts->total, facts, bound->error));
    if (type->format == &FORMAT_F32)
        return result;

    const struct {
        double value, error, total_without;
    } addends[] = {{facts->bias, facts->bias_error, facts->total_without_bias},
                   {facts->residual, facts->residual_error, facts->total_without_residual}};
    for (int last = 0, other = 1; last < 2; last++, other--) {
        if (addends[last].value == 0)
            continue;
        struct range early =
            narrow_range(numerics, type, around(addends[last].total_without, facts, bound->error));
        if (addends[other].value != 0) {
            const struct range bare = narrow_range(
                numerics, type, around(facts->total_without_addends, facts, bound->error));
            early = range_join(
                early,
                add_late(numerics, type, bare, addends[other].value, addends[other].error).carried);
        }
        result = with_ends_of(
            result, add_late(numerics, type, early, addends[last].value, addends[last].error));
    }
    return result;
}

/* Whether the finite terms may reach the infinity opposite to `infinity`, which gives NaN. */
static bool may_overflow_against(const struct numerics *numerics, const struct dtype *type,
                                 const struct sum_facts *facts, const struct error_bound *bound,
                                 double infinity)
{
    const double opposed = (infinity > 0 ? facts->negative : facts->positive) + bound->error;
    const double divisor = facts->largest_divisor ? (double)facts->largest_divisor : 1;
    const bool stored_first =
        (isinf(facts->bias) || isinf(facts->residual)) && opposed > type->format->largest;
    return opposed * divisor > numerics->acc->largest || stored_first;
}

static struct result exact_result(const struct numerics *numerics, const struct dtype *type,
                                  const struct sum_facts *facts)
{
    if (facts->has_nan || (facts->has_plus_inf && facts->has_minus_inf))
        return result_single(NAN);

    const struct error_bound bound = sum_error_bound(numerics, facts);
    struct result result;
    bool may_be_nan = facts->may_be_nan;
    if (facts->has_plus_inf || facts->has_minus_inf) {
        result = result_single(facts->has_plus_inf ? INFINITY : -INFINITY);
        may_be_nan |= may_overflow_against(numerics, type, facts, &bound, result.value);
    } else {
        result = finite_result(numerics, type, facts, &bound);
    }
    result.stored.nan |= may_be_nan;
    result.carried.nan |= may_be_nan;
    return result;
}

/* The sum is stored, and stored again after each addend. */
static double sequential_value(const struct numerics *numerics, const struct dtype *type,
                               const struct sum_facts *facts)
{
    const double stored = narrow(numerics, type, facts->running);
    const double biased = narrow(numerics, type, (float)(stored + facts->bias));
    return narrow(numerics, type, (float)(biased + facts->residual));
}

struct result sum_result(const struct numerics *numerics, const struct dtype *type,
                         const struct sum_facts *facts)
{
    const bool has_choice = facts->may_lose != 0 || facts->may_gain != 0;
    if (numerics->sequential && !has_choice)
        return result_single(sequential_value(numerics, type, facts));

    struct result result = exact_result(numerics, type, facts);
    if (numerics->sequential) {
        result.value = sequential_value(numerics, type, facts);
        result.stored = result.carried = range_with(result.stored, result.value);
    }
    if (isinf(facts->may_lose + facts->may_gain + facts->transform_error))
        result.stored = result.carried = range_unjudged();
    return result;
}
