/* Convolution and its gradients. */
#include "onednn/job.h"

#include "common/adapter.h"

#include <stdlib.h>

static void set_zero_point(struct job *job, int argument, int32_t zero)
{
    if (zero != 0 && job_ok(job))
        job_check(job,
                  dnnl_primitive_attr_set_zero_points(job_attributes(job), argument, 1, 0, &zero),
                  "setting a zero point");
}

static bool holds_floats(const refops_tensor *tensor)
{
    return tensor && (tensor->dtype == REFOPS_F32 || tensor->dtype == REFOPS_BF16);
}

/* scale[c] = src_scale * filter_scale[c] / divisor or its reciprocal, in f32 as oneDNN's users
 * compute it. `mask` has a bit for each axis that counts the channels. */
static void set_scales(struct job *job, float divisor, bool inverts, int mask)
{
    const refops_quant *quant = &job->call->conv->quant;
    const int64_t count = quant->filter_scales ? job->call->geometry->dst_channels : 1;
    float *scales = malloc((size_t)count * sizeof *scales);
    if (!scales) {
        job_check(job, dnnl_out_of_memory, "allocating scales");
        return;
    }
    for (int64_t c = 0; c < count; c++) {
        scales[c] = quant->src_scale *
                    (quant->filter_scales ? quant->filter_scales[c] : quant->filter_scale) /
                    divisor;
        scales[c] = inverts ? 1 / scales[c] : scales[c];
    }
    job_check(job,
              dnnl_primitive_attr_set_output_scales(job_attributes(job), count,
                                                    count > 1 ? mask : 0, scales),
              "setting scales");
    free(scales);
}

/* A dense f32 copy, times the scales or divided by them. */
static struct operand scaled_copy(struct job *job, const struct operand *from, bool divides,
                                  int mask)
{
    dnnl_memory_desc_t desc = {0};
    if (job_ok(job))
        job_check(job,
                  dnnl_memory_desc_init_by_strides(&desc, from->desc.ndims, from->desc.dims,
                                                   dnnl_f32, NULL),
                  "describing a scaled copy");
    const struct operand copy = job_allocate(job, &desc);
    set_scales(job, 1, divides, mask);
    job_reorder_scaled(job, from, &copy);
    return copy;
}

/* oneDNN computes round(post_ops(scale * (sum + bias)) + dst_zero). */
static void set_output_stage(struct job *job)
{
    const refops_conv_params *conv = job->call->conv;
    const refops_quant *quant = &conv->quant;
    struct epilogue epilogue = {
        .adds_dst = job->call->residual != NULL, .act = conv->act, .clamp = conv->clamp};
    if (quant->filter_zero != 0 || quant->filter_zeros)
        job_refuse(job, "oneDNN's filters have no zero point");
    if (quant->requant != REFOPS_REQUANT_FLOAT && quant->requant != REFOPS_REQUANT_FIXED)
        job_refuse(job, "oneDNN requantises in f32");
    set_zero_point(job, DNNL_ARG_SRC, quant->src_zero);
    set_zero_point(job, DNNL_ARG_DST, quant->dst_zero);
    epilogue.clamp.min -= quant->dst_zero;
    epilogue.clamp.max -= quant->dst_zero;
    const refops_call *call = job->call;
    const bool gives_reals = holds_floats(call->dst) || holds_floats(call->bias);
    if (call->src && !holds_floats(call->src) && (quant->dst_scale != 0 || gives_reals)) {
        const float dst_scale = quant->dst_scale != 0 ? quant->dst_scale : 1;
        const bool commutes = conv->act == REFOPS_IDENTITY || conv->act == REFOPS_RELU;
        set_scales(job, commutes ? dst_scale : 1, false, 1 << 1);
        epilogue.act_scale = commutes ? 1 : 1 / dst_scale;
    } else if (quant->dst_scale != 0) {
        job_refuse(job, "oneDNN does not scale the output of floats");
    }
    set_epilogue(job, &epilogue);
}

static struct window conv_window(struct job *job)
{
    if (job->call->conv->flip)
        job_refuse(job, "oneDNN does not flip filters");
    return describe_window(job->call->geometry->conv, job->call->geometry->spatial_rank);
}

typedef dnnl_status_t forward_init_fn(dnnl_convolution_desc_t *, dnnl_prop_kind_t, dnnl_alg_kind_t,
                                      const dnnl_memory_desc_t *, const dnnl_memory_desc_t *,
                                      const dnnl_memory_desc_t *, const dnnl_memory_desc_t *,
                                      const dnnl_dims_t, const dnnl_dims_t, const dnnl_dims_t,
                                      const dnnl_dims_t);

