#include "conv_i8.h"

#include "conv_i8_row.h"
#include "requantise.h"
#include "work.h"

enum { SUM_BYTES = sizeof(int32_t), OFFSET_BYTES = sizeof(int64_t) };

struct conv_i8 {
    const refops_call *call;
    const refops_axis *axes;
    conv_i8_row_fn *kernel;
    int64_t ic_per_group, oc_per_group;
    int64_t quads;  /* in one output's sum */
    int64_t blocks; /* of output channels, in one group */
    /* The padded copy, in bytes: a pixel in whole quads, a row, a depth slice, and one group of
     * one image. */
    int64_t pixel, row, slice, volume;
    int64_t *offsets;
    int8_t *padded;
    struct work work;
};

static int64_t weights_bytes(const struct conv_i8 *conv)
{
    return conv->quads * CONV_I8_CHANNELS * QUAD;
}

static struct conv_i8 conv_i8_plan(const refops_call *call)
{
    const refops_geometry *geometry = call->geometry;
    struct conv_i8 conv = {.call = call,
                           .axes = geometry->conv,
                           .ic_per_group = geometry->src_channels / geometry->groups,
                           .oc_per_group = geometry->dst_channels / geometry->groups};
    conv.pixel = round_up(conv.ic_per_group, QUAD);
    conv.row = conv.pixel * padded_length(&conv.axes[AXIS_W]);
    conv.slice = conv.row * padded_length(&conv.axes[AXIS_H]);
    conv.volume = conv.slice * padded_length(&conv.axes[AXIS_D]);
    conv.quads = tap_volume(conv.axes) * conv.pixel / QUAD;
    conv.blocks = blocks_of(conv.oc_per_group, CONV_I8_CHANNELS);

    const int64_t volumes = geometry->batch * geometry->groups;
    const int64_t sums = round_up(conv.axes[AXIS_W].output, CONV_I8_PIXELS) * CONV_I8_CHANNELS;
    conv.work = work_plan(call, volumes * conv.blocks, conv_products(geometry),
                          conv.quads * OFFSET_BYTES + volumes * conv.volume,
                          weights_bytes(&conv) + sums * SUM_BYTES);
    return conv;
}

static void list_offsets(const struct conv_i8 *conv)
{
    const refops_axis *d = &conv->axes[AXIS_D], *h = &conv->axes[AXIS_H], *w = &conv->axes[AXIS_W];
    const int flip = conv->call->conv->flip;
    int64_t *offset = conv->offsets;
    for (int64_t kd = 0; kd < d->taps; kd++)
        for (int64_t kh = 0; kh < h->taps; kh++)
            for (int64_t kw = 0; kw < w->taps; kw++)
                for (int64_t ic = 0; ic < conv->pixel; ic += QUAD)
                    *offset++ = tap_distance(d, kd, flip) * conv->slice +
                                tap_distance(h, kh, flip) * conv->row +
                                tap_distance(w, kw, flip) * conv->pixel + ic;
}

static void copy_row(const struct conv_i8 *conv, const int8_t *src, int8_t *row)
{
    const int64_t width = conv->axes[AXIS_W].input, channels = conv->call->geometry->src_channels;
    if (conv->pixel == channels && conv->ic_per_group == channels)
        memcpy(row, src, (size_t)(width * channels));
    else
        for (int64_t iw = 0; iw < width; iw++)
            memcpy(row + iw * conv->pixel, src + iw * channels, (size_t)conv->ic_per_group);
}

static void pad_volumes(const void *plan, int64_t first, int64_t end, void *scratch)
{
    (void)scratch;
    const struct conv_i8 *conv = plan;
    const refops_axis *d = &conv->axes[AXIS_D], *h = &conv->axes[AXIS_H], *w = &conv->axes[AXIS_W];
    const int64_t groups = conv->call->geometry->groups;
    const int64_t channels = conv->call->geometry->src_channels;
    for (int64_t volume = first; volume < end; volume++) {
        const int8_t *src = (const int8_t *)conv->call->src->data +
                            volume / groups * input_volume(conv->axes) * channels +
                            volume % groups * conv->ic_per_group;
        int8_t *copy = conv->padded + volume * conv->volume;
        memset(copy, conv->call->conv->quant.src_zero, (size_t)conv->volume);
        for (int64_t id = 0; id < d->input; id++)
            for (int64_t ih = 0; ih < h->input; ih++)
                copy_row(conv, src + (id * h->input + ih) * w->input * channels,
                         copy + (d->pad_begin + id) * conv->slice +
                             (h->pad_begin + ih) * conv->row + w->pad_begin * conv->pixel);
    }
}

