#include "accepts/trait.h"

#include "case/values.h"
#include "generate/random_scales.h"

#include <math.h>

#define COUNT(name_, kind_, needs_)                                                                \
    {                                                                                              \
        (name_), (kind_), (needs_), NULL, 1, MAX_ELEMENTS                                          \
    }

static const struct trait DERIVED[TRAIT_LIMIT] = {
    [TRAIT_RANK] = {"rank", VALUE_INTEGER, OP_SLIDES, "2", 1, SLOT_COUNT},
    [TRAIT_SCALED] = {"scaled", VALUE_FLAG, OP_CONVOLVES, "default", 0, 1},
    [TRAIT_BROADCAST] = {"broadcast", VALUE_FLAG, OP_HAS(ROLE_B), NULL, 0, 1},
    [TRAIT_KERNEL] = COUNT("kernel", VALUE_AXES, OP_CONVOLVES),
    [TRAIT_DEPTHWISE] = {"depthwise", VALUE_FLAG, OP_CONVOLVES, NULL, 0, 1},
    [TRAIT_GROUP_CHANNELS] = COUNT("group_channels", VALUE_INTEGER, OP_CONVOLVES),
    [TRAIT_GROUP_OUT_CHANNELS] = COUNT("group_out_channels", VALUE_INTEGER, OP_CONVOLVES),
    [TRAIT_CHANNELS] = COUNT("channels", VALUE_INTEGER, OP_SLIDES),
    [TRAIT_OUT_CHANNELS] = COUNT("out_channels", VALUE_INTEGER, OP_CONVOLVES),
    [TRAIT_BATCH] = COUNT("batch", VALUE_INTEGER, OP_SLIDES),
    [TRAIT_SIZE] = COUNT("size", VALUE_AXES, OP_SLIDES),
    [TRAIT_OUT_SIZE] = COUNT("out_size", VALUE_AXES, OP_SLIDES),
    [TRAIT_CLAMP] = {"clamp", VALUE_FLAG, OP_SLIDES | OP_FORWARD, "0", 0, 1},
    [TRAIT_PADDED_BLOCKS] = {"padded_blocks", VALUE_FLAG, OP_SLIDES, "0", 0, 1},
    [TRAIT_MIXED] = {"mixed", VALUE_FLAG, OP_CONVOLVES | OP_FORWARD, "0", 0, 1},
};

struct trait trait_of(unsigned id)
{
    if (id >= MAX_KEYS)
        return DERIVED[id];
    const struct key_row *row = &KEYS[id];
    struct trait trait = {row->name,  row->kind,
                          row->needs, row->preset ? row->preset : "default",
                          row->least, row->most < INT32_MAX ? row->most : MAX_ELEMENTS};
    if (row->class == CLASS_SHAPE)
        trait.preset = NULL;
    if (row->kind == VALUE_TENSOR) { /* whether there is one */
        trait.kind = VALUE_FLAG;
        trait.preset = "0";
    }
    if (trait.kind == VALUE_FLAG)
        trait.most = 1;
    switch (id) {
    case KEY_LAYOUT: trait.preset = "channels_first"; break;
    case KEY_DTYPE: trait.preset = "f32"; break;
    case KEY_ALPHA:
    case KEY_CLAMP_MIN:
    case KEY_CLAMP_MAX:
        trait.preset = NULL;
        break; /* only a stage names them */
    /* The other operators take these keys, to no effect. */
    case KEY_DST_ZERO:
    case KEY_REQUANT: trait.needs |= OP_RESCALES; break;
    case KEY_TIES: trait.needs |= OP_HAS(ROLE_INDEX); break;
    default: break;
    }
    return trait;
}

