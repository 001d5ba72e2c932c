/* Kernels branch on common shapes (3x3, stride 2, depthwise) and break at uncommon ones, so about
 * half the cases have the windows of real networks and half have every number drawn alone.
 *
 * The lists here are those of format 1, so that a new feature changes no seed's cases. Fitting
 * draws what came later, for the backends that ask for it. */
#include "generate/random_case.h"

#include "case/values.h"
#include "data/generate.h"
#include "generate/dimension.h"
#include "generate/random_scales.h"

#include <math.h>
#include <stdio.h>

/* Small, or near the edge of a vector or tile. */
static int64_t draw_size(struct rng *rng, int percent_small)
{
    static const int64_t EDGES[] = {8, 8, 8, 12, 16, 16, 16, 24, 32, 32, 48, 64, 64, 128, 256};
    if (rng_percent(rng, percent_small))
        return rng_between(rng, 1, 7);
    if (rng_percent(rng, 30))
        return rng_between(rng, 8, 40);
    const int64_t edge = RNG_PICK(rng, EDGES);
    return rng_percent(rng, 85) ? edge + rng_between(rng, -1, 3) : edge;
}

static void draw_common_window(struct sketch_window *window, int first, bool pools, struct rng *rng)
{
    static const int64_t FILTERS[] = {1, 1, 1, 3, 3, 3, 3, 3, 3, 2, 5, 5, 7, 4};
    static const int64_t WINDOWS[] = {2, 2, 2, 3, 3, 3, 3, 4, 5, 7};
    static const int64_t STRIDES[] = {1, 1, 1, 2, 2};
    const int64_t taps = pools ? RNG_PICK(rng, WINDOWS) : RNG_PICK(rng, FILTERS);
    const int64_t stride = rng_percent(rng, pools ? 30 : 6) ? taps : RNG_PICK(rng, STRIDES);
    const int64_t dilation = rng_percent(rng, 12) ? 2 : 1;
    const int64_t half = ((taps - 1) * dilation + 1) / 2;
    const int64_t pad = rng_percent(rng, 55) ? half : rng_between(rng, 0, min64(half, 1));
    for (int slot = first; slot < SLOT_COUNT; slot++) {
        window->axis[slot].taps = taps;
        window->axis[slot].stride = stride;
        window->axis[slot].dilation = dilation;
        window->axis[slot].pad_begin = window->axis[slot].pad_end = pad;
    }
}

static void draw_irregular_window(struct sketch_window *window, int first, struct rng *rng)
{
    static const int64_t TAPS[] = {1, 1, 1, 2, 2, 2, 3, 3, 3, 3, 4, 4, 5, 5, 6, 7, 9, 11};
    static const int64_t STRIDES[] = {1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 5};
    static const int64_t DILATIONS[] = {1, 1, 2, 2, 3, 4};
    const bool dilated = rng_percent(rng, 40);
    const bool padded = rng_percent(rng, 80);
    const bool lopsided = rng_percent(rng, 45);
    for (int slot = first; slot < SLOT_COUNT; slot++) {
        window->axis[slot].taps = RNG_PICK(rng, TAPS);
        window->axis[slot].stride = RNG_PICK(rng, STRIDES);
        window->axis[slot].dilation = dilated ? RNG_PICK(rng, DILATIONS) : 1;
        const int64_t span = axis_extent(&window->axis[slot]);
        const int64_t most = rng_percent(rng, 75) ? span / 2 : span + 1;
        window->axis[slot].pad_begin = padded ? rng_between(rng, 0, most) : 0;
        window->axis[slot].pad_end =
            lopsided ? rng_between(rng, 0, most) : window->axis[slot].pad_begin;
    }
}

void draw_window(struct sketch_window *window, int first, bool pools, struct rng *rng)
{
    if (rng_percent(rng, 45))
        draw_common_window(window, first, pools, rng);
    else
        draw_irregular_window(window, first, rng);
    if (rng_percent(rng, 14))
        window->padding = rng_percent(rng, 70) ? REFOPS_PAD_SAME : REFOPS_PAD_SAME_LOWER;
}

