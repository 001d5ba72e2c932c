/* A stand-in for libMIOpen.so.1 and the HIP calls that its users need, on the host.
 *
 * It enforces MIOpen's call rules, and where MIOpen would fault or silently misbehave (a host
 * pointer, a short buffer, a wrong output size, a dead descriptor) it gives BAD_PARM. It shares no
 * declaration with the adapter. docs/reference/opencl-miopen.md lists the rules. */
#ifndef REFOPS_TESTS_MIOPEN_STAND_IN_H
#define REFOPS_TESTS_MIOPEN_STAND_IN_H

#include <stdbool.h>
#include <stddef.h>

enum { SUCCESS = 0, BAD_PARM = 3, ALLOC_FAILED, INTERNAL_ERROR, NOT_IMPLEMENTED, UNKNOWN_ERROR };
enum { HALF = 0, FLOAT = 1, INT8 = 3, BFLOAT16 = 5 };
enum { POOL_MAX, POOL_AVERAGE, POOL_AVERAGE_INCLUSIVE };
enum { INDEX_U8, INDEX_U16, INDEX_U32, INDEX_U64 };
enum { INDEX_MASK, INDEX_IMAGE };
enum { GEMM, DIRECT, FFT, WINOGRAD, IMPLICIT_GEMM = 5 };
enum { HIP_INVALID_VALUE = 1, HIP_OUT_OF_MEMORY = 2, HIP_NO_DEVICE = 100, HIP_UNKNOWN = 999 };
enum { HOST_TO_DEVICE = 1, DEVICE_TO_HOST = 2 };

struct handle;
struct tensor;
struct pooling;
struct convolution;

struct performance {
    int algorithm;
    float time;
    size_t memory;
};

#pragma GCC visibility push(default)

/* Not MIOpen's. The count is of handles, descriptors and device buffers. */
int stand_in_live_objects(void);
/* Makes the n-th call from now fail, counting from 1. A call that frees still frees. */
void stand_in_fail_call(int n);
bool stand_in_failure_is_pending(void);

int hipGetDeviceCount(int *count);
int hipMalloc(void **address, size_t bytes);
int hipFree(void *address);
int hipMemcpy(void *to, const void *from, size_t bytes, int direction);
int hipDeviceSynchronize(void);

const char *miopenGetErrorString(int status);
int miopenCreate(struct handle **handle);
int miopenDestroy(struct handle *handle);
int miopenCreateTensorDescriptor(struct tensor **tensor);
int miopenDestroyTensorDescriptor(struct tensor *tensor);
int miopenSetTensorDescriptor(struct tensor *tensor, int dtype, int rank, const int *sizes,
                              const int *strides);

int miopenCreatePoolingDescriptor(struct pooling **pool);
int miopenDestroyPoolingDescriptor(struct pooling *pool);
int miopenSetNdPoolingDescriptor(struct pooling *pool, int mode, int rank, const int *window,
                                 const int *pad, const int *stride);
int miopenSetPoolingIndexType(struct pooling *pool, int type);
int miopenSetPoolingWorkSpaceIndexMode(struct pooling *pool, int mode);
int miopenPoolingGetWorkSpaceSizeV2(const struct pooling *pool, const struct tensor *y_desc,
                                    size_t *bytes);
int miopenPoolingForward(const struct handle *handle, const struct pooling *pool,
                         const float *alpha, const struct tensor *x_desc, const void *x,
                         const float *beta, const struct tensor *y_desc, void *y, bool do_backward,
                         void *workspace, size_t workspace_bytes);
int miopenPoolingBackward(const struct handle *handle, const struct pooling *pool,
                          const float *alpha, const struct tensor *y_desc, const void *y,
                          const struct tensor *dy_desc, const void *dy, const struct tensor *x_desc,
                          const void *x, const float *beta, const struct tensor *dx_desc, void *dx,
                          void *workspace);

int miopenCreateConvolutionDescriptor(struct convolution **conv);
int miopenDestroyConvolutionDescriptor(struct convolution *conv);
int miopenInitConvolutionNdDescriptor(struct convolution *conv, int rank, const int *pad,
                                      const int *stride, const int *dilation, int mode);
int miopenSetConvolutionGroupCount(struct convolution *conv, int groups);
int miopenConvolutionForwardGetWorkSpaceSize(const struct handle *handle,
                                             const struct tensor *w_desc,
                                             const struct tensor *x_desc,
                                             const struct convolution *conv,
                                             const struct tensor *y_desc, size_t *bytes);
int miopenFindConvolutionForwardAlgorithm(struct handle *handle, const struct tensor *x_desc,
                                          const void *x, const struct tensor *w_desc, const void *w,
                                          const struct convolution *conv,
                                          const struct tensor *y_desc, void *y, int wanted,
                                          int *found, struct performance *results, void *workspace,
                                          size_t workspace_bytes, bool exhaustive);
int miopenConvolutionForward(const struct handle *handle, const float *alpha,
                             const struct tensor *x_desc, const void *x,
                             const struct tensor *w_desc, const void *w,
                             const struct convolution *conv, int algorithm, const float *beta,
                             const struct tensor *y_desc, void *y, void *workspace,
                             size_t workspace_bytes);
int miopenConvolutionForwardBias(const struct handle *handle, const float *alpha,
                                 const struct tensor *b_desc, const void *b, const float *beta,
                                 const struct tensor *y_desc, void *y);

#pragma GCC visibility pop

#endif