struct key_list traits_in_order(void)
{
    /* clang-format off */
    static const unsigned ORDER[] = {
        TRAIT_RANK, KEY_LAYOUT, KEY_DST_LAYOUT, KEY_FILTER_LAYOUT,
        KEY_DTYPE, TRAIT_MIXED, KEY_FILTER_DTYPE, KEY_DST_DTYPE, TRAIT_SCALED,
        KEY_FN, KEY_REDUCTION, KEY_AXES, TRAIT_BROADCAST, KEY_MODE, KEY_POOL_MODE,
        TRAIT_KERNEL, KEY_WINDOW, KEY_STRIDE, KEY_DILATION, KEY_PAD, KEY_PAD_END, KEY_CEIL,
        KEY_OUT_PAD,
        KEY_POOL_WINDOW, KEY_POOL_STRIDE, KEY_POOL_DILATION, KEY_POOL_PAD, KEY_POOL_PAD_END,
        KEY_POOL_CEIL,
        TRAIT_DEPTHWISE, KEY_GROUPS, TRAIT_GROUP_CHANNELS, TRAIT_GROUP_OUT_CHANNELS, TRAIT_CHANNELS,
        TRAIT_OUT_CHANNELS, TRAIT_PADDED_BLOCKS, TRAIT_BATCH, TRAIT_SIZE, TRAIT_OUT_SIZE,
        KEY_BIAS, KEY_BIAS_DTYPE, KEY_RESIDUAL, KEY_ACT, TRAIT_CLAMP, OTHER_KEYS,
        KEY_INDEX, KEY_INDEX_DTYPE, KEY_SRC_ZERO, KEY_FILTER_ZERO, KEY_DST_ZERO, KEY_PER_CHANNEL,
        KEY_TIES, KEY_NAN, KEY_ROUND, KEY_REQUANT, KEY_MATH};
    /* clang-format on */
    return keys_in_order(ORDER, COUNT_OF(ORDER),
                         1 << CLASS_FEATURE | 1 << CLASS_SHAPE | 1 << CLASS_CONVENTION);
}

struct sketch_window *trait_window(unsigned id, const struct sketch *sketch)
{
    const bool pools =
        !sketch_convolves(sketch) || (id < MAX_KEYS && KEYS[id].fields[0].part == PART_POOL);
    return (struct sketch_window *)(pools ? &sketch->window : &sketch->kernel);
}

/* The number that stands for the trait, if that is one of the sketch's sizes; else NULL. */
static int64_t *size_of(unsigned id, const struct sketch *sketch, int slot)
{
    struct sketch *sizes = (struct sketch *)sketch;
    refops_axis *axis = &trait_window(id, sketch)->axis[slot];
    switch (id) {
    case TRAIT_RANK: return &sizes->rank;
    case TRAIT_GROUP_CHANNELS: return &sizes->group_channels;
    case TRAIT_GROUP_OUT_CHANNELS: return &sizes->group_out_channels;
    case TRAIT_BATCH: return &sizes->batch;
    case TRAIT_SIZE: return &sizes->size[slot];
    case KEY_OUT: return &sizes->out[slot];
    case KEY_OUT_PAD: return &sizes->out_pad[slot];
    case TRAIT_KERNEL:
    case KEY_WINDOW:
    case KEY_POOL_WINDOW: return &axis->taps;
    case KEY_STRIDE:
    case KEY_POOL_STRIDE: return &axis->stride;
    case KEY_DILATION:
    case KEY_POOL_DILATION: return &axis->dilation;
    case KEY_PAD:
    case KEY_POOL_PAD: return &axis->pad_begin;
    case KEY_PAD_END:
    case KEY_POOL_PAD_END: return &axis->pad_end;
    default: return NULL;
    }
}

bool trait_applies(unsigned id, const struct sketch *sketch)
{
    switch (id) {
    case TRAIT_SCALED: return sketch_is_integer(sketch) || sketch_is_in_reals(sketch);
    case KEY_SRC_ZERO: return sketch_is_integer(sketch);
    case KEY_FILTER_ZERO: return dtype_of(sketch_filter_dtype(sketch))->is_integer;
    case KEY_A_SCALE: return is_narrow_integer((refops_dtype)sketch->dtype);
    case KEY_A_ZERO: return sketch->quant.a_scale != 0;
    case KEY_B_ZERO: return sketch->quant.a_scale != 0 && fn_is_binary(sketch->elemwise.fn);
    case KEY_DST_ZERO:
        return (sketch_is_scaled(sketch) && dtype_of(sketch_dst_dtype(sketch))->is_integer) ||
               sketch->quant.a_scale != 0;
    case KEY_REQUANT:
        return (sketch_is_scaled(sketch) && !sketch_is_in_reals(sketch)) ||
               sketch->quant.a_scale != 0;
    case KEY_PER_CHANNEL: return sketch_is_scaled(sketch) || sketch->per_channel;
    case TRAIT_BROADCAST: return fn_is_binary(sketch->elemwise.fn);
    case KEY_BIAS_DTYPE: return sketch->bias;
    case KEY_INDEX: return sketch_picks_maxima(sketch);
    case KEY_INDEX_DTYPE: /* a gradient's problem has no type for it until one is saved */
        return sketch->pool.index && (op_is(sketch->op, OP_FORWARD) || sketch->index_dtype);
    case KEY_TIES: return sketch_picks_maxima(sketch) && sketch->pool.ties != REFOPS_TIES_ANY;
    case KEY_NAN: return sketch->options.nan != REFOPS_NAN_ANY;
    default: return true;
    }
}

