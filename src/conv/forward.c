#include "conv/conv.h"

/* dst[n,oc,od,oh,ow] is the sum, over the taps kd,kh,kw and the channels ic of oc's group, of
 *
 *     src[n, first_ic + ic, id, ih, iw] * filter[oc, ic, kd, kh, kw]
 *
 * where, on each axis, input = output * stride - pad + tap * dilation. conv_place is the tap
 * itself, unless `flip` lays the taps back to front. 1-D and 2-D cases arrive with their unused
 * axes of size 1. */
void conv_element(const struct conv *conv, struct sum *sum, int64_t n, int64_t oc, int64_t od,
                  int64_t oh, int64_t ow)
{
    const refops_axis d = conv->d, h = conv->h, w = conv->w;
    const int64_t group = oc / conv->oc_per_group;
    const int64_t first_ic = group * conv->ic_per_group;

    for (int64_t kd = 0; kd < d.taps; kd++) {
        int64_t id = od * d.stride - d.pad_begin + conv_place(conv, &d, kd) * d.dilation;
        for (int64_t kh = 0; kh < h.taps; kh++) {
            int64_t ih = oh * h.stride - h.pad_begin + conv_place(conv, &h, kh) * h.dilation;
            for (int64_t kw = 0; kw < w.taps; kw++) {
                int64_t iw = ow * w.stride - w.pad_begin + conv_place(conv, &w, kw) * w.dilation;
                for (int64_t ic = 0; ic < conv->ic_per_group; ic++) {
                    struct operand pixel = read_padded(&conv->src, n, first_ic + ic, id, ih, iw);
                    struct operand weight = read_at(&conv->filter, oc, ic, kd, kh, kw);
                    sum_add_product(sum, pixel, weight);
                }
            }
        }
    }
    if (view_present(&conv->bias))
        sum_add_bias(sum, read_channel(&conv->bias, oc));
    if (view_present(&conv->residual))
        sum_add_residual(sum, read_at(&conv->residual, n, oc, od, oh, ow));
}
