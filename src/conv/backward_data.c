#include "conv/conv.h"

/* The places in a window to try for input i. */
static struct progression places_for(const struct conv *conv, const refops_axis *axis, int64_t i)
{
    return conv->skips_idle_weights ? axis_taps_on(axis, i)
                                    : (struct progression){0, axis->taps - 1, 1};
}

/* src_grad[n,c,id,ih,iw] is the sum, over the output channels oc of c's group and the outputs
 * od,oh,ow whose window has a tap kd,kh,kw on that pixel, of
 *
 *     dst_grad[n, oc, od, oh, ow] * filter[oc, ic, kd, kh, kw]
 *
 * where ic is c's number in its group. A transposed convolution has its src for dst_grad. On each
 * axis, axis_output solves input = output * stride - pad + place * dilation for the output. If
 * there is none it gives -1, which reads as padding. The pixel's place pd,ph,pw in the window falls
 * as the output rises, so counting places down takes the outputs in row-major order. */
void conv_backward_data_element(const struct conv *conv, struct sum *sum, int64_t n, int64_t c,
                                int64_t id, int64_t ih, int64_t iw)
{
    const refops_axis d = conv->d, h = conv->h, w = conv->w;
    const struct view *dst_grad = conv_image(conv);
    const int64_t group = c / conv->ic_per_group;
    const int64_t ic = c % conv->ic_per_group;
    const int64_t first_oc = group * conv->oc_per_group;
    const struct progression pds = places_for(conv, &d, id), phs = places_for(conv, &h, ih),
                             pws = places_for(conv, &w, iw);

    for (int64_t oc = first_oc; oc < first_oc + conv->oc_per_group; oc++) {
        for (int64_t pd = pds.last; pd >= pds.first; pd -= pds.step) {
            int64_t od = axis_output(&d, id, pd), kd = conv_place(conv, &d, pd);
            for (int64_t ph = phs.last; ph >= phs.first; ph -= phs.step) {
                int64_t oh = axis_output(&h, ih, ph), kh = conv_place(conv, &h, ph);
                for (int64_t pw = pws.last; pw >= pws.first; pw -= pws.step) {
                    int64_t ow = axis_output(&w, iw, pw), kw = conv_place(conv, &w, pw);
                    struct operand gradient = read_padded(dst_grad, n, oc, od, oh, ow);
                    struct operand weight = read_at(&conv->filter, oc, ic, kd, kh, kw);
                    sum_add_product(sum, gradient, weight);
                }
            }
        }
    }
}
