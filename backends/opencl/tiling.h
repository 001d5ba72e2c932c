/* How the forward kernel's work is cut up. The figures are those of MIOpen's PoolingForward2d. */
#ifndef REFOPS_OPENCL_TILING_H
#define REFOPS_OPENCL_TILING_H

#include <stdint.h>

struct tiling {
    int rows;                      /* outputs per work-item, in one column */
    int group_width, group_height; /* in work-items */
};

/* For an output of that size. */
struct tiling choose_tiling(int64_t height, int64_t width, int64_t vertical_stride);

/* Halves the work-group until it has at most 256 work-items, and at most `group_limit`. */
struct tiling limit_group(struct tiling tiling, int64_t group_limit);

#endif
