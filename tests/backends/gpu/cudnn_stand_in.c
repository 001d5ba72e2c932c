/* A stand-in for the cuDNN calls that need a device. The descriptors are the real library's.
 *
 * Each call reads its descriptors back, turns them into a refops call and computes that. So it
 * tests what the adapter says to cuDNN, and nothing of cuDNN's arithmetic. It insists on aligned
 * device addresses and enough workspace, declines as cuDNN's algorithms do, and cuts f32 operands
 * to TF32 wherever the math type permits. */
#include "cuda_stand_in.h"
#include "refops/ops.h"

#include <cudnn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "cuDNN stand-in, line %d: expected %s\n", __LINE__, #condition);       \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

#define OK(call) REQUIRE((call) == CUDNN_STATUS_SUCCESS)

enum family { GEMM, FFT, WINOGRAD };

static char the_context;

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle)
{
    *handle = (cudnnHandle_t)&the_context;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle)
{
    REQUIRE(handle == (cudnnHandle_t)&the_context && live_allocations() == 0);
    fprintf(stderr, "The stand-in served %d calls of cudaMalloc.\n", allocations_made());
    return CUDNN_STATUS_SUCCESS;
}

static void require_plain_call(cudnnHandle_t handle, const void *alpha, const void *beta)
{
    REQUIRE(handle == (cudnnHandle_t)&the_context);
    REQUIRE(*(const float *)alpha == 1.0f && *(const float *)beta == 0.0f);
}

static size_t tensor_bytes(const refops_tensor *tensor)
{
    int64_t elements = 1;
    for (int axis = 0; axis < tensor->rank; axis++)
        elements += (tensor->shape[axis] - 1) * tensor->strides[axis];
    return (size_t)elements * (tensor->dtype == REFOPS_F32 ? 4 : 2);
}

static refops_tensor view(const void *data, cudnnDataType_t type, const char *layout, int rank,
                          const int *dims, const int *strides)
{
    REQUIRE(type == CUDNN_DATA_FLOAT || type == CUDNN_DATA_HALF || type == CUDNN_DATA_BFLOAT16);
    REQUIRE(rank == 4 || rank == 5);
    refops_tensor tensor = {.data = (void *)data,
                            .dtype = type == CUDNN_DATA_HALF       ? REFOPS_F16
                                     : type == CUDNN_DATA_BFLOAT16 ? REFOPS_BF16
                                                                   : REFOPS_F32,
                            .rank = rank,
                            .layout = layout};
    for (int axis = 0; axis < rank; axis++) {
        tensor.shape[axis] = dims[axis];
        tensor.strides[axis] = strides[axis];
    }
    REQUIRE(!data || ((uintptr_t)data % 16 == 0 && is_device_memory(data, tensor_bytes(&tensor))));
    return tensor;
}

static refops_tensor image(cudnnTensorDescriptor_t descriptor, const void *data)
{
    cudnnDataType_t type;
    int rank, dims[5], strides[5];
    OK(cudnnGetTensorNdDescriptor(descriptor, 5, &type, &rank, dims, strides));
    return view(data, type, rank == 4 ? "nchw" : "ncdhw", rank, dims, strides);
}

static refops_tensor filter(cudnnFilterDescriptor_t descriptor, const void *data)
{
    cudnnDataType_t type;
    cudnnTensorFormat_t format;
    int rank, dims[5], strides[5];
    OK(cudnnGetFilterNdDescriptor(descriptor, 5, &type, &format, &rank, dims));
    REQUIRE(rank == 4 || rank == 5);
    int step = format == CUDNN_TENSOR_NHWC ? dims[1] : 1;
    for (int axis = rank - 1; axis >= 2; axis--) {
        strides[axis] = step;
        step *= dims[axis];
    }
    strides[1] = format == CUDNN_TENSOR_NHWC ? 1 : step;
    strides[0] = format == CUDNN_TENSOR_NHWC ? step : step * dims[1];
    return view(data, type, rank == 4 ? "oihw" : "oidhw", rank, dims, strides);
}

