#include "numeric/requantise.h"

#include "core/integer.h"
#include "core/names.h"
#include "core/reserved.h"
#include "numeric/activation.h"
#include "numeric/margins.h"
#include "numeric/scaled_sum.h"

#include <inttypes.h>
#include <math.h>

/* So that sum * src_scale * filter_scale stays finite in f32. */
static const double LARGEST_SCALE = 0x1p40;

bool quant_is_fixed_point(const refops_quant *quant)
{
    return quant->requant == REFOPS_REQUANT_FIXED_SINGLE ||
           quant->requant == REFOPS_REQUANT_FIXED_DOUBLE;
}

bool quant_is_scaled(const refops_quant *quant)
{
    return quant->dst_scale != 0 || quant->multipliers;
}

double quant_input_scale(const refops_quant *quant, int64_t channel)
{
    return (double)quant->src_scale *
           (quant->filter_scales ? quant->filter_scales[channel] : quant->filter_scale);
}

struct fixed_scale quant_fixed_scale(const refops_quant *quant, int64_t channel)
{
    if (quant->multipliers)
        return (struct fixed_scale){quant->multipliers[channel], quant->shifts[channel]};
    int shift = 0;
    const double fraction = frexp(quant_input_scale(quant, channel) / quant->dst_scale, &shift);
    double multiplier = round_to_integer(fraction * 0x1p31, TIES_AWAY);
    if (multiplier == 0x1p31) {
        multiplier /= 2;
        shift++;
    }
    return shift < -31 ? (struct fixed_scale){0, 0}
                       : (struct fixed_scale){(int32_t)multiplier, shift};
}

int64_t short_multiplier(struct fixed_scale scale)
{
    return min64(((int64_t)scale.multiplier + (1 << 15)) >> 16, INT16_MAX);
}

refops_status check_scale(const char *key, float scale, refops_error *error)
{
    if (scale >= 0 && scale <= LARGEST_SCALE)
        return REFOPS_OK;
    return bad_input(error, "%s: %g; a scale must be positive and at most 2^40", key, scale);
}

static refops_status check_channel(const refops_quant *quant, const struct dtype *sums,
                                   int64_t channel, refops_error *error)
{
    if (quant->filter_scales && check_scale("filter_scale", quant->filter_scales[channel], error))
        return REFOPS_BAD_INPUT;
    if (!quant_is_fixed_point(quant))
        return REFOPS_OK;
    const struct fixed_scale scale = quant_fixed_scale(quant, channel);
    if (scale.multiplier < 0)
        return bad_input(error, "multiplier: %" PRId32 " in channel %" PRId64 " is negative",
                         scale.multiplier, channel);
    const int most = sums->id == REFOPS_I64 ? 14 : 30;
    if (scale.shift < -31 || scale.shift > most)
        return bad_input(error, "shift: %" PRId32 " in channel %" PRId64 "; it must be -31 to %d",
                         scale.shift, channel, most);
    return REFOPS_OK;
}

refops_status quant_resolve(refops_quant *quant, refops_fn act, const struct dtype *sums,
                            int64_t channels, refops_error *error)
{
    if (!reserved_is_zero(quant->reserved, sizeof quant->reserved))
        return reserved_error("quant", error);
    if (check_named("requant", (int)quant->requant, (struct names){.list = REQUANT_NAMES}, error) ||
        check_scale("src_scale", quant->src_scale, error) ||
        check_scale("filter_scale", quant->filter_scale, error) ||
        check_scale("dst_scale", quant->dst_scale, error))
        return REFOPS_BAD_INPUT;
    if (!quant->multipliers != !quant->shifts)
        return bad_input(error, "multiplier and shift: give both, or neither");
    if (quant->multipliers && !quant_is_fixed_point(quant))
        return bad_input(error, "multiplier: it needs requant=fixed_single or fixed_double");
    if (quant_is_fixed_point(quant) && !quant_is_scaled(quant))
        return bad_input(error, "requant: %s needs multiplier and shift, or dst_scale",
                         REQUANT_NAMES[quant->requant]);
    if (fn_is_inexact(act) && (quant_is_fixed_point(quant) || !quant_is_scaled(quant)))
        return bad_input(error,
                         "act: %s of an integer sum needs dst_scale, and requant=float, fixed or "
                         "exact; otherwise only identity and relu apply",
                         FUNCTIONS[act].name);

    quant->src_scale = quant->src_scale != 0 ? quant->src_scale : 1;
    quant->filter_scale = quant->filter_scale != 0 ? quant->filter_scale : 1;
    const int64_t distinct = quant->filter_scales || quant->multipliers ? channels : 1;
    for (int64_t channel = 0; channel < distinct; channel++)
        if (check_channel(quant, sums, channel, error))
            return REFOPS_BAD_INPUT;
    return REFOPS_OK;
}

