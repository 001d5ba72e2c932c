/* Convolution as a matrix product, as a plug-in. docs/lessons/10-im2col.md steps through it.
 *
 *     cc -shared -fPIC im2col.c -o im2col.so && refops check --backend ./im2col.so */
#include <refops.h>

/* Writes a matrix with a column for each output position, which holds that window's pixels. A row
 * is one tap (ic, kh, kw), and the rows are in the order of an oihw filter's weights. */
static void im2col(const refops_geometry *geometry, const float *image, float *columns)
{
    const refops_axis h = geometry->conv[1], w = geometry->conv[2];
    for (int64_t ic = 0; ic < geometry->src_channels; ic++)
        for (int64_t kh = 0; kh < h.taps; kh++)
            for (int64_t kw = 0; kw < w.taps; kw++)
                for (int64_t oh = 0; oh < h.output; oh++)
                    for (int64_t ow = 0; ow < w.output; ow++) {
                        const int64_t ih = oh * h.stride - h.pad_begin + kh * h.dilation;
                        const int64_t iw = ow * w.stride - w.pad_begin + kw * w.dilation;
                        const int inside = ih >= 0 && ih < h.input && iw >= 0 && iw < w.input;
                        *columns++ = inside ? image[(ic * h.input + ih) * w.input + iw] : 0;
                    }
}

/* c = a b, where a is m x k and b is k x n. A real kernel calls a tuned GEMM here. */
static void multiply(const float *a, const float *b, float *c, int64_t m, int64_t k, int64_t n)
{
    for (int64_t row = 0; row < m; row++)
        for (int64_t column = 0; column < n; column++) {
            float sum = 0;
            for (int64_t i = 0; i < k; i++)
                sum += a[row * k + i] * b[i * n + column];
            c[row * n + column] = sum;
        }
}

static int64_t count_taps(const refops_geometry *geometry)
{
    return geometry->src_channels * geometry->conv[1].taps * geometry->conv[2].taps;
}

static int64_t count_positions(const refops_geometry *geometry)
{
    return geometry->conv[1].output * geometry->conv[2].output;
}

static size_t matrix_bytes(void *user, const refops_call *call)
{
    (void)user;
    return (size_t)(count_taps(call->geometry) * count_positions(call->geometry)) * sizeof(float);
}

static int run(void *user, const refops_call *call, refops_error *error)
{
    (void)user, (void)error;
    const refops_geometry *geometry = call->geometry;
    const int64_t taps = count_taps(geometry), positions = count_positions(geometry);
    const int64_t channels = geometry->dst_channels;
    const float *image = call->src->data, *filter = call->filter->data;
    float *columns = call->workspace, *dst = call->dst->data;
    for (int64_t n = 0; n < geometry->batch; n++) {
        im2col(geometry, image, columns);
        multiply(filter, columns, dst, channels, taps, positions);
        image += geometry->src_channels * geometry->conv[1].input * geometry->conv[2].input;
        dst += channels * positions;
    }
    return 0;
}

const refops_backend *refops_plugin_v1(void)
{
    static const refops_algorithm algorithm = {
        .size = sizeof algorithm, .name = "im2col", .workspace_size = matrix_bytes, .run = run};
    static const refops_backend backend = {.size = sizeof backend,
                                           .name = "im2col",
                                           .accepts = "conv layout=nchw dtype=f32 groups=1",
                                           .algorithms = &algorithm,
                                           .algorithm_count = 1};
    return &backend;
}
