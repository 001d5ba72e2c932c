/* Sizes that follow from a window's axes. */
#ifndef REFOPS_NEON_GEOMETRY_H
#define REFOPS_NEON_GEOMETRY_H

#include <refops/types.h>

enum { AXIS_D, AXIS_H, AXIS_W };
enum { VECTOR_BYTES = 16 };

static inline int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t greatest(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t blocks_of(int64_t count, int64_t block)
{
    return (count + block - 1) / block;
}

static inline int64_t round_up(int64_t count, int64_t block)
{
    return blocks_of(count, block) * block;
}

/* How many cells the windows span, from the start of the padding. */
static inline int64_t reach(const refops_axis *axis)
{
    return (axis->output - 1) * axis->stride + (axis->taps - 1) * axis->dilation + 1;
}

/* The length of a padded copy that holds both the image and every window. */
static inline int64_t padded_length(const refops_axis *axis)
{
    return greatest(reach(axis), axis->pad_begin + axis->input);
}

/* Where a filter's stored tap lies in its window. */
static inline int64_t tap_distance(const refops_axis *axis, int64_t tap, int flip)
{
    return (flip ? axis->taps - 1 - tap : tap) * axis->dilation;
}

static inline int64_t input_volume(const refops_axis *axes)
{
    return axes[AXIS_D].input * axes[AXIS_H].input * axes[AXIS_W].input;
}

static inline int64_t output_volume(const refops_axis *axes)
{
    return axes[AXIS_D].output * axes[AXIS_H].output * axes[AXIS_W].output;
}

static inline int64_t tap_volume(const refops_axis *axes)
{
    return axes[AXIS_D].taps * axes[AXIS_H].taps * axes[AXIS_W].taps;
}

/* The number of products in a whole convolution. */
static inline double conv_products(const refops_geometry *geometry)
{
    const int64_t per_output =
        geometry->src_channels / geometry->groups * tap_volume(geometry->conv);
    const int64_t outputs =
        geometry->batch * geometry->dst_channels * output_volume(geometry->conv);
    return (double)outputs * (double)per_output;
}

/* The number of taps in a whole pooling. */
static inline double pool_taps(const refops_geometry *geometry)
{
    const int64_t outputs =
        geometry->batch * geometry->dst_channels * output_volume(geometry->pool);
    return (double)outputs * (double)tap_volume(geometry->pool);
}

#endif
