/* The solver: which calls the OpenCL kernels take, how each is built, and how it is launched. */
#include "opencl/arguments.h"
#include "opencl/runtime.h"
#include "opencl/tiling.h"

#include "common/adapter.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static struct runtime runtime;

enum { H = 1, W = 2 };

/* Leaves room in an int for the guard before a tensor, and for a tile's reach past its end. */
enum { MAX_OFFSET = INT_MAX / 32 * 31, MAX_AXIS_REACH = INT_MAX / 32 };

static bool offsets_fit(const refops_tensor *tensor)
{
    int64_t span = 0;
    for (int axis = 0; tensor && axis < tensor->rank; axis++)
        span += (tensor->shape[axis] - 1) * llabs(tensor->strides[axis]);
    return span < MAX_OFFSET;
}

static const char *applicable(void *user, const refops_call *call)
{
    (void)user;
    const refops_tensor *const tensors[] = {call->src, call->dst, call->index, call->src_grad,
                                            call->dst_grad};
    for (size_t i = 0; i < COUNT_OF(tensors); i++)
        if (!offsets_fit(tensors[i]))
            return "offsets are 32-bit";
    const refops_axis *axes = call->geometry->pool;
    for (int i = H; i <= W; i++)
        if (axes[i].pad_begin + axes[i].input + axes[i].pad_end + axes[i].stride > MAX_AXIS_REACH)
            return "coordinates are 32-bit";
    return axes[H].taps * axes[W].taps > INT_MAX ? "positions in a window are 32-bit" : NULL;
}

/* One launch. Backward, `src` and `dst` are the gradients. */
struct launch {
    const refops_call *call;
    const refops_tensor *src, *dst, *index;
    struct tiling tiling; /* rows is 0 for the backward kernel */
};

