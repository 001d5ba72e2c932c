/* Forward convolution, with the bias in a second pass. */
#include "miopen/session.h"

#include "common/adapter.h"

static const float ONE = 1, ZERO = 0;

enum { MAX_FAMILIES = 8 };

static bool is_channels_last(const refops_call *call)
{
    return call->src->layout[1] != 'c';
}

static void describe_conv(struct session *session)
{
    const refops_call *call = session->call;
    const refops_geometry *geometry = call->geometry;
    const refops_dtype dtype = call->src->dtype;
    const bool channels_last = is_channels_last(call);
    const struct window window = describe_window(geometry, geometry->conv);
    describe_tensor(session, &session->x, dtype, geometry->batch, geometry->src_channels,
                    window.input, channels_last);
    describe_tensor(session, &session->w, dtype, geometry->dst_channels,
                    geometry->src_channels / geometry->groups, window.taps, channels_last);
    describe_tensor(session, &session->y, dtype, geometry->batch, geometry->dst_channels,
                    window.output, channels_last);
    MIOPEN_CALL(session, CreateConvolutionDescriptor, &session->conv);
    MIOPEN_CALL(session, InitConvolutionNdDescriptor, session->conv, window.rank, window.pad,
                window.stride, window.dilation, MIOPEN_CROSS_CORRELATION);
    MIOPEN_CALL(session, SetConvolutionGroupCount, session->conv, (int)geometry->groups);
}

/* MIOpen reads a 3-D layout off the strides. With one channel and one column it takes channels last
 * for a third layout, which no solver has. */
const char *conv_usable(const refops_call *call)
{
    const refops_geometry *geometry = call->geometry;
    const refops_axis *w = &geometry->conv[2];
    if (call->bias && call->bias->dtype != call->dst->dtype)
        return "MIOpen's bias has the output's dtype";
    if (geometry->spatial_rank == 3 && is_channels_last(call) &&
        ((geometry->src_channels == 1 && w->input == 1) ||
         (geometry->src_channels == geometry->groups && w->taps == 1) ||
         (geometry->dst_channels == 1 && w->output == 1)))
        return "MIOpen cannot tell that a 3-D tensor of one channel and column is channels last";
    return too_large(call);
}

/* The most that any family needs; 0 if MIOpen fails to say, which `run` then reports. */
size_t conv_workspace_size(const struct miopen *miopen, const refops_call *call)
{
    struct session session = {.miopen = miopen, .call = call};
    size_t bytes = 0;
    describe_conv(&session);
    MIOPEN_CALL(&session, ConvolutionForwardGetWorkSpaceSize, miopen->handle, session.w, session.x,
                session.conv, session.y, &bytes);
    return session_end(&session) == 0 ? bytes : 0;
}

/* Forward needs Find to have run. That runs kernels, so it gets an output of its own: the real
 * one must still hold junk when the chosen family starts. */
static void find_family(struct session *session, struct staging *staging, int family)
{
    const refops_call *call = session->call;
    struct miopen_performance results[MAX_FAMILIES];
    int found = 0;
    void *trial_output = NULL;
    if (session->status == 0)
        session->status = staging_scratch(staging, "Find's output", dense_bytes(call->dst),
                                          &trial_output, session->error);
    MIOPEN_CALL(session, FindConvolutionForwardAlgorithm, session->miopen->handle, session->x,
                call->src->data, session->w, call->filter->data, session->conv, session->y,
                trial_output, MAX_FAMILIES, &found, results, call->workspace, call->workspace_bytes,
                false);
    for (int i = 0; i < found; i++)
        if (results[i].algorithm == family && results[i].workspace_bytes <= call->workspace_bytes)
            return;
    if (session->status == 0)
        session->status = device_error(session->error, REFOPS_UNSUPPORTED,
                                       "MIOpen has no kernel of this family for it");
}

/* MIOpen's bias kernels assume channels first, whatever the strides. So they are shown
 * channels-last data as one image of 1 by 1 for each pixel. */
static void add_bias(struct session *session)
{
    static const int POINT[] = {1, 1, 1};
    const refops_call *call = session->call;
    const int64_t channels = call->geometry->dst_channels;
    if (is_channels_last(call))
        describe_tensor(session, &session->pixels, call->dst->dtype,
                        element_count(call->dst) / channels, channels, POINT, false);
    describe_tensor(session, &session->bias, call->bias->dtype, 1, channels, POINT, false);
    /* It adds to y, although beta must be 0. */
    MIOPEN_CALL(session, ConvolutionForwardBias, session->miopen->handle, &ONE, session->bias,
                call->bias->data, &ZERO, session->pixels ? session->pixels : session->y,
                call->dst->data);
}

int conv_run(const struct miopen *miopen, int family, const refops_call *call, refops_error *error)
{
    struct staging staging;
    const refops_call *staged = &staging.call;
    struct session session = {.miopen = miopen, .call = staged, .error = error};
    session.status = staging_begin(&staging, &miopen->staging, call, error);
    describe_conv(&session);
    find_family(&session, &staging, family);
    MIOPEN_CALL(&session, ConvolutionForward, miopen->handle, &ONE, session.x, staged->src->data,
                session.w, staged->filter->data, session.conv, family, &ZERO, session.y,
                staged->dst->data, staged->workspace, staged->workspace_bytes);
    if (call->bias)
        add_bias(&session);
    return staging_finish(&staging, session_end(&session), error);
}
