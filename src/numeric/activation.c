#include "numeric/activation.h"

#include "numeric/margins.h"

#include <math.h>

double activation_exact(refops_fn act, double x)
{
    const struct activation *f = &FUNCTIONS[act].activation;
    if (!isfinite(x))
        return isnan(x) ? x : x > 0 ? f->at_plus_inf : f->at_minus_inf;
    const struct pair y = f->formula(pair_of(x));
    if (y.high == 0) /* a curve through the origin keeps the sign of a zero */
        return x == 0 && act != REFOPS_RELU ? x : y.high;
    return add_to_odd(y.high, y.low);
}

double activation_sequential(refops_fn act, double x)
{
    const struct activation *f = &FUNCTIONS[act].activation;
    return f->f32_steps && isfinite(x) ? f->f32_steps((float)x) : (float)activation_exact(act, x);
}

double activation_allowance(const struct numerics *numerics, refops_fn act, double x)
{
    const double allowance = ACTIVATION_EPS * numerics->acc->eps;
    switch (FUNCTIONS[act].activation.kernel_error) {
    case KERNEL_EXACT: break;
    case KERNEL_ABSOLUTE: return allowance;
    case KERNEL_PROPORTIONAL: return allowance * fabs(x);
    }
    return 0;
}

/* The function's exact values over x, whose ends give numbers. */
static struct range image(refops_fn act, struct range x)
{
    const struct activation *f = &FUNCTIONS[act].activation;
    struct range y = range_of(activation_exact(act, x.lo));
    if (x.hi != x.lo)
        y = range_with(y, activation_exact(act, x.hi));
    if (f->minimum.exists && x.lo < f->minimum.x && x.hi > f->minimum.x)
        y = range_with(y, f->minimum.y);
    y.nan = x.nan;
    return y;
}

static struct range gated_range(const struct numerics *numerics, refops_fn act, struct range x)
{
    if (x.hi == -INFINITY) /* -inf * 0 by the formula, 0 by cases */
        return range_with(range_of(0), NAN);
    if (x.lo == -INFINITY)
        return range_unjudged(); /* the allowance grows with |x| */
    if (x.lo == INFINITY)
        return x;

    /* Above 3, the function less its allowance rises, so a larger x cannot lower the low end. */
    struct range y = image(act, x);
    const double underflow = 2 * numerics->acc->least_normal;
    y.lo -= activation_allowance(numerics, act, fmax(fabs(x.lo), fmin(fabs(x.hi), 3))) + underflow;
    y.hi += activation_allowance(numerics, act, fmax(fabs(x.lo), fabs(x.hi))) + underflow;
    if (FUNCTIONS[act].activation.intermediate * x.hi > numerics->acc->largest)
        y.hi = INFINITY;
    return y;
}

struct range activation_range(const struct numerics *numerics, refops_fn act, struct range x)
{
    if (!range_has_numbers(x) || range_is_unjudged(x))
        return x;
    if (FUNCTIONS[act].activation.kernel_error == KERNEL_PROPORTIONAL)
        return gated_range(numerics, act, x);
    /* The ends are not held to the function's own bounds, which real kernels exceed. */
    const struct range y = image(act, x);
    const double allowance = activation_allowance(numerics, act, 0);
    return (struct range){y.lo - allowance, y.hi + allowance, y.nan};
}

static struct result relu_result(const struct numerics *numerics, struct result x)
{
    const bool ignored = isnan(x.value) && numerics->nan == REFOPS_NAN_IGNORE;
    x.value = ignored ? 0 : activation_exact(REFOPS_RELU, x.value);
    x.stored = activation_range(numerics, REFOPS_RELU, range_under_nan_rule(numerics, x.stored));
    x.carried = activation_range(numerics, REFOPS_RELU, range_under_nan_rule(numerics, x.carried));
    return x;
}

struct result result_activate(const struct numerics *numerics, const struct dtype *type,
                              refops_fn act, struct result x)
{
    if (!fn_is_inexact(act)) { /* the stored ends suffice */
        if (act == REFOPS_RELU)
            x = relu_result(numerics, x);
        x.value = narrow(numerics, type, x.value);
        x.stored = narrow_range(numerics, type, x.stored);
        x.carried = type->is_integer ? x.stored : range_join(x.carried, x.stored);
        return x;
    }

    if (!numerics->sequential)
        return result_narrow(numerics, type, activation_exact(act, x.value),
                             activation_range(numerics, act, x.carried));

    const double y = activation_sequential(act, x.value);
    if (FUNCTIONS[act].activation.steps_are_portable && range_is_single(x.carried))
        return result_single(narrow(numerics, type, y));
    return result_narrow(numerics, type, y,
                         range_with(activation_range(numerics, act, x.carried), y));
}
