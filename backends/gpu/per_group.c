#include "per_group.h"

#include "common/element.h"
#include "problem.h"

#include <string.h>

/* `call` points into this struct. */
struct group_call {
    refops_call call;
    refops_conv_params conv;
    refops_tensor src, filter, bias, residual, dst;
    char filter_layout[REFOPS_MAX_RANK + 1];
};

/* One of `groups` equal parts of an axis. The strides stay those of the whole. */
static refops_tensor slice(refops_tensor tensor, int axis, int64_t group, int64_t groups)
{
    tensor.shape[axis] /= groups;
    if (tensor.data)
        tensor.data = (char *)tensor.data + group * tensor.shape[axis] * tensor.strides[axis] *
                                                (int64_t)element_bytes(tensor.dtype);
    return tensor;
}

static int axis_named(const refops_tensor *tensor, char letter)
{
    return (int)(strchr(tensor->layout, letter) - tensor->layout);
}

static refops_tensor slice_channels(const refops_tensor *image, int64_t group, int64_t groups)
{
    return slice(*image, axis_named(image, 'c'), group, groups);
}

/* A g axis is left out of the result, whose layout is then written to `layout`. */
static refops_tensor slice_filter(const refops_tensor *filter, int64_t group, int64_t groups,
                                  char *layout)
{
    if (!strchr(filter->layout, 'g'))
        return slice(*filter, axis_named(filter, 'o'), group, groups);
    const int g = axis_named(filter, 'g');
    refops_tensor part = {
        .data = slice(*filter, g, group, groups).data, .dtype = filter->dtype, .layout = layout};
    for (int axis = 0; axis < filter->rank; axis++) {
        if (axis == g)
            continue;
        layout[part.rank] = filter->layout[axis];
        part.shape[part.rank] = filter->shape[axis];
        part.strides[part.rank++] = filter->strides[axis];
    }
    layout[part.rank] = '\0';
    return part;
}

static void make_group_call(struct group_call *part, const refops_call *whole, int64_t group)
{
    const int64_t groups = whole->geometry->groups;
    part->conv = *whole->conv;
    part->conv.groups = 1;
    part->src = slice_channels(whole->src, group, groups);
    part->dst = slice_channels(whole->dst, group, groups);
    part->filter = slice_filter(whole->filter, group, groups, part->filter_layout);
    /* The groups run one after another, so they share the workspace. */
    part->call = (refops_call){.op = REFOPS_CONV,
                               .conv = &part->conv,
                               .options = whole->options,
                               .src = &part->src,
                               .filter = &part->filter,
                               .dst = &part->dst,
                               .workspace = whole->workspace,
                               .workspace_bytes = whole->workspace_bytes};
    if (whole->bias) {
        const refops_tensor vector = {.data = whole->bias->data,
                                      .dtype = whole->bias->dtype,
                                      .rank = 1,
                                      .shape = {whole->geometry->dst_channels},
                                      .strides = {bias_stride(whole->bias)}};
        part->bias = slice(vector, 0, group, groups);
        part->call.bias = &part->bias;
    }
    if (whole->residual) {
        part->residual = slice_channels(whole->residual, group, groups);
        part->call.residual = &part->residual;
    }
}

/* All groups have the same shapes and strides, so the first one chooses for all. */
static bool choose_dense(const struct per_group *algorithm, const refops_call *call,
                         refops_choice *choice)
{
    struct group_call first;
    make_group_call(&first, call, 0);
    return algorithm->dense &&
           refops_registry_choose(algorithm->dense, &first.call, NULL, choice, NULL) == REFOPS_OK;
}

const char *per_group_usable(void *user, const refops_call *call)
{
    refops_choice choice;
    return choose_dense(user, call, &choice) ? NULL : "no dense algorithm can run one group";
}

size_t per_group_workspace(void *user, const refops_call *call)
{
    refops_choice choice;
    return choose_dense(user, call, &choice) ? choice.workspace_bytes : 0;
}

int per_group_launch(void *user, const refops_call *call, refops_error *error)
{
    const struct per_group *algorithm = user;
    refops_status status = REFOPS_OK;
    for (int64_t group = 0; group < call->geometry->groups && status == REFOPS_OK; group++) {
        struct group_call part;
        make_group_call(&part, call, group);
        status = refops_registry_run(algorithm->dense, &part.call, NULL, error);
    }
    return (int)status;
}
