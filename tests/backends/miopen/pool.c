/* The stand-in's pooling, with MIOpen's arithmetic: a maximum starts from the lowest finite value,
 * an average is a sum times a rounded 1/n, and max backward sums in the tensor's dtype. */
#include "objects.h"

#include <float.h>
#include <stdint.h>
#include <string.h>

struct pooling {
    int mode, rank, index_type, index_mode;
    int window[3], pad[3], stride[3];
};

int miopenCreatePoolingDescriptor(struct pooling **pool)
{
    return create_object(POOLING, sizeof **pool, pool);
}

int miopenDestroyPoolingDescriptor(struct pooling *pool)
{
    return destroy_object(POOLING, pool);
}

int miopenSetNdPoolingDescriptor(struct pooling *pool, int mode, int rank, const int *window,
                                 const int *pad, const int *stride)
{
    if (failure_is_due())
        return INTERNAL_ERROR;
    if (!is_live(POOLING, pool) || mode < POOL_MAX || mode > POOL_AVERAGE_INCLUSIVE || rank < 1 ||
        rank > 3)
        return BAD_PARM;
    for (int i = 0; i < rank; i++)
        if (window[i] < 1 || pad[i] < 0 || stride[i] < 1)
            return BAD_PARM;
    *pool = (struct pooling){.mode = mode,
                             .rank = rank,
                             .index_type = INDEX_U8,
                             .index_mode = rank == 3 ? INDEX_IMAGE : INDEX_MASK};
    set_axes(pool->window, rank, window, 1);
    set_axes(pool->pad, rank, pad, 0);
    set_axes(pool->stride, rank, stride, 1);
    return SUCCESS;
}

int miopenSetPoolingIndexType(struct pooling *pool, int type)
{
    if (failure_is_due())
        return INTERNAL_ERROR;
    if (!is_live(POOLING, pool) || type < INDEX_U8 || type > INDEX_U64)
        return BAD_PARM;
    pool->index_type = type;
    return SUCCESS;
}

int miopenSetPoolingWorkSpaceIndexMode(struct pooling *pool, int mode)
{
    if (failure_is_due())
        return INTERNAL_ERROR;
    if (!is_live(POOLING, pool) || (mode != INDEX_MASK && mode != INDEX_IMAGE))
        return BAD_PARM;
    pool->index_mode = mode;
    return SUCCESS;
}

static size_t index_size(const struct pooling *pool)
{
    return (size_t)1 << pool->index_type;
}

int miopenPoolingGetWorkSpaceSizeV2(const struct pooling *pool, const struct tensor *y_desc,
                                    size_t *bytes)
{
    if (failure_is_due())
        return INTERNAL_ERROR;
    if (!is_live(POOLING, pool) || !is_set(y_desc) || !bytes)
        return BAD_PARM;
    *bytes = pool->mode == POOL_MAX ? tensor_elements(y_desc) * index_size(pool) : 0;
    return SUCCESS;
}

static int check_problem(const struct handle *handle, const struct pooling *pool,
                         const float *alpha, const float *beta, const struct tensor *x,
                         const struct tensor *y)
{
    if (failure_is_due())
        return INTERNAL_ERROR;
    if (!is_live(HANDLE, handle) || !is_live(POOLING, pool) || !is_set(x) || !is_set(y))
        return BAD_PARM;
    if (*alpha != 1 || *beta != 0 || x->rank < 4)
        return UNKNOWN_ERROR;
    if (x->dtype != y->dtype || x->dtype == BFLOAT16)
        return NOT_IMPLEMENTED;
    if (x->rank != pool->rank + 2 || y->rank != x->rank || x->sizes[0] != y->sizes[0] ||
        x->sizes[1] != y->sizes[1])
        return BAD_PARM;
    for (int i = 0; i < 3; i++) {
        const int room = x->sizes[2 + i] + 2 * pool->pad[i] - pool->window[i];
        if (room < 0 || y->sizes[2 + i] != room / pool->stride[i] + 1)
            return BAD_PARM;
    }
    return SUCCESS;
}

