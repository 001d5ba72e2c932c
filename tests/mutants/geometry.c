/* Transposed convolution, padding that repeats pixels, and a negative pad_end. One loop visits each
 * triple of a pixel, a weight and a window, and adds the product of two of them to the third. */
#include "kernel.h"

#include <stdio.h>

/* The convolution from `image` to `windows`. A transposed one goes the other way. */
struct layer {
    struct job *job;
    refops_axis axes[3];
    refops_pad_mode pad_mode;
    bool is_transposed, is_integer;
    struct array image, filter, windows;
};

bool has_late_geometry(const refops_call *call)
{
    const refops_axis *axes = call->geometry->conv;
    return call->op == REFOPS_CONV_TRANSPOSE || call->conv->pad_mode != REFOPS_PAD_ZEROS ||
           axes[0].pad_end < 0 || axes[1].pad_end < 0 || axes[2].pad_end < 0;
}

/* The pixel in a cell of the padded axis, or -1. */
static int64_t pixel_in(const struct layer *layer, int i, int64_t cell)
{
    const enum mutation mutation = layer->job->mutation;
    const refops_axis *axis = &layer->axes[i];
    const int64_t last = axis->input - 1, edge = mutation == MIRROR_ON_EDGE;
    if (mutation == OUT_PAD_EMPTY && layer->is_transposed &&
        cell >= (axis->output - 1) * axis->stride + (axis->taps - 1) * axis->dilation + 1 -
                    axis->pad_begin - axis->pad_end)
        return -1;
    if (cell >= 0 && cell <= last)
        return cell;
    if (mutation == PADDING_NOT_FOLDED && layer->job->call->src_grad)
        return -1;
    switch (layer->pad_mode) {
    case REFOPS_PAD_REFLECT: return cell < 0 ? -cell - edge : 2 * last - cell + edge;
    case REFOPS_PAD_REPLICATE: return cell < 0 ? 0 : last;
    case REFOPS_PAD_CIRCULAR:
        if (mutation == DEPTH_NOT_CIRCULAR && i == 0)
            return -1;
        return cell < 0 ? cell + axis->input : cell - axis->input;
    default: return -1;
    }
}

static bool find_pixel(const struct layer *layer, const int64_t *window, const int64_t *tap,
                       int64_t *pixel)
{
    for (int i = 0; i < 3; i++) {
        const refops_axis *axis = &layer->axes[i];
        const int64_t place = layer->job->call->conv->flip ? axis->taps - 1 - tap[i] : tap[i];
        const int64_t cut =
            layer->job->mutation == CUTS_THE_FRONT && axis->pad_end < 0 ? axis->pad_end : 0;
        pixel[i] = pixel_in(
            layer, i, window[i] * axis->stride + place * axis->dilation - axis->pad_begin - cut);
        if (pixel[i] < 0)
            return false;
    }
    return true;
}

static void add_product(const struct layer *layer, double *sum, double x, double w)
{
    *sum = layer->is_integer ? *sum + x * w : (float)*sum + (float)x * (float)w;
}

/* The products of one window of channel `oc`. */
static void visit_window(const struct layer *layer, int64_t n, int64_t oc, const int64_t *at)
{
    const refops_call *call = layer->job->call;
    const refops_quant *quant = &call->conv->quant;
    const int64_t channels = layer->filter.size[1];
    const int64_t group = oc / (layer->filter.size[0] / call->geometry->groups);
    double *window = array_at(layer->windows, n, oc, at);
    int64_t tap[3] = {0}, place[3];
    do {
        for (int64_t ic = find_pixel(layer, at, tap, place) ? 0 : channels; ic < channels; ic++) {
            const int64_t c = group * channels + ic;
            double *pixel = array_at(layer->image, n, c, place);
            double *weight = array_at(layer->filter, oc, ic, tap);
            const double zero = quant->filter_zeros
                                    ? quant->filter_zeros[layer->is_transposed ? c : oc]
                                    : quant->filter_zero;
            if (call->filter_grad)
                add_product(layer, weight, *pixel, *window);
            else if (call->src_grad || layer->is_transposed)
                add_product(layer, pixel, *window - quant->src_zero, *weight - zero);
            else
                add_product(layer, window, *pixel - quant->src_zero, *weight - zero);
        }
    } while (next_position(tap, layer->filter.size + 2));
}

