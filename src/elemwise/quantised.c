/* dst = saturate(round(fn(a_scale (a - a_zero), b_scale (b - b_zero)) / dst_scale) + dst_zero) */
#include "elemwise/quantised.h"

#include "core/names.h"
#include "core/reserved.h"
#include "numeric/margins.h"

#include <math.h>

int addition_sign(refops_fn fn)
{
    const refops_fn first = FUNCTIONS[fn].then ? FUNCTIONS[fn].first : fn;
    return first == REFOPS_ADD ? 1 : first == REFOPS_SUB ? -1 : 0;
}

/* As many as keep a term within i32, with room for the sum. */
int addition_bits(const struct elemwise *elemwise)
{
    return elemwise->a.type->bytes == 1 && elemwise->b.type->bytes == 1 ? 20 : 15;
}

refops_quant rescaling(const struct elemwise *elemwise, enum rescaled what)
{
    const refops_elemwise_quant *own = &elemwise->quant;
    refops_quant quant = {.src_scale = what == RESCALED_B || what == RESCALED_B_TERM ? own->b_scale
                                                                                     : own->a_scale,
                          .filter_scale = what == RESCALED_PRODUCT ? own->b_scale : 1,
                          .dst_scale = own->dst_scale,
                          .dst_zero = own->dst_zero,
                          .requant = own->requant};
    const float larger = fmaxf(own->a_scale, own->b_scale); /* the common unit is twice this */
    if (what == RESCALED_A_TERM || what == RESCALED_B_TERM) {
        quant.filter_scale = 0.5F;
        quant.dst_scale = larger;
        quant.dst_zero = 0;
    } else if (what == RESCALED_SUM) {
        quant.src_scale = larger;
        quant.filter_scale = ldexpf(2, -addition_bits(elemwise));
    }
    return quant;
}

struct addition_steps addition_steps(const struct elemwise *elemwise)
{
    const refops_elemwise_quant *quant = &elemwise->quant;
    const double ma = (double)quant->a_scale / quant->dst_scale;
    const double mb = (double)quant->b_scale / quant->dst_scale;
    /* A few f32 roundings, in a kernel that may fold the zero points into one constant. */
    const double zeros =
        fabs(quant->a_zero * ma) + fabs(quant->b_zero * mb) + fabs((double)quant->dst_zero);
    struct addition_steps steps = {ma, addition_sign(elemwise->params.fn) * mb, SCALING_ERROR * ma,
                                   SCALING_ERROR * mb, SCALING_ERROR * zeros};
    if (quant->requant == REFOPS_REQUANT_FIXED) {
        /* Multipliers with one shift, of which the larger has 21 bits; and TFLite's roundings,
         * which lose at most a common unit for each term and one for the sum. */
        const double larger = fmax(ma, mb);
        steps.da += SCALING_ERROR * larger;
        steps.db += SCALING_ERROR * larger;
        steps.d0 += 3 * ldexp(2 * larger, -addition_bits(elemwise));
    }
    return steps;
}

static void trace_rescaling(struct trace *trace, const refops_quant *quant)
{
    if (quant_is_fixed_point(quant)) {
        trace_step(trace, "  its multiplier", quant_fixed_scale(quant, 0).multiplier);
        trace_step(trace, "  its shift", quant_fixed_scale(quant, 0).shift);
    } else {
        trace_step(trace, "  its scale, in steps of dst",
                   quant_input_scale(quant, 0) / quant->dst_scale);
    }
}

/* x - zero is requantised as a sum x with the bias -zero. */
static struct result rescale(const struct elemwise *elemwise, enum rescaled what, double x,
                             double zero, struct trace *trace)
{
    static const char *const NAMES[] = {[RESCALED_A] = "a - a_zero",
                                        [RESCALED_B] = "b - b_zero",
                                        [RESCALED_PRODUCT] = "(a - a_zero) * (b - b_zero)",
                                        [RESCALED_A_TERM] = "a - a_zero, shifted left",
                                        [RESCALED_B_TERM] = "b - b_zero, shifted left",
                                        [RESCALED_SUM] = "the two rescaled terms together"};
    const refops_quant quant = rescaling(elemwise, what);
    const struct dtype *i32 = dtype_of(REFOPS_I32);
    const bool is_term = what == RESCALED_A_TERM || what == RESCALED_B_TERM;
    const struct sum_facts facts = {.total = x - zero, .total_without_bias = x, .bias = -zero};
    const struct result result =
        requantise(&elemwise->numerics, &quant, is_term ? (struct act){0} : elemwise_act(elemwise),
                   i32, is_term ? i32 : elemwise->dst.type, 0, &facts, NULL);
    trace_step(trace, NAMES[what], facts.total);
    trace_rescaling(trace, &quant);
    trace_step(trace, is_term ? "  rescaled" : "  requantised", result.value);
    return result;
}

