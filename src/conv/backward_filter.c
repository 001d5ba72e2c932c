#include "conv/conv.h"

/* filter_grad[oc,ic,kd,kh,kw] is the sum, over the images n and the outputs od,oh,ow, of
 *
 *     src[n, first_ic + ic, id, ih, iw] * dst_grad[n, oc, od, oh, ow]
 *
 * where id,ih,iw is the pixel that this weight multiplied for that output. */
void conv_backward_filter_element(const struct conv *conv, struct sum *sum, int64_t oc, int64_t ic,
                                  int64_t kd, int64_t kh, int64_t kw)
{
    const refops_axis d = conv->d, h = conv->h, w = conv->w;
    const int64_t group = oc / conv->oc_per_group;
    const int64_t first_ic = group * conv->ic_per_group;

    /* The weight has the same place in every window. */
    const int64_t pd = conv_place(conv, &d, kd);
    const int64_t ph = conv_place(conv, &h, kh);
    const int64_t pw = conv_place(conv, &w, kw);

    for (int64_t n = 0; n < conv->batch; n++) {
        for (int64_t od = 0; od < d.output; od++) {
            int64_t id = od * d.stride - d.pad_begin + pd * d.dilation;
            for (int64_t oh = 0; oh < h.output; oh++) {
                int64_t ih = oh * h.stride - h.pad_begin + ph * h.dilation;
                for (int64_t ow = 0; ow < w.output; ow++) {
                    int64_t iw = ow * w.stride - w.pad_begin + pw * w.dilation;
                    struct operand pixel = read_padded(&conv->src, n, first_ic + ic, id, ih, iw);
                    struct operand gradient = read_at(&conv->dst_grad, n, oc, od, oh, ow);
                    sum_add_product(sum, pixel, gradient);
                }
            }
        }
    }
}