static refops_conv_params conv_params(cudnnConvolutionDescriptor_t descriptor)
{
    cudnnConvolutionMode_t mode;
    cudnnDataType_t accumulator;
    int rank, groups, pad[3], stride[3], dilation[3];
    OK(cudnnGetConvolutionNdDescriptor(descriptor, 3, &rank, pad, stride, dilation, &mode,
                                       &accumulator));
    OK(cudnnGetConvolutionGroupCount(descriptor, &groups));
    REQUIRE(accumulator == CUDNN_DATA_FLOAT);
    refops_conv_params params = {.flip = mode == CUDNN_CONVOLUTION, .groups = groups};
    for (int i = 0; i < rank; i++) {
        params.pad_begin[i] = params.pad_end[i] = pad[i];
        params.stride[i] = stride[i];
        params.dilation[i] = dilation[i];
    }
    return params;
}

static cudnnStatus_t compute(const refops_call *call)
{
    refops_error error;
    if (refops_compute(call, &error) == REFOPS_OK)
        return CUDNN_STATUS_SUCCESS;
    fprintf(stderr, "cuDNN stand-in: %s\n", error.message);
    return CUDNN_STATUS_BAD_PARAM;
}

/* The transforms decline groups here, so that the adapter meets a refusal that it cannot foresee.
 * Only the sizes' being different, and sometimes 0, matters. */
static cudnnStatus_t workspace(cudnnConvolutionDescriptor_t conv, cudnnFilterDescriptor_t weights,
                               enum family family, int algorithm, size_t *bytes)
{
    const refops_conv_params params = conv_params(conv);
    const refops_tensor w = filter(weights, NULL);
    if (family == FFT && getenv("STAND_IN_LACKS_A_LIBRARY"))
        return CUDNN_STATUS_NOT_SUPPORTED_RUNTIME_PREREQUISITE_MISSING;
    if (family != GEMM && (params.groups > 1 || params.stride[0] > 1 || params.stride[1] > 1))
        return CUDNN_STATUS_NOT_SUPPORTED;
    if (family == WINOGRAD && (w.rank != 4 || w.shape[2] != w.shape[3]))
        return CUDNN_STATUS_NOT_SUPPORTED_SHAPE;
    *bytes = (size_t)algorithm * tensor_bytes(&w);
    return CUDNN_STATUS_SUCCESS;
}

static enum family forward_family(cudnnConvolutionFwdAlgo_t algo)
{
    REQUIRE(algo != CUDNN_CONVOLUTION_FWD_ALGO_DIRECT && algo < CUDNN_CONVOLUTION_FWD_ALGO_COUNT);
    return algo >= CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD ? WINOGRAD
           : algo >= CUDNN_CONVOLUTION_FWD_ALGO_FFT    ? FFT
                                                       : GEMM;
}

static enum family data_family(cudnnConvolutionBwdDataAlgo_t algo)
{
    REQUIRE(algo < CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT);
    return algo >= CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD ? WINOGRAD
           : algo >= CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT    ? FFT
                                                            : GEMM;
}