static int check_indices(const struct pooling *pool, const struct tensor *x, const void *workspace)
{
    const int *sizes = pool->index_mode == INDEX_IMAGE ? x->sizes + 2 : pool->window;
    const uint64_t largest = UINT64_MAX >> (64 - 8 * index_size(pool));
    if ((uint64_t)sizes[0] * sizes[1] * sizes[2] >= largest)
        return UNKNOWN_ERROR;
    if (pool->rank == 3 && pool->index_mode == INDEX_MASK)
        return UNKNOWN_ERROR;
    return workspace ? SUCCESS : UNKNOWN_ERROR;
}

/* Sets `pixel` to what the output's tap reads. False in the padding. */
static bool find_pixel(const struct pooling *pool, const struct tensor *x, const int *output,
                       const int *tap, int *pixel)
{
    pixel[0] = output[0];
    pixel[1] = output[1];
    for (int i = 0; i < 3; i++) {
        pixel[2 + i] = output[2 + i] * pool->stride[i] - pool->pad[i] + tap[i];
        if (pixel[2 + i] < 0 || pixel[2 + i] >= x->sizes[2 + i])
            return false;
    }
    return true;
}

static uint64_t index_of(const struct pooling *pool, const struct tensor *x, const int *tap,
                         const int *pixel)
{
    const bool in_image = pool->index_mode == INDEX_IMAGE;
    const int *at = in_image ? pixel + 2 : tap, *sizes = in_image ? x->sizes + 2 : pool->window;
    return ((uint64_t)at[0] * sizes[1] + at[1]) * sizes[2] + at[2];
}

static float divisor(const struct pooling *pool, const struct tensor *x, const int *output)
{
    int count = 1;
    for (int i = 0; i < 3; i++) {
        const int start = output[2 + i] * pool->stride[i] - pool->pad[i];
        int inside = 0;
        for (int at = start; at < start + pool->window[i]; at++)
            inside += pool->mode == POOL_AVERAGE_INCLUSIVE || (at >= 0 && at < x->sizes[2 + i]);
        count *= inside;
    }
    return count ? (float)count : 1;
}

int miopenPoolingForward(const struct handle *handle, const struct pooling *pool,
                         const float *alpha, const struct tensor *x_desc, const void *x,
                         const float *beta, const struct tensor *y_desc, void *y, bool do_backward,
                         void *workspace, size_t workspace_bytes)
{
    int status = check_problem(handle, pool, alpha, beta, x_desc, y_desc);
    const bool saves = status == SUCCESS && do_backward && pool->mode == POOL_MAX;
    if (saves)
        status = check_indices(pool, x_desc, workspace);
    if (status != SUCCESS)
        return status;
    const size_t needed = tensor_elements(y_desc) * index_size(pool);
    unsigned char *indices = device_bytes(workspace, needed);
    x = device_tensor(x_desc, x);
    y = device_tensor(y_desc, y);
    if (!x || !y || (saves && (!indices || workspace_bytes < needed)))
        return BAD_PARM;

    int output[5] = {0};
    do {
        float sum = 0, maximum = x_desc->dtype == HALF ? -65504 : -FLT_MAX;
        uint64_t index = 0;
        int tap[3] = {0}, pixel[5];
        do {
            if (!find_pixel(pool, x_desc, output, tap, pixel))
                continue;
            const float value = tensor_read(x_desc, x, pixel);
            sum += value;
            if (value > maximum) {
                maximum = value;
                index = index_of(pool, x_desc, tap, pixel);
            }
        } while (next_position(tap, pool->window, 3));
        tensor_write(y_desc, y, output,
                     pool->mode == POOL_MAX ? maximum : sum * (1 / divisor(pool, x_desc, output)));
        if (saves) {
            memcpy(indices, &index, index_size(pool)); /* little-endian, as AMD's devices are */
            indices += index_size(pool);
        }
    } while (next_position(output, y_desc->sizes, 5));
    return SUCCESS;
}

