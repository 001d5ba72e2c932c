/* Checks a convolution's tensors and parameters against each other, once, before any loop. */
#include "conv/conv.h"

#include "core/integer.h"
#include "core/names.h"
#include "core/reserved.h"
#include "numeric/requantise.h"

#include <inttypes.h>
#include <stdio.h>

/* The three tensors of the forward operator, or the gradients that stand in their place. */
struct trio {
    struct view *src, *filter, *dst;
    enum role src_role, filter_role, dst_role;
};

static struct trio trio_of(struct conv *conv)
{
    switch (conv->transposed ? CONV_FORWARD : conv->direction) {
    case CONV_BACKWARD_DATA:
        return (struct trio){&conv->src_grad, &conv->filter, &conv->dst_grad,
                             ROLE_SRC_GRAD,   ROLE_FILTER,   ROLE_DST_GRAD};
    case CONV_BACKWARD_FILTER:
        return (struct trio){&conv->src, &conv->filter_grad, &conv->dst_grad,
                             ROLE_SRC,   ROLE_FILTER_GRAD,   ROLE_DST_GRAD};
    case CONV_FORWARD: break;
    }
    return (struct trio){&conv->src, &conv->filter, &conv->dst, ROLE_SRC, ROLE_FILTER, ROLE_DST};
}

/* A usual layout in which the filter's shape has the right channels; NULL if there is none. */
static const char *fitting_filter_layout(const struct conv *conv, const struct trio *trio)
{
    static const char *const USUAL[3][3] = {
        {"oiw", "owi", "wio"}, {"oihw", "ohwi", "hwio"}, {"oidhw", "odhwi", "dhwio"}};
    refops_tensor tensor = view_tensor(trio->filter);
    for (int i = 0; i < 3 && tensor.rank == conv->spatial_rank + 2; i++) {
        struct view filter;
        tensor.layout = USUAL[conv->spatial_rank - 1][i];
        if (view_of_filter(&filter, ROLE_FILTER, &tensor, &trio->src->layout, false, NULL) ==
                REFOPS_OK &&
            saturating_mul(conv->groups, filter.dims.size[AXIS_I]) == trio->src->dims.size[AXIS_C])
            return tensor.layout;
    }
    return NULL;
}

static refops_status channels_differ(const struct conv *conv, const struct trio *trio,
                                     refops_error *error)
{
    const struct view *src = trio->src, *filter = trio->filter;
    const int64_t channels = src->dims.size[AXIS_C], groups = channels / conv->ic_per_group;
    const bool other_groups_fit = !view_groups(filter) && channels % conv->ic_per_group == 0 &&
                                  filter->dims.size[AXIS_O] % groups == 0;
    const char *layout = fitting_filter_layout(conv, trio);
    char advice[96] = "check layout=, filter_layout= and groups=";
    if (layout_block_size(&src->layout, 'c') > 1 || layout_block_size(&filter->layout, 'i') > 1)
        snprintf(advice, sizeof advice,
                 "check the layouts and groups=, and give channels= if a last block is padded");
    else if (other_groups_fit)
        snprintf(advice, sizeof advice, "if the layouts are right, give groups=%" PRId64 "%s%s",
                 groups, layout ? "; else try filter_layout=" : "", layout ? layout : "");
    else if (layout)
        snprintf(advice, sizeof advice, "filter_layout=%s would fit", layout);
    return bad_input(error,
                     "filter: %s (%s) reads %" PRId64 " channels in each of %" PRId64
                     " groups, but src %s (%s) has %" PRId64 "; %s",
                     shape_text(&filter->stored).text, filter->layout.name, conv->ic_per_group,
                     conv->groups, shape_text(&src->stored).text, src->layout.name, channels,
                     advice);
}

/* Here the filter's first logical axis holds all the channels of src. */
static refops_status resolve_transposed_channels(struct conv *conv, refops_error *error)
{
    const struct view *src = &conv->src, *filter = &conv->filter;
    const int64_t channels = src->dims.size[AXIS_C];
    if (filter->dims.size[AXIS_O] != channels)
        return bad_input(error,
                         "filter: %s (%s) reads %" PRId64 " channels, but src %s (%s) has %" PRId64
                         "; in conv_transpose, i counts those of all groups and o the outputs of "
                         "one. Check layout= and filter_layout=",
                         shape_text(&filter->stored).text, filter->layout.name,
                         filter->dims.size[AXIS_O], shape_text(&src->stored).text, src->layout.name,
                         channels);
    if (channels % conv->groups != 0)
        return bad_input(error,
                         "groups: %" PRId64 " does not divide the %" PRId64 " channels of src",
                         conv->groups, channels);
    conv->oc_per_group = channels / conv->groups;
    conv->filter.group_rows = conv->oc_per_group;
    return REFOPS_OK;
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

    if (conv->transposed)
        return resolve_transposed_channels(conv, error);
    if (saturating_mul(conv->groups, conv->ic_per_group) != channels)
        return channels_differ(conv, trio, error);
    if (outputs % conv->groups != 0)
        return bad_input(
            error, "groups: %" PRId64 " does not divide the filter's %" PRId64 " output channels",
            conv->groups, outputs);
    conv->oc_per_group = outputs / conv->groups;
    return REFOPS_OK;
}

