/* The descriptors of one call. After a failure every later step does nothing. */
#ifndef REFOPS_MIOPEN_SESSION_H
#define REFOPS_MIOPEN_SESSION_H

#include "miopen/library.h"

struct session {
    const struct miopen *miopen;
    const refops_call *call;
    refops_error *error;
    int status;
    void *x, *y, *w, *bias, *pool, *conv;
    void *pixels; /* y, as the bias pass is shown it */
};

/* Calls miopen<function> unless the session has failed, and notes its status. */
#define MIOPEN_CALL(session, function, ...)                                                        \
    ((session)->status                                                                             \
         ? (void)0                                                                                 \
         : session_note(session, #function, (session)->miopen->function(__VA_ARGS__)))

/* Keeps the first failure. */
void session_note(struct session *session, const char *function, int miopen_status);

/* Destroys the descriptors and returns the status. */
int session_end(struct session *session);

/* A dense tensor of `outer` by `channels` by the spatial sizes. MIOpen wants sizes in that order
 * whatever the layout, and reads the layout from the strides. */
void describe_tensor(struct session *session, void **descriptor, refops_dtype dtype, int64_t outer,
                     int64_t channels, const int *spatial, bool channels_last);

/* The axes in use, outermost first. */
struct window {
    int rank;
    int input[3], output[3], taps[3], stride[3], dilation[3], pad[3];
};
struct window describe_window(const refops_geometry *geometry, const refops_axis *axes);

/* Why MIOpen's 32-bit sizes cannot describe the call; NULL if they can. */
const char *too_large(const refops_call *call);

/* pool.c and conv.c. A `run` takes a call on the host and stages it. */
const char *pool_usable(const refops_call *call);
size_t pool_workspace_size(const struct miopen *miopen, const refops_call *call);
int pool_run(const struct miopen *miopen, const refops_call *call, refops_error *error);

const char *conv_usable(const refops_call *call);
size_t conv_workspace_size(const struct miopen *miopen, const refops_call *call);
int conv_run(const struct miopen *miopen, int family, const refops_call *call, refops_error *error);

#endif
