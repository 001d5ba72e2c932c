/* The vector loop of int8 convolution: one row of outputs in eight channels.
 *
 * It is compiled twice, since only one file may use an instruction that some processors lack. */
#ifndef REFOPS_NEON_CONV_I8_ROW_H
#define REFOPS_NEON_CONV_I8_ROW_H

#include "geometry.h"

#include <arm_neon.h>
#include <string.h>

/* A quad is four neighbouring input channels. */
enum { QUAD = 4, CONV_I8_CHANNELS = 8, CONV_I8_PIXELS = 4 };

struct conv_i8_row {
    const int8_t *src;      /* the first window */
    int64_t step;           /* bytes from one window to the next */
    const int64_t *offsets; /* in a window, of each quad */
    const int8_t *weights;  /* [quad][channel][4] */
    int64_t quads, width;
    int32_t *sums; /* [pixel][channel], with room for whole tiles */
};

typedef void conv_i8_row_fn(const struct conv_i8_row *row);
conv_i8_row_fn kernel_conv_i8_dot, kernel_conv_i8_widening;

/* Adds to each lane the dot product of its four bytes of `a` and of `b`. */
typedef int32x4_t dot_fn(int32x4_t sums, int8x16_t a, int8x16_t b);

static inline __attribute__((always_inline)) void conv_i8_row(struct conv_i8_row row, dot_fn *dot)
{
    for (int64_t ow = 0; ow < row.width; ow += CONV_I8_PIXELS) {
        const int8_t *windows[CONV_I8_PIXELS];
        int32x4_t low[CONV_I8_PIXELS], high[CONV_I8_PIXELS];
#pragma GCC unroll 4
        for (int p = 0; p < CONV_I8_PIXELS; p++) {
            /* The tail's spare pixels repeat the last. */
            windows[p] = row.src + least(ow + p, row.width - 1) * row.step;
            low[p] = high[p] = vdupq_n_s32(0);
        }
        for (int64_t quad = 0; quad < row.quads; quad++) {
            const int8_t *weights = row.weights + quad * CONV_I8_CHANNELS * QUAD;
            const int8x16_t low_weights = vld1q_s8(weights);
            const int8x16_t high_weights = vld1q_s8(weights + VECTOR_BYTES);
#pragma GCC unroll 4
            for (int p = 0; p < CONV_I8_PIXELS; p++) {
                int32_t four_bytes;
                memcpy(&four_bytes, windows[p] + row.offsets[quad], QUAD);
                const int8x16_t x = vreinterpretq_s8_s32(vdupq_n_s32(four_bytes));
                low[p] = dot(low[p], low_weights, x);
                high[p] = dot(high[p], high_weights, x);
            }
        }
#pragma GCC unroll 4
        for (int p = 0; p < CONV_I8_PIXELS; p++) {
            vst1q_s32(row.sums + (ow + p) * CONV_I8_CHANNELS, low[p]);
            vst1q_s32(row.sums + (ow + p) * CONV_I8_CHANNELS + 4, high[p]);
        }
    }
}

#endif