static void copy_slot(struct sketch_window *window, int to, int from)
{
    window->axis[to].taps = min64(window->axis[from].taps, 3);
    window->axis[to].stride = min64(window->axis[from].stride, 3);
    window->axis[to].dilation = window->axis[from].dilation;
    window->axis[to].pad_begin = min64(window->axis[from].pad_begin, 1);
    window->axis[to].pad_end = min64(window->axis[from].pad_end, 1);
}

void draw_outer_axis(struct sketch *sketch, int slot, struct rng *rng)
{
    if (sketch->size[SLOT_COUNT - 1] >= LONG_AXIS)
        return;
    copy_slot(&sketch->kernel, slot, slot + 1);
    copy_slot(&sketch->window, slot, slot + 1);
    const int64_t output = rng_between(rng, 1, 5);
    sketch_set_output(sketch, slot, output, rng_between(rng, 0, 5));
}

static void draw_channels(struct sketch *sketch, struct rng *rng)
{
    sketch->group_channels = draw_size(rng, 55);
    if (!sketch_convolves(sketch))
        return;
    sketch->group_out_channels = draw_size(rng, 55);
    const int64_t kind = rng_between(rng, 0, 99);
    if (kind < 14) { /* depthwise, at times with a multiplier */
        sketch->groups = max64(sketch->group_channels, 2);
        sketch->group_channels = 1;
        sketch->group_out_channels = kind < 10 ? 1 : rng_between(rng, 2, 3);
    } else if (kind < 38) {
        sketch->groups = rng_between(rng, 2, 5);
    }
}

static void draw_geometry(struct sketch *sketch, struct rng *rng)
{
    static const int64_t BATCHES[] = {1, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4, 5};
    const int first = first_slot(sketch);
    sketch->batch = rng_percent(rng, 94) ? RNG_PICK(rng, BATCHES) : draw_size(rng, 0);
    draw_channels(sketch, rng);
    if (sketch_convolves(sketch))
        draw_window(&sketch->kernel, first, false, rng);
    if (sketch_pools(sketch)) {
        draw_window(&sketch->window, first, true, rng);
        sketch->pool.mode =
            rng_percent(rng, 45) ? REFOPS_POOL_MAX : (refops_pool_mode)rng_between(rng, 1, 2);
        sketch->pool.ceil = sketch->window.padding == REFOPS_PAD_EXPLICIT && rng_percent(rng, 30);
    }
    for (int slot = first; slot < SLOT_COUNT; slot++) {
        const int64_t size = draw_size(rng, slot == SLOT_COUNT - 1 ? 40 : 70);
        sketch->size[slot] = size;
        if (rng_percent(rng, 50) || sketch_output(sketch, slot) < 1)
            sketch_set_output(sketch, slot, size, rng_between(rng, 0, 59));
    }
    if (rng_percent(rng, 10))
        for (int slot = first; slot < SLOT_COUNT; slot++)
            sketch->size[slot] = min64(sketch->size[SLOT_COUNT - 1], 17);
}

static void draw_layouts(struct sketch *sketch, struct rng *rng)
{
    static const struct {
        const char *image, *filter;
    } BLOCKED[] = {{"ncw4c", "oiw"},   {"ncw4c", "oiw4i4o"}, {"ncw4c", "goiw4i4o"},
                   {"ncw4c", "oiw4i"}, {"ncw4c", "goiw4g"},  {"ncw8c", "oiw8i8o"},
                   {"ncw8c", "oiw"},   {"ncw16c", "oiw16o"}, {"ncw32c", "oiw"},
                   {"cwn4c", "iwo4i"}, {"cwn", "iwo"},       {"wnc", "wio"}};
    static const char *const PLAIN_FILTERS[] = {"oiw", "owi", "wio", "iwo", "iow", "goiw", "gowi"};
    const char *image = "", *filter = "", *dst = "";
    const int64_t kind = rng_between(rng, 0, 99);
    if (kind < 16) {
        const int64_t choice = rng_between(rng, 0, (int64_t)COUNT_OF(BLOCKED) - 1);
        image = BLOCKED[choice].image;
        filter = BLOCKED[choice].filter;
    } else {
        image = kind < 50 ? "nwc" : "ncw";
        filter = rng_percent(rng, 15) ? RNG_PICK(rng, PLAIN_FILTERS) : "";
    }
    if (rng_percent(rng, 5))
        dst = rng_percent(rng, 50) ? "nwc" : "ncw";
    snprintf(sketch->layout, LAYOUT_NAME_SIZE, "%s", image);
    snprintf(sketch->filter_layout, LAYOUT_NAME_SIZE, "%s", filter);
    snprintf(sketch->dst_layout, LAYOUT_NAME_SIZE, "%s", dst);
}

