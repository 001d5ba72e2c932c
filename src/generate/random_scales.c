#include "generate/random_scales.h"

#include "case/values.h"
#include "generate/dimension.h"

#include <math.h>

/* How many values generated integers spread over. */
static int32_t spread_of(refops_dtype dtype)
{
    const struct dtype *type = dtype_of(dtype);
    return is_narrow_integer(dtype) ? (int32_t)(type->highest - type->lowest + 1) : 256;
}

int32_t middle_of(refops_dtype dtype)
{
    return is_narrow_integer(dtype) ? (int32_t)dtype_of(dtype)->lowest + spread_of(dtype) / 2 : 0;
}

static int32_t draw_zero_point(refops_dtype dtype, int percent, struct rng *rng)
{
    if (!is_narrow_integer(dtype) || !rng_percent(rng, percent))
        return 0;
    const int64_t half = spread_of(dtype) / 2, near = min64(20, half - 1);
    return middle_of(dtype) + (int32_t)(rng_percent(rng, 80) ? rng_between(rng, -near, near)
                                                             : rng_between(rng, -half, half - 1));
}

/* Of a uniform value less its zero point. */
static double operand_mean(refops_dtype dtype, int64_t zero)
{
    return middle_of(dtype) - 0.5 - (double)zero;
}

static double operand_variance(refops_dtype dtype)
{
    return (double)spread_of(dtype) * spread_of(dtype) / 12;
}

/* log2 of the root mean square of an integer convolution's sums, rounded down. */
static int sum_exponent(const struct sketch *sketch)
{
    const double x_variance = operand_variance((refops_dtype)sketch->dtype);
    const double w_variance = operand_variance(sketch_filter_dtype(sketch));
    const double x = operand_mean((refops_dtype)sketch->dtype, sketch->conv.quant.src_zero);
    const double w = operand_mean(sketch_filter_dtype(sketch), sketch->conv.quant.filter_zero);
    double terms = (double)sketch->group_channels;
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        const refops_axis *axis = &sketch->kernel.axis[slot];
        const int64_t taps = ceil_div(axis->taps, sketch_is_transposed(sketch) ? axis->stride : 1);
        terms *= (double)min64(taps, sketch->size[slot]);
    }
    const double mean_square =
        terms * (x_variance + x * x) * (w_variance + w * w) + terms * (terms - 1) * x * w * x * w;
    return ilogb(mean_square) / 2;
}

/* The same for any convolution, whose generated floats are about 1 and make sums of about 1. */
static int spread_exponent(const struct sketch *sketch)
{
    if (sketch_is_integer(sketch))
        return sum_exponent(sketch);
    if (!dtype_of(sketch_filter_dtype(sketch))->is_integer)
        return 0;
    double terms = (double)sketch->group_channels;
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        terms *= (double)min64(sketch->kernel.axis[slot].taps, sketch->size[slot]);
    return ilogb(terms * operand_variance(sketch_filter_dtype(sketch))) / 2;
}

/* Real values spread by about 1. Most scales are powers of two, which keep exact data exact. */
static void draw_real_scales(struct sketch *sketch, struct rng *rng)
{
    static const float FRACTIONS[] = {1, 1, 1, 1, 1.1F, 1.5F, 1.7F};
    refops_quant *quant = &sketch->conv.quant;
    struct scaled {
        float *scale;
        const struct dtype *type;
    } const src = {&quant->src_scale, dtype_of((refops_dtype)sketch->dtype)},
            filter = {&quant->filter_scale, dtype_of(sketch_filter_dtype(sketch))},
            dst = {&quant->dst_scale, dtype_of(sketch_dst_dtype(sketch))};
    const enum role output = OPS[sketch->op].output;
    const struct scaled x = output == ROLE_SRC_GRAD ? dst : src;
    const struct scaled w = output == ROLE_FILTER_GRAD ? dst : filter;
    const struct scaled y = output == ROLE_SRC_GRAD      ? src
                            : output == ROLE_FILTER_GRAD ? filter
                                                         : dst;

    const int shift = x.type->bytes == 1 ? (int)rng_between(rng, -6, 2) : 0;
    *x.scale = x.type->bytes == 1 ? ldexpf(RNG_PICK(rng, FRACTIONS), shift) : 0;
    *w.scale = *y.scale = 0;
    if (w.type->bytes == 1 || x.type->bytes == 1)
        *w.scale = ldexpf(RNG_PICK(rng, FRACTIONS),
                          (int)rng_between(rng, 0, 1) - shift - spread_exponent(sketch));
    if (y.type->bytes == 1) /* at times so small that the ends of the type are passed */
        *y.scale =
            ldexpf(RNG_PICK(rng, FRACTIONS), (int)rng_between(rng, 1, 4) - ilogb(y.type->highest));
}

void draw_reals(struct sketch *sketch, struct rng *rng)
{
    refops_quant *quant = &sketch->conv.quant;
    const refops_dtype filter = sketch_filter_dtype(sketch);
    const bool is_forward = op_is(sketch->op, OP_FORWARD);
    if (sketch_is_mixed(sketch) ? !is_forward : rng_percent(rng, 40))
        return;
    if (!sketch_is_integer(sketch))
        quant->filter_zero = draw_zero_point(filter, filter == REFOPS_U8 ? 90 : 20, rng);
    quant->dst_zero = draw_zero_point(sketch_dst_dtype(sketch), 65, rng);
    draw_real_scales(sketch, rng);
    sketch->per_channel = is_forward && quant->filter_scale != 0 && rng_percent(rng, 40);
}

