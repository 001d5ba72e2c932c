#include "accepts/trait.h"

#include "core/names.h"

#include <string.h>

enum {
    CONV = 1 << REFOPS_CONV,
    CONVPOOL = 1 << REFOPS_CONVPOOL,
    POOL = 1 << REFOPS_POOL,
    ELEMWISE = 1 << REFOPS_ELEMWISE,
    FUSED = CONV | CONVPOOL,
    BIASED = FUSED | 1 << REFOPS_CONV_BACKWARD_DATA,
    CONVS = BIASED | 1 << REFOPS_CONV_BACKWARD_FILTER,
    POOLS = POOL | 1 << REFOPS_POOL_BACKWARD,
    IMAGES = CONVS | POOLS,
    ALL = IMAGES | ELEMWISE
};

#define AT(field) offsetof(struct sketch, field)

const struct trait TRAITS[TRAIT_COUNT] = {
    [TRAIT_RANK] = {"rank", KIND_COUNT, IMAGES, AT(rank), "2", {NULL, NULL}},
    [TRAIT_LAYOUT] = {"layout", KIND_LAYOUT, IMAGES, AT(layout), "channels_first", {NULL, NULL}},
    [TRAIT_DST_LAYOUT] =
        {"dst_layout", KIND_LAYOUT, IMAGES, AT(dst_layout), "default", {NULL, NULL}},
    [TRAIT_FILTER_LAYOUT] =
        {"filter_layout", KIND_LAYOUT, CONVS, AT(filter_layout), "default", {NULL, NULL}},
    [TRAIT_DTYPE] = {"dtype", KIND_DTYPE, ALL, AT(dtype), "f32", {NULL, NULL}},
    [TRAIT_FILTER_DTYPE] =
        {"filter_dtype", KIND_DTYPE, CONVS, AT(filter_dtype), "default", {NULL, NULL}},
    [TRAIT_DST_DTYPE] = {"dst_dtype", KIND_DTYPE, ALL, AT(dst_dtype), "default", {NULL, NULL}},
    [TRAIT_SCALED] = {"scaled", KIND_FLAG, CONVS, 0, "default", {NULL, NULL}},
    [TRAIT_FN] = {"fn", KIND_WORD, ELEMWISE, AT(fn), NULL, {.of_row = fn_name}},
    [TRAIT_BROADCAST] = {"broadcast", KIND_FLAG, ELEMWISE, 0, NULL, {NULL, NULL}},
    [TRAIT_MODE] = {"mode", KIND_WORD, POOLS, AT(mode), NULL, {.list = MODE_NAMES}},
    [TRAIT_POOL_MODE] = {"pool_mode", KIND_WORD, CONVPOOL, AT(mode), NULL, {.list = MODE_NAMES}},
    [TRAIT_KERNEL] = {"kernel", KIND_TAPS, CONVS, AT(conv.taps), NULL, {NULL, NULL}},
    [TRAIT_CONV_STRIDE] = {"stride", KIND_STRIDE, CONVS, AT(conv.stride), NULL, {NULL, NULL}},
    [TRAIT_CONV_DILATION] =
        {"dilation", KIND_DILATION, CONVS, AT(conv.dilation), NULL, {NULL, NULL}},
    [TRAIT_CONV_PAD] = {"pad", KIND_PAD, CONVS, AT(conv.pad), NULL, {NULL, NULL}},
    [TRAIT_CONV_PAD_END] = {"pad_end", KIND_PAD_END, CONVS, AT(conv.pad_end), NULL, {NULL, NULL}},
    [TRAIT_WINDOW] = {"window", KIND_TAPS, POOLS, AT(pool.taps), NULL, {NULL, NULL}},
    [TRAIT_STRIDE] = {"stride", KIND_STRIDE, POOLS, AT(pool.stride), NULL, {NULL, NULL}},
    [TRAIT_DILATION] = {"dilation", KIND_DILATION, POOLS, AT(pool.dilation), NULL, {NULL, NULL}},
    [TRAIT_PAD] = {"pad", KIND_PAD, POOLS, AT(pool.pad), NULL, {NULL, NULL}},
    [TRAIT_PAD_END] = {"pad_end", KIND_PAD_END, POOLS, AT(pool.pad_end), NULL, {NULL, NULL}},
    [TRAIT_CEIL] = {"ceil", KIND_FLAG, POOLS, AT(ceil), NULL, {NULL, NULL}},
    [TRAIT_POOL_WINDOW] = {"pool_window", KIND_TAPS, CONVPOOL, AT(pool.taps), NULL, {NULL, NULL}},
    [TRAIT_POOL_STRIDE] =
        {"pool_stride", KIND_STRIDE, CONVPOOL, AT(pool.stride), NULL, {NULL, NULL}},
    [TRAIT_POOL_DILATION] =
        {"pool_dilation", KIND_DILATION, CONVPOOL, AT(pool.dilation), NULL, {NULL, NULL}},
    [TRAIT_POOL_PAD] = {"pool_pad", KIND_PAD, CONVPOOL, AT(pool.pad), NULL, {NULL, NULL}},
    [TRAIT_POOL_PAD_END] =
        {"pool_pad_end", KIND_PAD_END, CONVPOOL, AT(pool.pad_end), NULL, {NULL, NULL}},
    [TRAIT_POOL_CEIL] = {"pool_ceil", KIND_FLAG, CONVPOOL, AT(ceil), NULL, {NULL, NULL}},
    [TRAIT_DEPTHWISE] = {"depthwise", KIND_FLAG, CONVS, 0, NULL, {NULL, NULL}},
    [TRAIT_GROUPS] = {"groups", KIND_COUNT, CONVS, AT(groups), NULL, {NULL, NULL}},
    [TRAIT_GROUP_CHANNELS] =
        {"group_channels", KIND_COUNT, CONVS, AT(group_channels), NULL, {NULL, NULL}},
    [TRAIT_GROUP_OUT_CHANNELS] =
        {"group_out_channels", KIND_COUNT, CONVS, AT(group_out_channels), NULL, {NULL, NULL}},
    [TRAIT_CHANNELS] = {"channels", KIND_COUNT, IMAGES, 0, NULL, {NULL, NULL}},
    [TRAIT_OUT_CHANNELS] = {"out_channels", KIND_COUNT, CONVS, 0, NULL, {NULL, NULL}},
    [TRAIT_BATCH] = {"batch", KIND_COUNT, IMAGES, AT(batch), NULL, {NULL, NULL}},
    [TRAIT_SIZE] = {"size", KIND_SIZES, IMAGES, AT(size), NULL, {NULL, NULL}},
    [TRAIT_OUT_SIZE] = {"out_size", KIND_SIZES, IMAGES, 0, NULL, {NULL, NULL}},
    [TRAIT_BIAS] = {"bias", KIND_FLAG, BIASED, AT(bias), "0", {NULL, NULL}},
    [TRAIT_BIAS_DTYPE] =
        {"bias_dtype", KIND_DTYPE, BIASED, AT(bias_dtype), "default", {NULL, NULL}},
    [TRAIT_RESIDUAL] = {"residual", KIND_FLAG, CONV, AT(residual), "0", {NULL, NULL}},
    [TRAIT_ACT] = {"act", KIND_WORD, FUSED, AT(act), "identity", {.of_row = act_name}},
    [TRAIT_CLAMP] = {"clamp", KIND_FLAG, FUSED | POOL, 0, "0", {NULL, NULL}},
    [TRAIT_FLIP] = {"flip", KIND_FLAG, CONVS, AT(flip), "0", {NULL, NULL}},
    [TRAIT_INDEX] = {"index", KIND_WORD, POOLS, AT(index), "none", {.list = INDEX_NAMES}},
    [TRAIT_INDEX_DTYPE] = {"index_dtype", KIND_DTYPE, POOLS, AT(index_dtype), "i64", {NULL, NULL}},
    [TRAIT_SRC_ZERO] = {"src_zero", KIND_ZERO_POINT, IMAGES, AT(src_zero), "0", {NULL, NULL}},
    [TRAIT_FILTER_ZERO] =
        {"filter_zero", KIND_ZERO_POINT, CONVS, AT(filter_zero), "0", {NULL, NULL}},
    [TRAIT_DST_ZERO] = {"dst_zero", KIND_ZERO_POINT, CONVS, AT(dst_zero), "0", {NULL, NULL}},
    [TRAIT_PER_CHANNEL] = {"per_channel", KIND_FLAG, CONVS, AT(per_channel), "0", {NULL, NULL}},
    [TRAIT_TIES] = {"ties", KIND_WORD, POOLS, AT(ties), "first", {.list = TIES_NAMES}},
    [TRAIT_NAN] = {"nan", KIND_WORD, ALL, AT(nan), "propagate", {.list = NAN_NAMES}},
    [TRAIT_ROUND] = {"round", KIND_WORD, ALL, AT(round), "even", {.list = ROUND_NAMES}},
    [TRAIT_REQUANT] = {"requant", KIND_WORD, CONVS, AT(requant), "float", {.list = REQUANT_NAMES}},
    [TRAIT_MATH] = {"math", KIND_WORD, ALL, AT(math), "exact", {.list = MATH_NAMES}},
};

