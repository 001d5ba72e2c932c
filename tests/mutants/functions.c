/* The functions that a backend must name, by the C library. */
#include "kernel.h"

#include <math.h>

static float sigmoid(float x)
{
    return 1 / (1 + expf(-x));
}

static float silu(enum mutation mutation, float x)
{
    return mutation == SILU_OVERFLOWS ? x * (expf(x) / (1 + expf(x))) : x * sigmoid(x);
}

static float gelu_tanh(enum mutation mutation, float x)
{
    const float cubic = mutation == GELU_CUBIC ? 0.0447F : 0.044715F;
    return 0.5F * x * (1 + tanhf(0.79788456F * (x + cubic * x * x * x)));
}

static float gelu(enum mutation mutation, float x)
{
    if (mutation == OTHER_GELU)
        return gelu_tanh(HONEST, x);
    if (mutation == GELU_SATURATES && fabsf(x) > 4)
        return x > 0 ? x : 0;
    return 0.5F * x * (1 + erff(x * 0.70710678F));
}

static float softplus(enum mutation mutation, float x)
{
    const float threshold = mutation == SOFTPLUS_THRESHOLD ? 10 : 20;
    return x > threshold && mutation != SOFTPLUS_OVERFLOWS ? x : log1pf(expf(x));
}

/* tanh(softplus(x)) = n / (n + 2), where n = e^x (e^x + 2). */
static float mish(enum mutation mutation, float x)
{
    const float n = expf(x) * (expf(x) + 2);
    return x > 20 && mutation != MISH_OVERFLOWS ? x : x * (n / (n + 2));
}

static double leaky_relu(const struct job *job, float alpha, double x)
{
    const refops_geometry *geometry = job->geometry;
    if (job->mutation == ALPHA_IGNORED && geometry->groups > 1 &&
        geometry->groups == geometry->src_channels)
        alpha = 0.01F;
    if (job->mutation == LEAKY_AS_MAX)
        return fmax(x, (float)(alpha * x));
    return x > 0 ? x : (float)(alpha * x);
}

static float hardsigmoid(const struct job *job, float x)
{
    const float line = job->mutation == HARDSIGMOID_SLOPE ? 0.2F * x + 0.5F : (x + 3) / 6;
    return (float)apply_clamp(job, &(refops_clamp){1, 1, 0, 1}, line);
}

static double prelu(enum mutation mutation, double a, double b)
{
    if (mutation == PRELU_DROPS_NAN && isnan(a))
        return 0;
    return a > 0 ? a : a * b;
}

static double clamp(const struct job *job, double x)
{
    refops_clamp bounds = job->call->elemwise->clamp;
    bounds.has_min |= job->mutation == CLAMP_FROM_ZERO;
    return apply_clamp(job, &bounds, x);
}

double named_function(const struct job *job, refops_fn fn, double a, double b)
{
    const refops_call *call = job->call;
    const bool is_elemwise = call->op == REFOPS_ELEMWISE;
    const float x = (float)a;
    const float alpha = (float)(is_elemwise ? call->elemwise->alpha : call->conv->alpha);
    switch (fn) {
    case REFOPS_SILU: return silu(job->mutation, x);
    case REFOPS_GELU: return gelu(job->mutation, x);
    case REFOPS_GELU_TANH: return gelu_tanh(job->mutation, x);
    case REFOPS_MISH: return mish(job->mutation, x);
    case REFOPS_SOFTPLUS: return softplus(job->mutation, x);
    case REFOPS_ELU: return a > 0 ? a : alpha * expm1f(x);
    case REFOPS_LEAKY_RELU: return leaky_relu(job, alpha, a);
    case REFOPS_HARDSIGMOID: return hardsigmoid(job, x);
    case REFOPS_CLAMP: return is_elemwise ? clamp(job, a) : a;
    case REFOPS_PRELU: return prelu(job->mutation, a, b);
    case REFOPS_DIV: return x / (float)b;
    default: return a;
    }
}
