/* A plug-in for nchw8c that works on whole blocks, as vector kernels do. The algorithm `right` is
 * right, and each of the others has one fault that shows only if the last block is padded. */
#include "refops/backend.h"

#include <math.h>
#include <stdbool.h>

enum { LANES = 8 };

enum fault {
    NO_FAULT,
    PADDING_ACTIVATED, /* the padding gets sigmoid(0) */
    PADDING_UNWRITTEN,
    LAST_INPUTS_DROPPED, /* the count of input blocks is rounded down */
    BIAS_OVERREAD        /* it is loaded a whole block at a time */
};

static int64_t blocks_of(int64_t channels)
{
    return (channels + LANES - 1) / LANES;
}

/* The filter is oihw8i8o. Padded channels take part, and add 0. */
static float sum_at(const refops_call *call, int64_t in_blocks, int64_t n, int64_t oc, int64_t oh,
                    int64_t ow)
{
    const refops_axis *h = &call->geometry->conv[1], *w = &call->geometry->conv[2];
    const int64_t stored_blocks = call->src->shape[1];
    const float *src = call->src->data, *filter = call->filter->data;
    float sum = 0;
    for (int64_t block = 0; block < in_blocks; block++)
        for (int64_t tap = 0; tap < h->taps * w->taps; tap++) {
            const int64_t ih = oh * h->stride - h->pad_begin + tap / w->taps * h->dilation;
            const int64_t iw = ow * w->stride - w->pad_begin + tap % w->taps * w->dilation;
            if (ih < 0 || ih >= h->input || iw < 0 || iw >= w->input)
                continue;
            const int64_t pixel = ((n * stored_blocks + block) * h->input + ih) * w->input + iw;
            const int64_t square = (oc / LANES * stored_blocks + block) * h->taps * w->taps + tap;
            for (int i = 0; i < LANES; i++)
                sum += src[pixel * LANES + i] * filter[(square * LANES + i) * LANES + oc % LANES];
        }
    return sum;
}

static int run(void *user, const refops_call *call, refops_error *error)
{
    (void)error;
    const enum fault fault = *(const enum fault *)user;
    const refops_geometry *geometry = call->geometry;
    const int64_t height = geometry->conv[1].output, width = geometry->conv[2].output;
    const int64_t out_blocks = blocks_of(geometry->dst_channels);
    const int64_t in_blocks = fault == LAST_INPUTS_DROPPED && geometry->src_channels > LANES
                                  ? geometry->src_channels / LANES
                                  : blocks_of(geometry->src_channels);
    const volatile float *bias = call->bias ? call->bias->data : NULL;
    float *dst = call->dst->data;
    for (int64_t i = 0; i < geometry->batch * out_blocks * height * width * LANES; i++) {
        const int64_t pixel = i / LANES, plane = pixel / (height * width);
        const int64_t oc = plane % out_blocks * LANES + i % LANES;
        const bool is_padding = oc >= geometry->dst_channels;
        float y =
            sum_at(call, in_blocks, plane / out_blocks, oc, pixel / width % height, pixel % width);
        if (bias && (!is_padding || fault == BIAS_OVERREAD))
            y += bias[oc];
        if (call->conv->act == REFOPS_SIGMOID)
            y = (float)(1 / (1 + exp(-(double)y)));
        if (!is_padding || fault == PADDING_ACTIVATED)
            dst[i] = y;
        else if (fault != PADDING_UNWRITTEN)
            dst[i] = 0;
    }
    return 0;
}

/* As a backend that was written before blocks could be padded. */
static int run_on_whole_blocks(void *user, const refops_call *call, refops_error *error)
{
    const bool is_whole = call->geometry->src_channels % LANES == 0 &&
                          call->geometry->dst_channels % LANES == 0 && !call->conv->channels &&
                          !call->conv->out_channels;
    return is_whole ? run(user, call, error) : REFOPS_BACKEND_ERROR;
}

#define WHOLE "conv layout=nchw8c filter_layout=oihw8i8o groups=1 bias=* act={identity,sigmoid}"
#define ALGORITHM(its_name, its_run, its_fault, patterns)                                          \
    {                                                                                              \
        .size = sizeof(refops_algorithm), .name = (its_name), .accepts = (patterns),               \
        .run = (its_run), .user = &(enum fault){its_fault},                                        \
    }

static const refops_algorithm ALGORITHMS[] = {
    ALGORITHM("right", run, NO_FAULT, WHOLE " padded_blocks=*"),
    ALGORITHM("whole", run_on_whole_blocks, NO_FAULT, WHOLE),
    ALGORITHM("padding-activated", run, PADDING_ACTIVATED, WHOLE " padded_blocks=*"),
    ALGORITHM("padding-unwritten", run, PADDING_UNWRITTEN, WHOLE " padded_blocks=1"),
    ALGORITHM("last-inputs-dropped", run, LAST_INPUTS_DROPPED, WHOLE " padded_blocks=*"),
    ALGORITHM("bias-overread", run, BIAS_OVERREAD, WHOLE " padded_blocks=*"),
};

const refops_backend *refops_plugin_v1(void)
{
    static const refops_backend backend = {.size = sizeof backend,
                                           .name = "blocks",
                                           .algorithms = ALGORITHMS,
                                           .algorithm_count =
                                               sizeof ALGORITHMS / sizeof *ALGORITHMS};
    return &backend;
}
