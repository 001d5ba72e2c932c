#include "problem.h"

#include "common/element.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Leaves room to round a count up to whole tiles, and to add two coordinates, in an int32_t. */
enum { MAX_EXTENT = 1 << 30 };

/* An average's divisor is then exact in f32. */
enum { MAX_WINDOW_TAPS = 1 << 24 };

static const char *tensor_misfit(const refops_tensor *tensor)
{
    if (tensor->layout && strpbrk(tensor->layout, "123456789"))
        return "the layout has blocks";
    double elements = 1, span = 1;
    for (int axis = 0; axis < tensor->rank; axis++) {
        elements *= (double)tensor->shape[axis];
        span += (double)(tensor->shape[axis] - 1) * fabs((double)tensor->strides[axis]);
    }
    return elements > MAX_EXTENT || span > MAX_EXTENT ? "a tensor spans over 2^30 elements" : NULL;
}

static bool axis_fits(const refops_axis *axis)
{
    const int64_t reach = axis->output * axis->stride + axis->taps * axis->dilation;
    return reach <= MAX_EXTENT && axis->pad_begin + axis->input + axis->pad_end <= MAX_EXTENT;
}

const char *problem_misfit(const refops_call *call)
{
    const refops_tensor *const tensors[] = {call->src,      call->filter,   call->bias,
                                            call->residual, call->dst,      call->index,
                                            call->dst_grad, call->src_grad, call->filter_grad};
    for (size_t i = 0; i < sizeof tensors / sizeof(const refops_tensor *); i++) {
        const char *reason = tensors[i] ? tensor_misfit(tensors[i]) : NULL;
        if (reason)
            return reason;
    }
    double window_taps = 1;
    for (int i = 0; i < 3; i++) {
        if (!axis_fits(&call->geometry->conv[i]) || !axis_fits(&call->geometry->pool[i]))
            return "a padded axis spans over 2^30 cells";
        window_taps *= (double)call->geometry->pool[i].taps;
    }
    return window_taps > MAX_WINDOW_TAPS ? "the window has over 2^24 taps" : NULL;
}

/* With 2^(shift-1) < value <= 2^shift, m = floor(2^(32+shift) / value) + 1 overestimates the
 * reciprocal by so little that floor(x * m / 2^(32+shift)) is exact for every 32-bit x. m has 33
 * bits; `multiplier` is its low 32, and adding x supplies the top one. */
struct divisor divisor_of(int32_t value)
{
    uint32_t shift = 0;
    while ((INT64_C(1) << shift) < value)
        shift++;
    const uint64_t m = (UINT64_C(1) << (32 + shift)) / (uint64_t)value + 1;
    return (struct divisor){value, (uint32_t)m, shift};
}

struct numbering numbering_of(int32_t n, int32_t c, int32_t d, int32_t h, int32_t w,
                              bool channels_last)
{
    return (struct numbering){n * c * d * h * w, channels_last, divisor_of(c),
                              divisor_of(d),     divisor_of(h), divisor_of(w)};
}

int64_t bias_stride(const refops_tensor *bias)
{
    for (int axis = 0; axis < bias->rank; axis++)
        if (bias->shape[axis] > 1)
            return bias->strides[axis];
    return 1;
}

/* An axis of size 1 may have any stride, however large; it is never used. */
static int32_t narrow_stride(const refops_tensor *tensor, char letter)
{
    const int64_t stride = letter_stride(tensor, letter);
    return llabs(stride) <= MAX_EXTENT ? (int32_t)stride : 0;
}

struct image image_of(const refops_tensor *tensor)
{
    if (!tensor)
        return (struct image){0};
    return (struct image){tensor->data,
                          narrow_stride(tensor, 'n'),
                          narrow_stride(tensor, 'c'),
                          narrow_stride(tensor, 'd'),
                          narrow_stride(tensor, 'h'),
                          narrow_stride(tensor, 'w')};
}

bool image_is_channels_last(const struct image *image)
{
    return abs(image->c) < abs(image->w);
}

