#include "numeric/activation.h"

#include "core/error.h"
#include "numeric/margins.h"

#include <math.h>

refops_status alpha_resolve(refops_fn fn, double *alpha, refops_error *error)
{
    const float usual = FUNCTIONS[fn].activation.alpha;
    if (*alpha != 0 && usual == 0)
        return bad_input(error, "alpha: %s has none; it is for leaky_relu and elu",
                         FUNCTIONS[fn].name);
    if (*alpha != 0 && !(*alpha >= 0x1p-40 && *alpha <= 0x1p12))
        return bad_input(error,
                         "alpha: %g; it must be from 2^-40 to 4096. For 0 use relu, and for any "
                         "other slope prelu",
                         *alpha);
    *alpha = *alpha != 0 ? (float)*alpha : usual;
    return REFOPS_OK;
}

struct act act_of(refops_fn fn, double alpha, const struct numerics *numerics,
                  const struct dtype *type)
{
    const float usual = FUNCTIONS[fn].activation.alpha;
    if (usual == 0)
        return (struct act){fn, 1, 1, 1};
    alpha = alpha != 0 ? alpha : usual;
    struct range held = range_of(alpha);
    if (!numerics->sequential && type->format) {
        held = range_with(held, round_to_format(alpha, numerics->acc, TIES_TO_EVEN));
        held = range_with(held, round_to_format(alpha, type->format, TIES_TO_EVEN));
    }
    return (struct act){fn, alpha, held.lo, held.hi};
}

struct pair activation_formula(struct act act, struct pair x)
{
    const struct pair y = FUNCTIONS[act.fn].activation.formula(x);
    return x.high < 0 && act.alpha != 1 ? pair_multiply(y, pair_of(act.alpha)) : y;
}

double activation_exact(struct act act, double x)
{
    const struct activation *f = &FUNCTIONS[act.fn].activation;
    if (!isfinite(x))
        return isnan(x) ? x : x > 0 ? f->at_plus_inf : f->at_minus_inf * act.alpha;
    const struct pair y = activation_formula(act, pair_of(x));
    if (y.high == 0) /* a curve through the origin keeps the sign of a zero */
        return x == 0 && act.fn != REFOPS_RELU ? x : y.high;
    return add_to_odd(y.high, y.low);
}

double activation_sequential(struct act act, double x)
{
    const struct activation *f = &FUNCTIONS[act.fn].activation;
    return f->f32_steps && isfinite(x) ? f->f32_steps((float)x) : (float)activation_exact(act, x);
}

double activation_allowance(const struct numerics *numerics, struct act act, double x)
{
    const double allowance = ACTIVATION_EPS * numerics->acc->eps;
    switch (FUNCTIONS[act.fn].activation.kernel_error) {
    case KERNEL_EXACT: break;
    case KERNEL_ABSOLUTE: return allowance * fmax(act.alpha, 1);
    case KERNEL_RAMP: return allowance * fmin(fmax(x, 1), FORMAT_F32.largest);
    case KERNEL_PROPORTIONAL: return allowance * fabs(x);
    }
    return 0;
}

/* The function's exact values over x, whose ends give numbers. */
static struct range image(struct act act, struct range x)
{
    const struct activation *f = &FUNCTIONS[act.fn].activation;
    /* Alpha multiplies what is negative, so its greatest gives the least. */
    const struct act steep = {.fn = act.fn, .alpha = act.most_alpha};
    const struct act flat = {.fn = act.fn, .alpha = act.least_alpha};
    struct range y = range_of(activation_exact(steep, x.lo));
    if (x.hi != x.lo || flat.alpha != steep.alpha)
        y = range_with(y, activation_exact(flat, x.hi));
    if (f->minimum.exists && x.lo < f->minimum.x && x.hi > f->minimum.x)
        y = range_with(y, f->minimum.y);
    y.nan = x.nan;
    return y;
}

static struct range gated_range(const struct numerics *numerics, struct act act, struct range x)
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
    if (FUNCTIONS[act.fn].activation.intermediate * x.hi > numerics->acc->largest)
        y.hi = INFINITY;
    return y;
}

struct range activation_range(const struct numerics *numerics, struct act act, struct range x)
{
    if (!range_has_numbers(x) || range_is_unjudged(x))
        return x;
    if (FUNCTIONS[act.fn].activation.kernel_error == KERNEL_PROPORTIONAL)
        return gated_range(numerics, act, x);
    /* The ends are not held to the function's own bounds, which real kernels exceed. */
    const struct range y = image(act, x);
    return (struct range){y.lo - activation_allowance(numerics, act, x.lo),
                          y.hi + activation_allowance(numerics, act, x.hi), y.nan};
}

static struct result under_nan_rule(const struct numerics *numerics, struct result x)
{
    if (isnan(x.value) && numerics->nan == REFOPS_NAN_IGNORE)
        x.value = -INFINITY;
    x.stored = range_under_nan_rule(numerics, x.stored);
    x.carried = range_under_nan_rule(numerics, x.carried);
    return x;
}

struct result result_activate(const struct numerics *numerics, const struct dtype *type,
                              struct act act, struct result x)
{
    if (FUNCTIONS[act.fn].activation.obeys_nan)
        x = under_nan_rule(numerics, x);
    if (!fn_is_inexact(act.fn)) { /* the stored ends suffice */
        x.value = narrow(numerics, type, activation_exact(act, x.value));
        x.stored = narrow_range(numerics, type, activation_range(numerics, act, x.stored));
        x.carried = type->is_integer
                        ? x.stored
                        : range_join(activation_range(numerics, act, x.carried), x.stored);
        return x;
    }

    if (!numerics->sequential) {
        struct range real = activation_range(numerics, act, x.carried);
        /* Without an allowance, alpha x may still pass through f32, which can make it a tie. */
        if (type->is_integer && FUNCTIONS[act.fn].activation.kernel_error == KERNEL_EXACT &&
            FUNCTIONS[act.fn].activation.alpha != 0 && real.lo < 0)
            real = range_with(real, (float)real.lo);
        return result_narrow(numerics, type, activation_exact(act, x.value), real);
    }

    const double y = activation_sequential(act, x.value);
    if (FUNCTIONS[act.fn].activation.steps_are_portable && range_is_single(x.carried))
        return result_single(narrow(numerics, type, y));
    return result_narrow(numerics, type, y,
                         range_with(activation_range(numerics, act, x.carried), y));
}
