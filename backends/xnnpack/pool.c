/* Pooling. */
#include "xnnpack/operators.h"

#include "common/element.h"

#define PADDED_WINDOW(w) (w).top, (w).right, (w).bottom, (w).left, (w).height, (w).width

/* The channels, and the input's and output's pixel strides. */
#define DENSE(channels) channels, channels, channels

/* Pooling keeps the scale and the zero point. */
#define QUANT(type, zero, range)                                                                   \
    (type)(zero), 1, (type)(zero), 1, (type)(range).min, (type)(range).max

/* Follows a create function that left its result in `status`. */
#define SET_UP(name, ...)                                                                          \
    (status ? status : xnn_setup_##name(*op, __VA_ARGS__, call->src->data, call->dst->data, NULL))

static struct bounds pool_bounds(const refops_call *call)
{
    return output_bounds(call->dst->dtype, &call->pool->clamp, false, 0);
}

enum xnn_status prepare_max_pool(const refops_call *call, xnn_operator_t *op)
{
    const struct window w = describe_window(call->geometry, call->geometry->pool);
    const size_t channels = (size_t)call->geometry->src_channels;
    const struct bounds range = pool_bounds(call);
    enum xnn_status status;
#define PREPARE(suffix, type)                                                                      \
    status = xnn_create_max_pooling2d_nhwc_##suffix(PADDED_WINDOW(w), w.stride_h, w.stride_w,      \
                                                    w.dilation_h, w.dilation_w, DENSE(channels),   \
                                                    (type)range.min, (type)range.max, 0, op);      \
    return SET_UP(max_pooling2d_nhwc_##suffix, w.batch, w.input_h, w.input_w)
    switch (call->src->dtype) {
    case REFOPS_F32: PREPARE(f32, float);
    case REFOPS_F16: PREPARE(f16, float);
    case REFOPS_U8: PREPARE(u8, uint8_t);
    default: PREPARE(s8, int8_t);
    }
}

enum xnn_status prepare_avg_pool(const refops_call *call, xnn_operator_t *op)
{
    const struct window w = describe_window(call->geometry, call->geometry->pool);
    const size_t channels = (size_t)call->geometry->src_channels;
    const struct bounds range = pool_bounds(call);
    enum xnn_status status;
    if (call->src->dtype == REFOPS_F32) {
        status = xnn_create_average_pooling2d_nhwc_f32(
            PADDED_WINDOW(w), w.stride_h, w.stride_w, DENSE(channels), range.min, range.max, 0, op);
        return SET_UP(average_pooling2d_nhwc_f32, w.batch, w.input_h, w.input_w);
    }
    status = xnn_create_average_pooling2d_nhwc_qu8(PADDED_WINDOW(w), w.stride_h, w.stride_w,
                                                   DENSE(channels),
                                                   QUANT(uint8_t, call->pool->zero, range), 0, op);
    return SET_UP(average_pooling2d_nhwc_qu8, w.batch, w.input_h, w.input_w);
}

enum xnn_status prepare_global_avg_pool(const refops_call *call, xnn_operator_t *op)
{
    const refops_geometry *g = call->geometry;
    const size_t batch = (size_t)g->batch, channels = (size_t)g->src_channels;
    const size_t pixels = (size_t)(g->pool[0].input * g->pool[1].input * g->pool[2].input);
    const struct bounds range = pool_bounds(call);
    const int32_t zero = call->pool->zero;
    enum xnn_status status;
    if (call->src->layout[1] == 'c') {
        status = xnn_create_global_average_pooling_ncw_f32(channels, range.min, range.max, 0, op);
        return SET_UP(global_average_pooling_ncw_f32, batch, pixels);
    }
#define PREPARE_GLOBAL(suffix, ...)                                                                \
    status = xnn_create_global_average_pooling_nwc_##suffix(DENSE(channels), __VA_ARGS__, 0, op);  \
    return SET_UP(global_average_pooling_nwc_##suffix, batch, pixels)
    switch (call->src->dtype) {
    case REFOPS_F32: PREPARE_GLOBAL(f32, range.min, range.max);
    case REFOPS_F16: PREPARE_GLOBAL(f16, range.min, range.max);
    case REFOPS_U8: PREPARE_GLOBAL(qu8, QUANT(uint8_t, zero, range));
    default: PREPARE_GLOBAL(qs8, QUANT(int8_t, zero, range));
    }
}

enum xnn_status prepare_argmax_pool(const refops_call *call, xnn_operator_t *op)
{
    const struct window w = describe_window(call->geometry, call->geometry->pool);
    const size_t channels = (size_t)call->geometry->src_channels;
    const enum xnn_status status =
        xnn_create_argmax_pooling2d_nhwc_f32(PADDED_WINDOW(w), DENSE(channels), 0, op);
    return status ? status
                  : xnn_setup_argmax_pooling2d_nhwc_f32(*op, w.batch, w.input_h, w.input_w,
                                                        call->src->data, call->dst->data,
                                                        call->index->data, NULL);
}

/* XNNPACK counts a window's taps column by column. */
void transpose_window_indices(const refops_call *call)
{
    const struct window w = describe_window(call->geometry, call->geometry->pool);
    uint32_t *index = call->index->data;
    for (int64_t i = 0; i < element_count(call->index); i++)
        if (index[i] < w.height * w.width)
            index[i] = index[i] % w.height * w.width + index[i] / w.height;
}