void draw_clamp(struct sketch *sketch, struct rng *rng)
{
    refops_clamp clamp = {1, 1, -0.75, 1.25};
    switch (sketch_dst_dtype(sketch)) {
    case REFOPS_I8: clamp = (refops_clamp){1, 1, -70, 100}; break;
    case REFOPS_U8: clamp = (refops_clamp){1, 1, 60, 230}; break;
    case REFOPS_I16: clamp = (refops_clamp){1, 1, -9000, 12000}; break;
    case REFOPS_I64:
    case REFOPS_I32: clamp = (refops_clamp){1, 1, -20000, 30000}; break;
    default:
        if (rng_percent(rng, 30))
            clamp = (refops_clamp){1, 1, 0, 6};
    }
    const int64_t sides = rng_between(rng, 0, 5);
    clamp.has_min = sides != 0;
    clamp.has_max = sides != 1;
    sketch->clamp = clamp;
}

void draw_features(struct sketch *sketch, struct rng *rng)
{
    static const refops_dtype INDEX_TYPES[] = {REFOPS_I64, REFOPS_I64, REFOPS_I32, REFOPS_I32,
                                               REFOPS_U8,  REFOPS_U16, REFOPS_U32, REFOPS_U64};
    const refops_op op = sketch->op;
    const bool is_fused = op_is(op, OP_CONVOLVES | OP_FORWARD);
    sketch->bias = (is_fused || op == REFOPS_CONV_BACKWARD_DATA) && rng_percent(rng, 45);
    sketch->residual =
        op_is(op, OP_HAS(ROLE_RESIDUAL)) && !sketch_is_integer(sketch) && rng_percent(rng, 12);
    sketch->conv.flip = sketch_convolves(sketch) && rng_percent(rng, 15);
    if (is_fused && rng_percent(rng, op == REFOPS_CONVPOOL ? 65 : 30))
        sketch->conv.act = sketch_is_integer(sketch) || rng_percent(rng, 35)
                               ? REFOPS_RELU
                               : (refops_fn)rng_between(rng, REFOPS_SIGMOID, REFOPS_HSWISH);
    if ((is_fused || op == REFOPS_POOL) && rng_percent(rng, 10))
        draw_clamp(sketch, rng);
    if (sketch_picks_maxima(sketch) && rng_percent(rng, 55)) {
        sketch->pool.index =
            (refops_index)rng_between(rng, REFOPS_INDEX_IMAGE, REFOPS_INDEX_WINDOW);
        sketch->index_dtype = RNG_PICK(rng, INDEX_TYPES);
    }
    if ((sketch->pool.index || op == REFOPS_POOL_BACKWARD) && rng_percent(rng, 25))
        sketch->pool.ties = (refops_ties)rng_between(rng, REFOPS_TIES_LAST, REFOPS_TIES_ANY);
    if (sketch->dtype != REFOPS_F32 && rng_percent(rng, 12))
        sketch->options.round =
            (refops_round)rng_between(rng, REFOPS_ROUND_AWAY, REFOPS_ROUND_ZERO);
}

