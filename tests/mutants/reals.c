/* A convolution of 8-bit floats, or of integers beside floats. It sums in f32, in int64 or as an
 * fp8 matrix unit does, scales in f32, and converts by searching the type's 127 sizes. */
#include "kernel.h"

#include <math.h>

struct fp8 {
    refops_dtype dtype;
    int fraction_bits, bias;
    int largest, nan; /* their bits; those of e5m2's infinity lie between */
};

static const struct fp8 FP8[] = {{REFOPS_F8E4M3, 3, 7, 0x7e, 0x7f},
                                 {REFOPS_F8E5M2, 2, 15, 0x7b, 0x7e},
                                 {REFOPS_F8E4M3FNUZ, 3, 8, 0x7f, 0x80},
                                 {REFOPS_F8E5M2FNUZ, 2, 16, 0x7f, 0x80}};

static const struct fp8 *fp8_of(const refops_tensor *tensor)
{
    for (int i = 0; tensor && i < 4; i++)
        if (FP8[i].dtype == tensor->dtype)
            return &FP8[i];
    return NULL;
}

static bool holds_integers(const refops_tensor *tensor)
{
    return tensor && !fp8_of(tensor) && !is_float(tensor->dtype);
}

bool is_in_reals(const refops_call *call)
{
    const refops_tensor *const all[] = {call->src,      call->filter,      call->bias,
                                        call->residual, call->dst,         call->dst_grad,
                                        call->src_grad, call->filter_grad, call->a};
    int floats = 0, integers = 0;
    for (size_t i = 0; i < sizeof all / sizeof(const refops_tensor *); i++) {
        if (fp8_of(all[i]))
            return true;
        integers += holds_integers(all[i]);
        floats += all[i] && !holds_integers(all[i]);
    }
    return floats && integers;
}

/* Bits beyond the largest count on as if they were numbers. */
static double size_of(const struct fp8 *type, int bits)
{
    const int exponent = bits >> type->fraction_bits, one = 1 << type->fraction_bits;
    return ldexp(bits % one + (exponent ? one : 0),
                 (exponent ? exponent : 1) - type->bias - type->fraction_bits);
}

static double decode(const struct job *job, const struct fp8 *type, int byte)
{
    if (job->mutation == FNUZ_AS_OCP && type->nan == 0x80)
        type -= 2;
    const int bits = byte & 0x7f;
    double size = size_of(type, bits);
    if (bits > type->largest || byte == type->nan)
        size = type->dtype == REFOPS_F8E5M2 && bits == 0x7c ? INFINITY : NAN;
    if (job->mutation == FP8_FLUSHED && bits >> type->fraction_bits == 0)
        size *= 0;
    return byte & 0x80 ? -size : size;
}

static int encode(const struct job *job, const struct fp8 *type, double x)
{
    const refops_options *options = job->call->options;
    const refops_round rule = job->mutation == FP8_TRUNCATES ? REFOPS_ROUND_ZERO : options->round;
    if (isnan(x))
        return type->nan;
    int bits = 0;
    while (bits < type->largest && size_of(type, bits + 1) <= fabs(x))
        bits++;
    const double below = size_of(type, bits), step = size_of(type, bits + 1) - below;
    const double steps = copysign(bits + fmin((fabs(x) - below) / step, 0.75), x);
    bits = isinf(x) ? type->largest + 1 : (int)fabs(round_whole(rule, steps));
    if (options->saturate || job->mutation == FP8_SATURATES)
        bits = bits > type->largest ? type->largest : bits;
    if (bits > type->largest && type->dtype != REFOPS_F8E5M2)
        return type->nan;
    return signbit(x) && (bits || type->nan != 0x80) ? bits | 0x80 : bits;
}

static refops_tensor as_bytes(const refops_tensor *tensor)
{
    refops_tensor bytes = *tensor;
    bytes.dtype = fp8_of(tensor) ? REFOPS_U8 : tensor->dtype;
    return bytes;
}

static struct array load_all(struct job *job, const refops_tensor *tensor, struct array array)
{
    const refops_tensor bytes = as_bytes(tensor);
    array_load(job, &bytes, array);
    for (int64_t i = 0; fp8_of(tensor) && i < array.count; i++)
        array.values[i] = decode(job, fp8_of(tensor), (int)array.values[i]);
    return array;
}

static double load_bias(const struct job *job, int64_t channel)
{
    const refops_tensor *bias = job->call->bias;
    if (!bias)
        return 0;
    const refops_tensor bytes = as_bytes(bias);
    const double x = load(&bytes, position_offset(bias, channel));
    return fp8_of(bias) ? decode(job, fp8_of(bias), (int)x) : x;
}

/* The products of one output, as they come. */
struct adder {
    int bits; /* of a matrix unit; 0 for f32 */
    double total;
    int count, exponent;
    double block[32];
};

static double cut(double x, int exponent, int bits)
{
    return ldexp(trunc(ldexp(x, bits - 1 - exponent)), exponent + 1 - bits);
}