enum trait_id trait_named(const char *name, refops_op op)
{
    enum trait_id id = 0;
    while (id < TRAIT_COUNT && !(TRAITS[id].ops & 1U << op && strcmp(name, TRAITS[id].name) == 0))
        id++;
    return id;
}

bool trait_is_of_pool(enum trait_id id)
{
    return id >= TRAIT_WINDOW && id <= TRAIT_POOL_CEIL;
}

bool trait_applies(enum trait_id id, const struct sketch *sketch)
{
    switch (id) {
    case TRAIT_SCALED:
    case TRAIT_SRC_ZERO:
    case TRAIT_FILTER_ZERO: return sketch_is_integer(sketch);
    case TRAIT_DST_ZERO:
    case TRAIT_REQUANT: return sketch_is_scaled(sketch);
    case TRAIT_PER_CHANNEL: return sketch_is_scaled(sketch) || sketch->per_channel;
    case TRAIT_BROADCAST: return fn_is_binary((refops_fn)sketch->fn);
    case TRAIT_BIAS_DTYPE: return sketch->bias;
    case TRAIT_INDEX: return sketch_picks_maxima(sketch);
    case TRAIT_INDEX_DTYPE: /* a gradient's problem has no type for it until one is saved */
        return sketch->index && (sketch->op == REFOPS_POOL || sketch->index_dtype);
    case TRAIT_TIES: return sketch_picks_maxima(sketch) && sketch->ties != REFOPS_TIES_ANY;
    case TRAIT_NAN: return sketch->nan != REFOPS_NAN_ANY;
    default: return true;
    }
}

