/* Convolution, its two gradients, and transposed convolution. */
#ifndef REFOPS_CONV_CONV_H
#define REFOPS_CONV_CONV_H

#include "core/window.h"
#include "numeric/activation.h"
#include "numeric/scales.h"

/* Norms that the error of a Winograd or FFT kernel is measured in (transform.c). */
struct transform_norms {
    double *largest; /* X, by image (for the filter gradient, input channel) and group */
    double *sum_abs, *sum_squares; /* of the weights, by output channel */
};

enum conv_direction { CONV_FORWARD, CONV_BACKWARD_DATA, CONV_BACKWARD_FILTER };

struct conv {
    enum conv_direction direction;
    /* A transposed convolution is CONV_BACKWARD_DATA from src to dst. Its axes and channel counts
     * are those of the convolution whose gradient it is, which goes from dst to src. */
    bool transposed;
    /* Those that the direction does not use are absent. */
    struct view src, filter, bias, residual, dst, src_grad, filter_grad, dst_grad;
    int spatial_rank;
    refops_axis d, h, w;
    int64_t batch, groups, ic_per_group, oc_per_group;
    const struct dtype *sums;  /* what a sum of integers must fit: i32 or i64 */
    refops_conv_params params; /* defaults and padding resolved */
    /* It has 8-bit floats, or integers beside floats. Its scales then give real values, which go
     * on as floats do, and are not requantised. */
    bool in_reals;
    bool scales_sum, scales_output; /* only in reals; the clamp follows the output's scale */
    /* Backward data may pass over the weights that meet no gradient, which matter only if they are
     * not finite. Whoever sets this has seen that all are. */
    bool skips_idle_weights;
    struct numerics numerics;
    struct transform_norms norms;
};

/* channels.c. Applies `channels`, `out_channels` and `groups` to the last blocks. */
refops_status conv_fill_blocks(struct view *src, struct view *filter,
                               const refops_conv_params *params, refops_error *error);

/* resolve.c. Reads no tensor data. For a convpool, dst is the deduced intermediate, without data.
 */
refops_status conv_resolve(struct conv *conv, enum conv_direction direction,
                           const refops_call *call, const struct numerics *numerics,
                           refops_error *error);

/* The plain loops. Each feeds one element's products to a sum. */
void conv_element(const struct conv *conv, struct sum *sum, int64_t n, int64_t oc, int64_t od,
                  int64_t oh, int64_t ow);
void conv_backward_data_element(const struct conv *conv, struct sum *sum, int64_t n, int64_t c,
                                int64_t id, int64_t ih, int64_t iw);
void conv_backward_filter_element(const struct conv *conv, struct sum *sum, int64_t oc, int64_t ic,
                                  int64_t kd, int64_t kh, int64_t kw);

/* fold.c */

/* The parts of a sum that came from one cell each. */
struct parts {
    int64_t passes, count; /* the cells; and those of them that gave a term */
    double sizes;          /* of the parts, added up */
    int64_t terms;         /* of the sum when the last part ended */
    double total;          /* likewise */
};

/* A whole element of backward data: its loop, for the pixel and for each cell of the padding that
 * repeats it, in row-major order; and then the bias and the residual. */
struct parts conv_fold_element(const struct conv *conv, struct sum *sum, int64_t n, int64_t c,
                               int64_t id, int64_t ih, int64_t iw);

/* Its steps. The first gives the next cell of the padded axis that holds pixel i, or INT64_MAX. */
int64_t conv_next_copy(const struct conv *conv, const refops_axis *axis, int64_t i, int64_t after);
void conv_end_part(struct parts *parts, const struct sum *sum);

/* Whether some cell of the padding repeats the pixel. */
bool conv_pixel_is_repeated(const struct conv *conv, const int64_t *at);

/* What a kernel may lose by storing the parts before it adds them. */
double conv_stored_parts_error(const struct conv *conv, struct parts parts,
                               const struct sum_facts *facts);

