/* cuDNN takes sizes as N,C,spatial and O,I,spatial whatever the layout, and has no 1-D operators:
 * those go as 2-D ones of height 1. */
#include "adapter.h"

#include "common/element.h"
#include "gpu/problem.h"

enum { MAX_DIMS = 5 };

/* The axes that cuDNN sees, as the arrays that it takes. */
struct axes {
    int count;
    int input[3], output[3], taps[3], stride[3], dilation[3], pad[3];
};

int cudnn_status(cudnnStatus_t result, const char *function, refops_error *error)
{
    if (result == CUDNN_STATUS_SUCCESS)
        return 0;
    char detail[512] = "";
    cudnnGetLastErrorString(detail, sizeof detail);
    /* A library that cannot be loaded says nothing about the case. */
    const bool declined = CUDNN_STATUS_CATEGORY(result) == CUDNN_STATUS_NOT_SUPPORTED &&
                          result != CUDNN_STATUS_NOT_SUPPORTED_RUNTIME_PREREQUISITE_MISSING &&
                          result != CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE;
    return device_error(error, declined ? REFOPS_UNSUPPORTED : REFOPS_BACKEND_ERROR, "%s: %s%s%s",
                        function, cudnnGetErrorString(result), *detail ? ": " : "", detail);
}

static bool is_pooling(const refops_call *call)
{
    return call->op == REFOPS_POOL || call->op == REFOPS_POOL_BACKWARD;
}

static const refops_axis *window_axes(const refops_call *call)
{
    return is_pooling(call) ? call->geometry->pool : call->geometry->conv;
}

/* dst or dst_grad; every tensor has its dtype and layout. */
static const refops_tensor *any_image(const refops_call *call)
{
    return call->dst ? call->dst : call->dst_grad;
}

const char *descriptors_misfit(const refops_call *call)
{
    for (int i = 0; i < 3; i++) {
        const refops_axis *axis = &window_axes(call)[i];
        if (axis->pad_begin != axis->pad_end)
            return "cuDNN pads both sides alike";
    }
    return problem_misfit(call);
}

size_t dst_bytes(const refops_call *call)
{
    const refops_tensor *dst = any_image(call);
    return (size_t)element_count(dst) * element_bytes(dst->dtype);
}

static struct axes axes_of(const refops_call *call)
{
    struct axes axes = {.count = call->geometry->spatial_rank == 3 ? 3 : 2};
    for (int i = 0; i < axes.count; i++) {
        const refops_axis *axis = &window_axes(call)[3 - axes.count + i];
        axes.input[i] = (int)axis->input;
        axes.output[i] = (int)axis->output;
        axes.taps[i] = (int)axis->taps;
        axes.stride[i] = (int)axis->stride;
        axes.dilation[i] = (int)axis->dilation;
        axes.pad[i] = (int)axis->pad_begin;
    }
    return axes;
}

static cudnnDataType_t data_type(const refops_call *call)
{
    switch (any_image(call)->dtype) {
    case REFOPS_F16: return CUDNN_DATA_HALF;
    case REFOPS_BF16: return CUDNN_DATA_BFLOAT16;
    default: return CUDNN_DATA_FLOAT;
    }
}

/* For a filter, NHWC means ohwi. */
static cudnnTensorFormat_t format(const refops_call *call)
{
    return any_image(call)->layout[1] == 'c' ? CUDNN_TENSOR_NCHW : CUDNN_TENSOR_NHWC;
}

static int describe_tensor(cudnnTensorDescriptor_t *tensor, const refops_call *call, int64_t n,
                           int64_t c, int rank, const int *spatial, refops_error *error)
{
    const int dims[MAX_DIMS] = {(int)n, (int)c, spatial[0], spatial[1], spatial[2]};
    CUDNN_TRY(error, cudnnCreateTensorDescriptor, tensor);
    CUDNN_TRY(error, cudnnSetTensorNdDescriptorEx, *tensor, format(call), data_type(call), rank + 2,
              dims);
    return 0;
}

static int describe_bias_and_act(struct descriptors *described, const refops_call *call, int rank,
                                 refops_error *error)
{
    const cudnnActivationMode_t mode =
        call->conv->act == REFOPS_RELU ? CUDNN_ACTIVATION_RELU : CUDNN_ACTIVATION_IDENTITY;
    CUDNN_TRY(error, cudnnCreateActivationDescriptor, &described->act);
    CUDNN_TRY(error, cudnnSetActivationDescriptor, described->act, mode, CUDNN_NOT_PROPAGATE_NAN,
              0.0);
    return describe_tensor(&described->bias, call, 1, call->geometry->dst_channels, rank,
                           (const int[]){1, 1, 1}, error);
}

