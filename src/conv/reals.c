/* Convolutions with 8-bit floats, or with integers beside floats: which types go together, and
 * what their scales are. */
#include "conv/conv.h"

#include "core/error.h"
#include "core/integer.h"
#include "core/reserved.h"
#include "numeric/margins.h"

#include <math.h>

static bool has_float_stage(const refops_call *call)
{
    const refops_call *stage = call->then;
    for (int i = 0; stage && i < REFOPS_MAX_STAGES; i++, stage = stage->then) {
        const struct dtype *type = stage->b ? dtype_of(stage->b->dtype) : NULL;
        if (type && !type->is_integer)
            return true;
    }
    return false;
}

bool conv_is_in_reals(const struct conv *conv, const refops_call *call)
{
    const struct view *const all[] = {conv_factor(conv, 0), conv_factor(conv, 1), conv_output(conv),
                                      &conv->bias, &conv->residual};
    bool has_fp8 = false, has_integers = false, has_floats = has_float_stage(call);
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        if (!view_present(all[i]))
            continue;
        has_fp8 |= dtype_is_fp8(all[i]->type);
        has_integers |= all[i]->type->is_integer;
        has_floats |= !all[i]->type->is_integer;
    }
    return has_integers ? has_floats && conv_is_forward(conv) : has_fp8;
}

static bool is_integer(const struct view *view)
{
    return view_present(view) && view->type->is_integer;
}

static refops_status check_types(const struct conv *conv, refops_error *error)
{
    const struct view *x = conv_factor(conv, 0), *w = conv_factor(conv, 1);
    const struct view *const all[] = {x, w, conv_output(conv), &conv->bias, &conv->residual};
    if (is_integer(x) && !is_integer(w))
        return bad_input(error,
                         "filter: its dtype is %s, but src is %s; integers need integer weights",
                         w->type->name, x->type->name);
    for (int i = 0; i < 2; i++)
        if (is_integer(all[i]) && all[i]->type->bytes > 1)
            return bad_input(
                error, "%s: its dtype is %s; beside floats, an integer operand has at most 8 bits",
                role_name(all[i]->role), all[i]->type->name);
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (view_check_dtype(all[i], all[i], error))
            return REFOPS_BAD_INPUT;
    for (size_t i = 3; i < COUNT_OF(all); i++)
        if (is_integer(all[i]) && !is_integer(x))
            return bad_input(
                error, "%s: its dtype is %s, but src is %s; a sum of floats takes float addends",
                role_name(all[i]->role), all[i]->type->name, x->type->name);
    return REFOPS_OK;
}

double conv_scale_of(const struct conv *conv, const struct view *view, int64_t channel)
{
    const refops_quant *quant = &conv->params.quant;
    if (view->role == ROLE_FILTER || view->role == ROLE_FILTER_GRAD)
        return quant->filter_scales ? quant->filter_scales[channel] : quant->filter_scale;
    if (view->role == ROLE_SRC || view->role == ROLE_SRC_GRAD)
        return quant->src_scale;
    return quant->dst_scale != 0 ? quant->dst_scale : 1;
}

static refops_status check_scale(const char *key, double scale, refops_error *error)
{
    if (scale >= LEAST_REAL_SCALE && scale <= LARGEST_REAL_SCALE)
        return REFOPS_OK;
    return bad_input(error, "%s: %g; with floats, a scale must be from 2^-40 to 2^40", key, scale);
}

static refops_status resolve_scales(struct conv *conv, refops_error *error)
{
    refops_quant *quant = &conv->params.quant;
    if (!reserved_is_zero(quant->reserved, sizeof quant->reserved))
        return reserved_error("quant", error);
    if (quant->multipliers || quant->shifts)
        return bad_input(
            error,
            "multiplier and shift are for cases of integers alone; with floats, give scales");
    if (quant->filter_scales && !conv_is_forward(conv))
        return bad_input(error, "filter_scale: a backward convolution takes one for all channels");
    quant->requant = REFOPS_REQUANT_FLOAT;
    quant->src_scale = quant->src_scale != 0 ? quant->src_scale : 1;
    quant->filter_scale = quant->filter_scale != 0 ? quant->filter_scale : 1;
    if (check_scale("src_scale", quant->src_scale, error) ||
        check_scale("filter_scale", quant->filter_scale, error) ||
        (quant->dst_scale != 0 && check_scale("dst_scale", quant->dst_scale, error)))
        return REFOPS_BAD_INPUT;
    for (int64_t oc = 0; quant->filter_scales && oc < conv->dst.dims.size[AXIS_C]; oc++)
        if (check_scale("filter_scale", quant->filter_scales[oc], error))
            return REFOPS_BAD_INPUT;
    return REFOPS_OK;
}

