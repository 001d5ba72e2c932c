#include "adapter.h"

/* The FFT algorithms can ask for more than a card has. */
#define MAX_WORKSPACE_BYTES ((size_t)1 << 30)

/* The fused call is documented to need the plain call's workspace, but it plans on its own and
 * has no query. */
#define FUSED_HEADROOM_BYTES ((size_t)1 << 20)

static const float ONE = 1.0f, ZERO = 0.0f;

static int query_workspace(const struct cudnn_algorithm *algorithm, const refops_call *call,
                           const struct descriptors *is, void *bytes, refops_error *error)
{
    cudnnHandle_t handle = *algorithm->handle;
    if (call->op == REFOPS_CONV)
        CUDNN_TRY(error, cudnnGetConvolutionForwardWorkspaceSize, handle, is->src, is->filter,
                  is->conv, is->dst, (cudnnConvolutionFwdAlgo_t)algorithm->choice, bytes);
    else if (call->op == REFOPS_CONV_BACKWARD_DATA)
        CUDNN_TRY(error, cudnnGetConvolutionBackwardDataWorkspaceSize, handle, is->filter, is->dst,
                  is->conv, is->src, (cudnnConvolutionBwdDataAlgo_t)algorithm->choice, bytes);
    else
        CUDNN_TRY(error, cudnnGetConvolutionBackwardFilterWorkspaceSize, handle, is->src, is->dst,
                  is->conv, is->filter, (cudnnConvolutionBwdFilterAlgo_t)algorithm->choice, bytes);
    return 0;
}

/* The fused call always adds a tensor z, scaled. With no residual, z is zeros at the start of the
 * workspace: dst would do by the manual, but it holds junk, and 0 * NaN is NaN. */
static size_t zeros_bytes(const refops_call *call)
{
    return call->bias && !call->residual ? (dst_bytes(call) + 255) / 256 * 256 : 0;
}

const char *cudnn_conv_usable(void *user, const refops_call *call)
{
    const struct cudnn_algorithm *algorithm = user;
    const char *reason = *algorithm->handle ? descriptors_misfit(call) : "cuDNN is not open";
    if (reason)
        return reason;
    /* Any other failure is the adapter's or cuDNN's fault, and `run` reports it. */
    size_t bytes = 0;
    if (with_descriptors(algorithm, call, query_workspace, &bytes, NULL) == REFOPS_UNSUPPORTED)
        return "cuDNN says NOT_SUPPORTED";
    return bytes > MAX_WORKSPACE_BYTES ? "cuDNN wants over 1 GiB of workspace" : NULL;
}

size_t cudnn_conv_workspace(void *user, const refops_call *call)
{
    size_t bytes = 0;
    if (with_descriptors(user, call, query_workspace, &bytes, NULL) != 0)
        return 0;
    return zeros_bytes(call) + bytes + (call->bias ? FUSED_HEADROOM_BYTES : 0);
}

static int run_fused(const struct cudnn_algorithm *algorithm, const refops_call *call,
                     const struct descriptors *is, refops_error *error)
{
    cudnnHandle_t handle = *algorithm->handle;
    const size_t zeros = zeros_bytes(call);
    void *z = call->residual ? call->residual->data : call->workspace;
    if (!call->residual)
        CUDNN_TRY(error, cudnnSetTensor, handle, is->dst, z, &ZERO); /* 0 in 16 bits too */
    CUDNN_TRY(error, cudnnConvolutionBiasActivationForward, handle, &ONE, is->src, call->src->data,
              is->filter, call->filter->data, is->conv,
              (cudnnConvolutionFwdAlgo_t)algorithm->choice, (char *)call->workspace + zeros,
              call->workspace_bytes - zeros, call->residual ? &ONE : &ZERO, is->dst, z, is->bias,
              call->bias->data, is->act, is->dst, call->dst->data);
    return 0;
}

static int run(const struct cudnn_algorithm *algorithm, const refops_call *call,
               const struct descriptors *is, void *unused, refops_error *error)
{
    (void)unused;
    cudnnHandle_t handle = *algorithm->handle;
    if (call->bias && call->workspace_bytes < zeros_bytes(call) + FUSED_HEADROOM_BYTES) {
        size_t bytes; /* the query failed: give its message */
        const int status = query_workspace(algorithm, call, is, &bytes, error);
        return status ? status : device_error(error, REFOPS_BAD_INPUT, "workspace: too small");
    }
    if (call->bias)
        return run_fused(algorithm, call, is, error);
    if (call->op == REFOPS_CONV)
        CUDNN_TRY(error, cudnnConvolutionForward, handle, &ONE, is->src, call->src->data,
                  is->filter, call->filter->data, is->conv,
                  (cudnnConvolutionFwdAlgo_t)algorithm->choice, call->workspace,
                  call->workspace_bytes, &ZERO, is->dst, call->dst->data);
    else if (call->op == REFOPS_CONV_BACKWARD_DATA)
        CUDNN_TRY(error, cudnnConvolutionBackwardData, handle, &ONE, is->filter, call->filter->data,
                  is->dst, call->dst_grad->data, is->conv,
                  (cudnnConvolutionBwdDataAlgo_t)algorithm->choice, call->workspace,
                  call->workspace_bytes, &ZERO, is->src, call->src_grad->data);
    else
        CUDNN_TRY(error, cudnnConvolutionBackwardFilter, handle, &ONE, is->src, call->src->data,
                  is->dst, call->dst_grad->data, is->conv,
                  (cudnnConvolutionBwdFilterAlgo_t)algorithm->choice, call->workspace,
                  call->workspace_bytes, &ZERO, is->filter, call->filter_grad->data);
    return 0;
}

int cudnn_conv_launch(void *user, const refops_call *call, refops_error *error)
{
    return with_descriptors(user, call, run, NULL, error);
}
