/* Tensors and windows in oneDNN's terms. */
#include "onednn/job.h"

#include "common/adapter.h"

#include <ctype.h>
#include <string.h>

static dnnl_data_type_t data_type(struct job *job, refops_dtype dtype)
{
    switch (dtype) {
    case REFOPS_F32: return dnnl_f32;
    case REFOPS_F16: return dnnl_f16;
    case REFOPS_BF16: return dnnl_bf16;
    case REFOPS_I8: return dnnl_s8;
    case REFOPS_U8: return dnnl_u8;
    case REFOPS_I32: return dnnl_s32;
    default: job_refuse(job, "oneDNN lacks the dtype"); return dnnl_data_type_undef;
    }
}

static struct operand start_operand(struct job *job, const refops_tensor *tensor, int rank)
{
    struct operand operand = {
        .desc = {.ndims = rank,
                 .data_type = data_type(job, tensor->dtype),
                 .format_kind = dnnl_blocked},
        .data = tensor->data,
    };
    for (int axis = 0; axis < rank; axis++)
        operand.desc.dims[axis] = operand.desc.padded_dims[axis] = 1;
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->strides[axis] <= 0)
            job_refuse(job, "oneDNN takes only positive strides");
    return operand;
}

/* `order` has the layout's letters in oneDNN's logical order. */
static struct operand describe(struct job *job, const refops_tensor *tensor, const char *order)
{
    struct operand operand = start_operand(job, tensor, (int)strlen(order));
    dnnl_memory_desc_t *desc = &operand.desc;
    dnnl_blocking_desc_t *blocking = &desc->format_desc.blocking;
    const char *text = tensor->layout;
    for (int stored = 0; stored < tensor->rank; stored++, text++) {
        const bool is_block = isdigit((unsigned char)*text);
        text += strspn(text, "0123456789");
        const ptrdiff_t axis = strchr(order, *text) - order;
        desc->padded_dims[axis] = desc->dims[axis] *= tensor->shape[stored];
        if (is_block) {
            blocking->inner_idxs[blocking->inner_nblks] = axis;
            blocking->inner_blks[blocking->inner_nblks++] = tensor->shape[stored];
        } else {
            blocking->strides[axis] = tensor->strides[stored];
        }
    }
    int64_t dense_stride = 1;
    for (int stored = tensor->rank - 1; stored >= tensor->rank - blocking->inner_nblks; stored--) {
        if (tensor->strides[stored] != dense_stride)
            job_refuse(job, "oneDNN takes only dense blocks");
        dense_stride *= tensor->shape[stored];
    }
    return operand;
}

struct operand describe_image(struct job *job, const refops_tensor *tensor)
{
    static const char *const orders[] = {"ncw", "nchw", "ncdhw"};
    if (!tensor)
        return (struct operand){0};
    const refops_call *call = job->call;
    struct operand operand = describe(job, tensor, orders[call->geometry->spatial_rank - 1]);
    const bool is_src = tensor == call->src || tensor == call->src_grad;
    operand.desc.dims[1] = is_src ? call->geometry->src_channels : call->geometry->dst_channels;
    return operand;
}

/* As stored, with any padding of the last blocks. */
static struct operand describe_blocks(struct job *job, const refops_tensor *tensor)
{
    static const char *const orders[] = {"goiw", "goihw", "goidhw"};
    const refops_geometry *geometry = job->call->geometry;
    const char *grouped_order = orders[geometry->spatial_rank - 1];
    if (strchr(tensor->layout, 'g'))
        return describe(job, tensor, grouped_order);
    if (geometry->groups == 1)
        return describe(job, tensor, grouped_order + 1);

    /* oneDNN knows groups only by a g axis, so split it off o. */
    struct operand operand = describe(job, tensor, grouped_order);
    dnnl_memory_desc_t *desc = &operand.desc;
    dnnl_blocking_desc_t *blocking = &desc->format_desc.blocking;
    int64_t o_block = 1;
    for (int i = 0; i < blocking->inner_nblks; i++)
        if (blocking->inner_idxs[i] == 1)
            o_block *= blocking->inner_blks[i];
    desc->padded_dims[0] = desc->dims[0] = geometry->groups;
    desc->padded_dims[1] = desc->dims[1] /= geometry->groups;
    if (geometry->dst_channels / geometry->groups % o_block != 0)
        job_refuse(job, "a block of output channels spans two groups");
    blocking->strides[0] = blocking->strides[1] * (desc->dims[1] / o_block);
    return operand;
}

struct operand describe_filter(struct job *job, const refops_tensor *tensor)
{
    const refops_geometry *geometry = job->call->geometry;
    struct operand operand = describe_blocks(job, tensor);
    const int o = operand.desc.ndims - geometry->spatial_rank - 2;
    if (o > 0)
        operand.desc.dims[0] = geometry->groups;
    operand.desc.dims[o] = geometry->dst_channels / geometry->groups;
    operand.desc.dims[o + 1] = geometry->src_channels / geometry->groups;
    return operand;
}

struct operand describe_array(struct job *job, const refops_tensor *tensor, int rank)
{
    if (!tensor)
        return (struct operand){0};
    struct operand operand = start_operand(job, tensor, rank);
    const int64_t whole = tensor->rank ? tensor->shape[0] * tensor->strides[0] : 1;
    for (int axis = 0; axis < rank; axis++) {
        const int stored = axis - (rank - tensor->rank);
        if (stored >= 0)
            operand.desc.padded_dims[axis] = operand.desc.dims[axis] = tensor->shape[stored];
        operand.desc.format_desc.blocking.strides[axis] =
            stored >= 0 ? tensor->strides[stored] : whole;
    }
    return operand;
}

struct operand describe_bias(struct job *job, const refops_tensor *tensor)
{
    if (!tensor)
        return (struct operand){0};
    refops_tensor vector = {
        .data = tensor->data, .dtype = tensor->dtype, .rank = 1, .shape = {1}, .strides = {1}};
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->shape[axis] > 1) {
            vector.shape[0] = tensor->shape[axis];
            vector.strides[0] = tensor->strides[axis];
        }
    return describe_array(job, &vector, 1);
}

dnnl_memory_desc_t requested(const struct job *job, const struct operand *operand)
{
    dnnl_memory_desc_t desc = operand->desc;
    if (job->variant == PACKED && desc.ndims) {
        desc.format_kind = dnnl_format_kind_any;
        memset(&desc.format_desc, 0, sizeof desc.format_desc);
    }
    return desc;
}

struct window describe_window(const refops_axis *axes, int spatial_rank)
{
    struct window window = {0};
    for (int i = 0; i < spatial_rank; i++) {
        const refops_axis *axis = &axes[3 - spatial_rank + i];
        window.taps[i] = axis->taps;
        window.stride[i] = axis->stride;
        window.gaps[i] = axis->dilation - 1;
        window.pad_begin[i] = axis->pad_begin;
        window.pad_end[i] = floor_mode_pad_end(axis);
    }
    return window;
}
