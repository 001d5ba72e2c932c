#include "kernel.h"

#include <math.h>

double round_whole(refops_round rule, double x)
{
    switch (rule) {
    case REFOPS_ROUND_AWAY: return round(x);
    case REFOPS_ROUND_UP: return x - floor(x) == 0.5 ? ceil(x) : round(x);
    case REFOPS_ROUND_ZERO: return trunc(x);
    default: return nearbyint(x);
    }
}

static double size_of(refops_dtype dtype, unsigned bits)
{
    return fabsf(dtype == REFOPS_F16 ? half_to_float((uint16_t)bits) : float_from_bits(bits << 16));
}

uint16_t narrow_to_16_bits(refops_dtype dtype, refops_round rule, float x)
{
    const unsigned even = dtype == REFOPS_F16 ? float_to_half(x) : float_to_bfloat(x);
    if (rule == REFOPS_ROUND_EVEN || !isfinite(x))
        return (uint16_t)even;
    const unsigned inner = even - (size_of(dtype, even) > fabsf(x));
    const double below = size_of(dtype, inner), above = size_of(dtype, inner + 1);
    const double spacing = isinf(above) ? below - size_of(dtype, inner - 1) : above - below;
    if (rule == REFOPS_ROUND_ZERO)
        return (uint16_t)inner;
    if (2 * (fabsf(x) - below) != spacing)
        return (uint16_t)even;
    return (uint16_t)(inner + (rule == REFOPS_ROUND_AWAY || x > 0));
}

double saturate(refops_dtype dtype, double x)
{
    switch (dtype) {
    case REFOPS_I8: return fmin(fmax(x, INT8_MIN), INT8_MAX);
    case REFOPS_U8: return fmin(fmax(x, 0), UINT8_MAX);
    case REFOPS_I32: return fmin(fmax(x, INT32_MIN), INT32_MAX);
    default: return x;
    }
}

static double at_least(const struct job *job, double least, double x)
{
    return x < least || (isnan(x) && job->call->options->nan == REFOPS_NAN_IGNORE) ? least : x;
}

double activate(const struct job *job, refops_fn act, double x)
{
    const float v = (float)x;
    switch (act) {
    case REFOPS_RELU: return at_least(job, 0, x);
    case REFOPS_SIGMOID: return 1 / (1 + expf(-v));
    case REFOPS_TANH:
        return job->mutation == TANH_OVERFLOWS ? (expf(2 * v) - 1) / (expf(2 * v) + 1) : tanhf(v);
    case REFOPS_HSWISH:
        return v * fminf(fmaxf(v + 3, 0), 6) *
               (job->mutation == HSWISH_CONSTANT ? 0.16666F : 1.0F / 6);
    default: return named_function(job, act, x, 0);
    }
}

double apply_clamp(const struct job *job, const refops_clamp *clamp, double x)
{
    if (clamp->has_min)
        x = at_least(job, clamp->min, x);
    return clamp->has_max && x > clamp->max ? clamp->max : x;
}

/* x * multiplier * 2^(shift - 31), as gemmlowp does it. */
static int64_t scale_in_two_steps(int64_t x, int64_t multiplier, int shift)
{
    const int64_t high = (x * (1LL << (shift > 0 ? shift : 0)) * multiplier + (1LL << 30)) >> 31;
    if (shift >= 0)
        return high;
    const int64_t half = 1LL << (-shift - 1);
    return high < 0 ? -((half - high) >> -shift) : (half + high) >> -shift;
}

static double scale_sum(const struct job *job, int64_t n, int64_t channel, int64_t sum)
{
    const refops_quant *quant = &job->call->conv->quant;
    if (job->mutation == SCALE_AXIS)
        channel = (n * job->geometry->dst_channels + channel) / job->geometry->batch;
    if (quant->requant == REFOPS_REQUANT_FIXED_DOUBLE)
        return (double)scale_in_two_steps(sum, quant->multipliers[channel], quant->shifts[channel]);
    if (quant->requant == REFOPS_REQUANT_FIXED_SINGLE) {
        const int bits = 31 - quant->shifts[channel];
        return (double)((sum * quant->multipliers[channel] + (1LL << (bits - 1))) >> bits);
    }
    const double scale =
        (double)quant->src_scale *
        (quant->filter_scales ? quant->filter_scales[channel] : quant->filter_scale);
    if (job->mutation == ROUNDS_TWICE && quant->requant == REFOPS_REQUANT_FLOAT) {
        int shift = 0;
        const double fraction = frexp(scale / quant->dst_scale, &shift);
        return (double)scale_in_two_steps(sum, llround(ldexp(fraction, 31)), shift);
    }
    double real = (double)sum * scale;
    if (job->mutation == SATURATES_EARLY && quant->dst_scale > 1 && quant->dst_scale <= 16)
        real = saturate(job->call->dst->dtype, real);
    if (job->call->conv->act != REFOPS_IDENTITY && job->call->conv->act != REFOPS_RELU)
        real = activate(job, job->call->conv->act, real);
    return round_whole(job->call->options->round, real / quant->dst_scale);
}

double requantise_sum(const struct job *job, int64_t n, int64_t channel, int64_t sum)
{
    const refops_conv_params *conv = job->call->conv;
    const bool is_scaled = conv->quant.dst_scale != 0 || conv->quant.multipliers;
    const double y = is_scaled ? scale_sum(job, n, channel, sum) : (double)sum;
    const refops_fn act = conv->act == REFOPS_RELU ? REFOPS_RELU : REFOPS_IDENTITY;
    return saturate(job->call->dst->dtype, job->mutation == RELU_RAW_ZERO
                                               ? activate(job, act, y + conv->quant.dst_zero)
                                               : activate(job, act, y) + conv->quant.dst_zero);
}
