#include "generate/sketch.h"

#include "case/fields.h"
#include "case/values.h"
#include "core/integer.h"

struct sketch sketch_blank(refops_op op, int rank)
{
    const struct sketch_window none = {.axis = {UNUSED_AXIS, UNUSED_AXIS, UNUSED_AXIS}};
    return (struct sketch){.op = op,
                           .rank = rank,
                           .batch = 1,
                           .groups = 1,
                           .group_channels = 1,
                           .group_out_channels = 1,
                           .size = {1, 1, 1},
                           .kernel = none,
                           .window = none,
                           .dtype = REFOPS_F32,
                           .seed = 1};
}

/* NULL for a key that is in the parameter structs, or nowhere. */
static const int64_t *own_member(const struct sketch *sketch, enum key key)
{
    switch (key) {
    case KEY_GROUPS: return &sketch->groups;
    case KEY_DTYPE: return &sketch->dtype;
    case KEY_FILTER_DTYPE: return &sketch->filter_dtype;
    case KEY_BIAS_DTYPE: return &sketch->bias_dtype;
    case KEY_DST_DTYPE: return &sketch->dst_dtype;
    case KEY_INDEX_DTYPE: return &sketch->index_dtype;
    case KEY_BIAS: return &sketch->bias;
    case KEY_RESIDUAL: return &sketch->residual;
    case KEY_SAVED_INDEX: return &sketch->saved_index;
    case KEY_PER_CHANNEL: return &sketch->per_channel;
    case KEY_DATA: return &sketch->data;
    case KEY_FILTER_BITS: return &sketch->filter_bits;
    default: return NULL;
    }
}

static refops_call params_of(const struct sketch *sketch)
{
    return (refops_call){.op = sketch->op,
                         .conv = &sketch->conv,
                         .pool = &sketch->pool,
                         .elemwise = &sketch->elemwise,
                         .quant = &sketch->quant,
                         .options = &sketch->options};
}

double sketch_get(const struct sketch *sketch, enum key key)
{
    const int64_t *own = own_member(sketch, key);
    const refops_call params = params_of(sketch);
    return own ? (double)*own : field_get(&params, key);
}

void sketch_set(struct sketch *sketch, enum key key, double value)
{
    int64_t *own = (int64_t *)own_member(sketch, key);
    const refops_call params = params_of(sketch);
    if (own)
        *own = (int64_t)value;
    else if (KEYS[key].kind != VALUE_AXES)
        field_set(&params, key, value);
}

bool sketch_convolves(const struct sketch *sketch)
{
    return OPS[sketch->op].convolves;
}

bool sketch_is_transposed(const struct sketch *sketch)
{
    return op_is_transposed(&OPS[sketch->op]);
}

bool sketch_pools(const struct sketch *sketch)
{
    return OPS[sketch->op].pools;
}

bool sketch_slides(const struct sketch *sketch)
{
    return sketch_convolves(sketch) || sketch_pools(sketch);
}

bool sketch_is_integer(const struct sketch *sketch)
{
    return dtype_of((refops_dtype)sketch->dtype)->is_integer;
}

bool sketch_is_quantised(const struct sketch *sketch)
{
    return sketch_is_integer(sketch) && op_is(sketch->op, OP_CONVOLVES | OP_FORWARD);
}

bool sketch_is_mixed(const struct sketch *sketch)
{
    const int64_t others[] = {sketch->filter_dtype, sketch->bias ? sketch->bias_dtype : 0,
                              sketch->dst_dtype};
    bool differs = false;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        differs |=
            others[i] && dtype_of((refops_dtype)others[i])->is_integer != sketch_is_integer(sketch);
    return differs && sketch_convolves(sketch);
}

bool sketch_has_fp8(const struct sketch *sketch)
{
    const int64_t all[] = {sketch->dtype, sketch->filter_dtype, sketch->bias_dtype,
                           sketch->dst_dtype};
    bool has = false;
    for (size_t i = 0; i < COUNT_OF(all); i++)
        has |= dtype_is_fp8(dtype_of((refops_dtype)all[i]));
    return has;
}

bool sketch_is_in_reals(const struct sketch *sketch)
{
    return sketch_is_mixed(sketch) || (sketch_convolves(sketch) && sketch_has_fp8(sketch));
}

bool sketch_is_scaled(const struct sketch *sketch)
{
    const refops_quant *quant = &sketch->conv.quant;
    const bool scales_operands = (quant->src_scale != 0 && quant->src_scale != 1) ||
                                 (quant->filter_scale != 0 && quant->filter_scale != 1);
    return quant->dst_scale != 0 || ((scales_operands || sketch->per_channel || quant->dst_zero) &&
                                     sketch_is_in_reals(sketch));
}

