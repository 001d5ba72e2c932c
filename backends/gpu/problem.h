/* A call as the kernels take it: plain structs of 32-bit sizes and strides, passed by value.
 * Every problem is 3-D, with unused axes of size 1, and a layout is only a set of strides. */
#ifndef REFOPS_GPU_PROBLEM_H
#define REFOPS_GPU_PROBLEM_H

#include "refops/types.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* For 0 <= x < 2^31, x / value = (high32(x * multiplier) + x) >> shift. A GPU has no instruction
 * that divides integers. */
struct divisor {
    int32_t value;
    uint32_t multiplier, shift;
};

/* Strides are in elements. `data` is NULL for an absent tensor. */
struct image {
    void *data;
    int32_t n, c, d, h, w;
};

/* Under flip=1 the spatial strides are negated, so no kernel knows of flipping. */
struct filter {
    const void *data;
    int32_t g, o, i, d, h, w;
};

/* Output o, tap k reads input o * stride - pad + k * dilation. */
struct axis {
    int32_t input, output, taps, pad, pad_end;
    struct divisor stride, dilation;
};

/* Numbers the points of an N,C,D,H,W box so that neighbouring threads touch neighbouring bytes. */
struct numbering {
    int32_t count;
    bool channels_last;
    struct divisor c, d, h, w;
};

struct clamp {
    float min, max; /* infinite where there is none */
    float nan;      /* what a NaN becomes */
};

struct conv_problem {
    refops_dtype dtype;
    struct image src, dst, residual;
    struct filter filter;
    const void *bias;
    int32_t bias_stride;
    int32_t batch, groups, ic_per_group, oc_per_group;
    struct axis d, h, w;
    refops_fn act;
    float alpha; /* of leaky_relu */
    bool ignores_nan;
    struct clamp clamp;
};

/* Backward, `dst` is dst_grad. */
struct pool_problem {
    refops_dtype dtype;
    struct image src, dst, index, src_grad;
    int32_t batch, channels;
    struct axis d, h, w;
    refops_pool_mode mode;
    refops_index encoding;
    int32_t index_bytes;
    refops_ties ties;
    bool ignores_nan;
    struct clamp clamp;
};

/* NULL if the call fits these structs, or else the reason. The rest take only calls that fit. */
const char *problem_misfit(const refops_call *call);

/* Each also takes its stage of a convpool. */
struct conv_problem conv_problem_of(const refops_call *call);
struct pool_problem pool_problem_of(const refops_call *call);

/* `tensor` may be NULL. */
struct image image_of(const refops_tensor *tensor);

/* From one channel's bias to the next. */
int64_t bias_stride(const refops_tensor *bias);

bool image_is_channels_last(const struct image *image);

struct divisor divisor_of(int32_t value);

struct numbering numbering_of(int32_t n, int32_t c, int32_t d, int32_t h, int32_t w,
                              bool channels_last);

#ifdef __cplusplus
}
#endif

#endif
