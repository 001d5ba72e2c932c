#include "conv_f32.h"

#include "geometry.h"
#include "output.h"

#include <arm_neon.h>
#include <string.h>

enum { LANES = 4, TILE = 2 * LANES, DEPTHWISE_TILE = 4 * LANES };
enum { FLOAT_BYTES = sizeof(float), OFFSET_BYTES = sizeof(int64_t) };

/* One row of four channels; `weights` has the four channels' weights for each term. */
__attribute__((noinline)) static void kernel_conv_f32(const float *src, const int64_t *offsets,
                                                      const float *weights, int64_t terms,
                                                      float *sums, int64_t width)
{
    for (int64_t ow = 0; ow < width; ow += TILE) {
        const float32x4_t zero = vdupq_n_f32(0);
        float32x4_t left0 = zero, left1 = zero, left2 = zero, left3 = zero;
        float32x4_t right0 = zero, right1 = zero, right2 = zero, right3 = zero;
        for (int64_t term = 0; term < terms; term++) {
            const float32x4_t w = vld1q_f32(weights + term * CONV_F32_CHANNELS);
            const float32x4_t left = vld1q_f32(src + ow + offsets[term]);
            const float32x4_t right = vld1q_f32(src + ow + offsets[term] + LANES);
            left0 = vfmaq_laneq_f32(left0, left, w, 0);
            left1 = vfmaq_laneq_f32(left1, left, w, 1);
            left2 = vfmaq_laneq_f32(left2, left, w, 2);
            left3 = vfmaq_laneq_f32(left3, left, w, 3);
            right0 = vfmaq_laneq_f32(right0, right, w, 0);
            right1 = vfmaq_laneq_f32(right1, right, w, 1);
            right2 = vfmaq_laneq_f32(right2, right, w, 2);
            right3 = vfmaq_laneq_f32(right3, right, w, 3);
        }
        vst1q_f32_x2(sums + ow, ((float32x4x2_t){{left0, right0}}));
        vst1q_f32_x2(sums + width + ow, ((float32x4x2_t){{left1, right1}}));
        vst1q_f32_x2(sums + 2 * width + ow, ((float32x4x2_t){{left2, right2}}));
        vst1q_f32_x2(sums + 3 * width + ow, ((float32x4x2_t){{left3, right3}}));
    }
}

/* One row of one channel. */
__attribute__((noinline)) static void kernel_depthwise_f32(const float *src, const int64_t *offsets,
                                                           const float *weights, int64_t terms,
                                                           float *sums, int64_t width)
{
    for (int64_t ow = 0; ow < width; ow += DEPTHWISE_TILE) {
        float32x4_t sum0 = vdupq_n_f32(0), sum1 = sum0, sum2 = sum0, sum3 = sum0;
        for (int64_t term = 0; term < terms; term++) {
            const float32x4_t w = vld1q_dup_f32(weights + term);
            const float32x4x4_t x = vld1q_f32_x4(src + ow + offsets[term]);
            sum0 = vfmaq_f32(sum0, x.val[0], w);
            sum1 = vfmaq_f32(sum1, x.val[1], w);
            sum2 = vfmaq_f32(sum2, x.val[2], w);
            sum3 = vfmaq_f32(sum3, x.val[3], w);
        }
        vst1q_f32_x4(sums + ow, ((float32x4x4_t){{sum0, sum1, sum2, sum3}}));
    }
}

static struct conv_f32 plan_with_tile(const refops_call *call, int64_t tile)
{
    const refops_geometry *geometry = call->geometry;
    const refops_axis *w = &geometry->conv[AXIS_W];
    const struct bounds bounds = clamp_bounds(REFOPS_F32, &call->conv->clamp);
    struct conv_f32 conv = {
        .call = call,
        .axes = geometry->conv,
        .epilogue = {call->conv->act, (float)call->conv->alpha, (float)bounds.min,
                     (float)bounds.max},
        .ic_per_group = geometry->src_channels / geometry->groups,
        .oc_per_group = geometry->dst_channels / geometry->groups,
        .sums_width = round_up(w->output, tile),
    };
    conv.terms = conv.ic_per_group * tap_volume(conv.axes);
    conv.phase = blocks_of(padded_length(w), w->stride) + conv.sums_width - w->output;
    conv.row = conv.phase * w->stride;
    conv.slice = conv.row * padded_length(&conv.axes[AXIS_H]);
    conv.plane = conv.slice * padded_length(&conv.axes[AXIS_D]);
    return conv;
}

/* Where a padded row's column lies in the copy. */
static int64_t column_offset(const struct conv_f32 *conv, int64_t column)
{
    const int64_t stride = conv->axes[AXIS_W].stride;
    return column % stride * conv->phase + column / stride;
}