static void draw_elemwise(struct sketch *sketch, struct rng *rng)
{
    static const refops_fn INTEGER_FNS[] = {REFOPS_IDENTITY, REFOPS_RELU,    REFOPS_ADD,
                                            REFOPS_SUB,      REFOPS_MUL,     REFOPS_MAX,
                                            REFOPS_MIN,      REFOPS_ADD_RELU};
    sketch->elemwise.fn = sketch_is_integer(sketch)
                              ? RNG_PICK(rng, INTEGER_FNS)
                              : (refops_fn)rng_between(rng, 0, REFOPS_ADD_SIGMOID);
    struct shape full = {.rank = (int)rng_between(rng, 1, 5)};
    int64_t room = 3000;
    for (int axis = full.rank - 1; axis >= 0; axis--) {
        full.size[axis] = min64(draw_size(rng, axis == full.rank - 1 ? 45 : 85), room);
        room /= full.size[axis];
    }
    draw_operands(sketch, full, rng);
}

void draw_operands(struct sketch *sketch, struct shape full, struct rng *rng)
{
    sketch->a = sketch->b = full;
    if (!fn_is_binary(sketch->elemwise.fn) || rng_percent(rng, 25))
        return;
    for (int axis = 0; axis < full.rank; axis++)
        if (rng_percent(rng, 45))
            (rng_percent(rng, 65) ? &sketch->b : &sketch->a)->size[axis] = 1;
    if (full.rank > 1 && rng_percent(rng, 35)) {
        struct shape *shorter = rng_percent(rng, 70) ? &sketch->b : &sketch->a;
        const int dropped = (int)rng_between(rng, 1, full.rank - 1);
        shorter->rank -= dropped;
        for (int axis = 0; axis < shorter->rank; axis++)
            shorter->size[axis] = shorter->size[axis + dropped];
    }
}

void draw_recipe(struct sketch *sketch, struct rng *rng)
{
    static const enum data_kind FOR_SUMS[] = {
        DATA_WIDE,     DATA_WIDE,     DATA_WIDE,  DATA_WIDE,      DATA_SPECIAL, DATA_SPECIAL,
        DATA_POSITIVE, DATA_NEGATIVE, DATA_LARGE, DATA_SUBNORMAL, DATA_NORMAL,  DATA_TIES};
    static const enum data_kind FOR_MAXIMA[] = {
        DATA_WIDE, DATA_WIDE, DATA_SPECIAL, DATA_SPECIAL, DATA_SPECIAL,   DATA_NEGATIVE,
        DATA_TIES, DATA_TIES, DATA_LOWEST,  DATA_LARGE,   DATA_SUBNORMAL, DATA_NORMAL};
    const bool compares = sketch->op == REFOPS_ELEMWISE ||
                          (sketch_pools(sketch) && sketch->pool.mode == REFOPS_POOL_MAX);
    if (rng_percent(rng, compares ? 65 : 45))
        sketch->data = compares ? RNG_PICK(rng, FOR_MAXIMA) : RNG_PICK(rng, FOR_SUMS);
    if (sketch->data == DATA_SPECIAL && !sketch_is_integer(sketch) && rng_percent(rng, 15))
        sketch->options.nan = REFOPS_NAN_IGNORE;
    sketch->seed = rng_between(rng, 1, 8);
}

void trim_to_cost(struct sketch *sketch, int64_t budget, struct rng *rng)
{
    int64_t *const sizes[] = {
        &sketch->batch,   &sketch->groups,  &sketch->group_channels, &sketch->group_out_channels,
        &sketch->size[0], &sketch->size[1], &sketch->size[2]};
    /* One size is spared while the others can give, so that each is large in some cases. */
    const int64_t *spared = RNG_PICK(rng, sizes);
    sketch_repair(sketch);
    for (int step = 0; step < 120 && sketch_cost(sketch) > budget; step++) {
        int64_t *size = RNG_PICK(rng, sizes);
        const int64_t least = step < 60 ? 3 : 1;
        if (*size <= least || *size >= LONG_AXIS || (size == spared && step < 90))
            continue;
        *size = (*size + (*size > 2)) / 2;
        sketch_repair(sketch);
    }
}

/* From 1 to 2^(octaves + 1) - 1, with each power of two as likely as the next. */
static int64_t draw_log_uniform(struct rng *rng, int octaves)
{
    const int64_t power = (int64_t)1 << rng_between(rng, 0, octaves);
    return rng_between(rng, power, 2 * power - 1);
}