bool sketch_picks_maxima(const struct sketch *sketch)
{
    return op_is(sketch->op, OP_HAS(ROLE_INDEX)) && sketch->pool.mode == REFOPS_POOL_MAX;
}

refops_dtype sketch_filter_dtype(const struct sketch *sketch)
{
    if (sketch->filter_dtype)
        return (refops_dtype)sketch->filter_dtype;
    return usual_filter_dtype(sketch->op, (refops_dtype)sketch->dtype);
}

refops_dtype sketch_sum_dtype(const struct sketch *sketch)
{
    const bool has_narrow_bias =
        sketch->bias && sketch->bias_dtype && sketch->bias_dtype != REFOPS_I64;
    if (!sketch_is_quantised(sketch) || has_narrow_bias)
        return REFOPS_I32;
    return dtype_of_sums(dtype_of((refops_dtype)sketch->dtype))->id;
}

refops_dtype sketch_bias_dtype(const struct sketch *sketch)
{
    if (sketch->bias_dtype)
        return (refops_dtype)sketch->bias_dtype;
    const struct dtype *dst = dtype_of(sketch_dst_dtype(sketch));
    if (dst->is_integer)
        return sketch_is_integer(sketch) ? sketch_sum_dtype(sketch) : REFOPS_F32;
    return dtype_is_fp8(dst) ? REFOPS_F32 : dst->id;
}

refops_dtype sketch_dst_dtype(const struct sketch *sketch)
{
    if (sketch->dst_dtype)
        return (refops_dtype)sketch->dst_dtype;
    const bool is_raw_sum =
        (sketch_is_quantised(sketch) && sketch->conv.quant.dst_scale == 0) ||
        (sketch_is_integer(sketch) && sketch->elemwise.reduction == REFOPS_REDUCE_SUM);
    return is_raw_sum ? sketch_sum_dtype(sketch) : (refops_dtype)sketch->dtype;
}

struct layout sketch_layout(const struct sketch *sketch)
{
    return layout_or(KEY_LAYOUT, sketch->layout, layout_default_image((int)sketch->rank));
}

struct layout sketch_dst_layout(const struct sketch *sketch)
{
    return layout_or(KEY_DST_LAYOUT, sketch->dst_layout, sketch_layout(sketch));
}

struct layout sketch_filter_layout(const struct sketch *sketch)
{
    const struct layout image = sketch_layout(sketch);
    const bool transposed = sketch_is_transposed(sketch);
    const struct layout filter = layout_or(KEY_FILTER_LAYOUT, sketch->filter_layout,
                                           layout_default_filter(&image, transposed));
    return transposed ? layout_transposed(filter) : filter;
}

struct shape sketch_src_dims(const struct sketch *sketch)
{
    const int64_t *size = sketch->size;
    const int64_t channels = saturating_mul(sketch->groups, sketch->group_channels);
    return (struct shape){LOGICAL_RANK, {sketch->batch, channels, size[0], size[1], size[2]}};
}

struct shape sketch_filter_dims(const struct sketch *sketch)
{
    const refops_axis *axes = sketch->kernel.axis;
    const int64_t channels[] = {sketch->group_out_channels, sketch->group_channels};
    const bool transposed = sketch_is_transposed(sketch);
    return (struct shape){LOGICAL_RANK,
                          {saturating_mul(sketch->groups, channels[transposed]),
                           channels[!transposed], axes[0].taps, axes[1].taps, axes[2].taps}};
}

bool sketch_is_padded(const struct sketch *sketch)
{
    if (!sketch_slides(sketch) ||
        !(*sketch->layout || *sketch->dst_layout || *sketch->filter_layout))
        return false;
    const struct layout src = sketch_layout(sketch), dst = sketch_dst_layout(sketch);
    struct shape image = sketch_src_dims(sketch);
    if (layout_pads(&src, &image, 1))
        return true;
    if (!sketch_convolves(sketch))
        return layout_pads(&dst, &image, 1);
    const struct layout filter = sketch_filter_layout(sketch);
    const struct shape weights = sketch_filter_dims(sketch);
    image.size[AXIS_C] = saturating_mul(sketch->groups, sketch->group_out_channels);
    return layout_pads(&dst, &image, 1) || layout_pads(&filter, &weights, sketch->groups);
}

refops_axis window_axis(const struct sketch_window *window, int slot, int64_t input,
                        refops_padding padding)
{
    refops_axis axis = window->axis[slot];
    axis.input = input;
    if (padding != REFOPS_PAD_EXPLICIT)
        axis_pad_same(&axis, padding);
    return axis;
}