struct gradient {
    const struct pooling *pool;
    const struct tensor *dy_desc, *dx_desc;
    const void *dy;
    void *dx;
    const unsigned char *indices;
};

/* Along each axis, `count` windows from `first` on hold the pixel. False if none does. */
static bool find_windows(const struct gradient *g, const int *pixel, int *first, int *count)
{
    for (int i = 0; i < 3; i++) {
        const int at = pixel[2 + i] + g->pool->pad[i], window = g->pool->window[i];
        const int end = at / g->pool->stride[i] + 1, outputs = g->dy_desc->sizes[2 + i];
        first[i] = at < window ? 0 : (at - window) / g->pool->stride[i] + 1;
        count[i] = (end < outputs ? end : outputs) - first[i];
        if (count[i] <= 0)
            return false;
    }
    return true;
}

static uint64_t saved_index(const struct gradient *g, const int *output)
{
    size_t position = 0;
    for (int axis = 0; axis < 5; axis++)
        position = position * g->dy_desc->sizes[axis] + output[axis];
    uint64_t index = 0;
    memcpy(&index, g->indices + position * index_size(g->pool), index_size(g->pool));
    return index;
}

static void gather(const struct gradient *g, const int *pixel)
{
    const struct pooling *pool = g->pool;
    float sum = 0;
    int first[3], count[3], step[3] = {0}, tap[3], output[5] = {pixel[0], pixel[1]};
    for (bool more = find_windows(g, pixel, first, count); more;
         more = next_position(step, count, 3)) {
        for (int i = 0; i < 3; i++) {
            output[2 + i] = first[i] + step[i];
            tap[i] = pixel[2 + i] + pool->pad[i] - output[2 + i] * pool->stride[i];
        }
        const float term = tensor_read(g->dy_desc, g->dy, output);
        if (pool->mode != POOL_MAX) {
            sum += term / divisor(pool, g->dx_desc, output);
        } else if (saved_index(g, output) == index_of(pool, g->dx_desc, tap, pixel)) {
            tensor_write(g->dx_desc, g->dx, pixel, sum + term);
            sum = tensor_read(g->dx_desc, g->dx, pixel);
        }
    }
    tensor_write(g->dx_desc, g->dx, pixel, sum);
}

int miopenPoolingBackward(const struct handle *handle, const struct pooling *pool,
                          const float *alpha, const struct tensor *y_desc, const void *y,
                          const struct tensor *dy_desc, const void *dy, const struct tensor *x_desc,
                          const void *x, const float *beta, const struct tensor *dx_desc, void *dx,
                          void *workspace)
{
    int status = check_problem(handle, pool, alpha, beta, dx_desc, dy_desc);
    if (status == SUCCESS && pool->mode == POOL_MAX)
        status = check_indices(pool, dx_desc, workspace);
    if (status != SUCCESS)
        return status;
    if (!is_set(x_desc) || tensor_elements(x_desc) != tensor_elements(dx_desc) || !is_set(y_desc) ||
        tensor_elements(y_desc) != tensor_elements(dy_desc))
        return BAD_PARM;
    const struct gradient g = {
        .pool = pool,
        .dy_desc = dy_desc,
        .dx_desc = dx_desc,
        .dy = device_tensor(dy_desc, dy),
        .dx = device_tensor(dx_desc, dx),
        .indices = device_bytes(workspace, tensor_elements(dy_desc) * index_size(pool))};
    if (!g.dy || !g.dx || !device_tensor(x_desc, x) || !device_tensor(y_desc, y) ||
        (pool->mode == POOL_MAX && !g.indices))
        return BAD_PARM;
    int pixel[5] = {0};
    do
        gather(&g, pixel);
    while (next_position(pixel, dx_desc->sizes, 5));
    return SUCCESS;
}