/* As in PyTorch, the padding mirrors the image or goes round it only once. */
static refops_status check_pad_mode(const struct conv *conv, refops_error *error)
{
    const refops_pad_mode mode = conv->params.pad_mode;
    const refops_axis *const axes[] = {&conv->d, &conv->h, &conv->w};
    for (int i = 0; i < 3; i++) {
        const int64_t pad = max64(axes[i]->pad_begin, axes[i]->pad_end);
        if (axes[i]->input < pad_least_image(mode, pad))
            return bad_input(error,
                             "pad_mode: %s needs %" PRId64 " pixels for a pad of %" PRId64
                             ", but axis %c has %" PRId64 "; pad less",
                             PAD_MODE_NAMES[mode], pad_least_image(mode, pad), pad, "dhw"[i],
                             axes[i] -> input);
    }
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
        .out_pad = conv->transposed ? params->out_pad : NULL,
        .padding = params->padding,
    };
    if (!conv->transposed && (params->out_pad[0] || params->out_pad[1] || params->out_pad[2]))
        return bad_input(error, "out_pad: only conv_transpose takes it");
    const refops_status status = window_resolve(&request, &conv->d, &conv->h, &conv->w, error);
    if (status != REFOPS_OK)
        return status;
    params->padding = REFOPS_PAD_EXPLICIT;
    window_write_back(&conv->d, &conv->h, &conv->w, conv->spatial_rank, params->stride,
                      params->dilation, params->pad_begin, params->pad_end);
    const refops_axis *const axes[] = {&conv->d, &conv->h, &conv->w};
    for (int i = 0; i < conv->spatial_rank && conv->transposed; i++) { /* `same` may need some */
        const refops_axis *axis = axes[3 - conv->spatial_rank + i];
        params->out_pad[i] = axis->input - axis_least_input(axis);
    }
    if (conv->direction != CONV_BACKWARD_DATA)
        conv->src.pad_mode = params->pad_mode;
    return check_pad_mode(conv, error);
}

/* The first scale or zero point that is not at its default; NULL if there is none. */
static const char *quant_key_set(const refops_quant *quant)
{
    const struct {
        const char *key;
        bool is_set;
    } keys[] = {
        {"src_scale", quant->src_scale != 0 && quant->src_scale != 1},
        {"filter_scale",
         quant->filter_scales || (quant->filter_scale != 0 && quant->filter_scale != 1)},
        {"dst_scale", quant->dst_scale != 0},
        {"src_zero", quant->src_zero != 0},
        {"filter_zero", quant->filter_zeros || quant->filter_zero != 0},
        {"dst_zero", quant->dst_zero != 0},
        {"multiplier", quant->multipliers != NULL},
        {"shift", quant->shifts != NULL},
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i].is_set)
            return keys[i].key;
    return NULL;
}

static refops_status resolve_zeros(struct conv *conv, refops_error *error)
{
    const refops_quant *quant = &conv->params.quant;
    if (!conv_is_forward(conv))
        return quant->src_zero || quant->filter_zero || quant->filter_zeros || quant->dst_zero
                   ? bad_input(error, "a backward convolution takes no zero points")
                   : REFOPS_OK;
    if (view_check_zero(&conv->src, "src_zero", quant->src_zero, error) ||
        view_check_zero(&conv->filter, "filter_zero", quant->filter_zero, error) ||
        view_check_zero(&conv->dst, "dst_zero", quant->dst_zero, error))
        return REFOPS_BAD_INPUT;
    for (int64_t oc = 0; quant->filter_zeros && oc < conv->dst.dims.size[AXIS_C]; oc++)
        if (view_check_zero(&conv->filter, "filter_zero", quant->filter_zeros[oc], error))
            return REFOPS_BAD_INPUT;
    conv->src.zero = quant->src_zero;
    conv->filter.zero = quant->filter_zero;
    conv->filter.zeros = quant->filter_zeros;
    return REFOPS_OK;
}