static int64_t window_output(const struct sketch_window *window, int slot, int64_t input, bool ceil)
{
    const refops_axis axis = window_axis(window, slot, input, REFOPS_PAD_EXPLICIT);
    if (input < 1 || window->padding != REFOPS_PAD_EXPLICIT)
        return ceil_div(input, axis.stride);
    return axis_count_outputs(&axis, ceil);
}

refops_axis sketch_kernel_axis(const struct sketch *sketch, int slot, refops_padding padding)
{
    const int64_t size = sketch->size[slot];
    refops_axis axis = sketch->kernel.axis[slot];
    axis.input = axis.output = size;
    if (!sketch_is_transposed(sketch))
        axis.output = window_output(&sketch->kernel, slot, size, false);
    else if (padding == REFOPS_PAD_EXPLICIT)
        axis.input = axis_least_input(&axis) + sketch->out_pad[slot];
    else
        axis.input = min64(saturating_mul(size, axis.stride), MAX_ELEMENTS);
    if (padding != REFOPS_PAD_EXPLICIT)
        axis_pad_same(&axis, padding);
    return axis;
}

void sketch_transpose(struct sketch *sketch)
{
    for (int slot = first_slot(sketch); slot < SLOT_COUNT; slot++) {
        const refops_axis axis = sketch_kernel_axis(sketch, slot, sketch->kernel.padding);
        sketch->size[slot] = max64(axis.output, 1);
        sketch->out_pad[slot] = max64(axis.input - axis_least_input(&axis), 0);
    }
    sketch->op = REFOPS_CONV_TRANSPOSE;
}

int64_t sketch_conv_output(const struct sketch *sketch, int slot)
{
    if (sketch_is_transposed(sketch))
        return sketch_kernel_axis(sketch, slot, sketch->kernel.padding).input;
    return window_output(&sketch->kernel, slot, sketch->size[slot], false);
}

int64_t sketch_output(const struct sketch *sketch, int slot)
{
    if (sketch->out[slot])
        return sketch->out[slot];
    return window_output(&sketch->window, slot, sketch_conv_output(sketch, slot),
                         sketch->pool.ceil);
}

int64_t window_input(const struct sketch_window *window, int slot, int64_t output, int64_t spare)
{
    const refops_axis *axis = &window->axis[slot];
    const int64_t last_start = (output - 1) * axis->stride + spare % axis->stride;
    if (window->padding != REFOPS_PAD_EXPLICIT)
        return last_start + 1;
    return max64(last_start + axis_extent(axis) - axis->pad_begin - axis->pad_end, 1);
}

/* If more than one output is asked for, src has two pixels at least, or its stride would not count.
 * So dst may come out longer. */
static void set_transposed_output(struct sketch *sketch, int slot, int64_t output, int64_t spare)
{
    const refops_axis axis = window_axis(&sketch->kernel, slot, output, sketch->kernel.padding);
    const int64_t room = axis.pad_begin + output + axis.pad_end - axis_extent(&axis);
    const int64_t size = floor_div(room, axis.stride) + 1, least = min64(output, 2);
    sketch->size[slot] = max64(size, least);
    sketch->out_pad[slot] = (size < least ? spare : room) % axis.stride;
}

void sketch_set_output(struct sketch *sketch, int slot, int64_t output, int64_t spare)
{
    if (sketch_is_transposed(sketch)) {
        set_transposed_output(sketch, slot, max64(output, 1), spare);
        return;
    }
    if (sketch->out[slot]) { /* the windows keep about their size */
        sketch->size[slot] =
            ceil_div(saturating_mul(sketch->size[slot], output), sketch->out[slot]);
        sketch->out[slot] = output;
        return;
    }
    const int64_t pooled =
        window_input(&sketch->window, slot, output, sketch->pool.ceil ? 0 : spare);
    sketch->size[slot] = window_input(&sketch->kernel, slot, pooled, spare);
}

static int64_t volume(const int64_t *size)
{
    return saturating_mul(saturating_mul(size[0], size[1]), size[2]);
}

static int64_t count_taps(const struct sketch_window *window)
{
    return volume((int64_t[]){window->axis[0].taps, window->axis[1].taps, window->axis[2].taps});
}

/* The elements of the src, filter and dst of one case, and the convolution's output. */
struct counts {
    int64_t src, filter, convolved, dst;
};

