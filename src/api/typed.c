/* The typed public calls, each short for refops_compute. */
#include "refops/ops.h"

refops_status refops_conv(const refops_conv_params *params, const refops_tensor *src,
                          const refops_tensor *filter, const refops_tensor *bias,
                          const refops_tensor *dst, const refops_options *options,
                          refops_error *error)
{
    const refops_call call = {.op = REFOPS_CONV,
                              .conv = params,
                              .options = options,
                              .src = src,
                              .filter = filter,
                              .bias = bias,
                              .dst = dst};
    return refops_compute(&call, error);
}

refops_status refops_conv_backward_data(const refops_conv_params *params,
                                        const refops_tensor *dst_grad, const refops_tensor *filter,
                                        const refops_tensor *bias, const refops_tensor *src_grad,
                                        const refops_options *options, refops_error *error)
{
    const refops_call call = {.op = REFOPS_CONV_BACKWARD_DATA,
                              .conv = params,
                              .options = options,
                              .dst_grad = dst_grad,
                              .filter = filter,
                              .bias = bias,
                              .src_grad = src_grad};
    return refops_compute(&call, error);
}

refops_status refops_conv_backward_filter(const refops_conv_params *params,
                                          const refops_tensor *src, const refops_tensor *dst_grad,
                                          const refops_tensor *filter_grad,
                                          const refops_options *options, refops_error *error)
{
    const refops_call call = {.op = REFOPS_CONV_BACKWARD_FILTER,
                              .conv = params,
                              .options = options,
                              .src = src,
                              .dst_grad = dst_grad,
                              .filter_grad = filter_grad};
    return refops_compute(&call, error);
}

refops_status refops_pool(const refops_pool_params *params, const refops_tensor *src,
                          const refops_tensor *dst, const refops_tensor *index,
                          const refops_options *options, refops_error *error)
{
    const refops_call call = {.op = REFOPS_POOL,
                              .pool = params,
                              .options = options,
                              .src = src,
                              .dst = dst,
                              .index = index};
    return refops_compute(&call, error);
}

refops_status refops_pool_backward(const refops_pool_params *params, const refops_tensor *src,
                                   const refops_tensor *index, const refops_tensor *dst_grad,
                                   const refops_tensor *src_grad, const refops_options *options,
                                   refops_error *error)
{
    const refops_call call = {.op = REFOPS_POOL_BACKWARD,
                              .pool = params,
                              .options = options,
                              .src = src,
                              .index = index,
                              .dst_grad = dst_grad,
                              .src_grad = src_grad};
    return refops_compute(&call, error);
}

refops_status refops_convpool(const refops_conv_params *conv, const refops_pool_params *pool,
                              const refops_tensor *src, const refops_tensor *filter,
                              const refops_tensor *bias, const refops_tensor *dst,
                              const refops_options *options, refops_error *error)
{
    const refops_call call = {.op = REFOPS_CONVPOOL,
                              .conv = conv,
                              .pool = pool,
                              .options = options,
                              .src = src,
                              .filter = filter,
                              .bias = bias,
                              .dst = dst};
    return refops_compute(&call, error);
}

refops_status refops_elemwise(refops_fn fn, const refops_tensor *a, const refops_tensor *b,
                              const refops_tensor *dst, const refops_options *options,
                              refops_error *error)
{
    const refops_elemwise_params params = {.fn = fn};
    const refops_call call = {
        .op = REFOPS_ELEMWISE, .elemwise = &params, .options = options, .a = a, .b = b, .dst = dst};
    return refops_compute(&call, error);
}
