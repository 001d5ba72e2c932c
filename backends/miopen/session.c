#include "miopen/session.h"

#include "common/adapter.h"

#include <limits.h>

void session_note(struct session *session, const char *function, int miopen_status)
{
    if (session->status == 0 && miopen_status != 0)
        session->status = device_error(session->error, REFOPS_BACKEND_ERROR, "miopen%s failed: %s",
                                       function, session->miopen->GetErrorString(miopen_status));
}

int session_end(struct session *session)
{
    const struct miopen *miopen = session->miopen;
    void *const tensors[] = {session->x, session->y, session->w, session->bias, session->pixels};
    for (size_t i = 0; i < COUNT_OF(tensors); i++)
        if (tensors[i])
            session_note(session, "DestroyTensorDescriptor",
                         miopen->DestroyTensorDescriptor(tensors[i]));
    if (session->pool)
        session_note(session, "DestroyPoolingDescriptor",
                     miopen->DestroyPoolingDescriptor(session->pool));
    if (session->conv)
        session_note(session, "DestroyConvolutionDescriptor",
                     miopen->DestroyConvolutionDescriptor(session->conv));
    return session->status;
}

void describe_tensor(struct session *session, void **descriptor, refops_dtype dtype, int64_t outer,
                     int64_t channels, const int *spatial, bool channels_last)
{
    const int spatial_rank = session->call->geometry->spatial_rank;
    int sizes[5] = {(int)outer, (int)channels}, strides[5];
    int stride = channels_last ? sizes[1] : 1;
    for (int i = spatial_rank - 1; i >= 0; i--) {
        sizes[2 + i] = spatial[i];
        strides[2 + i] = stride;
        stride *= spatial[i];
    }
    strides[1] = channels_last ? 1 : stride;
    strides[0] = channels_last ? stride : stride * sizes[1];
    const int type = dtype == REFOPS_F16    ? MIOPEN_HALF
                     : dtype == REFOPS_BF16 ? MIOPEN_BFLOAT16
                                            : MIOPEN_FLOAT;
    MIOPEN_CALL(session, CreateTensorDescriptor, descriptor);
    MIOPEN_CALL(session, SetTensorDescriptor, *descriptor, type, 2 + spatial_rank, sizes, strides);
}

struct window describe_window(const refops_geometry *geometry, const refops_axis *axes)
{
    struct window window = {.rank = geometry->spatial_rank};
    for (int i = 0; i < window.rank; i++) {
        const refops_axis *axis = &axes[3 - window.rank + i];
        window.input[i] = (int)axis->input;
        window.output[i] = (int)axis->output;
        window.taps[i] = (int)axis->taps;
        window.stride[i] = (int)axis->stride;
        window.dilation[i] = (int)axis->dilation;
        window.pad[i] = (int)axis->pad_begin;
    }
    return window;
}

const char *too_large(const refops_call *call)
{
    const refops_tensor *const tensors[] = {call->src, call->filter, call->dst, call->src_grad,
                                            call->dst_grad};
    for (size_t i = 0; i < COUNT_OF(tensors); i++)
        if (tensors[i] && element_count(tensors[i]) > INT_MAX)
            return "MIOpen's sizes and strides are 32-bit";
    return NULL;
}
