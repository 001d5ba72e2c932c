#include "generate/repair.h"

#include "case/values.h"
#include "core/integer.h"

#include <string.h>

/* Respells a layout for another rank: new axes go before the outermost spatial one. */
static void set_layout_rank(char *name, int old_rank, int rank)
{
    char respelt[LAYOUT_NAME_SIZE + SLOT_COUNT];
    size_t length = 0;
    bool added = false;
    for (const char *c = name; *c; c++) {
        const int least_rank = *c == 'd' ? 3 : *c == 'h' ? 2 : *c == 'w' ? 1 : 0;
        if (least_rank == old_rank && !added) {
            for (int new_rank = rank; new_rank > old_rank; new_rank--)
                respelt[length++] = "whd"[new_rank - 1];
            added = true;
        }
        if (least_rank <= rank)
            respelt[length++] = *c;
        else /* and its block size, if it has one */
            while (length > 0 && respelt[length - 1] >= '0' && respelt[length - 1] <= '9')
                length--;
    }
    length = length < LAYOUT_NAME_SIZE ? length : 0;
    memcpy(name, respelt, length);
    name[length] = '\0';
}

void sketch_set_rank(struct sketch *sketch, int rank)
{
    set_layout_rank(sketch->layout, (int)sketch->rank, rank);
    set_layout_rank(sketch->dst_layout, (int)sketch->rank, rank);
    set_layout_rank(sketch->filter_layout, (int)sketch->rank, rank);
    sketch->rank = rank;
    for (int slot = 0; slot < first_slot(sketch); slot++) {
        sketch->size[slot] = 1;
        sketch->out_pad[slot] = 0;
        sketch->kernel.axis[slot] = sketch->window.axis[slot] = UNUSED_AXIS;
    }
}

static void drop_default_layout(char *name, struct layout preset)
{
    if (strcmp(name, preset.name) == 0)
        name[0] = '\0';
}

static void drop_default_dtype(struct sketch *sketch, int64_t *dtype,
                               refops_dtype (*effective)(const struct sketch *))
{
    const int64_t given = *dtype;
    *dtype = 0;
    if (given != effective(sketch))
        *dtype = given;
}

static void tidy_quantisation(struct sketch *sketch)
{
    refops_quant *quant = &sketch->conv.quant;
    if (!sketch_is_integer(sketch) || !op_is(sketch->op, OP_FORWARD))
        sketch_set(sketch, KEY_SRC_ZERO, 0);
    if (sketch_is_in_reals(sketch)) {
        if (!dtype_of(sketch_filter_dtype(sketch))->is_integer)
            sketch->filter_bits = quant->filter_zero = 0;
        if (!dtype_of(sketch_dst_dtype(sketch))->is_integer)
            quant->dst_zero = 0;
        quant->requant = REFOPS_REQUANT_FLOAT;
    } else if (!sketch_is_quantised(sketch)) {
        sketch->filter_bits = quant->filter_zero = 0;
        quant->dst_scale = 0;
    }
    if (!sketch_is_scaled(sketch)) {
        quant->src_scale = quant->filter_scale = 0;
        sketch->per_channel = quant->dst_zero = 0;
        quant->requant = REFOPS_REQUANT_FLOAT;
    }
    if (quant->src_scale == 1)
        quant->src_scale = 0;
    if (quant->filter_scale == 1)
        quant->filter_scale = 0;
}

/* Here a_scale says whether an elemwise has scales at all. */
static void tidy_elemwise_quant(struct sketch *sketch)
{
    refops_elemwise_quant *quant = &sketch->quant;
    if (sketch->op != REFOPS_ELEMWISE || quant->a_scale == 0 ||
        !is_narrow_integer((refops_dtype)sketch->dtype))
        *quant = (refops_elemwise_quant){0};
    if (!fn_is_binary(sketch->elemwise.fn)) {
        quant->b_scale = 0;
        quant->b_zero = 0;
    }
}

