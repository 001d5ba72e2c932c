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

static float sigmoid_steps(float x)
{
    const struct pair exponential = pair_exp(pair_of(-x));
    return 1.0F / ((float)add_to_odd(exponential.high, exponential.low) + 1.0F);
}

static float hswish_steps(float x)
{
    return (x * fminf(fmaxf(x + 3.0F, 0.0F), 6.0F)) * (1.0F / 6.0F);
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

/* clang-format off */
const struct function FUNCTIONS[FUNCTION_COUNT] = {
    [REFOPS_IDENTITY] = {"identity", 1, .activation = {
        identity, -INFINITY, INFINITY, .kernel_error = KERNEL_EXACT}},
    [REFOPS_RELU] = {"relu", 1, .activation = {
        relu, 0, INFINITY, .kernel_error = KERNEL_EXACT}},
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
