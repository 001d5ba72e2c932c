/* One element of a convolution, and what follows its sum. */
#ifndef REFOPS_GPU_CONV_CUH
#define REFOPS_GPU_CONV_CUH

#include "common.cuh"

/* Out of line, since a tiled kernel would otherwise hold a copy for each channel of a thread. */
DEVICE_OUTLINED float smooth_activation(float x, refops_fn act)
{
    if (act == REFOPS_SIGMOID)
        return 1.0f / (1.0f + expf(-x));
    if (act == REFOPS_TANH)
        return tanhf(x);
    if (act == REFOPS_SILU)
        return x / (1.0f + expf(-x));
    if (act == REFOPS_GELU)
        return 0.5f * x * (1.0f + erff(x * 0.70710678f)); /* x / sqrt 2 */
    return x * (clamped(x + 3.0f, {0.0f, 6.0f, NAN}) / 6.0f);
}

/* Bias, residual, activation and clamp for the output `at`. */
template <class T> DEVICE float conv_finish(const conv_problem &conv, const point &at, float sum)
{
    if (conv.bias)
        sum += load<T>(conv.bias, at.c * conv.bias_stride);
    if (conv.residual.data)
        sum += load<T>(conv.residual.data, offset_of(conv.residual, at));
    if (conv.act == REFOPS_RELU)
        sum = sum < 0.0f || (conv.ignores_nan && sum != sum) ? 0.0f : sum;
    else if (conv.act == REFOPS_LEAKY_RELU)
        sum = sum > 0.0f ? sum : sum * conv.alpha;
    else if (conv.act != REFOPS_IDENTITY)
        sum = smooth_activation(sum, conv.act);
    return clamped(sum, conv.clamp);
}

template <class T> DEVICE void conv_store(const conv_problem &conv, const point &at, float sum)
{
    store<T>(conv.dst.data, offset_of(conv.dst, at), conv_finish<T>(conv, at, sum));
}

template <class T> DEVICE float conv_sum(const conv_problem &conv, const point &at)
{
    const filter &weights = conv.filter;
    const int group = at.c / conv.oc_per_group;
    const int kernel = group * weights.g + (at.c - group * conv.oc_per_group) * weights.o;
    float sum = 0.0f;
    for (int kd = 0; kd < conv.d.taps; kd++) {
        for (int kh = 0; kh < conv.h.taps; kh++) {
            for (int kw = 0; kw < conv.w.taps; kw++) {
                const point from = {at.n, group * conv.ic_per_group, input_of(conv.d, at.d, kd),
                                    input_of(conv.h, at.h, kh), input_of(conv.w, at.w, kw)};
                if (!in_image(conv.d, from.d) || !in_image(conv.h, from.h) ||
                    !in_image(conv.w, from.w))
                    continue;
                const int pixel = offset_of(conv.src, from);
                const int tap = kernel + kd * weights.d + kh * weights.h + kw * weights.w;
                for (int ic = 0; ic < conv.ic_per_group; ic++)
                    sum += load<T>(conv.src.data, pixel + ic * conv.src.c) *
                           load<T>(weights.data, tap + ic * weights.i);
            }
        }
    }
    return sum;
}

#endif
