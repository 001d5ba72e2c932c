#include "pool.h"

#include "common/element.h"
#include "output.h"
#include "work.h"

#include <arm_neon.h>
#include <string.h>

enum { F16_MINUS_INFINITY = 0xfc00 };

static int channel_block(const refops_call *call)
{
    return strcmp(call->dst->layout, "nchw4c") == 0 ? 4 : 1;
}

static uint8x16_t padding_lanes(refops_dtype dtype, const refops_pool_params *params)
{
    if (params->mode != REFOPS_POOL_MAX)
        return vdupq_n_u8((uint8_t)params->zero);
    if (dtype == REFOPS_F32)
        return vreinterpretq_u8_f32(vdupq_n_f32(-INFINITY));
    if (dtype == REFOPS_F16)
        return vreinterpretq_u8_u16(vdupq_n_u16(F16_MINUS_INFINITY));
    return vdupq_n_u8((uint8_t)(int)dtype_bounds(dtype).min);
}

static bool leaves_image(const refops_axis *axis)
{
    return axis->pad_begin > 0 || reach(axis) > axis->input;
}

struct pool_plan pool_plan(const refops_call *call)
{
    const refops_dtype dtype = call->dst->dtype;
    const refops_axis h = call->geometry->pool[AXIS_H], w = call->geometry->pool[AXIS_W];
    const struct bounds bounds = clamp_bounds(dtype, &call->pool->clamp);
    const int block = channel_block(call);
    const int64_t pixel = block * (int64_t)element_bytes(dtype);
    const int64_t lanes = VECTOR_BYTES / pixel;
    const int64_t row_pixels = greatest(padded_length(&w), (lanes - 1) * w.stride + w.taps);

    struct pool_plan plan = {
        .kernel = pool_find_kernel(dtype, block, call->pool->mode, w.taps, w.stride),
        .finish = {(float)bounds.min, (float)bounds.max, call->options->round == REFOPS_ROUND_EVEN},
        .h = h,
        .w = w,
        .pixel_bytes = pixel,
        .src_plane_bytes = h.input * w.input * pixel,
        .dst_plane_bytes = h.output * w.output * pixel,
        .copies_rows = leaves_image(&w) || w.output < lanes,
        .row_bytes = round_up(row_pixels * pixel, VECTOR_BYTES),
    };
    vst1q_u8(plan.padding, padding_lanes(dtype, call->pool));
    plan.scratch_bytes = plan.row_bytes * (plan.copies_rows ? 1 + h.taps : leaves_image(&h));
    return plan;
}

void pool_prepare_scratch(const struct pool_plan *plan, uint8_t *scratch)
{
    const uint8x16_t padding = vld1q_u8(plan->padding);
    for (int64_t at = 0; at < plan->scratch_bytes; at += VECTOR_BYTES)
        vst1q_u8(scratch + at, padding);
}

/* Where the kernel finds input row `ih`. Rows are asked for in order, and copied once, into a
 * ring whose margins keep their padding. */
static const uint8_t *padded_row(const struct pool_plan *plan, const uint8_t *src, int64_t ih,
                                 uint8_t *scratch, int64_t *last_copied)
{
    if (ih < 0 || ih >= plan->h.input)
        return scratch;
    const int64_t bytes = plan->w.input * plan->pixel_bytes;
    if (!plan->copies_rows)
        return src + ih * bytes;
    uint8_t *copy = scratch + (1 + ih % plan->h.taps) * plan->row_bytes;
    if (ih > *last_copied) {
        memcpy(copy + plan->w.pad_begin * plan->pixel_bytes, src + ih * bytes, (size_t)bytes);
        *last_copied = ih;
    }
    return copy;
}

void pool_plane(const struct pool_plan *plan, const uint8_t *src, uint8_t *dst, uint8_t *scratch)
{
    const int64_t bytes = plan->w.output * plan->pixel_bytes;
    int64_t last_copied = -1;
    for (int64_t oh = 0; oh < plan->h.output; oh++) {
        const uint8_t *rows[LARGEST_WINDOW];
        for (int64_t kh = 0; kh < plan->h.taps; kh++)
            rows[kh] = padded_row(plan, src, oh * plan->h.stride - plan->h.pad_begin + kh, scratch,
                                  &last_copied);
        if (bytes >= VECTOR_BYTES) {
            plan->kernel(rows, dst + oh * bytes, bytes, &plan->finish);
        } else {
            uint8_t vector[VECTOR_BYTES];
            plan->kernel(rows, vector, VECTOR_BYTES, &plan->finish);
            memcpy(dst + oh * bytes, vector, (size_t)bytes);
        }
    }
}

const char *pool_usable(void *user, const refops_call *call)
{
    (void)user;
    return pool_plan(call).kernel ? NULL : "no kernel has this type, mode, window and stride";
}

struct pool_job {
    struct pool_plan plan;
    const uint8_t *src;
    uint8_t *dst;
};

static void pool_planes(const void *argument, int64_t first, int64_t end, void *scratch)
{
    const struct pool_job *job = argument;
    pool_prepare_scratch(&job->plan, scratch);
    for (int64_t plane = first; plane < end; plane++)
        pool_plane(&job->plan, job->src + plane * job->plan.src_plane_bytes,
                   job->dst + plane * job->plan.dst_plane_bytes, scratch);
}

static struct work pool_work(const refops_call *call, const struct pool_plan *plan)
{
    const refops_geometry *geometry = call->geometry;
    const int64_t planes = geometry->batch * geometry->dst_channels / channel_block(call);
    return work_plan(call, planes, pool_taps(geometry), 0, plan->scratch_bytes);
}

size_t pool_workspace_size(void *user, const refops_call *call)
{
    (void)user;
    const struct pool_plan plan = pool_plan(call);
    const struct work work = pool_work(call, &plan);
    return work_bytes(&work);
}

int pool_run(void *user, const refops_call *call, refops_error *error)
{
    (void)user;
    const struct pool_job job = {pool_plan(call), call->src->data, call->dst->data};
    const struct work work = pool_work(call, &job.plan);
    const int status = work_check(&work, call, error);
    if (status == REFOPS_OK)
        work_run(&work, call, work.tasks, pool_planes, &job);
    return status;
}
