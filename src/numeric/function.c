#include "numeric/function.h"

#include "numeric/round.h"
#include "numeric/transcendental.h"

#include <stddef.h>

static struct pair identity(struct pair x)
{
    return x;
}

static struct pair relu(struct pair x)
{
    return x.high > 0 ? x : pair_of(0);
}

/* x * clamp(x + 3, 0, 6) / 6. For an f32 number x^2 + 3x is exact, and the division's remainder
 * keeps the side of a tie. */
static struct pair hswish(struct pair x)
{
    if (x.high >= 3 || x.high <= -3)
        return relu(x);
    return pair_divide(pair_add(pair_multiply(x, x), pair_multiply(x, pair_of(3))), pair_of(6));
}

/* clamp(x + 3, 0, 6) / 6 */
static struct pair hardsigmoid(struct pair x)
{
    const struct pair shifted = pair_add(x, pair_of(3));
    if (shifted.high <= 0 || pair_add(x, pair_of(-3)).high >= 0)
        return pair_of(x.high > 0);
    return pair_divide(shifted, pair_of(6));
}

static struct pair silu(struct pair x)
{
    return pair_multiply(x, pair_sigmoid(x));
}

static struct pair gelu(struct pair x)
{
    return pair_multiply(x, pair_normal_cdf(x));
}

/* x (1 + tanh u) / 2 = x sigmoid(2u), where u = sqrt(2 / pi) (x + 0.044715 x^3) */
static struct pair gelu_tanh(struct pair x)
{
    static const struct pair LINEAR = {0x1.9884533d43651p+0, -0x1.cbc0d30ebfd15p-54};
    static const struct pair CUBIC = {0x1.2444f2a4d8b4bp-4, -0x1.6c843a29d1c70p-61};
    const struct pair slope = pair_add(LINEAR, pair_multiply(CUBIC, pair_multiply(x, x)));
    return pair_multiply(x, pair_sigmoid(pair_multiply(slope, x)));
}

/* log(1 + e^x) = max(x, 0) + log(1 + e^-|x|) */
static struct pair softplus(struct pair x)
{
    return pair_add(relu(x), pair_log1p(pair_exp(pair_scale(x, x.high > 0 ? -1 : 1))));
}

static struct pair mish(struct pair x)
{
    if (fabs(x.high) < 0x1p-50) /* 3x/5 + 8x^2/25, whose first term may be a short number */
        return pair_add(pair_divide(pair_multiply(x, pair_of(3)), pair_of(5)),
                        pair_of(0.32 * x.high * x.high));
    return pair_multiply(x, pair_tanh(softplus(x)));
}

static struct pair elu(struct pair x)
{
    return x.high > 0 ? x : pair_expm1(x);
}

static float sigmoid_steps(float x)
{
    const struct pair exponential = pair_exp(pair_of(-x));
    return 1.0F / ((float)add_to_odd(exponential.high, exponential.low) + 1.0F);
}

static float hswish_steps(float x)
{
    return (x * fminf(fmaxf(x + 3.0F, 0.0F), 6.0F)) * (1.0F / 6.0F);
}

static struct pair nearest_integer(struct pair x)
{
    return pair_of(round_to_integer(add_to_odd(x.high, x.low), TIES_TO_EVEN));
}

static double subtract(double a, double b)
{
    return add_to_odd(a, -b);
}

/* Exact, or between i32 so large that it saturates. */
static double multiply(double a, double b)
{
    return a * b;
}

static double prelu(double a, double b)
{
    return a > 0 ? a : a * b;
}

static double divide(double a, double b)
{
    const double quotient = a / b, rest = fma(-quotient, b, a);
    return isfinite(rest) && rest != 0 ? add_to_odd(quotient, rest / b / 2) : quotient;
}