/* x / 2^bits to nearest, ties toward +inf. */
static int64_t shift_ties_up(int64_t x, int bits)
{
    const int64_t divisor = (int64_t)1 << bits;
    return floor_div(x + divisor / 2, divisor);
}

/* TFLite's and CMSIS-NN's arithmetic: x * M * 2^(s - 31), in one rounding or in two. */
static struct result scale_fixed_point(const refops_quant *quant, int64_t channel, int64_t x,
                                       struct trace *trace)
{
    const struct fixed_scale scale = quant_fixed_scale(quant, channel);
    trace_step(trace, "M = multiplier", scale.multiplier);
    trace_step(trace, "s = shift", scale.shift);
    if (quant->requant == REFOPS_REQUANT_FIXED_SINGLE) {
        const int64_t y = shift_ties_up(x * scale.multiplier, 31 - scale.shift);
        trace_step(trace, "y = x * M / 2^(31 - s), ties up", (double)y);
        return result_single((double)y);
    }
    const int64_t raised = x * ((int64_t)1 << max64(scale.shift, 0));
    if (raised < INT32_MIN || raised > INT32_MAX)
        return (struct result){.fault = FAULT_SHIFT_OVERFLOW};
    const int64_t high = shift_ties_up(raised * scale.multiplier, 31);
    const int64_t size = shift_ties_up(max64(high, -high), (int)max64(-scale.shift, 0));
    const int64_t y = high < 0 ? -size : size;
    trace_step(trace, "h = x * 2^max(s, 0) * M / 2^31, ties up", (double)high);
    trace_step(trace, "y = h / 2^max(-s, 0), ties away", (double)y);
    return result_single((double)y);
}

/* Their arithmetic for an i64 sum, which rounds once whichever the other does. */
static struct result scale_wide_sum(const refops_quant *quant, int64_t channel, int64_t x,
                                    struct trace *trace)
{
    const struct fixed_scale scale = quant_fixed_scale(quant, channel);
    const int64_t y = shift_ties_up(x * short_multiplier(scale), 15 - scale.shift);
    trace_step(trace, "M = multiplier", scale.multiplier);
    trace_step(trace, "s = shift", scale.shift);
    trace_step(trace, "R = min(M / 2^16, 32767), ties up", (double)short_multiplier(scale));
    trace_step(trace, "y = x * R / 2^(15 - s), ties up", (double)y);
    if (y < INT32_MIN || y > INT32_MAX)
        return (struct result){.fault = FAULT_WIDE_OVERFLOW};
    return result_single((double)y);
}

static struct range round_range(const struct numerics *numerics, struct range real)
{
    return range_between(round_to_integer(real.lo, end_rounding(numerics, false)),
                         round_to_integer(real.hi, end_rounding(numerics, true)));
}

/* act on an interval in output units, with the roundings of the scaling that follows it. */
static struct range activate_scaled(const struct numerics *numerics, const refops_quant *quant,
                                    struct act act, struct range v)
{
    if (!fn_is_inexact(act.fn)) /* requantise applies relu */
        return v;
    const double unit = quant->dst_scale, zero = fabs((double)quant->dst_zero);
    const struct range y = activation_range(numerics, act, range_between(v.lo * unit, v.hi * unit));
    return range_between(y.lo / unit - SCALING_ERROR * (fabs(y.lo) / unit + zero),
                         y.hi / unit + SCALING_ERROR * (fabs(y.hi) / unit + zero));
}

/* MegEngine's steps, each rounded to f32. */
static struct result scale_sequential(const struct numerics *numerics, const refops_quant *quant,
                                      struct act act, int64_t channel, double x,
                                      struct trace *trace)
{
    const float m = (float)quant_input_scale(quant, channel);
    const float v = (float)x * m;
    const float q = (float)activation_sequential(act, v) / quant->dst_scale;
    trace_step(trace, "m = f32(src_scale * filter_scale)", m);
    trace_step(trace, "v = f32(f32(x) * m)", v);
    trace_step(trace, "q = f32(act(v) / dst_scale)", q);
    struct result y = result_single(round_to_integer(q, numerics->round));
    trace_step(trace, "y = round(q)", y.value);
    if (fn_is_inexact(act.fn) && !FUNCTIONS[act.fn].activation.steps_are_portable) {
        const struct range real =
            activate_scaled(numerics, quant, act, range_of((double)v / quant->dst_scale));
        y.stored = range_join(y.stored, round_range(numerics, real));
    }
    return y;
}

