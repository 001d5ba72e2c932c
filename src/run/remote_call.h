/* A call as it travels to a target: the text of its `call` frame, and the parts of its `run` and
 * `done` frames (docs/reference/protocol.md). */
#ifndef REFOPS_RUN_REMOTE_CALL_H
#define REFOPS_RUN_REMOTE_CALL_H

#include "backend/backend.h"
#include "link/link.h"
#include "run/runs.h"

enum { MOST_REMOTE_BUFFERS = ROLE_COUNT + CHANNEL_KEY_COUNT };

struct remote_call {
    char *text;                            /* to be freed */
    struct span sent[MOST_REMOTE_BUFFERS]; /* the inputs, and the start of each output's junk */
    struct span outputs[MOST_REMOTE_BUFFERS];
    int sent_count, output_count;
};

/* `call` is that of the problem, with the strides of the run. It needs data only if the spans are
 * to be used. REFOPS_UNSUPPORTED if it is too large for a frame. */
refops_status remote_call_make(struct remote_call *remote, const struct backend *backend,
                               size_t algorithm, const struct problem *problem,
                               const refops_call *call, const struct run *run, refops_error *error);

#endif
