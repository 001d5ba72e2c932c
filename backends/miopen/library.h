/* MIOpen and the HIP runtime under it, loaded at run time so that building needs no ROCm.
 * Argument lists and values are those of ROCm 5.2 to 6.2. Every enum is an int, and every handle
 * and descriptor a pointer. */
#ifndef REFOPS_MIOPEN_LIBRARY_H
#define REFOPS_MIOPEN_LIBRARY_H

#include "common/staging.h"

enum { MIOPEN_HALF = 0, MIOPEN_FLOAT = 1, MIOPEN_BFLOAT16 = 5 };
enum { MIOPEN_MAX = 0, MIOPEN_AVERAGE = 1, MIOPEN_AVERAGE_INCLUSIVE = 2 };
enum { MIOPEN_INDEX_MASK = 0, MIOPEN_INDEX_IMAGE = 1 };
enum { MIOPEN_CROSS_CORRELATION = 0 }; /* which MIOpen calls miopenConvolution */
enum { MIOPEN_GEMM = 0, MIOPEN_DIRECT, MIOPEN_FFT, MIOPEN_WINOGRAD, MIOPEN_IMPLICIT_GEMM = 5 };

struct miopen_performance {
    int algorithm;
    float milliseconds;
    size_t workspace_bytes;
};

/* Each field is the function of that name, with the prefix `miopen` unless it has `hip`. */
struct miopen {
    void *library, *handle;
    struct device staging;

    int (*hipGetDeviceCount)(int *count);
    int (*hipMalloc)(void **buffer, size_t bytes);
    int (*hipFree)(void *buffer);
    int (*hipMemcpy)(void *to, const void *from, size_t bytes, int direction);
    int (*hipDeviceSynchronize)(void);

    const char *(*GetErrorString)(int status);
    int (*Create)(void **handle);
    int (*Destroy)(void *handle);
    int (*CreateTensorDescriptor)(void **tensor);
    int (*DestroyTensorDescriptor)(void *tensor);
    int (*SetTensorDescriptor)(void *tensor, int dtype, int rank, const int *sizes,
                               const int *strides);

    int (*CreatePoolingDescriptor)(void **pool);
    int (*DestroyPoolingDescriptor)(void *pool);
    int (*SetNdPoolingDescriptor)(void *pool, int mode, int spatial_rank, const int *window,
                                  const int *pad, const int *stride);
    int (*SetPoolingIndexType)(void *pool, int index_type);
    int (*SetPoolingWorkSpaceIndexMode)(void *pool, int index_mode);
    int (*PoolingGetWorkSpaceSizeV2)(void *pool, void *y_desc, size_t *bytes);
    int (*PoolingForward)(void *handle, void *pool, const float *alpha, void *x_desc, const void *x,
                          const float *beta, void *y_desc, void *y, bool do_backward,
                          void *workspace, size_t workspace_bytes);
    int (*PoolingBackward)(void *handle, void *pool, const float *alpha, void *y_desc,
                           const void *y, void *dy_desc, const void *dy, void *x_desc,
                           const void *x, const float *beta, void *dx_desc, void *dx,
                           void *workspace);

    int (*CreateConvolutionDescriptor)(void **conv);
    int (*DestroyConvolutionDescriptor)(void *conv);
    int (*InitConvolutionNdDescriptor)(void *conv, int spatial_rank, const int *pad,
                                       const int *stride, const int *dilation, int mode);
    int (*SetConvolutionGroupCount)(void *conv, int groups);
    int (*ConvolutionForwardGetWorkSpaceSize)(void *handle, void *w_desc, void *x_desc, void *conv,
                                              void *y_desc, size_t *bytes);
    int (*FindConvolutionForwardAlgorithm)(void *handle, void *x_desc, const void *x, void *w_desc,
                                           const void *w, void *conv, void *y_desc, void *y,
                                           int wanted, int *found,
                                           struct miopen_performance *results, void *workspace,
                                           size_t workspace_bytes, bool exhaustive);
    int (*ConvolutionForward)(void *handle, const float *alpha, void *x_desc, const void *x,
                              void *w_desc, const void *w, void *conv, int algorithm,
                              const float *beta, void *y_desc, void *y, void *workspace,
                              size_t workspace_bytes);
    int (*ConvolutionForwardBias)(void *handle, const float *alpha, void *b_desc, const void *b,
                                  const float *beta, void *y_desc, void *y);
};

/* REFOPS_UNSUPPORTED, with the reason, if there is no library or no device. */
int miopen_open(struct miopen *miopen, refops_error *error);
void miopen_close(struct miopen *miopen);

#endif
