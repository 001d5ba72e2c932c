/* Convolution and deconvolution. */
#include "xnnpack/operators.h"

#include <math.h>
#include <string.h>

/* The arguments that every create function starts with. */
#define GEOMETRY(w, groups, inputs, outputs)                                                       \
    (w).top, (w).right, (w).bottom, (w).left, (w).height, (w).width, (w).stride_h, (w).stride_w,   \
        (w).dilation_h, (w).dilation_w, (uint32_t)(groups), (size_t)((inputs) / (groups)),         \
        (size_t)((outputs) / (groups)), (size_t)(inputs), (size_t)(outputs)

/* Those that the signed 8-bit ones go on with. */
#define SIGNED_QUANT(q, scale, filter, bias, range)                                                \
    (int8_t)(q)->src_zero, (q)->src_scale, scale, filter, bias, (int8_t)(q)->dst_zero,             \
        (q)->dst_scale, (int8_t)(range).min, (int8_t)(range).max

enum xnn_status prepare_conv(const refops_call *call, xnn_operator_t *op)
{
    const refops_geometry *g = call->geometry;
    const refops_quant *q = &call->conv->quant;
    const struct window w = describe_window(g, g->conv);
    const struct bounds range = conv_bounds(call);
    const void *src = call->src->data, *filter = call->filter->data;
    const void *bias = call->bias ? call->bias->data : NULL;
    void *dst = call->dst->data;
    const uint32_t flags =
        strcmp(call->filter->layout, "ihwo") == 0 ? XNN_FLAG_DEPTHWISE_CONVOLUTION : 0;
    enum xnn_status status;
#define SHAPE GEOMETRY(w, g->groups, g->src_channels, g->dst_channels)
#define SET_UP(type)                                                                               \
    (status ? status                                                                               \
            : xnn_setup_convolution2d_nhwc_##type(*op, w.batch, w.input_h, w.input_w, src, dst,    \
                                                  NULL))
    switch (call->src->dtype) {
    case REFOPS_F32:
        status =
            xnn_create_convolution2d_nhwc_f32(SHAPE, filter, bias, range.min, range.max, flags, op);
        return SET_UP(f32);
    case REFOPS_F16:
        status =
            xnn_create_convolution2d_nhwc_f16(SHAPE, filter, bias, range.min, range.max, flags, op);
        return SET_UP(f16);
    case REFOPS_U8:
        status = xnn_create_convolution2d_nhwc_qu8(
            SHAPE, (uint8_t)q->src_zero, q->src_scale, (uint8_t)q->filter_zero, q->filter_scale,
            filter, bias, (uint8_t)q->dst_zero, q->dst_scale, (uint8_t)range.min,
            (uint8_t)range.max, flags, op);
        return SET_UP(qu8);
    default:
        if (q->filter_scales) {
            status = xnn_create_convolution2d_nhwc_qc8(
                SHAPE, SIGNED_QUANT(q, q->filter_scales, filter, bias, range), flags, op);
            return SET_UP(qc8);
        }
        status = xnn_create_convolution2d_nhwc_qs8(
            SHAPE, SIGNED_QUANT(q, q->filter_scale, filter, bias, range), flags, op);
        return SET_UP(qs8);
    }
#undef SET_UP
}

enum xnn_status prepare_conv_nchw(const refops_call *call, xnn_operator_t *op)
{
    const refops_geometry *g = call->geometry;
    const struct window w = describe_window(g, g->conv);
    const struct bounds range = conv_bounds(call);
    const uint32_t flags = strcmp(call->src->layout, "nhwc") == 0 ? XNN_FLAG_INPUT_NHWC : 0;
    const enum xnn_status status = xnn_create_convolution2d_nchw_f32(
        SHAPE, call->filter->data, call->bias ? call->bias->data : NULL, range.min, range.max,
        flags, op);
    return status ? status
                  : xnn_setup_convolution2d_nchw_f32(*op, w.batch, w.input_h, w.input_w,
                                                     call->src->data, call->dst->data, NULL);
#undef SHAPE
}

/* The cells at the end of the padded image that no window reaches. */
static uint32_t adjustment(const refops_axis *axis)
{
    const int64_t span = (axis->taps - 1) * axis->dilation + 1;
    return (uint32_t)((axis->pad_begin + axis->input + axis->pad_end - span) % axis->stride);
}

enum xnn_status prepare_deconv(const refops_call *call, xnn_operator_t *op)
{
    const refops_geometry *g = call->geometry;
    const refops_axis *rows = &g->conv[1], *columns = &g->conv[2];
    const struct window w = describe_window(g, g->conv);
    const void *filter = call->filter->data, *bias = call->bias ? call->bias->data : NULL;
    enum xnn_status status;
#define PREPARE(type)                                                                              \
    status = xnn_create_deconvolution2d_nhwc_##type(                                               \
        GEOMETRY(w, g->groups, g->dst_channels, g->src_channels), filter, bias, -INFINITY,         \
        INFINITY, 0, op);                                                                          \
    return status                                                                                  \
               ? status                                                                            \
               : xnn_setup_deconvolution2d_nhwc_##type(*op, w.batch, (size_t)rows->output,         \
                                                       (size_t)columns->output, adjustment(rows),  \
                                                       adjustment(columns), call->dst_grad->data,  \
                                                       call->src_grad->data, NULL)
    if (call->dst_grad->dtype == REFOPS_F16) {
        PREPARE(f16);
    }
    PREPARE(f32);
}
