/* How the forward kernel's work is cut up. The figures are those of MIOpen's PoolingForward2d. */
#ifndef REFOPS_OPENCL_TILING_H
#define REFOPS_OPENCL_TILING_H

#include <stdint.h>

struct tiling {
    int rows;                      /* outputs per work-item, in one column */
    int group_width, group_height; /* in work-items */
};

/* `group_limit` is the most work-items that the device takes in a group. */
struct tiling choose_tiling(int64_t height, int64_t width, int64_t vertical_stride,
                            int64_t group_limit);

#endif
