/* The range that an output is clamped to, and the scale that it is stored at. */
#ifndef REFOPS_NEON_OUTPUT_H
#define REFOPS_NEON_OUTPUT_H

#include <refops/types.h>

#include <math.h>

struct bounds {
    double min, max;
};

static inline struct bounds dtype_bounds(refops_dtype dtype)
{
    switch (dtype) {
    case REFOPS_I8: return (struct bounds){INT8_MIN, INT8_MAX};
    case REFOPS_U8: return (struct bounds){0, UINT8_MAX};
    case REFOPS_I32: return (struct bounds){INT32_MIN, INT32_MAX};
    default: return (struct bounds){-INFINITY, INFINITY};
    }
}

static inline struct bounds clamp_bounds(refops_dtype dtype, const refops_clamp *clamp)
{
    const struct bounds all = dtype_bounds(dtype);
    return (struct bounds){clamp->has_min ? fmax(clamp->min, all.min) : all.min,
                           clamp->has_max ? fmin(clamp->max, all.max) : all.max};
}

/* What an integer convolution multiplies an output channel's sums by. */
static inline double real_scale(const refops_quant *quant, int64_t oc)
{
    const float filter_scale =
        quant->filter_scales ? quant->filter_scales[oc] : quant->filter_scale;
    return (double)quant->src_scale * filter_scale / quant->dst_scale;
}

#endif