static bool is_round(double scale)
{
    return lowest_bit(scale) == scale;
}

refops_status conv_resolve_reals(struct conv *conv, refops_error *error)
{
    if (check_types(conv, error) || resolve_scales(conv, error))
        return REFOPS_BAD_INPUT;
    const struct view *x = conv_factor(conv, 0), *w = conv_factor(conv, 1);
    const double output_scale = conv_scale_of(conv, conv_output(conv), 0);
    const bool scales_operands = conv->params.quant.filter_scales ||
                                 conv_scale_of(conv, x, 0) != 1 || conv_scale_of(conv, w, 0) != 1;
    if (scales_operands && x->type->bytes > 1 && w->type->bytes > 1)
        return bad_input(error,
                         "an operand's scale needs an 8-bit operand, but %s is %s and %s is %s",
                         role_name(x->role), x->type->name, role_name(w->role), w->type->name);

    conv->in_reals = true;
    /* A kernel may fold the output's scale into that of the sum. */
    conv->scales_sum = scales_operands || is_integer(w) || !is_round(output_scale);
    conv->scales_output = output_scale != 1 || conv->params.quant.dst_zero != 0;
    if (conv->numerics.sequential && (conv->scales_sum || conv->scales_output))
        return bad_input(error, "math: sequential has no steps for floats with scales or integers");
    if (conv->scales_sum && conv_most_passes(conv) > 1)
        return bad_input(error, "pad_mode: a gradient or conv_transpose takes only zeros if it has "
                                "scales, or integers beside floats");
    if (conv->numerics.transform && conv->scales_sum && !is_integer(x))
        return bad_input(error,
                         "transform: it has no bound for floats with scales or integer weights");
    return REFOPS_OK;
}

static double least_value(const struct dtype *type)
{
    return type->format ? type->format->least_subnormal : 1;
}

/* A kernel that scales its operands first holds them in f32, in the 16-bit type of one of them, or
 * as `operands` says. It rounds the scale and the product to that, and a weight may underflow. */
static double operand_loss(const struct conv *conv, double weight_scale)
{
    const struct format *held = conv->numerics.operands;
    for (int i = 0; i < 2; i++) {
        const struct dtype *type = conv_factor(conv, i)->type;
        if (type->bytes == 2 && type->format && (!held || held->eps <= type->format->eps))
            held = type->format;
    }
    return held ? 2 * held->eps + held->least_subnormal / weight_scale : 0;
}

struct sum_scale conv_sum_scale(const struct conv *conv, int64_t channel)
{
    const struct numerics *numerics = &conv->numerics;
    const struct view *x = conv_factor(conv, 0), *w = conv_factor(conv, 1);
    const double x_scale = conv_scale_of(conv, x, channel),
                 w_scale = conv_scale_of(conv, w, channel);
    const bool are_round = is_round(x_scale) && is_round(w_scale);
    const bool is_exact = are_round && is_round(conv_scale_of(conv, conv_output(conv), channel));
    const double tiny =
        numerics->ftz ? numerics->acc->least_normal : numerics->acc->least_subnormal;
    return (struct sum_scale){
        .factor = x_scale * w_scale, /* exact, as both are f32 numbers */
        .operand_loss = are_round || is_integer(x) ? 0 : operand_loss(conv, w_scale),
        .loss = is_exact ? 0 : SCALING_ERROR,
        .of_integers = is_integer(x),
        .holds_bias = is_integer(&conv->bias),
        .holds_residual = is_integer(&conv->residual),
        .is_lossier_unscaled =
            numerics->acc_bits || least_value(x->type) * least_value(w->type) < tiny,
    };
}
