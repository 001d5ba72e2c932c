/* Stand-ins for your own kernels: f32 convolution on NHWC images with OHWI filters. */
#ifndef MY_KERNELS_H
#define MY_KERNELS_H

#include <refops.h>

/* Any stride, padding and dilation, in one group. */
void my_conv(const float *src, const float *filter, float *dst, const refops_geometry *geometry);

/* A 1x1 filter with stride 1 and no padding. `packed` has room for the filter. */
void my_pointwise(const float *src, const float *filter, float *dst, float *packed,
                  const refops_geometry *geometry);

#endif