void draw_scales(struct sketch *sketch, struct rng *rng)
{
    if (sketch_is_in_reals(sketch)) {
        draw_real_scales(sketch, rng);
        return;
    }
    static const float SCALES[] = {1, 1, 0.5F, 0.25F, 0.1F, 0.02F, 0.0078125F, 0.037F};
    static const float FRACTIONS[] = {1, 1, 1, 1.1F, 1.25F, 1.3F, 1.5F, 1.7F, 1.9F};
    refops_quant *quant = &sketch->conv.quant;
    quant->src_scale = RNG_PICK(rng, SCALES);
    quant->filter_scale = RNG_PICK(rng, SCALES);
    const float product = quant->src_scale * quant->filter_scale;
    const float fraction = RNG_PICK(rng, FRACTIONS);
    /* The sums spread over 17 to 64 steps of an 8-bit output, and as much more of a wider one. */
    const int finer = (sketch->dst_dtype ? sketch->dst_dtype : sketch->dtype) == REFOPS_I16 ? 8 : 0;
    quant->dst_scale = ldexpf(product * fraction, sum_exponent(sketch) - 5 - finer);
    /* Before such an activation it is the real values that must spread, by 1 to 4. */
    if (fn_is_inexact(sketch->conv.act)) {
        quant->src_scale = ldexpf(fraction / quant->filter_scale, -sum_exponent(sketch));
        quant->dst_scale = ldexpf(fraction, (sketch->conv.act == REFOPS_HSWISH ? -5 : -7) - finer);
    }
}

void follow_sums(struct sketch *sketch, const struct sketch *before)
{
    if (!sketch_is_scaled(sketch) || !sketch_is_scaled(before))
        return;
    if (sketch_is_in_reals(sketch)) {
        float *scale = &sketch->conv.quant.filter_scale;
        *scale = ldexpf(*scale, spread_exponent(before) - spread_exponent(sketch));
        return;
    }
    const int growth = sum_exponent(sketch) - sum_exponent(before);
    sketch->conv.quant.dst_scale *=
        (float)spread_of(sketch_dst_dtype(before)) / (float)spread_of(sketch_dst_dtype(sketch));
    if (fn_is_inexact(sketch->conv.act))
        sketch->conv.quant.src_scale = ldexpf(sketch->conv.quant.src_scale, -growth);
    else
        sketch->conv.quant.dst_scale = ldexpf(sketch->conv.quant.dst_scale, growth);
}

void draw_quantisation(struct sketch *sketch, struct rng *rng)
{
    const refops_dtype dtype = (refops_dtype)sketch->dtype;
    sketch_set(sketch, KEY_SRC_ZERO, draw_zero_point(dtype, dtype == REFOPS_U8 ? 80 : 50, rng));
    if (!sketch_is_quantised(sketch))
        return;
    sketch->filter_dtype = dtype == REFOPS_U8 && rng_percent(rng, 65) ? REFOPS_I8 : 0;
    const refops_dtype filter = sketch_filter_dtype(sketch);
    sketch->conv.quant.filter_zero = draw_zero_point(filter, filter == REFOPS_U8 ? 90 : 20, rng);
    sketch->conv.quant.dst_scale = 0;
    sketch->dst_dtype = sketch->bias_dtype = 0;
    if (!sketch_pools(sketch) && rng_percent(rng, 30))
        return;
    draw_scales(sketch, rng);
    if (rng_percent(rng, 15))
        sketch->dst_dtype = dtype == REFOPS_U8 ? REFOPS_I8 : REFOPS_U8;
    sketch->conv.quant.dst_zero = draw_zero_point(sketch_dst_dtype(sketch), 65, rng);
    sketch->per_channel = rng_percent(rng, 40);
    if (rng_percent(rng, 25))
        sketch->conv.quant.requant =
            (refops_requant)rng_between(rng, REFOPS_REQUANT_FIXED, REFOPS_REQUANT_FIXED_DOUBLE);
}

refops_elemwise_quant draw_elemwise_quant(refops_fn fn, refops_dtype dtype, float a_scale,
                                          struct rng *rng)
{
    static const float RATIOS[] = {1, 1, 0.5F, 2, 0.3F, 1.37F, 0.011F, 5.9F};
    static const float FRACTIONS[] = {1, 1, 2, 0.5F, 0.77F, 1.1F, 1.3F, 1.9F};
    /* Unless that is given, the real values reach 2 to 8, where activations bend. */
    const float half = (float)spread_of(dtype) / 2;
    refops_elemwise_quant quant = {.a_scale = a_scale != 0 ? a_scale
                                                           : 4 / half * RNG_PICK(rng, FRACTIONS)};
    quant.b_scale = quant.a_scale * RNG_PICK(rng, RATIOS);
    quant.dst_scale = fn_is_binary(fn) ? fmaxf(quant.a_scale, quant.b_scale) : quant.a_scale;
    if (fn == REFOPS_MUL)
        quant.dst_scale = quant.a_scale * quant.b_scale * half / 2;
    else if (fn_is_inexact(fn) && rng_percent(rng, 50))
        quant.dst_scale = 1 / half;
    quant.dst_scale *= RNG_PICK(rng, FRACTIONS);
    /* A product of two i16 fits i32 only if they are near their zero points. */
    const int percent = dtype == REFOPS_I16 && (fn == REFOPS_MUL || fn == REFOPS_PRELU) ? 0 : 70;
    quant.a_zero = draw_zero_point(dtype, percent, rng);
    quant.b_zero = draw_zero_point(dtype, percent, rng);
    quant.dst_zero = draw_zero_point(dtype, 70, rng);
    if (rng_percent(rng, 25) && !fn_is_inexact(fn))
        quant.requant =
            (refops_requant)rng_between(rng, REFOPS_REQUANT_FIXED, REFOPS_REQUANT_FIXED_DOUBLE);
    return quant;
}