static void add_block(struct adder *adder)
{
    int exponent = adder->exponent;
    if (adder->total != 0 && isfinite(adder->total) && ilogb(adder->total) > exponent)
        exponent = ilogb(adder->total);
    double sum = cut(adder->total, exponent, adder->bits);
    for (int i = 0; i < adder->count; i++)
        sum += cut(adder->block[i], exponent, adder->bits);
    adder->total = sum != 0 && isfinite(sum) ? cut(sum, ilogb(sum), adder->bits) : sum;
    adder->count = 0;
    adder->exponent = -100;
}

static int exponent_field(const refops_tensor *tensor, double x)
{
    return (int)fmax(ilogb(x), 1 - fp8_of(tensor)->bias);
}

static void add_product(const refops_call *call, struct adder *adder, double x, double w)
{
    if (!adder->bits) {
        adder->total =
            holds_integers(call->src) ? adder->total + x * w : (float)(adder->total + x * w);
        return;
    }
    if (x * w != 0 && isfinite(x * w))
        adder->exponent = (int)fmax(adder->exponent,
                                    exponent_field(call->src, x) + exponent_field(call->filter, w));
    adder->block[adder->count++] = x * w;
    if (adder->count == 32)
        add_block(adder);
}

static double sum_products(const struct job *job, struct array src, struct array filter, int64_t n,
                           int64_t oc, const int64_t *at)
{
    const refops_call *call = job->call;
    const refops_quant *quant = &call->conv->quant;
    const int64_t first = oc / (filter.size[0] / job->geometry->groups) * filter.size[1];
    const double zero = job->mutation == WEIGHTS_UNCENTRED ? 0
                        : quant->filter_zeros              ? quant->filter_zeros[oc]
                                                           : quant->filter_zero;
    struct adder adder = {.exponent = -100};
    if (fp8_of(call->src) && fp8_of(call->filter))
        adder.bits = job->mutation == SUM_IN_14_BITS ? 14 : call->options->acc_bits;
    int64_t tap[3] = {0}, input[3];
    do {
        const bool inside = find_input(job->geometry->conv, at, tap, input);
        int64_t place[3];
        for (int i = 0; i < 3; i++)
            place[i] = call->conv->flip ? filter.size[2 + i] - 1 - tap[i] : tap[i];
        for (int64_t ic = 0; ic < filter.size[1]; ic++)
            add_product(call, &adder,
                        inside ? *array_at(src, n, first + ic, input) - quant->src_zero : 0,
                        *array_at(filter, oc, ic, place) - zero);
    } while (next_position(tap, filter.size + 2));
    if (adder.bits)
        add_block(&adder);
    return adder.total;
}

/* In the output's stored units, but not yet rounded. */
static double finish(const struct job *job, int64_t oc, double sum, double residual)
{
    const refops_call *call = job->call;
    const refops_quant *quant = &call->conv->quant;
    const float scale =
        quant->src_scale * (quant->filter_scales
                                ? quant->filter_scales[job->mutation == ONE_WEIGHT_SCALE ? 0 : oc]
                                : quant->filter_scale);
    const double bias = load_bias(job, oc);
    const bool is_early = holds_integers(call->bias) || job->mutation == BIAS_SCALED;
    sum += (is_early ? bias : 0) + (holds_integers(call->residual) ? residual : 0);
    float y = (float)sum * scale + (float)(is_early ? 0 : bias);
    y += (float)(holds_integers(call->residual) ? 0 : residual);
    y = (float)activate(job, call->conv->act, y);
    if (quant->dst_scale != 0)
        y *= job->mutation == SCALE_INVERTED ? quant->dst_scale : 1 / quant->dst_scale;
    return apply_clamp(job, &call->conv->clamp, quant->dst_zero ? y + (float)quant->dst_zero : y);
}

void run_conv_in_reals(struct job *job)
{
    const refops_call *call = job->call;
    const refops_geometry *g = job->geometry;
    const refops_axis *d = &g->conv[0], *h = &g->conv[1], *w = &g->conv[2];
    const struct array src = load_all(
        job, call->src, array_new(job, g->batch, g->src_channels, d->input, h->input, w->input));
    const struct array filter = load_all(
        job, call->filter,
        array_new(job, g->dst_channels, g->src_channels / g->groups, d->taps, h->taps, w->taps));
    const struct array dst =
        array_new(job, g->batch, g->dst_channels, d->output, h->output, w->output);
    if (call->residual)
        load_all(job, call->residual, dst);
    for (int64_t plane = 0; plane < g->batch * g->dst_channels; plane++) {
        const int64_t n = plane / g->dst_channels, oc = plane % g->dst_channels;
        int64_t at[3] = {0};
        do {
            double *y = array_at(dst, n, oc, at);
            *y = finish(job, oc, sum_products(job, src, filter, n, oc, at), *y);
            if (fp8_of(call->dst))
                *y = encode(job, fp8_of(call->dst), *y);
            else if (holds_integers(call->dst))
                *y = isnan(*y) ? 0 : round_whole(call->options->round, *y);
        } while (next_position(at, dst.size + 2));
    }
    const refops_tensor bytes = as_bytes(call->dst);
    array_store(job, dst, &bytes);
}