static int describe_conv(struct descriptors *described, const struct cudnn_algorithm *algorithm,
                         const refops_call *call, const struct axes *axes, int *dst_dims,
                         refops_error *error)
{
    const refops_geometry *geometry = call->geometry;
    const int filter_dims[MAX_DIMS] = {(int)geometry->dst_channels,
                                       (int)(geometry->src_channels / geometry->groups),
                                       axes->taps[0], axes->taps[1], axes->taps[2]};
    CUDNN_TRY(error, cudnnCreateFilterDescriptor, &described->filter);
    CUDNN_TRY(error, cudnnSetFilterNdDescriptor, described->filter, data_type(call), format(call),
              axes->count + 2, filter_dims);

    const cudnnConvolutionMode_t mode =
        call->conv->flip ? CUDNN_CONVOLUTION : CUDNN_CROSS_CORRELATION;
    CUDNN_TRY(error, cudnnCreateConvolutionDescriptor, &described->conv);
    CUDNN_TRY(error, cudnnSetConvolutionNdDescriptor, described->conv, axes->count, axes->pad,
              axes->stride, axes->dilation, mode, CUDNN_DATA_FLOAT);
    CUDNN_TRY(error, cudnnSetConvolutionGroupCount, described->conv, (int)geometry->groups);
    CUDNN_TRY(error, cudnnSetConvolutionMathType, described->conv, algorithm->math);
    CUDNN_TRY(error, cudnnGetConvolutionNdForwardOutputDim, described->conv, described->src,
              described->filter, axes->count + 2, dst_dims);
    return call->bias ? describe_bias_and_act(described, call, axes->count, error) : 0;
}

static int describe_pool(struct descriptors *described, const struct cudnn_algorithm *algorithm,
                         const refops_call *call, const struct axes *axes, int *dst_dims,
                         refops_error *error)
{
    const cudnnPoolingMode_t modes[] = {
        [REFOPS_POOL_MAX] = (cudnnPoolingMode_t)algorithm->choice,
        [REFOPS_POOL_AVG] = CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING,
        [REFOPS_POOL_AVG_EXCLUDE_PAD] = CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING};
    /* NOT_PROPAGATE_NAN promises nothing of a NaN, so it is not nan=ignore. */
    const cudnnNanPropagation_t nan =
        call->options->nan == REFOPS_NAN_ANY ? CUDNN_NOT_PROPAGATE_NAN : CUDNN_PROPAGATE_NAN;
    CUDNN_TRY(error, cudnnCreatePoolingDescriptor, &described->pool);
    CUDNN_TRY(error, cudnnSetPoolingNdDescriptor, described->pool, modes[call->pool->mode], nan,
              axes->count, axes->taps, axes->pad, axes->stride);
    CUDNN_TRY(error, cudnnGetPoolingNdForwardOutputDim, described->pool, described->src,
              axes->count + 2, dst_dims);
    return 0;
}

static int describe(struct descriptors *described, const struct cudnn_algorithm *algorithm,
                    const refops_call *call, refops_error *error)
{
    const refops_geometry *geometry = call->geometry;
    const struct axes axes = axes_of(call);
    int theirs[MAX_DIMS] = {0};
    int status = describe_tensor(&described->src, call, geometry->batch, geometry->src_channels,
                                 axes.count, axes.input, error);
    if (status == 0)
        status = describe_tensor(&described->dst, call, geometry->batch, geometry->dst_channels,
                                 axes.count, axes.output, error);
    if (status == 0)
        status = is_pooling(call) ? describe_pool(described, algorithm, call, &axes, theirs, error)
                                  : describe_conv(described, algorithm, call, &axes, theirs, error);
    const int ours[MAX_DIMS] = {(int)geometry->batch, (int)geometry->dst_channels, axes.output[0],
                                axes.output[1], axes.output[2]};
    for (int i = 0; i < axes.count + 2 && status == 0; i++)
        if (theirs[i] != ours[i])
            status = device_error(error, REFOPS_BACKEND_ERROR,
                                  "cuDNN gives axis %d of dst the size %d, and the case %d", i,
                                  theirs[i], ours[i]);
    return status;
}

/* Destroys them all, whatever fails. */
static cudnnStatus_t destroy(const struct descriptors *described)
{
    const cudnnStatus_t done = CUDNN_STATUS_SUCCESS;
    const cudnnStatus_t results[] = {
        described->src ? cudnnDestroyTensorDescriptor(described->src) : done,
        described->dst ? cudnnDestroyTensorDescriptor(described->dst) : done,
        described->bias ? cudnnDestroyTensorDescriptor(described->bias) : done,
        described->filter ? cudnnDestroyFilterDescriptor(described->filter) : done,
        described->conv ? cudnnDestroyConvolutionDescriptor(described->conv) : done,
        described->act ? cudnnDestroyActivationDescriptor(described->act) : done,
        described->pool ? cudnnDestroyPoolingDescriptor(described->pool) : done};
    for (size_t i = 0; i < sizeof results / sizeof *results; i++)
        if (results[i] != done)
            return results[i];
    return done;
}

int with_descriptors(const struct cudnn_algorithm *algorithm, const refops_call *call,
                     cudnn_step *step, void *result, refops_error *error)
{
    struct descriptors described = {0};
    int status = describe(&described, algorithm, call, error);
    if (status == 0)
        status = step(algorithm, call, &described, result, error);
    const cudnnStatus_t destroyed = destroy(&described);
    return status != 0 ? status : cudnn_status(destroyed, "cudnnDestroy*Descriptor", error);
}
