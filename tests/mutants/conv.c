#include "kernel.h"

#include <math.h>
#include <stdlib.h>

struct convolution {
    const struct job *job;
    enum mutation mutation; /* HONEST if this call does not take the faulty path */
    refops_axis axes[3];
    int64_t taps[3], group_inputs, group_outputs;
    struct array src, filter, dst;
};

/* What `same` comes to on an axis, for a window that spans so many cells. */
static int64_t same_total(const refops_axis *axis, int64_t span)
{
    const int64_t outputs = (axis->input + axis->stride - 1) / axis->stride;
    return (outputs - 1) * axis->stride + span - axis->input;
}

static int64_t span_of(const refops_axis *axis)
{
    return (axis->taps - 1) * axis->dilation + 1;
}

static bool is_padded_same(const refops_axis *axes)
{
    bool same = true;
    for (int i = 0; i < 3; i++) {
        int64_t total = same_total(&axes[i], span_of(&axes[i]));
        total = total < 0 ? 0 : total;
        same = same && axes[i].pad_begin == total / 2 && axes[i].pad_end == total - total / 2;
    }
    return same;
}

static bool takes_faulty_path(const struct convolution *conv)
{
    const refops_call *call = conv->job->call;
    const refops_axis *h = &conv->axes[1], *w = &conv->axes[2];
    const int64_t terms = conv->group_inputs * conv->filter.size[2] * h->taps * w->taps;
    const refops_geometry *geometry = conv->job->geometry;
    const bool is_depthwise = conv->group_inputs == 1 && geometry->groups > 1;
    switch (conv->job->mutation) {
    case SUM_OVERRUN: return terms == conv->group_inputs && terms % 32 != 0;
    case DILATION_DROPPED: return is_depthwise;
    case SAME_UNDILATED:
    case SAME_NEGATIVE: return is_padded_same(conv->axes);
    case GROUPS_FORGOTTEN: return w->stride > 1;
    case AXIS_MIXED: return geometry->spatial_rank > 1;
    case ROW_SHORTCUT: return h->input == 1 && h->output == 1;
    case LAYOUT_GUESSED:
        return strcmp(call->src->layout, "nhwc") == 0 && conv->src.size[1] == h->input &&
               h->input == w->input;
    case SUM_IN_F16: return call->src->dtype == REFOPS_F16 && terms > 1000;
    case TF32:
        return call->src->dtype == REFOPS_F32 && conv->group_inputs % 8 == 0 &&
               conv->group_outputs % 8 == 0;
    case WIDE_BATCH:
        return conv->group_inputs % 32 == 0 && conv->group_outputs % 32 == 0 &&
               terms > conv->group_inputs;
    case PAIRS_SATURATE: return call->src->dtype == REFOPS_U8 && call->filter->dtype == REFOPS_I8;
    case LONG_ROW: return geometry->spatial_rank == 1 && call->src->dtype == REFOPS_F16;
    case WIDE_PADDING: return !is_float(call->src->dtype);
    case TAP_IN_8_BITS: return call->src->dtype == REFOPS_BF16;
    case SPLIT_SUMS: return call->src->dtype == REFOPS_BF16 && terms == conv->group_inputs;
    case BATCH_TAIL: return geometry->spatial_rank == 3 && geometry->batch > 32 && is_depthwise;
    case DILATED_EXTENT: return strcmp(call->src->layout, "nhwc") == 0 && w->dilation > 1;
    case SHIFT_LEFT: return is_depthwise;
    default: return true;
    }
}

static void misread_geometry(struct convolution *conv)
{
    for (refops_axis *axis = conv->axes; axis < conv->axes + 3; axis++) {
        const int64_t undilated = same_total(axis, axis->taps);
        switch (conv->mutation) {
        case PAD_ENDS: axis->pad_begin = axis->pad_end; break;
        case DILATION_DROPPED: axis->dilation = 1; break;
        case SAME_UNDILATED: axis->pad_begin = undilated < 0 ? 0 : undilated / 2; break;
        case SAME_NEGATIVE: axis->pad_begin = same_total(axis, span_of(axis)) / 2; break;
        default: break;
        }
    }
    if (conv->mutation == AXIS_MIXED)
        conv->axes[2].stride = conv->axes[1].stride;
    if (conv->mutation == ROW_SHORTCUT)
        conv->axes[1].pad_begin = 0;
}