/* Convolution and deconvolution differ only in `init` and `kind`. */
static void run_forward(struct job *job, forward_init_fn *init, dnnl_alg_kind_t kind,
                        const struct operand *src, const struct operand *filter,
                        const struct operand *dst)
{
    struct operand bias = describe_bias(job, job->call->bias);
    if (job->call->src && !holds_floats(job->call->src) && holds_floats(job->call->bias))
        bias = scaled_copy(job, &bias, true, 1); /* oneDNN adds it before it scales */
    const struct window window = conv_window(job);
    const dnnl_memory_desc_t src_desc = requested(job, src), filter_desc = requested(job, filter),
                             bias_desc = requested(job, &bias), dst_desc = requested(job, dst);
    set_output_stage(job);
    dnnl_convolution_desc_t operation;
    if (!job_ok(job))
        return;
    job_check(job,
              init(&operation, dnnl_forward_inference, kind, &src_desc, &filter_desc, &bias_desc,
                   &dst_desc, window.stride, window.gaps, window.pad_begin, window.pad_end),
              "describing the convolution");
    const struct argument arguments[] = {
        {DNNL_ARG_SRC, READ, src},
        {DNNL_ARG_WEIGHTS, READ, filter},
        {DNNL_ARG_BIAS, READ, &bias},
        {DNNL_ARG_DST, job->call->residual ? READ | WRITE : WRITE, dst}};
    job_execute(job, job_plan(job, &operation, NULL), arguments, COUNT_OF(arguments));
}

void conv_forward_into(struct job *job, const struct operand *dst)
{
    const struct operand src = describe_image(job, job->call->src);
    struct operand filter = describe_filter(job, job->call->filter);
    if (holds_floats(job->call->src) &&
        !holds_floats(job->call->filter)) /* a reorder dequantises them */
        filter = scaled_copy(job, &filter, false, filter.desc.ndims > src.desc.ndims ? 3 : 1);
    run_forward(job, dnnl_dilated_convolution_forward_desc_init, dnnl_convolution_direct, &src,
                &filter, dst);
}

void conv_forward(struct job *job)
{
    const refops_call *call = job->call;
    const struct operand dst = describe_image(job, call->dst);
    if (call->residual) {
        if (call->residual->dtype != call->dst->dtype || call->conv->quant.dst_scale != 0)
            job_refuse(job, "oneDNN adds a residual in the output's dtype, after scaling");
        const struct operand residual = describe_image(job, call->residual);
        job_reorder(job, &residual, &dst);
    }
    conv_forward_into(job, &dst);
}

/* A deconvolution's filter has the roles of o and i exchanged. */
void deconvolution(struct job *job)
{
    const struct operand dst_grad = describe_image(job, job->call->dst_grad);
    const struct operand src_grad = describe_image(job, job->call->src_grad);
    const struct operand filter = describe_filter(job, job->call->filter);
    const int o = filter.desc.ndims - src_grad.desc.ndims;
    int permutation[DNNL_MAX_NDIMS];
    for (int axis = 0; axis < DNNL_MAX_NDIMS; axis++)
        permutation[axis] = axis == o ? o + 1 : axis == o + 1 ? o : axis;
    struct operand transposed = filter;
    if (job_ok(job))
        job_check(job, dnnl_memory_desc_permute_axes(&transposed.desc, &filter.desc, permutation),
                  "transposing the filter");
    run_forward(job, dnnl_dilated_deconvolution_forward_desc_init, dnnl_deconvolution_direct,
                &dst_grad, &transposed, &src_grad);
}

/* `src` and `filter` are each the tensor or its gradient, whichever the call has. */
static void run_backward(struct job *job, const refops_tensor *src_tensor,
                         const refops_tensor *filter_tensor)
{
    const refops_call *call = job->call;
    const bool to_data = call->op == REFOPS_CONV_BACKWARD_DATA;
    const struct operand src = describe_image(job, src_tensor);
    const struct operand filter = describe_filter(job, filter_tensor);
    const struct operand dst_grad = describe_image(job, call->dst_grad);
    const struct window window = conv_window(job);
    const dnnl_memory_desc_t src_desc = requested(job, &src), filter_desc = requested(job, &filter),
                             dst_desc = requested(job, &dst_grad);
    if (call->bias || call->conv->clamp.has_min || call->conv->clamp.has_max)
        job_refuse(job, "oneDNN's backward passes have no bias or clamp");
    if (call->dst_grad->dtype == REFOPS_I8 || call->dst_grad->dtype == REFOPS_U8)
        job_refuse(job, "oneDNN's backward passes are not quantised");
    if (!job_ok(job))
        return;

    const dnnl_alg_kind_t kind = dnnl_convolution_direct;
    dnnl_convolution_desc_t operation;
    job_check(job,
              to_data ? dnnl_dilated_convolution_backward_data_desc_init(
                            &operation, kind, &src_desc, &filter_desc, &dst_desc, window.stride,
                            window.gaps, window.pad_begin, window.pad_end)
                      : dnnl_dilated_convolution_backward_weights_desc_init(
                            &operation, kind, &src_desc, &filter_desc, NULL, &dst_desc,
                            window.stride, window.gaps, window.pad_begin, window.pad_end),
              "describing the gradient");
    const struct argument arguments[] = {
        {DNNL_ARG_DIFF_DST, READ, &dst_grad},
        {to_data ? DNNL_ARG_DIFF_SRC : DNNL_ARG_SRC, to_data ? WRITE : READ, &src},
        {to_data ? DNNL_ARG_WEIGHTS : DNNL_ARG_DIFF_WEIGHTS, to_data ? READ : WRITE, &filter}};
    job_execute(job, job_plan(job, &operation, NULL), arguments, COUNT_OF(arguments));
}

void conv_backward_data(struct job *job)
{
    run_backward(job, job->call->src_grad, job->call->filter);
}

void conv_backward_filter(struct job *job)
{
    run_backward(job, job->call->src, job->call->filter_grad);
}