/* The most times that one element goes through its loop: 1, unless padding is folded. Saturates. */
int64_t conv_most_passes(const struct conv *conv);

/* Where in the window the filter's tap k lies, and the other way round. */
static inline int64_t conv_place(const struct conv *conv, const refops_axis *axis, int64_t k)
{
    return conv->params.flip ? axis->taps - 1 - k : k;
}

/* Whether it goes from src to dst, and so may be quantised, activated and followed by stages. */
static inline bool conv_is_forward(const struct conv *conv)
{
    return conv->direction == CONV_FORWARD || conv->transposed;
}

/* The image that it reads. */
static inline const struct view *conv_image(const struct conv *conv)
{
    return conv->direction == CONV_BACKWARD_DATA && !conv->transposed ? &conv->dst_grad
                                                                      : &conv->src;
}

static inline const struct view *conv_output(const struct conv *conv)
{
    const struct view *const outputs[] = {&conv->dst, &conv->src_grad, &conv->filter_grad};
    return conv->transposed ? &conv->dst : outputs[conv->direction];
}

/* The two tensors that are multiplied. */
static inline const struct view *conv_factor(const struct conv *conv, int which)
{
    if (which == 0)
        return conv_image(conv);
    return conv->direction == CONV_BACKWARD_FILTER ? &conv->dst_grad : &conv->filter;
}

static inline bool conv_sums_integers(const struct conv *conv)
{
    return conv_factor(conv, 0)->type->is_integer;
}

/* The clamp that follows the activation. */
static inline const refops_clamp *conv_clamp(const struct conv *conv)
{
    static const refops_clamp NONE;
    return conv->scales_output ? &NONE : &conv->params.clamp;
}

static inline struct act conv_act(const struct conv *conv)
{
    return act_of(conv->params.act, conv->params.alpha, &conv->numerics, conv_output(conv)->type);
}

/* reals.c. The first says whether the tensors call for conv_resolve_reals. */
bool conv_is_in_reals(const struct conv *conv, const refops_call *call);
refops_status conv_resolve_reals(struct conv *conv, refops_error *error);

/* The scale of a tensor, or of the one whose gradient it is; 1 if there is none. */
double conv_scale_of(const struct conv *conv, const struct view *view, int64_t channel);
struct sum_scale conv_sum_scale(const struct conv *conv, int64_t channel);

/* result.c */

/* An element's loops, padding included: taps by channels, or for the gradients channels by taps and
 * images by outputs. */
struct conv_loops {
    int64_t outer, inner;
};

struct conv_loops conv_loops(const struct conv *conv);

/* The facts of one output element's whole sum, bias and residual included. */
struct sum_facts conv_facts(const struct conv *conv, const int64_t *at, struct trace *trace);

/* The same, for a sum that has been given its terms. */
struct sum_facts conv_sum_facts(const struct conv *conv, const int64_t *at, const struct sum *sum);

/* The same, with what a transform and the sum's stored parts may add to its error. */
struct sum_facts conv_whole_facts(const struct conv *conv, const int64_t *at, const struct sum *sum,
                                  struct parts parts);

/* Rounds or requantises a sum, then applies the activation and the clamp. */
struct result conv_finish(const struct conv *conv, const int64_t *at, const struct sum_facts *facts,
                          struct trace *trace);

/* The two together. */
struct result conv_result(const struct conv *conv, const int64_t *at, struct trace *trace);

/* transform.c. Prepare reads the inputs if a transform is allowed. */
refops_status conv_prepare(struct conv *conv, refops_error *error);
void conv_release(struct conv *conv);
double conv_transform_error(const struct conv *conv, const int64_t *at, double addends);

/* How many products one pass of an element sums, those with padding included. */
static inline int64_t conv_element_products(const struct conv *conv)
{
    const struct conv_loops loops = conv_loops(conv);
    return loops.outer * loops.inner;
}

#endif
