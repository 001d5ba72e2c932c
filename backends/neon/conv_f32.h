/* Direct f32 convolution of channels-first data, with vectors along a row of outputs.
 *
 * The source is first copied with its padding. The copy sorts each row's columns by their
 * remainder modulo the stride, so that at any stride one tap of neighbouring outputs is one load,
 * at an offset that is the same for all outputs. */
#ifndef REFOPS_NEON_CONV_F32_H
#define REFOPS_NEON_CONV_F32_H

#include "epilogue.h"
#include "work.h"

enum { CONV_F32_CHANNELS = 4 }; /* output channels that share their loads of the source */

struct conv_f32 {
    const refops_call *call;
    const refops_axis *axes;
    struct epilogue epilogue;
    int64_t ic_per_group, oc_per_group;
    int64_t terms;      /* products in one output */
    int64_t sums_width; /* an output row, in whole tiles */
    /* The padded copy, in floats: one remainder's columns, a row, a depth slice and a channel. */
    int64_t phase, row, slice, plane;
    /* The shared workspace. */
    int64_t *offsets; /* in the copy, of each term in the filter's order */
    float *padded;
};

/* Up to CONV_F32_CHANNELS output channels of one group and image: one thread's task. */
struct channel_block {
    int64_t n, first_oc, count;
};

/* The steps that convpool shares. `extra_scratch` bytes follow a block's own scratch. */
struct conv_f32 conv_f32_plan(const refops_call *call);
int64_t conv_f32_scratch_bytes(const struct conv_f32 *conv);
struct work conv_f32_work(const struct conv_f32 *conv, int64_t extra_scratch);
void conv_f32_prepare(struct conv_f32 *conv, const struct work *work);
struct channel_block conv_f32_task(const struct conv_f32 *conv, int64_t task);

/* Writes the block's finished planes one after another at `dst`. */
void conv_f32_block(const struct conv_f32 *conv, struct channel_block block, float *dst,
                    void *scratch);

size_t conv_f32_workspace_size(void *user, const refops_call *call);
refops_run_fn conv_f32_run;

/* One input channel per group. Each thread pads just the plane that it is working on. */
size_t depthwise_workspace_size(void *user, const refops_call *call);
refops_run_fn depthwise_run;

#endif
