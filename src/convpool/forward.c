#include "convpool/convpool.h"

#include "convpool/average.h"

static struct result convolve(const struct conv *conv, int64_t n, int64_t oc, int64_t d, int64_t h,
                              int64_t w, struct trace *trace)
{
    const int64_t at[] = {n, oc, d, h, w};
    return conv_result(conv, at, trace);
}

void convpool_fill_plane(const struct conv *conv, int64_t n, int64_t oc, struct result *plane)
{
    for (int64_t d = 0; d < conv->d.output; d++)
        for (int64_t h = 0; h < conv->h.output; h++)
            for (int64_t w = 0; w < conv->w.output; w++)
                *plane++ = convolve(conv, n, oc, d, h, w, NULL);
}

/* act(convolution + bias) at one pixel of the intermediate image, which may be its padding. */
struct stage {
    struct operand pixel;
    struct result result;
};

static struct stage read_stage(const struct conv *conv, const struct result *plane, int64_t n,
                               int64_t oc, int64_t d, int64_t h, int64_t w, struct trace *trace)
{
    struct stage stage = {.pixel = {.at = {n, oc, d, h, w}}};
    stage.pixel.padding = d < 0 || d >= conv->d.output || h < 0 || h >= conv->h.output || w < 0 ||
                          w >= conv->w.output;
    if (stage.pixel.padding)
        return stage;
    stage.result = plane ? plane[(d * conv->h.output + h) * conv->w.output + w]
                         : convolve(conv, n, oc, d, h, w, trace);
    stage.pixel.value = stage.result.value;
    return stage;
}

/* dst[n,oc,od,oh,ow] is the maximum or the average, over the pooling window's taps kd,kh,kw, of
 *
 *     act(conv(src, filter)[n, oc, id, ih, iw] + bias[oc])
 *
 * with each stage rounded once to the output's dtype. */
struct result convpool_element(const struct conv *conv, const struct pool *pool,
                               const struct result *plane, const int64_t *at, struct trace *trace)
{
    const int64_t n = at[AXIS_N], oc = at[AXIS_C];
    const bool is_max = pool->params.mode == REFOPS_POOL_MAX;
    struct maximum maximum;
    struct staged_average average;
    maximum_start(&maximum, &pool->numerics, pool->params.ties, trace);
    staged_average_start(&average, &pool->numerics, trace);

    for (int64_t kd = 0; kd < pool->d.taps; kd++) {
        for (int64_t kh = 0; kh < pool->h.taps; kh++) {
            for (int64_t kw = 0; kw < pool->w.taps; kw++) {
                const int64_t id = axis_input(&pool->d, at[AXIS_D], kd);
                const int64_t ih = axis_input(&pool->h, at[AXIS_H], kh);
                const int64_t iw = axis_input(&pool->w, at[AXIS_W], kw);
                const struct stage stage = read_stage(conv, plane, n, oc, id, ih, iw, trace);
                if (stage.result.fault != FAULT_NONE)
                    return stage.result;
                if (is_max)
                    maximum_add_range(&maximum, stage.pixel, stage.result.stored);
                else
                    staged_average_add(&average, stage.pixel, stage.result);
            }
        }
    }
    const struct result pooled =
        is_max ? trace_stage(trace, "max", pool_max_finish(pool, &maximum))
               : trace_stage(trace, "average", staged_average_finish(&average, pool, at));
    return trace_clamp(trace, &pool->numerics, pooled, &pool->params.clamp);
}