/* The filter of a transposed convolution has o and i the other way round. */
static void load_filter(const struct layer *layer)
{
    refops_tensor filter = *layer->job->call->filter;
    char layout[64];
    snprintf(layout, sizeof layout, "%s", filter.layout);
    const bool is_square =
        layer->filter.size[0] == layer->filter.size[1] && !strpbrk(layout, "g0123456789");
    const bool exchanges =
        layer->is_transposed && !(layer->job->mutation == FILTER_NOT_TRANSPOSED && is_square);
    for (char *c = layout; exchanges && (c = strpbrk(c, "oi")); c++)
        *c = *c == 'o' ? 'i' : 'o';
    filter.layout = layout;
    array_load(layer->job, &filter, layer->filter);
}

static void finish(const struct layer *layer, struct array sums)
{
    struct job *job = layer->job;
    const refops_call *call = job->call;
    const int64_t *size = sums.size, plane = size[2] * size[3] * size[4];
    const struct array residual = array_new(job, size[0], size[1], size[2], size[3], size[4]);
    if (call->residual)
        array_load(job, call->residual, residual);
    for (int64_t i = 0; i < sums.count; i++) {
        const int64_t n = i / plane / size[1], c = i / plane % size[1];
        const int64_t own = job->mutation == FIRST_GROUP_BIAS ? c % layer->filter.size[1] : c;
        double *value = &sums.values[i];
        add_product(layer, value,
                    call->bias ? load(call->bias, position_offset(call->bias, own)) : 0, 1);
        add_product(layer, value, residual.values[i], 1);
        if (call->dst)
            *value = apply_clamp(job, &call->conv->clamp,
                                 layer->is_integer ? requantise_sum(job, n, c, (int64_t)*value)
                                                   : activate(job, call->conv->act, *value));
    }
}

static struct layer start(struct job *job)
{
    const refops_call *call = job->call;
    const refops_geometry *g = job->geometry;
    struct layer layer = {.job = job,
                          .pad_mode = call->conv->pad_mode,
                          .is_transposed = call->op == REFOPS_CONV_TRANSPOSE,
                          .is_integer = !is_float((call->src ? call->src : call->filter)->dtype)};
    for (int i = 0; i < 3; i++) {
        layer.axes[i] = g->conv[i];
        layer.axes[i].input = layer.is_transposed ? g->conv[i].output : g->conv[i].input;
        layer.axes[i].output = layer.is_transposed ? g->conv[i].input : g->conv[i].output;
    }
    const refops_axis *d = &layer.axes[0], *h = &layer.axes[1], *w = &layer.axes[2];
    const int64_t inputs = layer.is_transposed ? g->dst_channels : g->src_channels;
    const int64_t outputs = layer.is_transposed ? g->src_channels : g->dst_channels;
    layer.image = array_new(job, g->batch, inputs, d->input, h->input, w->input);
    layer.filter = array_new(job, outputs, inputs / g->groups, d->taps, h->taps, w->taps);
    layer.windows = array_new(job, g->batch, outputs, d->output, h->output, w->output);
    return layer;
}

void run_late_geometry(struct job *job)
{
    const refops_call *call = job->call;
    const struct layer layer = start(job);
    if (call->src)
        array_load(job, call->src, layer.is_transposed ? layer.windows : layer.image);
    if (call->dst_grad)
        array_load(job, call->dst_grad, layer.windows);
    if (call->filter)
        load_filter(&layer);
    for (int64_t n = 0; n < layer.windows.size[0]; n++)
        for (int64_t oc = 0; oc < layer.windows.size[1]; oc++) {
            int64_t at[3] = {0};
            do
                visit_window(&layer, n, oc, at);
            while (next_position(at, layer.windows.size + 2));
        }
    if (call->filter_grad) {
        array_store(job, layer.filter, call->filter_grad);
        return;
    }
    const struct array sums = call->src_grad || layer.is_transposed ? layer.image : layer.windows;
    finish(&layer, sums);
    array_store(job, sums, call->src_grad ? call->src_grad : call->dst);
}