static struct result add_in_fixed_point(const struct elemwise *elemwise, double x, double y,
                                        struct trace *trace)
{
    const int bits = addition_bits(elemwise);
    const double first = rescale(elemwise, RESCALED_A_TERM, ldexp(x, bits), 0, trace).value;
    const double second = rescale(elemwise, RESCALED_B_TERM, ldexp(y, bits), 0, trace).value;
    return rescale(elemwise, RESCALED_SUM, first + addition_sign(elemwise->params.fn) * second, 0,
                   trace);
}

/* 17 bits times an f32 are exact in a double. */
static struct result add_reals(const struct elemwise *elemwise, double x, double y,
                               struct trace *trace)
{
    const refops_quant quant = rescaling(elemwise, RESCALED_A);
    const struct addition_steps steps = addition_steps(elemwise);
    const struct pair real =
        pair_sum(x * elemwise->quant.a_scale,
                 addition_sign(elemwise->params.fn) * y * elemwise->quant.b_scale);
    const double v = x * steps.ma + y * steps.mb;
    const double d = fabs(x) * steps.da + fabs(y) * steps.db + steps.d0;
    trace_step(trace, "A = a_scale * (a - a_zero)", x * elemwise->quant.a_scale);
    trace_step(trace, "B = b_scale * (b - b_zero)", y * elemwise->quant.b_scale);
    trace_step(trace, steps.mb < 0 ? "v = (A - B) / dst_scale" : "v = (A + B) / dst_scale", v);
    if (quant.requant != REFOPS_REQUANT_EXACT)
        trace_step(trace, "d = how far a kernel's v may be off", d);
    return quantise(&elemwise->numerics, &quant, elemwise_act(elemwise), elemwise->dst.type, real,
                    range_between(v - d, v + d));
}

/* Requantising rises with its argument, so it may come before the choice. */
static struct result extreme_of(const struct elemwise *elemwise, double a, double b,
                                struct trace *trace)
{
    double (*const pick)(double, double) = FUNCTIONS[elemwise->params.fn].extreme > 0 ? fmax : fmin;
    const struct result x = rescale(elemwise, RESCALED_A, a, elemwise->quant.a_zero, trace);
    const struct result y = rescale(elemwise, RESCALED_B, b, elemwise->quant.b_zero, trace);
    const struct range range =
        range_between(pick(x.stored.lo, y.stored.lo), pick(x.stored.hi, y.stored.hi));
    return (struct result){pick(x.value, y.value), range, range, x.fault ? x.fault : y.fault};
}

struct result quantised_result(const struct elemwise *elemwise, double a, double b,
                               struct trace *trace)
{
    const refops_fn fn = elemwise->params.fn;
    const refops_quant to_dst = rescaling(elemwise, RESCALED_A);
    const double x = a - elemwise->quant.a_zero, y = b - elemwise->quant.b_zero;
    struct result result;
    if (addition_sign(fn) && quant_is_fixed_point(&to_dst))
        result = add_in_fixed_point(elemwise, x, y, trace);
    else if (addition_sign(fn))
        result = add_reals(elemwise, x, y, trace);
    else if (FUNCTIONS[fn].extreme)
        result = extreme_of(elemwise, a, b, trace);
    else if (fn == REFOPS_MUL || (fn == REFOPS_PRELU && x <= 0))
        result = rescale(elemwise, RESCALED_PRODUCT, x * y, 0, trace);
    else
        result = rescale(elemwise, RESCALED_A, a, elemwise->quant.a_zero, trace);
    return trace_stage(trace, "quantise",
                       result_clamp(&elemwise->numerics, result, &elemwise->params.clamp));
}