/* Fills one channel's place in weights[quad][channel][4], and returns the sum of its weights. */
static int64_t pack_channel(const struct conv_i8 *conv, int64_t oc, int8_t *weights)
{
    const int64_t taps = tap_volume(conv->axes);
    const int8_t *filter =
        (const int8_t *)conv->call->filter->data + oc * taps * conv->ic_per_group;
    int64_t total = 0;
    for (int64_t tap = 0; tap < taps; tap++)
        for (int64_t ic = 0; ic < conv->ic_per_group; ic++) {
            const int64_t quad = (tap * conv->pixel + ic) / QUAD;
            weights[quad * CONV_I8_CHANNELS * QUAD + ic % QUAD] = *filter;
            total += *filter++;
        }
    return total;
}

static void convolve_block(const struct conv_i8 *conv, int64_t task, int8_t *weights, int32_t *sums)
{
    const refops_call *call = conv->call;
    const refops_axis *d = &conv->axes[AXIS_D], *h = &conv->axes[AXIS_H], *w = &conv->axes[AXIS_W];
    const int64_t volume = task / conv->blocks, in_group = task % conv->blocks * CONV_I8_CHANNELS;
    const int64_t n = volume / call->geometry->groups;
    const int64_t first_oc = volume % call->geometry->groups * conv->oc_per_group + in_group;
    const int64_t count = least(CONV_I8_CHANNELS, conv->oc_per_group - in_group);

    struct requantiser requantiser = requantiser_for(call, first_oc, count);
    memset(weights, 0, (size_t)weights_bytes(conv));
    for (int64_t c = 0; c < count; c++)
        requantiser.bias[c] -= (uint32_t)(pack_channel(conv, first_oc + c, weights + c * QUAD) *
                                          call->conv->quant.src_zero);

    struct conv_i8_row row = {.step = w->stride * conv->pixel,
                              .offsets = conv->offsets,
                              .weights = weights,
                              .quads = conv->quads,
                              .width = w->output,
                              .sums = sums};
    for (int64_t od = 0; od < d->output; od++)
        for (int64_t oh = 0; oh < h->output; oh++) {
            row.src = conv->padded + volume * conv->volume + od * d->stride * conv->slice +
                      oh * h->stride * conv->row;
            conv->kernel(&row);
            const int64_t first_pixel = ((n * d->output + od) * h->output + oh) * w->output;
            requantise_row(&requantiser, sums, first_pixel, w->output);
        }
}

static void convolve_blocks(const void *plan, int64_t first, int64_t end, void *scratch)
{
    int8_t *weights = scratch;
    for (int64_t task = first; task < end; task++)
        convolve_block(plan, task, weights, (int32_t *)(weights + weights_bytes(plan)));
}

size_t conv_i8_workspace_size(void *user, const refops_call *call)
{
    (void)user;
    const struct conv_i8 conv = conv_i8_plan(call);
    return work_bytes(&conv.work);
}

static int run_with(conv_i8_row_fn *kernel, const refops_call *call, refops_error *error)
{
    struct conv_i8 conv = conv_i8_plan(call);
    const int status = work_check(&conv.work, call, error);
    if (status != REFOPS_OK)
        return status;
    conv.kernel = kernel;
    conv.offsets = work_shared(call);
    conv.padded = (int8_t *)(conv.offsets + conv.quads);
    list_offsets(&conv);
    work_run(&conv.work, call, call->geometry->batch * call->geometry->groups, pad_volumes, &conv);
    work_run(&conv.work, call, conv.work.tasks, convolve_blocks, &conv);
    return REFOPS_OK;
}

int conv_i8_dot_run(void *user, const refops_call *call, refops_error *error)
{
    (void)user;
    return run_with(kernel_conv_i8_dot, call, error);
}

int conv_i8_widening_run(void *user, const refops_call *call, refops_error *error)
{
    (void)user;
    return run_with(kernel_conv_i8_widening, call, error);
}
