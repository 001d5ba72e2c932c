/* Pooling, its gradient, and a convolution followed by it. */
#include "onednn/job.h"

#include "common/adapter.h"

static dnnl_alg_kind_t pool_kind(const refops_call *call)
{
    static const dnnl_alg_kind_t kinds[] = {[REFOPS_POOL_MAX] = dnnl_pooling_max,
                                            [REFOPS_POOL_AVG] = dnnl_pooling_avg_include_padding,
                                            [REFOPS_POOL_AVG_EXCLUDE_PAD] =
                                                dnnl_pooling_avg_exclude_padding};
    return kinds[call->pool->mode];
}

static struct window pool_window(struct job *job)
{
    const refops_pool_params *pool = job->call->pool;
    const refops_geometry *geometry = job->call->geometry;
    struct window window = describe_window(geometry->pool, geometry->spatial_rank);
    for (int i = 0; i < geometry->spatial_rank; i++) {
        const refops_axis *axis = &geometry->pool[3 - geometry->spatial_rank + i];
        if (pool->mode == REFOPS_POOL_AVG && window.pad_end[i] > axis->pad_end)
            job_refuse(job, "oneDNN would count what ceil=1 overhangs in the divisor");
        if (pool->mode == REFOPS_POOL_AVG_EXCLUDE_PAD && axis->dilation > axis->input)
            job_refuse(job, "oneDNN refuses a dilation beyond the image in this mode");
        if (pool->mode == REFOPS_POOL_AVG_EXCLUDE_PAD &&
            window.pad_end[i] > (axis->taps - 1) * axis->dilation)
            job_refuse(job, "oneDNN refuses padding as wide as the window in this mode");
    }
    if (pool->mode == REFOPS_POOL_AVG && pool->zero != 0)
        job_refuse(job, "oneDNN's padding is 0, not the zero point");
    if (job->call->index)
        job_refuse(job, "oneDNN keeps its indices to itself");
    return window;
}

/* Pooling does not choose its input's layout, so packing means blocks of eight channels. */
static dnnl_memory_desc_t image_layout(struct job *job, const struct operand *image)
{
    static const dnnl_format_tag_t tags[] = {dnnl_nCw8c, dnnl_nChw8c, dnnl_nCdhw8c};
    dnnl_memory_desc_t desc = image->desc;
    if (job->variant == PACKED && job_ok(job))
        job_check(job,
                  dnnl_memory_desc_init_by_tag(&desc, image->desc.ndims, image->desc.dims,
                                               image->desc.data_type, tags[image->desc.ndims - 3]),
                  "describing blocks");
    return desc;
}

static dnnl_primitive_desc_t plan_forward(struct job *job, dnnl_prop_kind_t purpose,
                                          const struct operand *src, const struct operand *dst)
{
    const struct window window = pool_window(job);
    const dnnl_memory_desc_t src_desc = image_layout(job, src), dst_desc = image_layout(job, dst);
    dnnl_pooling_v2_desc_t operation;
    if (!job_ok(job))
        return NULL;
    job_check(job,
              dnnl_pooling_v2_forward_desc_init(&operation, purpose, pool_kind(job->call),
                                                &src_desc, &dst_desc, window.stride, window.taps,
                                                window.gaps, window.pad_begin, window.pad_end),
              "describing the pooling");
    return job_plan(job, &operation, NULL);
}

static void pool_from(struct job *job, const struct operand *src)
{
    const struct operand dst = describe_image(job, job->call->dst);
    set_epilogue(job, &(struct epilogue){.clamp = job->call->pool->clamp});
    const struct argument arguments[] = {{DNNL_ARG_SRC, READ, src}, {DNNL_ARG_DST, WRITE, &dst}};
    job_execute(job, plan_forward(job, dnnl_forward_inference, src, &dst), arguments,
                COUNT_OF(arguments));
}

void pool_forward(struct job *job)
{
    const struct operand src = describe_image(job, job->call->src);
    pool_from(job, &src);
}

/* Runs forward again, for the workspace in which oneDNN notes where the maxima are. */
static struct operand find_maxima(struct job *job, dnnl_primitive_desc_t forward,
                                  const struct operand *src)
{
    const struct operand dst =
        job_allocate(job, dnnl_primitive_desc_query_md(forward, dnnl_query_dst_md, 0));
    const struct operand maxima =
        job_allocate(job, dnnl_primitive_desc_query_md(forward, dnnl_query_workspace_md, 0));
    const struct argument arguments[] = {{DNNL_ARG_SRC, READ, src},
                                         {DNNL_ARG_DST, WRITE, &dst},
                                         {DNNL_ARG_WORKSPACE, WRITE, &maxima}};
    job_execute(job, forward, arguments, COUNT_OF(arguments));
    return maxima;
}

void pool_backward(struct job *job)
{
    const refops_call *call = job->call;
    const bool is_max = call->pool->mode == REFOPS_POOL_MAX;
    if (is_max && call->pool->ties != REFOPS_TIES_FIRST && call->pool->ties != REFOPS_TIES_ANY)
        job_refuse(job, "oneDNN sends the gradient to the first maximum");
    const struct operand src_grad = describe_image(job, call->src_grad);
    const struct operand dst_grad = describe_image(job, call->dst_grad);
    const struct operand src = is_max ? describe_image(job, call->src) : src_grad;
    const struct window window = pool_window(job);
    dnnl_primitive_desc_t forward = plan_forward(job, dnnl_forward_training, &src, &dst_grad);
    const dnnl_memory_desc_t src_desc = image_layout(job, &src_grad),
                             dst_desc = image_layout(job, &dst_grad);
    if (!job_ok(job))
        return;

    const struct operand maxima = is_max ? find_maxima(job, forward, &src) : (struct operand){0};
    dnnl_pooling_v2_desc_t operation;
    job_check(job,
              dnnl_pooling_v2_backward_desc_init(&operation, pool_kind(call), &src_desc, &dst_desc,
                                                 window.stride, window.taps, window.gaps,
                                                 window.pad_begin, window.pad_end),
              "describing the gradient");
    const struct argument arguments[] = {{DNNL_ARG_DIFF_DST, READ, &dst_grad},
                                         {DNNL_ARG_WORKSPACE, READ, &maxima},
                                         {DNNL_ARG_DIFF_SRC, WRITE, &src_grad}};
    job_execute(job, job_plan(job, &operation, forward), arguments, COUNT_OF(arguments));
}

void conv_then_pool(struct job *job)
{
    static const dnnl_format_tag_t tags[] = {dnnl_nwc, dnnl_nhwc, dnnl_ndhwc};
    const refops_geometry *geometry = job->call->geometry;
    const struct operand dst = describe_image(job, job->call->dst);
    dnnl_dims_t sizes = {geometry->batch, geometry->dst_channels};
    for (int i = 0; i < geometry->spatial_rank; i++)
        sizes[2 + i] = geometry->conv[3 - geometry->spatial_rank + i].output;
    dnnl_memory_desc_t desc;
    if (!job_ok(job) ||
        !job_check(job,
                   dnnl_memory_desc_init_by_tag(&desc, dst.desc.ndims, sizes, dst.desc.data_type,
                                                tags[geometry->spatial_rank - 1]),
                   "describing the intermediate"))
        return;
    const struct operand convolved = job_allocate(job, &desc);
    conv_forward_into(job, &convolved);
    pool_from(job, &convolved);
}