static refops_status resolve_quant(struct conv *conv, const struct view *input, refops_error *error)
{
    refops_quant *quant = &conv->params.quant;
    const int64_t channels = conv_output(conv)->dims.size[AXIS_C];
    if (!input->type->is_integer || !conv_is_forward(conv)) {
        const char *key = quant_key_set(quant);
        if (key && input->type->is_integer)
            return bad_input(error,
                             "%s: a backward convolution of integers gives plain i32 sums; leave "
                             "out scales and zero points",
                             key);
        if (key)
            return bad_input(error,
                             "%s: scales and zero points are for integers and 8-bit floats, but %s "
                             "is %s; leave them out, or name such a dtype or filter_dtype",
                             key, role_name(input->role), input->type->name);
        *quant = (refops_quant){.src_scale = 1, .filter_scale = 1};
        if (!input->type->is_integer)
            return REFOPS_OK;
        return quant_resolve(quant, conv->params.act, conv->sums, channels, error);
    }
    if (resolve_zeros(conv, error))
        return REFOPS_BAD_INPUT;
    return quant_resolve(quant, conv->params.act, conv->sums, channels, error);
}

/* A gradient whose dtype is left open takes that of its fellow input, or i32 for integers. */
static void default_gradient_dtype(struct view *gradient, const refops_tensor *tensor,
                                   const struct view *input)
{
    if (tensor->dtype == REFOPS_DTYPE_DEFAULT)
        gradient->type = input->type->is_integer ? dtype_of(REFOPS_I32) : input->type;
}

/* Who transposes a convolution knows dst_grad and must work out src, so a misfit is put that way
 * round. Any other fault of dst_grad is left to resolve_dst. */
static refops_status check_transposed_size(const struct conv *conv, const refops_call *call,
                                           refops_error *error)
{
    if (conv->direction != CONV_BACKWARD_DATA || !call->dst_grad)
        return REFOPS_OK;
    refops_tensor tensor = *call->dst_grad;
    if (!tensor.layout || !*tensor.layout)
        tensor.layout = conv->src_grad.layout.name;
    struct view given;
    if (view_of_image(&given, ROLE_DST_GRAD, &tensor, NULL) != REFOPS_OK ||
        given.layout.spatial_rank != conv->spatial_rank ||
        given.dims.size[AXIS_C] != conv->groups * conv->oc_per_group)
        return REFOPS_OK;

    const bool same = call->conv && call->conv->padding != REFOPS_PAD_EXPLICIT;
    const refops_axis *const axes[] = {&conv->d, &conv->h, &conv->w};
    for (int i = 0; i < 3; i++) {
        const refops_axis *axis = axes[i];
        const int64_t outputs = given.dims.size[AXIS_D + i];
        const int64_t last_start = saturating_mul(outputs - 1, axis->stride);
        if (outputs == axis->output || last_start > MAX_ELEMENTS)
            continue;
        const int64_t reach = (axis->taps - 1) * axis->dilation - axis->pad_begin - axis->pad_end;
        const int64_t least = last_start + (same ? 0 : reach) + 1, most = least + axis->stride - 1;
        char sizes[64];
        if (most > max64(least, 1))
            snprintf(sizes, sizeof sizes, "%" PRId64 " to %" PRId64, max64(least, 1), most);
        else
            snprintf(sizes, sizeof sizes, "%" PRId64, most);
        if (most >= 1)
            return bad_input(error,
                             "src: %" PRId64 " on axis %c needs a dst_grad of %" PRId64
                             " there, but it has %" PRId64 "; with this filter, stride, dilation "
                             "and pad, a src of %s would fit",
                             axis->input, "dhw"[i], axis -> output, outputs, sizes);
    }
    return REFOPS_OK;
}

static refops_status resolve_dst(struct conv *conv, const struct trio *trio,
                                 const refops_call *call, refops_error *error)
{
    struct shape dims = {LOGICAL_RANK,
                         {conv->batch, conv->groups * conv->oc_per_group, conv->d.output,
                          conv->h.output, conv->w.output}};
    if (conv->transposed)
        dims = (struct shape){LOGICAL_RANK,
                              {conv->batch, conv->groups * conv->ic_per_group, conv->d.input,
                               conv->h.input, conv->w.input}};
    const struct view *input = trio->src_role == ROLE_SRC_GRAD ? trio->filter : trio->src;
    const bool gives_sums =
        conv_is_forward(conv) && input->type->is_integer && !quant_is_scaled(&conv->params.quant);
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
                        gives_sums ? conv->sums->id : input->type->id, &layout, error);
    if (status == REFOPS_OK && trio->src_role == ROLE_SRC_GRAD)
        default_gradient_dtype(trio->src, call->src_grad, trio->dst);
    if (status == REFOPS_OK && trio->filter_role == ROLE_FILTER_GRAD)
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
    const refops_dtype of_sum = conv_sums_integers(conv) ? conv->sums->id : REFOPS_F32;
    if (status == REFOPS_OK && call->residual)
        status = view_of_deduced(&conv->residual, ROLE_RESIDUAL, call->residual, &output->dims,
                                 output->type->is_integer ? of_sum : output->type->id,
                                 &output->layout, error);
    return status;
}