/* Gives one dimension any size at all, and makes room for it in the others. */
static void stretch_one_dimension(struct sketch *sketch, int64_t budget, struct rng *rng)
{
    struct dimension dimension = {.slot = LAST_SLOT};
    do
        dimension.quantity = (enum quantity)rng_between(rng, 0, QUANTITY_COUNT - 1);
    while (!op_is(sketch->op, QUANTITIES[dimension.quantity].needs));
    if (QUANTITIES[dimension.quantity].per_axis)
        dimension.slot = (int)rng_between(rng, first_slot(sketch), LAST_SLOT);
    const int64_t value = draw_log_uniform(rng, dimension.quantity <= Q_SIZE ? 12 : 9);
    trim_to_cost(sketch, budget / value, rng);
    const int64_t outputs = sketch_output(sketch, dimension.slot);
    dimension_set(dimension, sketch, value);
    if (dimension.quantity > Q_SIZE && dimension.quantity < Q_PAD)
        sketch_set_output(sketch, dimension.slot, outputs, rng_between(rng, 0, 59));
    sketch_repair(sketch);
}

static struct sketch draw_sketch(refops_op op, struct rng *rng)
{
    static const int RANKS[] = {1, 2, 2, 2, 2, 2, 3, 3};
    static const refops_dtype FLOATS[] = {REFOPS_F32, REFOPS_F32, REFOPS_F32, REFOPS_F32,
                                          REFOPS_F16, REFOPS_F16, REFOPS_BF16};
    struct sketch sketch = sketch_blank(op, 1);
    const bool is_forward = OPS[op].output == ROLE_DST;
    sketch.dtype = RNG_PICK(rng, FLOATS);
    if (is_forward && rng_percent(rng, op == REFOPS_CONVPOOL ? 12 : 28))
        sketch.dtype = rng_between(rng, REFOPS_I8, OPS[op].convolves ? REFOPS_U8 : REFOPS_I32);
    if (op == REFOPS_ELEMWISE) {
        draw_elemwise(&sketch, rng);
    } else {
        draw_layouts(&sketch, rng);
        sketch_set_rank(&sketch, RNG_PICK(rng, RANKS));
        draw_geometry(&sketch, rng);
        trim_to_cost(&sketch, rng_percent(rng, 88) ? 12000 : 120000, rng);
        if (rng_percent(rng, 30))
            stretch_one_dimension(&sketch, 120000, rng);
        if (sketch_is_integer(&sketch))
            draw_quantisation(&sketch, rng);
        else if (op == REFOPS_CONV && sketch.dtype != REFOPS_F32 && rng_percent(rng, 12))
            sketch.dst_dtype = REFOPS_F32;
        draw_features(&sketch, rng);
    }
    draw_recipe(&sketch, rng);
    return sketch;
}

void random_case(uint64_t seed, int64_t index, struct sketch_line *line)
{
    enum { MOST_COST = 250000 };
    /* In turn, so that even a short run meets every operator. */
    static const refops_op TURNS[] = {REFOPS_CONV,
                                      REFOPS_POOL,
                                      REFOPS_CONV_BACKWARD_DATA,
                                      REFOPS_CONVPOOL,
                                      REFOPS_CONV,
                                      REFOPS_POOL,
                                      REFOPS_CONV_BACKWARD_FILTER,
                                      REFOPS_POOL_BACKWARD,
                                      REFOPS_CONV,
                                      REFOPS_POOL,
                                      REFOPS_ELEMWISE,
                                      REFOPS_CONV,
                                      REFOPS_CONV_BACKWARD_DATA};
    struct rng rng = rng_for(seed, index);
    const refops_op op = TURNS[(uint64_t)index % COUNT_OF(TURNS)];
    struct sketch sketch;
    do
        sketch = draw_sketch(op, &rng);
    while (sketch_cost(&sketch) > MOST_COST || !sketch_reads_input(&sketch) ||
           !sketch_realise(&sketch, line));
}
