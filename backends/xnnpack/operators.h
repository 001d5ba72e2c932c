/* XNNPACK's operators. Each function creates one and sets it up on the call's tensors. */
#ifndef REFOPS_XNNPACK_OPERATORS_H
#define REFOPS_XNNPACK_OPERATORS_H

#include <refops.h>
#include <stdbool.h>
#include <xnnpack.h>

/* On failure *op may be set all the same, and the caller deletes it. */
typedef enum xnn_status prepare_fn(const refops_call *call, xnn_operator_t *op);

prepare_fn prepare_conv, prepare_conv_nchw, prepare_deconv;
prepare_fn prepare_max_pool, prepare_avg_pool, prepare_global_avg_pool, prepare_argmax_pool;
prepare_fn prepare_unary, prepare_binary;

/* Turns the indices that prepare_argmax_pool's operator wrote into refops' own. */
void transpose_window_indices(const refops_call *call);

/* A 2-D window; 1-D data is one row. */
struct window {
    uint32_t top, right, bottom, left; /* padding, with what ceil=1 overhangs */
    uint32_t height, width, stride_h, stride_w, dilation_h, dilation_w;
    size_t batch, input_h, input_w;
};
struct window describe_window(const refops_geometry *geometry, const refops_axis *axes);

/* The range of an output: the dtype's, narrowed by the clamp and by relu. */
struct bounds {
    float min, max;
};
struct bounds output_bounds(refops_dtype dtype, const refops_clamp *clamp, bool relu, int32_t zero);
struct bounds conv_bounds(const refops_call *call);

#endif
