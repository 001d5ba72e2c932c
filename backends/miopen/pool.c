/* Pooling and its gradient. MIOpen's workspace is the index tensor, in the output's order. */
#include "miopen/session.h"

#include "common/adapter.h"

static const float ONE = 1, ZERO = 0;

struct indices {
    bool in_image;
    int type;      /* MIOpen's, of 2^type bytes */
    bool can_name; /* every position */
};

static bool type_can_name(int type, int64_t positions)
{
    /* The largest value marks a missing output, and the count itself must stay below it. */
    return type == 3 || positions < (INT64_C(1) << (8 << type)) - 1;
}

/* Those of the call's index; without one, the smallest that serve. */
static struct indices choose_indices(const refops_call *call)
{
    const refops_geometry *geometry = call->geometry;
    struct indices indices = {.in_image = call->pool->index == REFOPS_INDEX_IMAGE ||
                                          (!call->index && geometry->spatial_rank == 3)};
    int64_t positions = 1;
    for (int i = 0; i < 3; i++)
        positions *= indices.in_image ? geometry->pool[i].input : geometry->pool[i].taps;
    while (call->index ? (size_t)1 << indices.type < element_bytes(call->index->dtype)
                       : !type_can_name(indices.type, positions))
        indices.type++;
    indices.can_name = type_can_name(indices.type, positions);
    return indices;
}

const char *pool_usable(const refops_call *call)
{
    const struct indices indices = choose_indices(call);
    if (call->index && !indices.can_name)
        return "MIOpen needs a wider index type for so many positions";
    if (call->index && !indices.in_image && call->geometry->spatial_rank == 3)
        return "in 3-D, MIOpen's indices are positions in the image";
    return too_large(call);
}

static void describe_pool(struct session *session)
{
    static const int modes[] = {[REFOPS_POOL_MAX] = MIOPEN_MAX,
                                [REFOPS_POOL_AVG] = MIOPEN_AVERAGE_INCLUSIVE,
                                [REFOPS_POOL_AVG_EXCLUDE_PAD] = MIOPEN_AVERAGE};
    const refops_call *call = session->call;
    const refops_geometry *geometry = call->geometry;
    const refops_dtype dtype = call->dst ? call->dst->dtype : call->dst_grad->dtype;
    const struct window window = describe_window(geometry, geometry->pool);
    const struct indices indices = choose_indices(call);
    describe_tensor(session, &session->x, dtype, geometry->batch, geometry->src_channels,
                    window.input, false);
    describe_tensor(session, &session->y, dtype, geometry->batch, geometry->src_channels,
                    window.output, false);
    MIOPEN_CALL(session, CreatePoolingDescriptor, &session->pool);
    MIOPEN_CALL(session, SetNdPoolingDescriptor, session->pool, modes[call->pool->mode],
                window.rank, window.taps, window.pad, window.stride);
    /* Setting the geometry resets these two. */
    MIOPEN_CALL(session, SetPoolingIndexType, session->pool, indices.type);
    MIOPEN_CALL(session, SetPoolingWorkSpaceIndexMode, session->pool,
                indices.in_image ? MIOPEN_INDEX_IMAGE : MIOPEN_INDEX_MASK);
}

static size_t index_bytes(struct session *session)
{
    size_t bytes = 0;
    MIOPEN_CALL(session, PoolingGetWorkSpaceSizeV2, session->pool, session->y, &bytes);
    return bytes;
}

static bool runs_forward_again(const refops_call *call)
{
    return call->op == REFOPS_POOL_BACKWARD && call->pool->mode == REFOPS_POOL_MAX && !call->index;
}

/* 0 if MIOpen fails to say, which `run` then reports. */
size_t pool_workspace_size(const struct miopen *miopen, const refops_call *call)
{
    if (!runs_forward_again(call))
        return 0;
    struct session session = {.miopen = miopen, .call = call};
    describe_pool(&session);
    const size_t bytes = index_bytes(&session);
    return session_end(&session) == 0 ? bytes : 0;
}

/* `room` is the size of `indices`, which may be NULL. */
static void forward(struct session *session, void *dst, void *indices, size_t room)
{
    const size_t needed = indices || runs_forward_again(session->call) ? index_bytes(session) : 0;
    if (session->status == 0 && needed > room)
        session->status = device_error(session->error, REFOPS_BACKEND_ERROR,
                                       "MIOpen wants %zu bytes for indices, not %zu", needed, room);
    MIOPEN_CALL(session, PoolingForward, session->miopen->handle, session->pool, &ONE, session->x,
                session->call->src->data, &ZERO, session->y, dst, indices != NULL, indices, needed);
}

static void backward(struct session *session, struct staging *staging)
{
    const refops_call *call = session->call;
    void *indices = call->index ? call->index->data : NULL;
    /* MIOpen reads neither x nor y, but they must be device memory of the right size. */
    void *y = call->dst_grad->data;
    const void *x = call->src ? call->src->data : call->src_grad->data;
    if (runs_forward_again(call) && session->status == 0) {
        indices = call->workspace;
        session->status =
            staging_scratch(staging, "dst", dense_bytes(call->dst_grad), &y, session->error);
        forward(session, y, indices, call->workspace_bytes);
    }
    MIOPEN_CALL(session, PoolingBackward, session->miopen->handle, session->pool, &ONE, session->y,
                y, session->y, call->dst_grad->data, session->x, x, &ZERO, session->x,
                call->src_grad->data, indices);
}

int pool_run(const struct miopen *miopen, const refops_call *call, refops_error *error)
{
    struct staging staging;
    struct session session = {.miopen = miopen, .call = &staging.call, .error = error};
    session.status = staging_begin(&staging, &miopen->staging, call, error);
    describe_pool(&session);
    const refops_tensor *index = staging.call.index;
    if (call->op == REFOPS_POOL)
        forward(&session, staging.call.dst->data, index ? index->data : NULL, dense_bytes(index));
    else
        backward(&session, &staging);
    return staging_finish(&staging, session_end(&session), error);
}
