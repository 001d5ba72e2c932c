#include "adapter.h"

static const float ONE = 1.0f, ZERO = 0.0f;

const char *cudnn_pool_usable(void *user, const refops_call *call)
{
    const struct cudnn_algorithm *algorithm = user;
    if (!*algorithm->handle)
        return "cuDNN is not open";
    if (call->index || (call->pool->mode == REFOPS_POOL_MAX && !call->src))
        return "cuDNN has no indices: it finds the maxima in src";
    for (int i = 0; i < 3; i++)
        if (call->geometry->pool[i].pad_begin >= call->geometry->pool[i].taps)
            return "cuDNN does not define a window that lies wholly in the padding";
    return descriptors_misfit(call);
}

/* Backward takes the forward result, which a case does not have. */
size_t cudnn_pool_workspace(void *user, const refops_call *call)
{
    (void)user;
    return call->op == REFOPS_POOL_BACKWARD ? dst_bytes(call) : 0;
}

static int run(const struct cudnn_algorithm *algorithm, const refops_call *call,
               const struct descriptors *is, void *unused, refops_error *error)
{
    (void)unused;
    cudnnHandle_t handle = *algorithm->handle;
    const bool backward = call->op == REFOPS_POOL_BACKWARD;
    void *dst = backward ? call->workspace : call->dst->data;
    if (!backward || call->pool->mode == REFOPS_POOL_MAX)
        CUDNN_TRY(error, cudnnPoolingForward, handle, is->pool, &ONE, is->src, call->src->data,
                  &ZERO, is->dst, dst);
    /* An average reads neither src nor dst, but older releases want addresses for them. */
    if (backward)
        CUDNN_TRY(error, cudnnPoolingBackward, handle, is->pool, &ONE, is->dst, dst, is->dst,
                  call->dst_grad->data, is->src, (call->src ? call->src : call->src_grad)->data,
                  &ZERO, is->src, call->src_grad->data);
    return 0;
}

int cudnn_pool_launch(void *user, const refops_call *call, refops_error *error)
{
    return with_descriptors(user, call, run, NULL, error);
}