/* act(real) / dst_scale, rounded. A kernel's value of that quotient, before the activation, may be
 * anywhere in `near`. */
static struct result round_real(const struct numerics *numerics, const refops_quant *quant,
                                struct act act, struct pair real, struct range near)
{
    struct result y = result_single(round_scaled(real, act, quant->dst_scale, numerics->round));
    if (numerics->any_tie)
        y.stored = range_between(round_scaled(real, act, quant->dst_scale, TIES_DOWN),
                                 round_scaled(real, act, quant->dst_scale, TIES_UP));
    if (quant->requant != REFOPS_REQUANT_EXACT)
        y.stored = range_join(y.stored,
                              round_range(numerics, activate_scaled(numerics, quant, act, near)));
    return y;
}

static struct result scale_real(const struct numerics *numerics, const refops_quant *quant,
                                struct act act, bool is_wide, int64_t channel,
                                const struct sum_facts *facts, struct trace *trace)
{
    const double scale = quant_input_scale(quant, channel);
    const double m = scale / quant->dst_scale, v = facts->total * m;
    /* A few f32 roundings, of numbers no larger than these. */
    double d = SCALING_ERROR * ((fabs(facts->total_without_bias) + fabs(facts->bias)) * m +
                                fabs((double)quant->dst_zero));
    /* With m = f * 2^e, gemmlowp rounds x * f to an integer first, which moves v by 2^(e - 1). */
    if (quant->requant == REFOPS_REQUANT_FIXED && m != 0)
        d += ldexp(1, ilogb(m));
    if (quant->requant == REFOPS_REQUANT_FIXED && is_wide)
        d += SHORT_MULTIPLIER_ERROR * fabs(v);

    const struct result y = round_real(numerics, quant, act, pair_product(facts->total, scale),
                                       range_between(v - d, v + d));
    trace_step(trace, "m = src_scale * filter_scale / dst_scale", m);
    trace_step(trace, "v = x * m", v);
    trace_step(trace,
               fn_is_inexact(act.fn) ? "y = round(act(v * dst_scale) / dst_scale)" : "y = round(v)",
               y.value);
    if (quant->requant != REFOPS_REQUANT_EXACT)
        trace_step(trace, "d = how far a kernel's v may be off", d);
    return y;
}

static double to_stored(const refops_quant *quant, struct act act, const struct dtype *type,
                        double y)
{
    const double activated = act.fn == REFOPS_RELU ? fmax(y, 0) : y;
    return fmin(fmax(activated + quant->dst_zero, type->lowest), type->highest) + 0.0;
}

static struct result stored_result(const refops_quant *quant, struct act act,
                                   const struct dtype *type, struct result y)
{
    y.value = to_stored(quant, act, type, y.value);
    y.stored = y.carried = range_between(to_stored(quant, act, type, y.stored.lo),
                                         to_stored(quant, act, type, y.stored.hi));
    return y;
}

struct result quantise(const struct numerics *numerics, const refops_quant *quant, struct act act,
                       const struct dtype *type, struct pair real, struct range near)
{
    return stored_result(quant, act, type, round_real(numerics, quant, act, real, near));
}

struct result requantise(const struct numerics *numerics, const refops_quant *quant, struct act act,
                         const struct dtype *sums, const struct dtype *type, int64_t channel,
                         const struct sum_facts *facts, struct trace *trace)
{
    const double x = facts->total;
    trace_step(trace, "x = the integer sum", x);
    const bool is_wide = sums->id == REFOPS_I64;
    /* From 2^53 on, an i64 addend may not have been read exactly. */
    if (x < -sum_limit(sums) || x >= sum_limit(sums) ||
        fmax(fabs(facts->bias), fabs(facts->residual)) >= 0x1p53)
        return (struct result){.fault = is_wide ? FAULT_WIDE_OVERFLOW : FAULT_SUM_OVERFLOW};

    struct result y = result_single(x);
    if (quant_is_fixed_point(quant) && is_wide)
        y = scale_wide_sum(quant, channel, (int64_t)x, trace);
    else if (quant_is_fixed_point(quant))
        y = scale_fixed_point(quant, channel, (int64_t)x, trace);
    else if (quant_is_scaled(quant) && numerics->sequential)
        y = scale_sequential(numerics, quant, act, channel, x, trace);
    else if (quant_is_scaled(quant))
        y = scale_real(numerics, quant, act, is_wide, channel, facts, trace);

    y = stored_result(quant, act, type, y);
    if (quant_is_scaled(quant))
        trace_step(trace,
                   act.fn == REFOPS_RELU ? "saturate(max(y, 0) + dst_zero)"
                                         : "saturate(y + dst_zero)",
                   y.value);
    return y;
}
