/* The range that an output is clamped to. */
#ifndef REFOPS_NEON_BOUNDS_H
#define REFOPS_NEON_BOUNDS_H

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

#endif
