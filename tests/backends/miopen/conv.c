/* The stand-in's convolution. Every family is the same f32 loop; they differ in what they take. */
#include "objects.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

int miopenCreateConvolutionDescriptor(struct convolution **conv)
{
    return create_object(CONVOLUTION, sizeof **conv, conv);
}

int miopenDestroyConvolutionDescriptor(struct convolution *conv)
{
    return destroy_object(CONVOLUTION, conv);
}

int miopenInitConvolutionNdDescriptor(struct convolution *conv, int rank, const int *pad,
                                      const int *stride, const int *dilation, int mode)
{
    if (failure_is_due())
        return INTERNAL_ERROR;
    if (!is_live(CONVOLUTION, conv) || rank < 2 || rank > 3)
        return BAD_PARM;
    if (mode != 0)
        return NOT_IMPLEMENTED; /* 1 is not a flip, but the transposed convolution */
    for (int i = 0; i < rank; i++)
        if (pad[i] < 0 || stride[i] < 1 || dilation[i] < 1)
            return BAD_PARM;
    *conv = (struct convolution){.rank = rank, .groups = 1};
    set_axes(conv->pad, rank, pad, 0);
    set_axes(conv->stride, rank, stride, 1);
    set_axes(conv->dilation, rank, dilation, 1);
    return SUCCESS;
}

int miopenSetConvolutionGroupCount(struct convolution *conv, int groups)
{
    if (failure_is_due())
        return INTERNAL_ERROR;
    if (!is_live(CONVOLUTION, conv) || groups < 1)
        return BAD_PARM;
    conv->groups = groups;
    return SUCCESS;
}

static int read_problem(const struct handle *handle, const struct tensor *x, const struct tensor *w,
                        const struct convolution *conv, const struct tensor *y,
                        struct problem *problem)
{
    if (failure_is_due())
        return INTERNAL_ERROR;
    if (!is_live(HANDLE, handle) || !is_live(CONVOLUTION, conv) || !is_set(x) || !is_set(w) ||
        !is_set(y))
        return BAD_PARM;
    if (x->rank != conv->rank + 2 || w->rank != x->rank || y->rank != x->rank ||
        w->dtype != x->dtype || y->dtype != x->dtype)
        return BAD_PARM;
    if (x->sizes[1] != w->sizes[1] * conv->groups || w->sizes[0] % conv->groups != 0 ||
        y->sizes[0] != x->sizes[0] || y->sizes[1] != w->sizes[0])
        return BAD_PARM;
    for (int i = 0; i < 3; i++) {
        const int span = (w->sizes[2 + i] - 1) * conv->dilation[i] + 1;
        const int room = x->sizes[2 + i] + 2 * conv->pad[i] - span;
        if (room < 0 || y->sizes[2 + i] != room / conv->stride[i] + 1)
            return BAD_PARM;
    }
    *problem = (struct problem){*x, *w, *y, *conv};
    return SUCCESS;
}

/* MIOpen reads MIOPEN_FIND_MODE once. Its default is a hybrid mode, in which a problem that is in
 * the find database has only its fastest solver. */
static bool offers_only_fastest(const struct handle *handle, const struct problem *problem)
{
    static enum { UNREAD, NORMAL, HYBRID } mode;
    if (mode == UNREAD) {
        const char *name = getenv("MIOPEN_FIND_MODE");
        mode =
            name && (strcasecmp(name, "NORMAL") == 0 || strcmp(name, "1") == 0) ? NORMAL : HYBRID;
    }
    return mode == HYBRID && memcmp(&handle->found, problem, sizeof *problem) == 0;
}

static bool is_dense_ncdhw(const struct tensor *tensor)
{
    int stride = 1;
    for (int axis = 4; axis >= 0; stride *= tensor->sizes[axis--])
        if (tensor->strides[axis] != stride)
            return false;
    return true;
}

/* MIOpen sorts the axes by stride and then by size, and leaves equals in the order n, c, d, h, w.
 */
