#include "scalar.h"

#include "common/element.h"
#include "output.h"

double scalar_comparable(const refops_call *call, double x)
{
    return isnan(x) && call->options->nan == REFOPS_NAN_IGNORE ? -INFINITY : x;
}

/* All but relu, which obeys `nan`. */
static double activation(const refops_conv_params *conv, double x)
{
    switch (conv->act) {
    case REFOPS_SIGMOID: return 1 / (1 + exp(-x));
    case REFOPS_TANH: return tanh(x);
    case REFOPS_HSWISH: return x * fmin(fmax(x + 3, 0), 6) / 6;
    case REFOPS_SILU: return x / (1 + exp(-x));
    case REFOPS_GELU: return x * erfc(-x / sqrt(2)) / 2;
    case REFOPS_LEAKY_RELU: return x > 0 ? x : x * conv->alpha;
    default: return x;
    }
}

float scalar_activate(const refops_call *call, float x)
{
    if (call->conv->act == REFOPS_RELU)
        return scalar_comparable(call, x) < 0 ? 0 : x;
    return (float)activation(call->conv, x);
}

static double to_integer(double x, refops_round rule)
{
    switch (rule) {
    case REFOPS_ROUND_AWAY: return round(x);
    case REFOPS_ROUND_UP: return x - floor(x) == 0.5 ? ceil(x) : round(x);
    case REFOPS_ROUND_ZERO: return trunc(x);
    default: return nearbyint(x);
    }
}

static int64_t shift_ties_up(int64_t x, int bits)
{
    return bits ? ((x >> (bits - 1)) + 1) >> 1 : x;
}

static int64_t scale_fixed_point(const refops_quant *quant, int64_t oc, int64_t sum)
{
    const int64_t product = sum * quant->multipliers[oc];
    const int shift = quant->shifts[oc];
    if (quant->requant == REFOPS_REQUANT_FIXED_SINGLE || shift >= 0)
        return shift_ties_up(product, 31 - shift);
    const int64_t high = shift_ties_up(product, 31);
    return high < 0 ? -shift_ties_up(-high, -shift) : shift_ties_up(high, -shift);
}

double scalar_requantise(const refops_call *call, int64_t oc, int64_t sum)
{
    const refops_quant *quant = &call->conv->quant;
    const refops_fn act = call->conv->act;
    double y = (double)sum;
    if (quant->multipliers) {
        y = (double)scale_fixed_point(quant, oc, sum);
    } else if (quant->dst_scale != 0) {
        y *= real_scale(quant, oc);
        if (act != REFOPS_IDENTITY && act != REFOPS_RELU)
            y = activation(call->conv, y * quant->dst_scale) / quant->dst_scale;
        y = to_integer(y, call->options->round);
    }
    if (act == REFOPS_RELU)
        y = fmax(y, 0);
    const struct bounds all = dtype_bounds(call->dst->dtype);
    return fmin(fmax(y + quant->dst_zero, all.min), all.max);
}

/* To a value of the 16-bit dtype, or past its largest, by a rule that store_float lacks. */
static double to_16_bits(double x, refops_dtype dtype, refops_round rule)
{
    if (x == 0 || !isfinite(x))
        return x;
    const int is_f16 = dtype == REFOPS_F16;
    const double binade = fmax(ldexp(1, ilogb(x)), is_f16 ? 0x1p-14 : 0x1p-126);
    const double spacing = binade * (is_f16 ? 0x1p-10 : 0x1p-7);
    const double largest = is_f16 ? 0x1.ffcp15 : 0x1.fep127;
    const double rounded = to_integer(x / spacing, rule) * spacing;
    return rule == REFOPS_ROUND_ZERO ? fmin(fmax(rounded, -largest), largest) : rounded;
}

void scalar_store(const refops_call *call, const refops_clamp *clamp, int64_t offset, double x)
{
    const refops_dtype dtype = call->dst->dtype;
    const refops_round rule = call->options->round;
    if (!is_float(dtype))
        x = to_integer(x, rule);
    else if (dtype != REFOPS_F32 && rule != REFOPS_ROUND_EVEN)
        x = to_16_bits(x, dtype, rule);

    if (clamp->has_min || clamp->has_max) {
        const struct bounds bounds = clamp_bounds(dtype, clamp);
        x = scalar_comparable(call, x);
        x = x < bounds.min ? bounds.min : x > bounds.max ? bounds.max : x;
    }
    if (is_float(dtype))
        store_float(call->dst, offset, (float)x);
    else
        store_integer(call->dst, offset, (int64_t)x);
}