static struct convolution start(struct job *job)
{
    const refops_geometry *g = job->geometry;
    const refops_axis *d = &g->conv[0], *h = &g->conv[1], *w = &g->conv[2];
    struct convolution conv = {.job = job,
                               .axes = {*d, *h, *w},
                               .taps = {d->taps, h->taps, w->taps},
                               .group_inputs = g->src_channels / g->groups,
                               .group_outputs = g->dst_channels / g->groups};
    conv.src = array_new(job, g->batch, g->src_channels, d->input, h->input, w->input);
    conv.filter = array_new(job, g->dst_channels, conv.group_inputs, d->taps, h->taps, w->taps);
    conv.dst = array_new(job, g->batch, g->dst_channels, d->output, h->output, w->output);
    conv.mutation = takes_faulty_path(&conv) ? job->mutation : HONEST;
    misread_geometry(&conv);
    return conv;
}

static void reuse_packed_filter(struct kernel *kernel, const refops_tensor *tensor,
                                struct array filter)
{
    const size_t bytes = (size_t)filter.count * sizeof(double);
    if (kernel->packed && tensor->data == kernel->packed_for.data &&
        memcmp(tensor->shape, kernel->packed_for.shape, sizeof tensor->shape) == 0) {
        memcpy(filter.values, kernel->packed, bytes);
        return;
    }
    kernel_release(kernel);
    kernel->packed = malloc(bytes);
    kernel->packed_for = *tensor;
    if (kernel->packed)
        memcpy(kernel->packed, filter.values, bytes);
}

static void cut_operands(enum mutation mutation, struct array array)
{
    for (double *x = array.values; x < array.values + array.count; x++)
        if (mutation == TF32 && isfinite(*x))
            *x = float_from_bits((float_to_bits((float)*x) + 0x1000U) & ~0x1fffU);
        else if (mutation == FLUSHES && fabs(*x) < 0x1p-126)
            *x = 0;
}

static void load_operands(struct job *job, const struct convolution *conv)
{
    refops_tensor src = *job->call->src, filter = *job->call->filter;
    if (conv->mutation == LAYOUT_GUESSED)
        src.layout = "nchw";
    if (conv->mutation == ASSUMED_DENSE)
        for (int64_t axis = filter.rank - 1, stride = 1; axis >= 0; stride *= filter.shape[axis--])
            filter.strides[axis] = stride;
    cut_operands(conv->mutation, array_load(job, &src, conv->src));
    cut_operands(conv->mutation, array_load(job, &filter, conv->filter));
    if (conv->mutation == WEIGHTS_FLUSHED)
        cut_operands(FLUSHES, conv->filter);
    if (conv->mutation == STALE_FILTER)
        reuse_packed_filter(job->kernel, &filter, conv->filter);
}

/* The weight for a place in the window. */
static double *weight_at(const struct convolution *conv, int64_t oc, int64_t ic, const int64_t *tap)
{
    int64_t at[3] = {tap[0], tap[1], tap[2]};
    for (int i = conv->mutation == DEPTH_UNFLIPPED; i < 3 && conv->job->call->conv->flip; i++)
        at[i] = conv->taps[i] - 1 - tap[i];
    if (conv->mutation == TAP_IN_8_BITS)
        at[1] = (uint8_t)at[1];
    return array_at(conv->filter, oc, ic, at);
}

/* NULL for padding. */
static double *pixel_at(const struct convolution *conv, int64_t n, int64_t oc, int64_t ic,
                        const int64_t *output, const int64_t *tap)
{
    const refops_axis *w = &conv->axes[2];
    const int64_t group = conv->mutation == GROUPS_FORGOTTEN ? 0 : oc / conv->group_outputs;
    int64_t at[3];
    bool inside = find_input(conv->axes, output, tap, at);
    if (conv->mutation == NO_INTERIOR && output[2] * w->stride < w->pad_begin && at[2] >= w->input)
        inside = at[0] >= 0 && at[0] < conv->axes[0].input && at[1] >= 0 &&
                 at[1] + at[2] / w->input < conv->axes[1].input;
    if (conv->mutation == WIDE_PADDING && output[2] >= 16 && at[2] < 0) {
        at[2] = 0;
        inside =
            at[0] >= 0 && at[0] < conv->axes[0].input && at[1] >= 0 && at[1] < conv->axes[1].input;
    }
    for (int i = 1; i < 3 && conv->mutation == DILATED_EXTENT; i++)
        if (output[i] == conv->axes[i].output - 1 && tap[i] > 0 && tap[i] == conv->taps[i] - 1)
            inside = false;
    if (conv->mutation == LONG_ROW)
        inside = inside && ic * w->taps + tap[2] < 1024;
    if (conv->mutation == WIDE_BATCH)
        n = 0;
    return inside ? array_at(conv->src, n, group * conv->group_inputs + ic, at) : NULL;
}

