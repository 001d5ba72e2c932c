#include "numeric/numerics.h"

#include "core/error.h"
#include "core/names.h"
#include "core/reserved.h"
#include "numeric/margins.h"

#include <math.h>

refops_status numerics_resolve(struct numerics *numerics, const refops_options *options,
                               refops_error *error)
{
    static const struct format *const ACC[] = {&FORMAT_F32, &FORMAT_F16, &FORMAT_BF16};
    static const struct format *const OPERANDS[] = {NULL, &FORMAT_TF32, &FORMAT_BF16, &FORMAT_F16,
                                                    &FORMAT_TF32X3};

    if (!reserved_is_zero(options->reserved, sizeof options->reserved))
        return reserved_error("options", error);
    if (check_named("math", (int)options->math, (struct names){.list = MATH_NAMES}, error) ||
        check_named("round", (int)options->round, (struct names){.list = ROUND_NAMES}, error) ||
        check_named("nan", (int)options->nan, (struct names){.list = NAN_NAMES}, error) ||
        check_named("acc", (int)options->acc, (struct names){.list = ACC_NAMES}, error) ||
        check_named("operands", (int)options->operands, (struct names){.list = OPERANDS_NAMES},
                    error) ||
        check_named("transform", (int)options->transform, (struct names){.list = TRANSFORM_NAMES},
                    error) ||
        check_named("bound", (int)options->bound, (struct names){.list = BOUND_NAMES}, error))
        return REFOPS_BAD_INPUT;
    if (options->depth < 0)
        return bad_input(error, "depth: %d; it must be at least 1, or 0 for any", options->depth);
    if (options->acc_bits && (options->acc_bits < 4 || options->acc_bits > FORMAT_F32.precision))
        return bad_input(error, "acc_bits: %d; it must be from 4 to 24, or 0 for those of acc",
                         options->acc_bits);

    const bool any_tie = options->round == REFOPS_ROUND_NEAREST;
    *numerics = (struct numerics){
        .sequential = options->math == REFOPS_MATH_SEQUENTIAL,
        .round = any_tie ? TIES_TO_EVEN : (enum rounding)options->round,
        .nan = options->nan,
        .acc = ACC[options->acc],
        .saturates = options->saturate != 0,
        .proven_only = options->bound == REFOPS_BOUND_PROVEN,
    };
    if (!numerics->sequential) { /* which spells out every step, and leaves no such freedom */
        numerics->operands = OPERANDS[options->operands];
        numerics->any_tie = any_tie;
        numerics->ftz = options->ftz != 0;
        numerics->transform = options->transform;
        numerics->depth = options->depth;
        numerics->acc_bits = options->acc_bits < numerics->acc->precision ? options->acc_bits : 0;
    }
    return REFOPS_OK;
}

static double narrow_by(enum rounding rule, const struct dtype *type, double x)
{
    if (type->is_integer)
        return fmin(fmax(round_to_integer(x, rule), type->lowest), type->highest) + 0.0;
    if (type->format == &FORMAT_F32)
        return (float)x;
    return round_to_format(x, type->format, rule);
}

double narrow(const struct numerics *numerics, const struct dtype *type, double x)
{
    return narrow_by(numerics->round, type, x);
}

enum rounding end_rounding(const struct numerics *numerics, bool upper)
{
    if (!numerics->any_tie)
        return numerics->round;
    return upper ? TIES_UP : TIES_DOWN;
}

struct adder adder_of(const struct numerics *numerics, bool is_scaled)
{
    if (!numerics->acc_bits || is_scaled)
        return (struct adder){numerics->acc->eps, ALIGNMENT_EPS};
    const double eps = ldexp(1, 1 - numerics->acc_bits);
    return (struct adder){eps, eps};
}

double narrow_to_acc(const struct numerics *numerics, double x)
{
    if (numerics->acc == &FORMAT_F32)
        return (float)x;
    return round_to_format((float)x, numerics->acc, numerics->round);
}

struct range narrow_range(const struct numerics *numerics, const struct dtype *type,
                          struct range real)
{
    if (!range_has_numbers(real) || range_is_unjudged(real))
        return real;
    const enum rounding down = end_rounding(numerics, false), up = end_rounding(numerics, true);
    struct range stored = {narrow_by(down, type, real.lo), narrow_by(up, type, real.hi), real.nan};
    if (type->is_integer)
        return stored;
    if (type->format != &FORMAT_F32) {
        stored = range_with(stored, narrow_by(down, type, (float)real.lo));
        stored = range_with(stored, narrow_by(up, type, (float)real.hi));
    }
    if (numerics->ftz) {
        /* The least normal too: some processors flush a result before they round it up to that. */
        const double least_normal = type->format->least_normal;
        if (fabs(stored.lo) <= least_normal || fabs(stored.hi) <= least_normal)
            stored = range_with(stored, 0);
    }
    return stored;
}