static void list_offsets(struct conv_f32 *conv)
{
    const refops_axis *d = &conv->axes[AXIS_D], *h = &conv->axes[AXIS_H], *w = &conv->axes[AXIS_W];
    const int flip = conv->call->conv->flip;
    int64_t *offset = conv->offsets = work_shared(conv->call);
    for (int64_t ic = 0; ic < conv->ic_per_group; ic++)
        for (int64_t kd = 0; kd < d->taps; kd++)
            for (int64_t kh = 0; kh < h->taps; kh++)
                for (int64_t kw = 0; kw < w->taps; kw++)
                    *offset++ = ic * conv->plane + tap_distance(d, kd, flip) * conv->slice +
                                tap_distance(h, kh, flip) * conv->row +
                                column_offset(conv, tap_distance(w, kw, flip));
}

static void copy_row(const struct conv_f32 *conv, const float *src, float *row)
{
    const refops_axis *w = &conv->axes[AXIS_W];
    if (w->stride == 1) {
        memcpy(row + w->pad_begin, src, (size_t)w->input * sizeof *src);
        return;
    }
    for (int64_t start = 0; start < least(w->stride, w->input); start++) {
        float *to = row + column_offset(conv, w->pad_begin + start);
        for (int64_t iw = start; iw < w->input; iw += w->stride)
            *to++ = src[iw];
    }
}

/* `plane` counts the channels of all images. Leaves the padding of `copy` as it is. */
static void copy_plane(const struct conv_f32 *conv, int64_t plane, float *copy)
{
    const refops_axis *d = &conv->axes[AXIS_D], *h = &conv->axes[AXIS_H], *w = &conv->axes[AXIS_W];
    const float *src = (const float *)conv->call->src->data + plane * input_volume(conv->axes);
    for (int64_t id = 0; id < d->input; id++)
        for (int64_t ih = 0; ih < h->input; ih++)
            copy_row(conv, src + (id * h->input + ih) * w->input,
                     copy + (d->pad_begin + id) * conv->slice + (h->pad_begin + ih) * conv->row);
}

/* Where the first window of an output row starts in a padded plane. `row` is od * OH + oh. */
static int64_t row_origin(const struct conv_f32 *conv, int64_t row)
{
    const refops_axis *d = &conv->axes[AXIS_D], *h = &conv->axes[AXIS_H];
    return row / h->output * d->stride * conv->slice + row % h->output * h->stride * conv->row;
}

static int64_t output_rows(const struct conv_f32 *conv)
{
    return conv->axes[AXIS_D].output * conv->axes[AXIS_H].output;
}

static void finish_row(const struct conv_f32 *conv, const float *sums, int64_t n, int64_t oc,
                       int64_t row, float *dst_plane)
{
    const refops_call *call = conv->call;
    const int64_t width = conv->axes[AXIS_W].output;
    const int64_t at = ((n * call->geometry->dst_channels + oc) * output_rows(conv) + row) * width;
    const float bias = call->bias ? ((const float *)call->bias->data)[oc] : 0;
    const float *residual = call->residual ? (const float *)call->residual->data + at : NULL;
    epilogue_row(&conv->epilogue, sums, bias, residual, dst_plane + row * width, width);
}

static float *dst_plane(const struct conv_f32 *conv, int64_t n, int64_t oc)
{
    const int64_t plane = n * conv->call->geometry->dst_channels + oc;
    return (float *)conv->call->dst->data + plane * output_volume(conv->axes);
}

struct conv_f32 conv_f32_plan(const refops_call *call)
{
    return plan_with_tile(call, TILE);
}

int64_t conv_f32_scratch_bytes(const struct conv_f32 *conv)
{
    return (conv->terms + conv->sums_width) * CONV_F32_CHANNELS * FLOAT_BYTES;
}

struct work conv_f32_work(const struct conv_f32 *conv, int64_t extra_scratch)
{
    const refops_geometry *geometry = conv->call->geometry;
    const int64_t blocks = geometry->groups * blocks_of(conv->oc_per_group, CONV_F32_CHANNELS);
    const int64_t copy = geometry->batch * geometry->src_channels * conv->plane;
    return work_plan(conv->call, geometry->batch * blocks, conv_products(geometry),
                     conv->terms * OFFSET_BYTES + copy * FLOAT_BYTES,
                     conv_f32_scratch_bytes(conv) + extra_scratch);
}

static void pad_planes(const void *plan, int64_t first, int64_t end, void *scratch)
{
    (void)scratch;
    const struct conv_f32 *conv = plan;
    for (int64_t plane = first; plane < end; plane++) {
        float *copy = conv->padded + plane * conv->plane;
        memset(copy, 0, (size_t)conv->plane * sizeof *copy);
        copy_plane(conv, plane, copy);
    }
}

void conv_f32_prepare(struct conv_f32 *conv, const struct work *work)
{
    const refops_geometry *geometry = conv->call->geometry;
    list_offsets(conv);
    conv->padded = (float *)(conv->offsets + conv->terms);
    work_run(work, conv->call, geometry->batch * geometry->src_channels, pad_planes, conv);
}