static int find_kernel(const struct launch *launch, struct kernel *kernel, refops_error *error)
{
    static const char *const index_options[] = {[1] = " -DINDEX_TYPE=uchar",
                                                [2] = " -DINDEX_TYPE=ushort",
                                                [4] = " -DINDEX_TYPE=uint",
                                                [8] = " -DINDEX_TYPE=ulong"};
    char tile_option[32] = "", options[160];
    if (launch->tiling.rows)
        snprintf(tile_option, sizeof tile_option, " -DTILE_ROWS=%d", launch->tiling.rows);
    snprintf(options, sizeof options, "-DHALF=%d -DMAXIMUM=%d%s%s%s",
             launch->src->dtype == REFOPS_F16, launch->call->pool->mode == REFOPS_POOL_MAX,
             launch->index ? index_options[element_bytes(launch->index->dtype)] : "", tile_option,
             runtime.divides_exactly ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
    return runtime_kernel(&runtime, options, kernel, error);
}

static struct pool_axis narrow_axis(const refops_axis *axis)
{
    return (struct pool_axis){(int)axis->input,  (int)axis->output,    (int)axis->taps,
                              (int)axis->stride, (int)axis->pad_begin, (int)axis->pad_end};
}

/* A tensor is two arguments: its buffer and its placement. */
static cl_int set_tensor(cl_kernel kernel, cl_uint position, const refops_tensor *tensor)
{
    cl_mem memory = NULL;
    struct placement placement = {0};
    if (tensor) {
        size_t offset;
        memory = runtime_locate(&runtime, tensor->data, &offset);
        placement = (struct placement){(int)(offset / element_bytes(tensor->dtype)),
                                       (int)tensor->strides[0], (int)tensor->strides[1],
                                       (int)tensor->strides[2], (int)tensor->strides[3]};
    }
    const cl_int code = clSetKernelArg(kernel, position, sizeof(cl_mem), &memory);
    return code != CL_SUCCESS ? code
                              : clSetKernelArg(kernel, position + 1, sizeof placement, &placement);
}

static size_t round_up(int64_t count, int multiple)
{
    return (size_t)((count + multiple - 1) / multiple * multiple);
}

/* The grid has `width` by `height` work-items for each plane, rounded up to whole groups. */
static int enqueue(const struct launch *launch, int64_t height, int64_t width, refops_error *error)
{
    const refops_geometry *geometry = launch->call->geometry;
    const refops_pool_params *pool = launch->call->pool;
    const struct pool_shape shape = {.channels = (int)geometry->src_channels,
                                     .h = narrow_axis(&geometry->pool[H]),
                                     .w = narrow_axis(&geometry->pool[W]),
                                     .counts_padding = pool->mode == REFOPS_POOL_AVG,
                                     .index_in_image = pool->index == REFOPS_INDEX_IMAGE};
    struct kernel kernel = {0};
    const int status = find_kernel(launch, &kernel, error);
    if (status != 0)
        return status;
    const refops_tensor *const tensors[] = {launch->src, launch->dst, launch->index};
    cl_int code = clSetKernelArg(kernel.handle, 0, sizeof shape, &shape);
    for (cl_uint i = 0; i < COUNT_OF(tensors) && code == CL_SUCCESS; i++)
        code = set_tensor(kernel.handle, 1 + 2 * i, tensors[i]);
    if (code != CL_SUCCESS)
        return opencl_status(code, "clSetKernelArg", error);

    const struct tiling tiling = limit_group(launch->tiling, (int64_t)kernel.group_limit);
    const size_t group[] = {(size_t)tiling.group_width, (size_t)tiling.group_height, 1};
    const size_t grid[] = {round_up(width, tiling.group_width),
                           round_up(height, tiling.group_height),
                           (size_t)(geometry->batch * geometry->src_channels)};
    return opencl_status(
        clEnqueueNDRangeKernel(runtime.queue, kernel.handle, 3, NULL, grid, group, 0, NULL, NULL),
        "clEnqueueNDRangeKernel", error);
}

static int enqueue_forward(const refops_call *call, const refops_tensor *dst,
                           const refops_tensor *index, refops_error *error)
{
    const refops_axis *h = &call->geometry->pool[H], *w = &call->geometry->pool[W];
    const struct launch launch = {call, call->src, dst, index,
                                  choose_tiling(h->output, w->output, h->stride)};
    return enqueue(&launch, (h->output + launch.tiling.rows - 1) / launch.tiling.rows, w->output,
                   error);
}

static int enqueue_backward(const refops_call *call, const refops_tensor *index,
                            refops_error *error)
{
    const struct launch launch = {
        call, call->src_grad, call->dst_grad, index, {.group_width = 8, .group_height = 8}};
    return enqueue(&launch, call->geometry->pool[H].input, call->geometry->pool[W].input, error);
}

static bool runs_forward_again(const refops_call *call)
{
    return call->op == REFOPS_POOL_BACKWARD && call->pool->mode == REFOPS_POOL_MAX && !call->index;
}

/* One index for each output, dense, in the narrowest type that holds every position. */
static refops_tensor workspace_index(const refops_call *call)
{
    const refops_axis *h = &call->geometry->pool[H], *w = &call->geometry->pool[W];
    const int64_t positions =
        call->pool->index == REFOPS_INDEX_IMAGE ? h->input * w->input : h->taps * w->taps;
    const int64_t plane = h->output * w->output;
    return (refops_tensor){.data = call->workspace,
                           .dtype = positions <= 1 << 8    ? REFOPS_U8
                                    : positions <= 1 << 16 ? REFOPS_U16
                                                           : REFOPS_U32,
                           .strides = {call->geometry->src_channels * plane, plane, w->output, 1}};
}

static size_t workspace_size(void *user, const refops_call *call)
{
    (void)user;
    if (!runs_forward_again(call))
        return 0;
    const refops_tensor index = workspace_index(call);
    return (size_t)(call->geometry->batch * index.strides[0]) * element_bytes(index.dtype);
}

static int enqueue_call(void *user, const refops_call *call, refops_error *error)
{
    (void)user;
    if (call->op == REFOPS_POOL)
        return enqueue_forward(call, call->dst, call->index, error);
    if (!runs_forward_again(call))
        return enqueue_backward(call, call->index, error);
    const refops_tensor index = workspace_index(call);
    const int status = enqueue_forward(call, NULL, &index, error);
    return status != 0 ? status : enqueue_backward(call, &index, error);
}

static struct staged_algorithm staged = {&runtime.staging, enqueue_call};

/* Values of 2^-48 or more are multiples of 2^-71. No sum of them, divided by a window of up to 2^31
 * taps, is subnormal, nor is a sum of such quotients. */
static bool holds_tiny_f32(const refops_tensor *tensor)
{
    for (int64_t i = 0; tensor && tensor->dtype == REFOPS_F32 && i < element_count(tensor); i++) {
        const uint32_t size = float_to_bits(fabsf(load_float(tensor, position_offset(tensor, i))));
        if (size != 0 && size < float_to_bits(0x1p-48F)) /* as bits, since the host may flush too */
            return true;
    }
    return false;
}

/* An `allow` cannot depend on the device, which is opened later. So one that flushes is held to the
 * same results, on the data where that makes no difference. */
static int run(void *user, const refops_call *call, refops_error *error)
{
    if (!runtime.keeps_subnormals && !call->options->ftz &&
        (holds_tiny_f32(call->src) || holds_tiny_f32(call->dst_grad)))
        return device_error(error, REFOPS_UNSUPPORTED,
                            "the device flushes subnormals, so values below 2^-48 need ftz=1");
    return staged_run(user, call, error);
}

#define ALGORITHM(its_name, pattern)                                                               \
    {                                                                                              \
        .size = sizeof(refops_algorithm), .name = (its_name), .accepts = (pattern),                \
        .attributes = REFOPS_REPRODUCIBLE | REFOPS_STRIDED, .usable = applicable,                  \
        .workspace_size = workspace_size, .run = run, .user = &staged                              \
    }

static const refops_algorithm ALGORITHMS[] = {
    ALGORITHM("max", "pool mode=max index=* index_dtype=*"),
    ALGORITHM("avg", "pool mode={avg,avg_exclude_pad}"),
    ALGORITHM("max_backward", "pool_backward mode=max index=* index_dtype=*"),
    ALGORITHM("avg_backward", "pool_backward mode={avg,avg_exclude_pad}"),
};

static int open_device(void *user, refops_error *error)
{
    return runtime_open(user, error);
}

static void close_device(void *user)
{
    runtime_close(user);
}

const refops_backend *refops_plugin_v1(void)
{
    static const refops_backend backend = {
        .size = sizeof backend,
        .name = "opencl",
        .accepts = "{pool,pool_backward} layout=nchw dtype={f32,f16} dilation=1",
        .allow = "nan=ignore ties=first",
        .user = &runtime,
        .algorithms = ALGORITHMS,
        .algorithm_count = COUNT_OF(ALGORITHMS),
        .open = open_device,
        .close = close_device};
    return &backend;
}
