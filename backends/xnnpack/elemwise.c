/* Elementwise functions. Integers have scale 1 and zero point 0, so results only saturate. */
#include "xnnpack/operators.h"

#include "common/element.h"

enum xnn_status prepare_unary(const refops_call *call, xnn_operator_t *op)
{
    const refops_fn fn = call->elemwise->fn;
    const refops_dtype dtype = call->a->dtype;
    const struct bounds range = output_bounds(dtype, NULL, fn == REFOPS_RELU, 0);
    const size_t count = (size_t)element_count(call->a);
    enum xnn_status status;
#define UNARY(name, ...)                                                                           \
    status = xnn_create_##name(count, count, count, __VA_ARGS__, op);                              \
    return status ? status : xnn_setup_##name(*op, 1, call->a->data, call->dst->data, NULL)
    if (fn == REFOPS_SIGMOID) {
        UNARY(sigmoid_nc_f32, 0);
    }
    if (fn == REFOPS_HSWISH && dtype == REFOPS_F16) {
        UNARY(hardswish_nc_f16, 0);
    }
    if (fn == REFOPS_HSWISH) {
        UNARY(hardswish_nc_f32, 0);
    }
    switch (dtype) {
    case REFOPS_F32: UNARY(clamp_nc_f32, range.min, range.max, 0);
    case REFOPS_F16: UNARY(clamp_nc_f16, range.min, range.max, 0);
    case REFOPS_U8: UNARY(clamp_nc_u8, (uint8_t)range.min, (uint8_t)range.max, 0);
    default: UNARY(clamp_nc_s8, (int8_t)range.min, (int8_t)range.max, 0);
    }
}

enum xnn_status prepare_binary(const refops_call *call, xnn_operator_t *op)
{
    const refops_tensor *a = call->a, *b = call->b;
    const refops_fn fn = call->elemwise->fn;
    const struct bounds range = output_bounds(a->dtype, NULL, fn == REFOPS_ADD_RELU, 0);
    size_t a_shape[REFOPS_MAX_RANK], b_shape[REFOPS_MAX_RANK];
    for (int axis = 0; axis < REFOPS_MAX_RANK; axis++) {
        a_shape[axis] = (size_t)a->shape[axis];
        b_shape[axis] = (size_t)b->shape[axis];
    }
    enum xnn_status status;
#define BINARY(name, ...)                                                                          \
    status = xnn_create_##name(__VA_ARGS__, op);                                                   \
    return status ? status                                                                         \
                  : xnn_setup_##name(*op, (size_t)a->rank, a_shape, (size_t)b->rank, b_shape,      \
                                     a->data, b->data, call->dst->data, NULL)
#define FLOATS range.min, range.max, 0
#define INTEGERS(type) 0, 1, 0, 1, 0, 1, (type)range.min, (type)range.max, 0
    switch (fn) {
    case REFOPS_MAX: BINARY(maximum_nd_f32, 0);
    case REFOPS_MIN: BINARY(minimum_nd_f32, 0);
    case REFOPS_SUB:
        switch (a->dtype) {
        case REFOPS_F32: BINARY(subtract_nd_f32, FLOATS);
        case REFOPS_U8: BINARY(subtract_nd_qu8, INTEGERS(uint8_t));
        default: BINARY(subtract_nd_qs8, INTEGERS(int8_t));
        }
    case REFOPS_MUL:
        switch (a->dtype) {
        case REFOPS_F32: BINARY(multiply_nd_f32, FLOATS);
        case REFOPS_F16: BINARY(multiply_nd_f16, FLOATS);
        case REFOPS_U8: BINARY(multiply_nd_qu8, INTEGERS(uint8_t));
        default: BINARY(multiply_nd_qs8, INTEGERS(int8_t));
        }
    default:
        switch (a->dtype) {
        case REFOPS_F32: BINARY(add_nd_f32, FLOATS);
        case REFOPS_F16: BINARY(add_nd_f16, FLOATS);
        case REFOPS_U8: BINARY(add_nd_qu8, INTEGERS(uint8_t));
        default: BINARY(add_nd_qs8, INTEGERS(int8_t));
        }
    }
}