struct channel_block conv_f32_task(const struct conv_f32 *conv, int64_t task)
{
    const int64_t groups = conv->call->geometry->groups;
    const int64_t blocks = blocks_of(conv->oc_per_group, CONV_F32_CHANNELS);
    const int64_t in_group = task % blocks * CONV_F32_CHANNELS;
    return (struct channel_block){
        .n = task / blocks / groups,
        .first_oc = task / blocks % groups * conv->oc_per_group + in_group,
        .count = least(CONV_F32_CHANNELS, conv->oc_per_group - in_group),
    };
}

void conv_f32_block(const struct conv_f32 *conv, struct channel_block block, float *dst,
                    void *scratch)
{
    float *weights = scratch, *sums = weights + conv->terms * CONV_F32_CHANNELS;
    const float *filter = (const float *)conv->call->filter->data + block.first_oc * conv->terms;
    for (int64_t term = 0; term < conv->terms; term++)
        for (int64_t c = 0; c < CONV_F32_CHANNELS; c++)
            weights[term * CONV_F32_CHANNELS + c] =
                c < block.count ? filter[c * conv->terms + term] : 0;

    const int64_t first_ic = block.first_oc / conv->oc_per_group * conv->ic_per_group;
    const float *src =
        conv->padded + (block.n * conv->call->geometry->src_channels + first_ic) * conv->plane;
    for (int64_t row = 0; row < output_rows(conv); row++) {
        kernel_conv_f32(src + row_origin(conv, row), conv->offsets, weights, conv->terms, sums,
                        conv->sums_width);
        for (int64_t c = 0; c < block.count; c++)
            finish_row(conv, sums + c * conv->sums_width, block.n, block.first_oc + c, row,
                       dst + c * output_volume(conv->axes));
    }
}

static void convolve_blocks(const void *plan, int64_t first, int64_t end, void *scratch)
{
    for (int64_t task = first; task < end; task++) {
        const struct channel_block block = conv_f32_task(plan, task);
        conv_f32_block(plan, block, dst_plane(plan, block.n, block.first_oc), scratch);
    }
}

size_t conv_f32_workspace_size(void *user, const refops_call *call)
{
    (void)user;
    const struct conv_f32 conv = conv_f32_plan(call);
    const struct work work = conv_f32_work(&conv, 0);
    return work_bytes(&work);
}

int conv_f32_run(void *user, const refops_call *call, refops_error *error)
{
    (void)user;
    struct conv_f32 conv = conv_f32_plan(call);
    const struct work work = conv_f32_work(&conv, 0);
    const int status = work_check(&work, call, error);
    if (status != REFOPS_OK)
        return status;
    conv_f32_prepare(&conv, &work);
    work_run(&work, call, work.tasks, convolve_blocks, &conv);
    return REFOPS_OK;
}

static void convolve_planes(const void *plan, int64_t first, int64_t end, void *scratch)
{
    const struct conv_f32 *conv = plan;
    const int64_t groups = conv->call->geometry->groups;
    const float *filter = conv->call->filter->data;
    float *sums = scratch, *copy = sums + conv->sums_width;
    memset(copy, 0, (size_t)conv->plane * sizeof *copy);
    for (int64_t plane = first; plane < end; plane++) {
        copy_plane(conv, plane, copy);
        const int64_t n = plane / groups, first_oc = plane % groups * conv->oc_per_group;
        for (int64_t oc = first_oc; oc < first_oc + conv->oc_per_group; oc++)
            for (int64_t row = 0; row < output_rows(conv); row++) {
                kernel_depthwise_f32(copy + row_origin(conv, row), conv->offsets,
                                     filter + oc * conv->terms, conv->terms, sums,
                                     conv->sums_width);
                finish_row(conv, sums, n, oc, row, dst_plane(conv, n, oc));
            }
    }
}

static struct work depthwise_work(const struct conv_f32 *conv)
{
    const refops_geometry *geometry = conv->call->geometry;
    return work_plan(conv->call, geometry->batch * geometry->groups, conv_products(geometry),
                     conv->terms * OFFSET_BYTES, (conv->sums_width + conv->plane) * FLOAT_BYTES);
}

size_t depthwise_workspace_size(void *user, const refops_call *call)
{
    (void)user;
    const struct conv_f32 conv = plan_with_tile(call, DEPTHWISE_TILE);
    const struct work work = depthwise_work(&conv);
    return work_bytes(&work);
}

int depthwise_run(void *user, const refops_call *call, refops_error *error)
{
    (void)user;
    struct conv_f32 conv = plan_with_tile(call, DEPTHWISE_TILE);
    const struct work work = depthwise_work(&conv);
    const int status = work_check(&work, call, error);
    if (status != REFOPS_OK)
        return status;
    list_offsets(&conv);
    work_run(&work, call, work.tasks, convolve_planes, &conv);
    return REFOPS_OK;
}
