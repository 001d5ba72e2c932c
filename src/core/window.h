/* The geometry of a sliding window, one axis at a time. */
#ifndef REFOPS_CORE_WINDOW_H
#define REFOPS_CORE_WINDOW_H

#include "core/layout.h"

/* The most that a stride, dilation, padding or window size may be: their products fit int64_t. */
#define MAX_WINDOW_NUMBER ((int64_t)INT32_MAX)

/* What convolution and pooling both ask for. Arrays have spatial_rank entries. */
struct window_request {
    const char *key_prefix; /* "pool_" in convpool */
    const char *taps_key;   /* "filter" or "window" */
    int spatial_rank;
    const int64_t *input, *taps, *stride, *dilation, *pad_begin, *pad_end;
    /* NULL, but for a transposed convolution. Its axes are those of the convolution whose gradient
     * it is: `input` here becomes their output, and their input is worked out. */
    const int64_t *out_pad;
    bool stride_defaults_to_taps;
    refops_padding padding;
    bool ceil;
};

static const refops_axis UNUSED_AXIS = {
    .input = 1, .output = 1, .taps = 1, .stride = 1, .dilation = 1};

/* Checks the request and works out defaults, padding and output sizes for d, h and w. */
refops_status window_resolve(const struct window_request *request, refops_axis *d, refops_axis *h,
                             refops_axis *w, refops_error *error);

/* Copies resolved axes back into the per-axis arrays of a parameter struct. */
void window_write_back(const refops_axis *d, const refops_axis *h, const refops_axis *w,
                       int spatial_rank, int64_t *stride, int64_t *dilation, int64_t *pad_begin,
                       int64_t *pad_end);

/* The fewest pixels that can fill such a pad. */
static inline int64_t pad_least_image(refops_pad_mode mode, int64_t pad)
{
    return mode == REFOPS_PAD_REFLECT ? pad + 1 : mode == REFOPS_PAD_CIRCULAR ? pad : 1;
}

/* The cells from the first tap to the last. */
int64_t axis_extent(const refops_axis *axis);

/* Sets the padding that gives ceil(input / stride) outputs. */
void axis_pad_same(refops_axis *axis, refops_padding padding);

/* The fewest inputs that give the axis its outputs. It saturates, and may be less than 1. */
int64_t axis_least_input(const refops_axis *axis);

/* Less than 1 if the window does not fit. */
int64_t axis_count_outputs(const refops_axis *axis, bool ceil);

/* The axis of an adaptive pooling, whose output o reads the inputs from
 * floor(o * input / output) to ceil((o + 1) * input / output) - 1. If those windows are all alike
 * it is an ordinary axis. If not, it is uneven: its stride is 0, and `taps` is the most of any. */
refops_axis axis_adaptive(int64_t input, int64_t output);

static inline bool axis_is_uneven(const refops_axis *axis)
{
    return axis->stride == 0;
}

/* An ordinary axis that gives output o the same window: the axis itself, unless it is uneven. */
refops_axis axis_window(const refops_axis *axis, int64_t o);

/* The input coordinate under tap k of output o. It may lie in the padding. */
int64_t axis_input(const refops_axis *axis, int64_t o, int64_t k);

enum { NO_OUTPUT = -1 };

/* The inverse: the output whose tap k lies on input i, or NO_OUTPUT. */
int64_t axis_output(const refops_axis *axis, int64_t i, int64_t k);

/* first, first + step, and so on up to last. It is empty if that is below first. */
struct progression {
    int64_t first, last, step;
};

/* The outputs that have a tap on input i. */
struct progression axis_outputs_on(const refops_axis *axis, int64_t i);

/* Which tap of such an output that is. */
int64_t axis_tap_on(const refops_axis *axis, int64_t o, int64_t i);

/* The taps of all those outputs, on an axis that is not uneven. */
struct progression axis_taps_on(const refops_axis *axis, int64_t i);

/* At most how many taps lie on one input, over all outputs. */
int64_t axis_taps_on_input(const refops_axis *axis);

/* How many taps of output o lie in the image; and in the image or its padding. */
int64_t axis_taps_in_image(const refops_axis *axis, int64_t o);
int64_t axis_taps_in_padded_image(const refops_axis *axis, int64_t o);

/* An output with no tap in the image, or NO_OUTPUT; and how many windows that search tries. */
int64_t axis_find_empty_window(const refops_axis *axis);
int64_t axis_suspect_windows(const refops_axis *axis);

#endif
