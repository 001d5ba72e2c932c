/* Pooling plane by plane. Borders are padded copies of rows, so they take the same vector
 * instructions as the interior. */
#ifndef REFOPS_NEON_POOL_H
#define REFOPS_NEON_POOL_H

#include "geometry.h"
#include "pool_kernels.h"

#include <refops/backend.h>

struct pool_plan {
    pool_row_fn *kernel;
    struct pool_finish finish;
    refops_axis h, w;
    int64_t pixel_bytes;
    int64_t src_plane_bytes, dst_plane_bytes;
    uint8_t padding[VECTOR_BYTES]; /* lanes that never win a maximum, or that stand for zero */
    bool copies_rows;              /* they have padding, or are too short for a vector */
    int64_t row_bytes;             /* of a padded row */
    int64_t scratch_bytes;         /* a row of padding, then one copy per row of the window */
};

/* For the pooling stage of a call whose `dst` it writes. */
struct pool_plan pool_plan(const refops_call *call);
void pool_prepare_scratch(const struct pool_plan *plan, uint8_t *scratch);
void pool_plane(const struct pool_plan *plan, const uint8_t *src, uint8_t *dst, uint8_t *scratch);

/* These rely on `accepts`: a square window and stride, and one divisor for all averages. */
const char *pool_usable(void *user, const refops_call *call);
size_t pool_workspace_size(void *user, const refops_call *call);
refops_run_fn pool_run;

#endif