/* As in TFLite and CMSIS-NN, i16 is summed in i64 unless its bias is narrower. */
static const struct dtype *type_of_sums(const struct conv *conv, const refops_call *call)
{
    if (!conv_is_forward(conv) || (call->bias && call->bias->dtype != REFOPS_I64))
        return dtype_of(REFOPS_I32);
    return dtype_of_sums(conv->src.type);
}

static refops_status check_dtype(const struct conv *conv, const struct view *view,
                                 const struct view *input, refops_error *error)
{
    if (!view_present(view) || view->type->id != REFOPS_I64 || view == input)
        return view_check_dtype(view, input, error);
    const bool is_bare_sum = view == &conv->dst && !quant_is_scaled(&conv->params.quant);
    if (view->type == conv->sums && (is_bare_sum || view == &conv->bias || view == &conv->residual))
        return REFOPS_OK;
    return bad_input(error,
                     "%s: its dtype is i64, which is for the bias, residual and unscaled output of "
                     "a convolution that sums i16 in i64",
                     role_name(view->role));
}

static refops_status resolve_types(struct conv *conv, const struct trio *trio,
                                   const refops_call *call, refops_error *error)
{
    if (conv_is_in_reals(conv, call))
        return conv_resolve_reals(conv, error) ? REFOPS_BAD_INPUT : resolve_zeros(conv, error);
    const struct view *input = conv_factor(conv, 0);
    if (conv->params.act == REFOPS_ROUND && input->type->is_integer)
        return bad_input(error, "act: round is not for a case of integers alone");
    const struct view *const all[] = {input,     trio->src,   trio->filter,
                                      trio->dst, &conv->bias, &conv->residual};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (check_dtype(conv, all[i], input, error))
            return REFOPS_BAD_INPUT;
    return resolve_quant(conv, input, error);
}

refops_status conv_resolve(struct conv *conv, enum conv_direction direction,
                           const refops_call *call, const struct numerics *numerics,
                           refops_error *error)
{
    *conv = (struct conv){.direction = direction,
                          .transposed = call->op == REFOPS_CONV_TRANSPOSE,
                          .numerics = *numerics};
    if (call->conv)
        conv->params = *call->conv;
    conv->params.flip = conv->params.flip != 0;
    if (!reserved_is_zero(conv->params.reserved, sizeof conv->params.reserved))
        return reserved_error("conv", error);
    if (check_named("act", (int)conv->params.act, (struct names){.of_row = act_name}, error) ||
        check_named("pad_mode", (int)conv->params.pad_mode, (struct names){.list = PAD_MODE_NAMES},
                    error) ||
        alpha_resolve(conv->params.act, &conv->params.alpha, error))
        return REFOPS_BAD_INPUT;
    if (conv->params.act == REFOPS_CLAMP && call->op == REFOPS_CONVPOOL)
        return bad_input(
            error, "act: convpool clamps after the pooling; give only clamp_min and clamp_max");
    if (conv->params.act == REFOPS_CLAMP && !conv->params.clamp.has_min &&
        !conv->params.clamp.has_max)
        return bad_input(error, "act: clamp needs clamp_min or clamp_max");
    if (conv->params.act == REFOPS_CLAMP) /* its own clamp follows in any case */
        conv->params.act = REFOPS_IDENTITY;

    const struct trio trio = trio_of(conv);
    refops_status status =
        view_of_image(trio.src, trio.src_role, call_tensor(call, trio.src_role), error);
    if (status == REFOPS_OK)
        status = view_of_filter(trio.filter, trio.filter_role, call_tensor(call, trio.filter_role),
                                &trio.src->layout, conv->transposed, error);
    if (status == REFOPS_OK)
        status = conv_fill_blocks(trio.src, trio.filter, &conv->params, error);
    if (status != REFOPS_OK)
        return status;
    conv->params.channels = conv->params.out_channels = 0; /* the views hold them now */
    conv->spatial_rank = trio.src->layout.spatial_rank;
    conv->batch = trio.src->dims.size[AXIS_N];
    conv->sums = type_of_sums(conv, call);

    status = resolve_groups(conv, &trio, error);
    if (status == REFOPS_OK)
        status = resolve_axes(conv, &trio, error);
    if (status == REFOPS_OK)
        status = check_transposed_size(conv, call, error);
    if (status == REFOPS_OK)
        status = resolve_dst(conv, &trio, call, error);
    if (status == REFOPS_OK)
        status = resolve_addends(conv, call, error);
    if (status == REFOPS_OK)
        status = resolve_types(conv, &trio, call, error);
    return status == REFOPS_OK ? clamp_resolve(&conv->params.clamp, conv_output(conv)->type, error)
                               : status;
}
