#include "numeric/activation.h"

#include "numeric/transcendental.h"

#include <math.h>

static double relu(double x)
{
    return x <= 0 ? 0 : x;
}

/* x * clamp(x + 3, 0, 6) / 6 */
static double hswish(double x)
{
    if (x >= 3 || x == 0)
        return x;
    if (x <= -3)
        return isinf(x) ? NAN : 0;
    /* x^2 and 3x are exact, and the division's remainder keeps the side of a tie. */
    const struct pair y = pair_divide(pair_sum(x * x, 3 * x), pair_of(6));
    return add_to_odd(y.high, y.low);
}

static double to_odd(struct pair x)
{
    return add_to_odd(x.high, x.low);
}

double activation_exact(refops_fn act, double x)
{
    if (isnan(x))
        return x;
    switch (act) {
    case REFOPS_RELU: return relu(x);
    case REFOPS_HSWISH: return hswish(x);
    case REFOPS_SIGMOID: return isinf(x) ? (x > 0) : to_odd(pair_sigmoid(pair_of(x)));
    case REFOPS_TANH: return copysign(isinf(x) ? 1 : to_odd(pair_tanh(pair_of(x))), x);
    default: return x;
    }
}

double activation_sequential(refops_fn act, double x)
{
    if (act == REFOPS_SIGMOID && isfinite(x)) {
        const float exponential = (float)to_odd(pair_exp(pair_of(-x)));
        return 1.0F / (exponential + 1.0F);
    }
    if (act == REFOPS_HSWISH) {
        const float gate = fminf(fmaxf((float)x + 3.0F, 0.0F), 6.0F);
        return ((float)x * gate) * (1.0F / 6.0F);
    }
    return (float)activation_exact(act, x);
}

/* Real kernels' errors are absolute: near a zero of the function they are millions of ulps.
 * The worst measured is 2.6 eps. */
static double allowance(const struct numerics *numerics)
{
    return 4 * numerics->acc->eps;
}

static struct range hswish_range(const struct numerics *numerics, struct range x)
{
    if (x.hi == -INFINITY) /* -inf * 0 by the formula, 0 by cases */
        return range_with(range_of(0), NAN);
    if (x.lo == -INFINITY)
        return range_unjudged(); /* the allowance grows with |x| */
    if (x.lo == INFINITY)
        return x;

    struct range y = range_with(range_of(hswish(x.lo)), hswish(x.hi));
    if (x.lo < -1.5 && x.hi > -1.5) /* its minimum */
        y = range_with(y, -0.375);

    /* Above 3, x less its allowance rises with x, so a larger x cannot lower the low end. */
    const double underflow = 2 * numerics->acc->least_normal;
    y.lo -= allowance(numerics) * fmax(fabs(x.lo), fmin(fabs(x.hi), 3)) + underflow;
    y.hi += allowance(numerics) * fmax(fabs(x.lo), fabs(x.hi)) + underflow;
    if (6 * x.hi > numerics->acc->largest) /* x * 6 may overflow before it is divided by 6 */
        y.hi = INFINITY;
    y.nan = x.nan;
    return y;
}

struct range activation_range(const struct numerics *numerics, refops_fn act, struct range x)
{
    if (act == REFOPS_IDENTITY || !range_has_numbers(x) || range_is_unjudged(x))
        return x;
    if (act == REFOPS_HSWISH)
        return hswish_range(numerics, x);
    /* Both rise. The ends are not held to [-1, 1], which real kernels exceed. */
    const double lo = activation_exact(act, x.lo);
    const double hi = x.hi == x.lo ? lo : activation_exact(act, x.hi);
    return (struct range){lo - allowance(numerics), hi + allowance(numerics), x.nan};
}

static struct range relu_range(const struct numerics *numerics, struct range x)
{
    x = range_under_nan_rule(numerics, x);
    if (!range_has_numbers(x) || range_is_unjudged(x))
        return x;
    return (struct range){relu(x.lo), relu(x.hi), x.nan};
}

struct result result_activate(const struct numerics *numerics, const struct dtype *type,
                              refops_fn act, struct result x)
{
    if (act == REFOPS_RELU) {
        const bool ignored = isnan(x.value) && numerics->nan == REFOPS_NAN_IGNORE;
        x.value = ignored ? 0 : relu(x.value);
        x.stored = relu_range(numerics, x.stored);
        x.carried = relu_range(numerics, x.carried);
    }
    if (act == REFOPS_RELU || act == REFOPS_IDENTITY) {
        /* Rounding before or after these gives the same, so the stored ends suffice. */
        x.value = narrow(numerics, type, x.value);
        x.stored = narrow_range(numerics, type, x.stored);
        x.carried = type->is_integer ? x.stored : range_join(x.carried, x.stored);
        return x;
    }

    if (!numerics->sequential)
        return result_narrow(numerics, type, activation_exact(act, x.value),
                             activation_range(numerics, act, x.carried));

    const double y = activation_sequential(act, x.value);
    if (act == REFOPS_HSWISH && range_is_single(x.carried))
        return result_single(narrow(numerics, type, y));
    /* expf and tanhf differ between C libraries. */
    return result_narrow(numerics, type, y,
                         range_with(activation_range(numerics, act, x.carried), y));
}
