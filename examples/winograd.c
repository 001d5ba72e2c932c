/* Winograd's F(2,3) in one dimension, as a plug-in: two outputs of a filter of three taps, from
 * four products. docs/lessons/11-winograd.md steps through it.
 *
 *     cc -shared -fPIC winograd.c -o winograd.so && refops check --backend ./winograd.so */
#include <refops.h>

/* The four pixels under two neighbouring windows. Those outside the row are 0. */
static void load_tile(const float *row, const refops_axis *w, int64_t ow, float d[4])
{
    for (int i = 0; i < 4; i++) {
        const int64_t iw = ow - w->pad_begin + i;
        d[i] = iw >= 0 && iw < w->input ? row[iw] : 0;
    }
}

/* Adds one input channel's four products to m. A real kernel computes u once for each filter, and
 * v once for all output channels. */
static void multiply_tile(const float d[4], const float g[3], float m[4])
{
    const float v[4] = {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]};
    const float u[4] = {g[0], (g[0] + g[1] + g[2]) / 2, (g[0] - g[1] + g[2]) / 2, g[2]};
    for (int i = 0; i < 4; i++) /* the four products */
        m[i] += u[i] * v[i];
}

/* One output channel of one image. */
static void convolve_row(const float *image, const float *filter, float *y, int64_t channels,
                         const refops_axis *w)
{
    for (int64_t ow = 0; ow < w->output; ow += 2) {
        float d[4], m[4] = {0};
        for (int64_t ic = 0; ic < channels; ic++) {
            load_tile(image + ic * w->input, w, ow, d);
            multiply_tile(d, filter + ic * 3, m);
        }
        y[ow] = m[0] + m[1] + m[2];
        if (ow + 1 < w->output)
            y[ow + 1] = m[1] - m[2] - m[3];
    }
}

static int run(void *user, const refops_call *call, refops_error *error)
{
    (void)user, (void)error;
    const refops_geometry *geometry = call->geometry;
    const refops_axis *w = &geometry->conv[2];
    const int64_t channels = geometry->src_channels;
    const float *src = call->src->data, *filter = call->filter->data;
    float *dst = call->dst->data;
    for (int64_t n = 0; n < geometry->batch; n++)
        for (int64_t oc = 0; oc < geometry->dst_channels; oc++, dst += w->output)
            convolve_row(src + n * channels * w->input, filter + oc * channels * 3, dst, channels,
                         w);
    return 0;
}

const refops_backend *refops_plugin_v1(void)
{
    static const refops_backend backend = {
        .size = sizeof backend,
        .name = "winograd",
        .accepts = "conv layout=ncw dtype=f32 kernel=3 stride=1 dilation=1 groups=1",
        .allow = "transform=winograd2",
        .run = run};
    return &backend;
}