static enum family filter_family(cudnnConvolutionBwdFilterAlgo_t algo)
{
    REQUIRE(algo != CUDNN_CONVOLUTION_BWD_FILTER_ALGO_WINOGRAD &&
            algo < CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT);
    if (algo == CUDNN_CONVOLUTION_BWD_FILTER_ALGO_FFT ||
        algo == CUDNN_CONVOLUTION_BWD_FILTER_ALGO_FFT_TILING)
        return FFT;
    return algo == CUDNN_CONVOLUTION_BWD_FILTER_ALGO_WINOGRAD_NONFUSED ? WINOGRAD : GEMM;
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(
    cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc, cudnnFilterDescriptor_t wDesc,
    cudnnConvolutionDescriptor_t convDesc, cudnnTensorDescriptor_t yDesc,
    cudnnConvolutionFwdAlgo_t algo, size_t *sizeInBytes)
{
    REQUIRE(handle && image(xDesc, NULL).rank == image(yDesc, NULL).rank);
    REQUIRE(image(yDesc, NULL).shape[1] == filter(wDesc, NULL).shape[0]);
    return workspace(convDesc, wDesc, forward_family(algo), (int)algo, sizeInBytes);
}

cudnnStatus_t cudnnGetConvolutionBackwardDataWorkspaceSize(
    cudnnHandle_t handle, cudnnFilterDescriptor_t wDesc, cudnnTensorDescriptor_t dyDesc,
    cudnnConvolutionDescriptor_t convDesc, cudnnTensorDescriptor_t dxDesc,
    cudnnConvolutionBwdDataAlgo_t algo, size_t *sizeInBytes)
{
    REQUIRE(handle && image(dxDesc, NULL).rank == image(dyDesc, NULL).rank);
    REQUIRE(image(dyDesc, NULL).shape[1] == filter(wDesc, NULL).shape[0]);
    return workspace(convDesc, wDesc, data_family(algo), (int)algo, sizeInBytes);
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterWorkspaceSize(
    cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc, cudnnTensorDescriptor_t dyDesc,
    cudnnConvolutionDescriptor_t convDesc, cudnnFilterDescriptor_t gradDesc,
    cudnnConvolutionBwdFilterAlgo_t algo, size_t *sizeInBytes)
{
    REQUIRE(handle && image(xDesc, NULL).rank == image(dyDesc, NULL).rank);
    REQUIRE(image(dyDesc, NULL).shape[1] == filter(gradDesc, NULL).shape[0]);
    return workspace(convDesc, gradDesc, filter_family(algo), (int)algo, sizeInBytes);
}

/* Fills all that the caller offers, which is cuDNN's right. */
static void use_workspace(void *address, size_t offered, size_t needed)
{
    REQUIRE(offered >= needed && (offered == 0 || is_device_memory(address, offered)));
    REQUIRE((uintptr_t)address % 16 == 0);
    if (offered)
        memset(address, 0x7f, offered);
}

/* `operand` is one of the call's two factors; it is pointed at a copy that is cut to TF32. */
static cudnnStatus_t convolve(cudnnConvolutionDescriptor_t conv, const refops_call *call,
                              refops_tensor *operand)
{
    cudnnMathType_t math;
    OK(cudnnGetConvolutionMathType(conv, &math));
    if (math == CUDNN_FMA_MATH || operand->dtype != REFOPS_F32)
        return compute(call);
    const size_t bytes = tensor_bytes(operand);
    uint32_t *cut = malloc(bytes);
    REQUIRE(cut);
    operand->data = memcpy(cut, operand->data, bytes);
    for (size_t i = 0; i < bytes / sizeof *cut; i++)
        cut[i] &= ~UINT32_C(0x1fff);
    const cudnnStatus_t status = compute(call);
    free(cut);
    return status;
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void *alpha,
                                      cudnnTensorDescriptor_t xDesc, const void *x,
                                      cudnnFilterDescriptor_t wDesc, const void *w,
                                      cudnnConvolutionDescriptor_t convDesc,
                                      cudnnConvolutionFwdAlgo_t algo, void *workSpace,
                                      size_t workSpaceSizeInBytes, const void *beta,
                                      cudnnTensorDescriptor_t yDesc, void *y)
{
    size_t needed;
    require_plain_call(handle, alpha, beta);
    const cudnnStatus_t planned =
        workspace(convDesc, wDesc, forward_family(algo), (int)algo, &needed);
    if (planned == CUDNN_STATUS_NOT_SUPPORTED_RUNTIME_PREREQUISITE_MISSING)
        return planned;
    OK(planned);
    use_workspace(workSpace, workSpaceSizeInBytes, needed);
    const refops_conv_params params = conv_params(convDesc);
    refops_tensor src = image(xDesc, x), weights = filter(wDesc, w), dst = image(yDesc, y);
    const refops_call call = {
        .op = REFOPS_CONV, .conv = &params, .src = &src, .filter = &weights, .dst = &dst};
    return convolve(convDesc, &call, &src);
}

cudnnStatus_t cudnnSetTensor(cudnnHandle_t handle, cudnnTensorDescriptor_t yDesc, void *y,
                             const void *valuePtr)
{
    const refops_tensor tensor = image(yDesc, y);
    REQUIRE(handle && *(const float *)valuePtr == 0.0f);
    memset(y, 0, tensor_bytes(&tensor));
    return CUDNN_STATUS_SUCCESS;
}

/* z is always added, even if alpha2 is 0: a kernel that multiplies by 0 keeps a NaN too. */
cudnnStatus_t cudnnConvolutionBiasActivationForward(
    cudnnHandle_t handle, const void *alpha1, cudnnTensorDescriptor_t xDesc, const void *x,
    cudnnFilterDescriptor_t wDesc, const void *w, cudnnConvolutionDescriptor_t convDesc,
    cudnnConvolutionFwdAlgo_t algo, void *workSpace, size_t workSpaceSizeInBytes,
    const void *alpha2, cudnnTensorDescriptor_t zDesc, const void *z,
    cudnnTensorDescriptor_t biasDesc, const void *bias, cudnnActivationDescriptor_t activationDesc,
    cudnnTensorDescriptor_t yDesc, void *y)
{
    cudnnActivationMode_t mode;
    cudnnNanPropagation_t nan;
    double coefficient;
    size_t needed;
    REQUIRE(handle && *(const float *)alpha1 == 1.0f && z && bias);
    OK(cudnnGetActivationDescriptor(activationDesc, &mode, &nan, &coefficient));
    REQUIRE(mode == CUDNN_ACTIVATION_RELU ||
            (mode == CUDNN_ACTIVATION_IDENTITY &&
             algo == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM));
    OK(workspace(convDesc, wDesc, forward_family(algo), (int)algo, &needed));
    use_workspace(workSpace, workSpaceSizeInBytes, needed);

    refops_conv_params params = conv_params(convDesc);
    params.act = mode == CUDNN_ACTIVATION_RELU ? REFOPS_RELU : REFOPS_IDENTITY;
    const refops_options options = {.nan = nan == CUDNN_PROPAGATE_NAN ? REFOPS_NAN_PROPAGATE
                                                                      : REFOPS_NAN_IGNORE};
    refops_tensor src = image(xDesc, x), weights = filter(wDesc, w), dst = image(yDesc, y);
    refops_tensor offsets = image(biasDesc, bias), residual = image(zDesc, z);
    REQUIRE(offsets.rank == dst.rank && offsets.shape[1] == dst.shape[1]);
    REQUIRE(offsets.strides[1] == 1);
    offsets.layout = NULL;
    for (size_t i = 0; i < tensor_bytes(&residual) && *(const float *)alpha2 != 1.0f; i++)
        REQUIRE(((const char *)z)[i] == 0);
    const refops_call call = {.op = REFOPS_CONV,
                              .conv = &params,
                              .options = &options,
                              .src = &src,
                              .filter = &weights,
                              .bias = &offsets,
                              .residual = &residual,
                              .dst = &dst};
    return convolve(convDesc, &call, &src);
}

cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t handle, const void *alpha,
                                           cudnnFilterDescriptor_t wDesc, const void *w,
                                           cudnnTensorDescriptor_t dyDesc, const void *dy,
                                           cudnnConvolutionDescriptor_t convDesc,
                                           cudnnConvolutionBwdDataAlgo_t algo, void *workSpace,
                                           size_t workSpaceSizeInBytes, const void *beta,
                                           cudnnTensorDescriptor_t dxDesc, void *dx)
{
    size_t needed;
    require_plain_call(handle, alpha, beta);
    OK(workspace(convDesc, wDesc, data_family(algo), (int)algo, &needed));
    use_workspace(workSpace, workSpaceSizeInBytes, needed);
    const refops_conv_params params = conv_params(convDesc);
    refops_tensor weights = filter(wDesc, w), dst_grad = image(dyDesc, dy);
    const refops_tensor src_grad = image(dxDesc, dx);
    const refops_call call = {.op = REFOPS_CONV_BACKWARD_DATA,
                              .conv = &params,
                              .filter = &weights,
                              .dst_grad = &dst_grad,
                              .src_grad = &src_grad};
    return convolve(convDesc, &call, &dst_grad);
}

cudnnStatus_t cudnnConvolutionBackwardFilter(cudnnHandle_t handle, const void *alpha,
                                             cudnnTensorDescriptor_t xDesc, const void *x,
                                             cudnnTensorDescriptor_t dyDesc, const void *dy,
                                             cudnnConvolutionDescriptor_t convDesc,
                                             cudnnConvolutionBwdFilterAlgo_t algo, void *workSpace,
                                             size_t workSpaceSizeInBytes, const void *beta,
                                             cudnnFilterDescriptor_t dwDesc, void *dw)
{
    size_t needed;
    require_plain_call(handle, alpha, beta);
    OK(workspace(convDesc, dwDesc, filter_family(algo), (int)algo, &needed));
    use_workspace(workSpace, workSpaceSizeInBytes, needed);
    const refops_conv_params params = conv_params(convDesc);
    refops_tensor src = image(xDesc, x), dst_grad = image(dyDesc, dy);
    const refops_tensor filter_grad = filter(dwDesc, dw);
    const refops_call call = {.op = REFOPS_CONV_BACKWARD_FILTER,
                              .conv = &params,
                              .src = &src,
                              .dst_grad = &dst_grad,
                              .filter_grad = &filter_grad};
    return convolve(convDesc, &call, &src);
}

/* It does what cuDNN does not rule out: it takes the last of equal maxima, and under
 * NOT_PROPAGATE_NAN drops a NaN only from windows of even height. */
static refops_pool_params pool_params(cudnnPoolingDescriptor_t descriptor, refops_options *options)
{
    cudnnPoolingMode_t mode;
    cudnnNanPropagation_t nan;
    int rank, window[3], pad[3], stride[3];
    OK(cudnnGetPoolingNdDescriptor(descriptor, 3, &mode, &nan, &rank, window, pad, stride));
    const bool drops_nan = nan == CUDNN_NOT_PROPAGATE_NAN && window[rank - 2] % 2 == 0;
    *options = (refops_options){.nan = drops_nan ? REFOPS_NAN_IGNORE : REFOPS_NAN_PROPAGATE};
    refops_pool_params params = {.mode = REFOPS_POOL_MAX, .ties = REFOPS_TIES_LAST};
    if (mode == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING)
        params = (refops_pool_params){.mode = REFOPS_POOL_AVG};
    if (mode == CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING)
        params = (refops_pool_params){.mode = REFOPS_POOL_AVG_EXCLUDE_PAD};
    for (int i = 0; i < rank; i++) {
        params.window[i] = window[i];
        params.pad_begin[i] = params.pad_end[i] = pad[i];
        params.stride[i] = stride[i];
    }
    return params;
}

/* A maximum starts from -FLT_MAX, which rounds to -inf in 16 bits. */
static refops_pool_params forward_params(refops_pool_params params, const refops_tensor *dst)
{
    if (params.mode == REFOPS_POOL_MAX && dst->dtype == REFOPS_F32)
        params.max_init = REFOPS_MAX_INIT_LOWEST;
    return params;
}

cudnnStatus_t cudnnPoolingForward(cudnnHandle_t handle, cudnnPoolingDescriptor_t poolingDesc,
                                  const void *alpha, cudnnTensorDescriptor_t xDesc, const void *x,
                                  const void *beta, cudnnTensorDescriptor_t yDesc, void *y)
{
    require_plain_call(handle, alpha, beta);
    refops_options options;
    const refops_tensor src = image(xDesc, x), dst = image(yDesc, y);
    const refops_pool_params params = forward_params(pool_params(poolingDesc, &options), &dst);
    return compute(&(refops_call){
        .op = REFOPS_POOL, .pool = &params, .options = &options, .src = &src, .dst = &dst});
}

cudnnStatus_t cudnnPoolingBackward(cudnnHandle_t handle, cudnnPoolingDescriptor_t poolingDesc,
                                   const void *alpha, cudnnTensorDescriptor_t yDesc, const void *y,
                                   cudnnTensorDescriptor_t dyDesc, const void *dy,
                                   cudnnTensorDescriptor_t xDesc, const void *x, const void *beta,
                                   cudnnTensorDescriptor_t dxDesc, void *dx)
{
    require_plain_call(handle, alpha, beta);
    refops_options options;
    const refops_pool_params params = pool_params(poolingDesc, &options);
    const refops_tensor src = image(xDesc, x), dst = image(yDesc, y);
    const refops_tensor dst_grad = image(dyDesc, dy), src_grad = image(dxDesc, dx);
    const bool is_max = params.mode == REFOPS_POOL_MAX;
    const refops_pool_params of_forward = forward_params(params, &dst);
    const refops_call forward = {
        .op = REFOPS_POOL, .pool = &of_forward, .options = &options, .src = &src, .dst = &dst};
    REQUIRE(!is_max || refops_verify(&forward, 0, NULL, NULL) != REFOPS_MISMATCH);
    return compute(&(refops_call){.op = REFOPS_POOL_BACKWARD,
                                  .pool = &params,
                                  .options = &options,
                                  .src = is_max ? &src : NULL,
                                  .dst_grad = &dst_grad,
                                  .src_grad = &src_grad});
}