static bool sorts_as_ndhwc(const struct tensor *tensor)
{
    const int *sizes = tensor->sizes, *strides = tensor->strides;
    return strides[4] > strides[1] || (strides[4] == strides[1] && sizes[4] > sizes[1]);
}

/* In 2-D, MIOpen tries each layout on all three tensors together. In 3-D it tries only NCDHW. */
static bool has_known_layout(const struct problem *p)
{
    return p->conv.rank == 2 ||
           (is_dense_ncdhw(&p->x) && is_dense_ncdhw(&p->w) && is_dense_ncdhw(&p->y)) ||
           (sorts_as_ndhwc(&p->x) && sorts_as_ndhwc(&p->w) && sorts_as_ndhwc(&p->y));
}

static bool family_applies(const struct problem *p, int family)
{
    if (!has_known_layout(p))
        return false;
    const bool plain_2d = p->conv.rank == 2 && p->conv.dilation[1] * p->conv.dilation[2] == 1;
    switch (family) {
    case GEMM:
    case DIRECT: return true;
    case FFT: return plain_2d && p->x.dtype == FLOAT && p->w.sizes[3] == 5 && p->w.sizes[4] == 5;
    case WINOGRAD: return plain_2d && p->x.dtype != BFLOAT16;
    case IMPLICIT_GEMM: return p->conv.groups == 1;
    default: return false;
    }
}

/* GEMM unfolds one image. */
static size_t family_workspace(const struct problem *p, int family)
{
    const size_t taps = tensor_elements(&p->w) / p->w.sizes[0];
    const size_t pixels = (size_t)p->y.sizes[2] * p->y.sizes[3] * p->y.sizes[4];
    return family == GEMM ? taps * pixels * (p->x.dtype == FLOAT ? 4 : 2) : 0;
}

int miopenConvolutionForwardGetWorkSpaceSize(const struct handle *handle,
                                             const struct tensor *w_desc,
                                             const struct tensor *x_desc,
                                             const struct convolution *conv,
                                             const struct tensor *y_desc, size_t *bytes)
{
    struct problem problem;
    const int status = read_problem(handle, x_desc, w_desc, conv, y_desc, &problem);
    if (status == SUCCESS)
        *bytes = offers_only_fastest(handle, &problem) ? 0 : family_workspace(&problem, GEMM);
    return status;
}

int miopenFindConvolutionForwardAlgorithm(struct handle *handle, const struct tensor *x_desc,
                                          const void *x, const struct tensor *w_desc, const void *w,
                                          const struct convolution *conv,
                                          const struct tensor *y_desc, void *y, int wanted,
                                          int *found, struct performance *results, void *workspace,
                                          size_t workspace_bytes, bool exhaustive)
{
    (void)exhaustive;
    struct problem problem;
    const int status = read_problem(handle, x_desc, w_desc, conv, y_desc, &problem);
    if (status != SUCCESS)
        return status;
    y = device_tensor(y_desc, y);
    if (!device_tensor(x_desc, x) || !device_tensor(w_desc, w) || !y || wanted < 1 || !found ||
        !results || (workspace_bytes && !device_bytes(workspace, workspace_bytes)))
        return BAD_PARM;

    wanted = offers_only_fastest(handle, &problem) ? 1 : wanted;
    handle->found = problem;
    handle->families = 0;
    *found = 0;
    for (int family = IMPLICIT_GEMM; family >= 0 && *found < wanted; family--) {
        const size_t needed = family_workspace(&problem, family);
        if (family_applies(&problem, family) && needed <= workspace_bytes) {
            results[(*found)++] = (struct performance){family, 1, needed};
            handle->families |= 1U << family;
        }
    }
    tensor_write(y_desc, y, (const int[5]){0}, 1); /* Find's trial runs spoil y */
    return *found ? SUCCESS : UNKNOWN_ERROR;
}