double trait_get(unsigned id, const struct sketch *sketch, int slot)
{
    const int64_t *size = size_of(id, sketch, slot);
    if (size)
        return (double)*size;
    switch (id) {
    case KEY_FILTER_DTYPE: return sketch_filter_dtype(sketch);
    case KEY_BIAS_DTYPE: return sketch_bias_dtype(sketch);
    case KEY_DST_DTYPE: return sketch_dst_dtype(sketch);
    case KEY_INDEX_DTYPE: return sketch->index_dtype ? (double)sketch->index_dtype : REFOPS_I64;
    case TRAIT_SCALED: return sketch_is_scaled(sketch);
    case TRAIT_MIXED: return sketch_is_mixed(sketch);
    case TRAIT_BROADCAST: return !shape_equal(&sketch->a, &sketch->b);
    case TRAIT_DEPTHWISE: return sketch->group_channels == 1 && sketch->group_out_channels == 1;
    case TRAIT_CHANNELS: return (double)saturating_mul(sketch->groups, sketch->group_channels);
    case TRAIT_OUT_CHANNELS:
        return (double)saturating_mul(sketch->groups, sketch->group_out_channels);
    case TRAIT_OUT_SIZE: return (double)sketch_output(sketch, slot);
    case TRAIT_CLAMP: return sketch->clamp.has_min || sketch->clamp.has_max;
    case KEY_CLAMP_MIN: return sketch->clamp.has_min ? sketch->clamp.min : -INFINITY;
    case KEY_CLAMP_MAX: return sketch->clamp.has_max ? sketch->clamp.max : INFINITY;
    case TRAIT_PADDED_BLOCKS: return sketch_is_padded(sketch);
    default: break;
    }
    const double value = sketch_get(sketch, id);
    return value != 0 ? value : key_default(id);
}

static void set_rank(struct sketch *sketch, int rank, struct rng *rng)
{
    const int old_first = first_slot(sketch);
    sketch_set_rank(sketch, rank);
    for (int slot = old_first - 1; slot >= first_slot(sketch); slot--)
        draw_outer_axis(sketch, slot, rng);
}

/* The zero point stands as far from the middle of the new type as it did in the old. */
static void move_zero(struct sketch *sketch, enum key key, refops_dtype from, refops_dtype to)
{
    const double zero = sketch_get(sketch, key) + middle_of(to) - middle_of(from);
    const double nearest = fmin(fmax(zero, dtype_of(to)->lowest), dtype_of(to)->highest);
    sketch_set(sketch, key, is_narrow_integer(to) ? nearest : 0);
}

/* Makes everything that depends on the dtypes follow them. */
static void follow_dtypes(struct sketch *sketch, const struct sketch *before, struct rng *rng)
{
    const refops_dtype dst = sketch_dst_dtype(sketch);
    if (sketch_is_integer(sketch) != sketch_is_integer(before)) {
        sketch->filter_dtype = sketch->bias_dtype = sketch->dst_dtype = 0;
        sketch->conv.quant.dst_scale = 0;
        if (sketch_is_integer(sketch))
            draw_quantisation(sketch, rng);
    } else if (sketch_is_integer(sketch)) {
        move_zero(sketch, KEY_SRC_ZERO, (refops_dtype)before->dtype, (refops_dtype)sketch->dtype);
        move_zero(sketch, KEY_FILTER_ZERO, sketch_filter_dtype(before),
                  sketch_filter_dtype(sketch));
        move_zero(sketch, KEY_DST_ZERO, sketch_dst_dtype(before), dst);
    }
    if (sketch_is_in_reals(sketch))
        draw_reals(sketch, rng);
    else if (sketch_is_in_reals(before) && sketch_is_scaled(sketch))
        draw_scales(sketch, rng);
    const refops_requant requant = sketch->conv.quant.requant;
    const bool has_real_values = sketch_is_in_reals(sketch) ||
                                 (sketch_is_scaled(sketch) && (requant == REFOPS_REQUANT_FLOAT ||
                                                               requant == REFOPS_REQUANT_FIXED));
    if (sketch_is_integer(sketch) && !has_real_values && fn_is_inexact(sketch->conv.act))
        sketch->conv.act = REFOPS_RELU;
    if (sketch->quant.a_scale != 0 && sketch->dtype != before->dtype)
        sketch->quant =
            draw_elemwise_quant(sketch->elemwise.fn, (refops_dtype)sketch->dtype, 0, rng);
    if (sketch_is_integer(sketch) && fn_is_inexact(sketch->elemwise.fn))
        sketch->elemwise.fn = fn_is_binary(sketch->elemwise.fn) ? REFOPS_ADD_RELU : REFOPS_RELU;
    if (trait_get(TRAIT_CLAMP, sketch, 0) != 0 &&
        sketch_dst_dtype(sketch) != sketch_dst_dtype(before))
        draw_clamp(sketch, rng);
}

