#include "my_kernels.h"

static float convolve_at(const float *image, const float *weights, const refops_geometry *geometry,
                         int64_t oh, int64_t ow)
{
    const refops_axis h = geometry->conv[1], w = geometry->conv[2];
    const int64_t channels = geometry->src_channels;
    float sum = 0;
    for (int64_t kh = 0; kh < h.taps; kh++)
        for (int64_t kw = 0; kw < w.taps; kw++) {
            const int64_t ih = oh * h.stride - h.pad_begin + kh * h.dilation;
            const int64_t iw = ow * w.stride - w.pad_begin + kw * w.dilation;
            if (ih < 0 || ih >= h.input || iw < 0 || iw >= w.input)
                continue;
            for (int64_t ic = 0; ic < channels; ic++)
                sum += image[(ih * w.input + iw) * channels + ic] *
                       weights[(kh * w.taps + kw) * channels + ic];
        }
    return sum;
}

void my_conv(const float *src, const float *filter, float *dst, const refops_geometry *geometry)
{
    const refops_axis h = geometry->conv[1], w = geometry->conv[2];
    const int64_t image_size = h.input * w.input * geometry->src_channels;
    const int64_t filter_size = h.taps * w.taps * geometry->src_channels;
    for (int64_t n = 0; n < geometry->batch; n++)
        for (int64_t oh = 0; oh < h.output; oh++)
            for (int64_t ow = 0; ow < w.output; ow++)
                for (int64_t oc = 0; oc < geometry->dst_channels; oc++)
                    *dst++ = convolve_at(src + n * image_size, filter + oc * filter_size, geometry,
                                         oh, ow);
}

void my_pointwise(const float *src, const float *filter, float *dst, float *packed,
                  const refops_geometry *geometry)
{
    const int64_t inputs = geometry->src_channels, outputs = geometry->dst_channels;
    const int64_t pixels = geometry->batch * geometry->conv[1].input * geometry->conv[2].input;
    for (int64_t oc = 0; oc < outputs; oc++)
        for (int64_t ic = 0; ic < inputs; ic++)
            packed[ic * outputs + oc] = filter[oc * inputs + ic];

    for (int64_t pixel = 0; pixel < pixels; pixel++, src += inputs, dst += outputs) {
        for (int64_t oc = 0; oc < outputs; oc++)
            dst[oc] = 0;
        for (int64_t ic = 0; ic < inputs; ic++)
            for (int64_t oc = 0; oc < outputs; oc++)
                dst[oc] += src[ic] * packed[ic * outputs + oc];
    }
}
