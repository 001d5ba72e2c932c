/* Checks a convolution's tensors and parameters against each other, once, before any loop. */
#include "conv/conv.h"

#include "core/integer.h"
#include "core/names.h"
#include "core/reserved.h"
#include "numeric/requantise.h"

#include <inttypes.h>

/* The three tensors of the forward operator, or the gradients that stand in their place. */
struct trio {
    struct view *src, *filter, *dst;
    enum role src_role, filter_role, dst_role;
};

static struct trio trio_of(struct conv *conv)
{
    switch (conv->direction) {
    case REFOPS_CONV_BACKWARD_DATA:
        return (struct trio){&conv->src_grad, &conv->filter, &conv->dst_grad,
                             ROLE_SRC_GRAD,   ROLE_FILTER,   ROLE_DST_GRAD};
    case REFOPS_CONV_BACKWARD_FILTER:
        return (struct trio){&conv->src, &conv->filter_grad, &conv->dst_grad,
                             ROLE_SRC,   ROLE_FILTER_GRAD,   ROLE_DST_GRAD};
    default:
        return (struct trio){&conv->src, &conv->filter, &conv->dst,
                             ROLE_SRC,   ROLE_FILTER,   ROLE_DST};
    }
}

static refops_status resolve_groups(struct conv *conv, const struct trio *trio, refops_error *error)
{
    const int64_t asked = conv->params.groups, on_axis = view_groups(trio->filter);
    const int64_t channels = trio->src->dims.size[AXIS_C];
    const int64_t outputs = trio->filter->dims.size[AXIS_O];
    conv->ic_per_group = trio->filter->dims.size[AXIS_I];
    if (asked < 0)
        return bad_input(error, "groups: %" PRId64 "; it must be at least 1", asked);
    if (asked && on_axis && asked != on_axis)
        return bad_input(error, "groups: %" PRId64 ", but the filter (%s, %s) has %" PRId64, asked,
                         shape_text(&trio->filter->stored).text, trio->filter->layout.name,
                         on_axis);
    conv->groups = conv->params.groups = max64(max64(asked, on_axis), 1);

    if (saturating_mul(conv->groups, conv->ic_per_group) != channels) {
        const bool other_groups_fit = !on_axis && channels % conv->ic_per_group == 0 &&
                                      outputs % (channels / conv->ic_per_group) == 0;
        const struct shape fitting = {1, {channels / conv->ic_per_group}};
        return bad_input(error,
                         "filter: %s (%s) reads %" PRId64 " channels in each of %" PRId64
                         " groups, but src %s (%s) has %" PRId64 "; %s%s",
                         shape_text(&trio->filter->stored).text, trio->filter->layout.name,
                         conv->ic_per_group, conv->groups, shape_text(&trio->src->stored).text,
                         trio->src->layout.name, channels,
                         other_groups_fit ? "if the layouts are right, give groups="
                                          : "check layout=, filter_layout= and groups=",
                         other_groups_fit ? shape_text(&fitting).text : "");
    }
    if (outputs % conv->groups != 0)
        return bad_input(
            error, "groups: %" PRId64 " does not divide the filter's %" PRId64 " output channels",
            conv->groups, outputs);
    conv->oc_per_group = outputs / conv->groups;
    return REFOPS_OK;
}

static refops_status resolve_axes(struct conv *conv, const struct trio *trio, refops_error *error)
{
    refops_conv_params *params = &conv->params;
    const int first = LOGICAL_RANK - conv->spatial_rank;
    const struct window_request request = {
        .key_prefix = "",
        .taps_key = "filter",
        .spatial_rank = conv->spatial_rank,
        .input = trio->src->dims.size + first,
        .taps = trio->filter->dims.size + first,
        .stride = params->stride,
        .dilation = params->dilation,
        .pad_begin = params->pad_begin,
        .pad_end = params->pad_end,
        .padding = params->padding,
    };
    const refops_status status = window_resolve(&request, &conv->d, &conv->h, &conv->w, error);
    if (status != REFOPS_OK)
        return status;
    params->padding = REFOPS_PAD_EXPLICIT;
    window_write_back(&conv->d, &conv->h, &conv->w, conv->spatial_rank, params->stride,
                      params->dilation, params->pad_begin, params->pad_end);
    return REFOPS_OK;
}

static bool quant_is_set(const refops_quant *quant)
{
    const bool scales = (quant->src_scale != 0 && quant->src_scale != 1) ||
                        (quant->filter_scale != 0 && quant->filter_scale != 1);
    return scales || quant->dst_scale != 0 || quant->src_zero || quant->filter_zero ||
           quant->dst_zero || quant->filter_scales || quant->filter_zeros || quant->multipliers ||
           quant->shifts;
}

