#include "convpool/convpool.h"

void convpool_fill_plane(const struct conv *conv, int64_t n, int64_t oc, struct result *plane)
{
    for (int64_t d = 0; d < conv->d.output; d++)
        for (int64_t h = 0; h < conv->h.output; h++)
            for (int64_t w = 0; w < conv->w.output; w++)
                *plane++ = conv_result(conv, (int64_t[]){n, oc, d, h, w}, NULL);
}

/* act(convolution + bias) at one pixel of the intermediate image, which may be its padding. */
struct convolved {
    struct operand pixel;
    struct result result;
};

static struct convolved read_convolved(const struct conv *conv, const struct result *plane,
                                       int64_t n, int64_t oc, int64_t d, int64_t h, int64_t w,
                                       struct trace *trace)
{
    const bool inside = d >= 0 && d < conv->d.output && h >= 0 && h < conv->h.output && w >= 0 &&
                        w < conv->w.output;
    struct convolved x = {.pixel = {.at = {n, oc, d, h, w}, .padding = !inside}};
    if (!inside)
        return x;
    trace_convolve(trace, x.pixel);
    x.result = plane ? plane[(d * conv->h.output + h) * conv->w.output + w]
                     : conv_result(conv, x.pixel.at, trace);
    return x;
}

/* dst[n,oc,od,oh,ow] is the maximum or the average, over the pooling window's taps kd,kh,kw, of
 *
 *     act(conv(src, filter)[n, oc, id, ih, iw] + bias[oc])
 *
 * with each stage rounded once to the output's dtype. */
struct result convpool_element(const struct conv *conv, const struct pool *pool,
                               const struct result *plane, const int64_t *at, struct trace *trace)
{
    const refops_axis d = pool->d, h = pool->h, w = pool->w;
    const int64_t n = at[AXIS_N], oc = at[AXIS_C], od = at[AXIS_D], oh = at[AXIS_H],
                  ow = at[AXIS_W];
    struct pooled pooled;
    pooled_start(&pooled, pooling_of(pool, od, oh, ow), trace);

    for (int64_t kd = 0; kd < d.taps; kd++) {
        int64_t id = od * d.stride - d.pad_begin + kd * d.dilation;
        for (int64_t kh = 0; kh < h.taps; kh++) {
            int64_t ih = oh * h.stride - h.pad_begin + kh * h.dilation;
            for (int64_t kw = 0; kw < w.taps; kw++) {
                int64_t iw = ow * w.stride - w.pad_begin + kw * w.dilation;
                struct convolved x = read_convolved(conv, plane, n, oc, id, ih, iw, trace);
                if (x.result.fault != FAULT_NONE)
                    return x.result;
                pooled_add(&pooled, x.pixel, x.result);
            }
        }
    }
    return convpool_finish(pool, &pooled, trace);
}

struct result convpool_finish(const struct pool *pool, struct pooled *pooled, struct trace *trace)
{
    const struct result result =
        trace_stage(trace, pooled->how.extreme ? "max" : "average", pooled_finish(pooled));
    return trace_clamp(trace, &pool->numerics, result, &pool->params.clamp);
}
