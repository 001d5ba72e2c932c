/* Windows and output ranges in XNNPACK's terms. */
#include "xnnpack/operators.h"

#include "common/adapter.h"

#include <math.h>

struct window describe_window(const refops_geometry *geometry, const refops_axis *axes)
{
    const refops_axis *h = &axes[1], *w = &axes[2];
    return (struct window){.top = (uint32_t)h->pad_begin,
                           .right = (uint32_t)floor_mode_pad_end(w),
                           .bottom = (uint32_t)floor_mode_pad_end(h),
                           .left = (uint32_t)w->pad_begin,
                           .height = (uint32_t)h->taps,
                           .width = (uint32_t)w->taps,
                           .stride_h = (uint32_t)h->stride,
                           .stride_w = (uint32_t)w->stride,
                           .dilation_h = (uint32_t)h->dilation,
                           .dilation_w = (uint32_t)w->dilation,
                           .batch = (size_t)geometry->batch,
                           .input_h = (size_t)h->input,
                           .input_w = (size_t)w->input};
}

struct bounds output_bounds(refops_dtype dtype, const refops_clamp *clamp, bool relu, int32_t zero)
{
    struct bounds bounds = {-INFINITY, INFINITY};
    if (dtype == REFOPS_I8)
        bounds = (struct bounds){INT8_MIN, INT8_MAX};
    if (dtype == REFOPS_U8)
        bounds = (struct bounds){0, UINT8_MAX};
    if (relu)
        bounds.min = (float)zero;
    if (clamp && clamp->has_min)
        bounds.min = fmaxf(bounds.min, (float)clamp->min);
    if (clamp && clamp->has_max)
        bounds.max = fminf(bounds.max, (float)clamp->max);
    return bounds;
}

struct bounds conv_bounds(const refops_call *call)
{
    const refops_conv_params *conv = call->conv;
    return output_bounds(call->dst->dtype, &conv->clamp, conv->act == REFOPS_RELU,
                         conv->quant.dst_zero);
}