static struct counts count_elements(const struct sketch *sketch)
{
    int64_t convolved[SLOT_COUNT], output[SLOT_COUNT];
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        convolved[slot] = max64(sketch_conv_output(sketch, slot), 1);
        output[slot] = max64(sketch_output(sketch, slot), 1);
    }
    const int64_t images = saturating_mul(sketch->batch, sketch->groups);
    const int64_t out_planes = saturating_mul(images, sketch->group_out_channels);
    const int64_t channel_pairs[] = {sketch->groups, sketch->group_channels,
                                     sketch->group_out_channels};
    return (struct counts){
        .src = saturating_mul(saturating_mul(images, sketch->group_channels), volume(sketch->size)),
        .filter = saturating_mul(volume(channel_pairs), count_taps(&sketch->kernel)),
        .convolved = saturating_mul(out_planes, volume(convolved)),
        .dst = saturating_mul(out_planes, volume(output))};
}

static int64_t broadcast_count(const struct shape *a, const struct shape *b)
{
    int64_t count = 1;
    for (int back = 1; back <= REFOPS_MAX_RANK; back++)
        count = saturating_mul(count, max64(back <= a->rank ? a->size[a->rank - back] : 1,
                                            back <= b->rank ? b->size[b->rank - back] : 1));
    return count;
}

/* The cells of the padding go through the loop as the pixels do. */
static int64_t with_folded_padding(const struct sketch *sketch, int64_t terms)
{
    for (int slot = first_slot(sketch); slot < SLOT_COUNT; slot++) {
        const refops_axis axis = sketch_kernel_axis(sketch, slot, sketch->kernel.padding);
        const int64_t pixels = max64(axis.input, 1);
        terms = saturating_mul(terms / pixels, axis.pad_begin + pixels + max64(axis.pad_end, 0));
    }
    return terms;
}

int64_t sketch_cost(const struct sketch *sketch)
{
    /* An element is made, rounded, stored and judged, which takes as long as several terms. */
    enum { TERMS_PER_ELEMENT = 4 };
    if (!sketch_slides(sketch))
        return saturating_mul(broadcast_count(&sketch->a, &sketch->b), TERMS_PER_ELEMENT);
    const struct counts counts = count_elements(sketch);
    int64_t window = count_taps(&sketch->window);
    for (int slot = 0; slot < SLOT_COUNT && OPS[sketch->op].adapts; slot++)
        window = saturating_mul(window, ceil_div(sketch->size[slot], max64(sketch->out[slot], 1)));
    int64_t terms = 0;
    if (sketch_convolves(sketch))
        terms = saturating_mul(OPS[sketch->op].output == ROLE_SRC_GRAD
                                   ? saturating_mul(counts.src, sketch->group_out_channels)
                                   : saturating_mul(counts.convolved, sketch->group_channels),
                               count_taps(&sketch->kernel));
    if (sketch->conv.pad_mode && OPS[sketch->op].direction == CONV_BACKWARD_DATA)
        terms = with_folded_padding(sketch, terms);
    if (sketch_pools(sketch))
        terms = saturating_add(terms, saturating_mul(counts.dst, window));
    if (sketch_pools(sketch) && !op_is(sketch->op, OP_FORWARD)) {
        /* Each pixel looks along the window's sides for the windows that may hold it, and each tap
         * for its window's maximum. */
        int64_t side = 1, windows = 1;
        for (const refops_axis *axis = sketch->window.axis; axis < sketch->window.axis + SLOT_COUNT;
             axis++) {
            side = max64(side, axis->taps);
            windows = saturating_mul(windows, ceil_div(axis->taps, axis->stride));
        }
        terms = max64(saturating_mul(counts.src, max64(side, windows)),
                      saturating_mul(terms, sketch->pool.mode == REFOPS_POOL_MAX ? window : 1));
    }
    return max64(terms, saturating_mul(max64(counts.src, counts.convolved), TERMS_PER_ELEMENT));
}

int64_t sketch_image_elements(const struct sketch *sketch)
{
    const struct counts counts = count_elements(sketch);
    return max64(counts.src, counts.convolved);
}

int64_t sketch_input_elements(const struct sketch *sketch)
{
    if (!sketch_slides(sketch))
        return shape_count(&sketch->a) +
               (fn_is_binary(sketch->elemwise.fn) ? shape_count(&sketch->b) : 0);
    const struct counts counts = count_elements(sketch);
    const bool gives_src = OPS[sketch->op].output == ROLE_SRC_GRAD;
    const int64_t channels = gives_src ? sketch->group_channels : sketch->group_out_channels;
    const int64_t of_role[ROLE_COUNT] = {[ROLE_SRC] = counts.src,
                                         [ROLE_DST_GRAD] = counts.dst,
                                         [ROLE_FILTER] = counts.filter,
                                         [ROLE_BIAS] = sketch->bias * sketch->groups * channels,
                                         [ROLE_RESIDUAL] = sketch->residual * counts.dst};
    int64_t elements = 0;
    for (const struct op_tensor *tensor = OPS[sketch->op].tensors; tensor->view; tensor++)
        elements += of_role[tensor->role];
    return elements;
}