static float convolve(const struct problem *p, const void *x, const void *w, const int *output)
{
    const int group = output[1] / (p->w.sizes[0] / p->conv.groups);
    float sum = 0;
    int weight[5] = {output[1]}, pixel[5] = {output[0]};
    do {
        bool inside = true;
        pixel[1] = group * p->w.sizes[1] + weight[1];
        for (int i = 0; i < 3; i++) {
            pixel[2 + i] = output[2 + i] * p->conv.stride[i] - p->conv.pad[i] +
                           weight[2 + i] * p->conv.dilation[i];
            inside = inside && pixel[2 + i] >= 0 && pixel[2 + i] < p->x.sizes[2 + i];
        }
        if (inside)
            sum += tensor_read(&p->x, x, pixel) * tensor_read(&p->w, w, weight);
    } while (next_position(weight + 1, p->w.sizes + 1, 4));
    return sum;
}

int miopenConvolutionForward(const struct handle *handle, const float *alpha,
                             const struct tensor *x_desc, const void *x,
                             const struct tensor *w_desc, const void *w,
                             const struct convolution *conv, int algorithm, const float *beta,
                             const struct tensor *y_desc, void *y, void *workspace,
                             size_t workspace_bytes)
{
    struct problem problem;
    const int status = read_problem(handle, x_desc, w_desc, conv, y_desc, &problem);
    if (status != SUCCESS)
        return status;
    if (conv->rank == 2 && (*alpha != 1 || *beta != 0))
        return NOT_IMPLEMENTED;
    if (memcmp(&handle->found, &problem, sizeof problem) != 0 ||
        !family_applies(&problem, algorithm) || !(handle->families >> algorithm & 1))
        return UNKNOWN_ERROR;
    const size_t needed = family_workspace(&problem, algorithm);
    void *scratch = device_bytes(workspace, needed);
    x = device_tensor(x_desc, x);
    w = device_tensor(w_desc, w);
    y = device_tensor(y_desc, y);
    if (!x || !w || !y || (needed && (!scratch || workspace_bytes < needed)))
        return BAD_PARM;

    if (needed)
        memset(scratch, 0, needed);
    int output[5] = {0};
    do {
        const float kept = *beta != 0 ? *beta * tensor_read(y_desc, y, output) : 0;
        tensor_write(y_desc, y, output, *alpha * convolve(&problem, x, w, output) + kept);
    } while (next_position(output, y_desc->sizes, 5));
    return SUCCESS;
}

/* MIOpen's kernels take the last axis for dense, whatever its stride, and in 2-D a whole plane. */
static struct tensor as_bias_kernels_see(struct tensor y)
{
    y.strides[4] = 1;
    if (y.rank == 4)
        y.strides[3] = y.sizes[4];
    return y;
}

int miopenConvolutionForwardBias(const struct handle *handle, const float *alpha,
                                 const struct tensor *b_desc, const void *b, const float *beta,
                                 const struct tensor *y_desc, void *y)
{
    if (failure_is_due())
        return INTERNAL_ERROR;
    if (!is_live(HANDLE, handle) || !is_set(b_desc) || !is_set(y_desc))
        return BAD_PARM;
    if (y_desc->dtype == BFLOAT16 || *alpha != 1 || *beta != 0)
        return NOT_IMPLEMENTED;
    b = device_tensor(b_desc, b);
    y = device_tensor(y_desc, y);
    if (!b || !y || b_desc->dtype != y_desc->dtype || b_desc->rank != y_desc->rank ||
        b_desc->sizes[1] != y_desc->sizes[1] || tensor_elements(b_desc) != (size_t)b_desc->sizes[1])
        return BAD_PARM;
    const struct tensor seen = as_bias_kernels_see(*y_desc);
    int output[5] = {0};
    do {
        const float bias = tensor_read(b_desc, b, (const int[5]){0, output[1]});
        tensor_write(&seen, y, output, tensor_read(&seen, y, output) + bias);
    } while (next_position(output, y_desc->sizes, 5));
    return SUCCESS;
}
