/* cuDNN's legacy API as a backend. */
#ifndef REFOPS_CUDNN_ADAPTER_H
#define REFOPS_CUDNN_ADAPTER_H

#include "common/staging.h"

#include <cudnn.h>

/* The `user` of each algorithm. */
struct cudnn_algorithm {
    struct staged_algorithm staged;
    const cudnnHandle_t *handle; /* points to NULL until the backend is open */
    int choice; /* the operator's cudnnConvolution*Algo_t, or the cudnnPoolingMode_t for max */
    cudnnMathType_t math;
};

/* A call's descriptors; those that it does not need are NULL. A gradient is described as its
 * forward tensor is. */
struct descriptors {
    cudnnTensorDescriptor_t src, dst, bias;
    cudnnFilterDescriptor_t filter;
    cudnnConvolutionDescriptor_t conv;
    cudnnActivationDescriptor_t act;
    cudnnPoolingDescriptor_t pool;
};

/* descriptors.c. Describes the call, checks that cuDNN agrees on the shape of dst, calls `step`
 * with `result`, and destroys the descriptors. Needs no device. */
typedef int cudnn_step(const struct cudnn_algorithm *algorithm, const refops_call *call,
                       const struct descriptors *described, void *result, refops_error *error);
int with_descriptors(const struct cudnn_algorithm *algorithm, const refops_call *call,
                     cudnn_step *step, void *result, refops_error *error);

/* NULL if the descriptors can express the call, or else the reason. */
const char *descriptors_misfit(const refops_call *call);

/* 0, REFOPS_UNSUPPORTED if cuDNN does not support the case, or REFOPS_BACKEND_ERROR. */
int cudnn_status(cudnnStatus_t result, const char *function, refops_error *error);

/* Returns from the caller if the cuDNN function fails. */
#define CUDNN_TRY(error, function, ...)                                                            \
    do {                                                                                           \
        const int failure = cudnn_status(function(__VA_ARGS__), #function, error);                 \
        if (failure != 0)                                                                          \
            return failure;                                                                        \
    } while (0)

/* The bytes of a dense dst. */
size_t dst_bytes(const refops_call *call);

/* conv.c: forward, fused and both backward passes. */
const char *cudnn_conv_usable(void *user, const refops_call *call);
size_t cudnn_conv_workspace(void *user, const refops_call *call);
int cudnn_conv_launch(void *user, const refops_call *call, refops_error *error);

/* pool.c: forward and backward. */
const char *cudnn_pool_usable(void *user, const refops_call *call);
size_t cudnn_pool_workspace(void *user, const refops_call *call);
int cudnn_pool_launch(void *user, const refops_call *call, refops_error *error);

#endif
