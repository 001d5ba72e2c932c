/* Reference results, intervals and verdicts on the caller's memory.
 *
 * Every function is safe from several threads, never prints or aborts, and ignores (and
 * restores) the caller's rounding mode and flush-to-zero setting. `options`, `error`, a bias and
 * convolution parameters may be NULL. */
#ifndef REFOPS_OPS_H
#define REFOPS_OPS_H

#include "types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The version of the library that is running, to compare with REFOPS_VERSION. */
REFOPS_API const char *refops_version(void);

/* Writes the reference into the call's outputs. The typed calls below are short for this. */
REFOPS_API refops_status refops_compute(const refops_call *call, refops_error *error);

REFOPS_API refops_status refops_conv(const refops_conv_params *params, const refops_tensor *src,
                                     const refops_tensor *filter, const refops_tensor *bias,
                                     const refops_tensor *dst, const refops_options *options,
                                     refops_error *error);

REFOPS_API refops_status refops_conv_backward_data(
    const refops_conv_params *params, const refops_tensor *dst_grad, const refops_tensor *filter,
    const refops_tensor *bias, const refops_tensor *src_grad, const refops_options *options,
    refops_error *error);

REFOPS_API refops_status refops_conv_backward_filter(
    const refops_conv_params *params, const refops_tensor *src, const refops_tensor *dst_grad,
    const refops_tensor *filter_grad, const refops_options *options, refops_error *error);

/* `index` is NULL unless params->index asks for one. */
REFOPS_API refops_status refops_pool(const refops_pool_params *params, const refops_tensor *src,
                                     const refops_tensor *dst, const refops_tensor *index,
                                     const refops_options *options, refops_error *error);

/* Max pooling follows `index` if there is one, and otherwise finds the maxima in `src`. */
REFOPS_API refops_status refops_pool_backward(const refops_pool_params *params,
                                              const refops_tensor *src, const refops_tensor *index,
                                              const refops_tensor *dst_grad,
                                              const refops_tensor *src_grad,
                                              const refops_options *options, refops_error *error);

/* The clamp goes in `pool`, since it is applied last. */
REFOPS_API refops_status refops_convpool(const refops_conv_params *conv,
                                         const refops_pool_params *pool, const refops_tensor *src,
                                         const refops_tensor *filter, const refops_tensor *bias,
                                         const refops_tensor *dst, const refops_options *options,
                                         refops_error *error);

REFOPS_API refops_status refops_elemwise(refops_fn fn, const refops_tensor *a,
                                         const refops_tensor *b, const refops_tensor *dst,
                                         const refops_options *options, refops_error *error);

/* Sets the dtype, rank and shape of a forward operator's `dst`; a dtype or layout that is set
 * already is honoured. call->dst is ignored, and no tensor needs data. An index is shaped alike. */
REFOPS_API refops_status refops_output_shape(const refops_call *call, refops_tensor *dst,
                                             refops_error *error);

/* The scratch memory of the plain loops: 0 but for convpool and chains. If call->workspace is NULL,
 * refops allocates it; one that is too small is refused. */
REFOPS_API refops_status refops_workspace_size(const refops_call *call, size_t *bytes,
                                               refops_error *error);

/* Writes the acceptance interval of the output called `name` ("dst", "index", "src_grad" or
 * "filter_grad") into two tensors of its dtype and shape. docs/reference/numerics.md says how NaN
 * and unjudged elements are encoded. The call's outputs are not touched. */
REFOPS_API refops_status refops_interval(const refops_call *call, const char *name,
                                         const refops_tensor *lo, const refops_tensor *hi,
                                         refops_error *error);

typedef struct refops_verdict {
    int64_t wrong;
    int64_t held_to_value, held_to_interval, unjudged; /* together, every element */
    int warning;                                       /* 1: it passed, but the report warns */
    char report[8192];                                 /* what `refops verify` prints */
    int64_t reserved[16];
} refops_verdict;

enum { REFOPS_VERIFY_BITS = 1 }; /* demand the reference's very bits */

/* Judges what a kernel left in the call's outputs. Returns REFOPS_OK, REFOPS_MISMATCH, or
 * REFOPS_UNSUPPORTED if no element could be judged. `verdict` may be NULL.
 * An output that shares memory with an input is REFOPS_BAD_INPUT: give the call a copy of that
 * input, made before the kernel ran. */
REFOPS_API refops_status refops_verify(const refops_call *call, unsigned flags,
                                       refops_verdict *verdict, refops_error *error);

#ifdef __cplusplus
}
#endif

#endif
