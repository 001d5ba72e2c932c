/* A case with generated inputs, by its logical sizes. Random cases are drawn in this form, and
 * fitting and shrinking change it, because here any one number can change alone. */
#ifndef REFOPS_GENERATE_SKETCH_H
#define REFOPS_GENERATE_SKETCH_H

#include "case/spec.h"

/* Per-axis arrays are d, h, w. A sketch of rank r uses the last r, and the others are unused. */
enum { SLOT_COUNT = 3 };

/* The axes' input and output are not kept. Under `same`, sketch_tidy works out their padding. */
struct sketch_window {
    refops_axis axis[SLOT_COUNT];
    refops_padding padding;
};

/* As in the public structs, 0 or "" is the default. */
struct sketch {
    refops_op op;
    int64_t rank;
    int64_t batch, groups, group_channels, group_out_channels; /* pooling has one group */
    int64_t size[SLOT_COUNT];
    int64_t out[SLOT_COUNT]; /* of an adaptive pooling; sketch_tidy takes a 0 from `window` */
    int64_t out_pad[SLOT_COUNT];
    struct sketch_window kernel, window; /* of the convolution, and of the pooling */
    struct shape a, b;                   /* of an elemwise; a reduce has `a` */
    refops_clamp clamp;

    char layout[LAYOUT_NAME_SIZE], dst_layout[LAYOUT_NAME_SIZE], filter_layout[LAYOUT_NAME_SIZE];
    bool may_pad;  /* channels need not fill their last block */
    int64_t dtype; /* never 0 */
    int64_t filter_dtype, bias_dtype, dst_dtype, index_dtype;
    int64_t bias, residual, saved_index, per_channel;
    int64_t data, seed, filter_bits;

    /* Every other key is where its row says. */
    refops_conv_params conv;
    refops_pool_params pool;
    refops_elemwise_params elemwise;
    refops_elemwise_quant quant;
    refops_options options;
};

static inline int first_slot(const struct sketch *sketch)
{
    return SLOT_COUNT - (int)sketch->rank;
}

/* Every size 1, f32, and everything else at its default. */
struct sketch sketch_blank(refops_op op, int rank);

/* A key that is one number; a tensor counts as 0 or 1. One that the sketch does not hold reads as
 * 0, and setting it does nothing. */
double sketch_get(const struct sketch *sketch, enum key key);
void sketch_set(struct sketch *sketch, enum key key, double value);

bool sketch_convolves(const struct sketch *sketch);
bool sketch_is_transposed(const struct sketch *sketch);
bool sketch_pools(const struct sketch *sketch);
bool sketch_slides(const struct sketch *sketch); /* it does either */
bool sketch_is_integer(const struct sketch *sketch);
bool sketch_is_quantised(const struct sketch *sketch); /* a forward convolution of integer src */
bool sketch_is_mixed(const struct sketch *sketch);     /* a convolution of integers and floats */
bool sketch_has_fp8(const struct sketch *sketch);
bool sketch_is_in_reals(const struct sketch *sketch); /* a convolution that is or has either */
bool sketch_is_scaled(const struct sketch *sketch);
bool sketch_picks_maxima(const struct sketch *sketch); /* `ties` and `index` mean something */

/* With defaults filled in. */
refops_dtype sketch_filter_dtype(const struct sketch *sketch);
refops_dtype sketch_sum_dtype(const struct sketch *sketch); /* of integers */
refops_dtype sketch_bias_dtype(const struct sketch *sketch);
refops_dtype sketch_dst_dtype(const struct sketch *sketch);
struct layout sketch_layout(const struct sketch *sketch);
struct layout sketch_dst_layout(const struct sketch *sketch);
struct layout sketch_filter_layout(const struct sketch *sketch); /* as its view would have it */

/* The logical sizes of src and of the filter. */
struct shape sketch_src_dims(const struct sketch *sketch);
struct shape sketch_filter_dims(const struct sketch *sketch);

/* Whether the last block of any tensor is padded. */
bool sketch_is_padded(const struct sketch *sketch);

/* The axis on an input of that size, with its padding worked out if that is a word. */
refops_axis window_axis(const struct sketch_window *window, int slot, int64_t input,
                        refops_padding padding);

/* The convolution's axis with its input and output. If it is transposed, they are those of dst and
 * src, as in struct conv. */
refops_axis sketch_kernel_axis(const struct sketch *sketch, int slot, refops_padding padding);

/* Makes a convolution or one of its gradients a conv_transpose between the same two sizes. */
void sketch_transpose(struct sketch *sketch);

/* The input size that gives `output`, with `spare` cells that the stride leaves over. */
int64_t window_input(const struct sketch_window *window, int slot, int64_t output, int64_t spare);

/* Sizes on one axis; less than 1 if a window does not fit. An absent window changes nothing. */
int64_t sketch_conv_output(const struct sketch *sketch, int slot);
int64_t sketch_output(const struct sketch *sketch, int slot);

/* Sets the input size, as window_input does, through both windows. */
void sketch_set_output(struct sketch *sketch, int slot, int64_t output, int64_t spare);

/* Roughly what the case costs: its terms or its elements, whichever are more. Saturates. */
int64_t sketch_cost(const struct sketch *sketch);
int64_t sketch_image_elements(const struct sketch *sketch); /* of the largest, if it slides */
int64_t sketch_input_elements(const struct sketch *sketch);

#endif
