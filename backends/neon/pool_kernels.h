/* The vector loops of pooling: one row of outputs from rows that are already padded. */
#ifndef REFOPS_NEON_POOL_KERNELS_H
#define REFOPS_NEON_POOL_KERNELS_H

#include <refops/types.h>

#include <stdbool.h>

enum { LARGEST_WINDOW = 13 };

struct pool_finish {
    float min, max;    /* the clamp, or else the dtype's range */
    bool ties_to_even; /* of integer averages; otherwise away from zero */
};

/* Writes `bytes` of outputs, at least one vector. `rows` has one row per row of the window, each
 * starting at the first window. Reads nothing beyond the last window. */
typedef void pool_row_fn(const uint8_t *const *rows, uint8_t *dst, int64_t bytes,
                         const struct pool_finish *finish);

/* `block` is the number of channels in a pixel: 1 for NCHW, 4 for NCHW44. NULL if there is none. */
pool_row_fn *pool_find_kernel(refops_dtype dtype, int block, refops_pool_mode mode, int64_t window,
                              int64_t stride);

#endif