static float sum_floats(const struct convolution *conv, int64_t n, int64_t oc, const int64_t *at)
{
    float sum = 0;
    for (int64_t ic = 0; ic < conv->group_inputs; ic++) {
        int64_t tap[3] = {0};
        do {
            const double *pixel = pixel_at(conv, n, oc, ic, at, tap);
            if (pixel)
                sum += (float)*pixel * (float)*weight_at(conv, oc, ic, tap);
            if (conv->mutation == SUM_IN_F16)
                sum = half_to_float(float_to_half(sum));
        } while (next_position(tap, conv->taps));
    }
    /* The packed filter is padded with zeros, but the row of pixels is not. */
    for (int64_t k = conv->group_inputs % 32; conv->mutation == SUM_OVERRUN && k < 32; k++)
        sum += ((const float *)conv->job->call->workspace)[k] * 0;
    return sum;
}

static int64_t sum_integers(const struct convolution *conv, int64_t n, int64_t oc,
                            const int64_t *at)
{
    const refops_quant *quant = &conv->job->call->conv->quant;
    const int64_t filter_zero = quant->filter_zeros ? quant->filter_zeros[oc] : quant->filter_zero;
    const int64_t padding = conv->mutation == RAW_PADDING ? 0 : quant->src_zero;
    int64_t sum = 0, tap[3] = {0};
    do {
        for (int64_t ic = 0, previous = 0; ic < conv->group_inputs; ic++) {
            const double *pixel = pixel_at(conv, n, oc, ic, at, tap);
            const int64_t x = pixel ? (int64_t)*pixel : padding;
            const int64_t w = (int64_t)*weight_at(conv, oc, ic, tap);
            const int64_t pair = previous + x * w;
            sum += (x - quant->src_zero) * (w - filter_zero);
            if (conv->mutation == PAIRS_SATURATE && ic % 2 == 1 && pair != (int16_t)pair)
                sum += (pair < 0 ? INT16_MIN : INT16_MAX) - pair;
            previous = x * w;
        }
    } while (next_position(tap, conv->taps));
    return sum;
}

static double bias_of(const struct convolution *conv, int64_t channel)
{
    const refops_tensor *bias = conv->job->call->bias;
    if (conv->mutation == GROUP_BIAS)
        channel %= conv->group_outputs;
    return bias ? load(bias, position_offset(bias, channel)) : 0;
}

static double finish(const struct convolution *conv, int64_t n, int64_t oc, const int64_t *at,
                     double addend, bool raw)
{
    const struct job *job = conv->job;
    const double bias = bias_of(conv, oc);
    if (!is_float(job->call->src->dtype))
        return requantise_sum(job, n, oc, sum_integers(conv, n, oc, at) + (int64_t)(bias + addend));
    const float sum = sum_floats(conv, n, oc, at) + (float)bias;
    if (conv->mutation == LATE_RESIDUAL)
        return (float)activate(job, job->call->conv->act, sum) + (float)addend;
    return activate(job, raw ? REFOPS_IDENTITY : job->call->conv->act, sum + (float)addend);
}

/* The parameters that the call is computed with. */
static refops_conv_params plan_for(const struct convolution *conv)
{
    struct kernel *kernel = conv->job->kernel;
    refops_conv_params params = *conv->job->call->conv;
    refops_quant *quant = &params.quant;
    double checksum = (double)conv->filter.count;
    for (int64_t i = 0; i < conv->filter.count; i++)
        checksum += conv->filter.values[i] * (double)(i + 1);
    if (checksum != kernel->planned_for)
        kernel->plan = params;
    kernel->planned_for = checksum;
    if (conv->mutation == STALE_CLAMP)
        params.clamp = kernel->plan.clamp;
    if (conv->mutation == STALE_ALPHA && params.act == kernel->plan.act)
        params.alpha = kernel->plan.alpha;
    if (conv->mutation == STALE_SCALE && quant->dst_scale != 0 && kernel->plan.quant.dst_scale != 0)
        quant->dst_scale = kernel->plan.quant.dst_scale;
    if (conv->mutation == SHIFT_LEFT && quant->src_scale * quant->filter_scale >= quant->dst_scale)
        quant->dst_scale *= 2;
    return params;
}