static void set_scaled(struct sketch *sketch, bool scaled, struct rng *rng)
{
    if (!scaled)
        sketch->conv.quant.dst_scale = 0;
    else if (!sketch_is_scaled(sketch))
        draw_scales(sketch, rng);
}

static void set_real_scales(struct sketch *sketch, bool scaled, struct rng *rng)
{
    refops_quant *quant = &sketch->conv.quant;
    sketch->dst_dtype = sketch_dst_dtype(sketch);
    quant->src_scale = quant->filter_scale = quant->dst_scale = 0;
    sketch->per_channel = quant->dst_zero = 0;
    if (scaled)
        draw_scales(sketch, rng);
}

/* Integers get a float output or bias, and floats get integer weights. */
static void set_mixed(struct sketch *sketch, bool mixed, struct rng *rng)
{
    int64_t *const dtypes[] = {&sketch->filter_dtype, &sketch->bias_dtype, &sketch->dst_dtype};
    for (size_t i = 0; i < COUNT_OF(dtypes); i++)
        if (dtype_of((refops_dtype)*dtypes[i])->is_integer != sketch_is_integer(sketch))
            *dtypes[i] = 0;
    if (mixed && !sketch_is_integer(sketch))
        sketch->filter_dtype = REFOPS_I8;
    else if (mixed && sketch->bias && rng_percent(rng, 50))
        sketch->bias_dtype = REFOPS_F32;
    else if (mixed)
        sketch->dst_dtype = REFOPS_F32;
}

static void set_dtype(unsigned id, struct sketch *sketch, int64_t value, struct rng *rng)
{
    const struct sketch before = *sketch;
    if (id == TRAIT_SCALED && sketch_is_in_reals(sketch)) {
        set_real_scales(sketch, value, rng);
        return;
    }
    if (id == TRAIT_MIXED) {
        set_mixed(sketch, value, rng);
    } else if (id == TRAIT_SCALED) {
        sketch->dst_dtype = 0;
        set_scaled(sketch, value, rng);
    } else {
        sketch_set(sketch, id, (double)value);
    }
    if (id == KEY_DST_DTYPE && value && sketch_is_quantised(sketch) && !sketch_is_in_reals(sketch))
        set_scaled(sketch, value != REFOPS_I32 && value != REFOPS_I64, rng);
    follow_dtypes(sketch, &before, rng);
}