/* A sketch that was an ordinary pooling keeps its output's size. */
static void tidy_adaptive(struct sketch *sketch)
{
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        sketch->out[slot] = slot < first_slot(sketch) ? 1 : max64(sketch_output(sketch, slot), 1);
        sketch->window.axis[slot] = UNUSED_AXIS;
    }
    sketch->window.padding = REFOPS_PAD_EXPLICIT;
    sketch->pool.ceil = 0;
    if (sketch->pool.mode == REFOPS_POOL_AVG_EXCLUDE_PAD)
        sketch->pool.mode = REFOPS_POOL_AVG;
}

/* One that was an elemwise reduces the axes on which b was repeated, as b's gradient does. */
static void tidy_reduce(struct sketch *sketch)
{
    const struct shape *a = &sketch->a, *b = &sketch->b;
    refops_elemwise_params params = {.axes = sketch->elemwise.axes,
                                     .reduction = sketch->elemwise.reduction};
    if (!params.reduction)
        params.reduction = (refops_reduction)(1 + sketch->elemwise.fn % REFOPS_REDUCE_MIN);
    for (int back = 1; back <= a->rank && !sketch->elemwise.axes; back++)
        if (back > b->rank || b->size[b->rank - back] == 1)
            params.axes |= (int64_t)1 << (a->rank - back);
    const int64_t all = ((int64_t)1 << a->rank) - 1;
    params.axes = params.axes & all ? params.axes & all : all;
    sketch->elemwise = params;
    sketch->b = (struct shape){0};
}

static void tidy_function(struct sketch *sketch)
{
    if (sketch->conv.act == REFOPS_CLAMP) /* a convolution's clamp is a feature of its own */
        sketch->conv.act = REFOPS_IDENTITY;
    if (FUNCTIONS[sketch->conv.act].activation.alpha == 0)
        sketch->conv.alpha = 0;
    if (FUNCTIONS[sketch->elemwise.fn].activation.alpha == 0)
        sketch->elemwise.alpha = 0;
    if (sketch->op == REFOPS_ELEMWISE && sketch->elemwise.fn != REFOPS_CLAMP)
        sketch->clamp = (refops_clamp){0};
    if (sketch->elemwise.fn == REFOPS_DIV && sketch_is_integer(sketch))
        sketch->elemwise.fn = REFOPS_MUL;
}

static void tidy_kernel_axis(struct sketch *sketch, int slot)
{
    refops_axis *axis = &sketch->kernel.axis[slot];
    sketch->out_pad[slot] %= max64(axis->stride, axis->dilation);
    *axis = sketch_kernel_axis(sketch, slot, sketch->kernel.padding);
    sketch->out_pad[slot] = sketch_is_transposed(sketch) ? axis->input - axis_least_input(axis) : 0;
}

void sketch_tidy(struct sketch *sketch)
{
    if (OPS[sketch->op].adapts)
        tidy_adaptive(sketch);
    if (OPS[sketch->op].reduces)
        tidy_reduce(sketch);
    if (!sketch_convolves(sketch)) {
        sketch->group_out_channels = sketch->group_channels;
        sketch->filter_layout[0] = '\0';
        sketch->filter_dtype = sketch->options.transform = 0;
    }
    if (!sketch_picks_maxima(sketch)) {
        sketch->pool.index = REFOPS_INDEX_NONE;
        sketch->pool.ties = REFOPS_TIES_FIRST;
    }
    if (sketch->pool.mode == REFOPS_POOL_MAX)
        sketch->pool.divisor = 0;
    if (!sketch->pool.index || sketch->index_dtype == REFOPS_I64)
        sketch->index_dtype = 0;
    if (!sketch->bias)
        sketch->bias_dtype = 0;
    if (!sketch_has_fp8(sketch))
        sketch->options.saturate = 0;
    tidy_function(sketch);
    tidy_quantisation(sketch);
    tidy_elemwise_quant(sketch);
    drop_default_dtype(sketch, &sketch->filter_dtype, sketch_filter_dtype);
    drop_default_dtype(sketch, &sketch->bias_dtype, sketch_bias_dtype);
    drop_default_dtype(sketch, &sketch->dst_dtype, sketch_dst_dtype);

    const struct layout layout = sketch_layout(sketch);
    drop_default_layout(sketch->layout, layout_default_image((int)sketch->rank));
    drop_default_layout(sketch->dst_layout, layout);
    drop_default_layout(sketch->filter_layout,
                        layout_default_filter(&layout, sketch_is_transposed(sketch)));
    struct sketch_window *window = &sketch->window;
    for (int slot = first_slot(sketch); slot < SLOT_COUNT; slot++) {
        tidy_kernel_axis(sketch, slot);
        const int64_t convolved = max64(sketch_conv_output(sketch, slot), 1);
        window->axis[slot] = window_axis(window, slot, convolved, window->padding);
        if (window->axis[slot].pad_end < 0)
            sketch->pool.ceil = 0;
    }
}