static refops_status resolve_quant(struct conv *conv, const struct view *input, refops_error *error)
{
    refops_quant *quant = &conv->params.quant;
    const int64_t channels = conv->groups * conv->oc_per_group;
    if (!input->type->is_integer || conv->direction != REFOPS_CONV) {
        if (quant_is_set(quant))
            return bad_input(error, "scales and zero points are for forward convolutions of "
                                    "integers; leave them out here");
        *quant = (refops_quant){.src_scale = 1, .filter_scale = 1};
        if (!input->type->is_integer)
            return REFOPS_OK;
        return quant_resolve(quant, conv->params.act, channels, error);
    }

    if (view_check_zero(&conv->src, "src_zero", quant->src_zero, error) ||
        view_check_zero(&conv->filter, "filter_zero", quant->filter_zero, error) ||
        view_check_zero(&conv->dst, "dst_zero", quant->dst_zero, error))
        return REFOPS_BAD_INPUT;
    for (int64_t oc = 0; quant->filter_zeros && oc < channels; oc++)
        if (view_check_zero(&conv->filter, "filter_zero", quant->filter_zeros[oc], error))
            return REFOPS_BAD_INPUT;
    conv->src.zero = quant->src_zero;
    conv->filter.zero = quant->filter_zero;
    conv->filter.zeros = quant->filter_zeros;
    return quant_resolve(quant, conv->params.act, channels, error);
}

/* A gradient whose dtype is left open takes that of its fellow input, or i32 for integers. */
static void default_gradient_dtype(struct view *gradient, const refops_tensor *tensor,
                                   const struct view *input)
{
    if (tensor->dtype == REFOPS_DTYPE_DEFAULT)
        gradient->type = input->type->is_integer ? dtype_of(REFOPS_I32) : input->type;
}

static refops_status resolve_dst(struct conv *conv, const struct trio *trio,
                                 const refops_call *call, refops_error *error)
{
    const struct shape dims = {LOGICAL_RANK,
                               {conv->batch, conv->groups * conv->oc_per_group, conv->d.output,
                                conv->h.output, conv->w.output}};
    const struct view *input =
        conv->direction == REFOPS_CONV_BACKWARD_DATA ? trio->filter : trio->src;
    const bool gives_sums = conv->direction == REFOPS_CONV && input->type->is_integer &&
                            !quant_is_scaled(&conv->params.quant);
    const refops_tensor *tensor = call_tensor(call, trio->dst_role);
    struct layout layout = trio->src->layout;

    /* A convpool's intermediate has the output's dtype, and is never stored. */
    const refops_tensor intermediate = {.dtype = tensor ? tensor->dtype : REFOPS_DTYPE_DEFAULT};
    if (call->op == REFOPS_CONVPOOL) {
        tensor = &intermediate;
        layout = layout_default_image(conv->spatial_rank);
    }
    const refops_status status =
        view_of_deduced(trio->dst, trio->dst_role, tensor, &dims,
                        gives_sums ? REFOPS_I32 : input->type->id, &layout, error);
    if (status == REFOPS_OK && conv->direction == REFOPS_CONV_BACKWARD_DATA)
        default_gradient_dtype(trio->src, call->src_grad, trio->dst);
    if (status == REFOPS_OK && conv->direction == REFOPS_CONV_BACKWARD_FILTER)
        default_gradient_dtype(trio->filter, call->filter_grad, trio->src);
    return status;
}

static refops_status resolve_addends(struct conv *conv, const refops_call *call,
                                     refops_error *error)
{
    const struct view *output = conv_output(conv);
    refops_status status = REFOPS_OK;
    if (call->bias)
        status =
            view_of_vector(&conv->bias, ROLE_BIAS, call->bias, output->dims.size[AXIS_C], error);
    if (status == REFOPS_OK && call->residual)
        status = view_of_deduced(&conv->residual, ROLE_RESIDUAL, call->residual, &output->dims,
                                 output->type->is_integer ? REFOPS_I32 : output->type->id,
                                 &output->layout, error);
    return status;
}

refops_status conv_resolve(struct conv *conv, const refops_call *call,
                           const struct numerics *numerics, refops_error *error)
{
    *conv = (struct conv){.direction = call->op == REFOPS_CONVPOOL ? REFOPS_CONV : call->op,
                          .numerics = *numerics};
    if (call->conv)
        conv->params = *call->conv;
    conv->params.flip = conv->params.flip != 0;
    if (!reserved_is_zero(conv->params.reserved, sizeof conv->params.reserved))
        return reserved_error("conv", error);
    if (check_named("act", (int)conv->params.act, ACT_NAMES, error))
        return REFOPS_BAD_INPUT;

    const struct trio trio = trio_of(conv);
    refops_status status =
        view_of_image(trio.src, trio.src_role, call_tensor(call, trio.src_role), error);
    if (status == REFOPS_OK)
        status = view_of_filter(trio.filter, trio.filter_role, call_tensor(call, trio.filter_role),
                                &trio.src->layout, error);
    if (status != REFOPS_OK)
        return status;
    conv->spatial_rank = trio.src->layout.spatial_rank;
    conv->batch = trio.src->dims.size[AXIS_N];

    status = resolve_groups(conv, &trio, error);
    if (status == REFOPS_OK)
        status = resolve_axes(conv, &trio, error);
    if (status == REFOPS_OK)
        status = resolve_dst(conv, &trio, call, error);
    if (status == REFOPS_OK)
        status = resolve_addends(conv, call, error);
    if (status != REFOPS_OK)
        return status;

    const struct view *input = conv->direction == REFOPS_CONV_BACKWARD_DATA ? trio.dst : trio.src;
    const struct view *const all[] = {input,    trio.src,    trio.filter,
                                      trio.dst, &conv->bias, &conv->residual};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (view_check_dtype(all[i], input, error))
            return REFOPS_BAD_INPUT;
    status = resolve_quant(conv, input, error);
    return status == REFOPS_OK ? clamp_resolve(&conv->params.clamp, conv_output(conv)->type, error)
                               : status;
}
