#include "conv/conv.h"

/* filter_grad[oc,ic,kd,kh,kw] is the sum, over the images n and the outputs od,oh,ow, of
 *
 *     src[n, first_ic + ic, id, ih, iw] * dst_grad[n, oc, od, oh, ow]
 *
 * where id,ih,iw is the pixel that this weight multiplied for that output. */
void conv_backward_filter_element(const struct conv *conv, struct sum *sum, int64_t oc, int64_t ic,
                                  int64_t kd, int64_t kh, int64_t kw)
{
    const int64_t group = oc / conv->oc_per_group;
    const int64_t first_ic = group * conv->ic_per_group;

    for (int64_t n = 0; n < conv->batch; n++) {
        for (int64_t od = 0; od < conv->d.output; od++) {
            for (int64_t oh = 0; oh < conv->h.output; oh++) {
                for (int64_t ow = 0; ow < conv->w.output; ow++) {
                    const int64_t id = axis_input(&conv->d, od, conv_place(conv, &conv->d, kd));
                    const int64_t ih = axis_input(&conv->h, oh, conv_place(conv, &conv->h, kh));
                    const int64_t iw = axis_input(&conv->w, ow, conv_place(conv, &conv->w, kw));
                    struct operand pixel = read_padded(&conv->src, n, first_ic + ic, id, ih, iw);
                    struct operand gradient = read_at(&conv->dst_grad, n, oc, od, oh, ow);
                    sum_add_product(sum, pixel, gradient);
                }
            }
        }
    }
}
