#include "conv/conv.h"

/* dst[n,oc,od,oh,ow] is the sum, over the taps kd,kh,kw and the channels ic of oc's group, of
 *
 *     src[n, first_ic + ic, id, ih, iw] * filter[oc, ic, kd, kh, kw]
 *
 * where, on each axis, input = output * stride - pad + tap * dilation. Under `flip` the taps lie
 * in the window back to front. 1-D and 2-D cases arrive with their unused axes of size 1. */
void conv_element(const struct conv *conv, struct sum *sum, int64_t n, int64_t oc, int64_t od,
                  int64_t oh, int64_t ow)
{
    const int64_t group = oc / conv->oc_per_group;
    const int64_t first_ic = group * conv->ic_per_group;

    for (int64_t kd = 0; kd < conv->d.taps; kd++) {
        for (int64_t kh = 0; kh < conv->h.taps; kh++) {
            for (int64_t kw = 0; kw < conv->w.taps; kw++) {
                const int64_t id = axis_input(&conv->d, od, conv_place(conv, &conv->d, kd));
                const int64_t ih = axis_input(&conv->h, oh, conv_place(conv, &conv->h, kh));
                const int64_t iw = axis_input(&conv->w, ow, conv_place(conv, &conv->w, kw));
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