int64_t trait_get(enum trait_id id, const struct sketch *sketch, int slot)
{
    switch (id) {
    case TRAIT_FILTER_DTYPE: return sketch_filter_dtype(sketch);
    case TRAIT_BIAS_DTYPE: return sketch_bias_dtype(sketch);
    case TRAIT_DST_DTYPE: return sketch_dst_dtype(sketch);
    case TRAIT_INDEX_DTYPE: return sketch->index_dtype ? sketch->index_dtype : REFOPS_I64;
    case TRAIT_SCALED: return sketch_is_scaled(sketch);
    case TRAIT_BROADCAST: return !shape_equal(&sketch->a, &sketch->b);
    case TRAIT_DEPTHWISE: return sketch->group_channels == 1 && sketch->group_out_channels == 1;
    case TRAIT_CHANNELS: return saturating_mul(sketch->groups, sketch->group_channels);
    case TRAIT_OUT_CHANNELS: return saturating_mul(sketch->groups, sketch->group_out_channels);
    case TRAIT_OUT_SIZE: return sketch_output(sketch, slot);
    case TRAIT_CLAMP: return sketch->clamp.has_min || sketch->clamp.has_max;
    default: return sketch_read(sketch, TRAITS[id].field)[trait_is_per_axis(id) ? slot : 0];
    }
}

static void set_rank(struct sketch *sketch, int rank, struct rng *rng)
{
    const int old_first = first_slot(sketch);
    sketch_set_rank(sketch, rank);
    for (int slot = old_first - 1; slot >= first_slot(sketch); slot--)
        draw_outer_axis(sketch, slot, rng);
}

/* The zero point that stands as far from the middle of the new type as it did in the old. */
static int64_t move_zero(int64_t zero, refops_dtype from, refops_dtype to)
{
    if (to != REFOPS_I8 && to != REFOPS_U8)
        return 0;
    return zero + (to == REFOPS_U8 ? 128 : 0) - (from == REFOPS_U8 ? 128 : 0);
}