static bool is_used(refops_fn fn, enum rescaled what)
{
    switch (what) {
    case RESCALED_A: return !addition_sign(fn) && fn != REFOPS_MUL;
    case RESCALED_B: return FUNCTIONS[fn].extreme != 0;
    case RESCALED_PRODUCT: return fn == REFOPS_MUL || fn == REFOPS_PRELU;
    default: return addition_sign(fn) != 0;
    }
}

refops_status quantised_check(const struct elemwise *elemwise, refops_error *error)
{
    const refops_fn fn = elemwise->params.fn;
    const refops_quant to_dst = rescaling(elemwise, RESCALED_A);
    if (!quant_is_fixed_point(&to_dst))
        return REFOPS_OK;
    const char *name = REQUANT_NAMES[to_dst.requant];
    if (fn_is_inexact(fn))
        return bad_input(error, "requant: %s has no %s; use float, fixed or exact", name,
                         FUNCTIONS[fn].name);
    for (enum rescaled what = 0; what < RESCALED_COUNT; what++) {
        if (!is_used(fn, what))
            continue;
        const refops_quant quant = rescaling(elemwise, what);
        if (quant_fixed_scale(&quant, 0).shift > 30)
            return bad_input(error,
                             "dst_scale: %g is too small for requant=%s, whose shift is at most 30",
                             to_dst.dst_scale, name);
    }
    return REFOPS_OK;
}

bool elemwise_quant_is_set(const refops_elemwise_quant *quant)
{
    return quant && (quant->a_scale != 0 || quant->b_scale != 0 || quant->dst_scale != 0 ||
                     quant->a_zero || quant->b_zero || quant->dst_zero);
}

static refops_status check_operand(const struct view *view, refops_error *error)
{
    if (!view_present(view) || (view->type->is_integer && view->type->bytes <= 2))
        return REFOPS_OK;
    return bad_input(error,
                     "%s: its dtype is %s, but scales and zero points are for i8, u8 and i16",
                     role_name(view->role), view->type->name);
}

refops_status quantised_resolve(struct elemwise *elemwise, const refops_elemwise_quant *given,
                                refops_error *error)
{
    if (given && !reserved_is_zero(given->reserved, sizeof given->reserved))
        return reserved_error("quant", error);
    if (!elemwise_quant_is_set(given))
        return REFOPS_OK;
    refops_elemwise_quant quant = *given;
    const bool has_b = view_present(&elemwise->b);
    if (check_named("requant", (int)quant.requant, (struct names){.list = REQUANT_NAMES}, error) ||
        check_scale("a_scale", quant.a_scale, error) ||
        check_scale("b_scale", quant.b_scale, error) ||
        check_scale("dst_scale", quant.dst_scale, error) || check_operand(&elemwise->a, error) ||
        check_operand(&elemwise->b, error))
        return REFOPS_BAD_INPUT;
    if (!has_b && (quant.b_scale != 0 || quant.b_zero))
        return bad_input(error, "%s: fn=%s takes only a", quant.b_zero ? "b_zero" : "b_scale",
                         FUNCTIONS[elemwise->params.fn].name);
    if (quant.dst_zero && quant.dst_scale == 0)
        return bad_input(
            error,
            "dst_zero: it needs dst_scale; without that, dst keeps the scale and zero point of a");
    if (elemwise->numerics.sequential)
        return bad_input(error, "math: sequential has no steps for an elemwise with scales");

    if (quant.a_scale == 0)
        quant.a_scale = 1;
    if (quant.b_scale == 0 && has_b)
        quant.b_scale = quant.a_scale;
    if (quant.dst_scale == 0) {
        quant.dst_scale = quant.a_scale;
        quant.dst_zero = quant.a_zero;
    }
    if (view_check_zero(&elemwise->a, "a_zero", quant.a_zero, error) ||
        (has_b && view_check_zero(&elemwise->b, "b_zero", quant.b_zero, error)) ||
        view_check_zero(&elemwise->dst, "dst_zero", quant.dst_zero, error))
        return REFOPS_BAD_INPUT;
    elemwise->quant = quant;
    return quantised_check(elemwise, error);
}