static struct filter filter_of(const refops_call *call)
{
    const refops_tensor *tensor = call->filter;
    const refops_geometry *geometry = call->geometry;
    struct filter filter = {tensor->data,
                            narrow_stride(tensor, 'g'),
                            narrow_stride(tensor, 'o'),
                            narrow_stride(tensor, 'i'),
                            narrow_stride(tensor, 'd'),
                            narrow_stride(tensor, 'h'),
                            narrow_stride(tensor, 'w')};
    if (!strchr(tensor->layout, 'g') && geometry->groups > 1)
        filter.g = filter.o * (int32_t)(geometry->dst_channels / geometry->groups);
    if (call->conv->flip && filter.data) {
        int32_t *const strides[] = {&filter.d, &filter.h, &filter.w};
        for (int i = 0; i < 3; i++) {
            const int64_t last_tap = (geometry->conv[i].taps - 1) * *strides[i];
            filter.data =
                (const char *)filter.data + last_tap * (int64_t)element_bytes(tensor->dtype);
            *strides[i] = -*strides[i];
        }
    }
    return filter;
}

static struct axis axis_of(const refops_axis *axis)
{
    return (struct axis){.input = (int32_t)axis->input,
                         .output = (int32_t)axis->output,
                         .taps = (int32_t)axis->taps,
                         .pad = (int32_t)axis->pad_begin,
                         .pad_end = (int32_t)axis->pad_end,
                         .stride = divisor_of((int32_t)axis->stride),
                         .dilation = divisor_of((int32_t)axis->dilation)};
}

static struct clamp clamp_of(const refops_clamp *clamp, refops_nan nan)
{
    const bool nan_is_least = clamp->has_min && nan == REFOPS_NAN_IGNORE;
    return (struct clamp){clamp->has_min ? (float)clamp->min : -INFINITY,
                          clamp->has_max ? (float)clamp->max : INFINITY,
                          nan_is_least ? (float)clamp->min : NAN};
}

struct conv_problem conv_problem_of(const refops_call *call)
{
    const refops_geometry *geometry = call->geometry;
    return (struct conv_problem){
        .dtype = call->src->dtype,
        .src = image_of(call->src),
        .dst = image_of(call->dst),
        .residual = image_of(call->residual),
        .filter = filter_of(call),
        .bias = call->bias ? call->bias->data : NULL,
        .bias_stride = call->bias ? (int32_t)bias_stride(call->bias) : 0,
        .batch = (int32_t)geometry->batch,
        .groups = (int32_t)geometry->groups,
        .ic_per_group = (int32_t)(geometry->src_channels / geometry->groups),
        .oc_per_group = (int32_t)(geometry->dst_channels / geometry->groups),
        .d = axis_of(&geometry->conv[0]),
        .h = axis_of(&geometry->conv[1]),
        .w = axis_of(&geometry->conv[2]),
        .act = call->conv->act,
        .alpha = (float)call->conv->alpha,
        .ignores_nan = call->options->nan == REFOPS_NAN_IGNORE,
        .clamp = clamp_of(&call->conv->clamp, call->options->nan)};
}

struct pool_problem pool_problem_of(const refops_call *call)
{
    const refops_geometry *geometry = call->geometry;
    const refops_tensor *pooled = call->op == REFOPS_POOL_BACKWARD ? call->dst_grad : call->dst;
    return (struct pool_problem){.dtype = pooled->dtype,
                                 .src = image_of(call->src),
                                 .dst = image_of(pooled),
                                 .index = image_of(call->index),
                                 .src_grad = image_of(call->src_grad),
                                 .batch = (int32_t)geometry->batch,
                                 .channels = (int32_t)geometry->dst_channels,
                                 .d = axis_of(&geometry->pool[0]),
                                 .h = axis_of(&geometry->pool[1]),
                                 .w = axis_of(&geometry->pool[2]),
                                 .mode = call->pool->mode,
                                 .encoding = call->pool->index,
                                 .index_bytes =
                                     call->index ? (int32_t)element_bytes(call->index->dtype) : 0,
                                 .ties = call->pool->ties,
                                 .ignores_nan = call->options->nan == REFOPS_NAN_IGNORE,
                                 .clamp = clamp_of(&call->pool->clamp, call->options->nan)};
}