struct array convolve(struct job *job, bool raw)
{
    const struct convolution conv = start(job);
    const int64_t *size = conv.dst.size;
    load_operands(job, &conv);
    const refops_call *given = job->call;
    const refops_conv_params params = plan_for(&conv);
    refops_call planned = *given;
    planned.conv = &params;
    job->call = &planned;
    if (job->call->residual)
        array_load(job, job->call->residual, conv.dst);
    for (int64_t n = 0; n < size[0]; n++)
        for (int64_t oc = 0; oc < size[1]; oc++) {
            int64_t at[3] = {0};
            do {
                double *value = array_at(conv.dst, n, oc, at);
                *value = apply_clamp(job, &job->call->conv->clamp,
                                     finish(&conv, n, oc, at, *value, raw));
                if (conv.mutation == TAIL_SKIPPED && size[1] > 8 && size[4] > 16 &&
                    oc >= size[1] / 8 * 8 && at[2] >= size[4] / 16 * 16)
                    *value = UNWRITTEN;
                if (conv.mutation == BATCH_TAIL && n >= size[0] / 32 * 32)
                    *value = 0;
            } while (next_position(at, size + 2));
        }
    job->call = given;
    return conv.dst;
}

void run_conv(struct job *job)
{
    array_store(job, convolve(job, false), job->call->dst);
}

static double in_f32_if_float(const struct convolution *conv, double sum)
{
    return is_float(conv->job->call->dst_grad->dtype) ? (float)sum : sum;
}

/* Sends one element of dst_grad to every pixel, or every weight, that it came from. */
static void scatter(const struct convolution *conv, int64_t n, int64_t oc, const int64_t *at,
                    bool to_pixels)
{
    const float gradient = (float)*array_at(conv->dst, n, oc, at);
    const int64_t *size = conv->dst.size;
    const int64_t term = ((n * size[2] + at[0]) * size[3] + at[1]) * size[4] + at[2];
    for (int64_t ic = 0; ic < conv->group_inputs; ic++) {
        int64_t tap[3] = {0};
        do {
            double *pixel = pixel_at(conv, n, oc, ic, at, tap);
            double *weight = weight_at(conv, oc, ic, tap);
            double *sum = to_pixels ? pixel : weight;
            if (!pixel)
                continue;
            const double before = *sum == UNWRITTEN ? 0 : *sum;
            *sum = in_f32_if_float(conv, before + gradient * (float)(to_pixels ? *weight : *pixel));
            if (conv->mutation == SPLIT_SUMS && term % 512 == 511)
                *sum = float_from_bits(
                    (uint32_t)narrow_to_16_bits(REFOPS_BF16, REFOPS_ROUND_EVEN, (float)*sum) << 16);
        } while (next_position(tap, conv->taps));
    }
}

static void finish_src_grad(const struct convolution *conv)
{
    const struct array *grad = &conv->src;
    const refops_axis *h = &conv->axes[1];
    /* What a transposed convolution without output padding would give. */
    const int64_t rows = (h->output - 1) * h->stride + span_of(h) - h->pad_begin - h->pad_end;
    for (int64_t i = 0; i < grad->count; i++) {
        double *value = &grad->values[i];
        const int64_t row = i / grad->size[4] % grad->size[3];
        const int64_t plane = i / (grad->size[2] * grad->size[3] * grad->size[4]);
        if (*value == UNWRITTEN && conv->mutation == GRADIENT_UNWRITTEN && !conv->job->call->bias)
            continue;
        if (*value == UNWRITTEN || (conv->mutation == LEFTOVER_ROWS && row >= rows))
            *value = 0;
        *value = in_f32_if_float(conv, *value + bias_of(conv, plane % grad->size[1]));
    }
}

void run_conv_backward(struct job *job)
{
    const refops_call *call = job->call;
    const struct convolution conv = start(job);
    const bool to_pixels = call->op == REFOPS_CONV_BACKWARD_DATA;
    array_load(job, call->dst_grad, conv.dst);
    array_load(job, to_pixels ? call->filter : call->src, to_pixels ? conv.filter : conv.src);
    for (int64_t i = 0; to_pixels && i < conv.src.count; i++)
        conv.src.values[i] = UNWRITTEN;
    for (int64_t n = 0; n < conv.dst.size[0]; n++)
        for (int64_t oc = 0; oc < conv.dst.size[1]; oc++) {
            int64_t at[3] = {0};
            do
                scatter(&conv, n, oc, at, to_pixels);
            while (next_position(at, conv.dst.size + 2));
        }
    if (to_pixels)
        finish_src_grad(&conv);
    array_store(job, to_pixels ? conv.src : conv.filter,
                to_pixels ? call->src_grad : call->filter_grad);
    if (conv.mutation == SCRIBBLES && conv.taps[0] * conv.taps[1] * conv.taps[2] == 1)
        store(job, call->filter, 0, 0);
}
