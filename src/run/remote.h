/* A backend at the far end of `check --exec`. The runner places each call as it would for its own
 * process; this sends the buffers there, and puts the outputs back in their places. */
#ifndef REFOPS_RUN_REMOTE_H
#define REFOPS_RUN_REMOTE_H

#include "backend/backend.h"
#include "run/outcome.h"

struct remote_settings {
    const char *command;     /* NULL: the backend is in this process */
    const char *description; /* which it gave when it was first started */
    double timeout;
};

struct remote;

/* Starts the command. *remote is NULL after a failure. */
refops_status remote_open(struct remote **remote, const struct backend *backend,
                          const struct remote_settings *settings, refops_error *error);
refops_status remote_close(struct remote *remote, refops_error *error);

/* The first asks whether the algorithm takes the call, for the run that the outcome names, and the
 * second also runs it. Both return what algorithm_run does. A fault of memory or of the link goes
 * into the outcome instead, and after the latter the remote can only be closed. */
refops_status remote_ask(struct remote *remote, size_t algorithm, const struct problem *problem,
                         const refops_call *call, struct outcome *outcome, refops_error *error);
refops_status remote_run(struct remote *remote, size_t algorithm, const struct problem *problem,
                         const refops_call *call, struct outcome *outcome, refops_error *error);

#endif