struct range operand_range(const struct numerics *numerics, struct operand operand)
{
    const double x = operand.value;
    struct range range = range_of(x);
    if (!operand.view || operand.view->type->is_integer || !isfinite(x))
        return range;

    double least_normal = operand.view->type->format->least_normal;
    if (numerics->operands) {
        range.lo = round_to_format(x, numerics->operands, DOWNWARD);
        range.hi = round_to_format(x, numerics->operands, UPWARD);
        least_normal = fmax(least_normal, numerics->operands->least_normal);
    }
    return numerics->ftz && fabs(x) < least_normal ? range_with(range, 0) : range;
}

double operand_error(const struct numerics *numerics, const struct operand *x)
{
    if (!numerics->operands && !numerics->ftz)
        return 0;
    const struct range range = operand_range(numerics, *x);
    return isfinite(x->value) ? fmax(x->value - range.lo, range.hi - x->value) : 0;
}

double matrix_least_normal(const struct numerics *numerics, const struct dtype *type)
{
    if (type->is_integer)
        return 0;
    const double own = type->format == &FORMAT_F32 ? 0 : type->format->least_normal;
    return numerics->operands ? fmax(own, numerics->operands->least_normal) : own;
}

struct result result_single(double value)
{
    return (struct result){.value = value, .stored = range_of(value), .carried = range_of(value)};
}

struct result result_narrow(const struct numerics *numerics, const struct dtype *type, double exact,
                            struct range real)
{
    const struct range stored = narrow_range(numerics, type, real);
    struct result result = {narrow(numerics, type, exact), stored, stored, FAULT_NONE};
    if (!type->is_integer && range_has_numbers(real)) {
        result.carried =
            range_with(result.carried, round_to_format(real.lo, &FORMAT_F32, DOWNWARD));
        result.carried = range_with(result.carried, round_to_format(real.hi, &FORMAT_F32, UPWARD));
    }
    return result;
}

struct range range_under_nan_rule(const struct numerics *numerics, struct range range)
{
    if (!range.nan || range_is_unjudged(range) || numerics->nan == REFOPS_NAN_PROPAGATE)
        return range;
    if (numerics->nan == REFOPS_NAN_ANY)
        return range_unjudged();
    return range_with(range_between(range.lo, range.hi), -INFINITY);
}

static double clamp_number(double x, const refops_clamp *clamp)
{
    if (clamp->has_min && x < clamp->min)
        return clamp->min;
    return clamp->has_max && x > clamp->max ? clamp->max : x;
}

static struct range clamp_range(const struct numerics *numerics, struct range range,
                                const refops_clamp *clamp)
{
    if (clamp->has_min || numerics->nan == REFOPS_NAN_ANY)
        range = range_under_nan_rule(numerics, range);
    if (!range_has_numbers(range) || range_is_unjudged(range))
        return range;
    return (struct range){clamp_number(range.lo, clamp), clamp_number(range.hi, clamp), range.nan};
}

struct result result_clamp(const struct numerics *numerics, struct result result,
                           const refops_clamp *clamp)
{
    if (!clamp->has_min && !clamp->has_max)
        return result;
    if (isnan(result.value) && clamp->has_min && numerics->nan == REFOPS_NAN_IGNORE)
        result.value = -INFINITY;
    result.value = clamp_number(result.value, clamp);
    result.stored = clamp_range(numerics, result.stored, clamp);
    result.carried = clamp_range(numerics, result.carried, clamp);
    return result;
}

static refops_status resolve_bound(const char *key, double *bound, const struct dtype *type,
                                   refops_error *error)
{
    if (isnan(*bound))
        return bad_input(error, "%s: it must be a number, not NaN", key);
    if (!type->is_integer) {
        *bound = round_to_format(*bound, type->format, TIES_TO_EVEN);
        return REFOPS_OK;
    }
    if (*bound != floor(*bound))
        return bad_input(error, "%s: %g is no integer; it is in the stored units of %s", key,
                         *bound, type->name);
    *bound = fmin(fmax(*bound, type->lowest), type->highest);
    return REFOPS_OK;
}

refops_status clamp_resolve(refops_clamp *clamp, const struct dtype *type, refops_error *error)
{
    if ((!clamp->has_min && clamp->min != 0) || (!clamp->has_max && clamp->max != 0))
        return bad_input(error, "clamp: a bound is given, but its has_min or has_max is not set");
    if (clamp->has_min && clamp->has_max && clamp->min > clamp->max)
        return bad_input(error, "clamp_min: %g is above clamp_max=%g", clamp->min, clamp->max);
    if (clamp->has_min && resolve_bound("clamp_min", &clamp->min, type, error))
        return REFOPS_BAD_INPUT;
    return clamp->has_max ? resolve_bound("clamp_max", &clamp->max, type, error) : REFOPS_OK;
}