static void round_up(int64_t *size, int64_t multiple)
{
    *size = ceil_div(*size, multiple) * multiple;
}

/* Makes groups * per_group a multiple of the block. A depthwise convolution stays one. */
static void round_channels(struct sketch *sketch, int64_t *per_group, int64_t block)
{
    if (sketch->groups * *per_group % block != 0)
        round_up(sketch->groups > 1 && sketch->group_channels == 1 ? &sketch->groups : per_group,
                 block);
}

static void repair_blocks(struct sketch *sketch)
{
    const struct layout src = sketch_layout(sketch), dst = sketch_dst_layout(sketch);
    round_up(&sketch->batch, layout_block_size(&src, 'n'));
    round_up(&sketch->batch, layout_block_size(&dst, 'n'));
    for (int slot = first_slot(sketch); slot < SLOT_COUNT; slot++)
        round_up(&sketch->size[slot], layout_block_size(&src, "dhw"[slot]));
    if (sketch->may_pad)
        return;
    int64_t *out_channels = &sketch->group_channels;
    if (sketch_convolves(sketch)) {
        const struct layout filter = sketch_filter_layout(sketch);
        out_channels = &sketch->group_out_channels;
        round_up(&sketch->groups, layout_block_size(&filter, 'g'));
        int64_t *const channels[] = {out_channels, &sketch->group_channels};
        round_up(channels[!filter.transposed], layout_block_size(&filter, 'i'));
        if (layout_has_groups(&filter))
            round_up(channels[filter.transposed], layout_block_size(&filter, 'o'));
        else
            round_channels(sketch, channels[filter.transposed], layout_block_size(&filter, 'o'));
    }
    round_channels(sketch, &sketch->group_channels, layout_block_size(&src, 'c'));
    round_channels(sketch, out_channels, layout_block_size(&dst, 'c'));
}

/* The padding of `same` changes with the size, so it may take several steps. */
static void repair_pad_mode(struct sketch *sketch, int slot)
{
    for (;;) {
        const refops_axis axis = sketch_kernel_axis(sketch, slot, sketch->kernel.padding);
        const int64_t pad = max64(axis.pad_begin, axis.pad_end);
        const int64_t lack = pad_least_image(sketch->conv.pad_mode, pad) - axis.input;
        if (lack <= 0)
            return;
        sketch->size[slot] += ceil_div(lack, sketch_is_transposed(sketch) ? axis.stride : 1);
    }
}

static void repair_axis(struct sketch *sketch, int slot)
{
    refops_axis *pool = &sketch->window.axis[slot];
    const bool needs_pixels = sketch_pools(sketch) && sketch->pool.mode != REFOPS_POOL_AVG;
    if (needs_pixels) {
        pool->pad_begin = min64(pool->pad_begin, axis_extent(pool) - 1);
        pool->pad_end = min64(pool->pad_end, axis_extent(pool) - 1);
    }
    if (sketch_output(sketch, slot) < 1)
        sketch_set_output(sketch, slot, 1, 0);
    repair_pad_mode(sketch, slot);
    /* Dilated taps can straddle an image that is narrower than their spacing. */
    if (needs_pixels && pool->taps > 1 && sketch_conv_output(sketch, slot) < pool->dilation)
        sketch->size[slot] = window_input(&sketch->kernel, slot, pool->dilation, 0);
}

void sketch_repair(struct sketch *sketch)
{
    sketch_tidy(sketch);
    if (!sketch_slides(sketch))
        return;
    for (int slot = first_slot(sketch); slot < SLOT_COUNT; slot++)
        repair_axis(sketch, slot);
    repair_blocks(sketch);
    sketch_tidy(sketch);
}