/* clang-format off */
const struct function FUNCTIONS[FUNCTION_COUNT] = {
    [REFOPS_IDENTITY] = {"identity", 1, .activation = {
        identity, -INFINITY, INFINITY, .kernel_error = KERNEL_EXACT}},
    [REFOPS_RELU] = {"relu", 1, .activation = {
        relu, 0, INFINITY, .kernel_error = KERNEL_EXACT, .obeys_nan = true}},
    [REFOPS_SIGMOID] = {"sigmoid", 1, .activation = {
        pair_sigmoid, 0, 1, .kernel_error = KERNEL_ABSOLUTE, .f32_steps = sigmoid_steps}},
    [REFOPS_TANH] = {"tanh", 1, .activation = {
        pair_tanh, -1, 1, .kernel_error = KERNEL_ABSOLUTE}},
    [REFOPS_HSWISH] = {"hswish", 1, .activation = {
        hswish, NAN, INFINITY, .minimum = {true, -1.5, -0.375}, .kernel_error = KERNEL_PROPORTIONAL,
        .intermediate = 6, .f32_steps = hswish_steps, .steps_are_portable = true}},
    [REFOPS_ADD] = {"add", 2, .arithmetic = add_to_odd},
    [REFOPS_SUB] = {"sub", 2, .arithmetic = subtract},
    [REFOPS_MUL] = {"mul", 2, .arithmetic = multiply},
    [REFOPS_MAX] = {"max", 2, .extreme = 1},
    [REFOPS_MIN] = {"min", 2, .extreme = -1},
    [REFOPS_ADD_RELU] = {"add_relu", 2, .first = REFOPS_ADD, .then = REFOPS_RELU},
    [REFOPS_ADD_SIGMOID] = {"add_sigmoid", 2, .first = REFOPS_ADD, .then = REFOPS_SIGMOID},
    [REFOPS_SILU] = {"silu", 1, .activation = {
        silu, 0, INFINITY, .minimum = {true, -1.2784645427610738, -0.2784645427610739},
        .kernel_error = KERNEL_PROPORTIONAL}},
    [REFOPS_GELU] = {"gelu", 1, .activation = {
        gelu, 0, INFINITY, .minimum = {true, -0.7517915246935645, -0.1699712074799037},
        .kernel_error = KERNEL_PROPORTIONAL, .intermediate = 2}},
    [REFOPS_GELU_TANH] = {"gelu_tanh", 1, .activation = {
        gelu_tanh, 0, INFINITY, .minimum = {true, -0.7524614220710163, -0.1700407505712541},
        .kernel_error = KERNEL_PROPORTIONAL, .intermediate = 2}},
    [REFOPS_MISH] = {"mish", 1, .activation = {
        mish, 0, INFINITY, .minimum = {true, -1.1924312145154952, -0.3088434130172505},
        .kernel_error = KERNEL_PROPORTIONAL}},
    [REFOPS_SOFTPLUS] = {"softplus", 1, .activation = {
        softplus, 0, INFINITY, .kernel_error = KERNEL_RAMP}},
    [REFOPS_ELU] = {"elu", 1, .activation = {
        elu, -1, INFINITY, .kernel_error = KERNEL_ABSOLUTE, .alpha = 1}},
    [REFOPS_LEAKY_RELU] = {"leaky_relu", 1, .activation = {
        identity, -INFINITY, INFINITY, .kernel_error = KERNEL_EXACT, .alpha = 0.01F,
        .steps_are_portable = true}},
    [REFOPS_HARDSIGMOID] = {"hardsigmoid", 1, .activation = {
        hardsigmoid, 0, 1, .kernel_error = KERNEL_ABSOLUTE, .obeys_nan = true}},
    [REFOPS_CLAMP] = {"clamp", 1, .activation = {
        identity, -INFINITY, INFINITY, .kernel_error = KERNEL_EXACT}},
    [REFOPS_PRELU] = {"prelu", 2, .arithmetic = prelu},
    [REFOPS_DIV] = {"div", 2, .arithmetic = divide},
    [REFOPS_ROUND] = {"round", 1, .activation = {
        nearest_integer, -INFINITY, INFINITY, .kernel_error = KERNEL_EXACT,
        .steps_are_portable = true}},
};
/* clang-format on */

const char *fn_name(int fn)
{
    return fn >= 0 && fn < FUNCTION_COUNT ? FUNCTIONS[fn].name : NULL;
}

const char *act_name(int fn)
{
    return fn_name(fn) && FUNCTIONS[fn].arity == 1 ? FUNCTIONS[fn].name : NULL;
}
