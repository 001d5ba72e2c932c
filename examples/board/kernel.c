/* An int8 convolution as microcontrollers do it: each window is gathered into the workspace, and
 * each sum is scaled by an integer multiplier and shift. */
#include "kernel.h"

static size_t window_size(const refops_geometry *g)
{
    return (size_t)(g->conv[1].taps * g->conv[2].taps * g->src_channels);
}

static size_t workspace_size(void *user, const refops_call *call)
{
    (void)user;
    return window_size(call->geometry) * sizeof(int16_t);
}

static void gather(const refops_call *call, int64_t n, int64_t oh, int64_t ow, int16_t *window)
{
    const refops_axis *h = &call->geometry->conv[1], *w = &call->geometry->conv[2];
    const int64_t channels = call->geometry->src_channels;
    const int8_t *src = call->src->data;
    for (int64_t kh = 0; kh < h->taps; kh++)
        for (int64_t kw = 0; kw < w->taps; kw++) {
            const int64_t ih = oh * h->stride - h->pad_begin + kh * h->dilation;
            const int64_t iw = ow * w->stride - w->pad_begin + kw * w->dilation;
            const int inside = ih >= 0 && ih < h->input && iw >= 0 && iw < w->input;
            const int64_t pixel = ((n * h->input + ih) * w->input + iw) * channels;
            for (int64_t c = 0; c < channels; c++)
                *window++ = (int16_t)(inside ? src[pixel + c] - call->conv->quant.src_zero : 0);
        }
}

static int8_t requantise(int32_t sum, const refops_quant *quant, int64_t oc)
{
    const int shift = 31 - quant->shifts[oc];
    const int64_t half = (int64_t)1 << shift >> 1;
    const int64_t y = (((int64_t)sum * quant->multipliers[oc] + half) >> shift) + quant->dst_zero;
    return (int8_t)(y < INT8_MIN ? INT8_MIN : y > INT8_MAX ? INT8_MAX : y);
}

static int run(void *user, const refops_call *call, refops_error *error)
{
    (void)user, (void)error;
    const refops_geometry *g = call->geometry;
    const size_t size = window_size(g);
    const int32_t *bias = call->bias ? call->bias->data : NULL;
    int16_t *window = call->workspace;
    int8_t *dst = call->dst->data;
    for (int64_t n = 0; n < g->batch; n++)
        for (int64_t oh = 0; oh < g->conv[1].output; oh++)
            for (int64_t ow = 0; ow < g->conv[2].output; ow++) {
                gather(call, n, oh, ow, window);
                const int8_t *filter = call->filter->data;
                for (int64_t oc = 0; oc < g->dst_channels; oc++) {
                    int32_t sum = bias ? bias[oc] : 0;
                    for (size_t k = 0; k < size; k++)
                        sum += window[k] * *filter++;
                    *dst++ = requantise(sum, &call->conv->quant, oc);
                }
            }
    return 0;
}

static const refops_algorithm GATHERING = {.size = sizeof GATHERING,
                                           .name = "gathering",
                                           .attributes = REFOPS_REPRODUCIBLE,
                                           .workspace_size = workspace_size,
                                           .run = run};

const refops_backend MY_BACKEND = {
    .size = sizeof MY_BACKEND,
    .name = "mine",
    .accepts = "conv layout=nhwc dtype=i8 dst_dtype=i8 groups=1 bias=* src_zero=* dst_zero=* "
               "per_channel=*",
    .allow = "requant=fixed_single",
    .algorithms = &GATHERING,
    .algorithm_count = 1};
