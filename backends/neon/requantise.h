/* From an int8 convolution's sums to its outputs, eight channels at a time. */
#ifndef REFOPS_NEON_REQUANTISE_H
#define REFOPS_NEON_REQUANTISE_H

#include "conv_i8_row.h"

enum scaling { SCALE_NONE, SCALE_FLOAT, SCALE_FIXED_SINGLE, SCALE_FIXED_DOUBLE };

struct requantiser {
    const refops_call *call;
    int64_t first_oc, count;
    enum scaling scaling;
    int32_t zero, min, max;          /* relu is a lower bound at the zero point */
    uint32_t bias[CONV_I8_CHANNELS]; /* modulo 2^32 */
    int32_t multiplier[CONV_I8_CHANNELS], shift[CONV_I8_CHANNELS];
    float scale[CONV_I8_CHANNELS];
};

/* For `count` output channels, eight at most. */
struct requantiser requantiser_for(const refops_call *call, int64_t first_oc, int64_t count);

/* Stores `width` pixels of the call's channels-last `dst`. Overwrites sums[pixel][8]. */
void requantise_row(const struct requantiser *requantiser, int32_t *sums, int64_t first_pixel,
                    int64_t width);

#endif