/* Makes everything that depends on the dtypes follow them. */
static void follow_dtypes(struct sketch *sketch, const struct sketch *before, struct rng *rng)
{
    const refops_dtype dst = sketch_dst_dtype(sketch);
    if (sketch_is_integer(sketch) != sketch_is_integer(before)) {
        sketch->filter_dtype = sketch->bias_dtype = sketch->dst_dtype = 0;
        sketch->dst_scale = 0;
        if (sketch_is_integer(sketch))
            draw_quantisation(sketch, rng);
    } else if (sketch_is_integer(sketch)) {
        sketch->src_zero =
            move_zero(sketch->src_zero, (refops_dtype)before->dtype, (refops_dtype)sketch->dtype);
        sketch->filter_zero = move_zero(sketch->filter_zero, sketch_filter_dtype(before),
                                        sketch_filter_dtype(sketch));
        sketch->dst_zero = move_zero(sketch->dst_zero, sketch_dst_dtype(before), dst);
    }
    if (sketch_is_integer(sketch)) {

        if (!sketch_is_scaled(sketch) || sketch->requant >= REFOPS_REQUANT_EXACT)
            if (fn_is_inexact((refops_fn)sketch->act))
                sketch->act = REFOPS_RELU;
        if (fn_is_inexact((refops_fn)sketch->fn))
            sketch->fn = fn_is_binary((refops_fn)sketch->fn) ? REFOPS_ADD_RELU : REFOPS_RELU;
    }
    if (trait_get(TRAIT_CLAMP, sketch, 0) && sketch_dst_dtype(sketch) != sketch_dst_dtype(before))
        draw_clamp(sketch, rng);
}

static void set_scaled(struct sketch *sketch, bool scaled, struct rng *rng)
{
    if (!scaled)
        sketch->dst_scale = 0;
    else if (!sketch_is_scaled(sketch))
        draw_scales(sketch, rng);
}

static void set_dtype(enum trait_id id, struct sketch *sketch, int64_t value, struct rng *rng)
{
    const struct sketch before = *sketch;
    if (id == TRAIT_SCALED) {
        sketch->dst_dtype = 0;
        set_scaled(sketch, value, rng);
    } else {
        *sketch_field(sketch, TRAITS[id].field) = value;
    }
    if (id == TRAIT_DST_DTYPE && value && sketch_is_quantised(sketch))
        set_scaled(sketch, value != REFOPS_I32, rng);
    follow_dtypes(sketch, &before, rng);
}

static void set_groups(struct sketch *sketch, int64_t groups)
{
    sketch->group_channels = ceil_div(trait_get(TRAIT_CHANNELS, sketch, 0), groups);
    sketch->group_out_channels = ceil_div(trait_get(TRAIT_OUT_CHANNELS, sketch, 0), groups);
    sketch->groups = groups;
}

static void set_channels(struct sketch *sketch, int64_t *per_group, int64_t total, struct rng *rng)
{
    if (sketch_convolves(sketch) && *per_group == 1 &&
        (sketch->groups > 1 || rng_percent(rng, 50))) {
        sketch->groups = total;
        return;
    }
    while (total % sketch->groups != 0)
        sketch->groups--;
    *per_group = total / sketch->groups;
}

static void set_depthwise(struct sketch *sketch, bool depthwise, struct rng *rng)
{
    if (depthwise) {
        sketch->groups *= max64(sketch->group_channels, sketch->group_out_channels);
        sketch->group_channels = sketch->group_out_channels = 1;
    } else {
        sketch->group_out_channels = rng_between(rng, 2, 3);
    }
}

static void set_broadcast(struct sketch *sketch, bool broadcast)
{
    if (shape_count(&sketch->b) > shape_count(&sketch->a))
        sketch->a = sketch->b;
    sketch->b = broadcast ? (struct shape){1, {1}} : sketch->a;
}

void trait_set(enum trait_id id, struct sketch *sketch, int slot, int64_t value, struct rng *rng)
{
    switch (id) {
    case TRAIT_RANK: set_rank(sketch, (int)min64(value, SLOT_COUNT), rng); return;
    case TRAIT_DTYPE:
    case TRAIT_FILTER_DTYPE:
    case TRAIT_DST_DTYPE:
    case TRAIT_SCALED: set_dtype(id, sketch, value, rng); return;
    case TRAIT_BROADCAST: set_broadcast(sketch, value); return;
    case TRAIT_DEPTHWISE: set_depthwise(sketch, value, rng); return;
    case TRAIT_GROUPS: set_groups(sketch, value); return;
    case TRAIT_CHANNELS: set_channels(sketch, &sketch->group_channels, value, rng); return;
    case TRAIT_OUT_CHANNELS: set_channels(sketch, &sketch->group_out_channels, value, rng); return;
    case TRAIT_OUT_SIZE: sketch_set_output(sketch, slot, value, rng_between(rng, 0, 59)); return;
    case TRAIT_CLAMP:
        sketch->clamp = (refops_clamp){0};
        if (value)
            draw_clamp(sketch, rng);
        return;
    case TRAIT_FN:
        if (!fn_is_binary((refops_fn)sketch->fn))
            sketch->b = sketch->a;
        break;
    default: break;
    }
    sketch_field(sketch, TRAITS[id].field)[trait_is_per_axis(id) ? slot : 0] = value;
}