static void set_groups(struct sketch *sketch, int64_t groups)
{
    sketch->group_channels = ceil_div((int64_t)trait_get(TRAIT_CHANNELS, sketch, 0), groups);
    sketch->group_out_channels =
        ceil_div((int64_t)trait_get(TRAIT_OUT_CHANNELS, sketch, 0), groups);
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

/* Whole blocks lose their last channel. */
static void set_padded_blocks(struct sketch *sketch, bool padded)
{
    int64_t *const sizes[] = {&sketch->group_out_channels, &sketch->group_channels,
                              &sketch->groups};
    sketch->may_pad = padded;
    for (size_t i = 0; i < COUNT_OF(sizes) && padded && !sketch_is_padded(sketch); i++) {
        const int64_t whole = *sizes[i];
        *sizes[i] = max64(whole - 1, 1);
        if (!sketch_is_padded(sketch))
            *sizes[i] = whole;
    }
}

static void set_broadcast(struct sketch *sketch, bool broadcast)
{
    if (shape_count(&sketch->b) > shape_count(&sketch->a))
        sketch->a = sketch->b;
    sketch->b = broadcast ? (struct shape){1, {1}} : sketch->a;
}

/* An infinite bound is none. The other one moves out of the way. */
static void set_bound(refops_clamp *clamp, unsigned id, double bound)
{
    if (id == KEY_CLAMP_MIN) {
        clamp->has_min = isfinite(bound);
        clamp->min = bound;
        clamp->max = clamp->max < bound ? bound + 1 : clamp->max;
    } else {
        clamp->has_max = isfinite(bound);
        clamp->max = bound;
        clamp->min = clamp->min > bound ? bound - 1 : clamp->min;
    }
}

static void draw_function_parameters(struct sketch *sketch, refops_fn fn, struct rng *rng)
{
    static const float ALPHAS[] = {0, 0.1F, 0.25F, 1.5F};
    if (FUNCTIONS[fn].activation.alpha != 0)
        sketch_set(sketch, KEY_ALPHA, RNG_PICK(rng, ALPHAS));
    if (fn == REFOPS_CLAMP && sketch->op == REFOPS_ELEMWISE)
        draw_clamp(sketch, rng);
}

void trait_set(unsigned id, struct sketch *sketch, int slot, double real, struct rng *rng)
{
    if (id == KEY_CLAMP_MIN || id == KEY_CLAMP_MAX) {
        set_bound(&sketch->clamp, id, real);
        return;
    }
    const int64_t value = (int64_t)real;
    switch (id) {
    case TRAIT_RANK: set_rank(sketch, (int)min64(value, SLOT_COUNT), rng); return;
    case KEY_DTYPE:
    case KEY_FILTER_DTYPE:
    case KEY_DST_DTYPE:
    case TRAIT_MIXED:
    case TRAIT_SCALED: set_dtype(id, sketch, value, rng); return;
    case KEY_BIAS_DTYPE:
        if (value && dtype_of((refops_dtype)value)->is_integer != sketch_is_integer(sketch)) {
            set_dtype(id, sketch, value, rng);
            return;
        }
        break;
    case TRAIT_BROADCAST: set_broadcast(sketch, value); return;
    case TRAIT_DEPTHWISE: set_depthwise(sketch, value, rng); return;
    case KEY_CHANNELS: /* as an addition to format 1, these two only say that blocks are padded */
    case KEY_OUT_CHANNELS:
    case TRAIT_PADDED_BLOCKS: set_padded_blocks(sketch, value); return;
    case KEY_GROUPS: set_groups(sketch, value); return;
    case TRAIT_CHANNELS: set_channels(sketch, &sketch->group_channels, value, rng); return;
    case TRAIT_OUT_CHANNELS: set_channels(sketch, &sketch->group_out_channels, value, rng); return;
    case TRAIT_OUT_SIZE: sketch_set_output(sketch, slot, value, rng_between(rng, 0, 59)); return;
    case TRAIT_CLAMP:
        sketch->clamp = (refops_clamp){0};
        if (value)
            draw_clamp(sketch, rng);
        return;
    case KEY_AXES: /* `a` gains those that it lacks */
        for (struct shape *a = &sketch->a; value >> a->rank; a->rank++)
            a->size[a->rank] = a->rank < 5 ? rng_between(rng, 2, 5) : 1;
        break;
    case KEY_FN:
        if (!fn_is_binary(sketch->elemwise.fn))
            sketch->b = sketch->a;
        draw_function_parameters(sketch, (refops_fn)value, rng);
        if (sketch->quant.a_scale != 0)
            sketch->quant = draw_elemwise_quant((refops_fn)value, (refops_dtype)sketch->dtype,
                                                sketch->quant.a_scale, rng);
        break;
    case KEY_A_SCALE:
        if (real != 0)
            sketch->quant = draw_elemwise_quant(sketch->elemwise.fn, (refops_dtype)sketch->dtype,
                                                (float)real, rng);
        break;
    case KEY_ACT: draw_function_parameters(sketch, (refops_fn)value, rng); break;
    default: break;
    }
    int64_t *size = size_of(id, sketch, slot);
    if (size)
        *size = value;
    else
        sketch_set(sketch, id, real);
}
